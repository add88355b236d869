"""What a transaction does to a wallet, read from its logs and from every call that it makes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from crashlab_evm.abi import as_bytes, topic, word
from crashlab_evm.addresses import ETHER, ZERO, checksummed
from crashlab_evm.allowances import allowances_in
from crashlab_evm.frames import Frame
from crashlab_evm.functions import Invocation, function_name, invocation
from crashlab_evm.orders import Instruction, Minimum, Order, Unread, instructions_in, orders_in
from crashlab_evm.profiles import Profile
from crashlab_protos.v1.policy_pb2 import Effects
from crashlab_protos.v1.rpc_pb2 import ChainLog

TRANSFER = topic("Transfer(address,address,uint256)")
_DEPOSIT, _WITHDRAWAL = topic("Deposit(address,uint256)"), topic("Withdrawal(address,uint256)")
_ETHER = ETHER.lower()
_DUST_WEI = 10**9
"""Less ether than this, sent along with a token, is lost in the gas and counts for nothing."""


class Movement(NamedTuple):
    asset: str
    sender: str
    recipient: str
    amount: int


class Trade(NamedTuple):
    """One asset left the wallet, and one other reached it."""

    token_in: str
    amount_in: int
    token_out: str
    amount_out: int


def _movements(frame: Frame, weth: str) -> Iterator[Movement]:
    """Those of one call. A contract can only log in its own name, so none is forged."""
    if frame.value_wei:
        yield Movement(_ETHER, frame.sender, frame.to, frame.value_wei)
    logs = [log for log in frame.own_logs if log.topics]
    # WETH9 logs no transfer when it wraps or unwraps. Other chains' WETH logs both.
    logs_transfers = any(log.topics[0] == TRANSFER for log in logs)
    for log in logs:
        event, amount = log.topics[0], word(as_bytes(log.data))
        named = ["0x" + each[-40:] for each in log.topics[1:]]
        if event == TRANSFER and len(named) == 2:
            yield Movement(log.address, named[0], named[1], amount)
        elif log.address == weth and len(named) == 1 and not logs_transfers:
            if event == _DEPOSIT:
                yield Movement(weth, ZERO, named[0], amount)
            elif event == _WITHDRAWAL:
                yield Movement(weth, named[0], ZERO, amount)


def _flows(amounts: dict[str, int]) -> list[Effects.Flow]:
    return [Effects.Flow(token=checksummed(at), amount=str(n)) for at, n in amounts.items()]


@dataclass(frozen=True)
class Execution:
    """A traced transaction from a wallet. Addresses are in lower case, but for `effects`."""

    chain: Profile
    frame: Frame
    sinks: frozenset[str] = frozenset()
    """Where taxes go. Like a burn, what is sent there shows as a worse fill, not as a payment."""

    @property
    def wallet(self) -> str:
        return self.frame.sender

    @cached_property
    def logs(self) -> list[ChainLog]:
        return self.frame.logs

    @cached_property
    def _gains(self) -> dict[str, Counter[str]]:
        """Net, by holder and then by asset."""
        gains: dict[str, Counter[str]] = defaultdict(Counter)
        for frame in self.frame.walk(lasting=True):
            for asset, sender, recipient, amount in _movements(frame, self.chain.wrapped(ETHER)):
                gains[sender][asset] -= amount
                gains[recipient][asset] += amount
        own = gains[self.wallet]
        if 0 < self.frame.value_wei < _DUST_WEI and (-own).keys() - {_ETHER}:
            for others in gains.values():
                if others is not own and others[_ETHER] == self.frame.value_wei:
                    own[_ETHER] += others.pop(_ETHER)
        return gains

    @cached_property
    def sent(self) -> dict[str, int]:
        return dict(-self._gains[self.wallet])

    @cached_property
    def received(self) -> dict[str, int]:
        return dict(+self._gains[self.wallet])

    @cached_property
    def payments(self) -> list[Movement]:
        """What every other account ends up with, except the exchanges that trade."""
        return [
            Movement(asset, self.wallet, holder, amount)
            for holder, gains in sorted(self._gains.items())
            if holder not in {self.wallet, ZERO} | self.sinks and not self._is_exchange(holder)
            for asset, amount in (+gains).items()
        ]

    def _is_exchange(self, holder: str) -> bool:
        assets = [*self._gains[holder]]
        if holder == self.chain.wrapped(ETHER):
            return assets == [_ETHER]
        if holder in map(str.lower, self.chain.contracts.pool_manager):
            return True
        return len(assets) == 2 and holder in self.chain.pool_addresses(*assets)

    @cached_property
    def trade(self) -> Trade | None:
        if not (len(self.sent) == len(self.received) == 1):
            return None
        [sold], [bought] = self.sent.items(), self.received.items()
        return Trade(*sold, *bought)

    @property
    def wraps(self) -> bool:
        """Whether all that it does is turn ether into WETH, or back."""
        trade, wrapped = self.trade, self.chain.wrapped
        return trade is not None and wrapped(trade.token_in) == wrapped(trade.token_out)

    @property
    def calls_router(self) -> bool:
        """Whether the signed bytes are a router's own orders, and so state its whole floor."""
        return self.frame.to in self._routers

    @cached_property
    def orders(self) -> list[Order]:
        """Those that it gave a router, or would have given had it not reverted first."""
        if self.frame.to in map(str.lower, self.chain.contracts.aggregators):
            call = invocation(self.frame.to, self.frame.data)
            return orders_in(call) if call else []
        calls = list(self._router_calls(self.frame.walk()))
        if len(calls) == 1:
            bundled = (invocation(*each, calls[0].value_wei) for each in calls[0].bundled())
            calls += filter(None, bundled)
        return [order for call in calls for order in orders_in(call) if order.recipient]

    @cached_property
    def stated_floor(self) -> int | None:
        """The least output that the routers were told to accept. None if that is not plain."""
        if (trade := self.trade) is None:
            return None
        if self.wraps:
            return None if self.orders else trade.amount_out
        wrapped = self.chain.wrapped
        sold, bought = wrapped(trade.token_in), wrapped(trade.token_out)
        told = list(self._instructions())
        if any(isinstance(each, Unread) for each in told) or self._passes_through_the_wallet:
            return None
        orders = [each for each in told if isinstance(each, Order)]
        last = [order for order in orders if wrapped(order.token_out) == bought]
        for_output = [order for order in orders if not order.exact_input]
        sells_it_again = any(wrapped(order.token_in) == bought for order in orders)
        # An exact output of another token has a ceiling that no floor on this one expresses.
        is_plain = all(
            (wrapped(o.token_in), wrapped(o.token_out)) == (sold, bought) for o in for_output
        )
        if not last or sells_it_again or not is_plain:
            return None
        floor = sum(order.amount_out for order in last if order.exact_input)
        floor += self._floor_of_exact_outputs(for_output, orders, trade)
        least = [m.amount for m in told if isinstance(m, Minimum) and wrapped(m.token) == bought]
        # A minimum on the output says nothing of how much an exact output may cost.
        return min(max([floor, *([] if for_output else least)]), trade.amount_out)

    def _instructions(self) -> Iterator[Instruction]:
        for frame in self.frame.walk(lasting=True):
            if frame.to not in self._routers:
                continue
            if call := invocation(frame.to, frame.data, frame.seen_value_wei):
                yield from instructions_in(call)
            elif function_name(frame.data) not in ("", "multicall"):  # Its calls are frames too.
                yield Unread()

    @property
    def _passes_through_the_wallet(self) -> bool:
        """If less of a token came in than it did here, the wallet's own would make up the rest."""
        return any(not n and asset != _ETHER for asset, n in self._gains[self.wallet].items())

    def _floor_of_exact_outputs(self, those: list[Order], every: list[Order], trade: Trade) -> int:
        """A ceiling on the input is a floor on the output, at the same rate."""
        sold = self.chain.wrapped(trade.token_in)
        fixed = sum(
            o.amount_in for o in every if o.exact_input and self.chain.wrapped(o.token_in) == sold
        )
        ceiling = sum(order.amount_in for order in those)
        if trade.token_in == _ETHER:  # No order can spend more ether than was sent with it.
            ceiling = min(ceiling, self.frame.value_wei - fixed)
        paid = max(0, trade.amount_in - fixed)
        return sum(order.amount_out for order in those) * paid // ceiling if ceiling > 0 else 0

    @cached_property
    def _routers(self) -> set[str]:
        return {address.lower() for address in self.chain.contracts.routers}

    def _router_calls(self, frames: Iterable[Frame]) -> Iterator[Invocation]:
        for frame in frames:
            if frame.to in self._routers and (
                call := invocation(frame.to, frame.data, frame.seen_value_wei)
            ):
                yield call

    def effects(self) -> Effects:
        """Without the mid output and the floor, which depend on what the caller can find out."""
        paid = {payment.recipient for payment in self.payments}
        return Effects(
            to="" if self.frame.creates else checksummed(self.frame.to),
            deploys=self.frame.creates,
            sent=_flows(self.sent),
            received=_flows(self.received),
            recipients=map(checksummed, sorted(paid | {self.wallet} if self.received else paid)),
            payments=[
                Effects.Payment(token=checksummed(asset), recipient=checksummed(to), amount=str(n))
                for asset, _, to, n in self.payments
            ],
            approvals=[
                Effects.Approval(
                    token=checksummed(given.token),
                    spender=checksummed(given.spender),
                    amount=str(given.amount),
                    expires_at_s=given.expires_at_s,
                )
                for given in allowances_in(self.logs, self.chain, self.wallet)
            ],
            gas_used=self.frame.gas_used,
        )
