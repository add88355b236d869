"""HTTP itself: routing, CORS, keep-alives, and requests that no route ever sees."""

import json
import socket
from http.client import HTTPResponse

import httpx
import pytest

from crashlab_gateway import streams
from crashlab_gateway.api import runs
from crashlab_host.embedded import embedded_lab
from crashlab_market.settings import MarketSettings
from tests.support.http_run import ORDER, HttpRun, error_of, ok

ORIGIN = {"Origin": "https://agent.example"}


@pytest.fixture(scope="module")
def http():
    with embedded_lab(MarketSettings()) as lab:
        headers = {"Authorization": f"Bearer {lab.api_key}"}
        with httpx.Client(base_url=lab.url, headers=headers, timeout=90) as client:
            yield client


@pytest.fixture
def run(http):
    return HttpRun(http, http.post("/v1/runs", json={"scenario": "swap-deep"}).json())


def connect(http):
    return socket.create_connection((http.base_url.host, http.base_url.port), timeout=60)


def send_raw(http, request):
    with connect(http) as connection:
        connection.sendall(request.encode("latin-1"))
        with HTTPResponse(connection) as reply:
            reply.begin()
            return httpx.Response(reply.status, headers=reply.getheaders(), content=reply.read())


def head(run, route, *headers):
    lines = [f"POST {run.path}/{route} HTTP/1.1", "Host: lab", f"Authorization: Bearer {run.token}"]
    return "\r\n".join([*lines, *headers, "", ""])


def test_health_needs_no_credential(http):
    assert ok(httpx.get(http.base_url.join("/health"))) == {"status": "ok"}
    assert [http.head(probe).status_code for probe in ("/health", "/ready")] == [200, 200]


@pytest.mark.parametrize("path", ["/v1", "/v1/nope", "/v1/runs/", "/v1/runs/a/b", "/v1/%ff%00"])
def test_an_unknown_route_is_a_404_in_the_one_shape(http, path):
    assert error_of(http.get(path)) == (404, "not_found")


def test_a_wrong_method_is_told_the_right_one(run):
    reply = run.get("swap")
    assert (error_of(reply), reply.headers["allow"]) == ((405, "method_not_allowed"), "POST")
    assert run.http.delete("/v1/runs").headers["allow"] == "GET, POST"


@pytest.mark.parametrize(
    "request_text",
    [
        "hello\r\n\r\n",
        "GET /caf\xe9 HTTP/1.1\r\nHost: lab\r\n\r\n",
        "GET /health HTTP/1.1\r\nHost: lab\r\nno colon\r\n\r\n",
        "POST /v1/runs HTTP/1.1\r\nHost: lab\r\nContent-Length: many\r\n\r\n",
        "POST /v1/runs HTTP/1.1\r\nHost: lab\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        "GET /health HTTP/1.1\r\nEndless: ".ljust(65_537, "x"),
        f"GET /health HTTP/1.1\r\nHost: lab\r\nLong: {'x' * 66_000}\r\n\r\n",
    ],
    ids=["not-http", "raw-path", "header", "length", "chunk", "endless-header", "long-header"],
)
def test_malformed_http_is_a_400_in_the_one_shape(http, request_text):
    reply = send_raw(http, request_text)
    assert error_of(reply) == (400, "invalid_request")
    assert reply.headers["content-type"] == "application/json"


def test_an_offer_to_upgrade_is_declined_and_its_body_is_read(http, run):
    body = json.dumps(ORDER)
    offer = "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk"
    request = head(run, "quote", *offer, f"Content-Length: {len(body)}") + body
    assert ok(send_raw(http, request))["slippageBps"] == 6


def test_a_body_announced_as_too_large_is_refused_unread(http, run):
    reply = send_raw(http, head(run, "quote", f"Content-Length: {10**12}"))
    assert error_of(reply) == (413, "payload_too_large")


def test_a_request_that_is_cut_short_does_nothing(http, run):
    with connect(http) as connection:
        connection.sendall(f"{head(run, 'finish', 'Content-Length: 9')}{{}}".encode())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(1) == b""
    assert [event["type"] for event in run.report()["events"]] == ["start"]


def test_a_bug_is_a_500_that_tells_nothing_of_itself(http, run, monkeypatch):
    monkeypatch.setattr(runs, "json_form_of", lambda message: {}["a private detail"])
    reply = http.get(f"{run.path}/report", headers=run.headers | ORIGIN)
    assert error_of(reply) == (500, "internal")
    assert "private" not in reply.text
    assert reply.headers["access-control-allow-origin"] == "*"


def test_any_page_may_call_v1(http, run):
    asked = "authorization,content-type,idempotency-key"
    preflight = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": asked}
    allowed = http.options(f"{run.path}/swap", headers=ORIGIN | preflight)
    assert (allowed.status_code, allowed.headers["access-control-allow-headers"]) == (200, asked)
    assert "POST" in allowed.headers["access-control-allow-methods"]

    replies = [run.post(route, ORDER, ORIGIN) for route in ("quote", "share", "nope")]
    for reply in (allowed, *replies):
        assert reply.headers["access-control-allow-origin"] == "*"
        assert "access-control-allow-credentials" not in reply.headers
    assert "Retry-After" in replies[0].headers["access-control-expose-headers"]


def test_a_refused_preflight_has_the_one_shape(http):
    reply = http.options("/v1/runs", headers=ORIGIN | {"Access-Control-Request-Method": "BREW"})
    assert error_of(reply) == (400, "invalid_request")


def test_cors_is_closed_outside_v1(http):
    assert "access-control-allow-origin" not in http.get("/health", headers=ORIGIN).headers


def test_a_quiet_stream_sends_comments(http, run, monkeypatch):
    monkeypatch.setattr(streams, "_KEEP_ALIVE_S", 0.05)
    with http.stream("GET", f"{run.path}/events", headers=run.headers) as reply:
        lines = filter(None, reply.iter_lines())
        kinds = [next(lines).partition(":")[0] for _ in range(4)]
    assert sorted(kinds) == ["", "", "data", "id"]
