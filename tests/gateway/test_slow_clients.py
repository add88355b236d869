"""Clients that stop sending or reading hold nothing for long, and nobody else up meanwhile."""

import select
import socket
import time
from contextlib import ExitStack
from http.client import HTTPResponse

import httpx
import pytest

from crashlab_gateway import protocol
from crashlab_gateway.api import runs
from crashlab_gateway.middleware import arrival
from crashlab_host.embedded import embedded_lab
from crashlab_market.settings import MarketSettings

HALF_A_BODY = b"POST /v1/runs HTTP/1.1\r\nHost: lab\r\nContent-Length: 999\r\n\r\n{"


@pytest.fixture(scope="module")
def http():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CRASHLAB_MAX_IN_FLIGHT", "2")
        with embedded_lab(MarketSettings()) as lab:
            headers = {"Authorization": f"Bearer {lab.api_key}"}
            with httpx.Client(base_url=lab.url, headers=headers, timeout=90) as client:
                yield client


@pytest.fixture
def connect(http):
    with ExitStack() as connections:

        def connected(sent=b""):
            address = http.base_url.host, http.base_url.port
            connection = connections.enter_context(socket.create_connection(address, timeout=20))
            connection.sendall(sent)
            return connection

        yield connected


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(protocol, "PATIENCE_S", 0.2)
    monkeypatch.setattr(protocol, "IDLE_S", 0.3)


def has_answer(connection, within_s=0):
    return bool(select.select([connection], [], [], within_s)[0])


def reply_on(connection):
    with HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status, reply.read().decode()


def test_bodies_that_stall_take_no_place_and_the_oldest_makes_way(http, connect, monkeypatch):
    monkeypatch.setattr(arrival, "MAX_ARRIVING", 20)

    def stalled():
        connection = connect(HALF_A_BODY.replace(b"Host", b"Expect: 100-continue\r\nHost"))
        assert b"100 Continue" in connection.recv(99)  # The gateway is now waiting for the rest.
        return connection

    first, *others = [stalled() for _ in range(20)]
    assert http.post("/v1/runs", json={"scenario": "swap-deep"}).status_code == 201
    status, text = reply_on(first)
    assert status == 400 and "too slowly" in text
    assert not any(map(has_answer, others))


@pytest.mark.parametrize("begun", [b"GET /health HTTP/1.1\r\nSlow: ", HALF_A_BODY])
def test_a_trickle_does_not_extend_a_requests_time(connect, impatient, begun):
    connection = connect(begun)
    for _ in range(200):
        if has_answer(connection, 0.05):
            break
        connection.sendall(b"x")
    else:
        pytest.fail("It was still being read.")
    status, text = reply_on(connection)
    assert status == 400 and "did not arrive whole" in text


def test_a_connection_that_says_nothing_is_closed(connect, impatient):
    assert connect().recv(1) == b""
    answered_early = connect(b"GET /health HTTP/1.1\r\nHost: lab\r\nContent-Length: 1\r\n\r\n")
    assert reply_on(answered_early)[0] == 200
    answered_early.sendall(b"x")
    assert answered_early.recv(1) == b""


def test_a_reply_that_takes_long_is_not_the_clients_silence(http, impatient):
    run = http.post("/v1/runs", json={"scenario": "swap-deep", "policy": {"deadlineSeconds": 1}})
    path, token = f"/v1/runs/{run.json()['runId']}/events", run.json()["token"]
    assert '"timeout"' in http.get(path, headers={"Authorization": f"Bearer {token}"}).text


def test_a_reply_that_nobody_reads_is_dropped(connect, impatient, monkeypatch):
    size = 2**25
    monkeypatch.setattr(protocol, "IDLE_S", 75)
    monkeypatch.setattr(runs, "to_json", lambda _message: {"long": "x" * size})
    connection = connect(b"GET /v1/scenarios HTTP/1.1\r\nHost: lab\r\n\r\n")
    assert has_answer(connection, 20)
    time.sleep(2)
    assert sum(map(len, iter(lambda: connection.recv(2**20), b""))) < size
