"""The run's id on every span of a call, even in services that know nothing of runs.

It travels as W3C baggage, and only in a trace that is being recorded.
"""

from typing import Any

from opentelemetry import baggage, context, trace
from opentelemetry.context import Context

RUN_ID = "crashlab.run_id"


def name_run(run_id: str) -> None:
    """For the current span, and the calls that it makes until its handler returns."""
    span = trace.get_current_span()
    if span.is_recording():
        span.set_attribute(RUN_ID, run_id)
        context.attach(baggage.set_baggage(RUN_ID, run_id))


def label_spans_with_runs() -> None:
    """Call once tracing is set up."""
    provider: Any = trace.get_tracer_provider()
    if not hasattr(provider, "add_span_processor"):
        return
    from opentelemetry.sdk.trace import Span, SpanProcessor  # Slow, and only an exporter needs it.

    class FromBaggage(SpanProcessor):
        def on_start(self, span: Span, parent_context: Context | None = None) -> None:
            run_id = baggage.get_baggage(RUN_ID, parent_context)
            # An HTTP request's baggage is a stranger's word.
            if run_id and "rpc.system" in (span.attributes or {}):
                span.set_attribute(RUN_ID, str(run_id))

    provider.add_span_processor(FromBaggage())
