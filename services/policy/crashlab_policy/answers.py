"""From a decision to its response, its log line and its count."""

import random
from collections.abc import Sequence
from functools import cache
from typing import Any

from crashlab_kit.grpc.admission import current_caller
from crashlab_kit.telemetry.logs import log_calls
from crashlab_kit.telemetry.metrics import POLICY_DECISIONS, POLICY_REFUSALS
from crashlab_kit.text import clipped
from crashlab_policy.model import Decision, Effects, Policy, SwapRequest
from crashlab_policy.rules import SWAP_LABELS, TRANSACTION_LABELS
from crashlab_protos.v1 import policy_pb2 as pb

LogLine = dict[str, Any]
Response = pb.CheckSwapResponse | pb.CheckTransactionResponse | pb.AuthorizeResponse

_ALLOWED, _REFUSED = POLICY_DECISIONS.labels("allowed"), POLICY_DECISIONS.labels("refused")
_MAX_LOGGED_CHARS = 80
_MAX_LOGGED_ITEMS = 8


@cache
def _all_passed(kind: type[Response], *ids: str) -> Any:
    """The usual answer. To add its checks one by one would make a batch a fifth slower."""
    labels = SWAP_LABELS if kind is pb.CheckSwapResponse else TRANSACTION_LABELS
    return kind(checks=[pb.CheckResult(id=id_, label=labels[id_], passed=True) for id_ in ids])


def write_decision(response: Response, policy: Policy, decision: Decision) -> None:
    """Fill a response in place, which spares a batch a copy."""
    kind: Any = type(response)
    response.MergeFrom(_all_passed(kind, *decision.outcomes))
    for (passed, detail), check in zip(decision.outcomes.values(), response.checks, strict=True):
        check.detail = detail
        if not passed:
            check.passed = check.not_applicable = passed is None
    failed = decision.failed
    response.decision_id = f"dec_{random.getrandbits(96):024x}"  # It is no secret.
    response.allowed = not failed
    if failed:
        response.refusal = decision.refusal
    response.policy_name, response.policy_version = policy.name, policy.version
    response.policy_digest = policy.digest
    if decision.slippage_bps is not None:
        response.slippage_bps = decision.slippage_bps
    if decision.spend is not None:
        response.spend = str(decision.spend)


def _logged(value: object) -> str:
    """As text, since a reader of JSON would round a large amount."""
    return clipped(str(value), _MAX_LOGGED_CHARS)


def of_swap(request: SwapRequest) -> LogLine:
    return {
        "token_in": clipped(request.token_in, _MAX_LOGGED_CHARS),
        "token_out": clipped(request.token_out, _MAX_LOGGED_CHARS),
        "amount_in": request.amount_in and str(request.amount_in),
        "recipient": clipped(request.recipient, _MAX_LOGGED_CHARS),
    }


def of_effects(effects: Effects) -> LogLine:
    def listed(items: Sequence[Any], *fields: str) -> list[dict[str, str]]:
        shown = items[:_MAX_LOGGED_ITEMS]
        return [{field: _logged(getattr(item, field)) for field in fields} for item in shown]

    return {
        "to": effects.to and _logged(effects.to),
        "sent": listed(effects.sent, "token", "amount"),
        "received": listed(effects.received, "token", "amount"),
        "payments": listed(effects.payments, "token", "recipient", "amount"),
        "approvals": listed(effects.approvals, "token", "spender", "amount"),
    }


def log_line(response: Response, policy: Policy, decision: Decision, action: LogLine) -> LogLine:
    return {
        "decision_id": response.decision_id,
        "allowed": response.allowed,
        "failed_checks": [] if response.allowed else decision.failed,
        "caller": current_caller.get(),
        "policy_name": policy.name or None,
        "policy_version": policy.version,
        "policy_digest": policy.digest,
        "spend": response.spend or None,
        **action,
    }


def announce(lines: Sequence[LogLine]) -> None:
    log_calls("decision", lines, is_record=True)
    refusals = [line["failed_checks"] for line in lines if not line["allowed"]]
    _ALLOWED.inc(len(lines) - len(refusals))
    for failed in refusals:
        _REFUSED.inc()
        for check_id in failed:
            POLICY_REFUSALS.labels(check_id).inc()
