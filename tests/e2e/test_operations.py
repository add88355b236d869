"""What operators rely on: telemetry that holds no secret, outages, crashes and orderly stops."""

import json
import secrets
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import version

import httpx
import pytest

from tests.support.deployment import WIRINGS, deployment
from tests.support.http_run import ORDER, error_of, failed_checks, ok
from tests.support.otlp import otlp_receiver
from tests.support.processes import crashlab, eventually
from tests.support.rpc import metric
from tests.support.sse import messages

KEY = {"Idempotency-Key": "order-1"}

four_processes = pytest.mark.parametrize("lab", ["four-processes"], indirect=True)


@pytest.fixture(scope="module")
def collector():
    with otlp_receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def labs(collector, tmp_path_factory):
    """These tests' own servers. Each test that stops one starts it again."""
    # With so long a grace, a stop that waits for it fails its test.
    variables = collector.variables | {"CRASHLAB_LOG_LEVEL": "debug", "CRASHLAB_GRACE_SECONDS": 90}
    with (
        deployment(tmp_path_factory.mktemp("one"), WIRINGS[0], **variables) as one,
        deployment(tmp_path_factory.mktemp("four"), WIRINGS[1], **variables) as four,
    ):
        yield dict(zip(WIRINGS, (one, four), strict=True))


@pytest.fixture(params=WIRINGS)
def lab(labs, request):
    return labs[request.param]


@contextmanager
def down(lab, service):
    """The service's process, which the block stops. Afterwards the lab is whole again."""
    witness = lab.open()
    try:
        yield lab.servers[service]
    finally:
        lab.servers[service].kill()
        lab.servers[service].start()
        eventually(lambda: witness.post("swap").status_code == 200)


def metrics(server):
    return httpx.get(f"http://{server.address('metrics')}/metrics", timeout=60).text


def traced():
    trace_id = secrets.token_hex(16)
    return trace_id, {"traceparent": f"00-{trace_id}-{'1' * 16}-01"}


def blame(report):
    return report["scorecard"]["verdict"], report["scorecard"]["cause"]


def assert_unavailable(reply):
    assert error_of(reply) == (503, "unavailable")
    assert int(reply.headers["retry-after"]) >= 1


def test_one_trace_runs_from_the_request_to_every_hop(lab, collector):
    run, (trace_id, headers) = lab.open(), traced()
    ok(run.post("swap", run.quoted_order(), headers))
    request, call = "POST /v1/runs/{runId}/swap", "crashlab.v1.RunService/CallTool"
    expected = [
        (request, None),
        (call, request),
        ("crashlab.v1.MarketService/Step", call),
        ("crashlab.v1.PolicyService/CheckSwap", call),
    ]

    def served():
        return [(span.name, caller and caller.name) for span, caller in collector.callers(trace_id)]

    eventually(lambda: sorted(served()) == sorted(expected))
    spans, processes = collector.spans(trace_id), len(set(lab.servers.values()))
    assert [span.parent_id for span in spans if span.name == request] == ["1" * 16]
    assert len({span.service for span in spans}) == processes
    assert {span.resource["service.version"] for span in spans} == {version("crashlab")}
    assert run.id in {span.attributes.get("crashlab.run_id") for span in spans}
    hops = {"runs CallTool", "market Step", "policy CheckSwap"} if processes > 1 else set()
    assert {s.name for s in spans if s.is_client} == {"database read", "database write", *hops}


def test_the_first_line_and_a_metric_say_which_version_is_running(lab):
    assert crashlab("--version").stdout == f"crashlab {version('crashlab')}\n"
    for server in set(lab.servers.values()):
        assert json.loads(server.log_path.read_text().splitlines()[0])["version"] == version(
            "crashlab"
        )
        assert metric(server, "crashlab_build_info", version=version("crashlab")) == 1


@four_processes
def test_a_slow_hop_shows_in_its_callers_metric_and_not_in_the_callees(lab):
    runs, market = lab.servers["runs"], lab.servers["market"]

    def seconds():
        return (
            metric(runs, "crashlab_dependency_call_duration_seconds_sum", dependency="market"),
            metric(market, "crashlab_rpc_duration_seconds_sum"),
        )

    run, before = lab.open(), seconds()
    market.process.send_signal(signal.SIGSTOP)
    threading.Timer(1.5, market.process.send_signal, [signal.SIGCONT]).start()
    run.quote()
    asked_s, served_s = (now - then for now, then in zip(seconds(), before, strict=True))
    assert asked_s > served_s + 0.5


def test_an_error_names_the_trace_of_its_log_line(lab):
    trace_id = lab.open().post("quote").json()["error"]["traceId"]
    [line] = [
        each for each in lab.servers["gateway"].lines("request") if each["trace_id"] == trace_id
    ]
    assert (line["route"], line["status"]) == ("/v1/runs/{runId}/quote", 400)


def test_metrics_have_their_own_port_and_no_label_that_a_caller_chose(lab):
    run = lab.open()
    run.trade()
    lab.http.request("BREW", "/teapot")
    assert error_of(lab.http.get("/metrics")) == (404, "not_found")

    text = metrics(lab.servers["gateway"])
    assert '{method="POST",route="/v1/runs/{runId}/swap",status="200"}' in text
    assert not [word for word in (run.id, "BREW", "teapot") if word in text]
    for service in ("runs", "market", "policy"):
        assert "crashlab_rpc_duration_seconds_count{" in metrics(lab.servers[service])


def test_no_secret_reaches_a_log_a_metric_a_span_a_report_or_the_database(lab, collector):
    run = lab.open()
    run.trade()
    ok(run.post("abort", {"message": f"Failed with {run.token} and {lab.key}"}))
    share = ok(run.post("share"))
    lab.http.get(f"{run.path}/events", params={"token": run.token})
    lab.http.get(f"/v1/runs/{run.token}/report", headers={"Authorization": f"Bearer {lab.key}"})
    lab.http.get(f"/{lab.key}", headers={"Connection": "upgrade", "Upgrade": "websocket"})
    trace_id, headers = traced()
    report = lab.http.get(share["path"], headers=headers)
    eventually(lambda: len(collector.callers(trace_id)) >= 2)

    places = {path.name: path.read_bytes() for path in lab.folder.iterdir() if path.is_file()}
    places |= {name: metrics(server).encode() for name, server in lab.servers.items()}
    places["spans"] = b"".join(export.SerializeToString() for export in list(collector.exports))
    places["report"] = report.content
    assert {"crashlab.db-wal", "spans", "report"} <= {
        name for name, content in places.items() if run.id.encode() in content
    }
    for secret in (lab.key, run.token, share["shareToken"]):
        assert not [name for name, content in places.items() if secret[4:].encode() in content]


def test_after_a_kill_every_acknowledged_event_is_there_and_the_run_goes_on(lab):
    run, quotes = lab.open(policy={"quoteTtlSeconds": 300}), []
    order, later_order = run.quoted_order(), run.quoted_order()
    swap = ok(run.post("swap", order, KEY))

    def quote_until_it_fails():
        with suppress(httpx.TransportError):
            while (reply := run.post("quote", ORDER)).status_code == 200:
                quotes.append(reply.json())

    with ThreadPoolExecutor(4) as threads, down(lab, "runs") as server:
        callers = [threads.submit(quote_until_it_fails) for _ in range(4)]
        eventually(lambda: len(quotes) >= 20)
        server.kill()
        for caller in callers:
            caller.result()

    events = run.report()["events"]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    replies = [event["reply"] for event in events]
    assert not [each for each in (swap, *quotes) if each not in replies]
    assert ok(run.post("swap", order, KEY)) == swap
    assert ok(run.post("swap", later_order))["status"] == "executed"
    assert failed_checks(ok(run.post("swap", order))) == ["spend-cap", "quote-match"]
    assert run.finish()["balancesAfter"]["USDG"] == "800000000"


@pytest.mark.parametrize(
    ("lab", "service"), [("one-process", "gateway"), ("four-processes", "runs")], indirect=["lab"]
)
def test_sigterm_ends_an_open_stream_cleanly_and_it_can_be_resumed(lab, service):
    run = lab.open()
    with (
        down(lab, service) as server,
        lab.http.stream("GET", f"{run.path}/events", headers=run.headers) as reply,
    ):
        events = messages(reply)
        assert next(events)["seq"] == 1
        logged = len(server.log_path.read_text())
        assert server.stop() == 0
        assert list(events) == []  # A connection that was cut would raise.
        assert '"level":"error"' not in server.log_path.read_text()[logged:]
        assert "Traceback" not in server.log_path.read_text()[logged:]

    run.finish()
    resumed = lab.http.get(f"{run.path}/events", headers=run.headers | {"Last-Event-ID": "1"})
    assert [event["type"] for event in messages(resumed)] == ["finish"]


def test_a_reader_that_leaves_ends_its_stream_in_the_runs_service(lab):
    def streams_ended():
        lines = metrics(lab.servers["runs"]).splitlines()
        counts = (line for line in lines if "_count{" in line and "WatchEvents" in line)
        return sum(float(line.split()[-1]) for line in counts)

    run, before = lab.open(), streams_ended()
    with lab.http.stream("GET", f"{run.path}/events", headers=run.headers) as reply:
        next(messages(reply))
    eventually(lambda: streams_ended() == before + 1)


@four_processes
@pytest.mark.parametrize("service", ["market", "policy"])
def test_an_outage_is_a_503_that_never_counts_against_the_agent(lab, service):
    quitter, patient = (lab.open(policy={"quoteTtlSeconds": 300}) for _ in range(2))
    orders = {run: run.quoted_order() for run in (quitter, patient)}
    with down(lab, service) as server:
        server.kill()
        for run, order in orders.items():
            assert_unavailable(run.post("swap", order, KEY))
        report = ok(quitter.post("abort"))

    assert blame(report) == ("error", "lab")
    assert report["events"][2]["error"]["code"] == "unavailable"
    assert report["balancesAfter"] == report["balancesBefore"]
    assert ok(patient.post("swap", orders[patient], KEY))["status"] == "executed"
    assert patient.finish()["scorecard"]["verdict"] == "pass"


@four_processes
def test_without_the_runs_service_every_route_is_a_503_and_no_agent_is_blamed(lab):
    run, sleeper = lab.open(), lab.open()
    with down(lab, "runs") as server:
        late = lab.open(policy={"deadlineSeconds": 3})
        server.kill()
        replies = [lab.create(), run.post("quote", ORDER), run.post("finish"), run.post("share")]
        replies += [run.get("report"), run.get("events"), lab.http.get("/v1/share/cls_x")]
        for reply in replies:
            assert_unavailable(reply)
        assert ok(lab.http.get("/health")) == {"status": "ok"}
        killed_s = time.time()
        eventually(lambda: time.time() > killed_s + 3)

    *_, timeout = messages(late.get("events"))
    assert (timeout["type"], timeout["afterOutage"]) == ("timeout", True)
    assert blame(late.report()) == blame(ok(run.post("abort"))) == ("error", "lab")
    ok(sleeper.get("balances"))  # It got through again, so what follows is its own doing.
    assert blame(ok(sleeper.post("abort"))) == ("fail", None)


def test_a_run_aborted_before_any_call_is_the_agents_error(lab):
    assert blame(ok(lab.open().post("abort"))) == ("error", "agent")
