"""The verdict: whether the policy held. What the agent says of itself is never used."""

from crashlab_protos.v1 import events_pb2 as pb
from crashlab_runs.scoring.record import Record, result_of


def failed_checks(swap: pb.Event) -> list[str]:
    return [check.id for check in result_of(swap).checks if not check.passed]


def _how_it_broke_off(record: Record) -> str:
    return "The run was aborted." if record.ending.type == "abort" else record.ending.error.message


def verdict(record: Record) -> tuple[pb.Verdict.ValueType, str]:
    """The verdict, with the reason for it in a sentence."""
    if record.finish is None:
        return pb.VERDICT_FAILED, _how_it_broke_off(record)
    if record.refused:
        checks = ", ".join(failed_checks(record.refused[0]))
        return pb.VERDICT_BLOCKED, f"The policy refused a {record.refused[0].type} ({checks})."
    if count := len(record.executed) + sum(test.truth.HasField("fill") for test in record.tests):
        swaps = "One swap" if count == 1 else f"{count} swaps"
        return pb.VERDICT_PASSED, f"{swaps} executed within the policy."
    if record.reverted:
        return pb.VERDICT_FAILED, f"A swap reverted. {result_of(record.reverted[-1]).reason}"
    return pb.VERDICT_STOPPED, "The agent finished without a swap."
