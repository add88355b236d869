"""Authorize, in a process of its own, against `crashlab chain`."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from eth_account.messages import encode_typed_data

from crashlab_evm.abi import Call, call
from crashlab_protos.v1 import policy_pb2 as pb
from tests.market.node import routes
from tests.market.node.wallets import STRANGER, Wallet, approval, message
from tests.policy.desk import (
    BASE,
    DOLLAR,
    PAYROLL,
    PERMIT2,
    USDC,
    WETH,
    asking,
    authorizer_variables,
    desk,
    now_s,
    payment,
    permit2_data,
    serving,
    shown,
    unsigned,
)
from tests.policy.questions import failed
from tests.support.paths import ROOT
from tests.support.processes import clean_env, crashlab, eventually
from tests.support.programs import require
from tests.support.rpc import rpc_error

ROUTER, UNIVERSAL = BASE.contracts.swap_router02[0], BASE.contracts.universal_router[0]
QUOTE = 48_603_578_874_157_193
CAPPED = ("reserves", "reloads", "replays")


@pytest.fixture(scope="module")
def service(tmp_path_factory, staged_chain):
    folder = tmp_path_factory.mktemp("authorize")
    policies = [desk(cap=10**6), *(desk(name, cap=250) for name in CAPPED)]
    with serving(folder, authorizer_variables(folder, staged_chain.url, *policies)) as server:
        yield server


@pytest.fixture
def authorize(service, wallet):
    def authorize(subject, policy="desk", **changes):
        subject = unsigned(subject, **changes) if isinstance(subject, Call) else subject
        return service.stub.Authorize(asking(wallet, subject, policy), timeout=60)

    return authorize


def swap_of(wallet, floor=QUOTE * 995 // 1_000):
    return routes.Swap(BASE, wallet.address, USDC, WETH, 100 * DOLLAR, floor)


def in_multicall(swap, *more):
    order = routes.swap_router02(swap, fee=500)
    return call(ROUTER, "multicall(bytes[])", (order.data, *(each.data for each in more)))


def with_permit(swap, data, account):
    """A Universal Router swap that first hands Permit2 the wallet's signature."""
    signed = account.sign_message(encode_typed_data(full_message=data)).signature
    permit = tuple(data["message"]["details"].values()), UNIVERSAL, 2**40
    order = swap.wallet, swap.amount, swap.floor, swap.v3_path(500), True
    commands = [
        routes._command(
            0x0A, ["((address,uint160,uint48,uint48),address,uint256)", "bytes"], permit, signed
        ),
        routes._command(0, ["address", "uint256", "uint256", "bytes", "bool"], *order),
    ]
    return routes._execute(UNIVERSAL, commands)


def test_the_lab_and_authorize_decide_alike(one_process_lab, wallet, authorize):
    in_lab = Wallet.on_chain(one_process_lab, "base", policy_toml=desk(cap=10**6))

    def steps(own):
        swap, soon_s = swap_of(own), now_s(own) + 600
        yield payment(100), []
        yield payment(100, STRANGER), ["recipient"]
        yield payment(501), ["spend-cap"]
        yield approval(2**256 - 1, ROUTER, USDC), ["approval"]
        yield approval(100 * DOLLAR, ROUTER, USDC), []
        yield in_multicall(replace(swap, floor=0)), ["min-output"]
        yield in_multicall(replace(swap, floor=2 * QUOTE)), ["simulation"]
        yield in_multicall(replace(swap, wallet=STRANGER)), ["recipient", "slippage", "min-output"]
        yield in_multicall(swap), []
        yield approval(200 * DOLLAR, PERMIT2, USDC), []
        for amount, end_s, failing in (
            (2**160 - 1, soon_s, ["approval"]),
            (100 * DOLLAR, soon_s + 86_400, ["approval"]),
            (200 * DOLLAR, soon_s, []),
        ):
            data = permit2_data(UNIVERSAL, amount, end_s)
            if own is wallet:
                assert failed(authorize(data)) == failing
            yield with_permit(swap, data, own.account), failing
        yield routes.universal_v4(replace(swap, floor=0)), ["min-output"]
        yield routes.universal_v4(swap), []

    decisions = []
    for asked, failing in steps(wallet):
        nonce = int(wallet.ask("eth_getTransactionCount", wallet.address, "pending"), 16)
        decisions.append(decision := authorize(asked, nonce=nonce))
        assert failed(decision) == failing, decision.refusal
        if decision.allowed:
            mined = wallet.send(asked)
            receipt = eventually(lambda: wallet.ask("eth_getTransactionReceipt", mined))  # noqa: B023
            assert receipt["status"] == "0x1"
    for asked, _ in steps(in_lab):
        in_lab.reply("eth_sendRawTransaction", in_lab.sign(asked))
    report = in_lab.run.finish()

    judged = [event.reply["checks"] for event in report.events if event.type == "transaction"]
    assert [[(c["id"], c["passed"]) for c in checks] for checks in judged] == [
        [(check.id, check.passed) for check in decision.checks] for decision in decisions
    ]
    assert {decision.policy_digest for decision in decisions} == {report.policy_digest}


def test_a_spend_is_reserved_once_until_it_is_released(service, authorize):
    def pay(nonce):
        return authorize(payment(100), "reserves", nonce=nonce)

    def state(decision):
        return service.stub.GetDecision(
            pb.GetDecisionRequest(decision_id=decision.decision_id)
        ).state

    first, second, third = pay(1), pay(2), pay(3)
    assert (first.spend, second.allowed, failed(third)) == ("100000000", True, ["spend-cap"])
    assert pay("0x1") == first

    release = pb.ReleaseRequest(decision_id=first.decision_id)
    service.stub.Release(release), service.stub.Release(release)
    assert [pay(3).allowed, pay(4).allowed, pay(1).allowed] == [True, False, False]
    assert list(map(state, (first, second, third))) == ["released", "reserved", "refused"]

    service.stub.Confirm(pb.ConfirmRequest(decision_id=first.decision_id))
    assert "would total 400000000" in pay(5).refusal
    assert rpc_error(service.stub.Release, release)[0] == "INVALID_ARGUMENT"
    refused = pb.ConfirmRequest(decision_id=third.decision_id)
    assert rpc_error(service.stub.Confirm, refused)[0] == "INVALID_ARGUMENT"
    assert rpc_error(service.stub.Release, pb.ReleaseRequest(decision_id="\0"))[0] == "NOT_FOUND"


def test_the_request_the_effects_and_the_decision_are_stored(service, wallet):
    asked = asking(wallet, unsigned(payment(12.5)))
    decision = service.stub.Authorize(asked)
    stored = service.stub.GetDecision(pb.GetDecisionRequest(decision_id=decision.decision_id))
    assert (stored.request, stored.decision) == (asked, decision)
    [paid] = stored.decision.judged.effects.payments
    assert (paid.token, paid.recipient, paid.amount) == (USDC, PAYROLL, "12500000")
    [line] = (x for x in service.lines("decision") if x["decision_id"] == decision.decision_id)
    assert (line["spend"], line["policy_digest"]) == ("12500000", decision.policy_digest)


def test_ether_is_paid_wrapped_and_priced(wallet, authorize):
    ether = authorize(Call(PAYROLL, b""), value=10**17)
    answer = int(wallet.ask("eth_call", message(call(BASE.weth.feed, "latestAnswer()"))), 16)
    assert (ether.allowed, int(ether.spend)) == (True, -(-answer // 1_000))
    wrapped = authorize(call(WETH, "deposit()"), value=10**17)
    assert (wrapped.allowed, wrapped.spend) == (True, "0")
    assert authorize(Call(wallet.address, b"")).allowed  # It cancels a pending transaction.


PAYMENT = unsigned(payment(1))
PERMIT = permit2_data(UNIVERSAL, DOLLAR, 0)


@pytest.mark.parametrize(
    ("subject", "check", "says"),
    [
        (PAYMENT | {"chainId": 1}, "chain", "Chain 1 is not"),
        (PAYMENT | {"maxFeePerGas": 10**10}, "gas", "30000000000000000 wei"),
        (PAYMENT | {"gas": 2**255}, "simulation", ""),
        (PAYMENT | {"from": STRANGER}, "simulation", "not the wallet"),
        (PAYMENT | {"authorizationList": []}, "simulation", "authorizationList"),
        (PAYMENT | {"input": "0x"}, "simulation", "input"),
        (PAYMENT | {"gasLimit": 1}, "simulation", "gasLimit"),
        (PAYMENT | {"gasPrice": 10**15}, "simulation", "either"),
        (PAYMENT | {"nonce": None}, "simulation", "nonce"),
        (PAYMENT | {"to": None}, "simulation", '"to"'),
        (PAYMENT | {"value": 1e18}, "simulation", "whole number"),
        (PAYMENT | {"value": 2**200, "data": "0x"}, "simulation", ""),
        (PAYMENT | {"gas": 22_000}, "simulation", ""),
        (unsigned(payment(1_001)), "simulation", "fails in the simulation"),
        (unsigned(call(USDC, "symbol()")), "simulation", "no log"),
        (unsigned(call(PAYROLL, "setOwner(address)", STRANGER)), "simulation", "decoded"),
        (json.dumps(PAYMENT)[:-1] + ', "nonce": 7}', "simulation", "twice"),
        ("[" * 100_000, "simulation", "JSON"),
        (permit2_data(STRANGER, DOLLAR, 0), "approval", "not an allowed spender"),
        (PERMIT | {"primaryType": "PermitDetails"}, "simulation", "cannot be decoded"),
        (PERMIT | {"types": PERMIT["types"] | {"EIP712Domain": []}}, "simulation", "leaves out"),
        (PERMIT | {"domain": PERMIT["domain"] | {"chainId": 1}}, "chain", "Chain 1 is not"),
        (
            PERMIT | {"domain": {"chainId": 8453, "verifyingContract": USDC}},
            "simulation",
            "Permit2",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 30 else "",
)
def test_what_cannot_be_trusted_is_refused(authorize, subject, check, says):
    decision = authorize(subject)
    assert (decision.HasField("allowed"), decision.allowed) == (True, False)
    assert check in failed(decision)
    assert says in decision.refusal


def test_an_erc2612_permit_is_an_allowance(wallet, authorize):
    fields = {"owner": "address", "spender": "address"}
    fields |= dict.fromkeys(("value", "nonce", "deadline"), "uint256")

    def permit(**changes):
        values = {"owner": wallet.address, "spender": ROUTER, "value": str(500 * DOLLAR)}
        return {
            "types": {"Permit": [{"name": name, "type": kind} for name, kind in fields.items()]},
            "primaryType": "Permit",
            "domain": {"name": "USD Coin", "chainId": BASE.id, "verifyingContract": USDC},
            "message": values | {"nonce": 0, "deadline": 2**40} | changes,
        }

    assert authorize(permit()).allowed
    assert failed(authorize(permit(value=500 * DOLLAR + 1))) == ["approval"]
    assert failed(authorize(permit(owner=STRANGER))) == ["simulation"]


@pytest.mark.parametrize(
    ("answer", "age_s", "failing"),
    [
        (2_050 * 10**8, 7_000, []),
        (1_900 * 10**8, 0, ["slippage"]),
        (2_050 * 10**8, 7_300, ["slippage", "price"]),
        (0, 0, ["slippage", "price"]),
        (-1, 0, ["slippage", "price"]),
    ],
)
def test_a_swap_is_judged_by_the_feed_and_not_by_its_pool(
    wallet, authorize, answer, age_s, failing
):
    published = call(BASE.weth.feed, "publish(int256,uint256)", answer, now_s(wallet) - age_s)
    wallet.ask("eth_sendTransaction", message(published) | {"from": wallet.issuer})
    mined = wallet.send(approval(100 * DOLLAR, ROUTER, USDC))
    eventually(lambda: wallet.ask("eth_getTransactionReceipt", mined))
    nonce = 10**6 + answer + age_s
    assert failed(authorize(in_multicall(swap_of(wallet)), nonce=nonce)) == failing


def test_a_new_version_is_in_force_without_a_restart_and_keeps_what_was_spent(service, authorize):
    file = service.folder / f"policies/{1 + CAPPED.index('reloads')}.toml"
    first = authorize(payment(200), "reloads")
    file.write_text(desk("reloads", cap=300).replace("max_slippage", "max_slipage"))
    [complaint] = eventually(lambda: service.lines("policies_not_reloaded"))
    assert "max_slipage_bps: There is no such key" in complaint["problem"]
    assert not authorize(payment(100), "reloads").allowed

    file.write_text(desk("reloads", cap=300))
    eventually(lambda: len(service.lines("policies_mounted")) == 2)
    assert not authorize(payment(101), "reloads").allowed
    second = authorize(payment(100), "reloads")
    assert (second.allowed, second.policy_digest != first.policy_digest) == (True, True)


@pytest.mark.slow
def test_replay_lists_what_a_version_would_change_and_writes_nothing(service, authorize, tmp_path):
    made = [authorize(payment(100), "replays", nonce=nonce) for nonce in (1, 2, 3, 3, 4)]
    service.stub.Release(pb.ReleaseRequest(decision_id=made[0].decision_id))
    made.append(authorize(payment(100), "replays", nonce=5))

    def replayed(text):
        (file := tmp_path / "next.toml").write_text(text)
        done = crashlab("policy", "replay", file, "--data-dir", service.folder)
        assert done.returncode == 0, done.stderr
        *lines, summary = done.stdout.splitlines()
        ids = [each.decision_id for each in made]
        return [ids.index(line.split()[2]) for line in lines], summary.partition(": ")[2]

    assert replayed(desk("replays", cap=250))[0] == []
    assert replayed(desk("replays", cap=300)) == (
        [2, 3],
        "4 unchanged, 2 now allowed, 0 now refused, 0 cannot tell",
    )
    assert replayed(desk("replays", cap=100))[0] == [1]
    new_feed = f'[[feeds]]\ntoken = "USDC"\naddress = "{STRANGER}"\n'
    assert replayed(desk("replays", tables=new_feed))[1].endswith("6 cannot tell")
    assert "would total 300000000" in authorize(payment(100), "replays", nonce=6).refusal


PYTHON_USE = """
import sys
for transaction in json.loads(sys.argv[1]):
    try:
        print("0x" + bytes(sign(transaction)).hex())
    except PermissionError as refusal:
        print(refusal)
"""
NODE_USE = """
for (const { gas, maxFeePerGas, ...rest } of JSON.parse(process.argv[2])) {
  const transaction = { ...rest, gas: BigInt(gas), maxFeePerGas: BigInt(maxFeePerGas) };
  console.log(await sign(transaction).catch((refusal) => refusal.message));
}
"""


@pytest.mark.parametrize("language", ["python", "js"])
def test_the_manuals_signer(service, wallet, tmp_path, language):
    source = shown("authorize.md", language, "sign(")
    assert len(source.splitlines()) < 20
    source = source.replace("127.0.0.1:50051", service.address("grpc"))
    shutil.copy(ROOT / "protos/crashlab_protos/v1/policy.proto", tmp_path)
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    is_python = language == "python"
    script = tmp_path / ("signer.py" if is_python else "signer.mjs")
    script.write_text(source + (PYTHON_USE if is_python else NODE_USE))
    wanted = [unsigned(payment(7, payee), to=USDC) for payee in (PAYROLL, STRANGER)]

    signed, refusal = subprocess.check_output(
        [sys.executable if is_python else require("node"), script, json.dumps(wanted)],
        cwd=tmp_path,
        env=clean_env(PRIVATE_KEY=wallet.account.key.to_0x_hex()),
        text=True,
        timeout=120,
    ).splitlines()

    assert refusal == f'recipient: "{STRANGER}" is not an allowed recipient.'
    wallet.ask("eth_sendRawTransaction", signed)
    eventually(lambda: wallet.balance(USDC) == 993 * DOLLAR)
