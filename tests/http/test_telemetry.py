import json
from contextlib import closing

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from tests.gateway.client import Client as StdioClient
from tests.http.gateway import Client, echoed, messages, served
from tests.http.upstreams import STDIO_FIXTURE, serving

TRACE = "0af7651916cd43dd8448eb211c80319c"
PARENT = {"traceparent": f"00-{TRACE}-b7ad6b7169203331-01"}


def over_http(root):
    with served(root, "--agent", "dev") as gateway:
        params = {"name": "shop__echo", "arguments": {"note": "hunter2"}}
        *_, answer = messages(Client(gateway.url).send("tools/call", params, PARENT))
        Client(gateway.url).initialize().call("shop__erase")
    return answer["result"]


def over_stdio(root):
    with closing(StdioClient(root, ["--agent", "dev"], "modern", {})) as client:
        params = {"name": "shop__echo", "arguments": {"note": "hunter2"}, "_meta": PARENT}
        client.call("shop__erase")
        return client.request("tools/call", **params)["result"]


@pytest.mark.parametrize("converse", [over_http, over_stdio])
def test_spans_and_metrics_reach_a_collector_without_arguments(load, monkeypatch, converse):
    protocol = "opentelemetry.proto.collector"
    traces = pytest.importorskip(f"{protocol}.trace.v1.trace_service_pb2")
    metrics = pytest.importorskip(f"{protocol}.metrics.v1.metrics_service_pb2")
    bodies = {"traces": b"", "metrics": b""}

    async def collect(request):
        bodies[request.path_params["signal"]] += await request.body()
        return Response()

    agents = {"dev": {"mcp": {"disabled": ["shop/erase"]}}}
    project = load(json.dumps({"servers": {"shop": STDIO_FIXTURE}, "agents": agents}))
    with serving(Starlette(routes=[Route("/v1/{signal}", collect, methods=["POST"])])) as url:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
        upstream = echoed(converse(project.root))["meta"]["traceparent"]

    exported = traces.ExportTraceServiceRequest.FromString(bodies["traces"]).resource_spans
    spans = {span.name: span for each in exported for span in each.scope_spans[0].spans}
    assert f"{TRACE}-{spans['tools/call shop__echo'].span_id.hex()}" in upstream
    assert "tool_error" in str(spans["tools/call shop__erase"].attributes)
    measured = str(metrics.ExportMetricsServiceRequest.FromString(bodies["metrics"]))
    for expected in ("mcp.server.operation.duration", "gatelist.decisions", '"allow"', '"deny"'):
        assert expected in measured
    assert b"hunter2" not in bodies["traces"] + bodies["metrics"]
