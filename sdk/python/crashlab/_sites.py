"""Finding the line of the agent's own code that made a call."""

import sys
import sysconfig
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from traceback import walk_stack, walk_tb
from types import FrameType
from typing import Any

Site = dict[str, Any]
"""`file` and `line`, with `raised` for a crash, or for a model `turn` and `toolUseId`."""

_SDK = Path(__file__).absolute().parent
_STDLIB = Path(sysconfig.get_path("stdlib"))
_HARNESS = "crashlab._agent"


class _Origin(Enum):
    OWN = auto()
    INSTALLED = auto()
    PLUMBING = auto()


@lru_cache(maxsize=4_096)
def _locate(filename: str) -> tuple[_Origin, str]:
    path = Path(filename).absolute()
    if filename.startswith("<") or path.is_relative_to(_SDK):
        origin = _Origin.PLUMBING
    elif {"site-packages", "dist-packages"} & set(path.parts) or path.suffix != ".py":
        origin = _Origin.INSTALLED  # Without a suffix, it is a package's console script.
    else:
        origin = _Origin.PLUMBING if path.is_relative_to(_STDLIB) else _Origin.OWN
    return origin, str(path)


def _choose(innermost_first: Iterable[tuple[FrameType, int]]) -> Site | None:
    """The first frame of the agent's own. An agent that is itself installed has none such."""
    installed = None
    for frame, line in innermost_first:
        origin, file = _locate(frame.f_code.co_filename)
        if origin is _Origin.OWN:
            return {"file": file, "line": line}
        if origin is _Origin.INSTALLED:
            installed = installed or {"file": file, "line": line}
    return installed


def calling_site() -> Site | None:
    """Where the agent is now. Whatever called `run_agent` is not the agent."""
    stack = walk_stack(sys._getframe())
    return _choose(takewhile(lambda at: at[0].f_globals.get("__name__") != _HARNESS, stack))


def raising_site(error: BaseException) -> Site | None:
    site = _choose(reversed(list(walk_tb(error.__traceback__))))
    return site and {**site, "raised": True}
