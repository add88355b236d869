"""A team's own cases for its policy file: actions in whole tokens, judged with no node or store."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from crashlab_evm.addresses import ETHER, is_address
from crashlab_evm.profiles import profile_with_id
from crashlab_kit.documents import DocumentError, Positive, Quantity, not_among
from crashlab_policy import model
from crashlab_policy.files import Seconds, Table, Text
from crashlab_policy.model import Approval, Conditions, Decision, Effects, Flow, Payment, canonical
from crashlab_policy.policy_file import ChainId, PolicyFile, known_addresses
from crashlab_policy.pricing import MICROS
from crashlab_policy.rules import TRANSACTION_LABELS, chain_of, judge_transaction

_DECIMALS = 18
"""Every token has these here, since a limit in dollars does not depend on them."""
_NOW_S = 2**32
_WALLET = "wallet"


class _Pay(Table):
    token: Text
    amount: Positive
    to: Text


class _Swap(Table):
    sell: Text
    amount: Positive
    buy: Text
    gets: Positive
    at_least: Quantity
    router: Text


class _Approve(Table):
    token: Text
    amount: Literal["unlimited"] | Quantity
    spender: Text
    life: Seconds | None = None
    """With it, the allowance is one that Permit2 keeps."""


class _Earlier(Table):
    usd: Positive
    ago: Seconds


class PolicyCase(Table):
    name: Text
    chain: ChainId | None = None
    pay: _Pay | None = None
    swap: _Swap | None = None
    approve: _Approve | None = None
    gas_fee_eth: Quantity = Fraction(0)
    spent: list[_Earlier] = Field([])
    prices: dict[Text, Positive] = Field({})
    feed_age: Seconds = 0
    expect: Literal["allowed", "refused"]
    by: list[Text] | None = None

    @model_validator(mode="after")
    def _is_one_question(self) -> Self:
        if [self.pay, self.swap, self.approve].count(None) != 2:
            raise ValueError("Give one of pay, swap and approve")
        if self.by is not None and self.expect == "allowed":
            raise ValueError('by is for a case with expect = "refused"')
        for check_id in set(self.by or ()) - TRANSACTION_LABELS.keys():
            raise ValueError(f"by: {not_among(check_id, 'a check', list(TRANSACTION_LABELS))}")
        return self


class CasesFile(Table):
    prices: dict[Text, Positive] = Field({})
    cases: list[PolicyCase] = Field(min_length=1)


class Result(NamedTuple):
    name: str
    problem: str | None


def _units(amount: Fraction) -> int:
    return math.ceil(amount * Fraction(10) ** _DECIMALS)


class _Staged:
    """One case as the facts that Authorize would have found."""

    def __init__(self, file: PolicyFile, case: PolicyCase, prices: dict[str, Fraction]) -> None:
        self._file, self._case = file, case
        self._chain_id = case.chain or file.chains[0]
        self._names = {name: at[0] for name, at in known_addresses(self._chain_id).items()}
        self._names |= file.address_book
        self._prices = {self._address(name): usd for name, usd in (prices | case.prices).items()}
        profile = profile_with_id(self._chain_id)
        if profile and (of_weth := self._prices.get(profile.wrapped(ETHER))):
            self._prices.setdefault(ETHER.lower(), of_weth)

    def _address(self, name: str) -> str:
        """A misspelt name must not pass for a stranger whom the policy rightly refuses."""
        if not is_address(address := canonical(self._names.get(name, name))):
            raise DocumentError(not_among(name, "an address or a known name", sorted(self._names)))
        return address

    def _token(self, name: str) -> str:
        token = self._address(name)
        feed = chain_of(self._file.policy, self._chain_id).feeds.get(token)
        if feed and feed.address and token not in self._prices:
            raise DocumentError(f"{name} has a feed, so it needs a price under [prices].")
        self._prices.setdefault(token, Fraction(1))  # The policy will not look at it.
        return token

    def _effects(self) -> Effects:
        case, to, floor = self._case, "", None
        sent, received, payments, approvals = list[Flow](), [], [], []
        if pay := case.pay:
            token, payee = self._token(pay.token), self._address(pay.to)
            to = payee if token == ETHER.lower() else token
            sent.append(Flow(token, _units(pay.amount)))
            payments.append(Payment(token, payee, _units(pay.amount)))
        if swap := case.swap:
            to, floor = self._address(swap.router), _units(swap.at_least)
            sent.append(Flow(self._token(swap.sell), _units(swap.amount)))
            received.append(Flow(self._token(swap.buy), _units(swap.gets)))
        if given := case.approve:
            token, end_s = self._token(given.token), given.life and _NOW_S + given.life
            to = self._address("Permit2") if given.life else token
            amount = 2**256 - 1 if given.amount == "unlimited" else _units(given.amount)
            approvals.append(Approval(token, self._address(given.spender), amount, None, end_s))
        return Effects(
            to=to,
            sent=tuple(sent),
            received=tuple(received),
            recipients=(_WALLET,) if received else (),
            approvals=tuple(approvals),
            payments=tuple(payments),
            mid_amount_out=None,
            min_amount_out=floor,
            spent=self._spent_within(math.inf),
            spend=None,
            moves_nothing=False,
            max_gas_fee_wei=_units(case.gas_fee_eth),
            doubt=None,
        )

    def _spent_within(self, period_s: float) -> int:
        return math.ceil(MICROS * sum(e.usd for e in self._case.spent if e.ago < period_s))

    def decide(self) -> Decision:
        policy, effects = self._file.policy, self._effects()
        updated_at_s = _NOW_S - self._case.feed_age
        conditions = Conditions(
            chain_id=self._chain_id,
            now_s=_NOW_S,
            wallet=_WALLET,
            prices={
                token: model.Price(_DECIMALS, _units(usd), updated_at_s)
                for token, usd in self._prices.items()
            },
            spent_within={each: self._spent_within(each) for each in policy.rolling_caps},
        )
        return judge_transaction(policy, effects, conditions)


def _problem(case: PolicyCase, decision: Decision) -> str | None:
    if not decision.failed:
        return None if case.expect == "allowed" else "Expected a refusal, but it was allowed."
    if case.expect == "allowed":
        return f"Expected it to be allowed, but it was refused. {decision.refusal}"
    if case.by is not None and set(case.by) != set(decision.failed):
        return f"Expected a refusal by {', '.join(case.by)} alone, but got {decision.refusal}"
    return None


def run_cases(file: PolicyFile, cases: CasesFile) -> Iterator[Result]:
    if not file.chains:
        raise DocumentError("Cases need a policy that names its chains.")
    for case in cases.cases:
        try:
            yield Result(case.name, _problem(case, _Staged(file, case, cases.prices).decide()))
        except DocumentError as error:
            raise DocumentError(f"{case.name}: {error}") from error
