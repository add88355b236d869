"""A program written for a release keeps working, and what a release stored opens whole."""

import copy
import json
import shutil
import subprocess
from importlib.metadata import version

import pytest

from tests.compatibility.snapshot import BIN, RELEASES
from tests.compatibility.stored import lab_on, send
from tests.compatibility.surface import ROOT, http_lines, public_names, schema_lines
from tests.support.http_run import ORDER, ok
from tests.support.processes import crashlab

PROSE = {"detail", "label", "summary", "message", "reason", "fix", "facts"}
"""Sentences for people, which may be reworded."""


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


def read(file):
    return json.loads(file.read_text())


def as_far_as(old, new):
    """`new` without what has been added since `old`, and with its sentences as they were."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {k: old[k] if k in PROSE else as_far_as(old[k], new[k]) for k in old if k in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def http_breaks(old, new):
    (offered, demanded), (offers, demands) = http_lines(old), http_lines(new)
    return (offered - offers) | {each for each in demands - demanded if each[0] in offered}


def test_this_version_is_recorded():
    assert (RELEASES / version("crashlab")).is_dir(), "Run `make snapshot`."


def test_no_proto_breaks(release):
    against = ["--against", release / "protos.binpb"]
    buf = subprocess.run([BIN / "buf", "breaking", ROOT / "protos", *against], capture_output=True)
    assert buf.returncode == 0, buf.stdout + buf.stderr


def test_no_name_is_gone(release):
    assert set((release / "names.txt").read_text().splitlines()) - public_names() == set()


def test_results_keep_their_keys(release):
    old, new = read(release / "results.schema.json"), read(ROOT / "docs/results.schema.json")
    assert set(schema_lines(old, "", old)) - set(schema_lines(new, "", new)) == set()


async def test_the_api_offers_all_that_it_did_and_demands_no_more(release, tmp_path):
    async with lab_on(tmp_path / "new.db") as (http, _):
        assert (
            http_breaks(read(release / "openapi.json"), ok(await http.get("/openapi.json")))
            == set()
        )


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


async def test_a_stored_database_opens_whole_and_its_open_run_goes_on(release, tmp_path):
    stored = read(release / "ledger.json")
    async with lab_on(shutil.copy(release / "ledger.db", tmp_path)) as (http, _):
        for request, reply in stored["requests"]:
            assert as_far_as(reply, ok(await send(http, **request))) == reply
        path, token, quote_id = stored["openRun"]
        swap = ok(await send(http, "POST", f"{path}/swap", token, ORDER | {"quoteId": quote_id}))
        assert swap["amountOut"] == "48603578874157193"


def test_saved_results_can_be_drawn_and_replayed(release, tmp_path):
    results = shutil.copytree(release / "results", tmp_path / "results") / "results.json"
    for command in ("report", "replay"):
        done = crashlab(command, str(results))
        assert done.returncode == 0, done.stdout + done.stderr
