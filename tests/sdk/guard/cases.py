"""The cases in cases.toml, as the guard's own facts."""

import tomllib
from datetime import datetime
from fractions import Fraction
from pathlib import Path

from pydantic.alias_generators import to_snake

from crashlab.guard import Facts, MultiplierChange, Order, Pool, Round, TokenState, decide
from crashlab.guard._rules import appraise
from crashlab.guard._sessions import POLICIES

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text(), parse_float=Fraction)
MOMENTS = [
    (int(datetime.fromisoformat(moment).timestamp()), *sessions)
    for moment, sessions in CASES["sessions"].items()
]


def snake(table):
    return {to_snake(key): value for key, value in table.items()}


def _number(value):
    return None if value is False else Fraction(value)


def _change(now, after, before=None, ago=30, complete=True):
    return MultiplierChange(
        before and int(before * 10**18), int(after * 10**18), now - ago, complete
    )


class Case:
    def __init__(self, changes):
        case = CASES["usual"] | changes
        now = int(case["now"].timestamp())
        feed, pool, slippage = (_number(case[key]) for key in ("feed", "pool", "slippage"))
        usdg = case.get("usdg")
        self.facts = Facts(
            now,
            TokenState(**{"genuine": True} | snake(case.get("token", {}))),
            None if feed is None else Round("0xfeed", feed, now - case["age"]),
            _change(now, **case["change"]) if "change" in case else None,
            None if pool is None else Pool("0xpool", pool, case.get("empty", False), slippage),
            usdg and Round("0xusdg", Fraction(usdg["price"]), now - usdg["age"]),
            case.get("lag", 0),
        )
        limits = {key: float(limit) for key, limit in snake(case.get("limits", {})).items()}
        self.order = Order(100, case["side"], **limits)
        self.balance = 10 * 10**self.facts.token.decimals
        self.session, self.expected = case["session"], case.get("is")

    def decide(self, typescript):
        decision = decide(self.facts, self.order, POLICIES[self.session])
        return typescript.agrees(decision, "decide", self.facts, self.order, self.session)

    def appraise(self, typescript):
        valuation = appraise(self.facts, self.balance, POLICIES[self.session])
        balance = {"bigint": str(self.balance)}
        return typescript.agrees(valuation, "appraise", self.facts, balance, self.session)
