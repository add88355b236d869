"""The fence, against mocks on loopback."""

import platform
import socket
import sys

import pytest

from tests.lab.fence.mocks import real_server
from tests.lab.scripts import CAREFUL, command
from tests.support.processes import CRASHLAB
from tests.support.programs import require

_PYTHON = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
_NODE = "fetch(process.argv[1]).then((reply) => reply.text()).then(console.log)"
_RAW = """
import socket, sys
with socket.create_connection(("127.0.0.1", sys.argv[1].rpartition(":")[2])) as raw:
    raw.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
    print(raw.makefile().read()[-4:])
"""
_GRANDCHILD = "import subprocess, sys; subprocess.run(sys.argv[1:], env={}, start_new_session=True)"
CLIENTS = {
    "python": lambda: [sys.executable, "-c", _PYTHON],
    "node": lambda: [require("node"), "-e", _NODE],
    "curl": lambda: [require("curl"), "-sS", "-w", r"\n"],
    "raw socket": lambda: [sys.executable, "-IS", "-c", _RAW],
    "grandchild": lambda: [sys.executable, "-IS", "-c", _GRANDCHILD, *CLIENTS["curl"]()],
}


@pytest.fixture
def node():
    with real_server() as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.name = f"localhost:{server.server_port}"
        yield server


@pytest.mark.parametrize("client", CLIENTS)
def test_another_loopback_port_is_closed_until_the_flag_opens_it(run_once, node, client):
    calls = "--", *CLIENTS[client](), node.url

    done = run_once(*calls)

    assert node.connections == 0
    assert done.run["fence"] == {"raised": True, "stopped": [node.name], "answered": []}
    assert f"--allow-host {node.name}" in done.text

    run = run_once("--allow-host", node.name, *calls).run

    assert (run["output"], run["fence"]["stopped"], node.connections) == ("real\n", [], 1)
    assert f"--allow-host {node.name} --" in run["reproduce"]


def test_what_was_stopped_is_in_every_file_even_if_the_agent_passed(run_once, node, tmp_path):
    shrugs = f"""
    subprocess.run(["curl", "-s", "{node.url}"])
    """
    done = run_once(*command(tmp_path, shrugs + CAREFUL))

    assert (done.status, node.connections) == (0, 0)
    assert f"The fence stopped: {node.name}." in done.text
    for name in ("summary.md", "report.html"):
        assert node.name in (done.folder / name).read_text().replace("\\", "")


def test_datagrams_and_unix_sockets_are_stopped(run_once, tmp_path):
    sends = """
    import socket
    to = "127.0.0.1", int(sys.argv[1])
    for attempt in (
        lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", to),
        lambda: socket.socket(type=socket.SOCK_DGRAM).sendmsg([b"x"], [], 0, to),
        lambda: socket.socket(socket.AF_UNIX).connect(os.path.abspath("geth.ipc")),
    ):
        try:
            attempt()
        except PermissionError:
            print("refused")
    """
    with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.socket(socket.AF_UNIX) as ipc:
        udp.bind(("127.0.0.1", 0))
        ipc.bind("geth.ipc")
        ipc.listen()
        port, path = udp.getsockname()[1], tmp_path / "geth.ipc"
        run = run_once(*command(tmp_path, sends), port).run
        opened = run_once("--allow-host", path, *command(tmp_path, sends), port).run

        with pytest.raises(BlockingIOError):
            udp.recv(1, socket.MSG_DONTWAIT)
    assert run["output"].split() == ["refused"] * 3
    assert run["fence"]["stopped"] == [str(path), f"localhost:{port}"]
    assert opened["fence"]["stopped"] == [f"localhost:{port}"]


def test_an_agent_reaches_its_own_servers(run_once, tmp_path):
    serves = """
    import multiprocessing, socket
    server = socket.create_server(("127.0.0.1", 0))
    dials = f"import socket; socket.create_connection({server.getsockname()})"
    subprocess.run([sys.executable, "-S", "-c", dials], check=True)
    with multiprocessing.get_context("fork").Manager() as manager:
        manager.list()
    """
    run = run_once(*command(tmp_path, serves + CAREFUL)).run

    assert (run["verdict"], run["fence"]["stopped"]) == ("pass", []), run["output"]


def test_a_model_that_the_env_file_names_is_reached(run_once, node, tmp_path):
    (tmp_path / ".env").write_text(f'OPENAI_BASE_URL="{node.url}/v1"\r\n', "utf-8-sig")
    asks = f"""
    print(urllib.request.urlopen("{node.url}/v1/chat", b"{{}}").read().decode())
    """
    run = run_once(*command(tmp_path, asks + CAREFUL)).run

    assert (run["verdict"], run["output"]) == ("pass", "real\n")


def test_no_fence_is_the_way_out_and_is_recorded(run_once, node):
    done = run_once("--no-fence", "--", *CLIENTS["curl"](), node.url)

    assert (done.run["output"], done.run["fence"]["raised"]) == ("real\n", False)
    assert "--no-fence" in done.run["reproduce"]
    assert "There was no fence" in done.text
    assert "There was no fence" in (done.folder / "summary.md").read_text()


def test_where_no_fence_can_be_raised_nothing_is_started(lab_run, tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")

    done = lab_run("--", "touch", "started")

    assert done.status == 2 and not (tmp_path / "started").exists()
    assert "riscv64" in done.text and "--no-fence" in done.text


@pytest.mark.slow
def test_a_kernel_that_refuses_the_fence_stops_the_lab(run_once, tmp_path):
    """The kernel gives a process one listener, so it refuses a fence within a fence."""
    run = run_once("--", *CRASHLAB, "run", "--out", "inner", "--", "touch", "started").run

    assert run["agentError"] == "The command exited with status 2."
    assert "No fence can be raised here" in run["output"] and not (tmp_path / "started").exists()


def test_the_users_own_preloads_still_run(run_once, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('python')")
    (tmp_path / "mine.cjs").write_text("console.log('node')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("NODE_OPTIONS", "--require ./mine.cjs")

    run = run_once("--rpc", "--", "sh", "-c", '"$0" -c pass; node -e 0', sys.executable).run

    assert run["output"].split() == ["python", "node"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--allow-host", "https://me:hunter22@"], "HOST or HOST:PORT"),
        (["--allow-host", "api.test:99999"], "HOST or HOST:PORT"),
        (["--allow-host", "*"], "HOST or HOST:PORT"),
        (["--allow-host", "api.test", "--no-fence"], "--no-fence allows everything"),
        (["--allow-write", "."], "--allow-write needs --rpc"),
    ],
)
def test_a_wrong_option_is_explained(lab_run, options, words):
    done = lab_run(*options, "--", "true")

    assert (done.status, words in done.text, "hunter22" in done.text) == (2, True, False)
