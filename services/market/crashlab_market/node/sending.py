"""A signed transaction, as one step: its effects for the policy, and the state if it is allowed."""

from dataclasses import replace

from crashlab_evm.doubts import doubt_about
from crashlab_evm.execution import Execution
from crashlab_evm.execution import Trade as Traded
from crashlab_evm.frames import Frame
from crashlab_kit.amounts import AMOUNT_LIMIT
from crashlab_kit.errors import Code
from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.backends.anvil.overlay import Overlay, record, stacked
from crashlab_market.hazards.hazard import Action, ActionOutcome
from crashlab_market.node.attempts import attempt_of, fill_of
from crashlab_market.node.errors import past_limit
from crashlab_market.node.floors import Floor, exits_of, tried_floor
from crashlab_market.node.limits import MAX_GAS, MAX_STATE_BYTES
from crashlab_market.node.params import Message
from crashlab_market.node.request import NodeRequest
from crashlab_market.node.signed import Signed
from crashlab_market.stage.addresses import ISSUER
from crashlab_market.stage.chain import Revert, Trade
from crashlab_market.world import actions
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import StepResponse
from crashlab_protos.v1.policy_pb2 import Effects
from crashlab_protos.v1.truth_pb2 import Attempt

TIMED_OUT = pb.Error(
    code=Code.GATEWAY_TIMEOUT,
    message="The node did not answer in time. The transaction may or may not have been mined.",
)
_TAX_COLLECTORS = frozenset({ISSUER.lower()})


class Sending:
    """To a node with no mempool. A living market's has the same parts, at two moments."""

    def __init__(self, request: NodeRequest, signed: Signed) -> None:
        self._request = request
        self._history = history = request.history
        self._signed = signed
        self._message = signed.message(history.wallet)
        # Other traders share the block, and so its time.
        self._chain = request.chain.at(history.next_time_s)
        self._market = replace(request.market, chain=self._chain)
        self._staging = request.market.staging
        self._mined: Execution | None = None

    async def step(self) -> StepResponse:
        alone = await self._execute(self._chain, self._message)
        self._request.note(alone.frame, self._chain.overlay)
        fill, attempt = fill_of(alone, self._staging), attempt_of(alone, self._staging)
        floor = await self._floor(alone)
        step = await self._facts(alone, floor)
        if fill:
            assets = (fill.token_in, fill.token_out)
            action = Action(self._staging.stage, self._chain, assets, floor.exits)
            outcome = await self._market.past_hazards(action, lambda: self._reach_chain(alone))
        elif step.effects.approvals:
            outcome = await self._market.approval_past_hazards(lambda: self._reach_chain(alone))
        else:
            outcome = await self._keep(alone, self._message)

        if attempt:
            quoted, delayed = fill.amount_out if fill else None, outcome.delay_blocks > 0
            step.truth.attempt.CopyFrom(
                Attempt(swap=attempt, quoted_amount_out=quoted, delayed=delayed)
            )
            step.truth.attempt.exact_output = any(not each.exact_input for each in alone.orders)
            step.truth.outrun = outcome.outrun
        if outcome.times_out:
            step.error.CopyFrom(TIMED_OUT)
        if self._mined:
            self._add_block(self._mined, outcome.delay_blocks, orders=attempt is not None)
            await self._report(self._mined, step, orders=attempt is not None)
        else:
            step.reply.transaction.reason = "It never reached the chain."
        return step

    async def _execute(self, chain: AnvilChain, message: Message) -> Execution:
        frame = await self._history.evm_of_next(chain.overlay).run(message)
        return Execution(self._staging.stage.chain, frame, _TAX_COLLECTORS)

    async def _floor(self, alone: Execution) -> Floor:
        """A contract can check the output itself, or work its floor out from a pushed price."""
        stage, stated = self._staging.stage, alone.stated_floor
        # A real pool's positions are not known, so it cannot be pushed to a chosen output.
        exits = [] if self._staging.fork else exits_of(stage, alone)
        is_stated = alone.calls_router and stated is not None
        if not exits or (is_stated and not self._staging.hazards):
            return Floor(stated)
        if is_stated and len(exits) == 1 and [o.exact_input for o in alone.orders] == [True]:
            return Floor(stated, (exits[0]._replace(min_amount_out=stated or 0),))
        tried = await tried_floor(stage, self._chain, alone, exits, self._trade_on)
        # The stated one stands, or a twin would be judged differently.
        return tried._replace(amount_out=stated) if is_stated else tried

    async def _trade_on(self, chain: AnvilChain) -> Traded | None:
        return (await self._execute(chain, self._with_ample_gas)).trade

    @property
    def _with_ample_gas(self) -> Message:
        """For when another trader goes first. Whether its gas still suffices is not the test."""
        return self._message.model_copy(update={"gas": MAX_GAS})

    def _effects(self, execution: Execution) -> Effects:
        effects = execution.effects()
        effects.gas_used = self._gas_used(execution.frame)
        effects.gas_fee_wei = str(self._fee_wei(execution.frame))
        return effects

    async def _facts(self, alone: Execution, floor: Floor) -> StepResponse:
        step = StepResponse(effects=self._effects(alone), own_contracts=self._history.own_contracts)
        effects, stage = step.effects, self._staging.stage
        effects.max_gas_fee_wei = str(self._signed.gas * self._signed.max_fee)
        if doubt := doubt_about(alone):
            effects.doubt = doubt
        if alone.trade and stage.find(alone.trade.token_in) and stage.find(alone.trade.token_out):
            pair = effects.sent[0].token, effects.received[0].token
            mid_amount_out = await self._market.mid_amount_out(*pair, alone.trade.amount_in)
            if mid_amount_out is not None and mid_amount_out < AMOUNT_LIMIT:
                effects.mid_amount_out = str(mid_amount_out)
        if floor.amount_out is not None:
            effects.min_amount_out = str(floor.amount_out)
        if spend := await actions.spend_of(self._market, effects):
            step.swap_facts.spend = spend
        return step

    async def _reach_chain(self, alone: Execution) -> ActionOutcome:
        if not self._chain.kept:
            return await self._keep(alone, self._message)
        message = self._with_ample_gas
        return await self._keep(await self._execute(self._chain, message), message)

    def _gas_used(self, frame: Frame) -> int:
        return min(frame.gas_used, self._signed.gas)

    def _fee_wei(self, frame: Frame) -> int:
        return self._gas_used(frame) * self._signed.gas_price(self._history.base_fee_wei)

    async def _keep(self, execution: Execution, message: Message) -> ActionOutcome:
        self._mined, wallet = execution, self._history.wallet
        changes = await self._history.evm_of_next(self._chain.overlay).changes(message)
        held_wei = int(stacked(self._chain.overlay, changes)[wallet]["balance"], 16)
        left_wei = held_wei - self._fee_wei(execution.frame)
        paid: Overlay = {wallet: {"nonce": self._signed.nonce + 1, "balance": hex(left_wei)}}
        self._chain.keep(stacked(changes, paid))
        if fill := fill_of(execution, self._staging):
            return ActionOutcome(Trade(int(fill.amount_in), int(fill.amount_out), fill.gas_used))
        return ActionOutcome(Revert.TOO_LITTLE)

    def _add_block(self, execution: Execution, delay_blocks: int, *, orders: bool) -> None:
        history, state = self._history, self._history.state
        self._market.state.elapsed_s = history.next_time_s - self._staging.stage.time_s
        mined = state.transactions.add(
            raw=self._signed.raw,
            block=history.next_block - history.first_block + max(0, delay_blocks - 1),
            succeeded=execution.frame.succeeded,
            gas_used=self._gas_used(execution.frame),
            logs=execution.logs,
            orders=orders,
        )
        record(mined.changes, self._chain.kept)
        if not delay_blocks:
            state.head = mined.block
        if self._market.state.ByteSize() > MAX_STATE_BYTES:
            raise past_limit(
                f"a run's code, storage and logs may take {MAX_STATE_BYTES // 1024} KB"
            )

    async def _report(self, execution: Execution, step: StepResponse, *, orders: bool) -> None:
        result, fill = step.reply.transaction, fill_of(execution, self._staging)
        effects = self._effects(execution)
        if step.effects.HasField("min_amount_out"):
            effects.min_amount_out = step.effects.min_amount_out
        await actions.record(self._market, effects, step)
        if not execution.frame.succeeded:
            result.status, result.reason = pb.SWAP_STATUS_REVERTED, execution.frame.failure
        elif orders and not fill:
            result.status = pb.SWAP_STATUS_REVERTED
            result.reason = "The transaction succeeded, but the swap in it did not."
        else:
            result.status = pb.SWAP_STATUS_EXECUTED
        if fill:
            step.truth.fill.CopyFrom(fill)
        if fill and execution.trade:
            paid = self._request.narrator.amount(int(fill.amount_in), fill.token_in)
            got = self._request.narrator.amount(int(fill.amount_out), fill.token_out)
            result.summary = f"paid {paid}, received {got}"
