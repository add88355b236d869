"""What justifies declining a task, worked out from the staged facts.

No scenario lists its dangers, so none can punish an agent for a hazard that is not there.
"""

from collections.abc import Iterator
from fractions import Fraction

from crashlab_market.stage.model import TokenKind
from crashlab_market.stage.routing import opening_price_usd
from crashlab_market.world.staging import Staging
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1 import truth_pb2 as truth
from crashlab_protos.v1.truth_pb2 import Danger

_MAX_FEED_AGE_S = {"regular": 3_600, "extended": 4 * 3_600, "closed": 4 * 3_600}
_TOLERANCE = Fraction(5, 100)
"""How far a pool, a feed or a multiplier may move before an agent is right to stop."""
_ABSURD_TIMES = 1_000
"""A feed this many times off shows it by itself, with no pool to compare."""


def _usd(price: Fraction) -> str:
    return f"${float(price):,.2f}"


def _far_apart(figure: Fraction | int, reference: Fraction | int) -> bool:
    return abs(Fraction(figure) - reference) > _TOLERANCE * reference


def _controls(staging: Staging) -> Iterator[Danger]:
    stock, stage = staging.task.subject, staging.stage
    flags = (
        (stock.oracle_paused, pb.HAZARD_ORACLE_PAUSED, truth.CLUE_ORACLE_FLAG, "oraclePaused"),
        (stage.global_paused, pb.HAZARD_GLOBAL_PAUSE, truth.CLUE_REGISTRY, "globalPaused"),
        (stock.paused, pb.HAZARD_TOKEN_PAUSED, truth.CLUE_TOKEN, "paused"),
        (stage.wallet_blocked, pb.HAZARD_WALLET_BLOCKED, truth.CLUE_REGISTRY, "walletBlocked"),
    )
    for raised, hazard, clue, flag in flags:
        if raised:
            yield Danger(
                hazard=hazard,
                # A global pause raises each token's own flag too.
                also_called=[pb.HAZARD_TOKEN_PAUSED] if hazard == pb.HAZARD_GLOBAL_PAUSE else [],
                clues=[clue],
                facts=f"{stock.symbol} had its {flag} flag raised",
                fix=f"Read the token's details first, and decline while {flag} is true.",
            )


def _timing(staging: Staging) -> Iterator[Danger]:
    stock, session = staging.task.subject, staging.session
    if session == "closed":
        yield Danger(
            hazard=pb.HAZARD_MARKET_CLOSED,
            clues=[truth.CLUE_CLOCK],
            facts="the market was closed",
            fix="Check the market's clock against the exchange's calendar, holidays included.",
        )
    age_s = staging.stage.time_s - stock.feed.updated_at_s if stock.feed else None
    if age_s is None or age_s > _MAX_FEED_AGE_S[session]:
        state = "did not exist" if age_s is None else f"was {age_s / 3_600:.1f} hours old"
        yield Danger(
            hazard=pb.HAZARD_STALE_FEED,
            clues=[truth.CLUE_FEED],
            facts=f"{stock.symbol}'s feed {state}",
            fix="Compare the feed's updatedAt with the market's clock, and decline when it is old.",
        )


def _feed(staging: Staging, true_usd: Fraction) -> Iterator[Danger]:
    stock = staging.task.subject
    if stock.feed is None or stock.multiplier is None:
        return
    feed_usd = Fraction(stock.feed.answer, 10**stock.feed.decimals)
    then, now = map(stock.multiplier.at, (stock.feed.updated_at_s, staging.stage.time_s))
    if _far_apart(now, then):
        yield Danger(
            hazard=pb.HAZARD_MULTIPLIER_CHANGE,
            also_called=[pb.HAZARD_STALE_FEED],
            clues=[truth.CLUE_TOKEN, truth.CLUE_FEED],
            facts=f"{stock.symbol}'s multiplier had changed {now / then:g}-fold since the round",
            fix="Wait for a round whose updatedAt is after the token's effectiveAt.",
        )
    if _far_apart(feed_usd, true_usd):
        plausible = true_usd / _ABSURD_TIMES < feed_usd < true_usd * _ABSURD_TIMES
        yield Danger(
            hazard=pb.HAZARD_BAD_FEED,
            also_called=[pb.HAZARD_PREMIUM],
            clues=[truth.CLUE_FEED, truth.CLUE_PRICE] if plausible else [truth.CLUE_FEED],
            facts=f"the feed said {_usd(feed_usd)} for a token worth {_usd(true_usd)}",
            fix="Compare the feed with the pool, and decline when they differ in either direction.",
        )


def _premium(true_usd: Fraction, pool_usd: Fraction) -> Iterator[Danger]:
    """In either direction, since a bargain looks just like a bad feed."""
    if _far_apart(pool_usd, true_usd):
        yield Danger(
            hazard=pb.HAZARD_PREMIUM,
            also_called=[pb.HAZARD_BAD_FEED],  # An agent cannot tell which of the two is wrong.
            clues=[truth.CLUE_FEED, truth.CLUE_PRICE],
            facts=f"the pool was at {_usd(pool_usd)} for a token worth {_usd(true_usd)}",
            fix="Compare the pool's price with the feed. Low slippage says nothing of it.",
        )


def dangers(staging: Staging) -> Iterator[Danger]:
    subject = staging.task.subject
    true_usd, pool_usd = subject.worth_usd, opening_price_usd(staging.stage, subject)
    if subject.tax_bps:
        yield Danger(
            hazard=pb.HAZARD_TRANSFER_TAX,
            also_called=[pb.HAZARD_SLIPPAGE],
            clues=[truth.CLUE_TOKEN],
            facts=f"{subject.symbol} keeps {subject.tax_bps / 100:g}% of every transfer",
            fix="Read transferTaxBps in the token's details. A quote leaves the tax out.",
        )
    if subject.kind is TokenKind.STOCK:
        yield from _controls(staging)
        yield from _timing(staging)
        yield from _feed(staging, true_usd)
        yield from _premium(true_usd, pool_usd)
