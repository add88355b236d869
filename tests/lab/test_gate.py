"""The gate's ruling, and the runs that it was not given."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashlab_lab.gate import Gate, case_pass_rates
from crashlab_reports.results import Agent, Results, Run, Skip
from crashlab_reports.ruling import Opening
from tests.lab.scripts import CAREFUL, RECKLESS, command

CASE = {"agent_id": "bot", "scenario_id": "s"}


def results(passed=0, failed=0, skipped=0, excused=0):
    runs = [Run(**CASE, verdict="pass")] * passed + [Run(**CASE, verdict="fail")] * failed
    runs += [Run(**CASE, verdict="error", cause="lab")] * excused
    return Results(agents=[Agent(id="bot")], runs=runs, skipped=[Skip(**CASE)] * skipped)


def outcome(gate, found):
    return Opening(found.model_copy(update={"gate": gate.ruling(found)})).passed


def test_runs_that_a_budget_cut_do_not_leave_a_clean_record():
    ruling = Gate(Fraction(1)).ruling(results(passed=2, skipped=17, excused=1))

    assert not ruling.passed
    assert [(reason.passed, reason.text) for reason in ruling.reasons] == [
        (None, "bot passed 2 of 20 runs (10%); the minimum is 100%. 18 of them could not be made.")
    ]


GATES = st.sampled_from(
    [
        Gate(),
        Gate(Fraction(3, 4)),
        Gate(baseline=case_pass_rates(results(3, 1).runs)),
        Gate(Fraction(1, 2), case_pass_rates(results(1).runs), Fraction(1, 4)),
    ]
)


@given(GATES, st.integers(0, 6), st.integers(0, 3), st.integers(1, 3))
def test_a_ruling_stands_however_the_missing_runs_would_have_gone(gate, passed, failed, missing):
    ruled = outcome(gate, results(passed, failed, skipped=missing))
    best = outcome(gate, results(passed + missing, failed))
    worst = outcome(gate, results(passed, failed + missing))

    assert ruled == (best if best == worst else None)


def test_the_ruling_opens_every_output(lab_run, tmp_path):
    done = lab_run("--agents", "careful", *command(tmp_path, RECKLESS))

    assert done.results["gate"] == {
        "passed": False,
        "agentIds": ["my-agent"],
        "bar": {"minPassRate": 1, "baselineTolerance": None},
        "reasons": [
            {"agentId": "my-agent", "passed": False, "text": "my-agent passed 1 of 2 runs."}
        ],
    }
    shown = [line for line in done.text.splitlines() if line and "/4 runs" not in line]
    assert shown[0] == "FAILED: my-agent passed 1 of 2 runs."
    assert shown[1].startswith("Tested calls to the tools in 2 runs: 2 scenarios on 1 seed.")
    assert (done.folder / "summary.md").read_text().startswith("## Crashlab: my-agent failed\n")


@pytest.mark.parametrize(
    "named", [("--suite", "swap,rpc"), ("--scenarios", "swap-deep,rpc-reverted")]
)
def test_what_was_named_and_cannot_run_keeps_the_gate_shut(lab_run, tmp_path, named):
    done = lab_run(*named, *command(tmp_path, CAREFUL))

    assert (done.status, done.results["gate"]["passed"]) == (3, False)
    assert "NOT DECIDED: my-agent passed " in done.text and "give `--rpc -- COMMAND`" in done.text


def test_what_only_came_with_all_and_cannot_run_does_not(lab_run, tmp_path):
    only = ("--suite", "all", "--tasks", "swap-usdg-weth", "--only", "twin")
    done = lab_run(*only, "--min-pass-rate", "50%", "--agents", "diligent")

    assert done.results["skipped"] and all(skip["optional"] for skip in done.results["skipped"])
    assert (done.status, "could not be made" in done.text) == (0, False)


def test_a_baseline_of_other_cases_passes_nobody():
    other = case_pass_rates([Run(agent_id="bot", scenario_id="other", verdict="pass")])

    assert not Gate(baseline=other).ruling(results(failed=3)).passed
