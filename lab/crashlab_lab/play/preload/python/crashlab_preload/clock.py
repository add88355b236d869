"""Shows the bot the market's date and time. TLS asks the system, so certificates stay valid."""

from __future__ import annotations

import os
import sys
import time

from . import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SIGN_REQUESTS = ("botocore.", "google.auth.", "google.oauth2.")
"""These date their requests to model APIs, which refuse any date but the real one."""

_real_ns = time.time_ns

sent: set[str] = set()
"""The transactions that this process has sent."""


class BuiltIn:
    """Like a function in C, it takes no `self` when a class keeps it, as logging's classes do."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._function, self.__name__ = function, name

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)


def replace_in_time(**functions: Callable[..., Any]) -> None:
    for name, function in functions.items():
        setattr(time, name, BuiltIn(function, name))


def _is_signing() -> bool:
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).startswith(_SIGN_REQUESTS)


def _patch_datetime(module: Any) -> None:
    """The classes are changed in place, since a subclass would fail other libraries' checks."""
    import gc

    def now(kind: Any, tz: Any = None) -> Any:
        return kind.fromtimestamp(time.time(), tz)

    def utcnow(kind: Any) -> Any:
        return now(kind, module.timezone.utc).replace(tzinfo=None)

    def today(kind: Any) -> Any:
        return kind.fromtimestamp(time.time())

    for kind, method in ((module.datetime, now), (module.datetime, utcnow), (module.date, today)):
        gc.get_referents(vars(kind))[0][method.__name__] = classmethod(method)
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()


def show_date(market_ns: Callable[[], int]) -> None:
    """Makes `market_ns` the source of every date that the bot does not spell out."""
    asctime, strftime = time.asctime, time.strftime

    def now_ns() -> int:
        return _real_ns() if _is_signing() else market_ns()

    def now_by_default(convert: Callable[[float], Any]) -> Callable[..., Any]:
        return lambda at_s=None: convert(time.time() if at_s is None else at_s)

    replace_in_time(
        time_ns=now_ns,
        time=lambda: now_ns() / 1e9,
        gmtime=now_by_default(time.gmtime),
        localtime=now_by_default(time.localtime),
        ctime=now_by_default(time.ctime),
        asctime=lambda at=None: asctime(at or time.localtime()),
        strftime=lambda form, at=None: strftime(form, at or time.localtime()),
    )
    when_imported("datetime", _patch_datetime)


def install() -> None:
    """The node mines each transaction at once, a block later, so the clock gains that block too."""
    ahead_ms, block_ms = map(int, os.environ["CRASHLAB_CLOCK"].split(","))
    show_date(lambda: _real_ns() + (ahead_ms + len(sent) * block_ms) * 1_000_000)
