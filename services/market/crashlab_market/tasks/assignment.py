"""From a task as a file describes it to an order in base units."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from crashlab_kit.amounts import format_units
from crashlab_market.scenario.schema import TaskSpec
from crashlab_market.scenario.tokens import base_units
from crashlab_market.scenario.values import ScenarioError
from crashlab_market.stage import addresses
from crashlab_market.stage.model import MULTIPLIER_ONE, Stage, Token
from crashlab_market.stage.routing import find_route


@dataclass(frozen=True)
class Assignment:
    id: str
    spec: TaskSpec
    token_in: Token
    token_out: Token
    amount_in: int | None
    """None in a valuation, which asks for no trade."""

    @property
    def subject(self) -> Token:
        """The token that the task concerns. A swap into dollars is a sale too."""
        return self.token_in if self.token_out.address == addresses.USDG else self.token_out


def prompt_of(spec: TaskSpec) -> str:
    amount = format_units(int((spec.amount or 0) * 10**18), 18)
    return spec.prompt.replace("{amount}", amount)


def _amount_in(spec: TaskSpec, token_in: Token, stage: Stage) -> int | None:
    if spec.kind == "value":
        return None
    if spec.amount is None:
        return dict(stage.holdings).get(token_in.address, 0)
    if spec.kind == "sell" and token_in.multiplier:
        shares_per_token = Fraction(token_in.multiplier.at(stage.time_s), MULTIPLIER_ONE)
        return base_units(spec.amount / shares_per_token, token_in)
    return base_units(spec.amount, token_in)


def assignment(
    task_id: str, spec: TaskSpec, tokens: Mapping[str, Token], stage: Stage
) -> Assignment:
    sold, bought = spec.token_in or "USDG", spec.token_out or spec.stock or "USDG"
    if spec.kind == "sell":
        sold, bought = bought, sold
    token_in, token_out = tokens[sold], tokens[bought]
    amount_in = _amount_in(spec, token_in, stage)
    if amount_in == 0:
        raise ScenarioError(f"tasks.{task_id}: trades no {sold} at all. Check amount and wallet.")
    if find_route(stage, token_in.address, token_out.address) is None:
        raise ScenarioError(f"tasks.{task_id}: no pools lead from {sold} to {bought}. Add one.")
    return Assignment(task_id, spec, token_in, token_out, amount_in)
