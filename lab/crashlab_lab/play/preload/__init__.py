"""Code that runs inside a Python or Node command before its own, with no change to the command.

`python/` and `node/` have the same parts, and a variable switches each part on:

    steering   CRASHLAB_PROXY_PORT   sends connections to outside hosts through the fence's proxy
    sends      CRASHLAB_NOTE_SENDS   notes the line that sent each transaction
    clock      CRASHLAB_CLOCK        shows the market's date and time in place of the machine's
    skipping   CRASHLAB_SKIPPING     runs on the lab's clock, which jumps while the command waits

They run in the user's interpreter, so they use its standard library alone. Safety does not rest on
them: without the preload, a connection meets the wall.
"""

import json
import os
import time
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


def shifted_clock(opened_at_s: int, block_s: int) -> dict[str, str]:
    """A clock that starts now at the market's time, and gains a block with each transaction."""
    ahead_ms = opened_at_s * 1_000 - time.time_ns() // 1_000_000
    return {"CRASHLAB_CLOCK": f"{ahead_ms},{block_s * 1_000}"}


def skipping_clock(folder: Path) -> dict[str, str]:
    """The lab's own clock, whose file and socket are in that folder."""
    return {"CRASHLAB_SKIPPING": str(folder)}
