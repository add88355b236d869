"""One event of a report, read the same way whichever release stored it and while it is open."""

from dataclasses import dataclass

from crashlab import ETHER
from crashlab_protos.json_form import Json
from crashlab_reports.story.money import Amount, Tokens

E18 = 10**18


@dataclass(frozen=True)
class Happening:
    fields: Json
    tokens: Tokens

    @property
    def seq(self) -> int:
        return int(self.fields["seq"])

    @property
    def type(self) -> str:
        return str(self.fields["type"])

    @property
    def request(self) -> Json:
        return self.fields.get("request") or {}

    @property
    def reply(self) -> Json:
        return self.fields.get("reply") or {}

    @property
    def error(self) -> Json:
        return self.fields.get("error") or {}

    @property
    def truth(self) -> Json:
        """Empty while the run is open."""
        return self.fields.get("truth") or {}

    @property
    def order(self) -> Json | None:
        """The swap that an action amounts to. A payment is none."""
        swap = (self.truth.get("attempt") or {}).get("swap")
        return swap if swap and swap["tokenIn"] != swap["tokenOut"] else None

    @property
    def wraps(self) -> bool:
        pair = [(self.order or {}).get(side, "") for side in ("tokenIn", "tokenOut")]
        return ETHER in pair and "WETH" in map(self.tokens.name, pair)

    @property
    def subject(self) -> str:
        return self.tokens.name(self.request["address"])

    def true_usd(self, token: str) -> float | None:
        """Of one whole token, at the moment of an action or a wait."""
        worth = (self.truth.get("moment") or {}).get("worthUsdE18", {}).get(token)
        return None if worth is None else int(worth) / E18

    def amount(self, text: str, token_field: str) -> Amount:
        return self.tokens.amount(text, self.request[token_field])
