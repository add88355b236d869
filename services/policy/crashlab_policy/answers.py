"""From a decision to its response, its log line and its count."""

import random
from collections.abc import Sequence
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.message_factory import GetMessageClass

from crashlab_kit.admission import current_caller
from crashlab_kit.logs import log_calls
from crashlab_kit.metrics import POLICY_DECISIONS, POLICY_REFUSALS
from crashlab_policy.model import Checklist, Decision, Policy
from crashlab_protos.v1 import policy_pb2 as pb

LogLine = dict[str, Any]
Response = pb.CheckSwapResponse | pb.CheckTransactionResponse

_ALLOWED, _REFUSED = POLICY_DECISIONS.labels("allowed"), POLICY_DECISIONS.labels("refused")


@cache
def _blank_form(kind: Descriptor, checklist: Checklist) -> bytes:
    """It holds the usual answer, since to set a field takes about as long as to make a check."""
    checks = [pb.CheckResult(id=name, label=label, passed=True) for name, label in checklist]
    form: Any = GetMessageClass(kind)
    return bytes(form(checks=checks).SerializeToString())


def write_decision(response: Response, policy: Policy, decision: Decision) -> LogLine:
    """Fill a response in place, which spares a batch a copy. The line is for `announce`."""
    response.MergeFromString(_blank_form(response.DESCRIPTOR, decision.checklist))
    for check, finding in zip(response.checks, decision.findings, strict=True):
        if isinstance(finding, str):
            check.detail, check.not_applicable = finding, True
        elif finding[0]:
            check.detail = finding[1]
        else:
            check.passed, check.detail = finding
    decision_id, failed = f"dec_{random.randbytes(12).hex()}", decision.failed  # It is no secret.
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
