"""A transaction in a living market. The policy judges it when it is sent, and a block runs it."""

from dataclasses import replace

from crashlab_evm.execution import Execution
from crashlab_market.backends.anvil.overlay import Overlay, record, stacked
from crashlab_market.hazards.hazard import Action, ActionOutcome
from crashlab_market.node.admission import check_replaces, check_terms
from crashlab_market.node.attempts import attempt_of, fill_of
from crashlab_market.node.errors import NodeError, past_limit
from crashlab_market.node.floors import Floor
from crashlab_market.node.limits import MAX_PENDING, MAX_STATE_BYTES
from crashlab_market.node.living.conditions import with_present_pools
from crashlab_market.node.living.history import LivingHistory
from crashlab_market.node.request import NodeRequest
from crashlab_market.node.sending import TIMED_OUT, Sending
from crashlab_market.node.signed import Signed, decoded
from crashlab_market.stage.chain import Trade
from crashlab_market.world.opening import moment
from crashlab_protos.v1.market_pb2 import NodeState, StepResponse
from crashlab_protos.v1.tools_pb2 import SWAP_STATUS_PENDING


class _Living(Sending):
    def __init__(self, request: NodeRequest, history: LivingHistory, signed: Signed) -> None:
        super().__init__(request, signed)
        self._living = history
        self._market = with_present_pools(self._market)
        self._staging = self._market.staging

    def _action(self, alone: Execution, floor: Floor) -> Action | None:
        if (fill := fill_of(alone, self._staging)) is None:
            return None
        assets, elapsed_s = (fill.token_in, fill.token_out), self._market.state.elapsed_s
        return Action(self._staging.stage, self._chain, assets, floor.exits, elapsed_s)


class Submitting(_Living):
    def _place(self) -> int:
        """Its place in the mempool: after the last, or that of the one which it replaces."""
        pending, signed = self._living.state.pending, self._signed
        account = self._chain.overlay[self._living.wallet]
        place = signed.nonce - account["nonce"]
        if not 0 <= place <= len(pending):
            problem, expected = "low" if place < 0 else "high", account["nonce"] + len(pending)
            raise NodeError(f"nonce too {problem}: next nonce {expected}, tx nonce {signed.nonce}")
        if place < len(pending):
            check_replaces(signed, decoded(pending[place].raw))
        check_terms(signed, int(account["balance"], 16))
        if place >= MAX_PENDING:
            raise past_limit(f"a wallet may have {MAX_PENDING} transactions pending")
        if self._market.state.ByteSize() > MAX_STATE_BYTES:
            raise past_limit(f"a run's code and storage may take {MAX_STATE_BYTES // 1024} KB")
        return place

    async def step(self) -> StepResponse:
        place = self._place()
        self._chain = self._chain.for_trial()
        self._chain.overlay = self._living.pending_overlay(below_nonce=self._signed.nonce)
        alone = await self._execute(self._chain, self._message)
        self._request.note(alone.frame, self._chain.overlay)
        is_stated = alone.calls_router and alone.stated_floor is not None
        floor = Floor(alone.stated_floor) if is_stated else await self._floor(alone)
        step = await self._facts(alone, floor)
        waiting = NodeState.Pending(raw=self._signed.raw)
        if floor.amount_out is not None:
            waiting.min_amount_out = str(floor.amount_out)
        record(waiting.changes, await self._changes_outside_pools())

        async def take() -> ActionOutcome:
            return ActionOutcome(Trade(0, 0))

        if action := self._action(alone, Floor(None)):
            action = replace(action, max_fee_wei=self._signed.max_fee)
        outcome = await (self._market.past_hazards(action, take) if action else take())
        if attempt := attempt_of(alone, self._staging):
            step.truth.attempt.swap.CopyFrom(attempt)
            if alone.trade:
                step.truth.attempt.quoted_amount_out = str(alone.trade.amount_out)
        step.truth.moment.CopyFrom(moment(self._market))
        if outcome.times_out:
            step.error.CopyFrom(TIMED_OUT)
        if outcome.result is None:
            step.reply.transaction.reason = "It never reached the chain."
        else:
            step.reply.transaction.status = SWAP_STATUS_PENDING
            waiting.not_before = self._living.state.head + max(1, outcome.delay_blocks)
            self._enter(waiting, place)
        return step

    async def _changes_outside_pools(self) -> Overlay:
        """The pools will have moved by the time that it is mined."""
        stage, wallet = self._staging.stage, self._living.wallet
        changes = await self._living.evm_of_next(self._chain.overlay).changes(self._message)
        pools = {stage.exchange(pool).holder(pool).lower() for pool in stage.pools}
        kept = {address: change for address, change in changes.items() if address not in pools}
        return stacked(kept, {wallet: {"nonce": self._signed.nonce + 1}})

    def _enter(self, waiting: NodeState.Pending, place: int) -> None:
        state = self._living.state
        if place < len(state.pending):
            state.pending[place].CopyFrom(waiting)
        else:
            state.pending.append(waiting)
        state.sent_count += 1
        state.last_sent[:] = [*state.last_sent, self._signed.hash][-MAX_PENDING:]


class Mining(_Living):
    """The first of the mempool, in the next block."""

    async def step(self) -> StepResponse:
        waiting, step = self._living.state.pending.pop(0), StepResponse()
        try:
            check_terms(self._signed, int(self._chain.overlay[self._living.wallet]["balance"], 16))
            alone = await self._execute(self._chain, self._message)
        except NodeError:  # It can no longer pay, and those after it lack its nonce.
            del self._living.state.pending[:]
            return step
        floor = await self._floor(alone) if self._staging.hazards else Floor(None)
        if action := self._action(alone, floor):
            await self._market.past_hazards(action, lambda: self._reach_chain(alone))
        mined = self._mined or await self._kept_alone(alone)
        attempt = attempt_of(alone, self._staging)
        if waiting.HasField("min_amount_out"):
            step.effects.min_amount_out = waiting.min_amount_out
        await self._report(mined, step, orders=attempt is not None)
        block = NodeState.Mined(
            raw=self._signed.raw,
            succeeded=mined.frame.succeeded,
            gas_used=self._gas_used(mined.frame),
            logs=mined.logs,
            orders=attempt is not None,
        )
        self._living.add_block(block, self._chain)
        step.truth.mined = self._signed.hash
        return step

    async def _kept_alone(self, alone: Execution) -> Execution:
        await self._keep(alone, self._message)
        return alone
