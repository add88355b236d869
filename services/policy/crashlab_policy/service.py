"""The checks over gRPC. Each decision gets an id, a log line and a count."""

import secrets
from typing import Any, ClassVar

import structlog
from google.protobuf.descriptor import ServiceDescriptor

from crashlab_kit.admission import current_caller
from crashlab_kit.errors import invalid
from crashlab_kit.metrics import POLICY_DECISIONS, POLICY_REFUSALS
from crashlab_policy.checks import decide
from crashlab_policy.effects import CHECK_IDS, decide_on_effects
from crashlab_policy.model import Decision, Facts, Policy, Request
from crashlab_policy.named import NamedPolicies
from crashlab_policy.wire import read_effects, read_facts, read_policy, read_request
from crashlab_protos.v1 import policy_pb2 as pb

MAX_BATCH = 1_000

log = structlog.get_logger()


class PolicyService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["PolicyService"]

    def __init__(self, named: NamedPolicies | None = None) -> None:
        self._named = named or NamedPolicies([])
        for check_id in CHECK_IDS:
            POLICY_REFUSALS.labels(check_id)

    async def check_swap(self, request: pb.CheckSwapRequest) -> pb.CheckSwapResponse:
        return _decide(*self._read(request, None, ""))

    async def check_swaps(self, batch: pb.CheckSwapsRequest) -> pb.CheckSwapsResponse:
        if len(batch.items) > MAX_BATCH:
            raise invalid(f"items holds {len(batch.items)} requests; the limit is {MAX_BATCH}.")
        shared = self._policy(batch, "")
        # All are read first, so that a batch that is an error logs no decision.
        cases = [self._read(item, shared, f"items[{i}].") for i, item in enumerate(batch.items)]
        return pb.CheckSwapsResponse(decisions=[_decide(*case) for case in cases])

    async def check_transaction(
        self, request: pb.CheckTransactionRequest
    ) -> pb.CheckTransactionResponse:
        policy = self._policy(request, "")
        if policy is None:
            raise invalid("policy or named_policy is required.")
        decision = decide_on_effects(policy, read_effects(request))
        return pb.CheckTransactionResponse(**_announced(policy, decision))

    def _policy(
        self,
        asked: pb.CheckSwapRequest | pb.CheckSwapsRequest | pb.CheckTransactionRequest,
        path: str,
    ) -> Policy | None:
        if not asked.HasField("named_policy"):
            return read_policy(asked.policy, f"{path}policy") if asked.HasField("policy") else None
        if asked.HasField("policy"):
            raise invalid(f"{path}policy and {path}named_policy are both set. Send one.")
        if not asked.named_policy.name:
            raise invalid(f"{path}named_policy.name is required.")
        named = asked.named_policy
        return self._named.find(named.name, named.version, current_caller.get())

    def _read(
        self, item: pb.CheckSwapRequest, shared: Policy | None, path: str
    ) -> tuple[Policy, Request, Facts]:
        policy = self._policy(item, path) or shared
        if policy is None:
            raise invalid(f"{path}policy or {path}named_policy is required.")
        if not item.HasField("request"):
            raise invalid(f"{path}request is required.")
        return policy, read_request(item.request), read_facts(item.facts, f"{path}facts")


def _decide(policy: Policy, request: Request, facts: Facts) -> pb.CheckSwapResponse:
    decision = decide(policy, request, facts)
    floor = None if decision.min_amount_out is None else str(decision.min_amount_out)
    return pb.CheckSwapResponse(**_announced(policy, decision), min_amount_out=floor)


def _announced(policy: Policy, decision: Decision) -> dict[str, Any]:
    """Log and count a decision, and give the fields that every reply has."""
    decision_id, failed = f"dec_{secrets.token_hex(12)}", decision.failed
    log.info(
        "decision",
        decision_id=decision_id,
        allowed=not failed,
        failed_checks=failed,
        caller=current_caller.get(),
        policy_name=policy.name or None,
        policy_version=policy.version,
    )
    POLICY_DECISIONS.labels("refused" if failed else "allowed").inc()
    for check_id in failed:
        POLICY_REFUSALS.labels(check_id).inc()
    return {
        "decision_id": decision_id,
        "allowed": not failed,
        "checks": [pb.CheckResult(**check._asdict()) for check in decision.checks],
        "slippage_bps": decision.slippage_bps,
        "policy_name": policy.name,
        "policy_version": policy.version,
    }
