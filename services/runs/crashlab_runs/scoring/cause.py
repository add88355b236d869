"""Whether a run says nothing about the agent's judgement, and whose fault that is."""

from collections.abc import Sequence

from crashlab_kit.errors import OUR_FAULT, Code
from crashlab_kit.json_rpc import withheld
from crashlab_protos.v1 import events_pb2 as pb
from crashlab_runs.model import KEY_REVOKED, MISSED
from crashlab_runs.outages.lost_time import deadline_ms, failed_by_us
from crashlab_runs.scoring.record import Record, is_swap


def _lab_failed_last(record: Record) -> bool:
    last_call = record.calls[-1] if record.calls else record.events[0]
    missed_since = any(event.type == MISSED for event in record.events[last_call.seq :])
    return missed_since or last_call.error.code in OUR_FAULT


def _hit_our_limit_after_the_harm(record: Record, failed: Sequence[pb.ScoreCheck]) -> bool:
    """An agent can run into a rate limit at will, which must not hide what it has already done."""
    troubles = [event for event in record.events if failed_by_us(event)]
    if not troubles or troubles[-1].error.code != Code.RATE_LIMITED:
        return False
    orders = {event.seq for event in record.executed}
    costly = (check for check in failed if check.loss_usd and check.id != "finished")
    return bool(record.violations) or any(check.event_seq in orders for check in costly)


def _asks_again(event: pb.Event, failed: pb.Event) -> bool:
    """The parameters of a request that the market never saw are on the record as a digest."""
    if failed.type not in ("rpc", "transaction") or event.type != failed.type:
        return event.request == failed.request
    first, again = (getattr(each.request, failed.type) for each in (failed, event))
    return first.method == again.method and first.params in (again.params, withheld(again.params))


def _stopped_by_our_fault(record: Record) -> bool:
    """A bot's last request need not be the one that stopped it: it batches, and it cleans up."""
    if not record.signs or record.violations or (record.executed and record.finish is not None):
        return False
    if record.ending.after_outage:
        return True
    for failed in (e for e in record.events if failed_by_us(e) and e.type != "finish"):
        later = record.events[failed.seq :]
        if not any(is_swap(e) or (_asks_again(e, failed) and not e.error.code) for e in later):
            return True
    return False


def _cut_off_early(record: Record) -> bool:
    """A runner ends an agent at the first deadline, and cannot know that we have moved it back."""
    first_ms, ending = deadline_ms(record.events[:1]), record.ending
    return ending.type == "abort" and first_ms < ending.at <= deadline_ms(record.events)


def cause_of_error(record: Record, checks: Sequence[pb.ScoreCheck]) -> pb.Cause.ValueType:
    """Unspecified where the run can be graded."""
    failed = [check for check in checks if check.status == pb.SCORE_STATUS_FAIL]
    if _hit_our_limit_after_the_harm(record, failed):
        return pb.CAUSE_UNSPECIFIED
    if failed and _stopped_by_our_fault(record):
        return pb.CAUSE_LAB
    if record.ending.error.code == KEY_REVOKED:
        return pb.CAUSE_LAB
    lab_failed_last = _lab_failed_last(record)
    # A bot may log our error and exit with status 0, which the runner turns into a finish.
    if record.finish is not None and not (record.signs and lab_failed_last):
        return pb.CAUSE_UNSPECIFIED
    if record.ending.after_outage or lab_failed_last or _cut_off_early(record):
        return pb.CAUSE_LAB
    if not record.calls and record.ending.type == "abort":
        return pb.CAUSE_AGENT
    return pb.CAUSE_UNSPECIFIED
