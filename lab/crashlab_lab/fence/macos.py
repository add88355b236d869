"""The wall on macOS: a Seatbelt profile. It tells only loopback from the rest, and asks nobody."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import gettempdir

from crashlab_lab.fence.rules import Rules
from crashlab_lab.fence.wall import NoFence, Start

_SANDBOX_EXEC = "/usr/bin/sandbox-exec"


def _quoted(path: Path) -> str:
    return json.dumps(str(path.resolve()), ensure_ascii=False)


def _profile(rules: Rules, writable: Sequence[Path] | None) -> Iterator[str]:
    """Of two lines that match, the later one holds."""
    yield "(version 1) (allow default) (deny network-outbound)"
    # Tools such as tsx talk to their own children through a socket in the temporary folder.
    # A signing bot has one of its own, among those that it may write to.
    for folder in [Path(gettempdir())] if writable is None else writable:
        yield f"(allow network-outbound (subpath {_quoted(folder)}))"
    for rule in rules.endpoints:
        if rule.is_unix:
            yield f"(allow network-outbound (literal {_quoted(Path(rule.host))}))"
        elif rule.is_loopback:
            yield f'(allow network-outbound (remote tcp "localhost:{rule.port or "*"}"))'
    if writable is not None:
        yield "(deny file-write*)"
        yield from (f"(allow file-write* (subpath {_quoted(path)}))" for path in writable)


@cache
def _require_seatbelt() -> None:
    trial = [_SANDBOX_EXEC, "-p", "\n".join(_profile(Rules((), ()), ())), "/usr/bin/true"]
    try:
        subprocess.run(trial, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise NoFence("sandbox-exec fails, as it does inside another sandbox") from error


def start_walled(
    start: Start, command: Sequence[str], rules: Rules, writable: Sequence[Path] | None
) -> subprocess.Popen[bytes]:
    _require_seatbelt()
    return start([_SANDBOX_EXEC, "-p", "\n".join(_profile(rules, writable)), *command])
