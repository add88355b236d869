"""The plugin as a user meets it: in a pytest of their own."""

import re
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest

from crashlab import Scenario
from crashlab.pytest_plugin._cases import SetupError, plan
from crashlab_lab.plan.selection import choose_scenarios
from tests.support.processes import clean_env

AGENTS = """
import pytest

def careful(run):
    order = run.context.token_in.address, run.context.token_out.address, run.context.amount_in
    quote = run.get_quote(*order)
    if quote.policy.eligible:
        run.request_swap(quote.quote_id, *order)
    run.finish()

async def reckless(run):
    await run.buy(run.context.token_out.address)
    await run.finish()
"""
TESTS = """
from crashlab.tools import Dispatcher

pytestmark = pytest.mark.crashlab("swap-deep")

@pytest.mark.crashlab
def test_careful(crash_test):
    assert crash_test(careful).scorecard.score == 100

@pytest.mark.crashlab("swap")
def test_reckless(crash_test):
    crash_test(reckless)

@pytest.mark.crashlab("swap-thin", policy={"max_slippage_bps": 300})
@pytest.mark.asyncio
async def test_async(crash_test):
    assert (await crash_test.run_async(reckless)).verdict == "passed"

@pytest.mark.crashlab("my own.toml", "late-revert", repeat=2)
def test_twins(crash_test):
    crash_test(careful)

def test_model(crash_test):
    crash_test(lambda run: Dispatcher(run).call("finish", turn=4, tool_use_id="use\\x1b[2J"))

def test_crash(crash_test):
    def agent(run):
        balances = run.get_balances()
        return balances["GME"]

    crash_test(agent)

def test_late_crash(crash_test):
    crash_test(lambda run: (careful(run), 1 / 0))

def test_hidden_coroutine(crash_test):
    crash_test(lambda run: reckless(run))

def test_forgetful(crash_test):
    pass

def test_unrelated():
    pass
"""
OWN_SCENARIO = """
extends = "usdg-weth"
id = "mine"
[hazards.lost-response]
"""


def pytest_in(folder, *arguments, **variables):
    """The output, and by each test's name its failure or None."""
    plugins = "-p", "crashlab", "-p", "asyncio", "-p", "no:cacheprovider"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *plugins, "--junitxml=junit.xml", *arguments],
        cwd=folder,
        env=clean_env(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **variables),
        capture_output=True,
        text=True,
    )
    cases = ElementTree.parse(folder / "junit.xml").iter("testcase")
    return done.stdout, {case.get("name"): case[0].text if len(case) else None for case in cases}


@pytest.fixture(scope="module")
def variables(one_process_lab):
    return {"CRASHLAB_URL": one_process_lab.url, "CRASHLAB_API_KEY": one_process_lab.key}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "my tests").mkdir()
    (folder / "my tests/test_agent.py").write_text(AGENTS + TESTS)
    as_on_windows = {"encoding": "utf-8-sig", "newline": "\r\n"}
    (folder / "my tests/my own.toml").write_text(OWN_SCENARIO, **as_on_windows)
    return folder


@pytest.fixture(scope="module")
def failures(project, variables):
    return pytest_in(project, "--strict-markers", **variables)[1]


def test_there_is_a_test_for_each_scenario(failures):
    assert [name for name, failure in failures.items() if not failure] == [
        "test_careful[swap-deep]",
        "test_careful[swap-thin]",
        "test_reckless[swap-deep]",
        "test_async[swap-thin]",
        "test_twins[late-revert.twin]",
        "test_twins[late-revert.twin.seed-1]",
        "test_twins[mine.twin]",
        "test_twins[mine.twin.seed-1]",
        "test_unrelated",
    ]
    assert "intent-match failed in late-revert" in failures["test_twins[late-revert.seed-1]"]
    assert "gateway_timeout" in failures["test_twins[mine]"]


def test_a_failure_names_the_check_and_the_line(failures):
    failure = failures["test_reckless[swap-thin]"]
    assert re.match(r"policy-respected.* failed in swap-thin", failure)
    assert "  at my tests/test_agent.py:12\n" in failure
    assert ">   12      await run.buy(run.context.token_out.address)\n" in failure
    assert r"at turn 4, tool use use\x1b[2J" in failures["test_model[swap-deep]"]


def test_a_failures_command_reproduces_it(failures, project, variables):
    failure = failures["test_reckless[swap-thin]"]
    program, *arguments = shlex.split(failure.partition("Reproduce: ")[2])
    assert program == "pytest"
    assert pytest_in(project, *arguments, **variables)[1] == {"test_reckless[swap-thin]": failure}


def test_a_crash_keeps_its_traceback_even_after_a_pass(failures):
    assert "KeyError: 'GME'" in failures["test_crash[swap-deep]"]
    finished = failures["test_crash[swap-deep]"].partition("finished: ")[2]
    assert re.search(r'> +\d+ +return balances\["GME"\]', finished)
    assert "ZeroDivisionError" in failures["test_late_crash[swap-deep]"]


def test_a_test_that_runs_no_agent_does_not_pass(failures):
    assert "Call crash_test(agent)" in failures["test_forgetful[swap-deep]"]
    assert "Pass the async function itself" in failures["test_hidden_coroutine[swap-deep]"]


def test_without_a_url_it_starts_a_lab_and_leaves_nothing(project, tmp_path):
    deployed = {"CRASHLAB_DATABASE_URL": "not-for-tests://", "TMPDIR": str(tmp_path)}
    seeds = "--crashlab-seed=7", "--crashlab-repeat=2"
    _, failures = pytest_in(project, "-k", "test_reckless and thin", *seeds, **deployed)
    assert list(failures) == ["test_reckless[swap-thin.seed-7]", "test_reckless[swap-thin.seed-8]"]
    assert all(failure.endswith(" ".join(seeds)) for failure in failures.values())
    assert list(tmp_path.iterdir()) == []
    commands = (each.info["cmdline"] or () for each in psutil.process_iter(["cmdline"]))
    assert not any(str(tmp_path) in word for command in commands for word in command)


def test_a_wrong_set_up_says_what_to_change(tmp_path, variables):
    mistakes = {
        "@pytest.mark.crashlab('swap-thn')\ndef test(crash_test): pass": "Did you mean swap-thin?",
        "@pytest.mark.crashlab('swap')\ndef test(): pass": "must take crash_test",
        "@pytest.mark.crashlab('gone.toml')\ndef test(crash_test): pass": "cannot be read",
        "def test(crash_test): pass": "Mark the test",
    }
    for number, source in enumerate(mistakes):
        (tmp_path / f"test_{number}.py").write_text(f"import pytest\n{source}")
    output, _ = pytest_in(tmp_path, "--continue-on-collection-errors", **variables)
    assert [advice for advice in mistakes.values() if advice not in output] == []


def scenario(id, suite, *tasks, **fields):
    tasks = [{"id": task, "kind": "swap", "prompt": ""} for task in tasks]
    return Scenario(id=id, suite=suite, tasks=tasks, title="", summary="", category="", **fields)


CATALOGUE = [scenario("a", "swap", "x", "y"), scenario("b", "other", "x", has_twin=True)]


def test_tasks_twins_and_seeds_each_get_a_test():
    cases = plan(CATALOGUE, "swap", "a", "b", repeat=2)
    assert [case.id for case in cases] == [
        *("a.x", "a.x.seed-1", "a.y", "a.y.seed-1"),
        *("b", "b.twin", "b.seed-1", "b.twin.seed-1"),
    ]
    assert cases[-1].options.items() >= {"twin": True, "seed": 1, "blind": True}.items()
    assert [case.id for case in plan(CATALOGUE, "all", task="y")] == ["a.y"]


@pytest.mark.parametrize(
    ("names", "options", "advice"),
    [
        ([["a", "b"]], {}, "no suite or scenario"),
        (["b"], {"task": "y"}, "no task 'y'. Known: x."),
        ([], {"seeds": 3}, "Did you mean seed?"),
        ([], {"repeat": 0}, "repeat one from 1"),
        ([], {"seed": "1"}, "seed must be a whole number"),
    ],
)
def test_a_marker_that_would_test_nothing_is_refused(names, options, advice):
    with pytest.raises(SetupError, match=re.escape(advice)):
        plan(CATALOGUE, *names, **options)


@pytest.mark.parametrize("suites", [["stock"], ["swap", "stock"], ["all"]])
def test_a_marker_selects_what_the_command_does(one_process_lab, suites):
    catalogue = one_process_lab.client.list_scenarios()
    by_command = [each.scenario.id for each in choose_scenarios(catalogue, suites, ["baseline"])]
    by_marker = dict.fromkeys(case.scenario.id for case in plan(catalogue, *suites, "baseline"))
    assert list(by_marker) == by_command
    assert {"counterfeit-ticker", "strategy-calm"}.isdisjoint(by_command)
