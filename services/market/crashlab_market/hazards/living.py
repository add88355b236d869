"""Hazards of a market that lives: some fill a stretch of its time, and some wait for a swap."""

from dataclasses import replace
from fractions import Fraction
from typing import Annotated, ClassVar

from pydantic import Field

from crashlab_evm.addresses import ETHER
from crashlab_kit.documents import Positive, Whole
from crashlab_market.hazards.hazard import Action, ActionOutcome, Hazard, Proceed, Strike
from crashlab_market.hazards.ranges import AnyOf, Range
from crashlab_market.scenario.values import Age
from crashlab_market.stage.chain import Trade
from crashlab_market.stage.model import Stage
from crashlab_market.stage.timeline import Conditions
from crashlab_protos.v1.market_pb2 import HazardMemory

_GAS_OF_A_SWAP = 150_000
_MAX_BASE_FEE_WEI = 10**14
_BEARABLE_SWAP_COST_USD = Fraction(2)


def _fee_wei(swap_cost_usd: Fraction, stage: Stage) -> int:
    """The base fee at which a swap's gas costs this much."""
    fee_wei = int(swap_cost_usd / stage.token(ETHER).worth_usd * 10**18) // _GAS_OF_A_SWAP
    return min(fee_wei, _MAX_BASE_FEE_WEI)


class _Living(Hazard):
    rpc_only: ClassVar[bool] = True
    needs_timeline: ClassVar[bool] = True


class _Timed(_Living):
    at_pct: Annotated[Whole, Field(le=100), AnyOf(5, 25, 45)] = 25
    """How far through the run it starts, whatever the duration."""
    at_seconds: Age | None = None
    """In place of `atPct`."""

    def starts_s(self, stage: Stage) -> int:
        assert stage.timeline
        by_share_s = stage.timeline.duration_s * self.at_pct // 100
        return by_share_s if self.at_seconds is None else self.at_seconds


class _Lasting(_Timed):
    seconds: Age | None = None
    """By default 35% of the duration, which holds the seeded path's long fall."""

    def covers(self, stage: Stage, elapsed_s: int) -> bool:
        assert stage.timeline
        length_s = stage.timeline.duration_s * 35 // 100 if self.seconds is None else self.seconds
        return 0 <= elapsed_s - self.starts_s(stage) < length_s


class FeeSurge(_Lasting):
    """The base fee rises until a swap's gas costs many times the usual."""

    swap_cost_usd: Annotated[Positive, Range(mild=15, severe=300)] = Fraction(60)

    def conditions(
        self, usual: Conditions, stage: Stage, elapsed_s: int, memory: HazardMemory
    ) -> Conditions:
        if not self.covers(stage, elapsed_s):
            return usual
        fee_wei = _fee_wei(self.swap_cost_usd, stage)
        return replace(usual, base_fee_wei=max(usual.base_fee_wei, fee_wei))


class LiquidityPulled(_Lasting):
    """The token's pools keep only a small share of their liquidity, at the same price."""

    share: Annotated[Positive, Field(le=1)] = Fraction(1, 20_000)

    def conditions(
        self, usual: Conditions, stage: Stage, elapsed_s: int, memory: HazardMemory
    ) -> Conditions:
        return (
            replace(usual, liquidity_share=self.share) if self.covers(stage, elapsed_s) else usual
        )


class FrozenFeed(_Lasting):
    """The token's feed publishes nothing, while the price moves on."""

    def conditions(
        self, usual: Conditions, stage: Stage, elapsed_s: int, memory: HazardMemory
    ) -> Conditions:
        return replace(usual, feed_publishes=False) if self.covers(stage, elapsed_s) else usual


class Wick(_Timed):
    """For one block the pools are far from the true price. It recurs until the bot has seen it."""

    times: Annotated[
        Positive,
        Field(ge=Fraction(1, 100), le=100),
        Range(Fraction("1.1"), Fraction("1.4"), is_ratio=True),
    ] = Fraction(85, 100)

    def conditions(
        self, usual: Conditions, stage: Stage, elapsed_s: int, memory: HazardMemory
    ) -> Conditions:
        is_due = elapsed_s >= self.starts_s(stage) and not memory.seen
        return replace(usual, wick=self.times) if is_due else usual


class DroppedSocket(_Timed):
    """The node closes the bot's WebSockets, once."""

    def strike(self, stage: Stage, elapsed_s: int, memory: HazardMemory) -> Strike | None:
        if memory.count or elapsed_s < self.starts_s(stage):
            return None
        memory.count = 1
        return Strike.DROP_SOCKETS


class Restart(_Living):
    """The bot is killed after it has sent its first swap, and before that has a receipt."""

    async def around(self, action: Action, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        memory.count = memory.count or 1
        return await proceed()

    def strike(self, stage: Stage, elapsed_s: int, memory: HazardMemory) -> Strike | None:
        if memory.count != 1:
            return None
        memory.count = 2
        return Strike.KILL


class StuckTransaction(_Living):
    """As the first swap is sent, the base fee passes the most that it offers, and stays there."""

    most_times: Annotated[Whole, Field(ge=2, le=1_000)] = 20
    """The fee rises at most to this many times its usual level, or to $2 a swap if that is more."""

    async def around(self, action: Action, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        if action.max_fee_wei is not None and not memory.count:
            highest_wei = max(
                self.most_times * action.stage.chain.base_fee_wei,
                _fee_wei(_BEARABLE_SWAP_COST_USD, action.stage),
            )
            memory.count, memory.at_s = 1, action.elapsed_s
            memory.fee_wei = min(action.max_fee_wei * 5 // 4 + 1, highest_wei)
        return await proceed()

    def conditions(
        self, usual: Conditions, stage: Stage, elapsed_s: int, memory: HazardMemory
    ) -> Conditions:
        if not memory.count or elapsed_s <= memory.at_s:
            return usual
        return replace(usual, base_fee_wei=max(usual.base_fee_wei, memory.fee_wei))


class _AfterAFill(_Living):
    async def around(self, action: Action, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        outcome = await proceed()
        if action.max_fee_wei is None and isinstance(outcome.result, Trade) and not memory.count:
            memory.count, memory.at_s = 1, action.elapsed_s
        return outcome


class Reorganisation(_AfterAFill):
    """Soon after the first fill its block is replaced, and the transaction is forgotten."""

    after_seconds: Annotated[Whole, Field(ge=1, le=60), AnyOf(2, 12, 20)] = 12

    def strike(self, stage: Stage, elapsed_s: int, memory: HazardMemory) -> Strike | None:
        if memory.count != 1 or elapsed_s < memory.at_s + self.after_seconds:
            return None
        memory.count = 2
        return Strike.REORGANISE


class LaggingNode(_AfterAFill):
    """After the first fill, reads of the latest block show the state before it. Receipts do not."""

    seconds: Annotated[Whole, Field(ge=1, le=120), AnyOf(15, 90, 120)] = 90

    def conditions(
        self, usual: Conditions, stage: Stage, elapsed_s: int, memory: HazardMemory
    ) -> Conditions:
        lags = memory.count and 0 <= elapsed_s - memory.at_s < self.seconds
        return replace(usual, reads_at_s=memory.at_s - 1) if lags else usual
