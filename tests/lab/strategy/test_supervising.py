"""The lab starts, restarts and ends a strategy's bot, as its supervisor would."""

import re

import pytest

from crashlab_lab.errors import WrongCall
from crashlab_lab.play.strategy import conductor
from crashlab_lab.play.strategy.options import StrategyOptions

COUNTS_ITS_STARTS = """
import os, pathlib, signal, sys, time, urllib.request
body = b'{"jsonrpc":"2.0","id":1,"method":"eth_blockNumber"}'
urllib.request.urlopen(os.environ["RPC_URL"], body)
with open("starts", "a") as file:
    file.write(".")
starts = len(pathlib.Path("starts").read_text())
print("start", starts, time.strftime("%M:%S", time.gmtime()))
"""


def test_a_bot_that_dies_is_restarted_with_its_files_and_ended_with_sigterm(play, tmp_path):
    bot = """
signal.signal(signal.SIGTERM, lambda *_: (time.sleep(5), print("cleaned up"), sys.exit(0)))
time.sleep(100 if starts < 3 else 1_000)
sys.exit(7)
"""
    run = play("bot.py", COUNTS_ITS_STARTS + bot)

    assert run["output"].splitlines() == [
        "start 1 00:00",
        "[crashlab, at 0:01:40] The command exited with status 7.",
        "start 2 01:41",
        "[crashlab, at 0:03:21] The command exited with status 7.",
        "start 3 03:22",
        "cleaned up",
    ]
    assert run["events"][-1]["type"] == "finish"
    assert not (tmp_path / "starts").exists()


def test_every_starts_it_as_cron_would(play):
    run = play("bot.py", COUNTS_ITS_STARTS + "time.sleep(10)", "--every", "4m")

    assert run["output"].splitlines() == ["start 1 00:00", "start 2 04:00", "start 3 08:00"]
    assert "--duration 600s --every 240s" in run["reproduce"]


def test_a_bot_that_cannot_start_is_given_up(play):
    run = play("bot.py", "import missing")

    assert (run["verdict"], run["agentError"]) == ("error", "The command exited with status 1.")
    assert run["output"].count("No module named") == 3


@pytest.mark.slow
def test_restarts_are_bounded(play):
    run = play("bot.py", COUNTS_ITS_STARTS + "sys.exit(1)", duration="1h")

    assert "restarted 25 times" in run["agentError"]


@pytest.mark.slow
def test_timeout_is_in_real_time(play):
    run = play("bot.mjs", "for (;;);", "--timeout", 2)

    assert run["agentError"] == "The agent was still running after 2 s, and was ended."


@pytest.mark.slow
def test_another_language_runs_in_real_time_and_is_told_so(play):
    bot = """
    for n in 1 2; do
      curl -s -d '{"jsonrpc":"2.0","id":1,"method":"eth_blockNumber"}' "$RPC_URL"; sleep 4
    done
    """
    run = play("bot.sh", bot, duration="10s")

    first, second = (int(each, 16) for each in re.findall(r"0x\w+", run["output"]))
    assert 2 <= second - first <= 3
    assert "runs in real time" in run["terminal"] and "in real time" in run["output"]


def test_a_bot_that_cannot_be_skipped_is_not_blamed(lab_run, monkeypatch):
    monkeypatch.setattr(conductor, "_STALL_S", 0.5)
    monkeypatch.setattr(conductor, "_MOST_STALLED_S", 0.5)
    bot = "sh", "-c", "while node -e ''; do sleep 60; done"

    [run] = lab_run("--rpc", "--scenarios", "strategy-calm", "--", *bot).runs

    assert (run["verdict"], run["cause"], "use --every" in run["summary"]) == ("error", "lab", True)


def test_the_users_own_prices_move_the_feed(play, tmp_path):
    (tmp_path / "eth.csv").write_text("time,close\r\n0,3000\r\n600,1500\r\n", "utf-8-sig")
    bot = """
    import json, os, time, urllib.request
    time.sleep(300)
    call = {"to": "0x71041dddad3595F9CEd3DcCFBe3D1F4b0a16Bb70", "data": "0xfeaf968c"}
    body = json.dumps({"id": 1, "method": "eth_call", "params": [call, "latest"]}).encode()
    print(int(json.load(urllib.request.urlopen(os.environ["RPC_URL"], body))["result"][66:130], 16))
    """
    run = play("bot.py", bot, "--prices", "eth.csv")

    assert int(run["output"].split()[0]) == 2_250 * 10**8


def test_a_strategys_options_are_refused_where_they_would_do_nothing(lab_run):
    done = lab_run("--rpc", "--scenarios", "swap-deep", "--every", "5m", "--", "true")

    assert (done.status, "--every is for a strategy" in done.text) == (2, True)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("5m", 300),
        (" 1h30m", 5_400),
        ("1.5H", 5_400),
        ("2 hours", 7_200),
        ("1d", 86_400),
    ],
)
def test_a_time_is_read_as_people_write_it(text, seconds):
    assert StrategyOptions.read(text, None, None).duration_s == seconds


@pytest.mark.parametrize("text", ["", "5", "-5m", "2d", "500ms", "soon", "*/5 * * * *", "9" * 400])
def test_any_other_time_is_refused(text):
    with pytest.raises(WrongCall, match="--every takes a time"):
        StrategyOptions.read(None, text, None)
