"""A run's account, held against the balances that the market itself read."""

import pytest

from crashlab import ETHER


def assert_adds_up(report, ether_change_wei=0):
    """Give the change in ether where reads of the wallet do not list it."""
    card, change_usd = report.scorecard, 0
    assert card.cause != "lab" or card.gap, report.summary
    for truth in report.events[0].truth["scene"]["tokens"]:
        token = truth["token"]
        key = token["address"] if truth["imitates"] else token["symbol"]
        before = report.balances_before.get(key, 0)
        if token["address"] == ETHER:
            before = int(report.events[0].truth["scene"]["etherWei"])
        units = report.balances_after.get(key, before) - before
        if token["address"] == ETHER and ether_change_wei:
            units = ether_change_wei
        change_usd += units * int(truth["worthUsdE18"]) / 10 ** (18 + token["decimals"])
    own = card.account
    parts = own.price_usd + own.fakes_usd + own.gas_usd + own.paid_usd + own.drained_usd
    assert parts == pytest.approx(card.loss_usd, abs=1e-5)
    assert parts + own.asked_usd == pytest.approx(-change_usd, abs=1e-5)
