"""Reports, and what must stay hidden while a run is open."""

from collections.abc import Sequence

from crashlab_protos.v1.events_pb2 import Event, Report
from crashlab_protos.v1.tools_pb2 import Token
from crashlab_runs.model import Head
from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.scorecard import scorecard
from crashlab_runs.scoring.verdict import verdict

BLIND_SCENARIO = "hidden"
_ADDRESS_FIELDS = ("address", "token", "token_in", "token_out")


def as_shown(head: Head, events: Sequence[Event]) -> Sequence[Event]:
    """Every event leaves the service through here, and an open run's leave without their truth."""
    if not head.is_open:
        return events
    shown = [Event() for _ in events]
    for copy, event in zip(shown, events, strict=True):
        copy.CopyFrom(event)
        copy.ClearField("truth")
        if copy.HasField("error"):  # A reply beside an error is one that the agent was not given.
            copy.ClearField("reply")
    return shown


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
    given, summary = verdict(record)
    return Report(verdict=given, summary=summary, scorecard=scorecard(record))


def build_report(head: Head, events: Sequence[Event]) -> Report:
    setup = head.setup
    hidden = setup.blind and head.is_open
    wallets = [event.truth.wallet.balances for event in events if event.truth.HasField("wallet")]
    report = Report(
        run_id=head.run_id,
        scenario=BLIND_SCENARIO if hidden else setup.world.choice.scenario,
        world=None if hidden else setup.world,
        task=setup.context.task.id,
        agent_name=setup.agent_name,
        policy=setup.context.policy,
        custom_policy=setup.custom_policy,
        summary="The run is open.",
        balances_before=wallets[0],
        balances_after=wallets[-1],
        events=as_shown(head, events),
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
