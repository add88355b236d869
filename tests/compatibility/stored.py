"""A release's stored data, opened as its user would open it."""

import json
import subprocess
from contextlib import asynccontextmanager, contextmanager

import grpc
import httpx
from google.protobuf.json_format import MessageToDict, ParseDict

from crashlab_gateway.app import create_app
from crashlab_host.wiring import SERVICES, Configuration, wire
from crashlab_protos.v1 import policy_pb2
from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from crashlab_runs.settings import RunsSettings
from tests.support.processes import Server, crashlab
from tests.support.programs import require

NOW_MS = 1_798_200_000_000
TEAM_TOKEN = "the-payments-team"
"""Its digest is in `files/callers.toml`."""


def read(file):
    return json.loads(file.read_text())


def succeed(*args, **variables):
    """What a `crashlab` command prints."""
    done = crashlab(*args, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@asynccontextmanager
async def lab_on(database_url):
    """A lab whose clock stands still, so that a stored run that is open never expires."""
    config = Configuration(runs=RunsSettings(database_url=database_url))
    async with wire(SERVICES, config, lambda: NOW_MS) as wired:
        transport = httpx.ASGITransport(create_app(wired.gateway))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            yield http


def new_key(database_url):
    email = ("--email", "stored@example.com")
    return succeed("keys", "create", *email, CRASHLAB_DATABASE_URL=database_url).strip()


async def send(http, method, path, credential, body=None):
    headers = {"Authorization": f"Bearer {credential}", "Idempotency-Key": "first"}
    return await http.request(method, path, json=body, headers=headers)


async def ask_node(http, path, token, method, *params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    reply = (await http.post(f"{path}/rpc", params={"token": token}, json=request)).json()
    assert "result" in reply, reply
    return reply["result"]


async def staged_by(http, key, scenario_file):
    """What an agent sees of the market that a file stages."""
    opening = {"scenarioToml": scenario_file.read_text()}
    reply = await send(http, "POST", "/v1/runs", key, opening)
    assert reply.status_code == 201, reply.text
    run = reply.json()
    seen = {"context": run["context"] | {"runId": None}}
    for tool in ("portfolio", "clock", "tokens?query=a"):
        path = f"/v1/runs/{run['runId']}/{tool}"
        seen[tool] = (await send(http, "GET", path, run["token"])).raise_for_status().json()
    return seen


def restore(dump, database_url):
    """As the manual says to restore a backup."""
    command = [require("psql"), "--single-transaction", "--set", "ON_ERROR_STOP=1", "--file", dump]
    subprocess.run([*command, database_url], check=True, stdout=subprocess.DEVNULL)
    succeed("migrate", CRASHLAB_DATABASE_URL=database_url)


@contextmanager
def policy_service(files, log):
    """A function that puts a question to a policy service that has read these files."""
    options = ("--policy-dir", files / "policies", "--policy-callers-file", files / "callers.toml")
    server = Server(log, "policy", *options)

    def decide(method, question, token=TEAM_TOKEN):
        request = ParseDict(question, getattr(policy_pb2, f"{method}Request")())
        call = getattr(PolicyServiceStub(channel), method)
        decision = call(request, metadata=[("authorization", f"Bearer {token}")], timeout=60)
        fields = MessageToDict(decision, always_print_fields_with_no_presence=True)
        return fields | {"decisionId": None}

    try:
        with grpc.insecure_channel(server.start().address("grpc")) as channel:
            yield decide
    finally:
        server.stop()


def stored_decision(service, decision_id):
    asked = policy_pb2.GetDecisionRequest(decision_id=decision_id)
    return MessageToDict(service.stub.GetDecision(asked, timeout=60))
