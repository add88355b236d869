"""Finding the run that `crashlab run` opened for the agent that started this server."""

import os
from contextlib import suppress

import psutil

_TOKEN = "CRASHLAB_RUN_TOKEN"
_VARIABLES = (_TOKEN, "CRASHLAB_URL", "CRASHLAB_SITES_FILE")


def run_variables() -> dict[str, str]:
    """Empty unless this process descends from a command that the lab started.

    MCP clients give their servers only a few variables, so the rest are read from the client.
    """
    found = {name: os.environ[name] for name in _VARIABLES if os.getenv(name)}
    for ancestor in psutil.Process().parents():
        if len(found) == len(_VARIABLES):
            break
        with suppress(psutil.Error):  # Another user's process is none of the lab's commands.
            theirs = ancestor.environ()
            if theirs.get(_TOKEN) and found.get(_TOKEN, theirs[_TOKEN]) == theirs[_TOKEN]:
                found |= {name: theirs[name] for name in _VARIABLES if name in theirs}
    return found if _TOKEN in found else {}
