"""What every operating system's wall has in common."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from subprocess import Popen

from crashlab_lab.errors import WrongCall
from crashlab_lab.fence.rules import Rules

Start = Callable[[Sequence[str]], Popen[bytes]]


class NoFence(WrongCall):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"No fence can be raised here, so your command was not started: {why}. --no-fence "
            "runs it with your whole network, where a real key trades for real."
        )


def start_behind_wall(
    start: Start, command: Sequence[str], rules: Rules, writable: Sequence[Path] | None
) -> Popen[bytes]:
    """With `writable`, the process and its descendants can write nowhere else."""
    if sys.platform == "linux":
        from crashlab_lab.fence.linux import start_walled
    elif sys.platform == "darwin":
        from crashlab_lab.fence.macos import start_walled
    else:
        raise NoFence("it needs Linux or macOS")
    return start_walled(start, command, rules, writable)
