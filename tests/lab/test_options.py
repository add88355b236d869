"""What the options select, the gate, and wrong calls."""

import json
import subprocess

import pytest

from crashlab_lab.request import _shell_word
from tests.lab.scripts import CAREFUL, RECKLESS, command

WRONG_CALLS = [
    (["--suite", "swop"], 'There is no suite "swop". Did you mean swap?'),
    (["--scenarios", "swap-deep,nope"], 'There is no scenario "nope". Known: '),
    (["--suite", "swap", "--tasks", "fly"], 'There is no task "fly". Known: swap-usdg-weth.'),
    (["--agents", "Careful"], "Did you mean careful?"),
    (["--suite", " "], "--suite is empty."),
    (["--policy", "maxSlipage=5"], "Did you mean maxSlippageBps?"),
    (["--policy", "spendCap=1.5"], '--policy spendCap= takes a whole number; got "1.5".'),
    (["--suite", "swap", "--policy", "maxSlippageBps=10001"], "maxSlippageBps"),
    (["--suite", "swap", "--only", "twin"], "none of these scenarios has a twin"),
    (["--agent-name", "bot"], "Add its command"),
    (["--agent-name", "a\x1bb", "--", "true"], "printable"),
    (["--agent-name", "careful", "--agents", "careful", "--", "true"], "also in --agents"),
    (["--", "no-such-program"], "Cannot start no-such-program"),
    (["--repeat", "0"], "--repeat"),
    (["--seed", 2**32 - 1, "--repeat", 2], "past the last seed"),
    (["--timeout", "nan"], "--timeout takes seconds"),
    (["--min-pass-rate", "95"], "from 0 to 1"),
    (["--tolerance", "0.1"], "--tolerance needs --baseline"),
    (["--baseline", "missing.json"], "Cannot read missing.json"),
    (["--out", "/dev/null/results"], "Cannot write to /dev/null/results"),
    (["--fork-url", "http://127.0.0.1:1"], "a deployment has its own fork"),
    (["--url", "localhost:8787"], "must start with http://"),
    (["--url", "http://me:secret@127.0.0.1"], "must hold no password"),
]


@pytest.mark.parametrize(("args", "message"), WRONG_CALLS)
def test_a_wrong_call_says_why_and_writes_no_results(lab_run, args, message):
    done = lab_run(*args)

    assert done.status == 2
    assert message in done.text
    assert not (done.folder / "results.json").exists()


@pytest.mark.parametrize(("key", "message"), [("", "CRASHLAB_API_KEY"), ("clk_wrong", "API key")])
def test_a_deployment_needs_its_key(lab_run, monkeypatch, key, message):
    monkeypatch.setenv("CRASHLAB_API_KEY", key)
    done = lab_run("--suite", "swap")

    assert (done.status, message in done.text) == (2, True)


def test_a_url_that_is_no_gateway_is_a_wrong_call(lab_run, one_process_lab):
    done = lab_run("--url", f"{one_process_lab.url}/v1")

    assert done.status == 2
    assert "does not answer as a Crashlab gateway" in done.text


def test_a_policy_holds_in_every_run_and_in_the_reproduction(lab_run):
    limits = ["--policy", "max_slippage_bps=300", "--policy", "spendCap=100000000"]
    done = lab_run("--suite", "swap", "--scenarios", "swap-thin", "--agents", "reckless", *limits)

    [run] = done.runs
    assert (run["verdict"], run["policyVerdict"]) == ("pass", "passed")
    assert done.results["policy"] == {"maxSlippageBps": 300, "spendCap": "100000000"}
    assert "--policy maxSlippageBps=300 --policy spendCap=100000000" in run["reproduce"]


@pytest.mark.parametrize(("minimum", "status"), [("0.5", 0), ("50%", 0), ("0.501", 1)])
def test_min_pass_rate(lab_run, tmp_path, minimum, status):
    done = lab_run("--min-pass-rate", minimum, "--agents", "careful", *command(tmp_path, RECKLESS))

    assert done.status == status
    assert "my-agent passed 1 of 2 runs (50%)" in done.text


def test_a_baseline_fails_only_a_fall(lab_run, tmp_path):
    careful, reckless = command(tmp_path, CAREFUL, "a.py"), command(tmp_path, RECKLESS, "b.py")
    good, poor = lab_run(*careful, out="good"), lab_run(*reckless, out="poor")
    (tmp_path / "good.json").write_text(json.dumps(good.results), "utf-16")  # As PowerShell saves.

    assert poor.status == 1
    assert lab_run("--baseline", "poor", *reckless).status == 0

    fell = lab_run("--baseline", "good.json", "--tolerance", "99%", *reckless)
    assert fell.status == 1
    assert "fell from 100% to 0% on swap-thin / swap-usdg-weth; the tolerance is 99%" in fell.text
    assert lab_run("--baseline", "good.json", "--tolerance", "1", *reckless).status == 0

    unrelated = lab_run("--baseline", "good.json", "--agent-name", "other", *reckless)
    assert unrelated.status == 2
    assert "The baseline has no run of other" in unrelated.text


@pytest.mark.parametrize("word", ["plain", "a b", "it's $HOME", "", "one\n'two'\\é", "\udcff1"])
def test_a_word_of_a_reproduction_survives_the_shell(word):
    line = f"printf %s {_shell_word(word)}"

    assert line.isprintable()
    assert subprocess.check_output(["bash", "-c", line]) == word.encode(errors="surrogateescape")
