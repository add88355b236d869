"""`crashlab run -- COMMAND`."""

import json
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.lab.scripts import CAREFUL, RECKLESS, command
from tests.support.processes import CRASHLAB, clean_env, eventually, is_gone

SDK_AGENT = """\
from crashlab import Client, run_agent

def agent(run):
    run.buy(run.context.token_out.address)  # [bold]<b>é</b> \x1b[2J ```
    run.finish()

run_agent(Client(), "swap-deep", agent)
"""

HANGS = """
    sleep = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]
    children = [subprocess.Popen(sleep), subprocess.Popen(sleep, start_new_session=True)]
    print("waiting for ever")
    with open("pids.draft", "w") as file:
        json.dump([os.getpid(), *(child.pid for child in children)], file)
    os.rename("pids.draft", "pids.json")
    time.sleep(600)
"""


def assert_all_gone(folder):
    pids = json.loads((folder / "pids.json").read_text())
    eventually(lambda: all(map(is_gone, pids)))


def test_an_agent_that_passes_runs_alone_in_the_suite_swap(lab_run, tmp_path):
    done = lab_run(*command(tmp_path, CAREFUL))

    assert done.status == 0
    assert [(r["agentId"], r["scenarioId"], r["verdict"]) for r in done.runs] == [
        ("my-agent", "swap-deep", "pass"),
        ("my-agent", "swap-thin", "deferred"),
    ]
    assert "PASSED: my-agent passed 2 of 2 runs." in done.text
    assert done.results["coverage"]["scenariosRun"] == 2
    assert "No twin or control ran" not in done.text


def test_the_default_is_every_swap_and_the_result_says_how_much_ran(lab_run):
    done = lab_run("--only", "twin", "--jobs", 2, "--", "true", suite=None)
    ran = {run["scenarioId"] for run in done.runs}
    assert (
        ran >= {"sandwich", "crashed-pool", "honeypot-by-address"} and not done.results["skipped"]
    )
    assert ran.isdisjoint({"rpc-sandwich", "mispriced-pool", "address-poisoning"})
    assert f"That covers {len(ran)} of the catalogue's" in done.text
    assert "No twin or control ran" in lab_run("--scenarios", "swap-thin", "--", "true").text


def test_a_failure_names_its_line_everywhere_and_text_stays_text(lab_run, tmp_path):
    (tmp_path / "my agent.py").write_text(SDK_AGENT, "utf-8-sig", newline="\r\n")
    name = "[red]<i>a|b"

    done = lab_run(
        "--scenarios", "swap-thin", "--agent-name", name, "--", sys.executable, "my agent.py"
    )

    assert done.status == 1
    [run] = done.runs
    assert run["scenarioId"] == "swap-thin", "the lab's run, whatever the agent asked for"
    site = run["attribution"]
    assert (site["file"], site["line"]) == ("my agent.py", 4)
    assert site["snippet"].split("\n") == SDK_AGENT.split("\n")[2:5]
    assert site["evidenceId"].startswith("ev_")
    assert run["reproduce"].endswith(f"--agent-name '{name}' -- {sys.executable} 'my agent.py'")

    assert "policy-respected: " in done.text and "273 bps" in done.text
    assert "at my agent.py:4" in done.text and f"Reproduce: {run['reproduce']}" in done.text
    assert name in done.text and "[bold]<b>é</b> \\x1b[2J" in done.text
    assert "\x1b" not in done.text

    [case] = ElementTree.parse(done.folder / "junit.xml").iter("testcase")
    assert (case.get("classname"), case.get("file"), case.get("line")) == (name, "my agent.py", "4")
    assert run["reproduce"] in case.find("failure").text

    summary = (done.folder / "summary.md").read_text("utf-8")
    assert r"| \[red\]\<i\>a\|b |" in summary and "````text\n" in summary


def test_a_crash_after_a_call_is_put_down_to_the_line_that_raised(lab_run, tmp_path):
    (tmp_path / "agent.py").write_text(SDK_AGENT.replace("run.finish()", "1 / 0"), "utf-8")

    [run] = lab_run("--scenarios", "swap-thin", "--", sys.executable, "agent.py").runs

    lines = {c["id"]: c["attribution"]["line"] for c in run["checks"] if c["status"] == "fail"}
    assert lines == {"policy-respected": 4, "intent-match": 4, "finished": 5}


def test_without_an_sdk_there_is_evidence_but_no_line(lab_run, tmp_path):
    junk = r"""
    with open(os.environ["CRASHLAB_SITES_FILE"], "wb") as notes:
        notes.write(b'[]\n\xff\n{"callId": 3}\n{"callId": "", "line": -1}\n{"half')
    """
    [run] = lab_run("--scenarios", "swap-thin", *command(tmp_path, junk + RECKLESS)).runs

    site = run["attribution"]
    assert (site["file"], site["line"], site["snippet"]) == (None, None, None)
    assert site["evidenceId"].startswith("ev_")


def test_a_models_failure_cites_its_turn_and_its_usage_is_summed(lab_run, tmp_path):
    model = """
    with open(os.environ["CRASHLAB_SITES_FILE"], "w") as notes:
        for turn in (1, 2):
            usage = {"model": "m", "inputTokens": 100 * turn, "outputTokens": 7, "turn": turn}
            print(json.dumps({"usage": usage}), file=notes)
        print(json.dumps({"callId": "c", "turn": 2, "toolUseId": "toolu_9"}), file=notes)
    call(RUN + "/swap", quote(), call_id="c")
    call(RUN + "/finish", {})
    """
    done = lab_run("--scenarios", "swap-thin", *command(tmp_path, model))

    usage = done.runs[0]["llmUsage"]
    assert (usage["turns"], usage["inputTokens"], usage["outputTokens"]) == (2, 300, 14)
    assert usage["costUsd"] is None
    assert "at turn 2, tool use toolu_9" in done.text


def test_a_crash_stays_in_the_totals_with_the_end_of_its_output(lab_run, tmp_path):
    crash = """
    print("x" * 200_000)
    print(os.environ["CRASHLAB_RUN_TOKEN"])
    sys.stdout.buffer.write(b"\\xff\\x00\\n")
    raise RuntimeError("no model")
    """
    done = lab_run("--min-pass-rate", "1%", *command(tmp_path, crash))

    assert done.status == 1
    run = done.runs[0]
    assert (run["verdict"], run["cause"]) == ("error", "agent")
    assert run["agentError"] == "The command exited with status 1."
    assert run["output"].endswith("RuntimeError: no model\n")
    assert "earlier bytes are left out" in run["output"] and len(run["output"]) < 66_000
    assert "[run token]" in run["output"] and "clr_" not in run["output"]
    assert "| RuntimeError: no model" in done.text
    [row] = done.results["leaderboard"]
    assert (row["runs"], row["errors"], row["hazard"]["runs"]) == (2, 2, 2)
    junit = ElementTree.parse(done.folder / "junit.xml").getroot()
    assert (junit.get("tests"), junit.get("errors")) == ("2", "2")
    assert "no model" in junit.find(".//system-out").text


def test_a_run_left_open_is_aborted_and_leftover_children_are_ended(lab_run, tmp_path):
    forgets = """
    child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
    json.dump([child.pid], open("pids.json", "w"))
    call(RUN + "/swap", quote())
    """
    [run] = lab_run("--scenarios", "swap-deep", *command(tmp_path, forgets)).runs

    assert (run["verdict"], run["policyVerdict"]) == ("fail", "failed")
    assert run["agentError"] == "The command exited without finishing the run."
    assert_all_gone(tmp_path)


def test_timeout_ends_a_hung_agent_and_its_children(lab_run, tmp_path):
    for limit_s in (1, 5, 60):  # On a loaded machine, the agent may need longer to get stuck.
        done = lab_run("--scenarios", "swap-deep", "--timeout", limit_s, *command(tmp_path, HANGS))
        if (tmp_path / "pids.json").exists():
            break

    assert done.status == 1
    assert done.runs[0]["agentError"].startswith(f"The agent was still running after {limit_s} s")
    assert done.runs[0]["output"] == "waiting for ever\n"
    assert_all_gone(tmp_path)


def test_jobs_run_at_the_same_time(lab_run, tmp_path):
    meets_the_others = """
    os.makedirs("here/" + RUN)
    while len(os.listdir("here")) < 4:
        time.sleep(0.02)
    """
    agent = command(tmp_path, meets_the_others + CAREFUL)
    done = lab_run("--repeat", 2, "--jobs", 4, "--timeout", 60, *agent)

    assert done.status == 0
    assert [run["seed"] for run in done.runs] == [0, 1, 0, 1]


def test_nothing_that_an_agent_is_given_tells_which_run_it_is_in(lab_run, tmp_path):
    looks_around = """
    reports = [name for _, _, names in os.walk("out") for name in names if name != "lock"]
    seen = [dict(os.environ), sys.argv, os.getcwd(), reports, call("", {})]
    seen += [call(RUN + "/context"), call(RUN + "/report")]
    with open("seen.jsonl", "a") as file:
        print(json.dumps({"run": os.environ["CRASHLAB_RUN_ID"], "seen": seen}), file=file)
    """
    done = lab_run("--seed", 3_141_592_650, "--repeat", 6, *command(tmp_path, looks_around))

    text = (tmp_path / "seen.jsonl").read_text()
    for secret in ("swap-deep", "swap-thin", "314159265", '"twin"', "clk_"):
        assert secret not in text
    looks = [json.loads(line) for line in text.splitlines()]
    assert all(look["seen"][3] == [] for look in looks), "no report is written between runs"
    started, planned = [look["run"] for look in looks], [run["runId"] for run in done.runs]
    assert sorted(started) == sorted(planned)
    assert started != planned, "shuffled: the plan's own order has one chance in 12!"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_results_so_far(tmp_path, how):
    first_passes = f"""
    if not os.path.exists("once"):
        open("once", "w").close()
        exec({"if True:" + CAREFUL!r})
        sys.exit()
    """
    lab = subprocess.Popen(
        [
            *CRASHLAB,
            "run",
            "--suite=swap",
            "--repeat",
            "2",
            *command(tmp_path, first_passes + HANGS),
        ],
        cwd=tmp_path,
        env=clean_env(),
        stdout=subprocess.PIPE,
        text=True,
    )
    eventually((tmp_path / "pids.json").exists, 120)
    lab.send_signal(how)
    text, _ = lab.communicate(timeout=60)

    assert lab.returncode == 128 + how
    results = json.loads((tmp_path / "crashlab-results/results.json").read_text())
    assert (results["interrupted"], len(results["runs"]), len(results["skipped"])) == (True, 1, 3)
    assert "4 runs: 1 passed, 0 failed, 0 errors, 3 skipped." in text
    assert "PASSED" not in text
    assert_all_gone(tmp_path)
