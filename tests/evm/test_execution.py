"""Reading a trace: what moved, what was ordered, and what was allowed."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashlab_evm.abi import call, encoded, selector, topic
from crashlab_evm.addresses import ETHER
from crashlab_evm.allowances import Allowance, allowances_in
from crashlab_evm.execution import TRANSFER, Execution, Movement, Trade
from crashlab_evm.frames import Frame
from crashlab_evm.functions import invocation
from crashlab_evm.profiles import built_in_profile
from tests.market.node.routes import ROUTES, Swap

CHAIN = built_in_profile("ethereum")
USDC, WETH, ETH = CHAIN.dollar.address.lower(), CHAIN.weth.address.lower(), ETHER.lower()
PERMIT2 = CHAIN.contracts.permit2[0].lower()
POOL = min(CHAIN.pool_addresses(USDC, WETH))
ME, THIEF = "0x" + "11" * 20, "0x" + "77" * 20


def log(address, event, *indexed, words, position=0):
    topics = [event, *("0x" + encoded("address", each).hex() for each in indexed)]
    data = "0x" + "".join(f"{word:064x}" for word in words)
    return {"address": address, "topics": topics, "data": data, "position": hex(position)}


def frame(to, *calls, sender=ME, data=b"", value=0, **more):
    traced = {"type": "CALL", "from": sender, "to": to, "input": "0x" + data.hex()}
    return traced | {"gasUsed": "0x1", "value": hex(value), "calls": calls} | more


def transfer(token, sender, recipient, amount, **more):
    return frame(token, logs=[log(token, TRANSFER, sender, recipient, words=[amount])], **more)


def executed(traced):
    return Execution(CHAIN, Frame(traced))


SWAP = transfer(USDC, ME, POOL, 100), transfer(WETH, POOL, ME, 50)


def test_a_pool_is_no_payee_but_whoever_takes_a_cut_is():
    execution = executed(frame(THIEF, *SWAP, transfer(USDC, ME, THIEF, 7)))
    assert execution.trade == Trade(USDC, 107, WETH, 50)
    assert execution.payments == [Movement(USDC, ME, THIEF, 7)]


def test_an_account_that_only_acts_like_a_pool_is_a_payee():
    execution = executed(frame(THIEF, transfer(USDC, ME, THIEF, 9), transfer(WETH, THIEF, ME, 1)))
    assert execution.payments == [Movement(USDC, ME, THIEF, 9)]


def test_what_a_revert_undid_did_not_happen():
    undone = frame(THIEF, transfer(USDC, ME, THIEF, 7), value=5, error="execution reverted")
    execution = executed(frame(THIEF, *SWAP, undone))
    assert (execution.trade, len(execution.logs)) == (Trade(USDC, 100, WETH, 50), 2)


def test_refunded_ether_is_not_spent_and_a_delegated_call_moves_none():
    calls = frame(THIEF, value=10, type="DELEGATECALL"), frame(ME, sender=THIEF, value=4)
    assert executed(frame(THIEF, *calls, value=10)).sent == {ETH: 6}


@pytest.mark.parametrize("also_logs_a_transfer", [False, True])
def test_wrapping_counts_once_on_either_kind_of_weth(also_logs_a_transfer):
    logs = [log(WETH, topic("Deposit(address,uint256)"), ME, words=[5])]
    logs += [log(WETH, TRANSFER, "0x" + "00" * 20, ME, words=[5])] * also_logs_a_transfer
    execution = executed(frame(WETH, value=5, logs=logs))
    assert (execution.trade, execution.wraps) == (Trade(ETH, 5, WETH, 5), True)
    assert execution.payments == []


def test_logs_are_in_the_order_in_which_they_were_emitted():
    own = [log(THIEF, TRANSFER, words=[], position=at) for at in (0, 1, 2)]
    logs = Frame(frame(THIEF, *SWAP, logs=own)).logs
    assert [each.address for each in logs] == [THIEF, USDC, THIEF, WETH, THIEF]


@pytest.mark.parametrize("name", ROUTES)
@pytest.mark.parametrize("floor", [0, 49])
def test_each_routers_floor_is_read(name, floor):
    order = ROUTES[name](Swap(CHAIN, ME, USDC, WETH, 100, floor))
    execution = executed(frame(order.to, *SWAP, data=order.data))
    assert execution.stated_floor == floor
    assert sum(each.amount_in for each in execution.orders) == 100


@pytest.mark.parametrize("name", ROUTES)
def test_a_floor_on_ether_is_read(name):
    order = ROUTES[name](replace(Swap(CHAIN, ME, USDC, WETH, 100, 49), token_out=ETHER))
    calls = frame(order.to, SWAP[0], frame(ME, sender=POOL, value=50), data=order.data)
    if order.data[:4] == selector("multicall(bytes[])"):
        inner = invocation(*order).bundled()
        calls["calls"] += tuple(frame(to, data=data, type="DELEGATECALL") for to, data in inner)
    assert executed(calls).stated_floor == 49


def test_a_floor_that_is_told_to_no_router_is_not_stated():
    order = ROUTES["swap-router02"](Swap(CHAIN, ME, USDC, WETH, 100, 49))
    assert executed(frame(THIEF, *SWAP, data=order.data)).stated_floor is None


UNIVERSAL, OTHER = CHAIN.contracts.universal_router[0].lower(), "0x" + "33" * 20


def v3_input(sold, bought, exact, limit):
    path = bytes.fromhex(f"{sold[2:]}0001f4{bought[2:]}")
    return encoded("address,uint256,uint256,bytes,bool", ME, exact, limit, path, True)


SOUND = 0x00, v3_input(USDC, WETH, 100, 49)
ANY_PRICE = v3_input(WETH, USDC, 1, 2**256 - 1)
WRAP_NOTHING = 0x0B, encoded("address,uint256", ME, 0)


def floor_of(steps, *moves):
    commands, inputs = zip(*steps, strict=True)
    data = call(UNIVERSAL, "execute(bytes,bytes[])", bytes(commands), inputs).data
    return executed(frame(UNIVERSAL, *SWAP, *moves, data=data)).stated_floor


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([(0x01, v3_input(OTHER, USDC, 1, 2**256 - 1))], id="an earlier exact output"),
        pytest.param([(0xA1, encoded("bytes,bytes[]", b"", ()))], id="a sub-plan that may revert"),
        pytest.param([(0x41, ANY_PRICE)], id="a bit that the router masks"),
        pytest.param([(0x01, ANY_PRICE[:-70])], id="a swap that does not decode"),
        pytest.param([*[WRAP_NOTHING] * 31, (0x01, ANY_PRICE)], id="a swap after too many steps"),
    ],
)
def test_a_step_that_could_undo_the_floor_leaves_none_stated(steps):
    assert floor_of([SOUND, WRAP_NOTHING, (0x8A, b"")]) == 49
    assert floor_of([SOUND, *steps]) is None


def test_nor_is_one_stated_when_a_hop_could_be_paid_from_the_wallets_own_tokens():
    in_and_out = transfer(OTHER, POOL, ME, 7), transfer(OTHER, ME, POOL, 7)
    assert floor_of([SOUND], *in_and_out) is None


def test_only_the_wallets_last_allowances_count_and_only_permit2_speaks_for_permit2():
    approval = topic("Approval(address,address,uint256)")
    grant = topic("Approval(address,address,address,uint160,uint48)")
    logs = [
        log(USDC, approval, ME, THIEF, words=[9]),
        log(USDC, approval, ME, THIEF, words=[0]),
        log(USDC, approval, THIEF, ME, words=[5]),
        log(PERMIT2, grant, ME, USDC, THIEF, words=[3, 1_000]),
        log(THIEF, grant, ME, USDC, THIEF, words=[0, 0]),
    ]
    assert allowances_in(Frame(frame(USDC, logs=logs)).logs, CHAIN, ME) == [
        Allowance(USDC, THIEF, 0),
        Allowance(USDC, THIEF, 3, PERMIT2, 1_000),
    ]


@given(
    st.sampled_from(sorted(ROUTES)), st.integers(4, 1_200), st.binary(max_size=33), st.booleans()
)
def test_a_damaged_order_states_no_floor_above_its_fill(name, at, noise, cut):
    to, data = ROUTES[name](Swap(CHAIN, ME, USDC, WETH, 100, 49))
    at = 4 + at % (len(data) - 4)
    damaged = data[:at] + noise + (b"" if cut else data[at + len(noise) :])
    assert executed(frame(to, *SWAP, data=damaged)).stated_floor in (None, *range(51))
