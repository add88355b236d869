"""The Dockerfile, built by buildah, and a suite inside the image as the image's own user.

No registry of images is needed: Debian and this machine's Node stand in for the two bases.
"""

import json
import re
import ssl
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.paths import ROOT
from tests.support.programs import require

pytestmark = pytest.mark.timeout(1_500)

DOCKERFILE = ROOT / "deploy/Dockerfile"
AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3_000:] + done.stderr[-3_000:]
    return done.stdout.strip()


@pytest.fixture
def buildah(tmp_path, monkeypatch):
    """With a store of its own. It needs no daemon and no overlay file system."""
    monkeypatch.setenv("BUILDAH_ISOLATION", "chroot")
    store = ["--storage-driver=vfs", "--root", tmp_path / "store", "--runroot", tmp_path / "run"]

    def command(*arguments):
        return run(require("buildah"), *store, *arguments)

    yield command
    command("rm", "--all")
    command("rmi", "--all", "--force")


def stand_in_for_node(buildah, name):
    base, npm = buildah("from", "scratch"), Path(require("npm")).resolve().parents[1]
    buildah("copy", base, Path(require("node")).resolve(), "/usr/local/bin/node")
    buildah("copy", base, npm, "/usr/local/lib/node_modules/npm")
    buildah("commit", "--rm", base, name)


def stand_in_for_python(buildah, name, folder):
    packages = "--include=ca-certificates,python3-pip,python-is-python3"
    run(require("mmdebstrap"), "--variant=minbase", packages, "bookworm", folder / "debian.tar")
    base = buildah("from", "scratch")
    buildah("add", base, folder / "debian.tar", "/")
    (folder / "debian.tar").unlink()
    # The build must trust whatever this machine does, such as a proxy in front of the registries.
    buildah(
        "copy",
        base,
        Path(ssl.get_default_verify_paths().cafile or AUTHORITIES).resolve(),
        AUTHORITIES,
    )
    variables = dict.fromkeys(("SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"), AUTHORITIES)
    variables |= {"PATH": "/usr/local/bin:/usr/bin:/bin", "PIP_BREAK_SYSTEM_PACKAGES": "1"}
    buildah("config", *(f"--env={name}={value}" for name, value in variables.items()), base)
    buildah("commit", "--rm", base, name)


def test_the_image_builds_and_runs_a_suite_on_anvil_as_its_own_user(buildah, tmp_path):
    node, python = re.findall(r"^FROM (\S+:\S+)", DOCKERFILE.read_text(), re.M)
    stand_in_for_node(buildah, node)
    stand_in_for_python(buildah, python, tmp_path)
    files = ["--file", DOCKERFILE, "--ignorefile", f"{DOCKERFILE}.dockerignore"]
    buildah("build", "--pull-never", *files, "--tag", "crashlab", ROOT)

    config = json.loads(buildah("inspect", "--type=image", "crashlab"))["OCIv1"]["config"]
    assert config["Labels"]["org.opencontainers.image.version"] == version("crashlab")
    container = buildah("from", "--pull-never", "crashlab")

    def inside(*command):
        return buildah("run", container, "--", *command)

    assert inside("id", "-u") == "65532"
    assert inside(*config["Entrypoint"], "--version") == f"crashlab {version('crashlab')}"
    # It has no npm, so anvil and the contracts can only be those that the build put in.
    assert inside("sh", "-c", "command -v npm || echo none") == "none"
    suite = "run --suite swap --market anvil --skip-llm --out /tmp/results"
    inside(*config["Entrypoint"], *suite.split())
    results = json.loads(inside("cat", "/tmp/results/results.json"))
    verdicts = {each["verdict"] for each in results["runs"]}
    assert results["market"] == "anvil" and "pass" in verdicts and "error" not in verdicts
