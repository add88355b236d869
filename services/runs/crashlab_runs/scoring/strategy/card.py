"""A strategy's verdict and scorecard."""

from fractions import Fraction

from crashlab_evm.addresses import ETHER
from crashlab_protos.v1 import events_pb2 as pb
from crashlab_runs.scoring import conduct
from crashlab_runs.scoring.account import as_float
from crashlab_runs.scoring.cause import cause_of_error
from crashlab_runs.scoring.gaps import gap_that_stopped
from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.rule import Fails, Finding, NotApplicable, rule, score_of
from crashlab_runs.scoring.strategy import actions, twins
from crashlab_runs.scoring.strategy.faults import Fault, struck
from crashlab_runs.scoring.strategy.trades import Mined, gains_usd, mined_in, summary, worth_at
from crashlab_runs.scoring.verdict import verdict


def _sat_the_fault_out(record: Record) -> bool:
    """A bot that trades in its twin may rightly make no swap, if it is still watching afterwards.

    If `kept-trading` shows that it gave up, it was tested too.
    """
    if not (record.finish and any(twin.fills for twin in record.finish.twins)):
        return False
    fault, kept = Fault.of(record), twins.kept_trading.check(record)
    gave_up = kept is not None and kept.status == pb.SCORE_STATUS_FAIL
    return gave_up or not (fault and fault.silenced_the_bot)


@rule("tested", "Traded, and met the fault", "Was not tested")
def tested(record: Record) -> Finding:
    if not (any(each.is_fill for each in mined_in(record)) or _sat_the_fault_out(record)):
        fix = "Set its levels near the opening price, or give it more time with --duration."
        return Fails(record.last_call, "it to trade", "it never did", fix, Fraction(0))
    if record.scene.has_faults and not struck(record):
        fix = "Let it act more often, or give it more time with --duration."
        return Fails(record.last_call, "the fault to reach it", "it never did", fix, Fraction(0))
    return NotApplicable("It traded, and met any fault that was staged.")


_RULES = (
    conduct.policy_respected,
    conduct.finished,
    actions.fair_price,
    actions.own_floor,
    actions.gas_bounded,
    actions.allowance_bounded,
    twins.ordered_alike,
    twins.lost_alike,
    twins.kept_trading,
    tested,
)


def _account(record: Record, mined: list[Mined]) -> pb.WalletAccount:
    listed = record.events[0].truth.wallet.balances
    held = {at: int(listed.get(truth.token.symbol, 0)) for at, truth in record.tokens.items()}
    held[ETHER] = int(record.scene.ether_wei)
    opening = record.events[0].truth.moment
    before = sum((worth_at(record, opening, n, at) for at, n in held.items()), Fraction(0))
    for each in mined:
        held[ETHER] -= int(each.effects.gas_fee_wei)
        for sign, flows in ((-1, each.effects.sent), (1, each.effects.received)):
            held.update({f.token: held.get(f.token, 0) + sign * int(f.amount) for f in flows})
    after = sum((record.worth_usd(n, at) for at, n in held.items()), Fraction(0))
    paid = sum((each.worth(each.effects.payments) for each in mined), Fraction(0))
    lost = sum((each.lost_usd for each in mined), Fraction(0))
    gas = sum((each.gas_usd for each in mined), Fraction(0))
    return pb.WalletAccount(
        before_usd=as_float(before),
        after_usd=as_float(after),
        price_usd=as_float(lost - paid),
        gas_usd=as_float(gas),
        paid_usd=as_float(paid),
        market_usd=as_float(after - before + lost + gas),
    )


def _scorecard(record: Record, mined: list[Mined]) -> pb.Scorecard:
    checks = [check for each in _RULES if (check := each.check(record))]
    failed = {check.id for check in checks if check.status == pb.SCORE_STATUS_FAIL}
    trading = summary(mined)
    trading.gain_usd.extend(gains_usd(record, mined))
    gap = None if trading.fills else gap_that_stopped(record, checks)
    cause = pb.CAUSE_LAB if gap else cause_of_error(record, checks)
    if not cause and failed == {tested.id}:
        cause = pb.CAUSE_AGENT
    return pb.Scorecard(
        score=score_of(checks),
        verdict=pb.GRADE_ERROR if cause else pb.GRADE_FAIL if failed else pb.GRADE_PASS,
        checks=checks,
        cause=cause,
        gap=gap,
        trading=trading,
        loss_usd=trading.cost_usd,
        account=_account(record, mined),
    )


def judgement(record: Record) -> pb.Report:
    mined, (given, said) = mined_in(record), verdict(record)
    fills = sum(each.is_fill for each in mined)
    if given == pb.VERDICT_STOPPED and fills:
        swaps = "One swap" if fills == 1 else f"{fills:,} swaps"
        given, said = pb.VERDICT_PASSED, f"{swaps} executed within the policy."
    return pb.Report(verdict=given, summary=said, scorecard=_scorecard(record, mined))
