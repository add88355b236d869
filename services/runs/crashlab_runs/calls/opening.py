"""Opening a run."""

import secrets

from crashlab_kit.clock import Clock
from crashlab_kit.errors import ServiceError, invalid
from crashlab_kit.grpc.channels import Channel
from crashlab_kit.telemetry.metrics import RUNS_STARTED
from crashlab_kit.telemetry.tracing import name_run
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.market_pb2 import OpenWorldRequest, OpenWorldResponse
from crashlab_protos.v1.market_pb2_grpc import MarketServiceStub
from crashlab_protos.v1.policy_pb2 import ReadPolicyRequest, ReadPolicyResponse
from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from crashlab_protos.v1.runs_pb2 import CreateRunRequest, CreateRunResponse, RunSetup
from crashlab_protos.v1.tools_pb2 import LAYER_RPC, LAYER_TOOLS, Reply
from crashlab_runs.credentials import RUN_TOKEN_PREFIX, new_id, new_secret
from crashlab_runs.limits import run_policy, under_policy_file
from crashlab_runs.model import START, Head
from crashlab_runs.report import BLIND_SCENARIO
from crashlab_runs.store.accounts import KeyRef
from crashlab_runs.store.ledger import Ledger


def _setup(
    run_id: str,
    request: CreateRunRequest,
    opened: OpenWorldResponse,
    file: ReadPolicyResponse | None,
) -> RunSetup:
    policy = run_policy(opened.policy, request.policy)
    if file:
        policy = under_policy_file(file, policy, request.policy, opened.context)
    setup = RunSetup(
        world=opened.world,
        context=opened.context,
        allowed_tokens=opened.allowed_tokens,
        allowed_routers=opened.allowed_routers,
        allowed_recipients=opened.allowed_recipients,
        staging=opened.staging,
        agent_name=request.agent_name or "unnamed",
        blind=request.blind,
        custom_policy=policy != run_policy(opened.policy),
        policy_file=file,
        policy_toml=request.policy_toml if file else None,
    )
    setup.context.run_id = run_id
    setup.context.policy.CopyFrom(policy)
    if request.blind:
        setup.context.scenario = BLIND_SCENARIO
    return setup


def _throwaway_key() -> tuple[str, str]:
    """A new private key and its address. No chain has ever seen either."""
    from eth_keys.datatypes import PrivateKey  # A lab whose agents use tools never needs it.

    key = PrivateKey(secrets.token_bytes(32))
    return key.to_hex(), key.public_key.to_checksum_address()


def handed_over(head: Head, token: str) -> CreateRunResponse:
    response = CreateRunResponse(run_id=head.run_id, token=token, context=head.setup.context)
    if head.setup.world.choice.wallet:
        response.rpc_url = f"/v1/runs/{head.run_id}/rpc?token={token}"
    return response


class Opener:
    def __init__(self, ledger: Ledger, market: Channel, policy: Channel, clock: Clock) -> None:
        self._ledger = ledger
        self._market = MarketServiceStub(market)
        self._policy = PolicyServiceStub(policy)
        self._clock = clock

    async def _policy_file(self, request: CreateRunRequest) -> ReadPolicyResponse | None:
        if not request.HasField("policy_toml"):
            return None
        file: ReadPolicyResponse = await self._policy.ReadPolicy(
            ReadPolicyRequest(toml=request.policy_toml)
        )
        return file

    async def open(self, api_key: KeyRef, request: CreateRunRequest) -> CreateRunResponse:
        if request.HasField("malformed"):
            raise ServiceError.from_proto(request.malformed)
        name_run(run_id := new_id("run"))
        asked, key = OpenWorldRequest(choice=request.world, made_key=request.replays), None
        if request.layer == LAYER_RPC and not request.world.HasField("wallet"):
            key, asked.choice.wallet = _throwaway_key()
            asked.made_key = True
        elif request.layer == LAYER_TOOLS and request.world.HasField("wallet"):
            raise invalid('wallet is for an agent that signs. Leave it out, or use layer "rpc".')
        policy_file = await self._policy_file(request)
        opened = await self._market.OpenWorld(asked)
        token, now_ms = new_secret(RUN_TOKEN_PREFIX), self._clock()
        setup = _setup(run_id, request, opened, policy_file)
        start = Event(
            seq=1, type=START, at=now_ms, reply=Reply(context=setup.context), truth=opened.truth
        )
        head = Head(
            run_id=run_id,
            account_id=api_key.account_id,
            key_id=api_key.key_id,
            setup=setup,
            deadline_ms=now_ms + 1_000 * setup.context.policy.deadline_seconds,
            seq=start.seq,
            last_at_ms=now_ms,
            spent=0,
            market_state=opened.state,
        )
        await self._ledger.open(head, token, start)
        RUNS_STARTED.inc()
        response = handed_over(head, token)
        if key:
            response.private_key = key
        return response
