"""The first promise: a program that follows a release's user docs keeps working."""

import copy
import subprocess
from importlib.metadata import version

from tests.compatibility.snapshot import POLICY_PROTO, RELEASES, task_names
from tests.compatibility.stored import read
from tests.compatibility.surface import http_lines, public_names, schema_lines
from tests.support.http_run import ok
from tests.support.paths import ROOT
from tests.support.programs import require


def lines(file):
    return set(file.read_text().splitlines())


def http_breaks(old, new):
    (offered, demanded), (offers, demands) = http_lines(old), http_lines(new)
    return (offered - offers) | {each for each in demands - demanded if each[0] in offered}


def test_this_version_is_recorded():
    assert (RELEASES / version("crashlab")).is_dir(), "Run `make snapshot`."


def test_the_policy_proto_does_not_break(release):
    command = [require("buf"), "breaking", "--path", POLICY_PROTO]
    command += ["--against", release / "policy.binpb"]
    buf = subprocess.run(command, cwd=ROOT / "protos", capture_output=True, text=True)
    assert buf.returncode == 0, buf.stdout + buf.stderr


def test_no_documented_name_is_gone(release):
    assert lines(release / "names.txt") - public_names() == set()


def test_no_built_in_task_is_gone(release, one_process_lab):
    scenarios = ok(one_process_lab.http.get("/v1/scenarios"))["scenarios"]
    assert lines(release / "tasks.txt") - task_names(scenarios) == set()


def test_results_keep_their_keys(release):
    old, new = read(release / "results.schema.json"), read(ROOT / "docs/results.schema.json")
    assert set(schema_lines(old, "", old)) - set(schema_lines(new, "", new)) == set()


def test_the_api_offers_all_that_it_did_and_demands_no_more(release, one_process_lab):
    today = ok(one_process_lab.http.get("/openapi.json"))
    assert http_breaks(read(release / "openapi.json"), today) == set()


def test_a_dropped_field_and_a_new_demand_would_be_noticed(release):
    old = read(release / "openapi.json")
    new = copy.deepcopy(old)
    del new["components"]["schemas"]["Quote"]["properties"]["slippageBps"]
    quote = new["paths"]["/v1/runs/{runId}/quote"]["post"]
    quote["parameters"].append({"name": "venue", "in": "query", "required": True})
    assert http_breaks(old, new) >= {
        "POST /v1/runs/{runId}/quote 200.slippageBps: integer",
        ("POST /v1/runs/{runId}/quote", "venue"),
    }
