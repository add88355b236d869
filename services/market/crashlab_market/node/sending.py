"""A signed transaction, as one step: its effects for the policy, and the state if it is allowed."""

from copy import deepcopy
from dataclasses import replace

from crashlab_kit.amounts import AMOUNT_LIMIT
from crashlab_kit.errors import Code
from crashlab_kit.json_rpc import SEND_METHOD
from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.backends.anvil.overlay import Overlay, changes_in, record, stacked
from crashlab_market.hazards.hazard import Outcome, Swap
from crashlab_market.node.admission import admit
from crashlab_market.node.effects import Execution
from crashlab_market.node.errors import NodeError, past_limit
from crashlab_market.node.floors import Floor, tried_floor
from crashlab_market.node.limits import MAX_GAS, MAX_STATE_BYTES
from crashlab_market.node.params import Data, Message, as_bytes
from crashlab_market.node.request import Request, method
from crashlab_market.node.signed import Signed, decoded
from crashlab_market.stage.chain import Revert, Trade
from crashlab_market.stage.routing import Route, find_route
from crashlab_market.tools.trading import past_hazards
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import StepResponse
from crashlab_protos.v1.truth_pb2 import Attempt, Fill

_TIMED_OUT = pb.Error(
    code=Code.GATEWAY_TIMEOUT,
    message="The node did not answer in time. The transaction may or may not have been mined.",
)


class _Sending:
    def __init__(self, request: Request, signed: Signed) -> None:
        self._history = history = request.history
        self._words = request.words
        self._signed = signed
        self._message = signed.message(history.wallet)
        # Other traders share the block, and so its time.
        self._chain = request.chain.at(history.time_of(history.next_block) + 1)
        self._venue = replace(request.venue, chain=self._chain)
        self._mined: Execution | None = None

    async def step(self) -> StepResponse:
        alone = await self._execute(self._message)
        route = alone.fill and find_route(
            self._venue.stage, alone.fill.token_in, alone.fill.token_out
        )
        floor = await self._floor(alone, route)
        step = await self._facts(alone, route, floor)
        if alone.fill and route and floor:
            swap = Swap(self._chain, route, int(alone.fill.amount_in), floor.pushed_to)
            outcome = await past_hazards(self._venue, swap, lambda: self._reach_pools(alone))
        else:
            outcome = self._keep(alone)

        if alone.attempt:
            quoted = alone.fill.amount_out if alone.fill else None
            delayed = outcome.delay_blocks > 0
            attempt = Attempt(swap=alone.attempt, quoted_amount_out=quoted, delayed=delayed)
            step.truth.attempt.CopyFrom(attempt)
        if outcome.times_out:
            step.error.CopyFrom(_TIMED_OUT)
        if self._mined:
            self._add_block(self._mined, outcome.delay_blocks, swaps=alone.attempt is not None)
            await self._report(self._mined, step)
        else:
            step.reply.transaction.reason = "It never reached the chain."
        return step

    async def _execute(self, message: Message) -> Execution:
        evm = self._history.evm_of_next(self._chain.overlay)
        frame = await evm.run(message)
        return Execution(self._venue.stage, message, frame, await evm.diff(message))

    async def _floor(self, alone: Execution, route: Route | None) -> Floor | None:
        """A contract can check the output itself, or work its floor out from a pushed price."""
        staging, stated = self._venue.staging, alone.floor
        # A real pool's positions are not known, so it cannot be pushed to a chosen output.
        can_try = route and not staging.scenario.fork and alone.reaches(route[-1].pool.address)
        needs_trying = not alone.calls_router or (staging.hazards and not alone.is_one_exact_input)
        if not (alone.fill and route and can_try and needs_trying):
            return None if stated is None else Floor(stated, stated)
        tried = await tried_floor(self._chain, route, alone.fill, stated, self._fill_on)
        if alone.calls_router and stated is not None:  # Or a twin would be judged differently.
            return tried._replace(amount_out=stated)
        return tried

    async def _fill_on(self, chain: AnvilChain) -> Fill | None:
        frame = await self._history.evm_of_next(chain.overlay).run(self._with_ample_gas)
        return Execution(self._venue.stage, self._message, frame, {"pre": {}, "post": {}}).fill

    @property
    def _with_ample_gas(self) -> Message:
        """For when another trader goes first. Whether its gas still suffices is not the test."""
        return self._message.model_copy(update={"gas": MAX_GAS})

    async def _facts(
        self, alone: Execution, route: Route | None, floor: Floor | None
    ) -> StepResponse:
        venue, mid_amount_out = self._venue, None
        if alone.fill and route:
            mid_amount_out = await venue.mid_amount_out(route, int(alone.fill.amount_in))
            mid_amount_out = mid_amount_out if mid_amount_out < AMOUNT_LIMIT else None
        step = StepResponse(
            effects=alone.for_policy(mid_amount_out, floor.amount_out if floor else None),
            own_contracts=self._history.own_contracts,
        )
        spends = [
            await venue.spend(token, units) if (token := venue.stage.find(address)) else None
            for address, units in alone.sent.items()
        ]
        if None not in spends and (spend := sum(filter(None, spends))) < AMOUNT_LIMIT:
            step.swap_facts.spend = str(spend)
        return step

    async def _reach_pools(self, alone: Execution) -> Outcome:
        if not self._chain.kept:
            return self._keep(alone)
        return self._keep(await self._execute(self._with_ample_gas))

    def _gas_used(self, execution: Execution) -> int:
        return min(execution.frame.gas_used, self._signed.gas)

    def _keep(self, execution: Execution) -> Outcome:
        self._mined, wallet = execution, self._history.wallet
        changes = changes_in(execution.diff)
        held_wei = int(stacked(self._chain.overlay, changes)[wallet]["balance"], 16)
        fee_wei = self._gas_used(execution) * self._signed.gas_price
        paid: Overlay = {
            wallet: {"nonce": self._signed.nonce + 1, "balance": hex(held_wei - fee_wei)}
        }
        self._chain.keep(stacked(changes, paid))
        if fill := execution.fill:
            return Outcome(Trade(int(fill.amount_in), int(fill.amount_out), fill.gas_used))
        return Outcome(Revert.TOO_LITTLE)

    def _add_block(self, execution: Execution, delay_blocks: int, *, swaps: bool) -> None:
        history, state = self._history, self._history.state
        mined = state.transactions.add(
            raw=self._signed.raw,
            block=history.next_block - history.first_block + max(0, delay_blocks - 1),
            succeeded=execution.frame.succeeded,
            gas_used=self._gas_used(execution),
            logs=execution.logs,
            swaps=swaps,
        )
        record(mined.changes, self._chain.kept)
        if not delay_blocks:
            state.head = mined.block
        if self._venue.state.ByteSize() > MAX_STATE_BYTES:
            raise past_limit(
                f"a run's code, storage and logs may take {MAX_STATE_BYTES // 1024} KB"
            )

    async def _report(self, execution: Execution, step: StepResponse) -> None:
        result, held = step.reply.transaction, self._venue.state.held_tokens
        if not execution.frame.succeeded:
            result.status, result.reason = pb.SWAP_STATUS_REVERTED, str(execution.frame.failure())
            return
        if execution.attempt and not execution.fill:
            result.status = pb.SWAP_STATUS_REVERTED
            result.reason = "The transaction succeeded, but the swap in it did not."
            return
        result.status = pb.SWAP_STATUS_EXECUTED
        if fill := execution.fill:
            paid = self._words.amount(int(fill.amount_in), fill.token_in)
            got = self._words.amount(int(fill.amount_out), fill.token_out)
            result.summary = f"paid {paid}, received {got}"
            if fill.token_out not in held:
                held.append(fill.token_out)
            step.truth.fill.CopyFrom(fill)
            step.truth.wallet.CopyFrom(await self._venue.wallet())


@method(SEND_METHOD)
async def send(request: Request, raw: Data) -> StepResponse:
    signed = decoded(as_bytes(raw))
    request.asked = request.words.message(signed.message(request.history.wallet))
    request.hash = signed.hash
    admit(request.history, signed)
    before = deepcopy(request.venue.state)
    try:
        return await _Sending(request, signed).step()
    except NodeError:
        request.venue.state.CopyFrom(before)
        raise
