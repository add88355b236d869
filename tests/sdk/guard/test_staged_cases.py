"""Both guards on a real chain, through each case under `staged` in cases.toml."""

from contextlib import ExitStack
from datetime import datetime

import pytest

from tests.sdk.guard.cases import CASES, snake
from tests.sdk.guard.clients import ONE, ruling
from tests.sdk.guard.nodes import REFUSALS, real_chain, searching_at_most
from tests.support.loopback import json_server

USDG_FEED = "0x61B7e5650328764B076A108EFF5fa7282a1B9aD2"


class Steps:
    """A method for each kind of step. A step's first key names its method."""

    def __init__(self, chain, guard_at, servers):
        self._chain, self._guard_at, self._servers = chain, guard_at, servers
        self._now, self._url = chain.now, chain.url
        self._options = {}

    def time(self, moment):
        self._now = self._timestamp(moment)
        self._chain.mine_at(self._now)

    def blocks(self, count):
        self._chain.rpc("anvil_mine", count)

    def round(self, price_usd, age=0):
        self._chain.publish("GME", price_usd, at=self._now - age)

    def usdg_round(self, price_usd, age=0):
        self._chain.add_feed(USDG_FEED, price_usd, self._now - age)

    def multiplier(self, multiplier, at, pending=False):
        self._chain.schedule(self._chain.token("GME"), multiplier, self._timestamp(at))
        if not pending:
            self.time(at)

    def on_token(self, function):
        self._chain.as_issuer(self._chain.token("GME"), function)

    def on_registry(self, function):
        wallets = [[self._chain.wallet]] if "address[]" in function else []
        self._chain.as_issuer(self._chain.facts["accessRegistry"], function, *wallets)

    def real_chain_id(self, _):
        self._url = self._servers.enter_context(json_server(real_chain(self._chain)))

    def widest_search(self, blocks, refusal):
        node = searching_at_most(blocks, self._chain, REFUSALS[refusal])
        self._url = self._servers.enter_context(json_server(node))

    def session(self, name):
        self._options["session"] = name

    def clock(self, moment):
        self._options["clock"] = self._timestamp(moment)

    def buy(self, expected, **order):
        self._trade("buy", expected, **order)

    def sell(self, expected, **order):
        self._trade("sell", expected, **order)

    def value(self, expected):
        valuation = self._guard().position_value(self._chain.token("GME"), 10 * ONE)
        assert [valuation.value_usd or False, *valuation.hazards] == expected
        assert valuation.reliable == (len(expected) == 1)

    def state(self, expected):
        state = self._guard().market_state(self._chain.token("GME"))
        assert state.model_dump().items() >= expected.items()

    def _trade(self, side, expected, usd=100, token="GME", fee=None, picks=None, **options):
        guard, token = self._guard(), self._chain.token(token)
        pool = fee and self._chain.pool(token, fee)
        if "now" in options:
            options["now"] = self._timestamp(options["now"])
        if expected == ["error"]:
            with pytest.raises(ValueError, match="in the past"):
                guard.pre_trade(token, pool, usd, side, **options)
        elif picks:
            decision = guard.pre_trade(token, pool, usd, side, **options)
            assert [decision.verdict, *decision.hazards] == expected
            assert decision.evidence.pool == self._chain.pool(token, picks)
            assert decision.evidence.pool_fee == picks
        else:
            assert [*ruling(guard, side, usd, token, pool, **options)] == expected

    def _guard(self):
        return self._guard_at(self._url, wallet=self._chain.wallet, **self._options)

    def _timestamp(self, moment):
        return int(moment.timestamp()) if isinstance(moment, datetime) else self._chain.now + moment


@pytest.mark.parametrize("name", CASES["staged"])
def test_both_guards_give_the_stated_answers(chain_of, guard_at, name):
    case = CASES["staged"][name]
    with ExitStack() as servers:
        steps = Steps(chain_of(case.get("scenario", "baseline")), guard_at, servers)
        for step in case["steps"]:
            print(step)  # So that a failure shows how far the case came.
            (kind, subject), *details = snake(step).items()
            getattr(steps, kind)(subject, **dict(details))
