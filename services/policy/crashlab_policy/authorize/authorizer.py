"""From a request to a stored decision: find its effects, price them, judge them, and reserve."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

import aiohttp
import structlog

from crashlab_evm.addresses import is_address
from crashlab_evm.profiles import chosen_profile
from crashlab_kit.clock import Clock
from crashlab_kit.documents import DocumentError
from crashlab_kit.errors import ServiceError, StartupError, invalid
from crashlab_kit.grpc.admission import current_caller
from crashlab_kit.readiness import Readiness
from crashlab_kit.telemetry.dependencies import calling
from crashlab_kit.telemetry.metrics import POLICY_NODE_FAILURES
from crashlab_policy import answers, rules, wire
from crashlab_policy.authorize.node import ChainNode, NodeFailure
from crashlab_policy.authorize.permits import TypedData
from crashlab_policy.authorize.store import CONNECTIONS, Key, Spent, State, Store, open_store
from crashlab_policy.authorize.subjects import Transaction, Unjudgeable, read_json
from crashlab_policy.model import Decision, Policy, canonical
from crashlab_policy.settings import PolicySettings
from crashlab_protos.v1 import policy_pb2 as pb

T = TypeVar("T")

log = structlog.get_logger()

MAX_SUBJECT_CHARS = 128 * 1024


def judged(policy: Policy, question: pb.CheckTransactionRequest, spent: Spent) -> Decision:
    """Complete a question with what was spent, and answer it as CheckTransaction would."""
    question.spent = str(spent.total)
    question.conditions.spent_within.update({k: str(v) for k, v in spent.within.items()})
    effects, conditions = wire.read_effects(question), wire.read_conditions(question, "")
    return rules.judge_transaction(policy, effects, conditions)


@dataclass
class _Case:
    """One request on its way. It ends with either a question for the checks or a refusal."""

    policy: Policy
    response: pb.AuthorizeResponse
    decision: Decision | None = None

    def refuse(self, check_id: str, detail: str) -> None:
        self.response.ClearField("judged")
        self.decision = Decision({check_id: (False, detail)}, None, None, None)

    def answer(self, spent: Spent) -> pb.AuthorizeResponse:
        self.decision = self.decision or judged(self.policy, self.response.judged, spent)
        answers.write_decision(self.response, self.policy, self.decision)
        return self.response

    def announce(self, wallet: str) -> None:
        assert self.decision
        question, action = self.response.judged, {"wallet": wallet}
        if self.response.HasField("judged"):
            action |= answers.of_effects(wire.read_effects(question))
        answers.announce([answers.log_line(self.response, self.policy, self.decision, action)])


def _require_sound(policy: Policy, request: pb.AuthorizeRequest) -> None:
    if not policy.chains:
        raise invalid(f"Authorize needs a policy that names its chains; {policy.name} names none.")
    if not is_address(request.wallet):
        raise invalid("wallet must be the signer's address: 0x and 40 hex digits.")
    if not request.HasField("subject"):
        raise invalid("transaction or typed_data is required.")
    if len(request.transaction or request.typed_data) > MAX_SUBJECT_CHARS:
        raise invalid(f"transaction or typed_data may hold {MAX_SUBJECT_CHARS // 1024} KB.")


def _subject(request: pb.AuthorizeRequest) -> Transaction | TypedData:
    if request.HasField("transaction"):
        return read_json(Transaction, request.transaction)
    return read_json(TypedData, request.typed_data)


def _key(policy: Policy, wallet: str, subject: Transaction | TypedData | None) -> Key:
    """Of the values, so that another way of writing them asks for the same thing."""
    values = subject.model_dump(exclude={"sender", "type"}) if subject else None
    digest = hashlib.sha256(ascii((wallet, values)).encode()).hexdigest()
    return Key(current_caller.get(), policy.name, policy.digest, digest)


class Authorizer:
    def __init__(
        self, nodes: Mapping[int, ChainNode], store: Store, threads: ThreadPoolExecutor
    ) -> None:
        self._nodes = nodes
        self._store = store
        self._threads = threads

    async def _in_store(self, operation: str, work: Callable[[], T]) -> T:
        with calling("decisions", operation):
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def authorize(self, policy: Policy, request: pb.AuthorizeRequest) -> pb.AuthorizeResponse:
        _require_sound(policy, request)
        case, wallet = _Case(policy, pb.AuthorizeResponse()), request.wallet.lower()
        try:
            subject = _subject(request)
        except Unjudgeable as why:
            subject = None
            case.refuse("simulation", str(why))
        key = _key(policy, wallet, subject)
        if subject:
            # First, since a transaction that has been mined may no longer simulate as it did.
            if earlier := await self._in_store("read", lambda: self._store.standing(key)):
                return earlier
            await self._investigate(case, subject, wallet)
        response = await self._in_store(
            "write", lambda: self._store.decide(key, request, policy.rolling_caps, case.answer)
        )
        if response is case.response:
            case.announce(wallet)
        return response

    async def _investigate(
        self, case: _Case, subject: Transaction | TypedData, wallet: str
    ) -> None:
        is_allowed, detail = rules.on_allowed_chain(case.policy, subject.chain_id)
        if not is_allowed:
            case.refuse("chain", detail)
        elif (node := self._nodes.get(subject.chain_id)) is None:
            case.refuse("simulation", f"This service has no node for chain {subject.chain_id}.")
        else:
            try:
                await _find_facts(case, node, subject, wallet)
            except (Unjudgeable, ServiceError) as why:
                POLICY_NODE_FAILURES.inc(isinstance(why, NodeFailure))
                case.refuse("simulation", str(why))

    async def confirm(self, decision_id: str, transaction_hash: str) -> None:
        if not re.fullmatch("(0x[0-9a-fA-F]{64})?", transaction_hash):
            raise invalid("transaction_hash must be 0x and 64 hex digits.")
        await self._report(decision_id, State.CONFIRMED, transaction_hash or None)

    async def release(self, decision_id: str) -> None:
        await self._report(decision_id, State.RELEASED, None)

    async def _report(self, decision_id: str, state: State, mined_as: str | None) -> None:
        caller = current_caller.get()
        await self._in_store(
            "write", lambda: self._store.report(caller, decision_id, state, mined_as)
        )
        log.info("decision_reported", decision_id=decision_id, state=state, caller=caller)

    async def get(self, decision_id: str) -> pb.GetDecisionResponse:
        caller = current_caller.get()
        stored = await self._in_store("read", lambda: self._store.get(caller, decision_id))
        return pb.GetDecisionResponse(
            request=stored.request,
            decision=stored.response,
            state=stored.state,
            decided_at_ms=stored.decided_at_ms,
            transaction_hash=stored.transaction_hash or "",
        )

    async def probe(self) -> None:
        await self._in_store("ping", self._store.ping)


async def _find_facts(
    case: _Case, node: ChainNode, subject: Transaction | TypedData, wallet: str
) -> None:
    """The effects and the prices are all of one block."""
    block = await node.head()
    if isinstance(subject, Transaction):
        effects = await node.simulate(subject, wallet, block)
    else:
        effects = subject.effects(node.chain, wallet)
    question = pb.CheckTransactionRequest(
        effects=effects,
        conditions=pb.Conditions(chain_id=node.chain.id, now_s=block.time_s, wallet=wallet),
        moves_nothing=not (effects.sent or effects.approvals),
    )
    read = wire.read_effects(question)
    # More than this policy needs, so that a later version can be replayed on them.
    tokens = {canonical(flow.token) for flow in read.sent + read.received}
    tokens |= {canonical(approval.token) for approval in read.approvals}
    feeds = rules.chain_of(case.policy, node.chain.id).feeds
    prices = (node.price(token, feeds[token], block) for token in sorted(tokens & feeds.keys()))
    question.conditions.prices.extend(filter(None, await asyncio.gather(*prices)))
    case.response.MergeFrom(pb.AuthorizeResponse(judged=question, block_number=block.number))


def _nodes(
    settings: PolicySettings, http: aiohttp.ClientSession, clock: Clock
) -> dict[int, ChainNode]:
    nodes = {}
    for name, url in settings.node_urls:
        try:
            chain, _ = chosen_profile(name)
        except DocumentError as error:
            raise StartupError(f"--policy-nodes: {error}") from error
        if chain.id in nodes:
            raise StartupError(f"--policy-nodes: Chain {chain.id} has two nodes. Give it one.")
        nodes[chain.id] = ChainNode(chain, url, http, clock, settings.policy_max_node_lag_seconds)
    return nodes


@asynccontextmanager
async def open_authorizer(
    settings: PolicySettings, readiness: Readiness, clock: Clock
) -> AsyncIterator[Authorizer]:
    async with AsyncExitStack() as stack:
        nodes = _nodes(settings, await stack.enter_async_context(aiohttp.ClientSession()), clock)
        store = stack.enter_context(open_store(settings, clock, create=True))
        threads = stack.enter_context(ThreadPoolExecutor(CONNECTIONS, "decisions"))
        authorizer = Authorizer(nodes, store, threads)
        # Neither is vital, since the Check calls go on without them.
        readiness.depend_on("store of decisions", authorizer.probe)
        for node in nodes.values():
            readiness.depend_on(f"node of {node.chain.name}", node.probe)
        yield authorizer
