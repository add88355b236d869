"""A wallet on a plain chain, and a policy service with a node, as the manual sets them up."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager

import grpc
from eth_account import Account

from crashlab_evm.abi import call
from crashlab_evm.profiles import built_in_profile
from crashlab_protos.v1 import policy_pb2 as pb
from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.market.node.wallets import Wallet, message
from tests.support.paths import ROOT
from tests.support.processes import CRASHLAB, Server, clean_env

BASE = built_in_profile("base")
USDC, WETH, PERMIT2 = BASE.dollar.address, BASE.weth.address, BASE.contracts.permit2[0]
PAYROLL = "0x" + "11" * 20
DOLLAR = 10**6


def shown(page, language, containing):
    text = (ROOT / "docs" / page).read_text()
    [found] = (b for b in re.findall(f"```{language}\n(.*?)```", text, re.S) if containing in b)
    return found


DESK = shown("policy-file.md", "toml", "[address_book]")


def desk(name="desk", cap='"$2,000"', top="", tables=""):
    return top + DESK.replace('"desk"', f'"{name}"').replace('"$2,000"', str(cap)) + tables


@contextmanager
def plain_chain():
    options = ["--chain", "base", "--scenario", "swap-deep", "--port", "0", "--json"]
    command = [*CRASHLAB, "chain", *options]
    with subprocess.Popen(command, env=clean_env(), stdout=subprocess.PIPE) as process:
        try:
            staged = json.loads(process.stdout.readline())
            wallet = Wallet(staged["rpcUrl"], Account.from_key(staged["privateKey"]), BASE.id)
            wallet.issuer = staged["issuer"]
            yield wallet
        finally:
            process.send_signal(signal.SIGINT)


def authorizer_variables(folder, node_url, *policies):
    (folder / "policies").mkdir(exist_ok=True)
    for number, text in enumerate(policies):
        (folder / f"policies/{number}.toml").write_text(text)
    return {
        "CRASHLAB_POLICY_DIR": str(folder / "policies"),
        "CRASHLAB_POLICY_NODES": f"base={node_url}",
        "CRASHLAB_POLICY_MAX_NODE_LAG_SECONDS": "0",
    }


@contextmanager
def serving(folder, variables):
    server = Server(folder / "policy.log", "policy", "--data-dir", folder, **variables)
    try:
        with grpc.insecure_channel(server.start().address("grpc")) as channel:
            server.stub, server.folder = PolicyServiceStub(channel), folder
            yield server
    finally:
        server.stop()


def payment(dollars, to=PAYROLL):
    return call(USDC, "transfer(address,uint256)", to, int(dollars * DOLLAR))


def unsigned(asked, nonce=0, **changes):
    fees = {"gas": 3_000_000, "maxFeePerGas": 2 * 10**9, "maxPriorityFeePerGas": 10**6}
    return {"chainId": BASE.id, "nonce": nonce, **message(asked), **fees, **changes}


def asking(wallet, subject, policy="desk"):
    kind = "typed_data" if "domain" in subject else "transaction"
    text = subject if isinstance(subject, str) else json.dumps(subject)
    return pb.AuthorizeRequest(named_policy={"name": policy}, wallet=wallet.address, **{kind: text})


def permit2_data(spender, amount, expiration):
    def members(text):
        return [dict(zip(("type", "name"), each.split(), strict=True)) for each in text.split(",")]

    return {
        "types": {
            "EIP712Domain": members("string name,uint256 chainId,address verifyingContract"),
            "PermitSingle": members("PermitDetails details,address spender,uint256 sigDeadline"),
            "PermitDetails": members("address token,uint160 amount,uint48 expiration,uint48 nonce"),
        },
        "primaryType": "PermitSingle",
        "domain": {"name": "Permit2", "chainId": BASE.id, "verifyingContract": PERMIT2},
        "message": {
            "details": {"token": USDC, "amount": amount, "expiration": expiration, "nonce": 0},
            "spender": spender,
            "sigDeadline": 2**40,
        },
    }


def now_s(wallet):
    return int(wallet.ask("eth_getBlockByNumber", "latest", False)["timestamp"], 16)
