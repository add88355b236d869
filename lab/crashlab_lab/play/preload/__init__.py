"""Code that runs inside a Python or Node command before its own, with no change to the command.

`python/` and `node/` have the same parts, and a variable switches each part on:

    steering   CRASHLAB_PROXY_PORT   sends connections to outside hosts through the fence's proxy
    sends      CRASHLAB_NOTE_SENDS   notes the line that sent each transaction

They run in the user's interpreter, so they use its standard library alone. Safety does not rest on
them: without the preload, a connection meets the wall.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path

_HERE = Path(__file__).parent


def preload_variables(
    inherited: Mapping[str, str], *, proxy_port: int | None, notes_sends: bool
) -> dict[str, str]:
    script = json.dumps(str(_HERE / "node/index.cjs"), ensure_ascii=False)
    python_path = [str(_HERE / "python"), inherited.get("PYTHONPATH")]
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
        "NODE_OPTIONS": f"--require {script} {inherited.get('NODE_OPTIONS', '')}".strip(),
        "CRASHLAB_PROXY_PORT": str(proxy_port or ""),
        "CRASHLAB_NOTE_SENDS": "1" if notes_sends else "",
    }
