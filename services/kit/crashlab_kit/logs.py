"""Logs: one JSON object a line on standard error, each with its trace's id."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from crashlab_kit.tracing import current_trace_id


def _add_trace_id(_logger: WrappedLogger, _method: str, line: EventDict) -> EventDict:
    if trace_id := current_trace_id():
        line["trace_id"] = trace_id
    return line


def configure_logs(level: str) -> None:
    level_number = logging.getLevelNamesMapping()[level.upper()]
    fields: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _add_trace_id,
        structlog.processors.format_exc_info,
    ]
    render = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*fields, render],
        wrapper_class=structlog.make_filtering_bound_logger(level_number),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=fields)
    )
    # Below warnings, libraries log URLs, and ours hold tokens.
    logging.basicConfig(handlers=[libraries], level=max(level_number, logging.WARNING), force=True)
