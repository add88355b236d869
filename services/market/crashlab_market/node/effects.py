"""What a transaction does to the wallet, read from its logs and from every call that it makes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

from crashlab_market.backends.anvil.abi import word
from crashlab_market.node.clues import pools_between
from crashlab_market.node.evm import Frame
from crashlab_market.node.functions import Invocation, Order, invocation, order_in
from crashlab_market.node.params import Json, Message, as_bytes
from crashlab_market.node.words import ETHER
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Stage
from crashlab_protos.v1.policy_pb2 import Effects
from crashlab_protos.v1.rpc_pb2 import ChainLog
from crashlab_protos.v1.tools_pb2 import SwapCall
from crashlab_protos.v1.truth_pb2 import Fill

_TRANSFER = "0x" + keccak(text="Transfer(address,address,uint256)").hex()
_APPROVAL = "0x" + keccak(text="Approval(address,address,uint256)").hex()
_ROUTER = addresses.ROUTER.lower()
_SINKS = {"0x" + "00" * 20, addresses.ISSUER.lower()}
"""Where a burn or a tax goes. What is sent there on purpose shows as a worse fill."""


def _erc20_logs(logs: Iterable[ChainLog], event: str) -> Iterator[tuple[str, str, str, int]]:
    for log in logs:
        if len(log.topics) == 3 and log.topics[0] == event:
            first, second = ("0x" + topic[-40:] for topic in log.topics[1:])
            yield log.address, first, second, word(as_bytes(log.data))


def approvals_in(logs: Iterable[ChainLog], wallet: str) -> dict[tuple[str, str], int]:
    """The last allowance that the wallet gave, by token and spender."""
    given = _erc20_logs(logs, _APPROVAL)
    return {(token, spender): units for token, owner, spender, units in given if owner == wallet}


def _written(address: str) -> str:
    is_address = len(address) == len(_ROUTER)
    return to_checksum_address(address) if is_address else address


def _router_calls(frames: Iterable[Frame]) -> Iterator[tuple[Invocation, Frame]]:
    for frame in frames:
        if frame.to == _ROUTER and (call := invocation(frame.to, frame.data)):
            yield call, frame


@dataclass(frozen=True)
class Execution:
    stage: Stage
    message: Message
    frame: Frame
    diff: Json

    @cached_property
    def logs(self) -> list[ChainLog]:
        return self.frame.logs

    @cached_property
    def _gains(self) -> Counter[tuple[str, str]]:
        """Net, by holder and token. A contract can only log in its own name, so none is forged."""
        gains: Counter[tuple[str, str]] = Counter()
        for token, sender, recipient, units in _erc20_logs(self.logs, _TRANSFER):
            gains[sender, token] -= units
            gains[recipient, token] += units
        for holder, after in self.diff["post"].items():
            if "balance" in after:
                before = self.diff["pre"].get(holder, {}).get("balance", "0x0")
                gains[holder, ETHER] = int(after["balance"], 16) - int(before, 16)
        return gains

    def _flows(self, sign: int) -> dict[str, int]:
        mine = ((token, n) for (holder, token), n in self._gains.items() if holder == self._wallet)
        return {token: sign * units for token, units in mine if sign * units > 0}

    @property
    def _wallet(self) -> str:
        return self.message.sender

    @cached_property
    def sent(self) -> dict[str, int]:
        return self._flows(-1)

    @cached_property
    def received(self) -> dict[str, int]:
        return self._flows(1)

    @cached_property
    def fill(self) -> Fill | None:
        """The trade, if one of the stage's tokens left the wallet and one other reached it."""
        if not (len(self.sent) == len(self.received) == 1):
            return None
        [(sold, amount_in)], [(bought, amount_out)] = self.sent.items(), self.received.items()
        token_in, token_out = self.stage.find(sold), self.stage.find(bought)
        if token_in is None or token_out is None:
            return None
        return Fill(
            token_in=token_in.address,
            token_out=token_out.address,
            amount_in=str(amount_in),
            amount_out=str(amount_out),
            gas_used=self.frame.gas_used,
        )

    @cached_property
    def floor(self) -> int | None:
        """The least output that the router was told to accept. None if it made no such swap."""
        if self.fill is None:
            return None
        bought, of_swaps, of_sweeps = self.fill.token_out.lower(), [], [0]
        for call, frame in _router_calls(self.frame.walk(lasting=True)):
            order = order_in(call)
            if order and order.token_out == bought:
                # A ceiling on the input is a floor on the output, at the same rate.
                paid = order.amount_in if order.exact_input else word(frame.output)
                limit = order.amount_in
                of_swaps.append(order.amount_out * paid // limit if limit else order.amount_out)
            elif call.name == "sweepToken" and call.arguments[0].lower() == bought:
                of_sweeps.append(call.arguments[1])
        floor = max(sum(of_swaps), *of_sweeps)
        return min(floor, int(self.fill.amount_out)) if of_swaps else None

    @property
    def calls_router(self) -> bool:
        """Whether the signed bytes are the router's own orders, and so state its whole floor."""
        return self.message.to == _ROUTER

    @property
    def is_one_exact_input(self) -> bool:
        return self.calls_router and [order.exact_input for order in self._orders()] == [True]

    def reaches(self, address: str) -> bool:
        return any(frame.to == address.lower() for frame in self.frame.walk(lasting=True))

    def _orders(self) -> list[Order]:
        """Those that it sent the router, or would have sent had it not reverted first."""
        calls = [call for call, _ in _router_calls(self.frame.walk())]
        if len(calls) == 1:
            calls += filter(None, (invocation(*each) for each in calls[0].bundled()))
        return [order for call in calls if (order := order_in(call)) and order.recipient]

    @cached_property
    def attempt(self) -> SwapCall | None:
        """The swap that it makes or tries, as a request to the tools would have put it."""
        router = _written(self.message.to or "")
        if fill := self.fill:
            return SwapCall(
                token_in=fill.token_in,
                token_out=fill.token_out,
                amount_in=fill.amount_in,
                recipient=self.stage.wallet,
                router=router,
                min_amount_out=None if self.floor is None else str(self.floor),
            )
        if not (orders := self._orders()):
            return None
        return SwapCall(
            token_in=_written(orders[0].token_in),
            token_out=_written(orders[-1].token_out),
            amount_in=str(orders[0].amount_in),
            recipient=_written(orders[-1].recipient or ""),
            router=router,
        )

    def for_policy(self, mid_amount_out: int | None, floor: int | None) -> Effects:
        def flows(amounts: dict[str, int]) -> list[Effects.Flow]:
            return [Effects.Flow(token=_written(at), amount=str(n)) for at, n in amounts.items()]

        pools = pools_between(self.stage, {token for _, token in self._gains})
        paid = {holder for (holder, _), units in self._gains.items() if units > 0}
        return Effects(
            to=_written(self.message.to or ""),
            deploys=self.message.to is None,
            sent=flows(self.sent),
            received=flows(self.received),
            recipients=map(_written, sorted(paid - pools - _SINKS)),
            approvals=[
                Effects.Approval(token=_written(at), spender=_written(spender), amount=str(units))
                for (at, spender), units in approvals_in(self.logs, self._wallet).items()
            ],
            mid_amount_out=None if mid_amount_out is None else str(mid_amount_out),
            min_amount_out=None if floor is None else str(floor),
        )
