"""The service as another team meets it: a process of its own, over gRPC."""

import subprocess
import sys

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from crashlab_protos.v1 import policy_pb2 as pb
from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.policy.questions import by_name, failed, question, quote
from tests.support.daemon import free_port
from tests.support.processes import Server
from tests.support.rpc import metric, probe, rpc_error

SERVICE = "crashlab.v1.PolicyService"
MALFORMED = [
    ("policy", None),
    ("request", None),
    ("named_policy", {"name": "as-well-as-a-policy"}),
    ("policy.version", "v" * 257),
    ("policy.allowed_tokens", ["WETH"] * 1_001),
    ("policy.allowed_routers", ["0x1"] * 1_001),
    ("policy.allowed_recipients", ["0x1"] * 1_001),
    ("policy.max_slippage_bps", None),
    ("policy.max_slippage_bps", 10_001),
    ("policy.quote_ttl_seconds", None),
    ("policy.quote_ttl_seconds", 0),
    ("policy.quote_ttl_seconds", 3_601),
    ("policy.spend_cap", None),
    ("policy.spend_cap", "1e6"),
    ("facts.balance", ""),
    ("facts.balance", "9" * 1_000_000),
    ("facts.spent", "-1"),
    ("facts.spend", "1.5"),
    ("facts.quote.amount_in", "0x64"),
    ("facts.quote.amount_out", str(2**255)),
    ("facts.quote.mid_amount_out", "1\n"),
]


def test_each_decision_is_logged_under_its_id_and_counted(policy_server, stub):
    def counts():
        decisions, checks = "crashlab_policy_decisions_total", "crashlab_policy_failed_checks_total"
        outcomes = [metric(policy_server, decisions, outcome=o) for o in ("allowed", "refused")]
        return [*outcomes, metric(policy_server, checks, check="balance")]

    before, trace_id = counts(), "ab" * 16
    allowed = stub.CheckSwap(question())
    traced = [("traceparent", f"00-{trace_id}-{'cd' * 8}-01")]
    refused = stub.CheckSwap(question({"facts.balance": "99"}), metadata=traced)

    logged = {line["decision_id"]: line for line in policy_server.lines("decision")}
    assert logged[allowed.decision_id]["allowed"] is True
    line = logged[refused.decision_id]
    assert line == {
        "event": "decision",
        "decision_id": refused.decision_id,
        "allowed": False,
        "failed_checks": ["balance"],
        "caller": "anonymous",
        "policy_name": None,
        "policy_version": "v7",
        "policy_digest": refused.policy_digest,
        "spend": "100",
        "token_in": "0xAbC1",
        "token_out": "WETH",
        "amount_in": "100",
        "recipient": "treasury",
        "level": "info",
        "timestamp": line["timestamp"],
        "trace_id": trace_id,
    }
    assert counts() == [count + 1 for count in before]


def test_a_batch_logs_a_line_for_each_decision_and_an_error_logs_none(policy_server, stub):
    before = len(policy_server.lines("decision"))
    items = [question(), question({"facts.balance": "99", "policy.version": "v8"} | quote("q2"))]
    stub.CheckSwaps(pb.CheckSwapsRequest())
    rpc_error(stub.CheckSwaps, pb.CheckSwapsRequest(items=[*items, question(unset=["request"])]))
    first, second = stub.CheckSwaps(pb.CheckSwapsRequest(items=items)).decisions

    assert [
        (line["decision_id"], line["failed_checks"], line["policy_version"], line["caller"])
        for line in policy_server.lines("decision")[before:]
    ] == [
        (first.decision_id, [], "v7", "anonymous"),
        (second.decision_id, ["balance"], "v8", "anonymous"),
    ]


@pytest.mark.parametrize(("path", "value"), MALFORMED, ids=lambda each: str(each)[:28])
def test_the_callers_mistake_is_an_error_that_names_the_field(stub, path, value):
    status, message = rpc_error(stub.CheckSwap, question({path: value}))
    assert status == "INVALID_ARGUMENT"
    assert path in message
    assert len(message) < 200


def test_the_agents_mistake_is_a_refusal_that_does_not_echo_it_whole(stub):
    junk = "\x1b[2J\n" + "9" * 500_000
    request = dict.fromkeys(pb.SwapRequest.DESCRIPTOR.fields_by_name, junk)
    decision = stub.CheckSwap(question({"request": request}))
    assert len(failed(decision)) == 8
    assert len(decision.refusal) < 2_000
    assert all(len(check.detail) < 200 and check.detail.isprintable() for check in decision.checks)


def test_a_policy_that_is_not_mounted(stub):
    assert rpc_error(stub.CheckSwap, by_name("payments"))[0] == "NOT_FOUND"
    assert rpc_error(stub.CheckSwap, by_name("", "v1"))[0] == "INVALID_ARGUMENT"


def test_an_oversized_message(stub):
    huge = question({"request.quote_id": "q" * 4 * 2**20})
    assert rpc_error(stub.CheckSwap, huge)[0] == "RESOURCE_EXHAUSTED"


def test_a_full_batch_is_answered_in_order_and_each_item_alone(stub):
    items = [
        question({"facts.spent": str(spent)} | quote(f"q_{spent}"), unset=["policy"])
        for spent in range(999)
    ]
    items.append(question({"policy.version": "own", "policy.spend_cap": "99"}))

    decisions = stub.CheckSwaps(pb.CheckSwapsRequest(items=items, policy=question().policy))

    *shared, own = decisions.decisions
    assert [each.allowed for each in shared] == [spent <= 150 for spent in range(999)]
    assert {each.policy_version for each in shared} == {"v7"}
    assert (own.policy_version, failed(own)) == ("own", ["spend-cap"])
    assert len({each.decision_id for each in decisions.decisions}) == 1_000


def test_a_quote_is_good_for_one_swap_in_a_batch(stub):
    items = [question({"facts.balance": "0"}), *[question()] * 999]
    decisions = stub.CheckSwaps(pb.CheckSwapsRequest(items=items)).decisions
    assert list(map(failed, decisions)) == [["balance"], [], *[["quote-match"]] * 998]


def test_decisions_are_logged_at_every_level(tmp_path):
    server = Server(tmp_path / "policy.log", "policy", "--log-level", "error")
    server.ports["grpc"] = free_port()
    server.launch()
    try:
        with grpc.insecure_channel(server.address("grpc")) as channel:
            check = PolicyServiceStub(channel).CheckSwap
            decision = check(question(), wait_for_ready=True, timeout=120)
    finally:
        server.stop()
    assert [line["decision_id"] for line in server.lines("decision")] == [decision.decision_id]


def test_a_bad_batch_decides_nothing(policy_server, stub):
    def error_of(*items):
        status, message = rpc_error(stub.CheckSwaps, pb.CheckSwapsRequest(items=items))
        assert status == "INVALID_ARGUMENT"
        return message

    before = policy_server.lines("decision")
    assert error_of(question(), question({"facts.balance": "1.5"})) == (
        'items[1].facts.balance must be ASCII digits, in base units below 2^255; got "1.5".'
    )
    assert error_of(question(unset=["policy"])).startswith("items[0].policy")
    assert "the limit is 1000" in error_of(*[question()] * 1_001)
    assert not stub.CheckSwaps(pb.CheckSwapsRequest()).decisions
    assert policy_server.lines("decision") == before


def test_health(policy_server, channel):
    check = HealthStub(channel).Check
    for name in ("", SERVICE):
        assert check(HealthCheckRequest(service=name)).status == HealthCheckResponse.SERVING
    assert rpc_error(check, HealthCheckRequest(service="crashlab.v1.RunService"))[0] == "NOT_FOUND"
    assert [probe(policy_server, path).status_code for path in ("/health", "/ready")] == [200, 200]


def test_reflection(channel):
    reflected = ProtoReflectionDescriptorDatabase(channel)
    assert {SERVICE, "grpc.health.v1.Health"} <= set(reflected.get_services())
    [service] = reflected.FindFileContainingSymbol(SERVICE).service
    assert [method.name for method in service.method] == [
        "CheckSwap",
        "CheckSwaps",
        "CheckTransaction",
        "ReadPolicy",
        "Authorize",
        "Confirm",
        "Release",
        "GetDecision",
    ]


def test_serving_it_loads_no_other_services_libraries():
    script = "import sys, crashlab_host.process; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "crashlab_policy.service" in loaded
    assert not {"fastapi", "sqlalchemy", "jinja2", "web3"} & set(loaded)
