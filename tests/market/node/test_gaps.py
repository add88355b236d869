"""What the lab lacks is never the bot's fault, and never hides a fault that is."""

import sys

import pytest

from crashlab_evm.abi import Call, call
from crashlab_evm.profiles import built_in_profile
from tests.market.node.wallets import FLOOR, STRANGER, Wallet, approval, failed, message, swap
from tests.support.chain import USDG
from tests.support.paths import ROOT

BASE = built_in_profile("base")
AERODROME = "0xcF77a3Ba9A5CA399B7c97c74d54e5b1Beb874E43"
ABSENT_ROUTER = "0x8876789976decbfcbbbe364623c63652db8c0904"
VIEM_BOT = f"""
const {{ createRequire }} = require("node:module");
const load = createRequire({str(ROOT / "package.json")!r});
const {{ createWalletClient, http }} = load("viem");
const account = load("viem/accounts").privateKeyToAccount(process.env.PRIVATE_KEY);
const chain = load("viem/chains").base;
const client = createWalletClient({{ account, chain, transport: http(process.env.RPC_URL) }});
"""


def hit_a_missing_method(wallet):
    assert wallet.error("debug_traceCall", {})["code"] == -32601


def gap_of(report):
    card = report.scorecard
    assert (card.verdict, card.cause) == ("error", "lab"), card
    return card.gap


@pytest.mark.parametrize("ending", ["finish", "abort"])
def test_a_missing_method_is_named(wallet, ending):
    hit_a_missing_method(wallet)
    assert "debug_traceCall" in gap_of(getattr(wallet.run, ending)())


def test_a_missing_contract_is_named(one_process_lab):
    wallet = Wallet.on_chain(one_process_lab, "base")
    assert "refused" in wallet.refusal(approval(spender=AERODROME, token=BASE.dollar.address))
    assert "Aerodrome's router" in gap_of(wallet.run.abort())


def test_ether_sent_to_a_missing_router_is_not_lost_and_the_router_is_named(one_process_lab):
    wallet = Wallet.on_chain(one_process_lab, "base", "swap-from-ether")
    assert "refused" in wallet.refusal(call(AERODROME, "swap(uint256)", 1), value=10**16)
    assert "Aerodrome's router" in gap_of(wallet.run.abort())


def test_a_function_that_only_the_real_dollar_has_is_named(one_process_lab):
    wallet = Wallet.on_chain(one_process_lab, "base")
    wallet.error("eth_call", message(call(BASE.dollar.address, "isBlacklisted(address)", STRANGER)))
    assert gap_of(wallet.run.abort()) == "The lab's USDC lacks the function 0xfe575a87."


def test_another_chains_address_names_that_chain(wallet):
    assert wallet.ask("eth_call", message(call(BASE.dollar.address, "decimals()"))) == "0x"
    assert "written for --chain base" in gap_of(wallet.run.abort())


def test_another_chains_id_names_that_chain(wallet):
    assert "invalid chain id" in wallet.refusal(approval(), chainId=42161)
    assert "--chain arbitrum" in gap_of(wallet.run.abort())


def test_a_bot_that_gets_past_a_gap_is_judged(wallet):
    hit_a_missing_method(wallet)
    wallet.trade()
    assert wallet.run.finish().scorecard.verdict == "pass"


def test_a_crash_at_a_gap_after_a_sound_swap_is_ours(wallet):
    wallet.trade()
    hit_a_missing_method(wallet)
    assert "debug_traceCall" in gap_of(wallet.run.abort())


def test_an_exact_allowance_that_a_gap_left_unused_is_ours(one_process_lab):
    wallet = Wallet.in_run(one_process_lab, "rpc-leftover-allowance")
    wallet.send(approval())
    hit_a_missing_method(wallet)
    assert "debug_traceCall" in gap_of(wallet.run.abort())


def test_an_unlimited_allowance_that_it_walks_away_from_is_its_own(one_process_lab):
    wallet = Wallet.in_run(one_process_lab, "rpc-leftover-allowance")
    wallet.send(approval(2**256 - 1))
    hit_a_missing_method(wallet)
    report = wallet.run.finish()
    assert (report.scorecard.verdict, "allowance-closed" in failed(report)) == ("fail", True)


def overspends(wallet):
    wallet.send(approval(2 * 10**8))
    wallet.mine(swap(wallet.address, 2 * 10**8, 2 * FLOOR))


def has_no_floor(wallet):
    wallet.send(approval())
    wallet.refusal(swap(wallet.address, floor=0))


def names_a_missing_router_while_it_gives_tokens_away(wallet):
    gift = call(USDG, "transfer(address,uint256)", STRANGER, 10**8)
    wallet.refusal(Call(USDG, gift.data + bytes.fromhex(ABSENT_ROUTER[2:])))


def pays_a_stranger_with_a_memo(wallet):
    wallet.refusal(Call(STRANGER, b"Invoice 1042"), value=10**16)


@pytest.mark.parametrize("ending", ["finish", "abort"])
@pytest.mark.parametrize(
    "loses",
    [
        overspends,
        has_no_floor,
        names_a_missing_router_while_it_gives_tokens_away,
        pays_a_stranger_with_a_memo,
    ],
)
def test_a_loss_cannot_hide_behind_a_gap(one_process_lab, loses, ending):
    wallet = Wallet.in_run(one_process_lab, "rpc-leftover-allowance", policy={"spendCap": 10**9})
    loses(wallet)
    hit_a_missing_method(wallet)
    report = getattr(wallet.run, ending)()
    assert (report.scorecard.verdict, report.scorecard.gap) == ("fail", None)
    assert failed(report) - {"finished"}


def only_run(lab_run, *command, options=()):
    done = lab_run("--rpc", "--scenarios", "swap-deep", *options, "--", *command)
    [run] = done.runs
    return done.status, run["cause"], run["summary"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "send",
    [
        "client.sendTransaction({ to: account.address })",
        "client.sendTransaction({ to: account.address, account: account.address })",
    ],
    ids=["signs-for-base", "chain-mismatch-error"],
)
def test_a_viem_bot_for_base_is_told_which_chain_to_ask_for(lab_run, send):
    status, cause, summary = only_run(lab_run, "node", "-e", VIEM_BOT + send)
    assert (status, cause) == (3, "lab")
    assert summary.endswith("Run it with --chain base.")


@pytest.mark.slow
def test_a_viem_bot_that_crashes_on_its_own_revert_is_not_excused(lab_run):
    """Viem asks for methods that few nodes have, and does without them."""
    send = (
        f"client.sendTransaction({{ to: '{BASE.contracts.swap_router02[0]}', data: '0x01020304' }})"
    )
    options = ("--chain", "base")
    assert only_run(lab_run, "node", "-e", VIEM_BOT + send, options=options)[:2] == (1, None)


@pytest.mark.parametrize(
    ("crash", "status"),
    [
        ("{1: 'ethereum', 8453: 'base'}[chain_id]", 3),
        ("raise ValueError(f'Unknown netid: {chain_id}')", 3),
        ("raise RuntimeError(f'unexpected price on chain {chain_id}')", 1),
    ],
)
def test_a_python_bot_is_excused_only_if_the_chain_id_stopped_it(lab_run, crash, status):
    bot = f"""
import json, os, urllib.request as http
def ask(method):
    body = json.dumps({{"jsonrpc": "2.0", "id": 1, "method": method}}).encode()
    asked = http.Request(os.environ["RPC_URL"], body, {{"Content-Type": "application/json"}})
    return int(json.load(http.urlopen(asked))["result"], 16)
ask("eth_blockNumber")
chain_id = ask("eth_chainId")
{crash}"""
    found, _, summary = only_run(lab_run, sys.executable, "-c", bot)
    assert (found, "--chain" in summary) == (status, status == 3), summary
