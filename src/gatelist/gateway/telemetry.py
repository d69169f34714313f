"""OpenTelemetry traces and metrics, set up by the standard OTEL_* variables.

They carry names and outcomes, never arguments or results.
"""

import logging
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from time import perf_counter

from gatelist import __version__
from gatelist.gateway.protocol.exchange import Exchange
from gatelist.mcp import wire
from gatelist.mcp.wire import Message
from gatelist.policy.decision import Decision
from gatelist.policy.request import Caller
from gatelist.state.audit.redact import mask

_TARGETS = {"tools/call": "gen_ai.tool.name", "prompts/get": "gen_ai.prompt.name"}
_BUCKETS = [0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300]
_MAX_NAME = 128
_TRACE_CONTEXT = ("traceparent", "tracestate")
# A collector that is down must not keep the gateway from ending.
_LAST_EXPORT_WAIT = 2.0

log = logging.getLogger("gatelist.gateway")


@contextmanager
def exporting() -> Iterator["Telemetry | None"]:
    """None, with nothing imported, unless the environment names somewhere to export to."""
    telemetry = _configured()
    try:
        yield telemetry
    finally:
        if telemetry:
            last_export = threading.Thread(target=telemetry.close, daemon=True)
            last_export.start()
            last_export.join(_LAST_EXPORT_WAIT)


def adopt_trace(message: Message, headers: Mapping[bytes, bytes]) -> None:
    """Put the trace context of HTTP headers in `_meta`, unless that has its own."""
    found = {
        n: headers[n.encode()].decode("latin-1") for n in _TRACE_CONTEXT if n.encode() in headers
    }
    params = message.params or {}
    meta = params.get("_meta") or {}
    if found and isinstance(meta, dict) and "traceparent" not in meta:
        message.params = {**params, "_meta": {**meta, **found}}


def _configured() -> "Telemetry | None":
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return None
    if not (_exported("TRACES") or _exported("METRICS")):
        return None
    if os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL") == "grpc":
        log.warning("Telemetry is off, as gatelist exports over HTTP and not gRPC.")
        return None
    try:
        return Telemetry()
    except ModuleNotFoundError:
        # The variables are often set for a whole machine, so this is no reason to stop.
        log.warning("Telemetry is off. In gatelist's folder, run: pip install '.[otel]'")
        return None


def _exported(signal: str) -> bool:
    endpoints = ("OTEL_EXPORTER_OTLP_ENDPOINT", f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT")
    switched_off = os.environ.get(f"OTEL_{signal}_EXPORTER") == "none"
    return any(map(os.environ.get, endpoints)) and not switched_off


class Telemetry:
    def __init__(self) -> None:
        from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        ours = Resource.create({"service.name": "gatelist", "service.version": __version__})
        resource = ours.merge(OTELResourceDetector().detect())
        self._traces = TracerProvider(resource=resource, shutdown_on_exit=False)
        if _exported("TRACES"):
            self._traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        readers = []
        if _exported("METRICS"):
            readers.append(PeriodicExportingMetricReader(OTLPMetricExporter()))
        self._metrics = MeterProvider(readers, resource, shutdown_on_exit=False)
        self._tracer = self._traces.get_tracer("gatelist", __version__)
        meter = self._metrics.get_meter("gatelist", __version__)
        self._durations = meter.create_histogram(
            "mcp.server.operation.duration", "s", explicit_bucket_boundaries_advisory=_BUCKETS
        )
        self._decisions = meter.create_counter("gatelist.decisions", "{decision}")

    def follow(self, request: Exchange, agent: str, known_method: bool, surface: str) -> None:
        """Start a span, which is the server's parent and ends with the request."""
        from opentelemetry import trace
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        method, params = request.method[:_MAX_NAME], request.params
        meta = wire.object_at(params, "_meta")
        carrier = {name: str(meta.get(name) or "") for name in _TRACE_CONTEXT}
        propagator = TraceContextTextMapPropagator()
        labels = {"mcp.method.name": method, "gatelist.agent": agent}
        labels["network.transport"] = "tcp" if surface == "http" else "pipe"
        labels |= {"mcp.protocol.version": request.version} if request.version else {}
        labels |= {"gen_ai.operation.name": "execute_tool"} if method == "tools/call" else {}
        target = (
            {_TARGETS[method]: str(params.get("name"))[:_MAX_NAME]} if method in _TARGETS else {}
        )
        name = " ".join([method, *target.values()])
        parent = propagator.extract(carrier)
        span = self._tracer.start_span(
            name, parent, trace.SpanKind.SERVER, labels | target | _of_one_request(request)
        )
        if isinstance(params.setdefault("_meta", meta), dict):
            propagator.inject(params["_meta"], trace.set_span_in_context(span))
        began = perf_counter()

        def finish(answer: bytes | None) -> None:
            if fault := _fault(answer):
                labels["error.type"] = fault
                labels.update({"rpc.response.status_code": fault} if fault[-1].isdigit() else {})
                span.set_attributes(labels)
                span.set_status(trace.StatusCode.ERROR)
            if not fault[-1:].isdigit():  # With an error, the name may be one that nothing has.
                labels.update(target)
            if not known_method:
                labels["mcp.method.name"] = "_OTHER"  # A client must not make up new series.
            span.end()
            self._durations.record(perf_counter() - began, labels)

        request.on_end = finish

    def count_decision(self, caller: Caller, decision: Decision) -> None:
        labels = {"gatelist.agent": caller.agent, "gatelist.verdict": decision.verdict.value}
        self._decisions.add(1, labels)

    def close(self) -> None:
        """Export what is left."""
        self._traces.shutdown()
        self._metrics.shutdown()


def _of_one_request(request: Exchange) -> dict[str, str]:
    uri = request.params.get("uri")
    found = {
        "jsonrpc.request.id": str(request.id)[:_MAX_NAME],
        "mcp.session.id": request.client.conversation,
        "mcp.resource.uri": mask(uri[:_MAX_NAME]) if isinstance(uri, str) else None,
    }
    return {name: value for name, value in found.items() if value}


def _fault(answer: bytes | None) -> str:
    if answer is None:
        return "cancelled"
    message = wire.decode_message(answer)
    if message.error:
        return str(message.error["code"])
    failed = wire.decode_members(message.result).get("isError")
    return "tool_error" if failed and bytes(failed) == b"true" else ""
