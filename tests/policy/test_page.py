"""What docs/policy-service.md shows, run as it is written but for the port."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import grpc

from crashlab_policy.checks import LABELS
from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.policy.questions import by_name
from tests.support.paths import ROOT
from tests.support.processes import Server
from tests.support.programs import require
from tests.support.rpc import bearer, rpc_error

PAGE = (ROOT / "docs/policy-service.md").read_text()


def block(language, containing, server=None):
    [found] = (b for b in re.findall(f"```{language}\n(.*?)```", PAGE, re.S) if containing in b)
    return found.replace("127.0.0.1:50051", server.address("grpc")) if server else found


def shell(script, **variables):
    path = os.pathsep.join([str(Path(require("grpcurl")).parent), os.environ["PATH"]])
    env = os.environ | variables | {"PATH": path}
    return subprocess.check_output(["sh", "-ec", script], env=env, text=True, timeout=120)


def test_the_grpcurl_line(policy_server):
    reply = json.loads(shell(block("sh", "-emit-defaults", policy_server)))
    assert reply["allowed"] is True
    for field in ("allowed", "slippage_bps", "min_amount_out"):
        assert f'`"{field}": {json.dumps(reply[field])}`' in PAGE


def test_the_same_request_from_node_with_its_loaders_defaults(policy_server, tmp_path):
    shutil.copy(ROOT / "protos/crashlab_protos/v1/policy.proto", tmp_path)
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    [as_advised] = re.findall(r"`(loadSync\(.*?\))`", PAGE)
    script = f"""
        const grpc = require("@grpc/grpc-js"), {{ loadSync }} = require("@grpc/proto-loader");
        const asked = {block("sh", "-emit-defaults").split("END")[1].removeprefix("'")};
        const ask = (definition, question) => new Promise((resolve, reject) => {{
          const {{ PolicyService }} = grpc.loadPackageDefinition(definition).crashlab.v1;
          new PolicyService("{policy_server.address("grpc")}", grpc.credentials.createInsecure())
            .checkSwap(question, (error, reply) => error ? reject(error) : resolve(reply));
        }});
        const plain = loadSync("policy.proto"), refused = {{ ...asked, facts: {{}} }};
        Promise.all([ask(plain, asked), ask(plain, refused), ask({as_advised}, refused)])
          .then(([a, b, c]) => console.log(a.allowed, b.refusal.split(":")[0], c.allowed));
    """
    command = [require("node"), "-e", script]
    said = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=120)
    assert said.split() == ["true", "spend-cap", "false"]


def test_the_python_example(policy_server):
    command = [sys.executable, "-c", block("python", "CheckSwap", policy_server)]
    assert subprocess.check_output(command, text=True, timeout=120) == block("text", "refused")


def test_the_table_of_checks():
    assert re.findall(r"^\| `([a-z-]+)` \|", PAGE, re.M) == list(LABELS)


def test_admitting_a_team_to_a_named_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    token = shell(block("sh", "cat > callers.toml") + 'printf %s "$TOKEN"')
    Path("policies").mkdir()
    Path("policies/payments-2026-03.toml").write_text(block("toml", "name ="))
    _, _, *arguments = shlex.split(block("sh", "--policy-dir"))
    server = Server(tmp_path / "policy.log", *arguments)
    try:
        server.start()
        reply = json.loads(shell(block("sh", "namedPolicy", server), TOKEN=token))
        with grpc.insecure_channel(server.address("grpc")) as channel:
            check, asked = PolicyServiceStub(channel).CheckSwap, by_name("payments")
            for metadata in ([], bearer("wrong"), [("authorization", f"Basic {token}")]):
                assert rpc_error(check, asked, metadata=metadata)[0] == "UNAUTHENTICATED"
    finally:
        server.stop()

    assert (reply["policy_name"], reply["policy_version"]) == ("payments", "2026-03")
    [line], shown = server.lines("decision"), json.loads(block("json", "decision"))
    assert line.keys() == shown.keys()
    assert line["decision_id"] == reply["decision_id"]
    assert all(line[key] == shown[key] for key in ("caller", "policy_name", "policy_version"))
    assert token not in server.log_path.read_text()
