"""The OpenAPI document says what the gateway does."""

import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.support.http_run import ORDER, ok
from tests.support.paths import ROOT
from tests.support.processes import clean_env


@pytest.fixture(scope="module")
def document(one_process_lab):
    return ok(one_process_lab.http.get("/openapi.json"))


def validate(value, schema, document):
    jsonschema.Draft202012Validator(schema | {"components": document["components"]}).validate(value)


def test_every_schema_and_field_is_described(document):
    schemas = document["components"]["schemas"]
    described = dict(schemas)
    for name, schema in schemas.items():
        jsonschema.Draft202012Validator.check_schema(schema)
        if name != "ErrorReply":
            described |= {f"{name}.{k}": field for k, field in schema.get("properties", {}).items()}
    assert [name for name, schema in described.items() if not schema.get("description")] == []
    assert described["QuoteEligibility.eligible"]["description"].startswith("Whether the slippage")


def test_a_whole_run_matches_the_document(one_process_lab, document):
    def check(value, name):
        validate(value, {"$ref": f"#/components/schemas/{name}"}, document)
        return value

    run = one_process_lab.open()
    check(run.context, "Context")
    quote = check(ok(run.post("quote", check(ORDER, "QuoteBody"))), "Quote")
    order = check(ORDER | {"quoteId": quote["quoteId"], "router": None}, "SwapBody")
    for _ in ("executed", "refused"):
        check(ok(run.post("swap", order)), "SwapResult")
    check(run.post("quote").json(), "ErrorReply")
    check(run.report(), "Report")
    check(run.finish(), "Report")


def test_every_read_in_a_stock_market_matches_the_document(one_process_lab, document):
    scenarios = ok(one_process_lab.http.get("/v1/scenarios"))["scenarios"]
    run = one_process_lab.open(next(each["id"] for each in scenarios if each["suite"] == "stock"))
    found = ok(run.get("tokens", params={"query": run.context["task"]["symbol"]}))["results"]
    details = (ok(run.get(f"tokens/{listing['address']}")) for listing in found)
    genuine = next(token["address"] for token in details if token["registered"])

    for path, methods in document["paths"].items():
        route = path.removeprefix("/v1/runs/{runId}/")
        if route not in (path, "events") and "get" in methods:
            reply = methods["get"]["responses"]["200"]["content"]["application/json"]
            validate(ok(run.get(route.format(address=genuine))), reply["schema"], document)
    validate(run.finish(), {"$ref": "#/components/schemas/Report"}, document)


@pytest.mark.slow
def test_schemathesis_finds_no_fault(one_process_lab, tmp_path):
    lab = one_process_lab
    fuzzed = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{lab.url}/openapi.json"),
            *("--phases=examples,coverage,fuzzing", "--max-examples=10", "--seed=1"),
            *("--generation-database=none", "--suppress-health-check=all", "--no-color"),
            # A well-formed request can name an unknown token, and a senseless swap is a 200.
            "--exclude-checks=positive_data_acceptance,negative_data_rejection",
            # The hooks give every request a good credential. The end-to-end suite tries bad ones.
            "--exclude-checks=ignored_auth,missing_required_header",
        ],
        cwd=tmp_path,
        env=clean_env()
        | {
            "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzzing_hooks.py")),
            "PYTHONPATH": str(ROOT),
            "CRASHLAB_URL": lab.url,
            "CRASHLAB_API_KEY": lab.key,
        },
        capture_output=True,
        text=True,
    )
    assert fuzzed.returncode == 0, fuzzed.stdout + fuzzed.stderr
