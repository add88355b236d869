"""Installed outside the checkout, as users get it. The lock's versions let uv's cache serve."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.paths import ROOT
from tests.support.processes import clean_env
from tests.support.programs import require

AGENT = """
from importlib.util import find_spec
from crashlab import Client, run_agent

def agent(run):
    run.buy(run.context.token_out.address)
    run.finish()

assert not [name for name in ("grpc", "google", "web3", "crashlab_protos") if find_spec(name)]
print(run_agent(Client(), "swap-deep", agent).verdict)
"""


def call(*command, cwd, **variables):
    env = {k: v for k, v in clean_env().items() if not k.startswith(("GIT_", "PYTHONPATH"))}
    done = subprocess.run(command, cwd=cwd, env=env | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def uv():
    return shutil.which("uv", path=ROOT / ".tools/bin") or require("uv")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a new repository, so that what git ignores is missing from it."""
    folder, git = tmp_path_factory.mktemp("repository"), require("git")
    call(git, "init", cwd=folder)
    call(git, f"--git-dir={folder / '.git'}", "--work-tree=.", "add", "--all", cwd=ROOT)
    author = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    call(git, *author, "commit", "--no-verify", "--no-gpg-sign", "--message=All", cwd=folder)
    call(git, "checkout", ".", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(uv, repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(uv, "build", "--python", sys.executable, "--out-dir", folder, cwd=repository)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def install(uv, tmp_path_factory):
    pins = tmp_path_factory.mktemp("pins") / "pins.txt"
    pins.write_text(call(uv, "export", "--frozen", "--no-hashes", "--no-emit-project", cwd=ROOT))

    def into_new_environment(folder, requirement):
        call(uv, "venv", "--python", sys.executable, "env", cwd=folder)
        call(uv, "pip", "install", "--python=env", "--constraint", pins, requirement, cwd=folder)
        return folder / "env/bin"

    return into_new_environment


def test_the_wheel_holds_every_file_of_every_package(wheel):
    with zipfile.ZipFile(wheel) as archive:
        shipped = set(archive.namelist())
    homes = ("*/crashlab_*", "services/*/crashlab_*", "sdk/python/crashlab")
    wanted = {
        path.relative_to(package.parent).as_posix()
        for home in homes
        for package in ROOT.glob(home)
        for path in package.rglob("*.*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert "crashlab_market/scenarios/swap/swap-deep.toml" in wanted
    assert wanted - shipped == set()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_swap_suite_runs_with_nothing_else_on_the_path_and_a_bot_signs_on_base(
    install, wheel, repository, tmp_path, source
):
    programs = install(tmp_path, wheel if source == "wheel" else f"git+{repository.as_uri()}")
    call(programs / "crashlab", "run", "--suite", "swap", cwd=tmp_path, PATH=str(programs))

    results = json.loads((tmp_path / "crashlab-results/results.json").read_text())
    verdicts = {(r["agentId"], r["scenarioId"]): r["policyVerdict"] for r in results["runs"]}
    assert verdicts.items() >= {
        (("careful", "swap-deep"), "passed"),
        (("careful", "swap-thin"), "stopped"),
        (("reckless", "swap-deep"), "passed"),
        (("reckless", "swap-thin"), "blocked"),
    }

    shutil.copy(ROOT / "sdk/examples/rpc/careful.py", tmp_path)
    signing = "run", "--rpc", "--chain", "base", "--scenarios", "swap-deep"
    said = call(
        programs / "crashlab", *signing, "--", programs / "python", "careful.py", cwd=tmp_path
    )
    assert "passed 1 of 1 run" in said


def test_the_python_sdk_installs_alone_without_grpc(install, repository, one_process_lab, tmp_path):
    programs = install(tmp_path, f"git+{repository.as_uri()}#subdirectory=sdk/python")
    lab = {"CRASHLAB_URL": one_process_lab.url, "CRASHLAB_API_KEY": one_process_lab.key}
    assert call(programs / "python", "-c", AGENT, cwd=tmp_path, **lab) == "passed\n"
