"""The checks over gRPC. Each decision gets an id, a log line and a count."""

from typing import TYPE_CHECKING, ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from crashlab_kit.documents import DocumentError
from crashlab_kit.errors import Code, ServiceError, invalid
from crashlab_kit.grpc.admission import current_caller
from crashlab_kit.telemetry.metrics import POLICY_REFUSALS
from crashlab_policy import answers, wire
from crashlab_policy.answers import LogLine
from crashlab_policy.folder import PolicyFolder
from crashlab_policy.model import Policy
from crashlab_policy.policy_file import parse_policy
from crashlab_policy.rules import TRANSACTION_LABELS, judge_swap, judge_transaction
from crashlab_policy.settings import PolicySettings
from crashlab_protos.v1 import policy_pb2 as pb

if TYPE_CHECKING:
    from crashlab_policy.authorize.authorizer import Authorizer

MAX_BATCH = 1_000


class PolicyService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["PolicyService"]

    def __init__(
        self, policies: PolicyFolder | None = None, authorizer: "Authorizer | None" = None
    ) -> None:
        self._optional_authorizer = authorizer
        self._policies = policies or PolicyFolder(PolicySettings.model_construct())
        for check_id in TRANSACTION_LABELS:
            POLICY_REFUSALS.labels(check_id)

    async def check_swap(self, request: pb.CheckSwapRequest) -> pb.CheckSwapResponse:
        response = pb.CheckSwapResponse()
        answers.announce([self._answer(request, response, None, set(), "")])
        return response

    async def check_swaps(self, batch: pb.CheckSwapsRequest) -> pb.CheckSwapsResponse:
        if len(batch.items) > MAX_BATCH:
            raise invalid(f"items holds {len(batch.items)} requests; the limit is {MAX_BATCH}.")
        shared, used_quotes = self._policy(batch, ""), set[str]()
        response = pb.CheckSwapsResponse()
        lines = [
            self._answer(item, response.decisions.add(), shared, used_quotes, f"items[{index}].")
            for index, item in enumerate(batch.items)
        ]
        answers.announce(lines)  # Only now, so that a batch that is an error logs no decision.
        return response

    async def check_transaction(
        self, request: pb.CheckTransactionRequest
    ) -> pb.CheckTransactionResponse:
        policy = self._policy(request, "")
        if policy is None:
            raise invalid("policy or named_policy is required.")
        effects = wire.read_effects(request)
        decision = judge_transaction(policy, effects, wire.read_conditions(request, ""))
        response = pb.CheckTransactionResponse()
        answers.write_decision(response, policy, decision)
        answers.announce(
            [answers.log_line(response, policy, decision, answers.of_effects(effects))]
        )
        return response

    async def read_policy(self, request: pb.ReadPolicyRequest) -> pb.ReadPolicyResponse:
        try:
            file = parse_policy(request.toml)
        except DocumentError as error:
            raise invalid(str(error)) from error
        return pb.ReadPolicyResponse(name=file.name, policy=file.message, digest=file.policy.digest)

    async def authorize(self, request: pb.AuthorizeRequest) -> pb.AuthorizeResponse:
        return await self._authorizer.authorize(self._named(request.named_policy, ""), request)

    async def confirm(self, request: pb.ConfirmRequest) -> pb.ConfirmResponse:
        await self._authorizer.confirm(request.decision_id, request.transaction_hash)
        return pb.ConfirmResponse()

    async def release(self, request: pb.ReleaseRequest) -> pb.ReleaseResponse:
        await self._authorizer.release(request.decision_id)
        return pb.ReleaseResponse()

    async def get_decision(self, request: pb.GetDecisionRequest) -> pb.GetDecisionResponse:
        return await self._authorizer.get(request.decision_id)

    @property
    def _authorizer(self) -> "Authorizer":
        if self._optional_authorizer is None:
            raise ServiceError(
                Code.METHOD_NOT_ALLOWED, "This service has no node. Start it with --policy-nodes."
            )
        return self._optional_authorizer

    def _named(self, named: pb.PolicyRef, path: str) -> Policy:
        if not named.name:
            raise invalid(f"{path}named_policy.name is required.")
        return self._policies.named.find(named.name, named.version, current_caller.get())

    def _policy(
        self,
        asked: pb.CheckSwapRequest | pb.CheckSwapsRequest | pb.CheckTransactionRequest,
        path: str,
    ) -> Policy | None:
        if not asked.HasField("policy"):
            return self._named(asked.named_policy, path) if asked.HasField("named_policy") else None
        if asked.HasField("named_policy"):
            raise invalid(f"{path}policy and {path}named_policy are both set. Send one.")
        self._policies.require_unbound(current_caller.get())
        return wire.read_policy(asked.policy, f"{path}policy")

    def _answer(
        self,
        item: pb.CheckSwapRequest,
        response: pb.CheckSwapResponse,
        shared: Policy | None,
        used_quotes: set[str],
        path: str,
    ) -> LogLine:
        policy = self._policy(item, path) or shared
        if policy is None:
            raise invalid(f"{path}policy or {path}named_policy is required.")
        if not item.HasField("request"):
            raise invalid(f"{path}request is required.")
        request, facts = (
            wire.read_request(item.request),
            wire.read_facts(item.facts, f"{path}facts"),
        )
        if facts.quote and facts.quote.quote_id in used_quotes:
            facts.quote.used = True
        decision = judge_swap(policy, request, facts, wire.read_conditions(item, path))
        answers.write_decision(response, policy, decision)
        if decision.min_amount_out is not None:
            response.min_amount_out = str(decision.min_amount_out)
        if response.allowed:
            used_quotes.add(request.quote_id)
        return answers.log_line(response, policy, decision, answers.of_swap(request))
