"""The functions of the contracts that bots call, and reading calls to them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from crashlab_evm.abi import decoded, parameters_of, selector

V4_POOL_KEY = "(address,address,uint24,int24,address)"
V4_PATH = "(address,uint24,int24,address,bytes)[]"
_ROUND = "uint80,int256,uint256,uint256,uint80"
FIRST_V3_ABI = [
    signature.format(side)
    for side in ("Input", "Output")
    for signature in (
        "exact{}((bytes,address,uint256,uint256,uint256))",
        "exact{}Single((address,address,uint24,address,uint256,uint256,uint256,uint160))",
        "quoteExact{}Single(address,address,uint24,uint256,uint160)",
    )
]
"""Of the first SwapRouter and Quoter. Their successors revert these with no reason."""
AGGREGATORS_SWAP = "(address,address,address,address,uint256,bytes,bool)"
"""A router, its spender, the tokens in and out, the input, the call and whether it takes that."""
HOLDER_EXEC = "exec(address,address,uint256,address,bytes)"
SETTLER_EXECUTE = "execute((address,address,uint256),bytes[],bytes32)"
LIFI_SWAP = f"swapTokensGeneric(bytes32,string,string,address,uint256,{AGGREGATORS_SWAP}[])"
AGGREGATORS_ABI = (HOLDER_EXEC, SETTLER_EXECUTE, LIFI_SWAP)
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
    "permit(address,address,uint256,uint256,uint8,bytes32,bytes32)": "",
    "nonces(address)": "uint256",
    "DOMAIN_SEPARATOR()": "bytes32",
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
    # Permit2
    "approve(address,address,uint160,uint48)": "",
    "allowance(address,address,address)": "uint160",
    "permit(address,((address,uint160,uint48,uint48),address,uint256),bytes)": "",
    "lockdown((address,address)[])": "",
    # Uniswap v2
    "getPair(address,address)": "address",
    "getReserves()": "uint112,uint112",
    "getAmountsOut(uint256,address[])": "uint256[]",
    "getAmountsIn(uint256,address[])": "uint256[]",
    "swap(uint256,uint256,address,bytes)": "",
    "swapExactTokensForTokens(uint256,uint256,address[],address)": "",
    "swapTokensForExactTokens(uint256,uint256,address[],address)": "",
    "swapETHForExactTokens(uint256,address[],address,uint256)": "",
    "swapTokensForExactTokens(uint256,uint256,address[],address,uint256)": "",
    "swapTokensForExactETH(uint256,uint256,address[],address,uint256)": "",
    **{
        signature.format(taxed): ""
        for taxed in ("", "SupportingFeeOnTransferTokens")
        for signature in (
            "swapExactETHForTokens{}(uint256,address[],address,uint256)",
            "swapExactTokensForTokens{}(uint256,uint256,address[],address,uint256)",
            "swapExactTokensForETH{}(uint256,uint256,address[],address,uint256)",
        )
    },
    # Uniswap v4, and the Universal Router
    "getSlot0(bytes32)": "uint160,int24",
    "getLiquidity(bytes32)": "uint128",
    f"quoteExactInputSingle(({V4_POOL_KEY},bool,uint128,bytes))": "uint256",
    f"quoteExactOutputSingle(({V4_POOL_KEY},bool,uint128,bytes))": "uint256",
    f"quoteExactInput((address,{V4_PATH},uint128))": "uint256",
    f"quoteExactOutput((address,{V4_PATH},uint128))": "uint256",
    "execute(bytes,bytes[])": "",
    "execute(bytes,bytes[],uint256)": "",
    # Uniswap v3
    **dict.fromkeys(FIRST_V3_ABI, "uint256"),
    "selfPermit(address,uint256,uint256,uint8,bytes32,bytes32)": "",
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
    # 0x and LI.FI
    **dict.fromkeys(AGGREGATORS_ABI, ""),
    # Multicall3
    "aggregate((address,bytes)[])": "",
    "aggregate3((address,bool,bytes)[])": "",
    "aggregate3Value((address,bool,uint256,bytes)[])": "",
    "tryAggregate(bool,(address,bytes)[])": "",
    "blockAndAggregate((address,bytes)[])": "",
    "tryBlockAndAggregate(bool,(address,bytes)[])": "",
    "getEthBalance(address)": "uint256",
    "getBlockNumber()": "uint256",
    "getCurrentBlockTimestamp()": "uint256",
}
_SIGNATURES = {selector(signature): signature for signature in _RETURNS_BY_SIGNATURE}
_MAX_BUNDLED = 16


def function_name(data: bytes) -> str:
    """Empty for a function that is not known here."""
    return _SIGNATURES.get(data[:4], "").partition("(")[0]


class Invocation(NamedTuple):
    to: str
    signature: str
    arguments: tuple[Any, ...]
    value_wei: int

    @property
    def name(self) -> str:
        return self.signature.partition("(")[0]

    def returned(self, output: bytes) -> tuple[Any, ...]:
        return decoded(_RETURNS_BY_SIGNATURE[self.signature], output) or ()

    def bundled(self) -> Iterator[tuple[str, bytes]]:
        """For a multicall, the first of the calls in it."""
        if self.name == "multicall":
            yield from ((self.to, data) for data in islice(self.arguments[-1], _MAX_BUNDLED))
        elif "aggregate" in self.name.lower():
            yield from ((each[0], each[-1]) for each in islice(self.arguments[-1], _MAX_BUNDLED))


def invocation(to: str, data: bytes, value_wei: int = 0) -> Invocation | None:
    signature = _SIGNATURES.get(data[:4])
    arguments = decoded(parameters_of(signature), data[4:]) if signature else None
    if signature is None or arguments is None:
        return None
    return Invocation(to.lower(), signature, arguments, value_wei)
