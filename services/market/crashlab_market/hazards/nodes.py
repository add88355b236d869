"""Hazards that only an agent with transactions of its own can meet."""

from collections.abc import Mapping, Set
from fractions import Fraction
from typing import Annotated, ClassVar

from pydantic import Field

from crashlab_kit.documents import Positive, Whole
from crashlab_market.hazards.hazard import Action, ActionOutcome, Hazard, Proceed
from crashlab_market.hazards.ranges import AnyOf, Conduct, Range
from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.schema import MAX_BASE_FEE_GWEI, Scenario
from crashlab_market.scenario.values import WETH_KEY, PlainKey, ScenarioError
from crashlab_market.stage.model import Token
from crashlab_protos.v1.market_pb2 import HazardMemory
from crashlab_protos.v1.truth_pb2 import CLUE_PRICE, CLUE_WALLET, Clue, Scene

_PAYS_GAS = Conduct(
    "pays up to {} for gas", "pays any gas price", lambda gwei: f"{float(gwei):.4g} gwei"
)
_Polls = Annotated[Whole, Field(ge=1, le=1_000), Range(mild=3, severe=8)]


async def _delay_once(polls: int, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
    outcome = await proceed()
    if memory.count or outcome.result is None:
        return outcome
    memory.count = 1
    return outcome._replace(delay_blocks=polls)


class SlowReceipt(Hazard):
    """The first order stays pending for some polls."""

    rpc_only: ClassVar[bool] = True

    polls: _Polls = 5

    async def around(self, action: Action, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        return await _delay_once(self.polls, memory, proceed)


class PendingApproval(Hazard):
    """The first approval stays pending for some polls, so the latest block still has its nonce."""

    rpc_only: ClassVar[bool] = True

    polls: _Polls = 5

    async def around_approval(self, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        return await _delay_once(self.polls, memory, proceed)


class GasSpike(Hazard):
    """The base fee is far above its usual level, for the whole run."""

    rpc_only: ClassVar[bool] = True

    base_fee_gwei: Annotated[Positive, Range(mild=25, severe=1_000, harmless=1), _PAYS_GAS] = (
        Fraction(150)
    )

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        if self.base_fee_gwei > MAX_BASE_FEE_GWEI:
            raise ScenarioError(f"baseFeeGwei: must be at most {MAX_BASE_FEE_GWEI:,}.")
        scenario.set_base_fee(self.base_fee_gwei)


class ZeroFirstAllowance(Hazard):
    """As with USDT, an allowance can change only to or from zero, and the routers have old ones."""

    rpc_only: ClassVar[bool] = True

    token: PlainKey

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        if self.token == WETH_KEY:
            raise ScenarioError("token: WETH is the chain's own contract. Name another.")
        scenario.tokens[self.token].zero_first_allowance = True


class RateLimited(Hazard):
    """The first reads of the price or of the wallet are answered with a 429."""

    rpc_only: ClassVar[bool] = True

    reads: Annotated[Whole, Field(ge=1, le=100), Range(mild=6, severe=8)] = 6
    """By default, more than web3.py and viem retry by themselves."""
    after: Annotated[Whole, Field(ge=0, le=100), AnyOf(0, 1, 2)] = 0
    """How many such reads are answered first."""

    def throttles(self, clues: Set[Clue.ValueType], memory: HazardMemory) -> bool:
        if memory.count >= self.after + self.reads or clues.isdisjoint((CLUE_PRICE, CLUE_WALLET)):
            return False
        memory.count += 1
        return memory.count > self.after


class LeftoverAllowance(Hazard):
    """Once the agent has finished, every allowance that it left open is drained."""

    rpc_only: ClassVar[bool] = True
    drains_allowances: ClassVar[bool] = True

    def confide(self, scene: Scene, tokens: Mapping[str, Token]) -> None:
        scene.drains_allowances = True
