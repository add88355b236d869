"""Base units as people read them: "100 USDG"."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from crashlab import ETHER
from crashlab_kit.amounts import format_units, parse_units
from crashlab_protos.json_form import Json
from crashlab_reports.wording import shortened

_SIGNIFICANT_DIGITS = 7
_UNLIMITED = 2**128
_ETHER: Json = {"symbol": "ETH", "address": ETHER, "decimals": 18}


class Amount(NamedTuple):
    figure: str
    name: str
    units: str
    """Exact, where the figure may be cut short."""

    def __str__(self) -> str:
        return f"{self.figure} {self.name}"


Words = list[str | Amount]
"""A line of text whose amounts a page can also show in base units."""


def spelt(words: Words) -> str:
    return "".join(map(str, words))


def listed(amounts: Iterable[Amount]) -> Words:
    words: Words = [word for amount in amounts for word in (", ", amount)]
    return words[1:] or ["nothing"]


def _cut(units: int, decimals: int) -> int:
    """Towards zero, and never before the cents."""
    dropped = max(0, min(len(str(units)) - _SIGNIFICANT_DIGITS, decimals - 2))
    return units - units % int(10**dropped)


class Tokens:
    """A run's tokens. One whose symbol is not its own alone is named with its address."""

    def __init__(self, report: Json) -> None:
        wallet = report["balancesBefore"] | report["balancesAfter"]
        scene = (report["events"][0]["truth"] or {}).get("scene") or {}
        tokens = [_ETHER, *report["tokens"], *(each["token"] for each in scene.get("tokens", ()))]
        self._by_address = {token["address"].lower(): token for token in tokens}
        tokens = list(self._by_address.values())
        self._fakes = {t["token"]["address"] for t in scene.get("tokens", ()) if t["imitates"]}
        self._fakes |= wallet.keys()  # A wallet keys a token by address only if it is a copy.
        self._symbols = Counter(token["symbol"] for token in report["tokens"])
        self._by_symbol = {
            token["symbol"]: token for token in tokens if token["address"] not in self._fakes
        }

    def name(self, key: str) -> str:
        token = self._find(key)
        if token is None:
            return shortened(key)
        symbol: str = token["symbol"]
        is_unclear = token["address"] in self._fakes or self._symbols[symbol] > 1
        return f"{symbol} ({shortened(token['address'])})" if is_unclear else symbol

    def amount(self, text: str, key: str) -> Amount:
        """Of a token given by address or by its key in a wallet. Nonsense is shown as it came."""
        token, units = self._find(key), parse_units(text.removeprefix("-"))
        if units is None:
            return Amount(f"“{text}”", self.name(key), text)
        sign = "−" if text.startswith("-") else ""
        if token is None:
            return Amount(f"{sign}{units:,}", f"base units of {self.name(key)}", text)
        decimals = token["decimals"]
        return Amount(sign + format_units(_cut(units, decimals), decimals), self.name(key), text)

    def whole(self, text: str, key: str) -> float:
        token = self._find(key)
        return int(text) / int(10 ** token["decimals"]) if token else 0

    def allowance(self, text: str, key: str) -> Amount:
        amount = self.amount(text, key)
        return amount._replace(figure="unlimited") if int(text) >= _UNLIMITED else amount

    def _find(self, key: str) -> Json | None:
        found: Json | None = self._by_address.get(key.lower()) or self._by_symbol.get(key)
        return found
