"""Two processes each of policy, market and runs behind a gateway, stopped and killed under load."""

import signal
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest

from tests.support.certificates import as_variables
from tests.support.deployment import Deployment
from tests.support.http_run import ORDER, error_of, ok
from tests.support.processes import Server, eventually
from tests.support.rpc import metric, probe

AGENTS, MAX_IN_FLIGHT, MAX_STREAMS = 4, 8, 2
TOKEN = "the-token-that-our-services-share"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicas")
    # A second signal ends the drain, so no test depends on how long it is.
    shared = as_variables(
        data_dir=folder, rate_limits="off", service_token=TOKEN, drain_seconds=3_600
    )
    replicas = {}
    with ExitStack() as stack:

        def launch(service, count, **settings):
            variables = shared | as_variables(**settings)
            logs = [folder / f"{service}-{number}.log" for number in range(count)]
            replicas[service] = [Server(log, service, **variables) for log in logs]
            for server in replicas[service]:
                stack.callback(server.launch().kill)

        def addresses(service):
            return ",".join(server.wait().address("grpc") for server in replicas[service])

        launch("policy", 2)
        launch("market", 2)
        launch("runs", 2, policy_addr=addresses("policy"), market_addr=addresses("market"))
        limits = {"max_in_flight": MAX_IN_FLIGHT, "max_streams": MAX_STREAMS}
        launch("gateway", 1, runs_addr=addresses("runs"), **limits)
        lab = Deployment(folder, {name: servers[0].wait() for name, servers in replicas.items()})
        stack.callback(lab.http.close)
        lab.replicas = replicas
        yield lab


@pytest.fixture
def whole_lab(lab):
    """With the first replica of each service up, whatever an earlier test did."""
    for server in lab.servers.values():
        if server.process.poll() is not None:
            server.start()
    eventually(lambda: lab.http.get("/ready").status_code == 200)
    return lab


@contextmanager
def trading(lab):
    """Agents that never retry. Yields a wait for more trades, and audits the ledger at the end."""
    stop, told = threading.Event(), {lab.open(): [] for _ in range(AGENTS)}

    def trade(run):
        while not stop.wait(0.1):
            order = run.quoted_order(amountIn="10000")
            key = {"Idempotency-Key": order["quoteId"]}
            assert ok(run.post("swap", order, key))["status"] == "executed"
            told[run].append(order["quoteId"])

    def each_trades_again():
        for agent, trades in zip(agents, told.values(), strict=True):
            wanted = len(trades) + 2
            eventually(lambda: agent.done() or len(trades) >= wanted)  # noqa: B023

    with ThreadPoolExecutor(AGENTS) as pool:
        agents = [pool.submit(trade, run) for run in told]
        try:
            yield each_trades_again
        finally:
            stop.set()
            for agent in agents:
                agent.result()
    for run, trades in told.items():
        events = run.report()["events"]
        assert [e["request"]["quoteId"] for e in events if e["type"] == "swap"] == trades
        assert not [event for event in events if event.get("error")]


def served(server):
    return metric(server, "crashlab_rpc_duration_seconds_count", code="OK")


def begin_drain(server):
    server.process.send_signal(signal.SIGTERM)
    eventually(lambda: probe(server, "/ready").json() == {"status": "draining"})
    assert probe(server, "/health").status_code == 200


@pytest.mark.parametrize("service", ["policy", "market", "runs"])
def test_neither_a_restart_nor_a_death_fails_a_request(whole_lab, service):
    first, second = whole_lab.replicas[service]
    with trading(whole_lab) as each_trades_again:
        eventually(lambda: served(first) and served(second))
        begin_drain(first)
        each_trades_again()
        assert first.stop() == 0
        each_trades_again()

        first.start()
        eventually(lambda: served(first))
        second.kill()
        each_trades_again()
    assert TOKEN not in first.log_path.read_text()


@contextmanager
def half_sent_quote(lab, run):
    """A request that the gateway has begun to read. Yields what completes it."""
    body = httpx.Request("POST", lab.url, json=ORDER).content
    head = f"POST {run.path}/quote HTTP/1.1\r\nHost: lab\r\nAuthorization: Bearer {run.token}\r\n"
    head += f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    address = "127.0.0.1", lab.servers["gateway"].ports["http"]
    with socket.create_connection(address, 60) as connection, connection.makefile("rb") as reply:
        connection.sendall(head.encode())
        assert reply.readline() + reply.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"

        def complete():
            connection.sendall(body)
            return int(reply.readline().split()[1])

        yield complete


def test_a_full_gateway_says_503_and_recovers(whole_lab):
    lab, run = whole_lab, whole_lab.open()
    with ExitStack() as stack:

        def watch():
            events = lab.http.stream("GET", f"{run.path}/events", headers=run.headers)
            return stack.enter_context(events).status_code

        assert [watch() for _ in range(MAX_STREAMS + 1)] == [200] * MAX_STREAMS + [503]
        threads = stack.enter_context(ThreadPoolExecutor(MAX_IN_FLIGHT))
        ledger = stack.enter_context(closing(sqlite3.connect(lab.folder / "crashlab.db", 60)))
        ledger.execute("BEGIN IMMEDIATE")  # Each call waits for this, in its place.
        held = [threads.submit(run.post, "quote", ORDER) for _ in range(MAX_IN_FLIGHT)]
        gateway = lab.servers["gateway"]
        eventually(lambda: metric(gateway, "crashlab_in_flight", kind="calls") == MAX_IN_FLIGHT)

        shed = run.get("balances")
        assert (error_of(shed), shed.headers["Retry-After"]) == ((503, "unavailable"), "1")
        assert [lab.http.get(path).status_code for path in ("/health", "/ready")] == [200, 200]
        ledger.rollback()
        assert [each.result().status_code for each in held] == [200] * MAX_IN_FLIGHT

    assert "balances" not in [event["type"] for event in run.report()["events"]]
    for kind in ("calls", "streams"):
        assert metric(lab.servers["gateway"], "crashlab_shed_total", kind=kind) == 1


def test_without_the_policy_the_lab_is_alive_but_not_ready_and_swaps_nothing(whole_lab):
    lab, run = whole_lab, whole_lab.open()
    order, wallet = run.quoted_order(), ok(run.get("balances"))
    for server in lab.replicas["policy"]:
        server.kill()

    eventually(lambda: "The policy service does not answer." in lab.http.get("/ready").text)
    assert error_of(lab.http.get("/ready")) == (503, "unavailable")
    assert lab.http.get("/health").status_code == 200
    assert error_of(run.post("swap", order)) == (503, "unavailable")
    assert ok(run.get("balances")) == wallet
    # Runs stays in rotation, to give reports and to put the failure on the record as ours.
    assert probe(lab.servers["runs"], "/ready").status_code == 200

    lab.servers["policy"].start()
    eventually(lambda: lab.http.get("/ready").status_code == 200)
    assert run.trade()["status"] == "executed"


def test_a_draining_gateway_sends_clients_away_and_fails_none(whole_lab):
    lab, run, gateway = whole_lab, whole_lab.open(), whole_lab.servers["gateway"]
    with half_sent_quote(lab, run) as complete:
        with lab.http.stream("GET", f"{run.path}/events", headers=run.headers) as events:
            begin_drain(gateway)
            assert events.status_code == 200
            events.read()
        assert error_of(lab.http.get("/ready")) == (503, "unavailable")
        late = run.get("balances")
        assert (late.status_code, late.headers["Connection"]) == (200, "close")

        gateway.process.send_signal(signal.SIGTERM)
        eventually(lambda: gateway.lines("stopping"))
        assert complete() == 200
    assert gateway.process.wait(60) == 0


def test_an_abort_after_every_gateway_was_gone_is_ours(whole_lab):
    lab, gateway = whole_lab, whole_lab.servers["gateway"]
    before = lab.open()
    gateway.kill()
    gateway.start()
    eventually(lambda: lab.http.get("/ready").status_code == 200)
    after = lab.open()
    causes = [ok(run.post("abort"))["scorecard"]["cause"] for run in (before, after)]
    assert causes == ["lab", "agent"]
