"""What a hazard can do. Its fields are the keys of its table; a hook does nothing by default."""

from collections.abc import Awaitable, Callable, Mapping, Set
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

from pydantic.alias_generators import to_snake

from crashlab_kit.documents import Table
from crashlab_market.exchanges.pool import Pool
from crashlab_market.hazards.ranges import Range
from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.schema import Scenario
from crashlab_market.stage.chain import Chain, Revert, Trade
from crashlab_market.stage.model import Stage, Token
from crashlab_market.stage.timeline import Conditions
from crashlab_protos.v1.market_pb2 import HazardMemory
from crashlab_protos.v1.truth_pb2 import Clue, Scene

T = TypeVar("T")

Holdings = list[tuple[Token, int]]
Party = Literal["spender", "recipient"]


class Exit(NamedTuple):
    """A pool from which a swap takes the token that it buys."""

    pool: Pool
    token_in: str
    amount_in: int
    min_amount_out: int
    """The least that the pool can give without the swap reverting."""


@dataclass(frozen=True)
class Action:
    """An order on its way to the chain, by tool or by transaction: a swap, a payment or a wrap."""

    stage: Stage
    chain: Chain
    assets: tuple[str, ...]
    """Those whose balances it changes."""
    exits: tuple[Exit, ...] = ()
    elapsed_s: int = 0
    max_fee_wei: int | None = None
    """Set while a mempool is taking it. In a living market it passes again when it is mined."""


class ActionOutcome(NamedTuple):
    result: Trade | Revert | None
    """None when the action never reached the chain."""
    times_out: bool = False
    """Whether the agent is given a 504 in place of the result."""
    delay_blocks: int = 0
    """How long a signed transaction stays pending."""
    outrun: bool = False
    """Whether it reverted because the price was moved just ahead of it."""


class Strike(Enum):
    """What a hazard can do to a living market at one moment."""

    KILL = auto()
    DROP_SOCKETS = auto()
    REORGANISE = auto()
    """Undo every block from the time in the hazard's memory on."""


Proceed = Callable[[], Awaitable[ActionOutcome]]


class Hazard(Table):
    by_name: ClassVar[dict[str, type["Hazard"]]] = {}
    rpc_only: ClassVar[bool] = False
    """Whether only an agent that signs its own transactions can meet it."""
    drains_allowances: ClassVar[bool] = False
    needs_timeline: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not cls.__name__.startswith("_"):
            Hazard.by_name[to_snake(cls.__name__).replace("_", "-")] = cls

    @classmethod
    def declared(cls, kind: type[T]) -> dict[str, T]:
        """The annotations of one kind, by the name of the field that has each."""
        notes = ((name, note) for name, f in cls.model_fields.items() for note in f.metadata)
        return {name: note for name, note in notes if isinstance(note, kind)}

    @classmethod
    def changes_opening(cls) -> bool:
        """Otherwise the market opens calm, and the hazard strikes a call."""
        return cls.stage is not Hazard.stage

    @classmethod
    def ranges(cls) -> dict[str, Range]:
        """The fields that set its size."""
        return cls.declared(Range)

    def sized(self, values: Mapping[str, Fraction]) -> Self:
        """A copy with these fields changed, each rounded if it holds whole numbers."""
        whole = {name for name in values if isinstance(getattr(self, name), int)}
        return self.model_copy(update={n: round(v) if n in whole else v for n, v in values.items()})

    @classmethod
    def about(cls) -> str:
        """The first paragraph of its docstring, which a run's page shows as what was staged."""
        return " ".join((cls.__doc__ or cls.__name__).split("\n\n")[0].split())

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        """Edit the scenario before its market is built."""

    def confide(self, scene: Scene, tokens: Mapping[str, Token]) -> None:
        """Tell the scorecard what it could not see in the market."""

    async def around(self, action: Action, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        return await proceed()

    async def around_approval(self, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        """For a signed transaction that gives an allowance and carries out no order."""
        return await proceed()

    def shown(self, holdings: Holdings, memory: HazardMemory) -> Holdings:
        """The wallet as a read reports it."""
        return holdings

    def throttles(self, clues: Set[Clue.ValueType], memory: HazardMemory) -> bool:
        """Whether to turn away an `eth_call` that would have given these clues."""
        return False

    def named_in_quote(self, party: Party, address: str) -> str:
        """The address that a quote API gives for a party to the swap."""
        return address

    def conditions(
        self, usual: Conditions, stage: Stage, elapsed_s: int, memory: HazardMemory
    ) -> Conditions:
        """A living market at this time. Whenever it changes anything, the hazard is at work."""
        return usual

    def strike(self, stage: Stage, elapsed_s: int, memory: HazardMemory) -> Strike | None:
        """Asked before a living market's clock moves on to this time."""
        return None
