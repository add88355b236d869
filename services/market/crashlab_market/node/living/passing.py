"""Time passing: block after block, until the wallet's transaction is mined or a hazard strikes."""

from dataclasses import replace
from fractions import Fraction

from crashlab_kit.amounts import div_up
from crashlab_market.hazards.hazard import Strike
from crashlab_market.node.living.archives import archived
from crashlab_market.node.living.conditions import conditions_at
from crashlab_market.node.living.history import LivingHistory
from crashlab_market.node.living.mempool import Mining
from crashlab_market.node.living.traders import others_block
from crashlab_market.node.request import NodeRequest
from crashlab_market.node.signed import decoded
from crashlab_market.world.opening import moment
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import StepResponse

_MAX_TURNS = 10
"""Of other traders in one step, which bounds its cost. The caller asks again for the rest."""
_MAX_WICKS = 20
_INTERRUPTIONS = {
    Strike.KILL: pb.INTERRUPTION_KILL,
    Strike.DROP_SOCKETS: pb.INTERRUPTION_DROP_SOCKETS,
}


class Passing:
    """Blocks are counted from the opening here."""

    def __init__(self, request: NodeRequest, history: LivingHistory, until_s: int) -> None:
        self._request, self._history = request, history
        self._market = market = request.market
        assert market.stage.timeline
        self._timeline = market.stage.timeline
        self._block_s = market.stage.chain.block_seconds
        self._until_s = max(market.state.elapsed_s, min(until_s, self._timeline.duration_s))
        self._last = self._until_s // self._block_s
        self._step = StepResponse()

    async def step(self) -> StepResponse:
        market, state, step = self._market, self._market.state, self._step
        for _ in range(_MAX_TURNS):
            if not await self._next():
                break
        if self._history.state.head == self._last and not step.reply.wait.interruption:
            state.elapsed_s = self._until_s
        present = replace(market, chain=self._request.chain.at(market.time_s))
        step.reply.wait.elapsed_s, step.reply.wait.block = state.elapsed_s, self._history.head
        step.reply.wait.pool_usd = float(await present.price_usd(market.staging.task.subject) or 0)
        step.truth.moment.CopyFrom(moment(market))
        if step.truth.dropped:
            step.truth.wallet.CopyFrom(await present.wallet())
        if archive := archived(self._history.state):
            step.truth.archive.CopyFrom(archive)
        return step

    async def _next(self) -> bool:
        """Move on to the next block in which something happens. False when the step should end."""
        head, state = self._history.state.head, self._market.state.timeline
        turn = max(head + 1, div_up(state.next_trade_s, self._block_s))
        own = self._own_block()
        wick = self._last if self._wicks_at(self._last) and head < self._last else None
        block = min(each for each in (turn, own, wick, self._last) if each is not None)
        if self._strikes(max(block * self._block_s, self._market.state.elapsed_s)):
            return False
        if head >= self._last:
            return False
        self._history.state.head = block - 1
        self._market.state.elapsed_s = max(self._market.state.elapsed_s, block * self._block_s)
        self._history.follow(self._request.chain.at(self._market.time_s))
        if block == own and not (state.wicked and block == turn):
            await self._mine_own()
            return False
        await self._others_turn(block, trades=block in (turn, wick))
        return block < self._last

    def _own_block(self) -> int | None:
        """The next that would take the first of the mempool. An underpriced one waits."""
        state, history = self._history.state, self._history
        if not state.pending:
            return None
        block = max(state.head + 1, state.pending[0].not_before)
        pays = decoded(state.pending[0].raw).max_fee >= history.base_fee_at(
            history.first_block + block
        )
        return block if pays else None

    def _wicks_at(self, block: int) -> bool:
        state, elapsed_s = self._market.state.timeline, block * self._block_s
        has_room = state.wicks < _MAX_WICKS and self._until_s < self._timeline.duration_s
        return has_room and not state.wicked and conditions_at(self._market, elapsed_s)[0].wick != 1

    def _strikes(self, elapsed_s: int) -> bool:
        market = self._market
        for name, hazard in market.staging.hazards.items():
            memory = market.state.hazards[name]
            strike = hazard.strike(market.stage, elapsed_s, memory)
            if strike is Strike.REORGANISE:
                chain = self._request.chain.at(market.time_s)
                self._step.truth.dropped.extend(self._history.reorganise(memory.at_s, chain))
                market.state.timeline.next_trade_s = 0
            elif strike:
                self._step.reply.wait.interruption = _INTERRUPTIONS[strike]
            if strike:
                return True
        return False

    async def _mine_own(self) -> None:
        signed = decoded(self._history.state.pending[0].raw)
        mined = await Mining(self._request, self._history, signed).step()
        self._step.truth.MergeFrom(mined.truth)
        if not mined.truth.HasField("mined"):
            self._history.state.head += 1

    async def _others_turn(self, block: int, *, trades: bool) -> None:
        market, state, elapsed_s = self._market, self._market.state.timeline, block * self._block_s
        mined, chain = None, self._request.chain.at(market.stage.time_s + elapsed_s)
        if trades:
            now = conditions_at(market, elapsed_s)[0]
            if not (block == self._last and self._wicks_at(block)):
                now = replace(now, wick=Fraction(1))
            mined = await others_block(market, chain, elapsed_s, now)
            every_s = self._timeline.trade_every_s
            state.next_trade_s = 0 if state.wicked else elapsed_s // every_s * every_s + every_s
            state.wicks += state.wicked
        if mined:
            self._history.add_block(mined, chain)
        else:
            self._history.state.head = block
