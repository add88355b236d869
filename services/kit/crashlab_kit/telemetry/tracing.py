"""Every call is part of a trace, which its log lines and errors name.

OpenTelemetry comes in only when the standard OTEL_* variables say where to export to. Without
that, a trace is just an id, and the library's spans would cost as much as a policy decision.
"""

import random
import re
from collections.abc import Mapping
from contextvars import ContextVar
from typing import ClassVar

Attributes = Mapping[str, str | int]
Headers = Mapping[str, str]

_TRACEPARENT = re.compile("00-(?!0{32})[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_TRACE_ID = slice(3, 35)


class Span:
    """One call's part in a trace. This kind records nothing, and passes its W3C header on as it is.

    `with span:` makes it the current one.
    """

    header_names: ClassVar[frozenset[str]] = frozenset({"traceparent"})

    def __init__(self, name: str, headers: Headers | None, attributes: Attributes) -> None:
        """With no headers, the call was made in this process, and continues the current trace."""
        parent = (onward_headers() if headers is None else headers).get("traceparent")
        if not (parent and _TRACEPARENT.fullmatch(parent)):
            parent = f"00-{random.getrandbits(128):032x}-{random.getrandbits(64):016x}-00"
        self._parent = parent
        self.trace_id = parent[_TRACE_ID]

    def __enter__(self) -> None:
        self._outer = current_span.set(self)

    def __exit__(self, *_error: object) -> None:
        current_span.reset(self._outer)

    def onward(self) -> Headers:
        """The headers for the calls that this one makes."""
        return {"traceparent": self._parent}

    def describe(self, name: str, attributes: Attributes, *, failure: str | None = None) -> None:
        """What is known only once the call has an outcome."""

    def name_run(self, run_id: str) -> None:
        """For this span, and for those of the calls that it goes on to make."""

    def end(self) -> None: ...


current_span: ContextVar[Span | None] = ContextVar("span", default=None)


class Tracer:
    span = Span
    """The kind of span that this process makes."""


def current_trace_id() -> str | None:
    return span.trace_id if (span := current_span.get()) else None


def onward_headers() -> Headers:
    return span.onward() if (span := current_span.get()) else {}


def name_run(run_id: str) -> None:
    if span := current_span.get():
        span.name_run(run_id)
