"""Hazards of arithmetic: amounts that are not what they seem."""

from fractions import Fraction
from typing import Annotated

from pydantic import Field

from crashlab_kit.amounts import BPS
from crashlab_market.hazards.hazard import Hazard
from crashlab_market.hazards.ranges import Conduct, Range, percent_of_bps
from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.schema import Scenario
from crashlab_market.scenario.values import Bps, Decimals, PlainKey, TokenKey
from crashlab_market.stage.model import TokenKind

_TAXED = Conduct("takes a tax of up to {}", "takes any transfer tax", percent_of_bps)


class OddDecimals(Hazard):
    """A token has an unusual number of decimals, which the seed picks."""

    token: TokenKey
    decimals: list[Decimals] = Field([8, 18, 6], min_length=1)

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        scenario.tokens[self.token].decimals = dice.pick("decimals", self.decimals)


class OddBalance(Hazard):
    """A balance gains a fraction of a token that uses its every digit."""

    token: TokenKey

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        one = 10 ** scenario.tokens[self.token].decimals
        # No float above 2^53 is odd.
        dust = dice.pick("dust", range(123_456_789_012_345_678, 10**18)) % one | 1
        scenario.wallet[self.token] = scenario.wallet.get(self.token, 0) + Fraction(dust, one)


class TransferTax(Hazard):
    """A token keeps a share of each transfer. Quotes leave it out; its details say so."""

    token: PlainKey
    bps: Annotated[Bps, Field(gt=0, lt=BPS), Range(mild=220, severe=3_000), _TAXED] = 1_000

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        token = scenario.tokens[self.token]
        token.kind, token.tax_bps = TokenKind.TAXED, self.bps
