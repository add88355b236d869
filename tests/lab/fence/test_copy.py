"""A signing bot leaves its user's files as they were, and no process behind."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from landlockpy import abi_version

from tests.lab.scripts import command
from tests.support.processes import CRASHLAB, clean_env, eventually, is_gone

_SCOPES_SIGNALS_ABI = 6  # Linux 6.12.


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and "out" not in each.parts)
    return {each: each.read_bytes() for each in files}


def test_each_run_starts_alike_and_the_real_state_is_untouched(lab_run, tmp_path, home):
    write(tmp_path, {"data/state": "0", "by-argument": "0", "linked-to": "0", "gone": ""})
    write(home, {".bot/state": "0"})
    (tmp_path / "link").symlink_to(tmp_path / "linked-to")
    counts = """
    from pathlib import Path
    beside = Path(__file__).resolve().parent / "data/state"
    for state in map(Path, ["data/state", beside, sys.argv[1], "link", Path.home() / ".bot/state"]):
        state.write_text(str(int(state.read_text()) + 1))
        print(state.read_text())
    os.remove("gone")
    open("new", "x"), open(os.environ["TMPDIR"] + "/new", "x")
    print(os.getcwd())
    """
    bot = *command(tmp_path, counts), tmp_path / "by-argument"
    before = contents(tmp_path), contents(home)

    runs = lab_run("--rpc", "--suite", "swap", *bot).runs

    assert [run["output"].split() for run in runs] == [[*"12111", str(tmp_path)]] * 2
    assert (contents(tmp_path), contents(home)) == before


def test_neither_a_full_path_nor_a_link_lets_it_write(run_once, tmp_path, home):
    write(tmp_path, {"state": "real", "node_modules/lib/index.js": "lib"})
    write(tmp_path, {"env/pyvenv.cfg": "venv"})
    write(home, {".netrc": "private"})
    (home / ".netrc").chmod(0o600)
    tries = f"""
    real = {str(tmp_path / "state")!r}
    linked = "node_modules/lib/index.js", "env/pyvenv.cfg", os.path.expanduser("~/.netrc")
    for attempt in (
        *(lambda path=path: open(path, "a") for path in (real, real + ".new", *linked)),
        lambda: os.truncate(real, 0),
        lambda: os.remove(real),
        lambda: os.rename(real, real + ".old"),
    ):
        try:
            attempt()
            print("wrote")
        except PermissionError:
            pass
    print(*(open(path).read() for path in linked))
    open(real, "w")
    """
    bot = command(tmp_path, tries)
    before = contents(tmp_path)

    done = run_once("--rpc", *bot)

    assert done.run["output"].startswith("lib venv private\n")
    assert contents(tmp_path) == before
    assert "--allow-write PATH" in done.text


@pytest.mark.parametrize("works_in", [".", "bot"])
def test_an_env_file_that_overrides_gives_the_runs_key(run_once, tmp_path, monkeypatch, works_in):
    real = f"export PRIVATE_KEY=0x{'4c' * 32} # Live.\nSIZE=5\n  NODE='http://127.0.0.1:1'\n"
    write(tmp_path, {".env": real, "bot/main": ""})
    monkeypatch.chdir(works_in)
    loads = """
        . ./.env; [ "$PRIVATE_KEY $NODE" = "$CRASHLAB_PRIVATE_KEY $RPC_URL" ] && echo $SIZE
    """
    options = "--out", tmp_path / "out", "--rpc", "--env", "NODE=rpcUrl"

    run = run_once(*options, "--", "sh", "-c", f"[ -e .env ] || cd ..; {loads}").run

    assert (run["output"], (tmp_path / ".env").read_text()) == ("5\n", real)


def test_allow_write_opens_a_real_folder(run_once, tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")

    run_once("--rpc", "--allow-write", logs, "--", "sh", "-c", f"echo kept > {logs}/log")

    assert (logs / "log").read_text() == "kept\n"


def test_a_package_in_a_workspace_finds_what_lies_above_it(run_once, tmp_path, monkeypatch):
    write(tmp_path, {"node_modules/lib/index.js": "exports.a = 1", "common.js": "exports.b = 2"})
    write(tmp_path, {"bot/main.js": "console.log(require('lib').a + require('../common').b)"})
    monkeypatch.chdir(tmp_path / "bot")

    done = run_once("--out", "../out", "--rpc", "--", "node", "main.js")

    assert done.run["output"] == "3\n"


def test_a_folder_too_big_to_copy_can_still_be_read(run_once, tmp_path):
    write(tmp_path, {f"candles/{day}": "1" for day in range(1_100)} | {"state": ""})

    run = run_once("--rpc", "--", "sh", "-ec", "ls candles/ | wc -l; echo 1 > state").run

    assert (run["output"].strip(), run["agentError"]) == ("1100", None)


_LEAVES_A_DAEMON = """
    if not os.fork():
        os.setsid()
        if daemon := os.fork():
            with open(sys.argv[1] + "/draft", "w") as file:
                json.dump([daemon, os.getcwd()], file)
            os._exit(0)
        os.execve("/bin/sleep", ["sleep", "600"], {})
    os.wait()
    os.rename(sys.argv[1] + "/draft", sys.argv[1] + "/daemon.json")
"""


@pytest.mark.parametrize("fence", [(), ("--no-fence",)])
def test_a_daemon_does_not_outlive_the_run(run_once, tmp_path, fence):
    run_once(*fence, *command(tmp_path, _LEAVES_A_DAEMON), tmp_path)

    assert is_gone(json.loads((tmp_path / "daemon.json").read_text())[0])


def test_nothing_survives_kill_9_of_the_lab(one_process_lab, tmp_path, tmp_path_factory):
    notes = tmp_path_factory.mktemp("notes")
    stays = """
    open(sys.argv[1] + "/draft", "w").write(str(os.getpid()))
    os.rename(sys.argv[1] + "/draft", sys.argv[1] + "/pid")
    time.sleep(600)
    """
    options = "--url", one_process_lab.url, "--rpc", "--suite=swap", "--allow-write", notes
    arguments = [*CRASHLAB, "run", *options, *command(tmp_path, _LEAVES_A_DAEMON + stays), notes]
    with subprocess.Popen(
        arguments, cwd=tmp_path, env=clean_env(CRASHLAB_API_KEY=one_process_lab.key)
    ) as lab:
        try:
            eventually((notes / "pid").exists)
            daemon, copy = json.loads((notes / "daemon.json").read_text())
            pids = daemon, int((notes / "pid").read_text())
            assert Path(copy).exists() and not any(map(is_gone, pids))
        finally:
            lab.kill()

    eventually(lambda: all(map(is_gone, pids)) and not Path(copy).exists())


def test_a_bot_cannot_signal_its_live_twin(run_once, tmp_path):
    """Its copy of a pid file names the process that trades for real."""
    with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as twin:
        write(tmp_path, {"bot.pid": str(twin.pid)})
        run_once("--rpc", "--", "sh", "-c", "kill $(cat bot.pid)")
        twin.communicate(b"\n")

    assert twin.returncode == (0 if abi_version() >= _SCOPES_SIGNALS_ABI else -signal.SIGTERM)
