"""Telling, before it is started, whether a command runs in Python or Node."""

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_RUNS_THE_PRELOAD = re.compile(
    r"(?<![\w.$-])"
    r"(python[\d.]*|uvx?|poetry|pipenv|pipx|pdm|hatch|node|nodejs|np[mx]|pnpm|yarn|tsx|ts-node)"
    r"(?![\w./=:-])(?! +-[a-zA-Z]*[IES]\b)"  # With -I, -E or -S, Python ignores the preload.
)
_WRAPPERS = {"sh", "bash", "zsh", "dash", "env", "nice", "nohup", "timeout", "dotenv", "dotenvx"}
_MOST_SCRIPT_BYTES = 64 * 1024


def _script(word: str) -> str:
    """Its first line and its commands. Nothing for a compiled program, or for what is no file."""
    with suppress(OSError, ValueError):
        path = Path(shutil.which(word) or word)
        if path.is_file():
            with path.open("rb") as file:
                text = file.read(_MOST_SCRIPT_BYTES).decode(errors="replace")
            if text.startswith("#!") or path.suffix == ".sh":
                return re.sub(r"(?m)(^|\s)#(?!!).*", "", text)
    return ""


def takes_preload(command: Sequence[str]) -> bool:
    """By its program, or by what a shell is told to start, in an argument or in a script."""
    program = Path(command[0]).name
    if program in _WRAPPERS:
        texts = [" ".join(command), *map(_script, command[1:])]
        return any(map(_RUNS_THE_PRELOAD.search, texts))
    if _RUNS_THE_PRELOAD.fullmatch(program):
        return bool(_RUNS_THE_PRELOAD.match(" ".join([program, *command[1:2]])))
    return bool(_RUNS_THE_PRELOAD.search(_script(command[0])))
