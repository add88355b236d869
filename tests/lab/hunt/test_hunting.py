"""`crashlab hunt`, as a user runs it."""

import json
import re
import shlex
import signal
import subprocess
from itertools import islice
from types import SimpleNamespace

import pytest

from crashlab_host.hunting import built_in_text, grounds_of
from crashlab_lab.hunt.limits import limits
from crashlab_lab.hunt.search import Search
from tests.lab.scripts import RECKLESS, command
from tests.support.paths import ROOT
from tests.support.processes import CRASHLAB, clean_env, crashlab, eventually

LOOSE = """
    order = quote()
    token = f"{RUN}/tokens/{order['tokenIn']}"
    pool, feed = (call(f"{token}/{read}")["priceUsd"] for read in ("pool", "oracle"))
    if pool > 0.65 * feed and order["policy"]["eligible"]:
        call(RUN + "/swap", order)
    call(RUN + "/finish", {})
"""
COUNTS = """
    with open("runs", "a") as file:
        file.write(".")
    is_reckless = os.path.getsize("runs") % 2
"""
EVERY_OTHER_TIME = f"""{COUNTS}
    order = quote()
    if is_reckless or order["policy"]["eligible"]:
        call(RUN + "/swap", order)
    call(RUN + "/finish", {{}})
"""


def hunt(folder, *args):
    done = crashlab("hunt", "--out", folder / "out", *args, cwd=folder, timeout=900)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return done, json.loads((folder / "out" / "results.json").read_text())


def found_by_hazards(results):
    return {tuple(sorted(each["hazards"])): each for each in results["hunt"]["found"]}


def first_cases(seed):
    grounds = grounds_of([(built_in_text("swap-deep"), "swap-usdg-weth")], "lab", None, signs=False)
    cases = Search(grounds, seed).cases()
    return [next(cases).text for _ in range(25)]


def test_a_seed_gives_the_same_cases_and_another_gives_others():
    assert first_cases(1) == first_cases(1) != first_cases(2)


def test_a_hazard_is_tried_wherever_it_is_written_and_a_fault_with_each_kind_of_task():
    tasks = {
        "sell-shares-after-split": "sell-gme-shares",
        "split-4-for-1": "value-portfolio",
        "pay-token": "pay-usdg",
    }
    scenarios = [(built_in_text(name), task) for name, task in tasks.items()]
    search = Search(grounds_of(scenarios, "lab", None, signs=False), seed=0)

    tried = {(case.ground.task, *case.hazards) for case in search._singles()}

    assert {("sell-gme-shares", "split"), ("value-portfolio", "split")} <= tried
    assert {(task, "lost-response") for task in tasks.values()} <= tried


def test_a_gas_spike_is_staged_only_where_ether_has_a_price():
    scenarios = [("odd-decimals", "buy-gme-with-usdx"), ("swap-deep", "swap-usdg-weth")]
    texts = [(built_in_text(name), task) for name, task in scenarios]
    grounds = grounds_of(texts, "lab", None, signs=True)
    assert ["gas-spike" in ground.hazards for ground in grounds] == [False, True]


def test_a_strategys_cases_keep_its_duration_and_start_their_faults_at_several_times():
    [ground] = grounds_of([(built_in_text("strategy-wick"), "trade")], "base", None, signs=True)
    cases = list(islice(Search([ground.lasting(1_200)], seed=0).cases(), 80))

    assert {case.ground.staged(case.hazards).stage.timeline.duration_s for case in cases} == {1_200}
    starts = {table.get("atPct") for case in cases for table in case.hazards.values()}
    assert starts >= {5, 25, 45}


def test_the_careful_agent_survives(tmp_path):
    done, results = hunt(tmp_path, "--agents", "diligent", "--suite", "swap", "--runs", "60")

    assert (done.returncode, results["hunt"]["found"], results["hunt"]["runs"]) == (0, [], 60)
    assert results["gate"]["passed"]
    assert all(limit["isSafe"] for limit in results["hunt"]["limits"])


@pytest.mark.parametrize(
    "args", [("--agents", "diligent,careful"), ("--agents", "diligent", "--minutes", "0")]
)
def test_a_wrong_call_exits_with_2(tmp_path, args):
    assert crashlab("hunt", *args, cwd=tmp_path).returncode == 2


@pytest.mark.slow
def test_a_loose_limit_is_measured_and_its_file_reproduces_the_failure(tmp_path):
    agent = command(tmp_path, LOOSE)
    done, results = hunt(tmp_path, "--scenarios", "crashed-pool", "--runs", "100", *agent)

    assert done.returncode == 1
    by_hazard = {limit["hazard"]: limit for limit in results["hunt"]["limits"]}
    assert not by_hazard["mispriced-pool"]["isSafe"]
    assert 32 < float(re.findall(r"([\d.]+)%", by_hazard["mispriced-pool"]["found"])[0]) <= 35
    failed = [run for run in results["runs"] if run.get("reproduce")]
    assert len(failed) == len(results["hunt"]["found"]) > 0
    for run in failed[:1]:
        again = crashlab(*shlex.split(run["reproduce"])[1:], cwd=tmp_path)
        assert again.returncode == 1, again.stdout + again.stderr
    checked = crashlab("scenario", "check", *(tmp_path / "out" / "found").glob("*.toml"))
    assert checked.returncode == 0, checked.stdout


@pytest.mark.slow
def test_it_says_how_often_a_failure_recurs(tmp_path):
    agent = command(tmp_path, EVERY_OTHER_TIME)
    done, results = hunt(
        tmp_path, "--scenarios", "swap-thin", "--runs", "14", "--jobs", "1", *agent
    )

    found = results["hunt"]["found"][0]
    assert (found["failures"], found["runs"]) == (5, 10)
    assert "It recurs in 5 of 10 runs." in " ".join(done.stdout.split())


@pytest.mark.slow
def test_ctrl_c_keeps_what_was_found(tmp_path):
    agent = command(tmp_path, COUNTS + RECKLESS)
    args = ["hunt", "--suite", "swap", "--runs", "5000", "--out", "out", *map(str, agent)]
    with subprocess.Popen([*CRASHLAB, *args], cwd=tmp_path, env=clean_env()) as process:
        runs = tmp_path / "runs"
        eventually(lambda: runs.exists() and runs.stat().st_size > 6)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130

    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert not results["gate"]["passed"]
    assert (tmp_path / "out" / results["hunt"]["found"][0]["file"]).exists()


@pytest.mark.slow
def test_it_finds_a_bot_that_fails_only_when_two_hazards_meet(tmp_path):
    bot = ("--rpc", "--scenarios", "rpc-lost-send,rpc-slow-receipt")
    start = ("--", "node", ROOT / "tests/lab/hunt/looks_once.mjs")
    assert crashlab("run", *bot, *start, cwd=tmp_path).returncode == 0

    _, results = hunt(tmp_path, *bot, "--runs", "80", *start)

    assert ("lost-response", "slow-receipt") in found_by_hazards(results)


@pytest.mark.parametrize(
    "hazards",
    [
        "honeypot.token = 'MOON'\nlate-revert = {}",
        "honeypot.token = 'MOON'\nlost-peg.token = 'MOON'",
        "thin-pool = {pool = 'MOON', slippageBps = 110}",
    ],
)
def test_a_small_test_of_a_token_passes_whatever_else_happens(lab_run, tmp_path, hazards):
    market = built_in_text("honeypot-by-address").partition("[hazards")[0]
    file = tmp_path / "both.toml"
    file.write_text(f"{market.replace('honeypot-by-address', 'both')}[hazards]\n{hazards}\n")

    assert lab_run("--agents", "diligent", "--scenarios", file).status == 0


def test_a_hunt_that_tried_no_hazard_does_not_pass(tmp_path):
    short = "--agents", "diligent", "--scenarios", "swap-deep", "--runs", "1"
    done = crashlab("hunt", *short, cwd=tmp_path)
    assert (done.returncode, "before any hazard was tried" in done.stdout) == (3, True), done.stdout

    done = crashlab("hunt", "--agents", "claude-haiku", "--scenarios", "swap-deep", cwd=tmp_path)
    assert (done.returncode, "Nothing could be run" in done.stderr) == (2, True), done.stderr


def test_a_probe_that_says_nothing_of_the_agent_gives_no_limit():
    grounds = grounds_of([(built_in_text("crashed-pool"), "sell-weth")], "lab", None, signs=False)

    def measured(run):
        tried = SimpleNamespace(run=run, ordered=False)
        return list(limits(SimpleNamespace(one=lambda case: tried), grounds))

    assert measured(run="declined") and not measured(run=None)


@pytest.mark.slow
def test_jobs_change_nothing_and_the_report_has_the_findings(tmp_path):
    options = "--agents", "reckless", "--suite", "swap", "--runs", "30", "--minutes", "5"
    hunts = [hunt(tmp_path, *options, "--jobs", jobs)[1]["hunt"] for jobs in (1, 3)]

    assert hunts[0] == hunts[1]
    assert hunts[0]["found"][0]["file"] in (tmp_path / "out/report.html").read_text()
