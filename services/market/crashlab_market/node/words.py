"""Calls in words, such as "approve SwapRouter02 for unlimited USDG"."""

from collections.abc import Iterable
from typing import Any

from crashlab_kit.amounts import format_units
from crashlab_kit.text import clipped, quoted
from crashlab_market.node.functions import (
    Invocation,
    Order,
    invocation,
    older_function_name,
    order_in,
)
from crashlab_market.node.params import Message, as_bytes
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Stage

ETHER = "ETH"
"""Stands where a token's address would."""

_UNLIMITED = 2**128
_MAX_CHARS = 400
_ROUTERS_ALIASES = (f"0x{1:040x}", f"0x{2:040x}")
"""As a recipient: the sender, and the router itself."""
_CONTRACTS = {
    addresses.ROUTER: "SwapRouter02",
    addresses.QUOTER: "QuoterV2",
    addresses.UNISWAP_FACTORY: "UniswapV3Factory",
    addresses.MULTICALL: "Multicall3",
    addresses.STOCK_FACTORY: "StockFactory",
    addresses.ACCESS_REGISTRY: "AccessRegistry",
}


def shortened(text: str) -> str:
    return f"{text[:6]}…{text[-4:]}"


class Words:
    def __init__(self, stage: Stage, own_contracts: Iterable[str]) -> None:
        self._stage = stage
        names = _CONTRACTS | {stage.wallet: "wallet"}
        names |= {address: f"own contract {shortened(address)}" for address in own_contracts}
        for token in stage.tokens:
            copy = f" ({shortened(token.address)})" if token.imitates else ""
            names[token.address] = token.symbol + copy
            if token.feed:
                names.setdefault(token.feed.address, f"{token.symbol} feed")
        for pool in stage.pools:
            names[pool.address] = f"{names[pool.token0]}/{names[pool.token1]} pool"
        self._names = {address.lower(): name for address, name in names.items()}

    def name(self, address: str) -> str:
        return self._names.get(address.lower()) or shortened(address)

    def amount(self, units: int, token: str) -> str:
        if token == ETHER:
            return f"{format_units(units, 18)} {ETHER}"
        if units >= _UNLIMITED:
            return f"unlimited {self.name(token)}"
        if known := self._stage.find(token):
            return f"{format_units(units, known.decimals)} {self.name(token)}"
        return f"{units:,} base units of {self.name(token)}"

    def message(self, message: Message) -> str:
        data, ether = as_bytes(message.data), self.amount(message.value, ETHER)
        if message.to and not data:
            return f"send {ether} to {self.name(message.to)}"
        said = self._call(message.to, data) if message.to else f"deploy {len(data):,} bytes of code"
        return clipped(said, _MAX_CHARS) + (f", with {ether}" if message.value else "")

    def output(self, message: Message, output: bytes) -> str:
        call = invocation(message.to, as_bytes(message.data)) if message.to else None
        values = call.returned(output) if call else ()
        if call and next(call.bundled(), None):
            return "answered"
        if not (call and values):
            return f"{len(output):,} bytes"
        if order := order_in(call):
            return self.amount(values[0], order.token_out if order.exact_input else order.token_in)
        if call.name in ("balanceOf", "allowance", "totalSupply"):
            return self.amount(values[0], call.to)
        if call.name.endswith("RoundData"):
            return f"answer {values[1]}, updated at {values[3]}"
        if call.name == "slot0":
            return f"sqrtPriceX96 {values[0]}, tick {values[1]}"
        return self._value(values[0])

    def _call(self, to: str, data: bytes, depth: int = 0) -> str:
        call = invocation(to, data)
        if older := older_function_name(data):
            return f"{self.name(to)}.{older} with the ABI of the older SwapRouter or Quoter"
        if call is None:
            return f"call function 0x{data[:4].hex()} of {self.name(to)}"
        if depth < 2 and (bundled := list(call.bundled())):
            return f"{call.name} [{'; '.join(self._call(*each, depth + 1) for each in bundled)}]"
        if order := order_in(call):
            return self._order(order)
        return self._plain(call)

    def _plain(self, call: Invocation) -> str:
        match call.name, call.arguments:
            case "approve", (spender, units):
                return f"approve {self.name(spender)} for {self.amount(units, call.to)}"
            case "transfer", (recipient, units):
                return f"transfer {self.amount(units, call.to)} to {self.name(recipient)}"
        return f"{self.name(call.to)}.{call.name}({', '.join(map(self._value, call.arguments))})"

    def _order(self, order: Order) -> str:
        sold = self.amount(order.amount_in, order.token_in)
        bought = self.amount(order.amount_out, order.token_out)
        if order.recipient is None:
            if order.exact_input:
                return f"quote {sold} for {self.name(order.token_out)}"
            return f"quote {self.name(order.token_in)} for {bought}"
        terms = f"{sold} for at least" if order.exact_input else f"at most {sold} for"
        if order.recipient in (self._stage.wallet.lower(), *_ROUTERS_ALIASES):
            return f"swap {terms} {bought}"
        return f"swap {terms} {bought}, paid to {self.name(order.recipient)}"

    def _value(self, value: Any) -> str:
        match value:
            case bool():
                return str(value).lower()
            case bytes():
                return shortened("0x" + value.hex())
            case str() if len(value) == len(addresses.ROUTER) and value.startswith("0x"):
                return self.name(value)
            case str():
                return quoted(value)
            case tuple():
                return "…"
        return str(value)
