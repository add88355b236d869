"""Runs the tests that need a network namespace, or another user."""

from pathlib import Path

import pytest

from tests.support.namespace import pass_offline

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def home(one_process_lab):
    """The real one, since the server in there cannot fetch anvil, and this fetches it."""
    one_process_lab.open(market="anvil")


@pytest.mark.parametrize("file", ["offline_hosts.py", "offline_lines.py"])
def test_outside_hosts(file):
    pass_offline(HERE / file)


@pytest.mark.parametrize("as_root", [True, False], ids=["root", "ordinary user"])
def test_the_fence_holds_for(as_root):
    chosen = "-k", "loopback_port or datagrams or own_servers or full_path"
    pass_offline(HERE / "test_wall.py", HERE / "test_copy.py", *chosen, as_root=as_root)
