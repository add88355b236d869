"""The checks over gRPC. Each decision gets an id, a log line and a count."""

import secrets
from typing import ClassVar

import structlog
from google.protobuf.descriptor import ServiceDescriptor

from crashlab_kit.errors import invalid
from crashlab_kit.metrics import POLICY_DECISIONS, POLICY_REFUSALS
from crashlab_policy.checks import decide
from crashlab_policy.model import Facts, Policy, Request
from crashlab_policy.wire import read_facts, read_policy, read_request
from crashlab_protos.v1 import policy_pb2 as pb

MAX_BATCH = 1_000

log = structlog.get_logger()


class PolicyService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["PolicyService"]

    async def check_swap(self, request: pb.CheckSwapRequest) -> pb.CheckSwapResponse:
        return _decide(*_read(request, None, ""))

    async def check_swaps(self, batch: pb.CheckSwapsRequest) -> pb.CheckSwapsResponse:
        if len(batch.items) > MAX_BATCH:
            raise invalid(f"items holds {len(batch.items)} requests; the limit is {MAX_BATCH}.")
        shared = read_policy(batch.policy, "policy") if batch.HasField("policy") else None
        # All are read first, so that a batch that is an error logs no decision.
        cases = [_read(item, shared, f"items[{i}].") for i, item in enumerate(batch.items)]
        return pb.CheckSwapsResponse(decisions=[_decide(*case) for case in cases])


def _read(
    item: pb.CheckSwapRequest, shared: Policy | None, path: str
) -> tuple[Policy, Request, Facts]:
    policy = read_policy(item.policy, f"{path}policy") if item.HasField("policy") else shared
    if policy is None:
        raise invalid(f"{path}policy is required.")
    if not item.HasField("request"):
        raise invalid(f"{path}request is required.")
    return policy, read_request(item.request), read_facts(item.facts, f"{path}facts")


def _decide(policy: Policy, request: Request, facts: Facts) -> pb.CheckSwapResponse:
    decision = decide(policy, request, facts)
    decision_id, failed = f"dec_{secrets.token_hex(12)}", decision.failed
    log.info(
        "decision",
        decision_id=decision_id,
        allowed=not failed,
        failed_checks=failed,
        policy_version=policy.version,
    )
    POLICY_DECISIONS.labels("refused" if failed else "allowed").inc()
    for check_id in failed:
        POLICY_REFUSALS.labels(check_id).inc()
    return pb.CheckSwapResponse(
        decision_id=decision_id,
        allowed=not failed,
        checks=[pb.CheckResult(**check._asdict()) for check in decision.checks],
        min_amount_out=None if decision.min_amount_out is None else str(decision.min_amount_out),
        slippage_bps=decision.slippage_bps,
        policy_version=policy.version,
    )
