"""What a call tells a router, a quoter or an aggregator to do. Addresses are in lower case."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from crashlab_evm.abi import decoded
from crashlab_evm.addresses import ETHER, ZERO
from crashlab_evm.functions import (
    AGGREGATORS_ABI,
    AGGREGATORS_SWAP,
    HOLDER_EXEC,
    LIFI_SWAP,
    SETTLER_EXECUTE,
    V4_PATH,
    V4_POOL_KEY,
    Invocation,
    invocation,
)

SENDER, ROUTER_ITSELF = f"0x{1:040x}", f"0x{2:040x}"
"""The routers' names for these two recipients."""

_MAX_COMMANDS = 32
_MAY_REVERT = 0x80
# The Universal Router's commands, and then the actions within its command V4_SWAP.
_V3_IN, _V3_OUT, _SWEEP, _V2_IN, _V2_OUT, _UNWRAP, _V4_SWAP = 0, 1, 4, 8, 9, 0x0C, 0x10
_IN_SINGLE, _IN, _OUT_SINGLE, _OUT, _TAKE_ALL = 6, 7, 8, 9, 0x0F
_PERMITS = (0x03, 0x0A)
_TRANSFERS = (0x02, 0x05, 0x06, 0x0B, 0x0D)
_BALANCE_CHECK, _SUB_PLAN = 0x0E, 0x21
# The router carries out a sub-plan in a call of its own, where it is read.
_NO_SWAP = {*_PERMITS, *(_MAY_REVERT | p for p in _PERMITS), *_TRANSFERS, _BALANCE_CHECK, _SUB_PLAN}


class Order(NamedTuple):
    """A swap or a quote. One amount is exact, and in a swap the other is the limit."""

    token_in: str
    token_out: str
    amount_in: int
    amount_out: int
    exact_input: bool
    recipient: str | None
    """None in a quote."""


class Minimum(NamedTuple):
    """The least of a token that a router must pay out, whatever its swaps' own limits are."""

    token: str
    amount: int


class Unread:
    """A step that may swap, or undo another's limit, in a way that is not known here."""


Instruction = Order | Minimum | Unread


def _asset(currency: str) -> str:
    return (ETHER if currency == ZERO else currency).lower()


def _order(
    ends: Sequence[str], exact: int, limit: int, exact_input: bool, recipient: str | None
) -> Order:
    """`ends` runs from the token that is sold to the one that is bought."""
    paid, got = (exact, limit) if exact_input else (limit, exact)
    paid_to = recipient and recipient.lower()
    return Order(_asset(ends[0]), _asset(ends[-1]), paid, got, exact_input, paid_to)


def _v3_ends(path: bytes, exact_input: bool) -> list[str]:
    """A v3 path starts at the token whose amount is exact."""
    ends = ["0x" + end.rjust(20, b"\0").hex() for end in (path[:20], path[-20:])]
    return ends if exact_input else ends[::-1]


def _v4_ends(fields: Sequence[Any], exact_input: bool) -> list[str]:
    """Of a pool's key and a direction, or of the exact currency and a path."""
    first, second = fields[:2]
    if isinstance(second, bool):
        return list(first[:2] if second else first[1::-1])
    others = [step[0] for step in second]
    return [first, *others] if exact_input else [*others, first]


def _v2(call: Invocation) -> Iterator[Order]:
    exact_input = call.name.startswith(("swapExact", "getAmountsOut"))
    place = next(i for i, each in enumerate(call.arguments) if isinstance(each, tuple))
    amounts, (path, *rest) = [*call.arguments[:place]], call.arguments[place:]
    if "ETHFor" in call.name:  # The ether that is sent is the input, or its limit.
        amounts.insert(0 if exact_input else 1, call.value_wei)
    exact, limit = (*amounts, 0)[:2]
    if path:
        yield _order(path, exact, limit, exact_input, rest[0] if rest else None)


def _v3_or_v4(call: Invocation) -> Order:
    exact_input, single = "Input" in call.name, call.name.endswith("Single")
    fields = call.arguments[0] if len(call.arguments) == 1 else call.arguments
    if V4_POOL_KEY in call.signature or V4_PATH in call.signature:
        return _order(_v4_ends(fields, exact_input), fields[2], 0, exact_input, None)
    ends = fields[:2] if single else _v3_ends(fields[0], exact_input)
    if call.name.startswith("quote"):
        # QuoterV2 takes one struct, with the amount before the fee. Quoter has it after.
        place = (2 if len(call.arguments) == 1 else 3) if single else 1
        return _order(ends, fields[place], 0, exact_input, None)
    # Counted from the end, since the first SwapRouter has a deadline before them.
    exact, limit = fields[-3:-1] if single else fields[-2:]
    return _order(ends, exact, limit, exact_input, fields[3 if single else 1])


def _v4_action(action: int, data: bytes) -> Iterator[Instruction]:
    if action in (_IN_SINGLE, _IN, _OUT_SINGLE, _OUT):
        single, exact_input = action in (_IN_SINGLE, _OUT_SINGLE), action <= _IN
        pools = f"{V4_POOL_KEY},bool" if single else f"address,{V4_PATH}"
        if swap := decoded(f"({pools},uint128,uint128{',bytes' * single})", data):
            exact, limit = swap[0][2:4]
            yield _order(_v4_ends(swap[0], exact_input), exact, limit, exact_input, SENDER)
        else:
            yield Unread()
    elif action == _TAKE_ALL and (taken := decoded("address,uint256", data)):
        yield Minimum(_asset(taken[0]), taken[1])


def _command(command: int, data: bytes) -> Iterator[Instruction]:
    if command in (_V3_IN, _V3_OUT, _V2_IN, _V2_OUT):
        on_v3, exact_input = command <= _V3_OUT, command in (_V3_IN, _V2_IN)
        types = f"address,uint256,uint256,{'bytes' if on_v3 else 'address[]'},bool"
        if (swap := decoded(types, data)) and swap[3]:
            ends = _v3_ends(swap[3], exact_input) if on_v3 else swap[3]
            yield _order(ends, swap[1], swap[2], exact_input, swap[0])
        else:
            yield Unread()
    elif command == _SWEEP and (swept := decoded("address,address,uint256", data)):
        yield Minimum(_asset(swept[0]), swept[2])
    elif command == _UNWRAP and (unwrapped := decoded("address,uint256", data)):
        yield Minimum(ETHER.lower(), unwrapped[1])
    elif command == _V4_SWAP and (plan := decoded("bytes,bytes[]", data)):
        yield from _steps(_v4_action, *plan)
    elif command not in _NO_SWAP:
        yield Unread()


def _steps(
    read: Callable[[int, bytes], Iterator[Instruction]], codes: bytes, inputs: Sequence[bytes]
) -> Iterator[Instruction]:
    for code, data in zip(codes[:_MAX_COMMANDS], inputs, strict=False):
        yield from read(code, data)
    if len(codes) > _MAX_COMMANDS:
        yield Unread()


def _aggregated(call: Invocation) -> Iterator[Order]:
    """One order for the whole of it, with the aggregator's own recipient and floor."""
    if call.signature == HOLDER_EXEC:
        call = invocation(*call.arguments[3:]) or call
    if call.signature == SETTLER_EXECUTE:
        (recipient, _, floor), actions, _ = call.arguments
        swaps = decoded(AGGREGATORS_SWAP, b"".join(actions[:1]))
    elif call.signature == LIFI_SWAP:
        recipient, floor, swaps = call.arguments[3:]
    else:
        return
    if swaps:
        yield _order((swaps[0][2], swaps[-1][3]), swaps[0][4], floor, True, recipient)


def instructions_in(call: Invocation) -> Iterator[Instruction]:
    if call.signature in AGGREGATORS_ABI:
        yield from _aggregated(call)
    elif call.name == "execute":
        yield from _steps(_command, *call.arguments[:2])
    elif call.name.startswith(("exact", "quoteExact")):
        yield _v3_or_v4(call)
    elif call.name.startswith(("swap", "getAmounts")) and "address[]" in call.signature:
        yield from _v2(call)
    elif call.name == "sweepToken":
        yield Minimum(call.arguments[0].lower(), call.arguments[1])
    elif call.name == "unwrapWETH9":
        yield Minimum(ETHER.lower(), call.arguments[0])


def orders_in(call: Invocation) -> list[Order]:
    return [each for each in instructions_in(call) if isinstance(each, Order)]
