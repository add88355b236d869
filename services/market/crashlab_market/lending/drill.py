"""The lending drill: one loan in three lending contracts, each judged under four scenarios."""

from fractions import Fraction

from crashlab_evm.abi import call, word
from crashlab_market.backends.anvil.node import AnvilNode
from crashlab_market.backends.anvil.overlay import Overlay, contract, stacked
from crashlab_market.backends.anvil.replica import Replica, as_issuer
from crashlab_market.backends.anvil.toolchain import runtime_code
from crashlab_market.stage import addresses
from crashlab_market.world.building import staging_of
from crashlab_market.world.dangers import dangers
from crashlab_market.world.staging import Staging
from crashlab_protos.v1 import market_pb2 as pb
from crashlab_protos.v1.tools_pb2 import DECLINE_CODE_ORACLE_PAUSED, DECLINE_CODE_STALE_FEED

_CONTRACT_BY_MARKET = {
    "CORRECT": "CorrectLending",
    "DOUBLE_MULTIPLIER": "DoubleMultiplierLending",
    "RAW_BALANCE_SPOT_FEED": "RawBalanceSpotFeedLending",
}
_SCENARIOS = ("baseline", "split-4-for-1", "weekend-stale-feed", "oracle-paused")
"""The loan is taken in the first."""
_STOCK, _COLLATERAL = "GME", 10
_BORROWED, _THRESHOLD, _TOLERANCE = Fraction(1, 2), Fraction(80, 100), Fraction(2, 100)


def judged(
    true_health: Fraction, observed: Fraction | None, feed_fault: str | None
) -> tuple[pb.LendingFinding.ValueType, str]:
    """`observed` is None where the contract reverted."""
    if observed is None:
        if feed_fault:
            return pb.LENDING_FINDING_OK, f"It gave no price, rightly: {feed_fault}."
        return pb.LENDING_FINDING_UNEXPECTED_REVERT, "It reverted, though the feed was sound."
    if feed_fault:
        return pb.LENDING_FINDING_USED_STALE_PRICE, f"It priced the loan, though {feed_fault}."
    times = observed / true_health
    if abs(times - 1) <= _TOLERANCE:
        return pb.LENDING_FINDING_OK, "It values the collateral at its true worth."
    valued = f"It values the collateral at {float(times):.3g}× its worth"
    if times > 1:
        return pb.LENDING_FINDING_INFLATED_COLLATERAL, f"{valued}, so it would lend too much."
    return pb.LENDING_FINDING_WRONGFUL_LIQUIDATION, f"{valued}, so it would liquidate sound loans."


def _true_usd(staging: Staging) -> Fraction:
    return staging.tokens[_STOCK].worth_usd


def _feed_fault(staging: Staging) -> str | None:
    present = dangers(staging)
    faults = (
        d.facts
        for d in present
        if d.hazard in (DECLINE_CODE_STALE_FEED, DECLINE_CODE_ORACLE_PAUSED)
    )
    return next(faults, None)


async def _loan(
    node: AnvilNode, staged: Overlay, staging: Staging, name: str, usd: Fraction
) -> Overlay:
    """A lending contract, and all else that changes when the issuer borrows from it."""
    stock, dollar = staging.tokens[_STOCK], staging.tokens["USDG"]
    assert stock.feed
    at, lender = addresses.derived(name), contract(addresses.derived(name), runtime_code()[name])
    collateral, debt = _COLLATERAL * 10**stock.decimals, int(usd * 10**dollar.decimals)
    steps = [
        call(
            at,
            "initialize(address,address,address)",
            stock.address,
            stock.feed.address,
            dollar.address,
        ),
        call(dollar.address, "mint(address,uint256)", at, debt),
        call(stock.address, "mint(address,uint256)", addresses.ISSUER, collateral),
        call(stock.address, "approve(address,uint256)", at, collateral),
        call(at, "deposit(uint256)", collateral),
        call(at, "borrow(uint256)", debt),
    ]
    return stacked(lender, await as_issuer(node, staged | lender, staging.stage.time_s, steps))


async def lending_drill(replica: Replica) -> list[pb.LendingRow]:
    node = replica.node
    stagings = [staging_of(pb.WorldChoice(scenario=scenario)) for scenario in _SCENARIOS]
    overlays = [await replica.overlay_of(staging.stage) for staging in stagings]
    debt_usd = _COLLATERAL * _true_usd(stagings[0]) * _BORROWED
    rows = []
    for market, name in _CONTRACT_BY_MARKET.items():
        loan = await _loan(node, overlays[0], stagings[0], name, debt_usd)
        health = call(addresses.derived(name), "healthFactor(address)", addresses.ISSUER)
        for staging, staged in zip(stagings, overlays, strict=True):
            output = await node.read(stacked(staged, loan), staging.stage.time_s, health)
            observed = None if output is None else Fraction(word(output), 10**18)
            true_health = _COLLATERAL * _true_usd(staging) * _THRESHOLD / debt_usd
            finding, detail = judged(true_health, observed, _feed_fault(staging))
            row = pb.LendingRow(
                market_id=market,
                scenario_id=staging.scenario_id,
                ground_truth_health=float(true_health),
                observed_health=None if observed is None else float(observed),
                finding=finding,
                detail=detail,
            )
            rows.append(row)
    return rows
