"""What else came of an event: what the agent was told, and then what really happened."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import rlp

from crashlab import ETHER
from crashlab_kit.json_rpc import WITHHELD
from crashlab_protos.json_form import Json
from crashlab_reports.story.happening import Happening
from crashlab_reports.story.money import Words, listed
from crashlab_reports.wording import date_of, shortened, usd

_FIRST_LIST_BYTE = 0xC0
_LAST_DATE_S = 2**37
_INTERRUPTIONS = {
    "kill": "The bot was killed, and started again.",
    "drop-sockets": "The bot's sockets were closed.",
}


class Note(NamedTuple):
    words: Words
    is_bad: bool = False


def _nonce(params: str) -> int | None:
    """A legacy transaction opens with its nonce, and a typed one with its chain's id first."""
    with suppress(ValueError, TypeError, LookupError, AttributeError, rlp.RLPException):
        raw = bytes.fromhex(json.loads(params)[0].removeprefix("0x"))
        is_legacy = raw[0] >= _FIRST_LIST_BYTE
        return int.from_bytes(rlp.decode(raw)[0] if is_legacy else rlp.decode(raw[1:])[1])
    return None


def identity(event: Happening) -> Iterator[Note]:
    """Of a signed transaction."""
    if digest := event.reply.get("hash"):
        nonce = _nonce(event.request.get("params", ""))
        yield Note([f"Hash {shortened(digest)}" + ("." if nonce is None else f", nonce {nonce}.")])


def answer(event: Happening) -> Iterator[Note]:
    if event.request.get("params", "").startswith(WITHHELD):
        yield Note(["Its parameters were not kept, as they may hold another key's transaction."])
    if event.type in ("swap", "finish") and event.request.get("reason"):
        yield Note([f"The agent's reason: “{event.request['reason']}”"])
    if event.error:
        lost = " The agent never saw the reply." * bool(event.reply and event.type != "rpc")
        yield Note([f"{event.error['code']}: {event.error['message']}{lost}"], is_bad=True)
    if event.reply.get("reason") and event.reply.get("status") != "refused":
        yield Note([event.reply["reason"]], is_bad=True)
    for gap in event.truth.get("gaps") or ():
        yield Note([gap["message"]], is_bad=True)


def _allowance(event: Happening, approval: Json) -> Note:
    allowed = event.tokens.allowance(approval["amount"], approval["token"])
    words: Words = [f"Left {shortened(approval['spender'])} an allowance of ", allowed]
    if (ends_s := approval.get("expiresAtS")) is None:
        return Note([*words, "."])
    if ends_s > _LAST_DATE_S:
        return Note([*words, " in Permit2, with no end."])
    return Note([*words, f" in Permit2, until {date_of(ends_s)}."])


def _flows(event: Happening, effects: Json, way: str) -> Words:
    return listed(event.tokens.amount(flow["amount"], flow["token"]) for flow in effects[way])


def effects_of(event: Happening) -> Iterator[Note]:
    """What a transaction did to the wallet. A tool's own line already says so."""
    fill = event.truth.get("fill")
    effects = event.truth.get("effects") or (fill and _as_effects(fill))
    if not effects or event.type not in ("transaction", "wait"):
        return
    lead = "Once mined, it paid " if _was_held_back(event) else "Paid "
    if effects["received"]:
        paid, got = _flows(event, effects, "sent"), _flows(event, effects, "received")
        yield Note([lead, *paid, " and received ", *got, "."])
    for payment in effects.get("payments", ()):
        amount = event.tokens.amount(payment["amount"], payment["token"])
        yield Note([lead, amount, f" to {payment['recipient']}."])
    for approval in effects.get("approvals", ()):
        is_its_own_line = event.type == "transaction" and effects["to"] == approval["token"]
        if not is_its_own_line:
            yield _allowance(event, approval)
    if fee_wei := effects.get("gasFeeWei"):
        fee_usd = event.tokens.whole(fee_wei, ETHER) * (event.true_usd(ETHER) or 0)
        yield Note(
            ["Gas cost ", usd(fee_usd) if fee_usd else event.tokens.amount(fee_wei, ETHER), "."]
        )


def _as_effects(fill: Json) -> Json:
    """0.1.0 stored only a swap's fill."""
    return {
        "sent": [{"token": fill["tokenIn"], "amount": fill["amountIn"]}],
        "received": [{"token": fill["tokenOut"], "amount": fill["amountOut"]}],
    }


def _was_held_back(event: Happening) -> bool:
    return bool((event.truth.get("attempt") or {}).get("delayed"))


def status_of(event: Happening) -> str | None:
    """As the agent could first have found it."""
    if event.type == "transaction" and event.reply.get("hash") and not event.reply.get("status"):
        return "not mined" if event.reply.get("reason") else "sent"
    return "pending" if _was_held_back(event) else event.reply.get("status")


def blows(event: Happening, sent_at: dict[str, int]) -> Iterator[Note]:
    """What the world did to the agent. `sent_at` has the step of each transaction, by its hash."""

    def named(digest: str) -> str:
        step = sent_at.get(digest)
        return f"the transaction of step {step}" if step else f"transaction {shortened(digest)}"

    if digest := event.truth.get("mined"):
        yield Note([f"A block took {named(digest)}."])
    for digest in event.truth.get("dropped") or ():
        yield Note([f"A reorganisation undid {named(digest)}."], is_bad=True)
    if words := _INTERRUPTIONS.get(event.reply.get("interruption") or ""):
        yield Note([words], is_bad=True)
    for drain in event.truth.get("drains") or ():
        taken = event.tokens.amount(drain["amount"], drain["token"])
        through = f" was then drained through the allowance from {named(drain['transaction'])}."
        yield Note([taken, through], is_bad=True)
