"""One swap, written for each of Uniswap's routers as their SDKs would write it."""

from dataclasses import dataclass, replace

from eth_abi import encode

from crashlab_evm.abi import call
from crashlab_evm.addresses import ETHER, ZERO
from crashlab_evm.profiles import Profile
from tests.market.node.wallets import approval, message

NEVER = 2**40
THE_ROUTER = f"0x{2:040x}"
POOL_KEY = "(address,address,uint24,int24,address)"
PERMIT2_APPROVE = "approve(address,address,uint160,uint48)"


@dataclass(frozen=True)
class Swap:
    chain: Profile
    wallet: str
    token_in: str
    token_out: str
    amount: int
    floor: int = 0

    @classmethod
    def asked_of(cls, wallet, chain):
        task = wallet.run.context
        tokens = task.token_in.address, task.token_out.address
        return cls(chain, wallet.address, *tokens, task.amount_in)

    @property
    def at(self):
        return self.chain.contracts

    @property
    def path(self):
        return self.chain.wrapped(self.token_in), self.chain.wrapped(self.token_out)

    @property
    def value(self):
        return self.amount if self.token_in == ETHER else 0

    @property
    def takes_ether(self):
        return self.token_out == ETHER

    def v3_path(self, fee):
        return bytes.fromhex(f"{self.path[0][2:]}{fee:06x}{self.path[1][2:]}")

    @property
    def currencies(self):
        return [ZERO if each == ETHER else each.lower() for each in (self.token_in, self.token_out)]

    @property
    def v4_pool(self):
        """Its key, and whether this swap sells its first currency."""
        sold, bought = self.currencies
        return (*sorted((sold, bought)), 500, 10, ZERO), sold < bought


def v2_router(swap):
    router, rest = swap.at.v2_router[0], (swap.floor, swap.path, swap.wallet, NEVER)
    if swap.value:
        return call(router, "swapExactETHForTokens(uint256,address[],address,uint256)", *rest)
    name = "swapExactTokensForETH" if swap.takes_ether else "swapExactTokensForTokens"
    return call(router, f"{name}(uint256,uint256,address[],address,uint256)", swap.amount, *rest)


def _unwrapped(swap, order):
    if not swap.takes_ether:
        return order
    unwrap = call(order.to, "unwrapWETH9(uint256,address)", swap.floor, swap.wallet)
    return call(order.to, "multicall(bytes[])", (order.data, unwrap.data))


def swap_router(swap):
    signature = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint256,uint160))"
    recipient = ZERO if swap.takes_ether else swap.wallet
    order = (*swap.path, 3_000, recipient, NEVER, swap.amount, swap.floor, 0)
    return _unwrapped(swap, call(swap.at.swap_router[0], signature, order))


def swap_router02(swap, fee=100):
    recipient = THE_ROUTER if swap.takes_ether else swap.wallet
    order = (swap.v3_path(fee), recipient, swap.amount, swap.floor)
    signature = "exactInput((bytes,address,uint256,uint256))"
    return _unwrapped(swap, call(swap.at.swap_router02[0], signature, order))


def _command(code, types, *arguments):
    return code, encode(types, arguments)


def _execute(router, commands):
    codes, inputs = zip(*commands, strict=True)
    return call(router, "execute(bytes,bytes[],uint256)", bytes(codes), inputs, NEVER)


def _universal(router, swap, legs):
    """A route with several legs holds the output, and checks the floor on their sum."""
    held = swap.takes_ether or len(legs) > 1
    recipient, floor = (THE_ROUTER, 0) if held else (swap.wallet, swap.floor)
    commands = [_command(0x0B, ["address", "uint256"], THE_ROUTER, swap.value)] * bool(swap.value)
    for leg in legs:
        code, kind, path = (8, "address[]", swap.path)
        if leg == "v3":
            code, kind, path = 0, "bytes", swap.v3_path(500)
        order = recipient, swap.amount // len(legs), floor, path, not swap.value
        commands.append(_command(code, ["address", "uint256", "uint256", kind, "bool"], *order))
    if swap.takes_ether:
        commands.append(_command(0x0C, ["address", "uint256"], swap.wallet, swap.floor))
    elif held:
        sweep = swap.token_out, swap.wallet, swap.floor
        commands.append(_command(4, ["address", "address", "uint256"], *sweep))
    return _execute(router, commands)


def universal_v4(swap):
    sold, bought = swap.currencies
    order = (*swap.v4_pool, swap.amount, swap.floor, b"")
    actions = [
        _command(6, [f"({POOL_KEY},bool,uint128,uint128,bytes)"], order),
        _command(0x0C, ["address", "uint256"], sold, swap.amount),
        _command(0x0F, ["address", "uint256"], bought, 0),
    ]
    codes, inputs = zip(*actions, strict=True)
    plan = _command(0x10, ["bytes", "bytes[]"], bytes(codes), inputs)
    return _execute(swap.at.universal_router[0], [plan])


ROUTES = {
    "v2-router": v2_router,
    "swap-router": swap_router,
    "swap-router02": swap_router02,
    "universal1-v3": lambda swap: _universal(swap.at.universal_router1[0], swap, ["v3"]),
    "universal-v2": lambda swap: _universal(swap.at.universal_router[0], swap, ["v2"]),
    "universal-split": lambda swap: _universal(swap.at.universal_router[0], swap, ["v2", "v3"]),
    "universal-v4": universal_v4,
}


def quoters(swap):
    """A call to each quoter, for this swap."""
    return [
        call(swap.at.v2_router[0], "getAmountsOut(uint256,address[])", swap.amount, swap.path),
        *(
            call(quoter, "quoteExactInput(bytes,uint256)", swap.v3_path(500), swap.amount)
            for quoter in (*swap.at.quoter, *swap.at.quoter_v2)
        ),
        call(
            swap.at.v4_quoter[0],
            f"quoteExactInputSingle(({POOL_KEY},bool,uint128,bytes))",
            (*swap.v4_pool, swap.amount, b""),
        ),
    ]


def allowances(swap, router, amount=None, expiry=NEVER):
    """The calls that let a router take the input."""
    if swap.value:
        return []
    amount, permit2 = swap.amount if amount is None else amount, swap.at.permit2[0]
    if not swap.chain.names[router].startswith("UniversalRouter"):
        return [approval(amount, router, swap.token_in)]
    to_router = call(permit2, PERMIT2_APPROVE, swap.token_in, router, amount, expiry)
    return [approval(amount, permit2, swap.token_in), to_router]


def balance_call(swap, token):
    if token == ETHER:
        return call(swap.at.multicall3[0], "getEthBalance(address)", swap.wallet)
    return call(token, "balanceOf(address)", swap.wallet)


def quote(wallet, route, swap):
    """What the swap would give now, found by simulating it with its allowances."""
    order, held = route(swap), message(balance_call(swap, swap.token_out))
    calls = [*map(message, allowances(swap, order.to)), message(order) | {"value": hex(swap.value)}]
    sent = [each | {"from": wallet.address} for each in (held, *calls, held)]
    [block] = wallet.ask("eth_simulateV1", {"blockStateCalls": [{"calls": sent}]})
    errors = [each.get("error") for each in block["calls"]]
    assert not any(errors), errors
    before, after = (int(block["calls"][at]["returnData"], 16) for at in (0, -1))
    return after - before


def floored(wallet, route, swap, slippage_bps=30):
    return replace(swap, floor=quote(wallet, route, swap) * (10_000 - slippage_bps) // 10_000)


def trade(wallet, route, swap, **allowed):
    """Approve and swap. The result is the swap's receipt."""
    order = route(swap)
    for each in allowances(swap, order.to, **allowed):
        wallet.send(each)
    return wallet.mine(order, value=swap.value)
