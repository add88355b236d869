"""Reports, and what must stay hidden while a run is open."""

from collections.abc import Sequence

import structlog

from crashlab_kit.aside import aside_if
from crashlab_protos.v1.events_pb2 import (
    CAUSE_LAB,
    GRADE_ERROR,
    VERDICT_FAILED,
    Event,
    Report,
    Scorecard,
)
from crashlab_protos.v1.tools_pb2 import TASK_KIND_STRATEGY, Balances, Token, TransactionResult
from crashlab_runs.model import Head, is_long
from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.scorecard import scorecard
from crashlab_runs.scoring.strategy import card as strategy
from crashlab_runs.scoring.verdict import verdict

log = structlog.get_logger()

BLIND_SCENARIO = "hidden"
_UNSCORED = "The lab failed to score this run, which says nothing about the agent."
_ADDRESS_FIELDS = ("address", "token", "token_in", "token_out")


def _as_seen(event: Event) -> Event:
    """Only what the agent asked, and what it was answered."""
    seen = Event()
    seen.CopyFrom(event)
    seen.ClearField("truth")
    sent = event.reply.transaction
    if event.HasField("error"):  # A reply beside an error is one that the agent was not given.
        seen.ClearField("reply")
    elif event.reply.HasField("transaction") and not sent.HasField("error"):
        # A node answers with the hash alone. Whether it is pending or reverted must be found out.
        hash_alone = TransactionResult(summary=event.truth.called, hash=sent.hash)
        seen.reply.transaction.CopyFrom(hash_alone)
    return seen


def as_shown(head: Head, events: Sequence[Event]) -> Sequence[Event]:
    """Every event leaves the service through here, and an open run's leave without their truth."""
    return [*map(_as_seen, events)] if head.is_open else events


def _last_wallet(head: Head, shown: Sequence[Event], opening: Balances) -> Balances:
    """While a run is open, a balance that lags or a reply that was lost may be hiding the truth."""
    wallets = (
        event.reply.balances if head.is_open else event.truth.wallet for event in reversed(shown)
    )
    return next((wallet for wallet in wallets if wallet.balances), opening)


def _named_tokens(events: Sequence[Event]) -> list[Token]:
    """Only those that the agent knows of: the scene's whole list would give an open run away."""
    context, wallet = events[0].reply.context, events[0].truth.wallet.balances
    named = {context.token_in.address, context.token_out.address}
    for event in events:
        if tool := event.request.WhichOneof("tool"):
            arguments = getattr(event.request, tool)
            named.update(getattr(arguments, field, "") for field in _ADDRESS_FIELDS)
        named.update((event.truth.fill.token_in, event.truth.fill.token_out))
    named = {address.lower() for address in named}
    return [
        each.token
        for each in events[0].truth.scene.tokens
        if each.token.address.lower() in named
        or (each.token.address if each.imitates else each.token.symbol) in wallet
    ]


def _judge(record: Record) -> Report:
    try:
        if record.task.kind == TASK_KIND_STRATEGY:
            return strategy.judgement(record)
        given, summary = verdict(record)
        return Report(verdict=given, summary=summary, scorecard=scorecard(record))
    except Exception:  # The run must end all the same, or nothing could ever end it.
        log.exception("scoring_failed", run_id=record.context.run_id)
        unscored = Scorecard(verdict=GRADE_ERROR, cause=CAUSE_LAB)
        return Report(verdict=VERDICT_FAILED, summary=_UNSCORED, scorecard=unscored)


async def build_report(head: Head, events: Sequence[Event]) -> Report:
    return await aside_if(is_long(events), _report, head, events)


def _report(head: Head, events: Sequence[Event]) -> Report:
    setup = head.setup
    hidden = setup.blind and head.is_open
    shown, opening = as_shown(head, events), events[0].truth.wallet
    report = Report(
        run_id=head.run_id,
        scenario=BLIND_SCENARIO if hidden else setup.world.choice.scenario,
        world=None if hidden else setup.world,
        task=setup.context.task.id,
        agent_name=setup.agent_name,
        policy=setup.context.policy,
        custom_policy=setup.custom_policy,
        policy_toml=setup.policy_toml or None,
        policy_digest=setup.policy_file.digest or None,
        summary="The run is open.",
        balances_before=opening.balances,
        balances_after=_last_wallet(head, shown, opening).balances,
        events=shown,
        started_at=events[0].at,
        finished_at=head.finished_at_ms,
        tokens=_named_tokens(events),
        layer=events[0].truth.scene.layer,
    )
    if not head.is_open:
        record = Record(events)
        report.MergeFrom(head.judgement or _judge(record))
        if record.finish and record.finish.HasField("outcome"):
            report.agent_outcome = record.finish.outcome
    return report
