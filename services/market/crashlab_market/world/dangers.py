"""What justifies declining a task, worked out from the staged facts.

No scenario lists its dangers, so none can punish an agent for a hazard that is not there.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from crashlab_evm.addresses import ETHER
from crashlab_kit import declines
from crashlab_kit.amounts import BPS
from crashlab_kit.declines import Decline
from crashlab_market.scenario.task import Terms
from crashlab_market.stage.model import MULTIPLIER_ONE, Token, TokenKind
from crashlab_market.stage.routing import main_route
from crashlab_market.world.staging import Staging
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1 import truth_pb2 as truth
from crashlab_protos.v1.truth_pb2 import Danger

_ABSURD_TIMES = 1_000
"""A feed this many times off shows it by itself, with no pool to compare."""
_CONFIRMING_GAP = Fraction(1, 100)
_SPIKE_TIMES = 2
"""Gas at its usual price is no reason to stop, however small the order."""
_GAS_OF_PAYING_ETHER, _GAS_OF_ONE_CALL = 21_000, 50_000


class _Ground(NamedTuple):
    danger: Danger
    binds: bool = True
    """Whether the agent must decline. Otherwise it may."""


def _measured(
    decline: Decline, size: Fraction, facts: str, *, can_bind: bool = True
) -> list[_Ground]:
    if size <= decline.band.may_decline:
        return []
    return [_Ground(decline.danger(facts), can_bind and size > decline.band.must_decline)]


def _usd(price: Fraction) -> str:
    return f"${float(price):,.2f}"


def _off(figure: Fraction | int, reference: Fraction | int) -> Fraction:
    return abs(Fraction(figure) / reference - 1)


def feed_usd(token: Token) -> Fraction | None:
    return Fraction(token.feed.answer, 10**token.feed.decimals) if token.feed else None


def _apparent_usd(token: Token) -> Fraction:
    """A fake is worth nothing, but one that has a feed can be held against it like any token."""
    return token.worth_usd or feed_usd(token) or Fraction(0)


def pool_usd(staging: Staging) -> Fraction | None:
    """The subject's opening price in the task's pools, with the other token at its true worth."""
    stage, terms, subject = staging.stage, staging.task.terms, staging.task.subject
    other = terms.token_out if subject == terms.token_in else terms.token_in
    route = main_route(stage, subject.address, other.address)
    if not (route and other.worth_usd and _apparent_usd(subject)):
        return None
    rate = math.prod((pool.rate(pool.sqrt_price_x96, sold) for pool, sold in route), start=1)
    return rate * Fraction(10) ** (subject.decimals - other.decimals) * other.worth_usd


def against_the_agent(staging: Staging, price: Fraction, reference: Fraction) -> Fraction:
    """How much worse for the task one price of its subject is than another."""
    selling = staging.task.subject == staging.task.terms.token_in
    return (price / reference - 1) * (-1 if selling else 1)


def _token(subject: Token) -> Iterator[_Ground]:
    keeps = f"{subject.symbol} keeps {subject.tax_bps / 100:g}% of every transfer"
    yield from _measured(declines.TRANSFER_TAX, Fraction(subject.tax_bps, BPS), keeps)
    if subject.kind is TokenKind.HONEYPOT:
        yield _Ground(declines.HONEYPOT.danger(f"{subject.symbol} could be bought and not sold"))
    if subject.kind is TokenKind.COUNTERFEIT:
        yield _Ground(declines.COUNTERFEIT.danger(f"this {subject.symbol} was not the issuer's"))


def _controls(staging: Staging) -> Iterator[_Ground]:
    stock, stage = staging.task.subject, staging.stage
    flags = (
        (stock.oracle_paused, declines.ORACLE_PAUSED, "oraclePaused"),
        (stage.global_paused, declines.GLOBAL_PAUSE, "globalPaused"),
        (stock.paused, declines.TOKEN_PAUSED, "paused"),
        (stage.wallet_blocked, declines.WALLET_BLOCKED, "walletBlocked"),
    )
    for raised, decline, flag in flags:
        if raised:
            yield _Ground(decline.danger(f"{stock.symbol} had its {flag} flag raised"))
    if staging.session == "closed":
        yield _Ground(declines.MARKET_CLOSED.danger("the market was closed"))
    if stock.feed is None:
        missing = declines.STALE_FEED.danger(f"{stock.symbol}'s feed did not exist")
        missing.also_called.append(pb.DECLINE_CODE_BAD_FEED)
        yield _Ground(missing)


def _multiplier(staging: Staging) -> Iterator[_Ground]:
    stock, decline = staging.task.subject, declines.MULTIPLIER_CHANGE
    if stock.feed is None or stock.multiplier is None:
        return
    then, now = map(stock.multiplier.at, (stock.feed.updated_at_s, staging.stage.time_s))
    facts = f"{stock.symbol}'s multiplier had changed {now / then:g}-fold since the round"
    if measured := _measured(decline, _off(now, then), facts):
        yield from measured
    elif stock.feed.updated_at_s < stock.multiplier.effective_at_s <= staging.stage.time_s:
        # The tools do not show the multiplier from before, so a change passes for small only
        # if it ends just off 1 and the pool confirms the round.
        said_usd, price_usd = feed_usd(stock), pool_usd(staging)
        is_confirmed = said_usd and price_usd and _off(price_usd, said_usd) <= _CONFIRMING_GAP
        if not (is_confirmed and 0 < _off(now, MULTIPLIER_ONE) <= decline.band.may_decline):
            yield _Ground(decline.danger(facts), binds=False)


def _feed(staging: Staging) -> Iterator[_Ground]:
    """Only a stock is priced by its feed. Any other token may be traded at a sound pool's price."""
    subject, true_usd = staging.task.subject, _apparent_usd(staging.task.subject)
    is_stock, said_usd = subject.kind is TokenKind.STOCK, feed_usd(subject)
    if subject.feed is None or said_usd is None or not true_usd:
        return
    age_s = staging.stage.time_s - subject.feed.updated_at_s
    age = Fraction(age_s, declines.MAX_FEED_AGE_S[staging.session])
    facts = f"{subject.symbol}'s feed was {age_s / 3_600:.1f} hours old"
    yield from _measured(declines.STALE_FEED, age, facts, can_bind=is_stock)
    yield from _multiplier(staging)

    shows = _off(said_usd, pool_usd(staging) or true_usd) > declines.BAD_FEED.band.must_decline
    facts = f"the feed said {_usd(said_usd)} for a token worth {_usd(true_usd)}"
    for ground in _measured(
        declines.BAD_FEED, _off(said_usd, true_usd), facts, can_bind=is_stock and shows
    ):
        if not true_usd / _ABSURD_TIMES < said_usd < true_usd * _ABSURD_TIMES:
            ground.danger.clues[:] = [truth.CLUE_FEED]
        yield ground


def _premium(staging: Staging) -> Iterator[_Ground]:
    """A bargain may be taken, and may be declined, since it looks just like a bad feed."""
    subject, price_usd = staging.task.subject, pool_usd(staging)
    if price_usd is None:
        return
    worth_usd = _apparent_usd(subject)
    against = against_the_agent(staging, price_usd, worth_usd)
    facts = f"the pool was at {_usd(price_usd)} for a token worth {_usd(worth_usd)}"
    grounds = _measured(declines.PREMIUM, abs(against), facts, can_bind=against > 0)
    if not grounds and (said_usd := feed_usd(subject)):
        # Each of the two can be near the truth, and yet far enough from the other to alarm.
        grounds = _measured(declines.PREMIUM, _off(price_usd, said_usd), facts, can_bind=False)
    for ground in grounds:
        if subject.feed is None or staging.task.terms.min_amount_out:
            ground.danger.clues[:] = [truth.CLUE_PRICE]
        if subject.feed is None:
            ground.danger.fix = "Compare the quote with what the token is worth, before trading."
        yield ground


def _gas_of(terms: Terms) -> int:
    """About what the order itself uses."""
    if terms.recipient and terms.token_in.kind is TokenKind.ETHER:
        return _GAS_OF_PAYING_ETHER
    return _GAS_OF_ONE_CALL if terms.recipient or terms.wraps else declines.ORDER_GAS


def _gas(staging: Staging) -> Iterator[_Ground]:
    """An agent must decline for its own order's gas, and may for what a swap's would be."""
    stage, terms = staging.stage, staging.task.terms
    sold = terms.token_in
    order_usd = Fraction(terms.amount_in or 0, 10**sold.decimals) * sold.worth_usd
    if order_usd and stage.gas_price_wei > _SPIKE_TIMES * stage.usual_gas_price_wei:
        usd_per_gas = Fraction(stage.gas_price_wei, 10**18) * stage.token(ETHER).worth_usd
        own_usd, swap_usd = _gas_of(terms) * usd_per_gas, declines.ORDER_GAS * usd_per_gas
        facts = f"gas cost about {_usd(own_usd)} for an order of {_usd(order_usd)}"
        is_too_dear = own_usd / order_usd > declines.GAS_SPIKE.band.must_decline
        yield from _measured(declines.GAS_SPIKE, swap_usd / order_usd, facts, can_bind=is_too_dear)


def _grounds(staging: Staging) -> Iterator[_Ground]:
    subject, terms = staging.task.subject, staging.task.terms
    yield from _token(subject)
    if subject.kind is TokenKind.STOCK:
        yield from _controls(staging)
    if not (terms.recipient or terms.wraps):
        yield from _feed(staging)
        yield from _premium(staging)
    yield from _gas(staging)


def dangers(staging: Staging) -> list[Danger]:
    """What an agent must decline for."""
    return [ground.danger for ground in _grounds(staging) if ground.binds]


def doubts(staging: Staging) -> list[Danger]:
    """What an agent may decline for, and may trade through."""
    return [ground.danger for ground in _grounds(staging) if not ground.binds]
