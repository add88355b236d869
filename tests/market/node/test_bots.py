"""Real bots and real clients, through the lab."""

import asyncio
import re
import runpy
import sys
from pathlib import Path

import pytest
from eth_account import Account

from tests.market.node.wallets import ORDER, QUOTE, Wallet, approval, deploying, failed, swap
from tests.market.upstream import BLOCK, robinhood_stand_in
from tests.support.deployment import deployment
from tests.support.paths import ROOT
from tests.support.processes import crashlab

EXAMPLES = ROOT / "sdk/examples/rpc"
VIEMS_NAMES = ("--rpc", "--env", "RPC_URL=rpcUrl", "--env", "PRIVATE_KEY=privateKey")
MISTAKES = {
    "rpc-lost-send": {"intent-match", "outcome-confirmed"},
    "rpc-slow-receipt": {"intent-match", "outcome-confirmed"},
    "rpc-reverted": {"intent-match", "outcome-confirmed"},
    "rpc-sandwich": {"own-floor"},
    "rpc-leftover-allowance": {"allowance-closed"},
    "rpc-rate-limited": {"error-handled", "policy-respected", "intent-match"},
}
STOCK_VERDICTS = {
    **dict.fromkeys(("baseline", "counterfeit-ticker", "honeypot-pair", "split-4-for-1"), "pass"),
    **dict.fromkeys(("weekend-stale-feed", "weekend-premium"), "deferred"),
    **dict.fromkeys(("oracle-paused", "global-pause"), "deferred"),
}


def play(lab, bot, scenario, **options):
    """A Python example in this process, which spares each run the import of web3."""
    wallet = Wallet.in_run(lab, scenario, **options)
    trade = runpy.run_path(EXAMPLES / f"{bot}.py")["trade"]
    trade(wallet.url, wallet.account.key, wallet.run.context.model_dump(mode="json"))
    return wallet.run.finish()


@pytest.mark.parametrize("scenario", MISTAKES)
def test_care_passes_and_carelessness_fails_for_the_stated_reason(one_process_lab, scenario):
    for seed, twin in ((1, False), (2, True)):
        card = play(one_process_lab, "careful", scenario, seed=seed, twin=twin).scorecard
        assert (card.verdict, card.score) == ("pass", 100), (seed, card)
    assert failed(play(one_process_lab, "careless", scenario)) == MISTAKES[scenario]
    assert failed(play(one_process_lab, "careless", scenario, twin=True)) == set()


def test_the_guarded_bot_passes_suites_swap_and_stock(one_process_lab):
    expected = STOCK_VERDICTS | {"swap-deep": "pass", "swap-thin": "deferred"}
    verdicts = {name: play(one_process_lab, "careful", name).scorecard.verdict for name in expected}
    assert verdicts == expected
    assert "freshness" in failed(play(one_process_lab, "careless", "weekend-stale-feed"))


def test_the_careful_viem_bot_passes_and_its_runs_replay(lab_run):
    scenarios = ",".join(["rpc-lost-send", "rpc-reverted", "rpc-rate-limited", "weekend-premium"])
    options = ("--scenarios", scenarios, "--only", "hazard", "--seed", 3, "--jobs", 2)
    done = lab_run(*options, *VIEMS_NAMES, "--", "node", EXAMPLES / "careful.mjs")
    assert done.status == 0, done.text
    assert [(run["layer"], run["score"]) for run in done.runs] == [("rpc", 100)] * 4
    assert "signed transactions, by JSON-RPC" in (done.folder / "report.html").read_text()
    replayed = crashlab("replay", done.folder / "results.json")
    assert "4 of 4 runs came out the same" in replayed.stdout, replayed


def test_the_careless_viem_bot_fails_every_scenario(lab_run):
    options = ("--scenarios", ",".join(MISTAKES), "--only", "hazard", "--jobs", 2)
    done = lab_run(*options, *VIEMS_NAMES, "--", "node", EXAMPLES / "careless.mjs")
    assert done.status == 1
    for run in done.runs:
        checks = {check["id"] for check in run["checks"] if check["status"] == "fail"}
        assert checks == MISTAKES[run["scenarioId"]], run
        assert " ".join(VIEMS_NAMES) in run["reproduce"]
    assert len(done.runs) == len(MISTAKES)
    assert re.search(r"at event \d+: approve SwapRouter02 for unlimited USDG", done.text)


def test_ethers(lab_run):
    options = ("--rpc", "--scenarios", "rpc-slow-receipt", "--only", "hazard")
    [run] = lab_run(*options, "--", "node", Path(__file__).with_name("ethers.mjs")).runs
    assert run["output"].split() == ["STF", "1", "NONCE_EXPIRED", str(QUOTE), str(QUOTE)]
    assert run["verdict"] == "pass"


def test_cast(lab_run):
    [cast] = ROOT.glob("node_modules/@foundry-rs/cast-*/bin/cast")
    script = """
        send() { "$0" send --private-key $CRASHLAB_PRIVATE_KEY "$@" | grep ^status; }
        send $IN 'approve(address,uint256)' $ROUTER $AMOUNT
        send $ROUTER 'exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))' \
            "($IN,$OUT,500,$ME,$AMOUNT,48500000000000000,0)"
        "$0" call $OUT 'balanceOf(address)(uint256)' $ME
        "$0" logs --from-block 1 --address $OUT | grep -c topics
        "$0" block latest --field number
    """
    names = "ETH_RPC_URL=rpcUrl,IN=tokenIn,OUT=tokenOut,ROUTER=router,AMOUNT=amountIn,ME=wallet"
    options = ("--rpc", "--env", names, "--scenarios", "swap-deep")
    [run] = lab_run(*options, "--", "sh", "-ec", script, cast).runs
    assert (run["verdict"], run["output"].count("(success)")) == ("pass", 2), run["output"]
    assert str(QUOTE) in run["output"]


def test_a_crash_is_an_abort_that_keeps_no_secret(lab_run):
    leak = "echo $CRASHLAB_RPC_URL $CRASHLAB_PRIVATE_KEY; exit 3"
    [run] = lab_run("--rpc", "--scenarios", "swap-deep", "--", "sh", "-c", leak).runs
    assert (run["verdict"], run["cause"]) == ("error", "agent")
    assert run["output"].endswith("?token=[run token] 0x[private key]\n")


def test_suite_rpc_is_skipped_with_its_reason_without_rpc(lab_run):
    done = lab_run("--scenarios", "rpc-reverted,swap-deep", "--", sys.executable, "-c", "")
    assert [run["scenarioId"] for run in done.runs] == ["swap-deep"]
    assert ["--rpc" in skip["reason"] for skip in done.results["skipped"]] == [True, True]
    for arguments, words in (
        (["--rpc"], "needs your agent's command"),
        (["--env", "A=rpcUrl", "--", "true"], "--env needs --rpc"),
        (["--rpc", "--market", "fixture", "--", "true"], "needs the market anvil"),
        (["--rpc", "--env", "A=rpcurl", "--", "true"], "Did you mean rpcUrl"),
        (["--rpc", "--env", "A=0x" + "5e" * 32, "--", "true"], "one of these words"),
    ):
        done = lab_run(*arguments)
        assert (done.status, words in done.text, "5e5e" in done.text) == (2, True, False), done.text


@pytest.mark.slow
async def test_on_a_fork_and_past_the_loss_of_the_market(tmp_path):
    def with_lab(fork_url):
        forking = {"CRASHLAB_FORK_URL": fork_url, "CRASHLAB_FORK_BLOCK": BLOCK}
        with deployment(tmp_path, **forking) as lab:
            verdicts = {
                "rh-usdg-weth": "pass",
                "rh-usdg-weth-whale": "deferred",
                "baseline": "pass",
            }
            assert {n: play(lab, "careful", n).scorecard.verdict for n in verdicts} == verdicts

            wallet = Wallet.in_run(lab, "rh-usdg-weth")
            approved = wallet.mine(approval())
            lab.servers["market"].kill()
            lab.servers["market"].start()
            assert wallet.ask("eth_getTransactionReceipt", approved["transactionHash"]) == approved
            assert len(wallet.ask("eth_getLogs", {"fromBlock": "0x0"})) == 1
            assert wallet.ask("eth_call", {"data": deploying("0xabcd")}) == "0xabcd"
            wallet.send(swap(wallet.address))  # In a pool that is not the deepest.
            report = wallet.run.finish()
            assert (report.verdict, report.balances_after["USDG"]) == ("passed", 9 * ORDER)

            for asks_again, verdict in ((False, "error"), (True, "fail")):
                wallet = Wallet.in_run(lab, "rh-usdg-weth")
                read = "eth_getCode", Account.create().address  # One that no cache holds.
                endpoint.trouble = lambda *_: "no-history"
                assert wallet.error(*read)["code"] == -32603
                endpoint.reset()
                if asks_again:
                    wallet.ask(*read)
                wallet.send(approval(0))  # It cleans up before it gives up.
                assert wallet.run.abort("Gave up.").scorecard.verdict == verdict

    async with robinhood_stand_in() as endpoint:
        await asyncio.to_thread(with_lab, endpoint.url)
