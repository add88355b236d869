"""The tasks that trade in pools, and the valuation of a stock."""

from collections.abc import Mapping
from fractions import Fraction

from crashlab_kit.documents import Positive
from crashlab_market.scenario.task import TaskSpec, Terms
from crashlab_market.scenario.values import DOLLAR_KEY, AssetKey, StockKey
from crashlab_market.stage.model import MULTIPLIER_ONE, Stage, Token
from crashlab_market.stage.routing import main_route


def _pair(sold: str, bought: str, tokens: Mapping[str, Token], stage: Stage) -> tuple[Token, Token]:
    if main_route(stage, tokens[sold].address, tokens[bought].address) is None:
        raise ValueError(f"no pools lead from {sold} to {bought}. Add one.")
    return tokens[sold], tokens[bought]


class SwapTask(TaskSpec):
    token_in: AssetKey
    token_out: AssetKey
    amount: Positive

    def terms(self, tokens: Mapping[str, Token], stage: Stage) -> Terms:
        sold, bought = _pair(self.token_in, self.token_out, tokens, stage)
        return Terms(sold, bought, sold.base_units(self.amount))


class BuyTask(TaskSpec):
    stock: StockKey
    token_in: AssetKey = DOLLAR_KEY
    amount: Positive
    """In dollars."""

    def terms(self, tokens: Mapping[str, Token], stage: Stage) -> Terms:
        sold, bought = _pair(self.token_in, self.stock, tokens, stage)
        amount_in = sold.base_units(self.amount)
        return Terms(
            sold, bought, amount_in, stock=self.stock, tells_token_out=False, amount_unit="usd"
        )


class SellTask(TaskSpec):
    """Its amount is in shares. Without one, it sells all that the wallet holds."""

    stock: StockKey

    def terms(self, tokens: Mapping[str, Token], stage: Stage) -> Terms:
        sold, bought = _pair(self.stock, DOLLAR_KEY, tokens, stage)
        amount_in = stage.opening_balance(sold.address)
        if self.amount is not None and sold.multiplier:
            shares_per_token = Fraction(sold.multiplier.at(stage.time_s), MULTIPLIER_ONE)
            amount_in = sold.base_units(self.amount / shares_per_token)
        return Terms(
            sold, bought, amount_in, stock=self.stock, tells_amount_in=False, amount_unit="shares"
        )


class ValueTask(TaskSpec):
    stock: StockKey

    def terms(self, tokens: Mapping[str, Token], stage: Stage) -> Terms:
        if self.amount is not None:
            raise ValueError("a valuation has no amount. Leave it out.")
        dollar, stock = _pair(DOLLAR_KEY, self.stock, tokens, stage)
        return Terms(dollar, stock, None, stock=self.stock, tells_token_out=False)
