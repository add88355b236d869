import os

import pytest

from tests.lab.claude.stand_in import StandIn
from tests.support.loopback import json_server


@pytest.fixture
def api(monkeypatch, tmp_path):
    """The stand-in, in an environment that holds no real credential and no other address."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "CRASHLAB_", "REVERS_")):
            monkeypatch.delenv(name)
    stand_in = StandIn()
    with json_server(stand_in) as url:
        stand_in.variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "not-a-real-key"}
        homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "APPDATA"), str(tmp_path))
        for name, value in (stand_in.variables | homes).items():
            monkeypatch.setenv(name, value)
        yield stand_in
