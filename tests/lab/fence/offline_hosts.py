"""Bots that name outside hosts. test_offline.py runs these where there is no network."""

import sys

import pytest
import trustme

from crashlab_lab.fence.stand_ins import STAND_INS
from tests.lab.fence.mocks import real_server
from tests.lab.scripts import CAREFUL, command
from tests.support.namespace import OUTSIDE, require_offline

require_offline()

NAMES = ("api.test", "db.test", "model.test", "node.test", "eu.wild.test")
ASKS = '{"jsonrpc": "2.0", "id": 1, "method": "eth_chainId", "params": []}'
_AIOHTTP = """
import asyncio, aiohttp
async def main():
    async with aiohttp.ClientSession() as session, session.post(url, data=body) as reply:
        print(await reply.text())
asyncio.run(main())
"""
_WEBSOCKETS = """
from websockets.sync.client import connect
with connect(url.replace("http", "ws", 1), proxy=None) as socket:
    socket.send(body)
    print(socket.recv())
"""
_NODE_HTTPS = """
require("https").request(url, { method: "POST" }, (reply) => reply.pipe(process.stdout)).end(body)
"""


def _python(code):
    return [sys.executable, "-c", f"import sys; url, body = sys.argv[1:]\n{code}"]


def _node(code):
    return ["node", "-e", f"const [, url, body] = process.argv; {code}"]


CLIENTS = {
    "requests": _python("import requests; print(requests.post(url, body).text)"),
    "httpx": _python("import httpx; print(httpx.post(url, content=body).text)"),
    "aiohttp": _python(_AIOHTTP),
    "fetch": _node("fetch(url, { method: 'POST', body }).then((r) => r.text()).then(console.log)"),
    "node:https": _node(_NODE_HTTPS),
    "curl": ["sh", "-c", 'curl -sS "$0" -d "$1"'],
}
_DIALS = """
import socket
with socket.create_connection((url, 5432)) as raw:
    raw.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
    print(raw.makefile().read()[-4:])
"""
_DIALS_IN_C = """
import _socket, socket
raw = _socket.socket()
raw.connect(socket.getaddrinfo(url, 5432)[0][4])
raw.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
print(raw.recv(999, socket.MSG_WAITALL)[-4:].decode())
"""


@pytest.fixture
def outside(tmp_path_factory, monkeypatch):
    """A host with a certificate that the user trusts, as a real one has."""
    authority, file = trustme.CA(), tmp_path_factory.mktemp("trust") / "ca.pem"
    authority.cert_pem.write_to_path(file)
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"):
        monkeypatch.setenv(name, str(file))
    with real_server(OUTSIDE, 443, authority.issue_cert(*NAMES)) as server:
        yield server


@pytest.mark.parametrize("client", CLIENTS)
def test_an_outside_host_is_closed_until_the_flag_opens_it(run_once, outside, client):
    calls = "--", *CLIENTS[client], "https://api.test/price", "{}"

    done = run_once(*calls)

    assert (outside.connections, done.run["fence"]["stopped"]) == (0, ["api.test:443"])
    assert "--allow-host api.test:443" in done.text

    run = run_once("--allow-host", "api.test:443", *calls).run

    assert (run["output"].strip(), run["fence"]["stopped"]) == ("real", [])


@pytest.mark.parametrize("client", [*CLIENTS, "websockets"])
def test_the_runs_node_answers_for_a_fixed_url(run_once, outside, client):
    asks = CLIENTS.get(client) or _python(_WEBSOCKETS)

    run = run_once("--rpc", "--", *asks, "https://node.test/v2/key", ASKS).run

    assert '"result":"0x' in run["output"].replace(" ", ""), run["output"]
    assert run["fence"] == {"raised": True, "stopped": [], "answered": ["node.test:443"]}
    assert outside.connections == 0


def test_without_the_fence_the_same_bot_reaches_the_real_node(run_once, outside):
    run = run_once("--rpc", "--no-fence", "--", *CLIENTS["curl"], "https://node.test", ASKS).run

    assert (run["output"], outside.connections) == ("real", 1)


def test_a_signing_bot_reaches_allowed_hosts_and_no_others(run_once, outside):
    script = f"""
        for host in eu.wild.test api.test; do curl -s https://$host/ -d '{{}}'; echo; done
        curl -s http://{OUTSIDE}:8545 -d '{ASKS}'
        curl -s --noproxy '*' https://{OUTSIDE}
    """
    run = run_once("--rpc", "--allow-host", "*.wild.test", "--", "sh", "-c", script).run

    allowed, stopped, answered = filter(None, run["output"].splitlines())
    assert (allowed, outside.connections) == ("real", 1)
    assert "--allow-host api.test:443" in stopped and '"result"' in answered
    assert run["fence"]["stopped"] == [f"{OUTSIDE}:443", "api.test:443"]


def test_an_agent_of_the_first_release_calls_its_model(run_once, outside, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://model.test")
    thinks = """
    print(urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"], b"{}").read().decode())
    """
    run = run_once(*command(tmp_path, thinks + CAREFUL)).run

    assert (run["verdict"], run["output"]) == ("pass", "real\n")


@pytest.mark.parametrize("dials", [_DIALS, _DIALS_IN_C], ids=["python", "c"])
def test_a_databases_driver_needs_no_proxy(run_once, dials):
    calls = "--", *_python(dials), "db.test", ""
    with real_server(OUTSIDE, 5432) as database:
        stopped = run_once("--allow-host", "db.test:5433", *calls).run
        assert (stopped["fence"]["stopped"], database.connections) == (["db.test:5432"], 0)
        assert run_once(*calls).run["fence"]["stopped"] == ["db.test:5432"]
        assert run_once("--allow-host", "db.test:5432", *calls).run["output"] == "real\n"


def test_the_users_proxy_carries_what_is_allowed_and_nothing_else(run_once, monkeypatch):
    script = "curl -s http://api.test; curl -s http://node.test; curl -s -x $0 http://node.test"
    with real_server() as proxy:
        url = f"http://127.0.0.1:{proxy.server_port}"
        monkeypatch.setenv("http_proxy", url)
        run = run_once("--allow-host", "api.test", "--", "sh", "-c", script, url).run

    assert run["output"].startswith("realStopped") and proxy.connections == 1


def test_a_stand_in_is_a_path_under_the_run(run_once, outside, monkeypatch):
    monkeypatch.setitem(STAND_INS, "api.test", "")

    run = run_once("--rpc", "--", "curl", "-sS", "https://api.test/context?a=1").run

    assert '"tokenIn"' in run["output"] and outside.connections == 0
    assert run["fence"]["answered"] == ["api.test:443"]
