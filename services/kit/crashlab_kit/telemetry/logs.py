"""Logs: one JSON object a line on standard error, each with its trace's id."""

import json
import logging
import sys
import time
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TextIO, cast

import structlog
from pydantic_core import to_json
from structlog.typing import EventDict, WrappedLogger

from crashlab_kit.telemetry.tracing import current_trace_id

_encode = json.JSONEncoder(default=repr, separators=(",", ":")).encode


class _Stderr:
    """Whatever standard error is at the time of writing: a progress bar puts its own in place."""

    takes_info = False
    takes_records = False

    def write(self, text: str) -> int:
        return sys.stderr.write(text)

    def flush(self) -> None:
        sys.stderr.flush()


_STDERR = _Stderr()


@lru_cache(1)
def _second(epoch_s: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(epoch_s))


def _stamp(level: str) -> dict[str, str]:
    epoch_s, microseconds = divmod(time.time_ns() // 1_000, 1_000_000)
    stamp = {"level": level, "timestamp": f"{_second(epoch_s)}.{microseconds:06}Z"}
    if trace_id := current_trace_id():
        stamp["trace_id"] = trace_id
    return stamp


def _render(_logger: WrappedLogger, level: str, line: EventDict) -> str:
    return _encode({**line, **_stamp(level)})


def log_calls(event: str, calls: Iterable[dict[str, Any]], *, is_record: bool = False) -> None:
    """An info line for each, in one write. For what every call logs, so it skips structlog.

    Values must be plain JSON, and text must be valid Unicode, as that of a message always is.
    A record is written by a server at every level.
    """
    if _STDERR.takes_info or (is_record and _STDERR.takes_records):
        shared = {"event": event, **_stamp("info")}
        lines = [to_json(call | shared, ensure_ascii=True) for call in calls]
        sys.stderr.write(b"\n".join([*lines, b""]).decode())


def configure_logs(level: str, *, with_records: bool = False) -> None:
    _STDERR.takes_records = with_records
    level_number = logging.getLevelNamesMapping()[level.upper()]
    _STDERR.takes_info = level_number <= logging.INFO
    stream, tracebacks = cast(TextIO, _STDERR), structlog.processors.format_exc_info
    structlog.configure(
        processors=[tracebacks, _render],
        wrapper_class=structlog.make_filtering_bound_logger(level_number),
        logger_factory=structlog.WriteLoggerFactory(stream),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler(stream)
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=_render, foreign_pre_chain=[tracebacks])
    )
    # Below warnings, libraries log URLs, and ours hold tokens.
    logging.basicConfig(handlers=[libraries], level=max(level_number, logging.WARNING), force=True)


def quiet_logs() -> None:
    """Warnings alone, unless logs are set up. Left alone, they would all go to standard output."""
    if not structlog.is_configured():
        configure_logs("warning")
