"""The checks over gRPC. Each decision gets an id, a log line and a count."""

from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from crashlab_kit.errors import invalid
from crashlab_kit.grpc.admission import current_caller
from crashlab_kit.telemetry.metrics import POLICY_REFUSALS
from crashlab_policy.answers import LogLine, announce, write_decision
from crashlab_policy.checks import decide
from crashlab_policy.effects import LABELS, decide_on_effects
from crashlab_policy.model import Policy
from crashlab_policy.named import NamedPolicies
from crashlab_policy.wire import read_effects, read_facts, read_policy, read_request
from crashlab_protos.v1 import policy_pb2 as pb

MAX_BATCH = 1_000


class PolicyService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["PolicyService"]

    def __init__(self, named: NamedPolicies | None = None) -> None:
        self._named = named or NamedPolicies([])
        for check_id in LABELS:
            POLICY_REFUSALS.labels(check_id)

    async def check_swap(self, request: pb.CheckSwapRequest) -> pb.CheckSwapResponse:
        response = pb.CheckSwapResponse()
        announce([self._answer(request, response, None, "")])
        return response

    async def check_swaps(self, batch: pb.CheckSwapsRequest) -> pb.CheckSwapsResponse:
        if len(batch.items) > MAX_BATCH:
            raise invalid(f"items holds {len(batch.items)} requests; the limit is {MAX_BATCH}.")
        shared = self._policy(batch, "")
        response = pb.CheckSwapsResponse()
        lines = [
            self._answer(item, response.decisions.add(), shared, f"items[{index}].")
            for index, item in enumerate(batch.items)
        ]
        announce(lines)  # Only now, so that a batch that is an error logs no decision.
        return response

    async def check_transaction(
        self, request: pb.CheckTransactionRequest
    ) -> pb.CheckTransactionResponse:
        policy = self._policy(request, "")
        if policy is None:
            raise invalid("policy or named_policy is required.")
        decision = decide_on_effects(policy, read_effects(request))
        response = pb.CheckTransactionResponse()
        announce([write_decision(response, policy, decision)])
        return response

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

    def _answer(
        self,
        item: pb.CheckSwapRequest,
        response: pb.CheckSwapResponse,
        shared: Policy | None,
        path: str,
    ) -> LogLine:
        policy = self._policy(item, path) or shared
        if policy is None:
            raise invalid(f"{path}policy or {path}named_policy is required.")
        if not item.HasField("request"):
            raise invalid(f"{path}request is required.")
        facts = read_facts(item.facts, f"{path}facts")
        decision = decide(policy, read_request(item.request), facts)
        if decision.min_amount_out is not None:
            response.min_amount_out = str(decision.min_amount_out)
        return write_decision(response, policy, decision)
