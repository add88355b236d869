"""Calls to what a process depends on, measured from its own side, so with the way there."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial

from opentelemetry import trace

from crashlab_kit.errors import OUR_FAULT, ServiceError
from crashlab_kit.telemetry.metrics import DEPENDENCY_SECONDS
from crashlab_kit.telemetry.tracing import tracer

_seconds = cache(DEPENDENCY_SECONDS.labels)
# An error's text can quote what a user sent, so it stays out of the span.
_current = partial(
    trace.use_span, end_on_exit=True, record_exception=False, set_status_on_exception=False
)


@contextmanager
def calling(dependency: str, operation: str, address: str = "") -> Iterator[None]:
    """A metric, and a span if the current call has one. Housekeeping begins no traces."""
    started_s, outcome, span = time.perf_counter(), "cancelled", None
    if trace.get_current_span().is_recording():
        about = {"peer.service": dependency} | ({"server.address": address} if address else {})
        span = tracer.start_span(f"{dependency} {operation}", None, trace.SpanKind.CLIENT, about)
    with _current(span) if span else nullcontext():
        try:
            yield
            outcome = "ok"
        except Exception as error:
            is_an_answer = isinstance(error, ServiceError) and error.code not in OUR_FAULT
            outcome = "ok" if is_an_answer else "failed"
            if span and not is_an_answer:
                span.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise
        finally:
            _seconds(dependency, operation, outcome).observe(time.perf_counter() - started_s)
