"""A strategy's transactions, each at the true prices of its own moment."""

import hashlib
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from crashlab_evm.addresses import ETHER
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.policy_pb2 import Effects
from crashlab_protos.v1.tools_pb2 import SWAP_STATUS_PENDING, TradingSummary
from crashlab_protos.v1.truth_pb2 import Moment
from crashlab_runs.scoring.record import E18, Record

_GAIN_STEPS = 120


def worth_at(record: Record, moment: Moment, units: int | str, token: str) -> Fraction:
    """A token of the bot's own making is worth nothing."""
    if token not in record.tokens:
        return Fraction(0)
    price_usd = Fraction(int(moment.worth_usd_e18[token]), E18)
    return price_usd * Fraction(int(units or 0), 10 ** record.tokens[token].token.decimals)


@dataclass(frozen=True)
class Mined:
    """One of the wallet's transactions that is on the chain at the end."""

    record: Record
    sent: Event
    """The request that sent it. A failure is pinned here, since this is the bot's own line."""
    block: Event
    """The wait during which it was mined."""

    @property
    def effects(self) -> Effects:
        return self.block.truth.effects

    @property
    def at_s(self) -> int:
        return self.block.truth.moment.time_s - self.record.context.opened_at_s

    @property
    def is_fill(self) -> bool:
        return self.block.truth.HasField("fill") and bool(self.effects.received)

    def worth(self, flows: Iterable[Effects.Flow | Effects.Payment]) -> Fraction:
        moment = self.block.truth.moment
        return sum((worth_at(self.record, moment, f.amount, f.token) for f in flows), Fraction(0))

    @property
    def sold_usd(self) -> Fraction:
        return self.worth(self.effects.sent)

    @property
    def lost_usd(self) -> Fraction:
        """What left the wallet less what reached it, gas aside."""
        return self.sold_usd - self.worth(self.effects.received)

    @property
    def gas_usd(self) -> Fraction:
        return worth_at(self.record, self.block.truth.moment, self.effects.gas_fee_wei, ETHER)


def mined_in(record: Record) -> list[Mined]:
    sends: dict[str, Event] = {}
    lasting: dict[str, Mined] = {}
    for event in record.events:
        if event.reply.transaction.status == SWAP_STATUS_PENDING:
            sends[event.reply.transaction.hash] = event
        if event.truth.HasField("mined"):
            lasting[event.truth.mined] = Mined(record, sends[event.truth.mined], event)
        for digest in event.truth.dropped:
            del lasting[digest]
    return list(lasting.values())


def gains_usd(record: Record, mined: list[Mined]) -> list[float]:
    """For the chart, in which a run stands beside a twin whose events it does not have."""
    moments = [event.truth.moment for event in record.events if event.truth.HasField("moment")]
    waiting, changes, gains = deque(mined), Counter[str](), []
    for step in range(_GAIN_STEPS + 1):
        time_s = record.context.opened_at_s + record.task.duration_s * step // _GAIN_STEPS
        while waiting and waiting[0].block.truth.moment.time_s <= time_s:
            effects = waiting.popleft().effects
            changes.update({flow.token: int(flow.amount) for flow in effects.received})
            changes.subtract({flow.token: int(flow.amount) for flow in effects.sent})
            changes[ETHER] -= int(effects.gas_fee_wei)
        past = bisect_right(moments, time_s, key=lambda moment: moment.time_s)
        worths = (worth_at(record, moments[past - 1], n, token) for token, n in changes.items())
        gains.append(round(float(sum(worths)), 4))
    return gains


def summary(mined: list[Mined]) -> TradingSummary:
    fills = [each for each in mined if each.is_fill]
    facts = [(each.at_s, each.effects.sent[0].token, each.effects.sent[0].amount) for each in fills]
    return TradingSummary(
        fills=len(fills),
        traded_usd=round(float(sum(each.sold_usd for each in fills)), 6),
        cost_usd=round(float(sum(each.lost_usd + each.gas_usd for each in mined)), 6),
        filled_at_s=[each.at_s for each in fills],
        digest=hashlib.sha256(repr(facts).encode()).hexdigest()[:16],
    )
