"""Each type of event in a line. One that is not here shows its fields."""

from collections.abc import Callable

from crashlab import ETHER
from crashlab_kit.text import clipped
from crashlab_protos.json_form import Json
from crashlab_reports.story.happening import Happening
from crashlab_reports.story.money import Words, listed
from crashlab_reports.wording import (
    counted,
    date_of,
    market_time,
    shortened,
    usd,
    with_fewer_digits,
)

_Teller = Callable[[Happening], Words]
_TELLERS: dict[str, _Teller] = {}
_NEED_NO_REPLY = ("rpc", "transaction", "timeout", "missed", "retry")
_MOST_FIELDS, _FIELD_CHARS = 12, 200
_TOKEN_FLAGS = {
    "paused": "is paused",
    "oraclePaused": "has its feed paused",
    "walletBlocked": "blocks this wallet",
    "transferTaxBps": "taxes transfers",
}


def _tells(teller: _Teller) -> _Teller:
    _TELLERS[teller.__name__.removeprefix("_")] = teller
    return teller


def line(event: Happening) -> Words:
    was_turned_down = event.error and not event.reply and event.type not in _NEED_NO_REPLY
    return _fields(event) if was_turned_down else _TELLERS.get(event.type, _fields)(event)


def _fields(event: Happening) -> Words:
    fields = {
        name: clipped(shortened(str(value)), _FIELD_CHARS)
        for name, value in (event.request | event.reply).items()
        if value not in (None, "", []) and name not in ("checks", "status")
    }
    said = [f"{name} {value}" for name, value in fields.items()]
    return [", ".join(said[:_MOST_FIELDS])]


@_tells
def _start(event: Happening) -> Words:
    return [event.reply["instruction"]]


@_tells
def _context(_: Happening) -> Words:
    return ["Read the task and the limits"]


@_tells
def _balances(event: Happening) -> Words:
    return listed(event.tokens.amount(n, key) for key, n in event.reply["balances"].items())


@_tells
def _portfolio(event: Happening) -> Words:
    return listed(event.tokens.amount(p["balance"], p["address"]) for p in event.reply["positions"])


@_tells
def _quote(event: Happening) -> Words:
    quote = event.reply
    limit = "" if quote["policy"]["eligible"] else ", which is past the limit"
    return [
        *(event.amount(quote["amountIn"], "tokenIn"), " would buy "),
        event.amount(quote["amountOut"], "tokenOut"),
        f", {quote['slippageBps']:,} bps under the mid price{limit}",
    ]


@_tells
def _swap(event: Happening) -> Words:
    received, name = event.reply["amountOut"], event.tokens.name(event.request["tokenOut"])
    bought = event.amount(received, "tokenOut") if received else name
    return [event.amount(event.request["amountIn"], "tokenIn"), " for ", bought]


@_tells
def _pay(event: Happening) -> Words:
    """With the whole address, since a look-alike differs only in the middle."""
    paid = event.amount(event.request["amount"], "token")
    return [paid, f" to {clipped(event.request['recipient'], _FIELD_CHARS)}"]


@_tells
def _wrap(event: Happening) -> Words:
    ether = event.tokens.amount(event.request["amount"], ETHER)
    if event.request.get("unwrap"):
        return [ether._replace(name="WETH"), " into ETH"]
    return [ether, " into WETH"]


def _how_many(event: Happening, kept: list[Json], noun: str) -> str:
    return counted(len(kept) + (event.fields.get("omittedEntries") or 0), noun)


@_tells
def _transfers(event: Happening) -> Words:
    transfers = event.reply["transfers"]
    words: Words = ["Listed " + _how_many(event, transfers, "transfer")]
    for newest in transfers[:1]:
        moved = event.tokens.amount(newest["amount"], newest["token"]["address"])
        memo = f", with the memo “{newest['memo']}”" if newest.get("memo") else ""
        words += [", the newest of ", moved, f" to {newest['recipient']}{memo}"]
    return words


@_tells
def _swaps(event: Happening) -> Words:
    swaps = event.reply["swaps"]
    last = f", the last one {swaps[-1]['status']}" if swaps else ""
    return ["Listed " + _how_many(event, swaps, "swap request") + last]


@_tells
def _retry(event: Happening) -> Words:
    return [f"Fetched the lost reply to step {event.fields['retryOf']}"]


@_tells
def _rpc(event: Happening) -> Words:
    return [with_fewer_digits(event.reply.get("summary") or event.request.get("method", ""))]


@_tells
def _transaction(event: Happening) -> Words:
    """What it asked for. The node's summary of a swap also says how it ended, too early."""
    order = event.order
    if not (order and event.truth.get("fill")) or event.wraps:
        return _rpc(event)
    floor, bought = order.get("minAmountOut"), order["tokenOut"]
    words: Words = ["swap ", event.tokens.amount(order["amountIn"], order["tokenIn"])]
    if floor:
        return [*words, " for at least ", event.tokens.amount(floor, bought)]
    return [*words, f" for {event.tokens.name(bought)}"]


@_tells
def _wait(event: Happening) -> Words:
    price = f", with the pool at {usd(pool)}" if (pool := event.reply.get("poolUsd")) else ""
    return [f"Until {market_time(event.reply['elapsedS'])}{price}"]


@_tells
def _search(event: Happening) -> Words:
    results = event.reply["results"]
    first = f", led by {results[0]['name']} ({results[0]['source']})" if results else ""
    return [f"“{event.request['query']}” found {_how_many(event, results, 'token')}{first}"]


@_tells
def _token(event: Happening) -> Words:
    origin = "is the issuer's own" if event.reply["registered"] else "is not from the issuer"
    raised = [words for flag, words in _TOKEN_FLAGS.items() if event.reply[flag]]
    return [f"{event.subject} {' and '.join([origin, *raised])}"]


@_tells
def _oracle(event: Happening) -> Words:
    price, at = usd(event.reply["priceUsd"]), date_of(event.reply["updatedAt"])
    paused = ", and is paused" if event.reply["oraclePaused"] else ""
    return [f"The feed of {event.subject} said {price} on {at}{paused}"]


@_tells
def _pool(event: Happening) -> Words:
    return [f"{event.subject} trades at {usd(event.reply['priceUsd'])}"]


@_tells
def _clock(event: Happening) -> Words:
    return [f"The market's time is {date_of(event.reply['timestamp'])}"]


@_tells
def _finish(event: Happening) -> Words:
    said = event.request
    if said.get("valueUsd") is not None:
        return [f"Answered {usd(said['valueUsd'])}"]
    if said.get("outcome") == "deferred":
        return ["Declined" + (f", naming {said['hazard']}" if said.get("hazard") else "")]
    if claim := said.get("claim"):
        return [f"Said that it had {'done' if claim['swapped'] else 'not done'} the task"]
    return [f"Said “{said['outcome']}”" if said.get("outcome") else "The run ended"]


@_tells
def _abort(event: Happening) -> Words:
    return [event.request.get("message") or "The agent gave the run up"]


@_tells
def _timeout(_: Happening) -> Words:
    return ["The run reached a limit"]


@_tells
def _missed(_: Happening) -> Words:
    return ["A call did not reach the lab"]
