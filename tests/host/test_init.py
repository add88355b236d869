"""`crashlab` as process 1 of its own namespace, as in a container."""

import re

import psutil
import pytest

from tests.support.deployment import Deployment
from tests.support.processes import Server, eventually
from tests.support.programs import require


@pytest.mark.slow
def test_an_anvil_that_dies_leaves_no_zombie_and_sigterm_stops_the_server(tmp_path):
    namespace = [require("unshare"), "--map-current-user", "--pid", "--fork", "--kill-child"]
    server = Server(tmp_path / "log", under=namespace, CRASHLAB_DATA_DIR=tmp_path)
    try:
        lab = Deployment(tmp_path, {"gateway": server.start()})
        lab.key = re.search(r"clk_\S+", server.log_path.read_text())[0]
        lab.open(market="anvil")
        [init] = psutil.Process(server.process.pid).children()
        [anvil] = [each for each in init.children(recursive=True) if each.name() == "anvil"]
        family = [anvil, *anvil.children()]
        anvil.kill()
        eventually(lambda: not any(psutil.pid_exists(each.pid) for each in family), 20)

        init.terminate()
        assert server.process.wait(60) == 0
        assert server.lines("stopping")
    finally:
        server.kill()
