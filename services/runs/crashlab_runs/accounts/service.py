"""Accounts over gRPC: each call finds who is asking, and then touches only that account's rows."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import suppress
from dataclasses import asdict
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from crashlab_kit.clock import Clock
from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.grpc.channels import Channel
from crashlab_protos.v1 import accounts_pb2 as pb
from crashlab_protos.v1.market_pb2 import ListScenariosRequest
from crashlab_protos.v1.market_pb2_grpc import MarketServiceStub
from crashlab_runs.accounts.allowances import DASHBOARD_PAGES, Allowances
from crashlab_runs.credentials import (
    API_KEY_PREFIX,
    LOGIN_PREFIX,
    SHARE_TOKEN_PREFIX,
    SIGN_IN_PREFIX,
    is_id,
    secret_once,
    unauthorized,
)
from crashlab_runs.model import Head, RunRef
from crashlab_runs.report import build_report
from crashlab_runs.store.accounts import Accounts, normal_email
from crashlab_runs.store.database import Database
from crashlab_runs.store.ledger import Ledger
from crashlab_runs.store.listing import OWN_POLICIES, WINDOW, Listing
from crashlab_runs.store.logins import LINK_LIFE_MINUTES, LOGIN_LIFE_S, Logins, SignInLinks, Viewer
from crashlab_runs.store.shares import Shares

_SHARES_LISTED = 200
_POLL_S = 5
"""How long a page can lag when the hint that a run has changed is lost."""
_PAUSE_S = 0.25
"""Between two messages to a watcher, however busy its account is."""


def _no_such(thing: str) -> ServiceError:
    return ServiceError(Code.NOT_FOUND, f"This account has no such {thing}.")


def _spent_link() -> ServiceError:
    return ServiceError(
        Code.NOT_FOUND, "This sign-in link has expired or was used. Ask for another."
    )


class AccountService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["AccountService"]

    def __init__(
        self, database: Database, market: Channel, clock: Clock, allowances: Allowances
    ) -> None:
        self._allowances = allowances
        self._market = MarketServiceStub(market)
        self._changes = database.changes
        self._accounts = Accounts(database, clock)
        self._links = SignInLinks(database, clock)
        self._logins = Logins(database, clock)
        self._shares = Shares(database, clock)
        self._ledger = Ledger(database)
        self._listing = Listing(database)

    async def create_sign_in_link(
        self, request: pb.CreateSignInLinkRequest
    ) -> pb.CreateSignInLinkResponse:
        email, domains = normal_email(request.email), request.signup_domains
        # The same work for every address, so that not even the time taken tells who has an account.
        known, token = await self._accounts.find(email), await self._links.create(email)
        in_domains = not domains or email.rpartition("@")[2] in domains
        welcome = known or (in_domains and not request.signup_closed)
        return pb.CreateSignInLinkResponse(
            email=email,
            link_token=token if welcome else None,
            life_minutes=LINK_LIFE_MINUTES,
            too_many=token is None,
        )

    async def revoke_sign_in_link(
        self, request: pb.RevokeSignInLinkRequest
    ) -> pb.RevokeSignInLinkResponse:
        await self._links.revoke(request.link_token)
        return pb.RevokeSignInLinkResponse()

    async def get_sign_in_link(self, request: pb.GetSignInLinkRequest) -> pb.GetSignInLinkResponse:
        email = await self._links.email_of(request.link_token)
        if email is None:
            raise _spent_link()
        return pb.GetSignInLinkResponse(email=email)

    async def sign_in(self, request: pb.SignInRequest) -> pb.SignInResponse:
        token, nonce = request.link_token, request.nonce
        email = await self._links.use(token, secret_once(SIGN_IN_PREFIX, token, nonce))
        if email is None:
            raise _spent_link()
        await self._end_login(request.replaced_login)
        account_id = await self._accounts.find_or_create(email)
        await self._accounts.require_active(account_id)
        login = await self._logins.start(account_id, secret_once(LOGIN_PREFIX, token, nonce))
        return pb.SignInResponse(login=login, life_seconds=LOGIN_LIFE_S)

    async def sign_out(self, request: pb.SignOutRequest) -> pb.SignOutResponse:
        if viewer := await self._end_login(request.login):
            # Or the next person at this browser could sign in from its history.
            await self._links.revoke_all(viewer.email)
        return pb.SignOutResponse()

    async def _end_login(self, login: str) -> Viewer | None:
        if viewer := await self._logins.viewer(login):
            await self._logins.end(viewer.account_id, login)
        return viewer

    async def list_keys(self, request: pb.ListKeysRequest) -> pb.ListKeysResponse:
        return await self._keys(await self._viewer(request.login))

    async def create_key(self, request: pb.CreateKeyRequest) -> pb.CreateKeyResponse:
        viewer = await self._viewer(request.login)
        await self._allowances.create_key(viewer.account_id)
        key = secret_once(
            API_KEY_PREFIX, request.login, request.nonce and request.nonce + request.name
        )
        await self._accounts.create_key(viewer.account_id, request.name, key)
        return pb.CreateKeyResponse(key=key, listed=await self._keys(viewer))

    async def revoke_key(self, request: pb.RevokeKeyRequest) -> pb.RevokeKeyResponse:
        viewer = await self._viewer(request.login)
        if all(key.id != request.key_id for key in await self._accounts.keys(viewer.account_id)):
            raise _no_such("key")
        await self._accounts.revoke_key(viewer.account_id, request.key_id)
        return pb.RevokeKeyResponse()

    async def list_runs(self, request: pb.ListRunsRequest) -> pb.ListRunsResponse:
        account_id = await self._accounts.authenticate(request.api_key)
        if account_id is None:
            raise unauthorized("an API key")
        return await self._listing.page(account_id, request.query)

    async def browse_runs(self, request: pb.BrowseRunsRequest) -> pb.BrowseRunsResponse:
        viewer = await self._viewer(request.login)
        page = await self._listing.page(viewer.account_id, request.query)
        agent_names, scenarios = await self._listing.names(viewer.account_id)
        keys = [] if agent_names else await self._accounts.keys(viewer.account_id)
        return pb.BrowseRunsResponse(
            email=viewer.email,
            page=page,
            agent_names=agent_names,
            scenarios=scenarios,
            has_unused_key=any(key.revoked_at_ms is None for key in keys),
        )

    async def get_run(self, request: pb.GetRunRequest) -> pb.GetRunResponse:
        viewer = await self._viewer(request.login)
        head = await self._head(viewer, request.run_id)
        await self._allowances.read_report(head, DASHBOARD_PAGES)
        return await self._run(viewer, head)

    async def watch_runs(self, request: pb.WatchRunsRequest) -> AsyncIterator[pb.WatchRunsResponse]:
        viewer = await self._viewer(request.login)
        seen: Hashable = None
        subject = request.run_id or viewer.account_id
        with self._allowances.stream(viewer.account_id), self._changes.watching(subject) as changed:
            while True:
                changed.clear()
                if (version := await self._version(request)) != seen:
                    seen = version
                    yield pb.WatchRunsResponse()
                await asyncio.sleep(_PAUSE_S)
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _POLL_S)

    async def share_run(self, request: pb.ShareRunRequest) -> pb.ShareRunResponse:
        viewer = await self._viewer(request.login)
        head = await self._head(viewer, request.run_id)
        if head.is_open:
            raise ServiceError(Code.RUN_OPEN, "A run can be shared once it has ended.")
        await self._allowances.read_report(head, DASHBOARD_PAGES)
        await self._allowances.create_share(head.account_id)
        token = secret_once(
            SHARE_TOKEN_PREFIX, request.login, request.nonce and request.nonce + head.run_id
        )
        await self._shares.create(head.ref, token)
        return pb.ShareRunResponse(share_token=token, run=await self._run(viewer, head))

    async def list_shares(self, request: pb.ListSharesRequest) -> pb.ListSharesResponse:
        viewer = await self._viewer(request.login)
        shares = await self._shares.live(viewer.account_id, _SHARES_LISTED + 1)
        return pb.ListSharesResponse(
            email=viewer.email, shares=shares[:_SHARES_LISTED], more=len(shares) > _SHARES_LISTED
        )

    async def revoke_share(self, request: pb.RevokeShareRequest) -> pb.RevokeShareResponse:
        viewer, share_id = await self._viewer(request.login), request.share_id
        run_id = await self._shares.revoke(viewer.account_id, share_id) if is_id(share_id) else None
        if run_id is None:
            raise _no_such("link")
        return pb.RevokeShareResponse(run_id=run_id)

    async def get_leaderboard(self, request: pb.GetLeaderboardRequest) -> pb.GetLeaderboardResponse:
        viewer = await self._viewer(request.login)
        boards = await self._listing.boards(viewer.account_id)
        policy = request.policy or next(iter(boards), OWN_POLICIES)
        return pb.GetLeaderboardResponse(
            email=viewer.email,
            policies=boards,
            policy=policy,
            results=boards.get(policy),
            window=WINDOW,
            limits=await self._listing.limits(viewer.account_id, boards),
        )

    async def browse_scenarios(
        self, request: pb.BrowseScenariosRequest
    ) -> pb.BrowseScenariosResponse:
        viewer = await self._viewer(request.login)
        listed = await self._market.ListScenarios(ListScenariosRequest())
        return pb.BrowseScenariosResponse(email=viewer.email, scenarios=listed.scenarios)

    async def _viewer(self, login: str) -> Viewer:
        viewer = await self._logins.viewer(login)
        if viewer is None:
            raise ServiceError(Code.UNAUTHORIZED, "Sign in first.")
        return viewer

    async def _head(self, viewer: Viewer, run_id: str) -> Head:
        head = await self._ledger.head(RunRef(run_id, viewer.account_id)) if is_id(run_id) else None
        if head is None:
            raise _no_such("run")
        return head

    async def _version(self, request: pb.WatchRunsRequest) -> Hashable:
        viewer = await self._viewer(request.login)  # Each time, so that signing out ends a stream.
        if request.HasField("run_id"):
            return (await self._head(viewer, request.run_id)).seq
        return await self._listing.version(viewer.account_id)

    async def _keys(self, viewer: Viewer) -> pb.ListKeysResponse:
        keys = await self._accounts.keys(viewer.account_id)
        return pb.ListKeysResponse(
            email=viewer.email, keys=[pb.KeySummary(**asdict(key)) for key in keys]
        )

    async def _run(self, viewer: Viewer, head: Head) -> pb.GetRunResponse:
        async with self._allowances.turn(head.account_id):
            report = await build_report(head, await self._ledger.events(head))
        return pb.GetRunResponse(
            email=viewer.email,
            report=report,
            shares=await self._shares.live(viewer.account_id, _SHARES_LISTED, head.run_id),
        )
