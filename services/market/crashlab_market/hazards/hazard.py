"""What a hazard can do. Its fields are the keys of its table; a hook does nothing by default."""

from collections.abc import Awaitable, Callable, Mapping, Set
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.schema import Scenario
from crashlab_market.scenario.values import Table
from crashlab_market.stage.chain import Chain, Revert, Trade
from crashlab_market.stage.model import Token
from crashlab_market.stage.routing import Route
from crashlab_protos.v1.market_pb2 import HazardMemory
from crashlab_protos.v1.truth_pb2 import Clue, Scene

Holdings = list[tuple[Token, int]]


@dataclass(frozen=True)
class Swap:
    """A swap on its way to the pools."""

    chain: Chain
    route: Route
    amount_in: int
    min_amount_out: int


class Outcome(NamedTuple):
    result: Trade | Revert | None
    """None when the swap never reached the pools."""
    times_out: bool = False
    """Whether the agent is given a 504 in place of the result."""
    delay_blocks: int = 0
    """How long a signed transaction stays pending."""


Proceed = Callable[[], Awaitable[Outcome]]


class Hazard(Table):
    rpc_only: ClassVar[bool] = False
    """Whether only an agent that signs its own transactions can meet it."""
    drains_allowances: ClassVar[bool] = False

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        """Edit the scenario before its market is built."""

    def confide(self, scene: Scene, tokens: Mapping[str, Token]) -> None:
        """Tell the scorecard what it could not see in the market."""

    async def around_swap(self, swap: Swap, memory: HazardMemory, proceed: Proceed) -> Outcome:
        return await proceed()

    def shown(self, holdings: Holdings, memory: HazardMemory) -> Holdings:
        """The wallet as a read reports it."""
        return holdings

    def throttles(self, clues: Set[Clue.ValueType], memory: HazardMemory) -> bool:
        """Whether to turn away an `eth_call` that would have given these clues."""
        return False
