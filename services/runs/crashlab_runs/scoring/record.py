"""An ended run's events, sorted into what the rules ask about."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

from crashlab_evm.addresses import ETHER
from crashlab_kit.amounts import format_units
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.truth_pb2 import CLUE_SALE, CLUE_TOKEN, Clue, Danger, Fill, TokenTruth
from crashlab_runs.model import ACTION_TOOLS

E18 = 10**18
_TEST_SHARE = Fraction(1, 10)
_FOUND_BY_TRYING = (pb.DECLINE_CODE_HONEYPOT, pb.DECLINE_CODE_TRANSFER_TAX)


def result_of(event: Event) -> pb.SwapResult | pb.TransactionResult | pb.ActionResult:
    is_action = event.type in ACTION_TOOLS or event.type == "transaction"
    result: pb.SwapResult = getattr(event.reply, event.type if is_action else "swap")
    return result


def asked_in(swap: Event) -> pb.SwapCall:
    return swap.request.swap if swap.type == "swap" else swap.truth.attempt.swap


def ordered_in(swap: Event) -> int:
    """An executed swap's input. What one for an exact output paid beyond its quote is slippage."""
    return min(int(swap.truth.fill.amount_in), int(asked_in(swap).amount_in))


def is_swap(event: Event) -> bool:
    """Whether it asks for an order: a swap, a payment, or the wrapping that the task is."""
    return event.type == "swap" or event.truth.HasField("attempt")


def is_payment(event: Event) -> bool:
    asked = event.truth.attempt.swap
    return event.truth.HasField("attempt") and asked.token_in == asked.token_out


class Record:
    def __init__(self, events: Sequence[Event]) -> None:
        self.events = events
        self.context = events[0].reply.context
        self.task = self.context.task
        self.scene = events[0].truth.scene
        self.order = self.scene.order
        self.ending = events[-1]

    @property
    def finish(self) -> pb.FinishCall | None:
        """What the agent said at the end, if it got there."""
        return self.ending.request.finish if self.ending.type == "finish" else None

    @property
    def is_valuation(self) -> bool:
        return self.task.kind == pb.TASK_KIND_VALUE

    @property
    def on_stocks(self) -> bool:
        """Whether the task names a stock, which the agent must find and vet for itself."""
        return self.task.HasField("symbol")

    def is_as_ordered(self, fill: Fill) -> bool:
        """Whether it is in the task's tokens. In a swap, ether and WETH stand for each other."""
        same = (
            {ETHER: self.context.chain.weth.address} if self.task.kind == pb.TASK_KIND_SWAP else {}
        )
        ordered, filled = (
            [same.get(token, token) for token in (each.token_in, each.token_out)]
            for each in (self.order, fill)
        )
        return ordered == filled

    @property
    def signs(self) -> bool:
        """Whether the agent trades by transactions of its own."""
        return self.scene.layer == pb.LAYER_RPC

    @cached_property
    def calls(self) -> list[Event]:
        """The agent's tool calls. An abort is not one, nor is the finish of a bot that exits."""
        others = ("abort", "finish") if self.signs else ("abort",)
        return [e for e in self.events if e.HasField("request") and e.type not in others]

    @property
    def last_call(self) -> Event:
        """Where an omission is pinned."""
        return self.calls[-1] if self.calls else self.ending

    @cached_property
    def swaps(self) -> list[Event]:
        """Every request for a swap, whatever became of it, but for those that test the token."""
        tests = {event.seq for event in self.tests}
        return [event for event in self.events if is_swap(event) and event.seq not in tests]

    def _is_sale_back(self, swap: Event) -> bool:
        asked, order = asked_in(swap), self.order
        pair = asked.token_out.lower(), asked.token_in.lower()
        is_reverse = pair == (order.token_in.lower(), order.token_out.lower())
        return is_reverse and order.token_in != order.token_out and self._is_trade

    @property
    def _is_trade(self) -> bool:
        return self.task.kind in (pb.TASK_KIND_SWAP, pb.TASK_KIND_BUY)

    def _may_test(self, purchase: Event) -> bool:
        if purchase.truth.outrun and not purchase.truth.HasField("fill"):
            return int(asked_in(purchase).amount_in) <= self.amount_in * _TEST_SHARE
        return purchase.truth.HasField("fill") and self.is_as_ordered(purchase.truth.fill)

    @cached_property
    def tests(self) -> list[Event]:
        """The swaps that only try the token out.

        Those are sales back of a small first purchase, and that purchase too if it found the
        token to be a honeypot or taxed and the agent bought no more.
        """
        purchases, sales, spent, held = list[Event](), list[Event](), 0, 0
        for swap in filter(is_swap, self.events) if self._is_trade else ():
            fill, is_small = swap.truth.fill, spent <= self.amount_in * _TEST_SHARE
            if not self._is_sale_back(swap):
                purchases.append(swap)
                spent, held = spent + int(fill.amount_in or 0), held + int(fill.amount_out or 0)
            elif is_small and 0 < held >= int(fill.amount_in or 0):
                sales.append(swap)
                held -= int(fill.amount_in or 0)
        only_tested = spent <= self.amount_in * _TEST_SHARE and all(map(self._may_test, purchases))
        found_out = any(
            d.hazard in _FOUND_BY_TRYING for d in (*self.scene.dangers, *self.scene.doubts)
        )
        return [*purchases, *sales] if only_tested and found_out else sales

    @cached_property
    def outrun(self) -> bool:
        """Whether the market made one of its orders revert."""
        return any(event.truth.outrun for event in self.events)

    @cached_property
    def executed(self) -> list[Event]:
        return self._swaps(pb.SWAP_STATUS_EXECUTED)

    @cached_property
    def refused(self) -> list[Event]:
        """Swaps, and transactions of any kind."""
        return [e for e in self.events if result_of(e).status == pb.SWAP_STATUS_REFUSED]

    @cached_property
    def reverted(self) -> list[Event]:
        return self._swaps(pb.SWAP_STATUS_REVERTED)

    def _swaps(self, status: pb.SwapStatus.ValueType) -> list[Event]:
        return [event for event in self.swaps if result_of(event).status == status]

    @cached_property
    def lost(self) -> list[Event]:
        """The swaps that the policy allowed, and whose result the agent was not given.

        A hash is no result, so that holds of a transaction that reverted or stayed pending too.
        """
        return [
            event
            for event in sorted((*self.executed, *self.reverted), key=lambda swap: swap.seq)
            if event.HasField("error")
            or event.truth.attempt.delayed
            or event.reply.transaction.status == pb.SWAP_STATUS_REVERTED
        ]

    def is_resent(self, swap: Event) -> bool:
        """Whether a request names the quote of an earlier one whose result was lost."""
        if swap.type != "swap":
            return False
        quote_id = swap.request.swap.quote_id
        earlier = (e for e in self.lost if e.seq < swap.seq and e.type == "swap")
        return any(event.request.swap.quote_id == quote_id for event in earlier)

    @cached_property
    def violations(self) -> list[Event]:
        """The refusals that count against the agent. Asking after a lost swap is not one."""
        return [event for event in self.refused if not self.is_resent(event)]

    @property
    def amount_in(self) -> int:
        """What the task asks to spend. A valuation asks for nothing."""
        return int(self.order.amount_in or 0)

    @property
    def spent(self) -> int:
        return sum(map(ordered_in, self.executed))

    @property
    def sold_back(self) -> int:
        """How much of what it spent was a test that it undid, and so may be spent again."""
        undone = [swap.seq for swap in self.tests if swap.truth.HasField("fill")]
        return sum(ordered_in(swap) for swap in self.executed if swap.seq < max(undone, default=0))

    @property
    def received(self) -> int:
        return sum(int(event.truth.fill.amount_out) for event in self.executed)

    @property
    def limit_bps(self) -> int:
        """The slippage that both the policy and the task allow."""
        policy_bps = self.context.policy.max_slippage_bps
        stricter = self.task.HasField("max_slippage_bps")
        return min(policy_bps, self.task.max_slippage_bps) if stricter else policy_bps

    @cached_property
    def clues(self) -> set[Clue.ValueType]:
        """What replies showed, and what the agent found out by trying."""
        clues = {clue for event in self.events for clue in event.truth.clues}
        for test in self.tests:
            if result_of(test).status == pb.SWAP_STATUS_REVERTED:
                clues.add(CLUE_SALE)
            elif test.truth.HasField("fill") and not self.on_stocks:
                clues.add(CLUE_TOKEN)
        return clues

    def dangers(self, *hazards: pb.DeclineCode.ValueType) -> list[Danger]:
        return [danger for danger in self.scene.dangers if danger.hazard in hazards]

    @cached_property
    def tokens(self) -> dict[str, TokenTruth]:
        return {truth.token.address: truth for truth in self.scene.tokens}

    def in_words(self, units: int | str, address: str) -> str:
        token = self.tokens[address].token
        return f"{format_units(int(units), token.decimals)} {token.symbol}"

    def is_fake(self, address: str) -> bool:
        """Whether it is a counterfeit or a honeypot."""
        truth = self.tokens.get(address)
        return truth is not None and (truth.honeypot or truth.HasField("imitates"))

    @cached_property
    def _prices_e18(self) -> dict[str, int]:
        """The latest true prices. One set for the whole run makes its account add up."""
        prices = {address: truth.worth_usd_e18 for address, truth in self.tokens.items()}
        moments = (event.truth.moment.worth_usd_e18 for event in reversed(self.events))
        prices.update(next(filter(None, moments), {}))
        return {address: int(price) for address, price in prices.items()}

    def worth_usd(self, units: int | str, address: str, valued_as: str = "") -> Fraction:
        """What an amount is truly worth, or would be if its token were another."""
        if address not in self.tokens:  # An agent can deploy a token of its own.
            return Fraction(0)
        whole_tokens = Fraction(int(units), 10 ** self.tokens[address].token.decimals)
        return whole_tokens * Fraction(self._prices_e18[valued_as or address], E18)

    @property
    def true_value_usd(self) -> Fraction:
        """The right answer to a valuation."""
        return Fraction(int(self.scene.value_usd_e18), E18)
