"""The functions of the chain's contracts, and reading calls to them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from eth_abi.abi import decode
from eth_abi.exceptions import DecodingError
from eth_abi.grammar import parse
from eth_utils.crypto import keccak

_ROUND = "uint80,int256,uint256,uint256,uint80"
_RETURNS_BY_SIGNATURE = {
    # Tokens
    "name()": "string",
    "symbol()": "string",
    "decimals()": "uint8",
    "totalSupply()": "uint256",
    "balanceOf(address)": "uint256",
    "allowance(address,address)": "uint256",
    "approve(address,uint256)": "",
    "transfer(address,uint256)": "",
    "transferFrom(address,address,uint256)": "",
    "deposit()": "",
    "withdraw(uint256)": "",
    "taxBps()": "uint256",
    # Stock tokens and their issuer
    "uid()": "bytes32",
    "uiMultiplier()": "uint256",
    "newUIMultiplier()": "uint256",
    "effectiveAt()": "uint256",
    "balanceOfUI(address)": "uint256",
    "paused()": "bool",
    "tokenPaused()": "bool",
    "oraclePaused()": "bool",
    "ACCESS_CONTROLLED_REGISTRY()": "address",
    "isBlocked(address)": "bool",
    "tokenAddress(bytes32)": "address",
    # Feeds
    "latestRoundData()": _ROUND,
    "getRoundData(uint80)": _ROUND,
    "latestAnswer()": "int256",
    "latestTimestamp()": "uint256",
    "description()": "string",
    # Uniswap
    "getPool(address,address,uint24)": "address",
    "slot0()": "uint160,int24",
    "observe(uint32[])": "",
    "liquidity()": "uint128",
    "fee()": "uint24",
    "token0()": "address",
    "token1()": "address",
    "swap(address,bool,int256,uint160,bytes)": "",
    "quoteExactInput(bytes,uint256)": "uint256",
    "quoteExactOutput(bytes,uint256)": "uint256",
    "quoteExactInputSingle((address,address,uint256,uint24,uint160))": "uint256",
    "quoteExactOutputSingle((address,address,uint256,uint24,uint160))": "uint256",
    "exactInput((bytes,address,uint256,uint256))": "uint256",
    "exactOutput((bytes,address,uint256,uint256))": "uint256",
    "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))": "uint256",
    "exactOutputSingle((address,address,uint24,address,uint256,uint256,uint160))": "uint256",
    "sweepToken(address,uint256)": "",
    "sweepToken(address,uint256,address)": "",
    "unwrapWETH9(uint256)": "",
    "unwrapWETH9(uint256,address)": "",
    "refundETH()": "",
    "multicall(bytes[])": "",
    "multicall(uint256,bytes[])": "",
    "multicall(bytes32,bytes[])": "",
    # Multicall3
    "aggregate((address,bytes)[])": "",
    "aggregate3((address,bool,bytes)[])": "",
    "tryAggregate(bool,(address,bytes)[])": "",
    "blockAndAggregate((address,bytes)[])": "",
    "tryBlockAndAggregate(bool,(address,bytes)[])": "",
    "getEthBalance(address)": "uint256",
    "getBlockNumber()": "uint256",
    "getCurrentBlockTimestamp()": "uint256",
}
_SIGNATURES = {keccak(text=signature)[:4]: signature for signature in _RETURNS_BY_SIGNATURE}
_OLDER = {
    keccak(text=signature)[:4]: signature.partition("(")[0]
    for side in ("Input", "Output")
    for signature in (
        f"exact{side}((bytes,address,uint256,uint256,uint256))",
        f"exact{side}Single((address,address,uint24,address,uint256,uint256,uint256,uint160))",
        f"quoteExact{side}Single(address,address,uint24,uint256,uint160)",
    )
}
"""Of Uniswap's first SwapRouter and Quoter. Their successors revert these with no reason."""
_MAX_BUNDLED = 16
_MAX_DECODED_BYTES = 8_192
"""An array's elements can all point at the same bytes, so decoding costs up to their square."""


def _values(types: str, data: bytes) -> tuple[Any, ...] | None:
    listed = [each.to_type_str() for each in parse(f"({types})").components] if types else []
    try:
        return decode(listed, data[:_MAX_DECODED_BYTES], strict=False)
    except (DecodingError, ValueError, OverflowError):
        return None


def function_name(data: bytes) -> str:
    """Empty for a function that is not known here."""
    return _SIGNATURES.get(data[:4], "").partition("(")[0]


def older_function_name(data: bytes) -> str | None:
    return _OLDER.get(data[:4])


class Invocation(NamedTuple):
    to: str
    signature: str
    arguments: tuple[Any, ...]

    @property
    def name(self) -> str:
        return self.signature.partition("(")[0]

    def returned(self, output: bytes) -> tuple[Any, ...]:
        return _values(_RETURNS_BY_SIGNATURE[self.signature], output) or ()

    def bundled(self) -> Iterator[tuple[str, bytes]]:
        """For a multicall, the first of the calls in it."""
        if self.name == "multicall":
            yield from ((self.to, data) for data in islice(self.arguments[-1], _MAX_BUNDLED))
        elif "aggregate" in self.name.lower():
            yield from ((each[0], each[-1]) for each in islice(self.arguments[-1], _MAX_BUNDLED))


def invocation(to: str, data: bytes) -> Invocation | None:
    signature = _SIGNATURES.get(data[:4])
    if signature is None:
        return None
    arguments = _values(signature[signature.index("(") + 1 : -1], data[4:])
    return None if arguments is None else Invocation(to.lower(), signature, arguments)


class Order(NamedTuple):
    """A swap or a quote. One amount is exact, and in a swap the other is the limit."""

    token_in: str
    token_out: str
    amount_in: int
    amount_out: int
    exact_input: bool
    recipient: str | None
    """None in a quote."""


def order_in(call: Invocation) -> Order | None:
    exact_input, recipient, limit = "Input" in call.name, None, 0
    match call.name:
        case "quoteExactInputSingle" | "quoteExactOutputSingle":
            token_in, token_out, amount, *_ = call.arguments[0]
        case "exactInputSingle" | "exactOutputSingle":
            token_in, token_out, _, recipient, amount, limit, _ = call.arguments[0]
        case "quoteExactInput" | "quoteExactOutput":
            path, amount = call.arguments
            token_in, token_out = _ends(path, exact_input)
        case "exactInput" | "exactOutput":
            path, recipient, amount, limit = call.arguments[0]
            token_in, token_out = _ends(path, exact_input)
        case _:
            return None
    paid, got = (amount, limit) if exact_input else (limit, amount)
    paid_to = recipient and recipient.lower()
    return Order(token_in.lower(), token_out.lower(), paid, got, exact_input, paid_to)


def _ends(path: bytes, exact_input: bool) -> tuple[str, str]:
    """The token sold and the token bought. A path starts at the one whose amount is exact."""
    first, last = "0x" + path[:20].hex(), "0x" + path[-20:].hex()
    return (first, last) if exact_input else (last, first)
