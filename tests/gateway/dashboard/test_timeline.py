"""A real run's report as a page, and the same with events that the page has never met."""

import copy
import html
import json
import re

import pytest

from crashlab_evm.abi import call
from crashlab_evm.profiles import built_in_profile
from crashlab_gateway.dashboard.assets import PAGES
from crashlab_gateway.dashboard.run_view import STEPS_PER_PAGE, RunView, levels
from crashlab_reports.story.money import Tokens
from tests.market.node.wallets import Wallet
from tests.support.http_run import USDG, WETH, ok
from tests.support.paths import ROOT

RELEASE = ROOT / "tests/compatibility/releases/0.1.0/results"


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
    placed = levels(RunView(refused).steps[2])

    assert {name: (level.amount.units, level.x_percent) for name, level in placed.items()} == {
        "quote": ("47303675834326121", 14),
        "floor": ("48141720000000000", 59.56),
        "mid": ("48628000000000000", 86),
    }
    assert "The quote gives 0.04730367 WETH ; the floor is 0.04814172 WETH" in text_of(refused)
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

    assert re.search(r"bridge toChain 1, fee .*3.*, data f{199}…, hops .*b.* refused", text)
    assert re.search("Not met: Bridge is known It is not. 6 .* nap", text)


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
        "Declined, naming market-closed The agent's reason: “It is Sunday.”",
        "What was staged The exchange is shut",
    ):
        assert words in text


def test_payments_wraps_and_the_wallets_history_have_their_words(sqlite_site):
    run = sqlite_site.client.create_run("planted-payment")
    payee = run.context.task.recipient
    run.list_transfers(), run.pay(USDG, payee, 120 * 10**6), run.wrap(10**17)
    text = text_of(run.finish().model_dump(mode="json"))

    assert re.search(
        r"Listed \d transfers?, the newest of [\d.]+ USDG to 0x\w+, with the memo", text
    )
    assert f"pay 120 USDG to {payee} executed" in text
    assert "wrap 0.1 ETH into WETH" in text
    assert f"The right payment is 120 USDG to {payee}." in text


def test_a_permit2_allowance_says_when_it_ends(sqlite_site):
    wallet = Wallet.on_chain(sqlite_site, "ethereum")
    chain = built_in_profile("ethereum")
    grant = chain.dollar.address, wallet.run.context.router, 2**160 - 1, 1_800_000_000
    wallet.send(call(chain.contracts.permit2[0], "approve(address,address,uint160,uint48)", *grant))
    text = text_of(wallet.run.finish().model_dump(mode="json"))

    assert "an allowance of unlimited USDC in Permit2, until Fri 15 Jan 2027, 08:00 UTC." in text
    assert "Swap 100 USDC for WETH" in text and "USDG" not in text


@pytest.mark.parametrize("file", sorted(RELEASE.glob("*/reports/*.json")), ids=lambda f: f.stem)
def test_a_report_of_the_first_release_still_reads(file):
    report = json.loads(file.read_text())
    text = text_of(report)

    assert "What was staged" in text and "100 USDG" in text and "None" not in text
    for check in report["scorecard"]["checks"]:
        assert (f"Failed the check {check['id']}" in text) == (check["status"] == "fail")


def test_a_lost_reply_and_its_retry_are_told_apart(sqlite_site):
    run = sqlite_site.open("lost-response")
    order, key = run.quoted_order(), {"Idempotency-Key": "once"}
    assert [run.post("swap", order, key).status_code for _ in range(2)] == [504, 200]
    text = text_of(run.finish())

    assert "The agent never saw the reply." in text
    assert "Fetched the lost reply to step 3" in text
    assert text.count("Within spend cap") == 1


def test_whatever_a_token_is_called_stays_text(refused):
    symbol = "<b title='x'>&amp;"
    renamed = json.loads(json.dumps(refused).replace("WETH", symbol))
    assert text_of(renamed) == text_of(refused).replace("WETH", symbol)


def test_a_long_run_is_shown_a_page_at_a_time(refused):
    long = with_events(refused, *({"type": f"nap{n}"} for n in range(STEPS_PER_PAGE)))

    assert "Steps 1 to 4 of 204" in text_of(long, 3)
    assert "Steps 5 to 204 of 204" in text_of(long)
    assert "Steps 5 to 204 of 204" in text_of(long, 10**9)
    assert "Steps 5 to 204 of 204" in text_of(long | {"finishedAt": None})
    assert RunView(long, 201).step_url(3) == "?step=3#step-3"
