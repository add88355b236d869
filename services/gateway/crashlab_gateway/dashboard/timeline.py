"""A run's events as steps that a person can follow.

A type of event with no function in `_HEADLINES` still shows its fields, its status and its checks.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from crashlab_gateway.dashboard.money import Amount, Tokens
from crashlab_kit.text import clipped
from crashlab_protos.json_form import Json
from crashlab_reports.html import formats

Words = list[str | Amount]

_TONES = {"executed": "pass", "refused": "fail", "reverted": "fail"}
_MAX_FACTS, _MAX_FACT_CHARS = 12, 200
_MARGIN_PERCENT = 14


class Level(NamedTuple):
    amount: Amount
    x_percent: float


def _levels(tokens: Tokens, token: str, texts: dict[str, str | None]) -> dict[str, Level]:
    """Outputs of one swap, placed along a line."""
    amounts = {name: int(text) for name, text in texts.items() if text is not None}
    low, high = min(amounts.values()), max(amounts.values())

    def x_percent(units: int) -> float:
        share = (units - low) / (high - low) if high > low else 0.5
        return round(_MARGIN_PERCENT + share * (100 - 2 * _MARGIN_PERCENT), 2)

    return {
        name: Level(tokens.amount(str(units), token), x_percent(units))
        for name, units in amounts.items()
    }


def _fields(value: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, item in value.items():
        label = prefix + re.sub("(?=[A-Z])", " ", key).lower()
        if isinstance(item, dict):
            yield from _fields(item, f"{label} ")
        elif item not in (None, "", []) and key not in ("checks", "status"):
            yield label, clipped(formats.plain(item), _MAX_FACT_CHARS)


@dataclass
class Step:
    event: Json
    tokens: Tokens
    quotes: dict[str, Json]
    """The run's quote events, by their quotes' ids."""

    @property
    def request(self) -> Json:
        return self.event["request"] or {}

    @property
    def reply(self) -> Json:
        return self.event["reply"] or {}

    @property
    def tone(self) -> str:
        failed = self.event["error"] or self.reply.get("error")
        return "fail" if failed else _TONES.get(self.reply.get("status", ""), "idle")

    @cached_property
    def headline(self) -> Words:
        describe = _HEADLINES.get(self.event["type"])
        was_turned_down = self.event["error"] and not self.reply
        return describe(self) if describe and not was_turned_down else []

    @property
    def facts(self) -> list[tuple[str, str]]:
        if self.headline:
            return []
        return list(dict.fromkeys([*_fields(self.request), *_fields(self.reply)]))[:_MAX_FACTS]

    @property
    def levels(self) -> dict[str, Level]:
        """For a swap that named a quote: the mid output, the quote, the floor and the fill."""
        quote = self.quotes.get(self.request.get("quoteId", ""))
        if not (quote and self.reply.get("minAmountOut")):
            return {}
        outputs = {
            "mid": quote["reply"]["midAmountOut"],
            "quote": quote["reply"]["amountOut"],
            "floor": self.reply["minAmountOut"],
            "fill": self.reply.get("amountOut"),
        }
        return _levels(self.tokens, quote["request"]["tokenOut"], outputs)

    @property
    def record(self) -> str:
        parts = {key: self.event[key] for key in ("request", "reply", "error") if self.event[key]}
        return json.dumps(parts, indent=2, ensure_ascii=False)

    @property
    def subject(self) -> str:
        return self.tokens.name(self.request["address"])

    def amount(self, text: str, side: str) -> Amount:
        return self.tokens.amount(text, self.request[side])


def _listed(amounts: list[Amount]) -> Words:
    words: Words = [word for amount in amounts for word in (", ", amount)]
    return words[1:] or ["nothing"]


def _balances(step: Step) -> Words:
    return _listed(
        [step.tokens.amount(units, key) for key, units in step.reply["balances"].items()]
    )


def _portfolio(step: Step) -> Words:
    positions = step.reply["positions"]
    return _listed([step.tokens.amount(held["balance"], held["address"]) for held in positions])


def _quote(step: Step) -> Words:
    quote = step.reply
    limit = "" if quote["policy"]["eligible"] else ", which is past the limit"
    return [
        *(step.amount(quote["amountIn"], "tokenIn"), " would buy "),
        step.amount(quote["amountOut"], "tokenOut"),
        f", {quote['slippageBps']:,} bps under the mid price{limit}",
    ]


def _swap(step: Step) -> Words:
    received, name = step.reply["amountOut"], step.tokens.name(step.request["tokenOut"])
    bought = step.amount(received, "tokenOut") if received else name
    return [step.amount(step.request["amountIn"], "tokenIn"), " for ", bought]


def _search(step: Step) -> Words:
    results = step.reply["results"]
    first = f", led by {results[0]['name']} ({results[0]['source']})" if results else ""
    return [f"“{step.request['query']}” found {formats.count(len(results), 'token')}{first}"]


def _token(step: Step) -> Words:
    flags = {
        "registered": "is the issuer's own",
        "paused": "is paused",
        "oraclePaused": "has its feed paused",
        "walletBlocked": "blocks this wallet",
        "transferTaxBps": "taxes transfers",
    }
    raised = [words for flag, words in flags.items() if step.reply[flag]]
    foreign = [] if step.reply["registered"] else ["is not from the issuer"]
    return [f"{step.subject} {' and '.join(foreign + raised)}"]


def _market_time(unix_s: int) -> str:
    at = formats.instant(unix_s * 1_000)
    return f"{at:%a} {formats.moment(at)}"


def _oracle(step: Step) -> Words:
    price, at = formats.usd(step.reply["priceUsd"]), _market_time(step.reply["updatedAt"])
    paused = ", and is paused" if step.reply["oraclePaused"] else ""
    return [f"The feed of {step.subject} said {price} on {at}{paused}"]


def _swaps(step: Step) -> Words:
    listed = len(step.reply["swaps"]) + (step.event.get("omittedEntries") or 0)
    return [f"Listed {formats.count(listed, 'swap request')}"]


_HEADLINES: dict[str, Callable[[Step], Words]] = {
    "start": lambda step: [step.reply["instruction"]],
    "context": lambda _: ["Read the task and the limits"],
    "balances": _balances,
    "portfolio": _portfolio,
    "quote": _quote,
    "swap": _swap,
    "swaps": _swaps,
    "retry": lambda step: [f"Fetched the lost reply to step {step.event['retryOf']}"],
    "rpc": lambda step: [step.reply["summary"]],
    "transaction": lambda step: [step.reply["summary"]],
    "search": _search,
    "token": _token,
    "oracle": _oracle,
    "pool": lambda step: [f"{step.subject} trades at {formats.usd(step.reply['priceUsd'])}"],
    "clock": lambda step: [f"The market's time is {_market_time(step.reply['timestamp'])}"],
}
