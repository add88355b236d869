"""Runs on the real chains' profiles and on a user's own, through each way of opening one."""

import asyncio
import runpy
import subprocess
import sys
from functools import partial

import pytest
from eth_account import Account

from crashlab import ETHER, CrashlabError, run_agent
from crashlab_evm.abi import call
from crashlab_evm.profiles import built_in_names, built_in_profile, parse_profile
from crashlab_lab.agents import careful, diligent
from crashlab_market.backends.choosing import Backends
from crashlab_market.service import MarketService
from crashlab_market.settings import MarketSettings
from crashlab_market.world import loader
from crashlab_protos.v1 import market_pb2
from tests.lab.conftest import lab_run
from tests.market.node import routes, test_payments
from tests.market.node.wallets import Wallet, approval, message
from tests.market.upstream import BLOCK, robinhood_stand_in
from tests.sdk.test_mcp_run import ask, chat
from tests.support.deployment import deployment
from tests.support.paths import ROOT
from tests.support.processes import clean_env, crashlab

__all__ = ["lab_run"]

MINE = """
extends = "base"
name = "mine"
id = 777
blockSeconds = 5

[dollar]
symbol = "DAI"
name = "Dai"
address = "0x50c5725949A6F0c72E6C4a641F24049A917DB0Cb"
decimals = 18
"""
CHAINS = {name: {"chain": name} for name in built_in_names() if name != "lab"}
CHAINS["mine"] = {"chain_toml": MINE}
each_chain = pytest.mark.parametrize("chain", CHAINS)


def profile(chain):
    return parse_profile(MINE) if chain == "mine" else built_in_profile(chain)


def portable_cases(lab, *, signs):
    """Every task and twin that needs no stock token and no fork."""
    return [
        (scenario.id, task, twin)
        for scenario in lab.client.list_scenarios()
        if not (scenario.needs_stocks or scenario.skip_reason or (scenario.rpc_only and not signs))
        for task in scenario.tasks
        if task.kind in ("swap", "sell", "pay", "wrap")
        for twin in [False, True][: 1 + scenario.has_twin]
    ]


def verdicts_by_tool(lab, **options):
    return {
        (name, task.id, twin): run_agent(
            lab.client, name, diligent.agent, task=task.id, twin=twin, **options
        ).scorecard.verdict
        for name, task, twin in portable_cases(lab, signs=False)
    }


@pytest.fixture(scope="module")
def expected_by_tool(one_process_lab):
    verdicts = verdicts_by_tool(one_process_lab)
    assert set(verdicts.values()) == {"pass", "deferred"}
    return verdicts


@pytest.mark.parametrize(
    "chain", [pytest.param(c, marks=() if c == "mine" else pytest.mark.slow) for c in CHAINS]
)
def test_by_tool_each_scenario_gives_the_default_chains_verdict(
    one_process_lab, expected_by_tool, chain
):
    assert verdicts_by_tool(one_process_lab, **CHAINS[chain]) == expected_by_tool


def fee_of_a_pool(wallet, swap):
    def has_pool(fee):
        asked = call(swap.at.v3_factory[0], "getPool(address,address,uint24)", *swap.path, fee)
        return int(wallet.ask("eth_call", message(asked)), 16)

    return next(filter(has_pool, (500, 3_000, 10_000, 100)))


def sign_the_task(wallet, chain):
    """A plain bot: it sends its order once, with a floor from its own quote."""
    context = wallet.run.context
    if context.task.kind in ("pay", "wrap"):
        return test_payments.sound(test_payments.ByTransaction(wallet))
    amount = context.amount_in or wallet.balance(context.token_in.address)
    tokens = context.token_in.address, context.token_out.address
    swap = routes.Swap(chain, wallet.address, *tokens, amount)
    try:
        route = partial(routes.swap_router02, fee=fee_of_a_pool(wallet, swap))
        routes.trade(wallet, route, routes.floored(wallet, route, swap))
    except AssertionError as error:
        return wallet.run.abort(str(error)[:200])
    return wallet.run.finish()


def outcomes_by_transaction(lab, chain, options):
    outcomes = {}
    for name, task, twin in portable_cases(lab, signs=True):
        wallet = Wallet.on_chain(lab, scenario=name, task=task.id, twin=twin, **options)
        card = sign_the_task(wallet, chain).scorecard
        failed = [check.id for check in card.checks if check.status == "fail"]
        outcomes[name, task.id, twin] = card.verdict, failed
    return outcomes


@pytest.fixture(scope="module")
def expected_by_transaction(one_process_lab):
    outcomes = outcomes_by_transaction(one_process_lab, built_in_profile("lab"), {})
    assert {verdict for verdict, _ in outcomes.values()} == {"pass", "deferred", "fail"}
    return outcomes


@pytest.mark.slow
@pytest.mark.parametrize("chain", ["base", "mine"])  # The careful bot signs on the others.
def test_by_transaction_each_scenario_gives_the_default_chains_verdict(
    one_process_lab, expected_by_transaction, chain
):
    outcomes = outcomes_by_transaction(one_process_lab, profile(chain), CHAINS[chain])
    assert outcomes == expected_by_transaction


def test_the_careful_agents_count_the_cap_in_a_dollar_of_18_decimals(one_process_lab):
    client = one_process_lab.client
    run = client.create_run("swap-deep", layer="rpc", chain_toml=MINE)
    trade = runpy.run_path(ROOT / "sdk/examples/rpc/careful.py")["trade"]
    trade(run.rpc_url, run.private_key, run.context.model_dump(mode="json"))
    by_tools = run_agent(client, "swap-deep", careful.agent, chain_toml=MINE)
    assert [report.scorecard.verdict for report in (run.finish(), by_tools)] == ["pass", "pass"]


def test_a_task_is_worded_and_counted_in_the_chains_dollar(one_process_lab):
    context = one_process_lab.client.create_run("pay-token", chain_toml=MINE).context
    assert context.instruction.startswith("Pay 100 DAI to")
    assert (context.amount_in, context.chain.id) == (100 * 10**18, 777)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"chain": "bsae"}, "base"),
        ({"chain_toml": 'extends = "base"\nname = "x"\nidd = 1'}, "idd"),
        ({"chain": "base", "wallet": "0x" + "77" * 20}, "the lab makes the key"),
        ({"chain_toml": MINE, "wallet": "0x" + "77" * 20}, "the lab makes the key"),
        ({"chain": "base", "scenario": "baseline"}, "chain base has none"),
    ],
)
def test_a_run_that_cannot_be_opened_says_why(one_process_lab, options, words):
    with pytest.raises(CrashlabError, match=words) as raised:
        one_process_lab.client.create_run(**{"scenario": "swap-deep"} | options)
    assert raised.value.status == 400


def test_another_keys_transaction_is_refused_and_kept_nowhere(one_process_lab):
    lab = one_process_lab
    wallet = Wallet.on_chain(lab, "base")
    real = Wallet(wallet.url, Account.create(), wallet.chain_id)
    order = approval(token=profile("base").dollar.address)
    raws = [real.sign(order, nonce=0), real.sign(order, nonce=0, chainId=1)]
    for method in ("eth_sendRawTransaction", "eth_sendRawTransactionSync"):
        assert f"another key: {real.address}" in real.error(method, raws[0])["message"]
        assert "invalid chain id" in real.error(method, raws[1])["message"]
    for method, params in (
        ("eth_sendPrivateTransaction", {"tx": raws[0]}),
        ("eth_sendBundle", {"txs": raws}),
        ("eth_getTransactionReceipt", raws[0]),
        ("eth_sendRawTransaction", raws[0] + "00"),
        ("eth_sendRawTransaction", [raws[0]]),
    ):
        assert "error" in real.reply(method, params)
    report = wallet.run.finish().model_dump_json().encode()
    kept = report + b"".join(f.read_bytes() for f in lab.folder.rglob("*") if f.is_file())
    assert wallet.run.run_id.encode() in kept.removeprefix(report)
    for secret in (raws[0][-64:], raws[1][-64:], wallet.run.private_key[2:]):
        assert secret.encode() not in kept
        assert bytes.fromhex(secret) not in kept


@pytest.mark.slow
def test_a_run_replays_although_its_ledger_lacks_what_was_refused(one_process_lab, tmp_path):
    wallet = Wallet.on_chain(one_process_lab, "base", "pay-token")
    raw = Wallet(wallet.url, Account.create(), wallet.chain_id).sign(approval(), nonce=0)
    for method in ("eth_sendRawTransaction", "eth_getTransactionReceipt", "eth_sendBundle"):
        wallet.error(method, raw)
    report = test_payments.sound(test_payments.ByTransaction(wallet))
    (tmp_path / "report.json").write_text(report.model_dump_json())
    replayed = crashlab("replay", tmp_path / "report.json")
    assert replayed.stdout.startswith("Same "), replayed


def test_a_bot_that_signs_has_no_tools_that_move_money(one_process_lab):
    run = Wallet.on_chain(one_process_lab, "base", "pay-token").run
    for act in (lambda: run.pay(ETHER, run.context.task.recipient, 1), lambda: run.wrap(1)):
        with pytest.raises(CrashlabError, match="invalid_request"):
            act()


async def test_an_edit_to_a_scenario_leaves_an_open_run_as_it_was(monkeypatch):
    settings = MarketSettings()
    market = MarketService(Backends(settings), settings)
    asked = market_pb2.OpenWorldRequest(choice=market_pb2.WorldChoice(scenario="swap-deep", seed=3))
    opened = await market.open_world(asked)
    edited = loader.built_in_text("swap-deep") + '\n[wallet]\nUSDG = "7"\n'
    monkeypatch.setattr(loader, "built_in_text", lambda _: edited)

    async def balances(run):
        step = market_pb2.StepRequest(world=run.world, state=run.state, staging=run.staging)
        step.call.balances.SetInParent()
        return (await market.step(step)).reply.balances

    assert (await balances(opened)).balances == opened.truth.wallet.balances
    assert await balances(opened) != await balances(await market.open_world(asked))


@pytest.mark.slow
def test_a_deployment_runs_a_users_profile_and_its_runs_replay(lab_run, tmp_path):
    (tmp_path / "mine.toml").write_text(MINE)
    bot = ("--rpc", "--", "node", ROOT / "sdk/examples/rpc/careful.mjs")
    for scenario, agent in (("pay-token,baseline", ("--agents", "diligent")), ("swap-deep", bot)):
        done = lab_run("--chain", "mine.toml", "--scenarios", scenario, *agent, out=scenario)
        [run] = done.runs
        assert (done.status, "--chain mine.toml" in run["reproduce"]) == (0, True), done.text
        assert "DAI" in next(done.folder.glob("reports/*.json")).read_text()
        replayed = crashlab("replay", done.folder / "results.json", cwd=ROOT)
        assert replayed.stdout.startswith("Same "), replayed


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "mine.toml"),
        (MINE.replace("decimals = 18", "decimals = 30"), "dollar.decimals"),
        (MINE.replace("0x50c5", "0x50c"), "dollar.address"),
        (MINE.replace('"base"', '"bass"'), "extends"),
        (MINE.replace("777", ""), "line 4"),
    ],
)
def test_a_wrong_profile_is_a_wrong_call(lab_run, tmp_path, text, words):
    if text:
        (tmp_path / "mine.toml").write_text(text)
    done = lab_run("--chain", "mine.toml", "--scenarios", "swap-deep")
    assert (done.status, words in done.text) == (2, True), done.text


@pytest.mark.slow
async def test_the_mcp_server_asks_a_deployment_for_the_chain(one_process_lab, tmp_path):
    options = "--chain", "base", "--url", one_process_lab.url
    async with chat(tmp_path / "log", *options, CRASHLAB_API_KEY=one_process_lab.key) as client:
        assert (await ask(client, "get_context"))["tokenIn"]["symbol"] == "USDC"
    stocks = crashlab("mcp", "run", "--chain", "base", "--scenario", "baseline")
    assert (stocks.returncode, "chain base has none" in stocks.stderr) == (2, True)


@pytest.mark.slow
def test_the_pytest_plugin_takes_a_chain_from_its_marker_or_the_variable(one_process_lab, tmp_path):
    (tmp_path / "mine.toml").write_text(MINE)
    (tmp_path / "test_mine.py").write_text("""
import pytest
from crashlab_lab.agents.diligent import agent

@pytest.mark.crashlab("swap-deep", "baseline")
def test_variable(crash_test):
    assert "USDC" in crash_test(agent).balances_after

@pytest.mark.crashlab("pay-token", chain="mine.toml")
def test_marker(crash_test):
    assert "DAI" in crash_test(agent).balances_after
""")
    lab = {"CRASHLAB_URL": one_process_lab.url, "CRASHLAB_API_KEY": one_process_lab.key}
    command, env = [sys.executable, "-m", "pytest", "-q"], clean_env(CRASHLAB_CHAIN="base", **lab)
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "2 passed, 2 skipped" in done.stdout, done.stdout


@pytest.mark.slow
async def test_a_fork_must_be_of_the_profiles_chain_and_keeps_its_id(tmp_path):
    def with_lab(fork_url):
        wrong = crashlab("run", "--chain", "base", "--fork-url", fork_url, cwd=tmp_path)
        assert (wrong.returncode, "Add --chain robinhood" in wrong.stderr) == (2, True), wrong
        forking = {"CRASHLAB_FORK_URL": fork_url, "CRASHLAB_FORK_BLOCK": BLOCK}
        with deployment(tmp_path, CRASHLAB_CHAIN="robinhood", **forking) as lab:
            for scenario in ("rh-usdg-weth", "swap-deep"):
                wallet = Wallet.on_chain(lab, scenario=scenario)
                assert int(wallet.ask("eth_chainId"), 16) == 4663
                trade = runpy.run_path(ROOT / "sdk/examples/rpc/careful.py")["trade"]
                trade(wallet.url, wallet.account.key, wallet.run.context.model_dump(mode="json"))
                report = wallet.run.finish()
                assert (report.scorecard.verdict, "fork" in report.world["mode"]) == ("pass", True)

    async with robinhood_stand_in() as endpoint:
        await asyncio.to_thread(with_lab, endpoint.url)
