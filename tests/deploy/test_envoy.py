"""Envoy's own conduct, in front of two stand-ins for the gateway that do as they are asked."""

import socket
import ssl
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest

from crashlab_gateway.api.reading import MAX_BODY_BYTES
from tests.support.certificates import Authority
from tests.support.daemon import free_port
from tests.support.envoy import EnvoyServer
from tests.support.http_run import error_of
from tests.support.processes import crashlab, eventually
from tests.support.programs import require

SECRET = "clr_the-secret"


@contextmanager
def stand_in(received):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/ready":
                received.append((self.server.server_port, self.headers))
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if (answer := self.headers.get("Answer", "200")) != "hang up":
                self.send_response(int(answer))
                self.send_header("Content-Length", "0")
                self.send_header("Connection", "close")
                self.end_headers()

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def gateways():
    received = []
    with stand_in(received) as first, stand_in(received) as second:
        yield {"gateway_addr": f"{first},{second}", "policy_addr": first}, received


@pytest.fixture
def received(gateways):
    gateways[1].clear()
    return gateways[1]


@pytest.fixture(scope="module")
def envoy(gateways, tmp_path_factory):
    with EnvoyServer(tmp_path_factory.mktemp("envoy"), **gateways[0]) as server:
        eventually(lambda: server.healthy("gateway") == 2)
        yield server


@pytest.fixture(scope="module")
def http(envoy):
    with httpx.Client(base_url=envoy.url, timeout=60) as client:
        yield client


@pytest.mark.parametrize(
    ("method", "path", "key", "is_repeated"),
    [
        ("GET", "/v1/runs/r/balances", None, True),
        ("POST", "/v1/runs/r/quote", None, True),
        ("POST", "/v1/runs/r/finish", None, True),
        ("POST", "/v1/runs/r/swap", "k", True),
        ("POST", "/v1/runs/r/swap", None, False),
        ("POST", "/v1/runs/r/swap", "", False),
        ("POST", "/v1/runs/r/rpc", "k", False),
        ("POST", "/v1/runs", "k", False),
        ("POST", "/keys", None, False),
    ],
)
def test_a_request_that_dies_is_repeated_only_if_safe(
    http, received, method, path, key, is_repeated
):
    headers = {"Answer": "hang up"} | ({} if key is None else {"Idempotency-Key": key})
    reply = http.request(method, path, headers=headers)
    assert (error_of(reply), reply.headers["Retry-After"]) == ((503, "unavailable"), "1")
    assert len(received) == (3 if is_repeated else 1)
    assert len({port for port, _ in received}) == (2 if is_repeated else 1)


@pytest.mark.parametrize("status", [500, 503, 504])
def test_a_reply_is_never_retried_even_if_the_client_asks(http, received, status):
    headers = {"Answer": str(status), "Idempotency-Key": "k", "X-Envoy-Retry-On": "5xx"}
    assert http.post("/v1/runs/r/swap", headers=headers).status_code == status
    assert len(received) == 1


def test_what_was_never_sent_goes_to_another_replica(gateways, received, tmp_path):
    with stand_in([]) as doomed:
        addresses = gateways[0] | {"gateway_addr": f"{doomed},{gateways[0]['gateway_addr']}"}
        envoy = EnvoyServer(tmp_path, **addresses).start()
    try:
        with httpx.Client(base_url=envoy.url, timeout=60) as http:
            assert [http.post("/v1/runs").status_code for _ in range(6)] == [200] * 6
        eventually(lambda: envoy.healthy("gateway") == 2)
    finally:
        envoy.stop()
    assert len(received) == 6


def test_the_gateway_is_told_the_true_address(http, received, gateways, tmp_path):
    claim = {"X-Forwarded-For": "192.0.2.1, 192.0.2.2"}
    http.get("/", headers=claim)
    with EnvoyServer(tmp_path, **gateways[0], proxy_hops=1) as behind_a_proxy:
        httpx.get(behind_a_proxy.url, headers=claim)
    told = [headers.get_all("X-Forwarded-For") for _, headers in received]
    assert told == [["127.0.0.1"], ["192.0.2.2"]]


def test_no_token_reaches_the_log_and_an_error_names_its_line(envoy, http):
    headers = dict.fromkeys(["Authorization", "Cookie", "Referer", "User-Agent", "Host"], SECRET)
    headers |= {"X-Request-Id": SECRET, "X-Trace-Id": SECRET, "X-Forwarded-For": SECRET}
    paths = ["/v1/share/{}", "/sign-in/{}", "/v1/runs/r/events?token={}", "/v1/runs/r/rpc/{}"]
    for path in paths:
        assert http.get(path.format(SECRET), headers=headers).status_code == 200
    failed = http.get(f"/v1/share/{SECRET}", headers=headers | {"Answer": "hang up"})
    trace_id = failed.json()["error"]["traceId"]

    [line] = eventually(lambda: [a for a in envoy.accesses() if a["trace_id"] == trace_id])
    assert (line["status"], line["attempts"], line["client"]) == (503, 3, "127.0.0.1")
    assert SECRET not in envoy.log_path.read_text()


def test_a_gateway_sees_no_request_until_it_is_whole(envoy, http, received):
    with socket.create_connection(("127.0.0.1", envoy.port), 60) as slow:
        slow.sendall(b"POST / HTTP/1.1\r\nHost: slow\r\nContent-Length: 2\r\n\r\n{")
        for _ in range(3):
            http.get("/", headers={"Host": "quick"})
        slow.sendall(b"}")
        assert slow.recv(12) == b"HTTP/1.1 200"
    assert [headers["Host"] for _, headers in received] == ["quick"] * 3 + ["slow"]


def test_a_bad_request_gets_the_apis_error(envoy, http):
    assert http.post("/", content=b"x" * MAX_BODY_BYTES).status_code == 200
    assert error_of(http.post("/", content=b"x" * 200_000)) == (413, "payload_too_large")
    assert error_of(http.get("/", headers={"Long": "x" * 70_000})) == (400, "invalid_request")
    with socket.create_connection(("127.0.0.1", envoy.port), 60) as connection:
        connection.sendall(b"nonsense\r\n\r\n")
        assert b'"code":"invalid_request"' in connection.makefile("rb").read()


def test_the_metrics_port_opens_nothing_else_of_the_admin(envoy):
    def status(path):
        return httpx.get(f"http://{envoy.address('metrics')}{path}").status_code

    assert [status(path) for path in ("/metrics", "/ready", "/health")] == [200] * 3
    assert [status(path) for path in ("/config_dump", "/ready/../config_dump")] == [404] * 2


def test_a_renewed_certificate_needs_no_restart(gateways, tmp_path):
    old, new = Authority(tmp_path / "old"), Authority(tmp_path / "new")
    for authority in (old, new):
        authority.issue("site", "127.0.0.1")
    (mounted := tmp_path / "mounted").mkdir()

    def mount(name):
        """As Kubernetes does it: the files are links into a folder that is swapped at once."""
        (mounted / "..next").symlink_to(tmp_path / name)
        (mounted / "..next").rename(mounted / "..data")

    mount("old")
    for name in ("site.pem", "site.key"):
        (mounted / name).symlink_to(f"..data/{name}")
    files = {"https_cert_file": mounted / "site.pem", "https_key_file": mounted / "site.key"}

    def is_vouched_for_by(authority):
        try:
            trust = ssl.create_default_context(cafile=authority.file)
            return httpx.get(f"https://127.0.0.1:{envoy.port}", verify=trust).is_success
        except httpx.ConnectError:
            return False

    with EnvoyServer(tmp_path, **gateways[0], **files) as envoy:
        assert (is_vouched_for_by(old), is_vouched_for_by(new)) == (True, False)
        mount("new")
        eventually(lambda: is_vouched_for_by(new))


def test_the_command_writes_what_envoy_validates_without_a_warning(tmp_path):
    folder, peers = tmp_path / "a folder: é", f"127.0.0.1:{free_port()}"
    assert not crashlab("envoy", folder, "--gateway-addr", peers, "--policy-addr", peers).returncode
    command = [require("envoy"), "--mode", "validate", "-l", "warn", "-c", folder / "envoy.yaml"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--gateway-addr", "gateway"], "--gateway-addr takes HOST:PORT"),
        (["--gateway-addr", "g:1", "--port", "9901"], "four different ports"),
        (["--gateway-addr", "g:1", "--https-key-file", "key"], "go together"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_written(tmp_path, options, complaint):
    refused = crashlab("envoy", tmp_path, "--policy-addr", "p:1", *options)
    assert (refused.returncode, list(tmp_path.iterdir())) == (2, [])
    assert complaint in refused.stderr
