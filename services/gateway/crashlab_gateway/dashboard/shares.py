"""Public links to runs."""

from fastapi import APIRouter, Request, Response

from crashlab_gateway.dashboard.cookies import login_of, read_form
from crashlab_gateway.dashboard.replies import own_page, page, redirect
from crashlab_gateway.dashboard.runs import report_page, run_page
from crashlab_gateway.gateway import gateway_of
from crashlab_protos.v1 import accounts_pb2 as pb
from crashlab_protos.v1.events_pb2 import Report

router = APIRouter(include_in_schema=False)


async def shared_page(request: Request, report: Report) -> Response:
    """The same for everyone: nothing in it comes from a cookie or from the link."""
    return await report_page(request, "shared", report)


@router.get("/shares")
async def list_shares(request: Request) -> Response:
    asked = pb.ListSharesRequest(login=login_of(request))
    found = await gateway_of(request).accounts.ListShares(asked)
    return page(request, "shares", email=found.email, shares=found.shares, more=found.more)


@router.post("/runs/{run_id}/shares")
async def share_run(request: Request, run_id: str) -> Response:
    gateway, form = gateway_of(request), await read_form(request)
    made = await gateway.accounts.ShareRun(
        pb.ShareRunRequest(login=login_of(request), run_id=run_id, nonce=form.get("nonce", ""))
    )
    return await run_page(request, made.run, f"{gateway.public_url}/v1/share/{made.share_token}")


@router.post("/shares/{share_id}/revoke")
async def revoke_share(request: Request, share_id: str) -> Response:
    form = await read_form(request)
    asked = pb.RevokeShareRequest(login=login_of(request), share_id=share_id)
    await gateway_of(request).accounts.RevokeShare(asked)
    return redirect(own_page(form.get("next")))
