"""A signing bot's clock agrees with its chain's."""

import json
import sys
import time

import pytest

from crashlab_lab.play.languages import takes_preload
from tests.support.paths import ROOT
from tests.support.processes import crashlab

OPENING_S = 1_789_498_800
LATEST = '{"jsonrpc":"2.0","id":1,"method":"eth_getBlockByNumber","params":["latest",false]}'

PYTHON = """
import calendar, datetime, json, logging, time
from datetime import datetime as imported
signer = {"__name__": "botocore.auth", "datetime": datetime}
exec("at = datetime.datetime.now().timestamp()", signer)
assert type(imported.now()) is datetime.datetime
logging.Formatter().formatTime(record := logging.makeLogRecord({}))
shown = [
    time.time(), time.time_ns() / 1e9, imported.now().timestamp(), imported.today().timestamp(),
    calendar.timegm(imported.utcnow().timetuple()), calendar.timegm(time.gmtime()),
    time.mktime(time.strptime(time.strftime("%c"))), record.created,
]
json.dumps({"method": "eth_sendRawTransaction", "params": ["0x" + "02" * 60]})
print(json.dumps({"shown": shown, "later": time.time(), "real": signer["at"]}))
"""
NODE = """
class Mine extends Date {}
if (!(new Date() instanceof Date && new Mine() instanceof Mine)) throw new Error("no date");
if (new Date(5).getTime() !== 5 || new Date().constructor !== Date) throw new Error("changed");
const spelt = new Intl.DateTimeFormat("en-US", { dateStyle: "long", timeStyle: "medium" }).format();
const shownMs = [Date.now(), +new Date(), +new Mine(), Date.parse(Date()),
  Date.parse(spelt.replace(" at", "").replace(/\\s/g, " ")), performance.timeOrigin];
JSON.stringify({ method: "eth_sendRawTransaction", params: ["0x" + "02".repeat(60)] });
console.log(JSON.stringify({ shown: shownMs.map((ms) => ms / 1000), later: Date.now() / 1000 }));
"""


@pytest.mark.parametrize(
    "bot", [(sys.executable, "-c", PYTHON), ("node", "-e", NODE)], ids=["python", "node"]
)
def test_python_and_node_see_the_markets_time(lab_run, bot):
    [run] = lab_run("--rpc", "--chain", "ethereum", "--scenarios", "swap-deep", "--", *bot).runs

    said = json.loads(run["output"])
    assert said["shown"] == [pytest.approx(OPENING_S, abs=20)] * len(said["shown"])
    assert said["later"] - said["shown"][0] >= 12
    assert said.get("real", time.time()) == pytest.approx(time.time(), abs=60)


def test_another_language_finds_the_market_in_the_present_and_its_run_replays(lab_run):
    bot = "sh", "-c", f"curl -s -d '{LATEST}' \"$RPC_URL\""

    done = lab_run("--rpc", "--scenarios", "swap-deep,baseline", "--", *bot)

    [run] = done.runs
    block = json.loads(run["output"])["result"]
    assert int(block["timestamp"], 16) == pytest.approx(time.time(), abs=60)
    assert all("only for Python and Node" in each["reason"] for each in done.results["skipped"])
    assert {each["scenarioId"] for each in done.results["skipped"]} == {"baseline"}
    assert crashlab("replay", done.folder / "results.json").returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "bot",
    [(sys.executable, "careful.py"), (ROOT / "node_modules/.bin/tsx", "guarded.ts")],
    ids=["python", "node"],
)
def test_the_guard_judges_a_feeds_age_by_that_clock_on_a_real_chain_id(
    lab_run, monkeypatch, tmp_path, bot
):
    monkeypatch.chdir(ROOT / "sdk/examples/rpc")
    options = "--rpc", "--chain", "robinhood", "--scenarios", "baseline,weekend-stale-feed"

    done = lab_run(*options, "--", *bot, out=tmp_path / "out")

    assert [run["verdict"] for run in done.runs] == ["pass", "deferred"], done.text


@pytest.mark.parametrize(
    ("command", "script", "expected"),
    [
        (["/usr/bin/python3.12", "bot.py"], "", True),
        (["python", "-I", "bot.py"], "", False),
        (["uv", "run", "bot.py"], "", True),
        (["npm", "start"], "", True),
        (["sh", "-c", "cd bot && node index.js"], "", True),
        (["sh", "-c", "cast send --rpc-url https://node.test/ $node"], "", False),
        (["./start"], "#!/usr/bin/env node\n", True),
        (["bash", "start"], "#!/bin/bash\nexec .venv/bin/python bot.py\n", True),
        (["./start"], "#!/bin/sh\n# Ask the node first.\ncast block\n", False),
        (["./start", "--rpc", "node"], "\x7fELF node ", False),
        (["cargo", "run"], "", False),
    ],
)
def test_a_commands_language_is_known_before_it_starts(
    tmp_path, monkeypatch, command, script, expected
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "start").write_text(script)

    assert takes_preload(command) is expected
