"""OpenTelemetry spans, made from a call's own timings once it has been answered."""

import time

from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from memory_steward.v1.router_pb2 import AssembleResponse
from server.rpc import OK, Outcome

_EXPORT_SECONDS = 2


class Spans:
    def __init__(self, endpoint: str) -> None:
        resource = Resource.create({"service.name": "memory-steward"})
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        exporter = OTLPSpanExporter(endpoint, timeout=_EXPORT_SECONDS)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("memory_steward")
        self._propagator = TraceContextTextMapPropagator()

    def observe(self, outcome: Outcome) -> None:
        end = time.time_ns()
        start = end - int(outcome.seconds * 1e9)
        span = self._tracer.start_span(
            outcome.method,
            self._propagator.extract(outcome.headers),
            SpanKind.SERVER,
            {"rpc.system": "grpc", "rpc.method": outcome.method},
            start_time=start,
        )
        if outcome.reason != OK:
            span.set_status(StatusCode.ERROR, outcome.reason)
        if span.is_recording() and isinstance(reply := outcome.reply, AssembleResponse):
            span.set_attribute("memory_steward.request_id", reply.request_id)
            span.set_attribute("memory_steward.degraded", reply.degraded)
            # Time spent waiting to be let in comes before the trace's zero.
            zero, parent = end - int(reply.trace.total_ms * 1e6), set_span_in_context(span)
            for stage in reply.trace.stages:
                began = zero + int(stage.start_ms * 1e6)
                child = self._tracer.start_span(stage.name, parent, start_time=began)
                child.end(began + int(stage.duration_ms * 1e6))
        span.end(end)

    def close(self) -> None:
        self._provider.shutdown()
