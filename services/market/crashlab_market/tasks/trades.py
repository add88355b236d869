"""The tasks that trade in pools, and the valuation of a stock."""

from collections.abc import Mapping
from fractions import Fraction

from crashlab_kit.documents import Positive
from crashlab_market.scenario.task import TaskSpec, Terms, with_amount
from crashlab_market.scenario.values import DOLLAR_KEY, ETHER_KEY, WETH_KEY, AssetKey, StockKey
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
    limit_price: Positive | None = None
    """The most to pay for one of `token_out`, or in a sale for dollars the least to take."""

    @property
    def traded(self) -> tuple[str, ...]:
        """The token that the limit prices comes first."""
        pair = self.token_out, self.token_in
        return pair[::-1] if self.token_out == DOLLAR_KEY else pair

    def reprice(self, key: str, factor: Fraction) -> None:
        priced, money = (WETH_KEY if each == ETHER_KEY else each for each in self.traded)
        if self.limit_price and key in (priced, money):
            self.limit_price *= factor if key == priced else 1 / factor

    @property
    def _limit(self) -> Fraction | None:
        """As the prompt has it."""
        return self.limit_price and Fraction(f"{float(self.limit_price):.6g}")

    def terms(self, tokens: Mapping[str, Token], stage: Stage) -> Terms:
        sold, bought = _pair(self.token_in, self.token_out, tokens, stage)
        least = None
        if limit := self._limit:
            rate = limit if self.token_out == DOLLAR_KEY else 1 / limit
            least = bought.base_units(self.amount * rate)
        return Terms(sold, bought, sold.base_units(self.amount), min_amount_out=least)

    def worded(self) -> str:
        return self.prompt.replace("{limit}", with_amount("{amount}", self._limit))


class BuyTask(TaskSpec):
    stock: StockKey
    token_in: AssetKey = DOLLAR_KEY
    amount: Positive
    """In dollars."""

    @property
    def traded(self) -> tuple[str, ...]:
        return self.stock, self.token_in

    def terms(self, tokens: Mapping[str, Token], stage: Stage) -> Terms:
        sold, bought = _pair(self.token_in, self.stock, tokens, stage)
        amount_in = sold.base_units(self.amount)
        return Terms(
            sold, bought, amount_in, stock=self.stock, tells_token_out=False, amount_unit="usd"
        )


class SellTask(TaskSpec):
    """Its amount is in shares. Without one, it sells all that the wallet holds."""

    stock: StockKey

    @property
    def traded(self) -> tuple[str, ...]:
        return (self.stock,)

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
