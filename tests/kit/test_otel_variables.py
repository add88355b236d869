"""OpenTelemetry's standard variables, as a platform sets them for every pod."""

import re
from contextlib import contextmanager

import pytest

from tests.support.deployment import deployment
from tests.support.otlp import otlp_receiver
from tests.support.processes import crashlab, eventually

pytestmark = pytest.mark.slow


@contextmanager
def traced_lab(folder, **variables):
    with (
        otlp_receiver() as collector,
        deployment(folder, **collector.variables, **variables) as lab,
    ):
        yield lab, collector


def test_with_the_sdk_disabled_nothing_is_exported_and_requests_still_have_ids(tmp_path):
    with traced_lab(tmp_path, OTEL_SDK_DISABLED="true") as (lab, collector):
        ids = {lab.http.get("/v1/nope").json()["error"]["traceId"] for _ in range(3)}
        assert ids == {line["trace_id"] for line in lab.servers["gateway"].lines("request")}
        lab.servers["gateway"].stop()
    assert len(ids) == 3 and all(re.fullmatch("[0-9a-f]{32}", each) for each in ids)
    assert collector.spans() == []


def test_a_name_two_exporters_and_b3_are_all_taken(tmp_path):
    variables = {
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=our-lab,team=risk",
        "OTEL_TRACES_EXPORTER": "otlp,console",
        "OTEL_PROPAGATORS": "tracecontext,b3",
    }
    with traced_lab(tmp_path, **variables) as (lab, collector):
        reply = lab.http.get("/health", headers={"b3": f"{'a' * 32}-{'b' * 16}-1"})
        [span] = eventually(lambda: collector.spans("a" * 32))
    assert reply.headers["x-trace-id"] == "a" * 32
    assert (span.service, span.resource["team"], span.parent_id) == ("our-lab", "risk", "b" * 16)
    assert f'"trace_id": "0x{"a" * 32}"' in lab.servers["gateway"].log_path.read_text()


@pytest.mark.parametrize("variable", ["OTEL_PROPAGATORS", "OTEL_TRACES_EXPORTER"])
def test_a_name_that_is_not_installed_stops_the_start_with_its_variable(variable):
    done = crashlab("serve", "policy", **{variable: "smoke"})
    assert done.returncode == 2
    assert variable in done.stderr and "smoke" in done.stderr and "Traceback" not in done.stderr
