"""The whole fleet, as its users and its operators see it."""

import json
import math
import re

import grpc
import pytest

from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.policy.questions import question
from tests.support.deployment import SERVICES
from tests.support.http_run import HttpRun, error_of, ok
from tests.support.processes import eventually
from tests.support.prometheus import SHIPPED, PrometheusServer, alerts, shipped
from tests.support.rpc import bearer, metric
from tests.support.sse import messages
from tests.system.fleet import SERVICE_TOKEN


@pytest.fixture(scope="module")
def prometheus(fleet, tmp_path_factory):
    servers = fleet.replicas | {"envoy": [fleet.envoy]}
    jobs = [
        {
            "job_name": f"crashlab-{name}",
            "static_configs": [{"targets": [server.address("metrics") for server in replicas]}],
        }
        for name, replicas in servers.items()
    ]
    configuration = shipped("compose.yaml") | {"scrape_configs": jobs}
    with PrometheusServer(tmp_path_factory.mktemp("prometheus"), configuration) as server:
        yield server


@pytest.fixture
def http(fleet):
    with fleet.client() as client:
        yield client


def open_run(fleet, http, scenario="swap-deep", **fields):
    headers = {"Authorization": f"Bearer {fleet.new_key()}"}
    reply = http.post("/v1/runs", json={"scenario": scenario, **fields}, headers=headers)
    assert reply.status_code == 201, reply.text
    return HttpRun(http, reply.json())


def test_one_trace_spans_the_four_services_and_every_log_can_find_it(fleet, http, collector):
    run, trace_id = open_run(fleet, http), "4bf92f3577b34da6a3ce929d0e0e4736"
    traced = {"traceparent": f"00-{trace_id}-00f067aa0ba902b7-01", "baggage": "crashlab.run_id=x"}
    assert run.post("swap", run.quoted_order(), traced).headers["X-Trace-Id"] == trace_id

    def callers():
        def name(span):
            return span and span.service.removeprefix("crashlab-")

        return {name(span): name(caller) for span, caller in collector.callers(trace_id)}

    expected = {"gateway": None, "runs": "gateway", "market": "runs", "policy": "runs"}
    eventually(lambda: callers() == expected)
    served = [span for span, _ in collector.callers(trace_id)]
    assert [span.attributes["crashlab.run_id"] for span in served] == [run.id] * 4
    assert "redis count" in [span.name for span in collector.spans(trace_id)]

    for service, event in {"gateway": "request", "policy": "decision"}.items():
        lines = [line for server in fleet.replicas[service] for line in server.lines(event)]
        assert trace_id in [line["trace_id"] for line in lines]
    eventually(lambda: trace_id in [line["trace_id"] for line in fleet.envoy.accesses()])


def test_a_stream_through_envoy_is_live(fleet, http):
    run = open_run(fleet, http)
    with http.stream("GET", f"{run.path}/events", params={"token": run.token}) as reply:
        events = messages(reply)
        assert next(events)["type"] == "start"
        for _ in range(4):  # Each replica makes some of them.
            run.quote()
            assert next(events)["type"] == "quote"
        run.finish()
        assert [event["type"] for event in events] == ["finish"]


def test_a_staged_timeout_reaches_the_agent_and_is_not_retried(fleet, http):
    run = open_run(fleet, http, "lost-response")
    lost = run.post("swap", run.quoted_order(), {"Idempotency-Key": "once"})
    assert error_of(lost) == (504, "gateway_timeout")
    assert [event["type"] for event in run.report()["events"]] == ["start", "quote", "swap"]


def test_replicas_share_one_allowance_for_each_account_and_each_address(fleet, http):
    def ask(client, key, claimed=0):
        headers = {"Authorization": f"Bearer {key}", "X-Forwarded-For": f"192.0.2.{claimed % 250}"}
        return client.post("/v1/runs", json={"scenario": "swap-deep"}, headers=headers).status_code

    key = fleet.new_key()
    assert [ask(http, key) for _ in range(32)] == [201] * 30 + [429] * 2
    with fleet.client() as stranger:
        assert [ask(stranger, "x", claimed) for claimed in range(302)] == [401] * 300 + [429] * 2
    assert ask(http, fleet.new_key()) == 201


def test_the_internal_listener_balances_the_policy_and_admits_no_stranger(fleet):
    def decisions():
        return [metric(s, "crashlab_policy_decisions_total") for s in fleet.replicas["policy"]]

    before = decisions()
    with grpc.insecure_channel(fleet.envoy.address("grpc")) as channel:
        check = PolicyServiceStub(channel).CheckSwap
        for _ in range(10):
            assert check(question(), timeout=60, metadata=bearer(SERVICE_TOKEN)).allowed
        traced = [("traceparent", f"00-{'1' * 32}-{'2' * 16}-00")]
        with pytest.raises(grpc.RpcError) as stranger:
            check(question(), timeout=60, metadata=traced)
    assert stranger.value.code() == grpc.StatusCode.UNAUTHENTICATED
    assert ("x-trace-id", "1" * 32) in stranger.value.trailing_metadata()
    assert [now - then for now, then in zip(decisions(), before, strict=True)] == [5, 5]


def dashboard_queries():
    boards = [json.loads(path.read_text()) for path in (SHIPPED.parent / "grafana").glob("*.json")]
    assert boards
    targets = [t for b in boards for panel in b["panels"] for t in panel.get("targets", ())]
    return [(t["expr"].replace("$__rate_interval", "5m"), t["legendFormat"]) for t in targets]


def alert_queries():
    """What each alert compares with a threshold, since a healthy fleet passes none."""
    return [
        (operand, alert["annotations"]["summary"])
        for alert in alerts()
        for operand in re.findall(r"(?:^|and |or )\(?(.+?) (?:>|==) [\d.]+", alert["expr"])
    ]


def test_every_dashboard_and_alert_query_has_data_with_the_labels_that_it_shows(
    fleet, http, prometheus
):
    open_run(fleet, http, market="anvil").trade()
    queries = dashboard_queries() + alert_queries()
    assert len(alert_queries()) == sum(len(re.findall(" > | == ", a["expr"])) for a in alerts())

    def has_data(expression, text):
        shown = set(re.findall(r"{{ ?(?:\$labels\.)?(\w+) ?}}", text)) - {"end"}
        series = prometheus.query(expression)
        return any(shown <= labels.keys() and math.isfinite(value) for labels, value in series)

    def all_have_data():
        with fleet.client() as client:
            run = open_run(fleet, client)
            assert [run.trade(amountIn="200000000")["status"] for _ in "12"][1] == "refused"
            assert run.get("tokens/nothing").status_code == 404
            run.finish()
        queries[:] = [query for query in queries if not has_data(*query)]
        objectives = prometheus.by("slo", "slo:crashlab_burn:ratio_rate1h >= 0")
        return not queries and objectives.keys() == {"availability", "latency", "decisions"}

    try:
        eventually(all_have_data)
    finally:
        assert queries == []
    replicas = {f"crashlab-{service}": 2 for service in SERVICES} | {"crashlab-envoy": 1}
    eventually(lambda: prometheus.by("job", "job:crashlab_replicas:sum") == replicas)


def raised(prometheus):
    """Alerts whose condition holds. The tests of the rules cover how long each then waits."""
    return prometheus.by("alertname", "ALERTS")


def test_without_redis_calls_go_on_and_an_alert_is_raised(fleet, http, prometheus):
    assert "CrashlabRateLimitsNotShared" not in raised(prometheus)
    fleet.redis.kill()
    try:
        assert open_run(fleet, http).trade()["status"] == "executed"
        eventually(lambda: "CrashlabRateLimitsNotShared" in raised(prometheus))
    finally:
        fleet.redis.start()


def test_without_the_database_alerts_name_it_and_the_budget_burns(fleet, http, prometheus):
    run = open_run(fleet, http)
    assert "CrashlabDatabaseDown" not in raised(prometheus)
    fleet.postgres.kill()
    try:
        eventually(lambda: fleet.envoy.healthy("gateway") == 0)
        # With no gateway ready, Envoy still lets one say what is wrong.
        assert "ledger" in run.get("report").json()["error"]["message"]
        eventually(lambda: "CrashlabDatabaseDown" in raised(prometheus))
        bad = 'slo:crashlab_bad_events:rate5m{slo="availability"} > 0'
        eventually(lambda: run.get("report").status_code == 503 and prometheus.query(bad))
    finally:
        fleet.postgres.start()
    fleet.await_whole()
    assert ok(run.get("balances"))
