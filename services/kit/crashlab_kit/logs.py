"""Logs: one JSON object a line on standard error, each with its trace's id.

`log.info(event, each=[fields, ...])` writes a line for each, which costs less than a call for each.
"""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import TextIO, cast

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from crashlab_kit.tracing import current_trace_id

_encode = json.JSONEncoder(default=repr).encode


class _Stderr:
    """Whatever standard error is at the time of writing: a progress bar puts its own in place."""

    def write(self, text: str) -> int:
        return sys.stderr.write(text)

    def flush(self) -> None:
        sys.stderr.flush()


_STDERR = cast(TextIO, _Stderr())


def _add_time_and_trace(_logger: WrappedLogger, _method: str, line: EventDict) -> EventDict:
    line["timestamp"] = datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
    if trace_id := current_trace_id():
        line["trace_id"] = trace_id
    return line


def _render(_logger: WrappedLogger, _method: str, line: EventDict) -> str:
    each = line.pop("each", [{}])
    return "\n".join([_encode({**own, **line}) for own in each])


def configure_logs(level: str) -> None:
    level_number = logging.getLevelNamesMapping()[level.upper()]
    fields: list[Processor] = [
        structlog.processors.add_log_level,
        _add_time_and_trace,
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*fields, _render],
        wrapper_class=structlog.make_filtering_bound_logger(level_number),
        logger_factory=structlog.WriteLoggerFactory(_STDERR),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler(_STDERR)
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=_render, foreign_pre_chain=fields)
    )
    # Below warnings, libraries log URLs, and ours hold tokens.
    logging.basicConfig(handlers=[libraries], level=max(level_number, logging.WARNING), force=True)


def quiet_logs() -> None:
    """Warnings alone, unless logs are set up. Left alone, they would all go to standard output."""
    if not structlog.is_configured():
        configure_logs("warning")
