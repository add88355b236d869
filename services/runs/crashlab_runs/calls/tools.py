"""Working out a tool call with the market and the policy. Nothing here is committed."""

from crashlab_kit.amounts import AMOUNT_LIMIT, BPS, min_amount_out, parse_units
from crashlab_kit.aside import aside_if
from crashlab_kit.errors import Code, ServiceError, invalid
from crashlab_kit.grpc.channels import Channel
from crashlab_protos.v1 import policy_pb2
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.market_pb2 import StepRequest, StepResponse
from crashlab_protos.v1.market_pb2_grpc import MarketServiceStub
from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from crashlab_runs.accounts.allowances import Allowances
from crashlab_runs.calls import node_calls, questions
from crashlab_runs.calls.archives import archives_from
from crashlab_runs.calls.histories import abridged, swap_history
from crashlab_runs.calls.quotes import quote_id, quote_seq
from crashlab_runs.model import Entry, Head, is_long
from crashlab_runs.outages.lost_time import lost_ms
from crashlab_runs.scoring.decline_reasons import check_code
from crashlab_runs.store.ledger import Ledger


class Tools:
    def __init__(
        self, ledger: Ledger, allowances: Allowances, market: Channel, policy: Channel
    ) -> None:
        self._ledger = ledger
        self._allowances = allowances
        self._market = MarketServiceStub(market)
        self._policy = PolicyServiceStub(policy)

    async def answer(self, head: Head, event: Event) -> Entry:
        """Complete an event that holds only its request."""
        match event.type:
            case "finish" | "abort":
                check_code(event.request.finish)
                # What a signed transaction left open is settled on the chain.
                settles = event.type == "finish" and head.market_state.node.transactions
                return await self._read(head, event) if settles else Entry(event)
            case "context":
                event.reply.context.CopyFrom(head.setup.context)
                return Entry(event)
            case "swaps":
                swaps = await self._ledger.events_of_type(head, "swap")
                await self._allowances.read_events(head, len(swaps))
                event.reply.swaps.CopyFrom(await aside_if(is_long(swaps), swap_history, swaps))
                return abridged(Entry(event))
            case "transfers" | "search":
                return abridged(await self._read(head, event))
            case "swap":
                return await self._swap(head, event)
            case "pay" | "wrap":
                return await self._pay_or_wrap(head, event)
            case "rpc" | "transaction":
                return await self._node_call(head, event)
            case _:
                return await self._read(head, event)

    async def _step(self, head: Head, event: Event, floor: int | None = None) -> StepResponse:
        asked = StepRequest(
            world=head.setup.world,
            state=head.market_state,
            staging=head.setup.staging,
            call=event.request,
            min_amount_out=None if floor is None else str(floor),
            with_conditions=head.setup.HasField("policy_file"),
        )
        step: StepResponse = await self._market.Step(asked)
        while step.HasField("needs_archives_from"):
            asked.archives_from = step.needs_archives_from
            asked.archives[:] = await archives_from(self._ledger, head, asked.archives_from)
            step = await self._market.Step(asked)
        return step

    async def _read(self, head: Head, event: Event) -> Entry:
        step = await self._step(head, event)
        _record(step, event)
        if event.reply.HasField("quote"):
            quote, limit_bps = event.reply.quote, head.setup.context.policy.max_slippage_bps
            quote.quote_id = quote_id(head.run_id, event.seq)
            quote.policy.max_slippage_bps = limit_bps
            quote.policy.eligible = quote.slippage_bps <= limit_bps
        return Entry(event, step.state)

    async def _swap(self, head: Head, event: Event) -> Entry:
        """The market tries the swap, the policy judges it, and only then is its state kept."""
        call = event.request.swap
        quote = await self._quote_facts(head, event)
        floor = _floor(head.setup.context.policy, call, quote)
        step = await self._step(head, event, floor)
        if step.error.code == Code.INVALID_REQUEST and head.setup.world.choice.wallet:
            raise ServiceError.from_proto(step.error)
        decision = await self._policy.CheckSwap(questions.about_swap(head, event, quote, step))

        event.decision_id = decision.decision_id
        if decision.allowed:
            _record(step, event)
            if not step.HasField("reply"):  # A staged fault kept it from the pools.
                return Entry(event, step.state)
        else:
            event.reply.swap.status = pb.SWAP_STATUS_REFUSED
            event.reply.swap.reason = decision.refusal
        event.reply.swap.checks.extend(decision.checks)
        if floor is not None:
            event.reply.swap.min_amount_out = str(floor)

        if not decision.allowed:
            return Entry(event)
        executed = event.reply.swap.status == pb.SWAP_STATUS_EXECUTED
        spend = questions.counted(head, step, decision.spend) if executed else 0
        return Entry(event, step.state, spend, used_quote_id=call.quote_id)

    async def _node_call(self, head: Head, event: Event) -> Entry:
        """A transaction goes the way of a swap, but is judged on what it did in the market."""
        step = await self._step(head, event)
        if not step.HasField("effects"):
            _record(step, event)
            return node_calls.answered(event, step)
        decision = await self._judge(head, event, step)
        if decision.allowed:
            _record(step, event)
            entry = Entry(
                event, step.state, _spend(head, step, decision), safe_to_store=step.safe_to_store
            )
        else:
            entry = node_calls.refused(head, event, step, decision.refusal)
        event.reply.transaction.checks.extend(decision.checks)
        return entry

    async def _pay_or_wrap(self, head: Head, event: Event) -> Entry:
        step = await self._step(head, event)
        if not step.HasField("effects"):
            raise ServiceError.from_proto(step.error)
        decision = await self._judge(head, event, step)
        result: pb.ActionResult = getattr(step.reply, event.type)
        result.checks.extend(decision.checks)
        if not decision.allowed:
            result.status, result.reason = pb.SWAP_STATUS_REFUSED, decision.refusal
            event.reply.CopyFrom(step.reply)
            node_calls.note_attempt(step, event)
            return Entry(event)
        if not result.status:  # A staged fault kept it from the chain.
            step.ClearField("reply")
        _record(step, event)
        return Entry(event, step.state, _spend(head, step, decision))

    async def _judge(
        self, head: Head, event: Event, step: StepResponse
    ) -> policy_pb2.CheckTransactionResponse:
        asked = questions.about_effects(head, step)
        decision: policy_pb2.CheckTransactionResponse = await self._policy.CheckTransaction(asked)
        event.decision_id = decision.decision_id
        return decision

    async def _quote_facts(self, head: Head, swap: Event) -> policy_pb2.QuoteFacts | None:
        quote_id = swap.request.swap.quote_id
        seq = quote_seq(head.run_id, quote_id)
        found = await self._ledger.events(head, after=seq - 1, through=seq) if seq else []
        if not found or not found[0].reply.HasField("quote"):
            return None
        asked, offered = found[0].request.quote, found[0].reply.quote
        issued_at_ms = found[0].at
        if swap.at - issued_at_ms > 1_000 * head.setup.context.policy.quote_ttl_seconds:
            await self._allowances.read_events(head, head.seq - found[0].seq)
            since = await self._ledger.events(head, after=found[0].seq - 1)
            issued_at_ms += await aside_if(is_long(since), lost_ms, [*since, swap])
        return policy_pb2.QuoteFacts(
            quote_id=quote_id,
            token_in=asked.token_in,
            token_out=asked.token_out,
            amount_in=offered.amount_in,
            amount_out=offered.amount_out,
            # An absurd order's mid output can pass what an amount holds; unknown, it is refused.
            mid_amount_out=offered.mid_amount_out
            if int(offered.mid_amount_out) < AMOUNT_LIMIT
            else None,
            issued_at_ms=issued_at_ms,
            used=await self._ledger.quote_was_used(head, quote_id),
        )


def _record(step: StepResponse, event: Event) -> None:
    for field in ("reply", "error", "truth"):
        if step.HasField(field):
            getattr(event, field).CopyFrom(getattr(step, field))


def _spend(head: Head, step: StepResponse, decision: policy_pb2.CheckTransactionResponse) -> int:
    """What an allowed action counts for, if it took effect."""
    return questions.counted(head, step, decision.spend) if step.truth.effects.sent else 0


def _floor(
    policy: pb.RunPolicy, call: pb.SwapCall, quote: policy_pb2.QuoteFacts | None
) -> int | None:
    """The agent's own, which as in a transaction may be up to the limit below its quote.

    Without one, the fill may be up to the limit below the mid price, as the quote itself may.
    """
    own_floor = parse_units(call.min_amount_out) if call.HasField("min_amount_out") else 0
    if own_floor is None:
        raise invalid("minAmountOut must be a whole number of base units below 2^255.")
    if quote is None or not quote.HasField("mid_amount_out"):
        return None
    if not own_floor:
        return min_amount_out(int(quote.mid_amount_out), policy.max_slippage_bps)
    return max(own_floor, int(quote.amount_out) * (BPS - policy.max_slippage_bps) // BPS)
