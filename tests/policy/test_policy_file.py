"""One policy file: reading it, testing it with cases, and holding a run to it."""

import json
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from crashlab import CrashlabError
from crashlab_cli.main import app
from crashlab_kit.documents import DocumentError
from crashlab_policy.policy_file import parse_policy
from tests.market.node.wallets import Wallet
from tests.policy.desk import DESK, DOLLAR, PAYROLL, USDC, desk, payment, shown
from tests.support.processes import crashlab

CASES = shown("policy-file.md", "toml", "[prices]")
FEEDS = shown("policy-file.md", "toml", "fixed_usd")


def digest(text):
    return parse_policy(text).policy.digest


@pytest.mark.parametrize(
    "same",
    [
        "\ufeff# Reviewed.\n" + DESK.replace("\n", "\r\n"),
        DESK.replace('"USDC", "WETH"', '" WETH", "USDC"').replace("payroll", '"the staff"'),
        DESK.replace('["base"]', '[8453, "Base"]').replace('"24h"', '"1 day"'),
        desk(cap=2000.0, top="max_gas_fee_eth = 0.01\ndefault = true\n"),
    ],
)
def test_another_way_to_write_it_has_the_same_digest(same):
    assert digest(same) == digest(DESK)


def test_every_limit_is_in_the_digest():
    changed = [
        DESK,
        desk(cap=2000.01),
        desk(top="max_gas_fee_eth = 0.02\n"),
        desk(top='spend_cap = "1"\n'),
        desk(tables=FEEDS),
        desk(tables='[allowances]\nmax_life = "2d"\n'),
        desk(tables='[allowances]\nunlimited_to = ["Permit2"]\n'),
        DESK.replace("= 500", "= 501"),
        DESK.replace("0x11", "0x12"),
        DESK.replace('"base"', '"base", "ethereum"'),
    ]
    assert len(set(map(digest, changed))) == len(changed)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (DESK.replace('"base"', '"bsae"'), "chains.0: .*Did you mean base"),
        (DESK.replace('"USDC"', '"usdc"'), "allowed_tokens: .*Did you mean USDC"),
        (DESK.replace('chains = ["base"]', ""), "max_transaction_usd: This needs the chains"),
        (DESK.replace('"24h"', "24"), "rolling_caps.0.period: Give a time"),
        (DESK.replace('"24h"', '"1 month"'), "rolling_caps.0.period: Give a time"),
        (DESK.replace("[[rolling_caps]]", "[rolling_caps]"), r"rolling_caps: .*\[\[name\]\]"),
        (DESK.replace("0x1111", "0x111"), "address_book.payroll: is not an address"),
        (DESK.partition("[[")[0], "spend_cap: This key is required"),
        (desk(cap=-1), "usd: must be zero or more"),
        (desk(tables='[[rolling_caps]]\nperiod = "1d"\nusd = 1'), "the same period"),
        (desk(tables='[allowances]\nunlimited_to = ["Quoter"]'), "unlimited_to: .*not allowed"),
        (desk(tables='[[feeds]]\ntoken = "WETH"'), "either address or fixed_usd"),
        (desk(tables=FEEDS + FEEDS), "the same token"),
        (desk(tables=FEEDS.replace('"base"', '"ethereum"')), "Chain 1 is not in chains"),
        (desk(tables="max_gas_fee_eth = 1"), "address_book.max_gas_fee_eth: is not an address"),
    ],
    ids=lambda each: "" if "\n" in each else each,
)
def test_a_mistake_names_its_key(text, complaint):
    with pytest.raises(DocumentError, match=complaint):
        parse_policy(text)


@pytest.fixture
def run_cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_cases(cases, policy=DESK):
        (tmp_path / "desk.toml").write_text(policy)
        (tmp_path / "cases.toml").write_text(cases)
        return CliRunner().invoke(app, shown("policy-file.md", "sh", "policy test").split()[1:])

    return run_cases


def test_the_manuals_cases_pass_and_catch_a_looser_policy(run_cases, tmp_path):
    assert run_cases(CASES).exit_code == 0
    assert run_cases(CASES, desk(cap=2_100)).exit_code == 1
    junit = ElementTree.parse(tmp_path / "policy.xml")
    assert junit.getroot().attrib == {"tests": "4", "failures": "1"}
    assert junit.find(".//failure/..").get("name") == "stops at the day's cap"
    assert run_cases(CASES.replace('["min-output"]', '["slippage"]')).exit_code == 1


@pytest.mark.parametrize(
    ("cases", "says"),
    [
        (CASES.replace('"UniversalRouter"', '"UniversalRuter"'), "Did you mean UniversalRouter?"),
        (CASES.replace("WETH = 2000", ""), "WETH has a feed, so it needs a price"),
        (CASES.replace("min-output", "min-out"), "Did you mean min-output?"),
        ("", "cases: This key is required"),
    ],
    ids=["name", "price", "check", "empty"],
)
def test_a_mistake_in_the_cases_is_no_pass(run_cases, tmp_path, cases, says):
    run_cases(CASES)
    done = run_cases(cases)
    assert (done.exit_code, says in done.output) == (2, True), done.output
    assert not (tmp_path / "policy.xml").exists()


def test_allowance_limits_feed_ages_and_gas(run_cases):
    def case(action, *by, more=""):
        expect = f'expect = "refused"\nby = {json.dumps(by)}' if by else 'expect = "allowed"'
        return f"[[cases]]\nname = {json.dumps(action + more)}\n{action}\n{more}\n{expect}\n"

    def approve(amount, spender, life=""):
        return f'approve = {{ token = "USDC", amount = {amount}, spender = "{spender}"{life} }}'

    pay = 'pay = { token = "ETH", amount = 0.1, to = "payroll" }'
    cases = [
        case(approve('"unlimited"', "Permit2")),
        case(approve('"unlimited"', "SwapRouter02"), "approval"),
        case(approve(50, "UniversalRouter", ', life = "30m"')),
        case(approve(50.01, "UniversalRouter", ', life = "30m"'), "approval"),
        case(approve(50, "UniversalRouter", ', life = "31m"'), "approval"),
        case(pay, more='feed_age = "25m"\ngas_fee_eth = 0.01'),
        case(pay, "price", "spend-cap", more='feed_age = "26m"'),
        case(pay, "gas", more="gas_fee_eth = 0.011"),
        case(pay, "spend-cap", more="prices = { WETH = 5001 }"),
        case(pay, more='spent = [{ usd = 2000, ago = "24h" }]'),
    ]
    limits = '[allowances]\nmax_usd = 50\nmax_life = "30m"\nunlimited_to = ["Permit2"]\n'
    done = run_cases("prices = { WETH = 2000 }\n" + "".join(cases), desk(tables=limits + FEEDS))
    assert done.exit_code == 0, done.output


def test_the_tools_are_held_to_the_file(one_process_lab):
    run = one_process_lab.client.create_run("swap-deep", chain="base", policy_toml=desk(cap=150))
    context = run.context
    order = context.token_in.address, context.token_out.address, context.amount_in

    def swap():
        return run.request_swap(run.get_quote(*order).quote_id, *order)

    assert context.policy.spend_cap == 150 * DOLLAR
    assert swap().status == "executed"
    assert "within 86400 s would total 200000000" in swap().reason
    assert run.pay(USDC, PAYROLL, 50 * DOLLAR).status == "executed"
    assert run.pay(USDC, PAYROLL, 1).status == "refused"


def test_a_rolling_cap_in_the_lab_goes_by_the_markets_time(one_process_lab):
    policy = desk(cap=100).replace('"24h"', '"3s"')
    wallet = Wallet.on_chain(one_process_lab, "base", policy_toml=policy)
    wallet.send(payment(100))
    assert "within 3 s" in wallet.refusal(payment(100))
    wallet.send(payment(0, wallet.address))  # Each block takes two seconds.
    assert wallet.mine(payment(100))["status"] == "0x1"


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({}, "the policy file's chains are 8453"),
        ({"chain": "base", "policy": {"spendCap": "9"}}, "The policy file sets spendCap"),
    ],
)
def test_a_run_that_the_file_cannot_govern_is_not_opened(one_process_lab, options, says):
    with pytest.raises(CrashlabError, match=says):
        one_process_lab.client.create_run("swap-deep", policy_toml=DESK, **options)


@pytest.mark.slow
def test_a_suite_under_a_file_carries_its_digest_and_replays(tmp_path):
    (tmp_path / "desk.toml").write_text(DESK)
    options = "--chain base --policy-file desk.toml --suite swap --agents careful"
    done = crashlab("run", *options.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    results = tmp_path / "crashlab-results/results.json"
    runs = json.loads(results.read_text())["runs"]
    assert {run["policyDigest"] for run in runs} == {digest(DESK)}
    assert "--policy-file desk.toml" in runs[0]["reproduce"]
    assert crashlab("replay", results).returncode == 0
