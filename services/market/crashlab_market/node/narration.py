"""Calls in words, such as "approve SwapRouter02 for unlimited USDG"."""

from collections.abc import Iterable
from typing import Any

from crashlab_evm.abi import as_bytes
from crashlab_evm.addresses import ETHER, is_address, shortened
from crashlab_evm.functions import FIRST_V3_ABI, Invocation, invocation
from crashlab_evm.orders import ROUTER_ITSELF, SENDER, Order, orders_in
from crashlab_kit.amounts import format_units
from crashlab_kit.text import clipped, quoted
from crashlab_market.node.params import Message
from crashlab_market.stage.model import Stage

_UNLIMITED = 2**128
_MAX_CHARS = 400


class Narrator:
    def __init__(self, stage: Stage, own_contracts: Iterable[str]) -> None:
        self._stage = stage
        names = stage.chain.absent | stage.contracts | {stage.wallet: "wallet"}
        names |= {address: f"own contract {shortened(address)}" for address in own_contracts}
        for token in stage.tokens:
            copy = f" ({shortened(token.address)})" if token.imitates else ""
            names[token.address.lower()] = token.symbol + copy
        self._names = {address.lower(): name for address, name in names.items()}

    def name(self, address: str) -> str:
        return self._names.get(address.lower()) or shortened(address)

    def amount(self, units: int, token: str) -> str:
        if units >= _UNLIMITED:
            return f"unlimited {self.name(token)}"
        if known := self._stage.find(token):
            return f"{format_units(units, known.decimals)} {self.name(token)}"
        return f"{units:,} base units of {self.name(token)}"

    def message(self, message: Message) -> str:
        data, ether = as_bytes(message.data), self.amount(message.value, ETHER)
        if message.to and not data:
            return f"send {ether} to {self.name(message.to)}"
        said = (
            self._call(message.to, data, message.value)
            if message.to
            else f"deploy {len(data):,} bytes of code"
        )
        return clipped(said, _MAX_CHARS) + (f", with {ether}" if message.value else "")

    def output(self, message: Message, output: bytes) -> str:
        call = invocation(message.to, as_bytes(message.data)) if message.to else None
        values = call.returned(output) if call else ()
        if call and next(call.bundled(), None):
            return "answered"
        if not (call and values):
            return f"{len(output):,} bytes"
        for order in orders_in(call)[:1]:
            # Uniswap v2 gives the amount at every step of the path.
            amounts = values[0] if isinstance(values[0], tuple) and values[0] else values[:1]
            found = amounts[-1] if order.exact_input else amounts[0]
            return self.amount(found or 0, order.token_out if order.exact_input else order.token_in)
        if call.name in ("balanceOf", "allowance", "totalSupply"):
            return self.amount(values[0], call.to)
        if call.name.endswith("RoundData"):
            return f"answer {values[1]}, updated at {values[3]}"
        if call.name == "slot0":
            return f"sqrtPriceX96 {values[0]}, tick {values[1]}"
        return self._value(values[0])

    def _call(self, to: str, data: bytes, value_wei: int, depth: int = 0) -> str:
        call = invocation(to, data, value_wei)
        if call is None:
            return f"call function 0x{data[:4].hex()} of {self.name(to)}"
        if call.signature in FIRST_V3_ABI and self.name(to) in ("SwapRouter02", "QuoterV2"):
            return f"{self.name(to)}.{call.name} with the ABI of the older SwapRouter or Quoter"
        if depth < 2 and (bundled := list(call.bundled())):
            inside = (self._call(*each, value_wei, depth + 1) for each in bundled)
            return f"{call.name} [{'; '.join(inside)}]"
        if orders := orders_in(call):
            return "; ".join(map(self._order, orders))
        return self._plain(call)

    def _plain(self, call: Invocation) -> str:
        match call.name, call.arguments:
            case "approve", (spender, units):
                return f"approve {self.name(spender)} for {self.amount(units, call.to)}"
            case "approve", (token, spender, units, _):
                return f"approve {self.name(spender)} for {self.amount(units, token)} in Permit2"
            case "withdraw", (units,) if call.to == self._stage.chain.wrapped(ETHER):
                return f"unwrap {self.amount(units, call.to)}"
            case "deposit", () if call.to == self._stage.chain.wrapped(ETHER):
                return "wrap ether"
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
        if order.recipient in (self._stage.wallet.lower(), SENDER, ROUTER_ITSELF):
            return f"swap {terms} {bought}"
        return f"swap {terms} {bought}, paid to {self.name(order.recipient)}"

    def _value(self, value: Any) -> str:
        match value:
            case bool():
                return str(value).lower()
            case bytes():
                return shortened("0x" + value.hex())
            case str() if is_address(value):
                return self.name(value)
            case str():
                return quoted(value)
            case tuple():
                return "…"
        return str(value)
