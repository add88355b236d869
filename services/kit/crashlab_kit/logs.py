"""Logs: one JSON object a line on standard error, each with its trace's id.

`log.info(event, each=[fields, ...])` writes a line for each, which costs less than a call for each.
"""

import json
import logging
import sys
import time
from functools import lru_cache
from typing import TextIO, cast

import structlog
from structlog.typing import EventDict, WrappedLogger

from crashlab_kit.tracing import current_trace_id

_encode = json.JSONEncoder(default=repr).encode


class _Stderr:
    """Whatever standard error is at the time of writing: a progress bar puts its own in place."""

    def write(self, text: str) -> int:
        return sys.stderr.write(text)

    def flush(self) -> None:
        sys.stderr.flush()


_STDERR = cast(TextIO, _Stderr())


@lru_cache(1)
def _second(epoch_s: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(epoch_s))


def _render(logger: WrappedLogger, level: str, line: EventDict) -> str:
    """All in one processor, since every call writes a line."""
    epoch_s, microseconds = divmod(time.time_ns() // 1_000, 1_000_000)
    line["level"], line["timestamp"] = level, f"{_second(epoch_s)}.{microseconds:06}Z"
    if trace_id := current_trace_id():
        line["trace_id"] = trace_id
    if "exc_info" in line:
        line = structlog.processors.format_exc_info(logger, level, line)
    each = line.pop("each", None)
    return "\n".join([_encode({**own, **line}) for own in each]) if each else _encode(line)


def configure_logs(level: str) -> None:
    level_number = logging.getLevelNamesMapping()[level.upper()]
    structlog.configure(
        processors=[_render],
        wrapper_class=structlog.make_filtering_bound_logger(level_number),
        logger_factory=structlog.WriteLoggerFactory(_STDERR),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler(_STDERR)
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(processor=_render))
    # Below warnings, libraries log URLs, and ours hold tokens.
    logging.basicConfig(handlers=[libraries], level=max(level_number, logging.WARNING), force=True)


def quiet_logs() -> None:
    """Warnings alone, unless logs are set up. Left alone, they would all go to standard output."""
    if not structlog.is_configured():
        configure_logs("warning")
