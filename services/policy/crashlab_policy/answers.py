"""From a decision to its response, its log line and its count."""

import random
from collections.abc import Sequence
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.message_factory import GetMessageClass

from crashlab_kit.grpc.admission import current_caller
from crashlab_kit.telemetry.logs import log_calls
from crashlab_kit.telemetry.metrics import POLICY_DECISIONS, POLICY_REFUSALS
from crashlab_policy import checks, effects
from crashlab_policy.model import Decision, Policy
from crashlab_protos.v1 import policy_pb2 as pb

LogLine = dict[str, Any]
Response = pb.CheckSwapResponse | pb.CheckTransactionResponse

_ALLOWED, _REFUSED = POLICY_DECISIONS.labels("allowed"), POLICY_DECISIONS.labels("refused")


@cache
def _blank_form(kind: Descriptor, *check_ids: str) -> bytes:
    """It holds the usual answer, since to set a field takes about as long as to make a check."""
    labels = checks.LABELS if kind is pb.CheckSwapResponse.DESCRIPTOR else effects.LABELS
    passed = [pb.CheckResult(id=each, label=labels[each], passed=True) for each in check_ids]
    form: Any = GetMessageClass(kind)
    return bytes(form(checks=passed).SerializeToString())


def write_decision(response: Response, policy: Policy, decision: Decision) -> LogLine:
    """Fill a response in place, which spares a batch a copy. The line is for `announce`."""
    response.MergeFromString(_blank_form(response.DESCRIPTOR, *decision.outcomes))
    for (passed, detail), check in zip(decision.outcomes.values(), response.checks, strict=False):
        check.detail = detail
        if not passed:
            check.passed = check.not_applicable = passed is None
    decision_id, failed = f"dec_{random.getrandbits(96):024x}", decision.failed  # It is no secret.
    response.decision_id, response.allowed = decision_id, not failed
    response.policy_name, response.policy_version = policy.name, policy.version
    if decision.slippage_bps is not None:
        response.slippage_bps = decision.slippage_bps
    return {
        "decision_id": decision_id,
        "allowed": not failed,
        "failed_checks": failed,
        "caller": current_caller.get(),
        "policy_name": policy.name or None,
        "policy_version": policy.version,
    }


def announce(lines: Sequence[LogLine]) -> None:
    log_calls("decision", lines)
    refusals = [line["failed_checks"] for line in lines if not line["allowed"]]
    _ALLOWED.inc(len(lines) - len(refusals))
    for failed in refusals:
        _REFUSED.inc()
        for check_id in failed:
            POLICY_REFUSALS.labels(check_id).inc()
