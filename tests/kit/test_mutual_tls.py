"""Four processes under mutual TLS, with two other teams admitted to the policy service."""

from datetime import UTC, datetime

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from prometheus_client import REGISTRY

from crashlab_kit.grpc.admission import token_digest
from crashlab_kit.grpc.tls import server_credentials
from crashlab_kit.settings import TrustSettings
from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.policy.questions import question
from tests.support.certificates import Authority, as_variables
from tests.support.deployment import deployment
from tests.support.http_run import ok
from tests.support.rpc import bearer, probe, rpc_error

OURS, TREASURY = "services.crashlab.test", "treasury.example.org"
PAYMENTS_TOKEN = "the-token-of-the-payments-team"
CALLERS = f"""
callers.payments.token_sha256 = ["{token_digest(PAYMENTS_TOKEN)}"]
callers.treasury.certificate_names = ["{TREASURY}"]
"""


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def lab(tmp_path_factory, authority):
    folder = tmp_path_factory.mktemp("lab")
    (callers := folder / "callers.toml").write_text(CALLERS)
    variables = as_variables(
        **authority.issue("ours", "127.0.0.1", OURS),
        service_names=OURS,
        policy_callers_file=callers,
        log_level="debug",
    )
    with deployment(folder, "four-processes", **variables) as lab:
        yield lab


def test_a_run_passes_and_leaves_no_secret_in_a_log_a_metric_or_the_ledger(lab):
    run = lab.open()
    assert run.trade(reason="a private reason")["status"] == "executed"
    run.finish()
    share = run.post("share").json()
    ok(lab.http.get(share["path"]))
    ok(lab.http.get("/ready"))
    assert lab.http.get(f"{run.path}/events", params={"token": run.token}).status_code == 200
    assert lab.http.get(f"/no/such/{run.token}").status_code == 404

    assert "crashlab" in {line["caller"] for line in lab.servers["policy"].lines("decision")}
    told = "".join(s.log_path.read_text() + probe(s, "/metrics").text for s in lab.servers.values())
    stored = b"".join(path.read_bytes() for path in lab.folder.iterdir() if path.is_file())
    assert run.id in told
    assert b"a private reason" in stored
    for secret in (lab.key, run.token, share["shareToken"]):
        assert secret not in told
        assert secret.encode() not in stored
    assert "a private reason" not in told
    assert "tester@example.com" not in told


def test_a_decision_names_the_team_that_asked(lab, authority):
    policy = lab.servers["policy"]

    def caller(name, metadata=()):
        with authority.channel(policy.address("grpc"), name) as channel:
            decision = PolicyServiceStub(channel).CheckSwap(question(), metadata=metadata)
        logged = {line["decision_id"]: line for line in policy.lines("decision")}
        return logged[decision.decision_id]["caller"]

    assert caller(TREASURY) == "treasury"
    assert caller("proxy.test", bearer(PAYMENTS_TOKEN)) == "payments"
    assert caller(OURS, bearer(PAYMENTS_TOKEN)) == "payments"
    for name, metadata in [("stranger.test", ()), (f"not.{OURS}", ()), (OURS, bearer("wrong"))]:
        with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
            caller(name, metadata)


@pytest.mark.parametrize("service", ["market", "runs"])
def test_no_method_of_market_or_runs_is_open_to_another_team(lab, authority, service):
    with authority.channel(lab.servers[service].address("grpc"), TREASURY) as channel:
        assert HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
        reflected = ProtoReflectionDescriptorDatabase(channel)
        paths = {
            f"/{file.package}.{each.name}/{method.name}"
            for name in reflected.get_services()
            if name.startswith("crashlab.")
            for file in [reflected.FindFileContainingSymbol(name)]
            for each in file.service
            for method in each.method
        }
        assert len(paths) >= 3
        for path in paths:
            for metadata in ((), bearer(PAYMENTS_TOKEN), bearer(lab.key)):
                status, _ = rpc_error(channel.unary_unary(path), b"", metadata=metadata)
                assert status == "UNAUTHENTICATED", path


@pytest.mark.parametrize("service", ["policy", "market", "runs"])
def test_without_a_certificate_from_our_authority_there_is_no_connection(
    lab, authority, tmp_path, service
):
    address = lab.servers[service].address("grpc")
    for channel in (
        grpc.insecure_channel(address),
        authority.channel(address),
        authority.channel(address, OURS, issuer=Authority(tmp_path)),
    ):
        with channel:
            assert rpc_error(HealthStub(channel).Check, HealthCheckRequest())[0] == "UNAVAILABLE"
    assert probe(lab.servers[service], "/ready").status_code == 200


def test_the_expiry_of_a_certificate_is_a_metric_that_follows_its_renewal(tmp_path):
    authority = Authority(tmp_path)

    def issued_until(year):
        return TrustSettings(
            **authority.issue("lone", "127.0.0.1", not_after=datetime(year, 1, 1, tzinfo=UTC))
        )

    def year_of(file):
        name = "crashlab_certificate_expiry_timestamp_seconds"
        return datetime.fromtimestamp(REGISTRY.get_sample_value(name, {"file": file}), UTC).year

    server_credentials(issued_until(2100))
    assert (year_of("--tls-cert-file"), year_of("--tls-client-ca-file")) == (2100, 3000)
    issued_until(2200)
    assert year_of("--tls-cert-file") == 2200
