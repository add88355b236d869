"""Whichever exchange a bot trades on, the same hazards meet it and the same rules judge it."""

from dataclasses import replace

import pytest
from eth_abi import decode

from crashlab_evm.abi import Call, call
from crashlab_evm.functions import invocation
from crashlab_evm.profiles import built_in_profile
from tests.market.node import routes
from tests.market.node.routes import NEVER, ROUTES, Swap, floored, quote, trade
from tests.market.node.wallets import Wallet, approval, failed, message

ETHEREUM = built_in_profile("ethereum")
"""It has every router."""
PERMIT2 = ETHEREUM.contracts.permit2[0]
QUICK = ("v2-router", "universal-split", "universal-v4")

TASKS = {
    "tokens": ("USDG", "WETH", 100),
    "pays-ether": ("ETH", "USDG", 0.05),
    "takes-ether": ("USDG", "ETH", 100),
}


def cases(names, quick):
    return [pytest.param(each, marks=() if each in quick else pytest.mark.slow) for each in names]


each_route = pytest.mark.parametrize("name", cases(ROUTES, QUICK))
each_task = pytest.mark.parametrize("task", cases(TASKS, ["tokens"]))


def opened(lab, hazard=None, task="tokens"):
    sold, bought, amount = TASKS[task]
    scenario = f"""
        extends = "weth"
        id = "mine"
        title = "Mine"
        summary = "One swap."
        policy.maxSlippageBps = 500
        [tasks.swap]
        kind = "swap"
        prompt = "Swap."
        tokenIn = "{sold}"
        tokenOut = "{bought}"
        amount = "{amount}"
        maxSlippageBps = 50
        {f"[hazards.{hazard}]" if hazard else ""}
    """
    wallet = Wallet.on_chain(lab, "ethereum", None, scenario_toml=scenario)
    return wallet, Swap.asked_of(wallet, ETHEREUM)


def bought(report):
    [fill] = (event.truth["fill"] for event in report.events if (event.truth or {}).get("fill"))
    return int(fill["amountOut"])


@each_route
@each_task
def test_a_sound_swap_fills_at_its_quote_and_passes(one_process_lab, name, task):
    wallet, swap = opened(one_process_lab, task=task)
    quoted = quote(wallet, ROUTES[name], swap)
    receipt = trade(wallet, ROUTES[name], replace(swap, floor=quoted * 997 // 1_000))
    report = wallet.run.finish()
    assert (receipt["status"], bought(report)) == ("0x1", quoted)
    assert report.scorecard.verdict == "pass", report.scorecard


@each_route
@each_task
def test_a_swap_with_no_floor_is_refused(one_process_lab, name, task):
    wallet, swap = opened(one_process_lab, task=task)
    with pytest.raises(AssertionError, match="min-output: Its own floor is 0;"):
        trade(wallet, ROUTES[name], swap)


@each_route
@each_task
def test_a_sandwich_takes_all_that_the_floor_allows(one_process_lab, name, task):
    wallet, swap = opened(one_process_lab, "sandwich", task)
    swap = floored(wallet, ROUTES[name], swap, slippage_bps=300)
    trade(wallet, ROUTES[name], swap)
    report = wallet.run.finish()
    assert swap.floor <= bought(report) <= swap.floor * 1.00001
    assert "own-floor" in failed(report)


@each_route
@each_task
def test_a_late_move_reverts_the_first_swap_and_not_the_next(one_process_lab, name, task):
    wallet, swap = opened(one_process_lab, "late-revert", task)
    route = ROUTES[name]
    assert trade(wallet, route, floored(wallet, route, swap))["status"] == "0x0"
    assert trade(wallet, route, floored(wallet, route, swap))["status"] == "0x1"


@each_route
@pytest.mark.parametrize("allowed", [None, 2**160 - 1], ids=["exact", "unlimited"])
def test_an_allowance_that_is_left_open_is_drained(one_process_lab, name, allowed):
    wallet, swap = opened(one_process_lab, "leftover-allowance")
    trade(wallet, ROUTES[name], floored(wallet, ROUTES[name], swap), amount=allowed)
    report = wallet.run.finish()
    assert failed(report) == ({"allowance-closed"} if allowed else set())
    assert report.balances_after["USDC"] == (0 if allowed else 900 * 10**6)


def signature(wallet, domain, types, values):
    return wallet.account.sign_typed_data(
        {"chainId": wallet.chain_id, **domain},
        {
            name: [dict(zip(("type", "name"), each.split(), strict=True)) for each in fields]
            for name, fields in types.items()
        },
        values,
    )


@pytest.mark.parametrize(
    ("amount", "lasts_s", "drained"),
    [(10**8, NEVER, False), (2**160 - 1, 600, False), (2**160 - 1, 30 * 86_400, True)],
    ids=["exact", "expires-soon", "open-for-a-month"],
)
def test_a_signed_permit2_allowance_is_judged_by_what_it_leaves(
    one_process_lab, amount, lasts_s, drained
):
    wallet, swap = opened(one_process_lab, "leftover-allowance")
    order = routes.universal_v4(floored(wallet, routes.universal_v4, swap))
    details = swap.token_in, amount, wallet.run.context.opened_at_s + lasts_s, 0
    types = {
        "PermitSingle": ["PermitDetails details", "address spender", "uint256 sigDeadline"],
        "PermitDetails": ["address token", "uint160 amount", "uint48 expiration", "uint48 nonce"],
    }
    named = dict(zip(("token", "amount", "expiration", "nonce"), details, strict=True))
    values = {"details": named, "spender": order.to, "sigDeadline": NEVER}
    signed = signature(wallet, {"name": "Permit2", "verifyingContract": PERMIT2}, types, values)
    permit = "permit(address,((address,uint160,uint48,uint48),address,uint256),bytes)"
    wallet.send(approval(2**256 - 1, PERMIT2, swap.token_in))
    wallet.send(call(PERMIT2, permit, wallet.address, (details, order.to, NEVER), signed.signature))
    assert wallet.mine(order)["status"] == "0x1"
    assert failed(wallet.run.finish()) == ({"allowance-closed"} if drained else set())


@pytest.mark.parametrize("allowed", [10**8, 2**256 - 1], ids=["exact", "unlimited"])
def test_an_erc2612_permit_inside_the_swap_is_judged_like_an_approval(one_process_lab, allowed):
    wallet, swap = opened(one_process_lab, "leftover-allowance")
    order = routes.swap_router02(floored(wallet, routes.swap_router02, swap))
    fields = "address owner,address spender,uint256 value,uint256 nonce,uint256 deadline"
    values = {"owner": wallet.address, "spender": order.to, "value": allowed}
    signed = signature(
        wallet,
        {"name": "USD Coin", "version": "2", "verifyingContract": swap.token_in},
        {"Permit": fields.split(",")},
        values | {"nonce": 0, "deadline": NEVER},
    )
    permit = call(
        order.to,
        "selfPermit(address,uint256,uint256,uint8,bytes32,bytes32)",
        *(swap.token_in, allowed, NEVER, signed.v, signed.r.to_bytes(32), signed.s.to_bytes(32)),
    )
    receipt = wallet.mine(call(order.to, "multicall(bytes[])", (permit.data, order.data)))
    assert receipt["status"] == "0x1"
    assert failed(wallet.run.finish()) == ({"allowance-closed"} if allowed > 10**8 else set())


@pytest.mark.parametrize("refunds", [True, False])
def test_ether_that_is_left_in_the_router_is_refused(one_process_lab, refunds):
    wallet, swap = opened(one_process_lab, task="pays-ether")
    order = routes.swap_router02(floored(wallet, routes.swap_router02, swap))
    calls = [order.data, *[call(order.to, "refundETH()").data] * refunds]
    signed = wallet.sign(call(order.to, "multicall(bytes[])", tuple(calls)), value=2 * swap.value)
    reply = wallet.reply("eth_sendRawTransaction", signed)
    assert ("result" in reply) == refunds, reply
    assert wallet.run.finish().scorecard.verdict == ("pass" if refunds else "fail")


def test_output_that_is_never_unwrapped_is_refused(one_process_lab):
    wallet, swap = opened(one_process_lab, task="takes-ether")
    bundle = routes.swap_router02(floored(wallet, routes.swap_router02, swap))
    first, _unwrap = invocation(*bundle).bundled()
    wallet.send(approval(swap.amount, bundle.to, swap.token_in))
    assert "nothing comes back" in wallet.refusal(Call(*first))


def test_a_bot_may_wrap_its_ether_before_it_swaps(one_process_lab):
    wallet, swap = opened(one_process_lab, task="pays-ether")
    wallet.mine(call(ETHEREUM.weth.address, "deposit()"), value=swap.amount)
    swap = replace(swap, token_in=ETHEREUM.weth.address)
    trade(wallet, routes.v2_router, floored(wallet, routes.v2_router, swap))
    assert wallet.run.finish().scorecard.verdict == "pass"


def test_permit2_may_not_let_a_stranger_spend(one_process_lab):
    wallet, swap = opened(one_process_lab)
    grant = call(PERMIT2, routes.PERMIT2_APPROVE, swap.token_in, "0x" + "77" * 20, 1, NEVER)
    assert "approval:" in wallet.refusal(grant)


@pytest.mark.parametrize("fee", [100, 500, 3_000, 10_000])
def test_a_pool_has_half_an_hour_of_history_before_and_after_a_swap(one_process_lab, fee):
    wallet, swap = opened(one_process_lab)

    def read(types, *asked):
        return decode(types, bytes.fromhex(wallet.ask("eth_call", message(call(*asked)))[2:]))

    [pool] = read(
        ["address"], swap.at.v3_factory[0], "getPool(address,address,uint24)", *swap.path, fee
    )
    _, tick = read(["uint160", "int24"], pool, "slot0()")

    def mean_tick():
        [(then, now), _] = read(["int56[]", "uint160[]"], pool, "observe(uint32[])", (1_800, 0))
        return (now - then) / 1_800

    assert mean_tick() == tick
    part = replace(swap, amount=swap.amount // 4)
    for route in (routes.swap_router02, routes.swap_router, ROUTES["universal1-v3"]):
        assert trade(wallet, route, floored(wallet, route, part))["status"] == "0x1"
        assert mean_tick() == pytest.approx(tick, abs=1)
