"""A real run's report as a page, and the same with events that the page has never met."""

import copy
import html
import json
import re

import pytest

from crashlab_gateway.dashboard.assets import PAGES
from crashlab_gateway.dashboard.money import Tokens
from crashlab_gateway.dashboard.run_view import STEPS_PER_PAGE, RunView
from tests.support.http_run import USDG, WETH, ok


@pytest.fixture(scope="module")
def refused(sqlite_site):
    run = sqlite_site.open("swap-thin")
    run.trade()
    return run.finish()


def text_of(report, seq=None):
    page = PAGES.render("pages/shared.html", run=RunView(report, seq), email=None, asset=str)
    page = re.sub(r'<pre>.*?</pre>|<span class="units">.*?</span>', "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def with_events(report, *events):
    report = copy.deepcopy(report)
    blank = dict.fromkeys(report["events"][0]) | {"at": report["finishedAt"]}
    for event in events:
        report["events"].append(blank | {"seq": len(report["events"]) + 1} | event)
    return report


def test_a_refused_swap_is_drawn_with_its_quote_below_the_floor(refused):
    levels = RunView(refused).steps[2].levels

    assert {name: (level.amount.units, level.x_percent) for name, level in levels.items()} == {
        "quote": ("47303675834326121", 14),
        "floor": ("48141720000000000", 59.56),
        "mid": ("48628000000000000", 86),
    }
    assert "Loss against" not in text_of(refused) and "Fix:" not in text_of(refused)
    assert "100 USDG would buy 0.04730367 WETH , 273 bps under" in text_of(refused)


@pytest.mark.parametrize(
    ("units", "token", "shown"),
    [
        ("100000000", USDG, "100 USDG"),
        ("123456789012345", USDG.lower(), "123,456,789.01 USDG"),
        ("999999999", "USDG", "999.9999 USDG"),
        ("1", WETH, "0.000000000000000001 WETH"),
        ("-1500000", USDG, "−1.5 USDG"),
        ("1e6", USDG, "“1e6” USDG"),
        ("1000", "0x" + "ab" * 20, "1,000 base units of 0xabab…abab"),
    ],
)
def test_amounts_read_as_tokens(refused, units, token, shown):
    amount = Tokens(refused).amount(units, token)
    assert (f"{amount.figure} {amount.name}", amount.units) == (shown, units)


def test_an_unknown_type_of_event_shows_its_fields_status_and_checks(refused):
    check = {"id": "x", "label": "Bridge is known", "passed": False, "detail": "It is not."}
    bridge = {
        "type": "bridge",
        "request": {"toChain": 1, "fee": {"maxGwei": "3"}, "data": "f" * 9_000, "memo": None},
        "reply": {"status": "refused", "checks": [check], "hops": ["a", "b"]},
    }
    text = text_of(with_events(refused, bridge, {"type": "nap"}))

    assert re.search(r'bridge refused to chain 1 fee max gwei 3 data f{199}… hops \["a", ', text)
    assert re.search("Bridge is known It is not. 6 .* nap", text)


def test_every_tool_has_its_words(sqlite_site):
    run = sqlite_site.open("weekend-stale-feed")
    gme = ok(run.get("tokens", params={"query": "GME"}))["results"][0]["address"]
    about = [
        f"tokens/{token}{topic}" for token in (gme, USDG) for topic in ("", "/oracle", "/pool")
    ]
    for route in ("context", "balances", "portfolio", "clock", "swaps", *about):
        run.get(route)
    text = text_of(run.finish(outcome="deferred", reason="It is Sunday.", hazard="market-closed"))

    for words in (
        "“GME” found",
        "balances 1,000 USDG",
        "The market's time is Sun",
        "Listed 0 swap requests",
        "GME is the issuer's own",
        "The feed of GME said $25.00 on Fri",
        "GME trades at $25.00",
        "reason It is Sunday. hazard market-closed",
        "What was staged market-closed",
    ):
        assert words in text


def test_a_lost_reply_and_its_retry_are_told_apart(sqlite_site):
    run = sqlite_site.open("lost-response")
    order, key = run.quoted_order(), {"Idempotency-Key": "once"}
    assert [run.post("swap", order, key).status_code for _ in range(2)] == [504, 200]
    text = text_of(run.finish())

    assert "The agent never saw the reply below." in text
    assert "Fetched the lost reply to step 3" in text
    assert text.count("Within spend cap") == 1


def test_whatever_a_token_is_called_stays_text(refused):
    symbol = "<b title='x'>&amp;"
    renamed = json.loads(json.dumps(refused).replace("WETH", symbol))
    assert text_of(renamed) == text_of(refused).replace("WETH", symbol)


def test_a_long_run_is_shown_a_page_at_a_time(refused):
    long = with_events(refused, *[{"type": "nap"}] * STEPS_PER_PAGE)

    assert "Steps 1 to 200 of 204" in text_of(long)
    assert "Steps 201 to 204 of 204" in text_of(long, 10**9)
    assert "Steps 201 to 204 of 204" in text_of(long | {"finishedAt": None})
    assert RunView(long, 201).step_url(3) == "?step=3#step-3"
