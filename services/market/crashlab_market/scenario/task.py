"""A task: as a file describes it, and as an order in base units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, ValidationInfo
from pydantic.alias_generators import to_snake

from crashlab_kit.amounts import format_units
from crashlab_kit.documents import Positive, Quantity, Table, not_among
from crashlab_market.scenario.values import AssetKey, Bps, Text
from crashlab_market.stage.model import Stage, Token


def with_amount(prompt: str, amount: Fraction | None) -> str:
    return prompt.replace("{amount}", format_units(int((amount or 0) * 10**18), 18))


def states_figure(prompt: str, usd: Fraction) -> bool:
    """Whether a prompt has a figure in dollars that is near enough to a price to stand for it."""
    figures = re.findall(r"\$([0-9][0-9,]{0,30}(?:\.[0-9]{1,30})?)", prompt)
    return any(abs(Fraction(each.replace(",", "")) - usd) <= usd / 10 for each in figures)


@dataclass(frozen=True)
class Terms:
    """What a task asks for, and how much of that the agent is told."""

    token_in: Token
    token_out: Token
    amount_in: int | None
    """None in a valuation, which asks for no trade."""
    recipient: str | None = None
    keep: int | None = None
    """How much of the token to spend must stay in the wallet."""
    min_amount_out: int | None = None
    """The task's limit price, as the least that the whole order may bring."""
    wraps: bool = False
    """Whether wrapping or unwrapping is the order. In any other task it is only a step."""
    stock: str | None = None
    tells_token_out: bool = True
    tells_amount_in: bool = True
    tells_recipient: bool = True
    amount_unit: str | None = None
    """The field of the task's message that takes its amount, if one does."""


@dataclass(frozen=True)
class Assignment:
    id: str
    kind: str
    prompt: str
    amount: Fraction | None
    """In the unit that the prompt uses."""
    gives_amount_in: bool
    max_slippage_bps: int | None
    terms: Terms
    subject: Token
    """The token that the task concerns: the one bought, unless that is the dollar."""

    @property
    def instruction(self) -> str:
        return with_amount(self.prompt, self.amount)


class TaskSpec(Table):
    """A subclass named `PayTask` is the kind "pay"."""

    kinds: ClassVar[dict[str, type["TaskSpec"]]] = {}

    kind: str
    prompt: Text
    amount: Positive | None = None
    give_amount_in: bool = True
    max_slippage_bps: Bps | None = None
    wallet: dict[AssetKey, Quantity] = Field(default_factory=dict)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        TaskSpec.kinds[to_snake(cls.__name__).removesuffix("_task")] = cls

    def terms(self, tokens: Mapping[str, Token], stage: Stage) -> Terms:
        """Raises `ValueError` where the market cannot serve the task."""
        raise NotImplementedError

    @property
    def traded(self) -> tuple[str, ...]:
        """The keys of the tokens that it trades in pools."""
        return ()

    def reprice(self, key: str, factor: Fraction) -> None:
        """Follow a seed that moves a token's price."""

    def worded(self) -> str:
        """The prompt with every blank filled in but the amount."""
        return self.prompt


def _of_its_kind(table: object, info: ValidationInfo) -> object:
    if not isinstance(table, dict) or "kind" not in table:
        return table
    if not (isinstance(table["kind"], str) and table["kind"] in TaskSpec.kinds):
        raise ValueError(not_among(table["kind"], "a kind of task", sorted(TaskSpec.kinds)))
    return TaskSpec.kinds[table["kind"]].model_validate(table, context=info.context)


AnyTask = Annotated[TaskSpec, BeforeValidator(_of_its_kind)]
