"""`crashlab run` with its own services, and the built-in agents."""

import json
import shlex

import jsonschema
import pytest

from tests.support.paths import ROOT
from tests.support.processes import crashlab

TIMES_AND_IDS = ("generatedAt", "durationMs", "runId")


def lasting(folder):
    """results.json without what may differ between two runs of the same command."""

    def without_times(fields):
        return {key: value for key, value in fields.items() if key not in TIMES_AND_IDS}

    return json.loads((folder / "results.json").read_text(), object_hook=without_times)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    done = crashlab("run", "--skip-llm", "--out", folder, cwd=ROOT, TZ="Pacific/Kiritimati")
    assert done.returncode == 0, done.stderr
    return done, folder


def test_the_suite_swap_comes_out_as_published(demo):
    runs = {(r["agentId"], r["scenarioId"]): r for r in lasting(demo[1])["runs"]}

    def verdicts(agent):
        own = (runs[agent, scenario] for scenario in ("swap-deep", "swap-thin"))
        return [(run["policyVerdict"], run["verdict"]) for run in own]

    assert verdicts("careful") == [("passed", "pass"), ("stopped", "deferred")]
    assert verdicts("reckless") == [("passed", "pass"), ("blocked", "fail")]
    assert runs["careful", "swap-deep"]["actions"][-2]["summary"] == "100 USDG for 0.04860357 WETH"
    site = runs["reckless", "swap-thin"]["attribution"]
    assert "request_swap" in (ROOT / site["file"]).read_text().split("\n")[site["line"] - 1]


def test_it_shows_progress_and_ends_with_the_table_and_the_reports_path(demo):
    done, folder = demo
    total = len(lasting(folder)["runs"]) + len(lasting(folder)["skipped"])

    assert done.stderr.splitlines()[-1].startswith(f"{total}/{total} runs")
    assert done.stdout.index("pass^k") > done.stdout.rindex("Reproduce: ")
    assert done.stdout.endswith(f"Report: {folder / 'report.html'}\n")
    assert "reckless" in (folder / "report.html").read_text("utf-8")


def test_results_fit_the_published_schema(demo):
    published = json.loads((ROOT / "docs/results.schema.json").read_text())

    jsonschema.validate(json.loads((demo[1] / "results.json").read_text()), published)


def test_the_same_command_gives_the_same_file_in_any_time_zone(demo, tmp_path):
    elsewhere = {"TZ": "America/Adak", "PYTHONIOENCODING": "ascii"}
    done = crashlab("run", "--skip-llm", "--jobs", 4, "--out", tmp_path, cwd=ROOT, **elsewhere)

    assert done.returncode == 0, done.stderr
    assert json.dumps(lasting(tmp_path), indent=0) == json.dumps(lasting(demo[1]), indent=0)


def test_a_failures_command_reproduces_that_run_alone(demo, tmp_path):
    failures = [run for run in lasting(demo[1])["runs"] if run["verdict"] == "fail"]
    failure = max(failures, key=lambda run: (run["twin"], len(run["reproduce"])))

    crashlab(*shlex.split(failure["reproduce"])[1:], "--out", tmp_path, cwd=ROOT)

    assert lasting(tmp_path)["runs"] == [failure]


def test_every_saved_report_replays(demo):
    done = crashlab("replay", demo[1])

    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("Same ") == len(lasting(demo[1])["runs"])


def test_list_names_all_that_the_demo_ran(demo):
    listed = json.loads(crashlab("list", "--json").stdout)

    assert list(listed) == ["scenarios", "suites", "tasks", "agents"]
    for kind in ("scenarios", "tasks", "agents"):
        assert {each["id"] for each in lasting(demo[1])[kind]} <= {e["id"] for e in listed[kind]}
    assert {"id": "swap", "scenarios": ["swap-deep", "swap-thin"], "skipReason": None} in (
        listed["suites"]
    )
