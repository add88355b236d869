"""API keys."""

from fastapi import APIRouter, Request, Response

from crashlab_gateway.dashboard.cookies import login_of, read_form
from crashlab_gateway.dashboard.replies import page, redirect
from crashlab_gateway.gateway import gateway_of
from crashlab_protos.json_form import to_json
from crashlab_protos.v1 import accounts_pb2 as pb

router = APIRouter(include_in_schema=False)


def _keys_page(request: Request, listed: pb.ListKeysResponse, new_key: str | None) -> Response:
    url = gateway_of(request).public_url
    keys = to_json(listed)["keys"]
    return page(request, "keys", email=listed.email, keys=keys, new_key=new_key, url=url)


async def _create(request: Request) -> pb.CreateKeyResponse:
    gateway, form = gateway_of(request), await read_form(request)
    asked = pb.CreateKeyRequest(
        login=login_of(request), name=form.get("name", ""), nonce=form.get("nonce", "")
    )
    made: pb.CreateKeyResponse = await gateway.accounts.CreateKey(asked)
    return made


@router.get("/keys")
async def list_keys(request: Request) -> Response:
    listed = await gateway_of(request).accounts.ListKeys(
        pb.ListKeysRequest(login=login_of(request))
    )
    return _keys_page(request, listed, None)


@router.post("/keys")
async def create_key(request: Request) -> Response:
    made = await _create(request)
    return _keys_page(request, made.listed, made.key)


@router.post("/keys/first")
async def create_first_key(request: Request) -> Response:
    made, url = await _create(request), gateway_of(request).public_url
    return page(
        request, "welcome", email=made.listed.email, new_key=made.key, has_key=True, url=url
    )


@router.post("/keys/{key_id}/revoke")
async def revoke_key(request: Request, key_id: str) -> Response:
    gateway = gateway_of(request)
    await read_form(request)
    await gateway.accounts.RevokeKey(pb.RevokeKeyRequest(login=login_of(request), key_id=key_id))
    return redirect("/keys")
