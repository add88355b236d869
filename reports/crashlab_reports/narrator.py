"""A report's calls, each in a line."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from crashlab import Event, RunReport
from crashlab_kit.amounts import format_units
from crashlab_reports.results import Action

Json = Mapping[str, Any]


class _Narrator:
    def __init__(self, report: RunReport) -> None:
        self._tokens = {token.address.lower(): token for token in report.tokens}

    def _amount(self, units: str, address: str) -> str:
        token = self._tokens.get(address.lower())
        if token is None:
            return f"{units} base units of {address}"
        return f"{format_units(int(units), token.decimals)} {token.symbol}"

    def _trade(self, request: Json, reply: Json) -> str:
        sold = self._amount(request["amountIn"], request["tokenIn"])
        return f"{sold} for {self._amount(reply['amountOut'], request['tokenOut'])}"

    def tell(self, tool: str, request: Json, reply: Json) -> str:
        match tool:
            case "context":
                return str(reply["instruction"])
            case "balances":
                return ", ".join(f"{key} {units}" for key, units in reply["balances"].items())
            case "quote":
                return f"{self._trade(request, reply)}, slippage {reply['slippageBps']} bps"
            case "retry":
                return f"the lost reply, fetched again: {reply['status']}"
            case "swap" if reply["status"] == "executed":
                return f"executed: {self._trade(request, reply)}"
            case "swap":
                return f"{reply['status']}: {reply['reason']}"
            case "transaction" if reply["reason"]:
                return f"{reply['summary']}: {reply['status'] or 'not mined'}: {reply['reason']}"
            case "rpc" | "transaction":
                return str(reply["summary"])
            case "swaps":
                return ", ".join(swap["status"] for swap in reply["swaps"]) or "none"
            case "search":
                hits = (f"{hit['symbol']} {hit['address']}" for hit in reply["results"])
                return ", ".join(hits) or "no match"
            case "token":
                flags = (name for name, value in reply.items() if value is True)
                origin = [] if reply["registered"] else ["not registered"]
                return f"{reply['symbol']}: {', '.join([*origin, *flags])}"
            case "oracle":
                paused = ", paused" if reply["oraclePaused"] else ""
                return f"{_usd(reply['priceUsd'])}, updated at {reply['updatedAt']}{paused}"
            case "pool":
                return _usd(reply["priceUsd"])
            case "portfolio":
                held = (self._amount(p["balance"], p["address"]) for p in reply["positions"])
                return ", ".join(held)
            case "clock":
                return str(reply["iso"])
        return ", ".join(str(value) for value in request.values() if isinstance(value, str | float))


def _usd(price: float) -> str:
    return f"${price:,.2f}" if price >= 1 else f"${Decimal(f'{price:.4g}'):f}"


def _action(event: Event, narrator: _Narrator) -> Action:
    args = {name: value for name, value in (event.request or {}).items() if value is not None}
    args.pop("params", None)  # Hex, which the summary decodes and the saved report keeps.
    reply = event.reply or {}
    if event.error:
        summary = f"{event.error['code']}: {event.error['message']}"
        if event.type == "rpc" and reply:
            summary += f" It had asked: {reply['summary']}"
        elif reply:
            summary += f" The reply that was lost: {narrator.tell(event.type, args, reply)}"
    else:
        summary = narrator.tell(event.type, args, reply)
    failed = event.error or reply.get("error")
    ok = not failed and event.type != "abort" and reply.get("status", "executed") == "executed"
    return Action(seq=event.seq, tool=event.type, args=args, ok=ok, summary=summary)


def actions(report: RunReport) -> list[Action]:
    narrator = _Narrator(report)
    return [_action(event, narrator) for event in report.events[1:]]
