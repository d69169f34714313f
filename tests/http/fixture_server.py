"""The MCP server that the official conformance suite expects, built on the official SDK.

    python fixture_server.py                 on stdio
    python fixture_server.py http|sse FD     on that listening socket

The suite fixes the names that start with `test_`. The other tools serve our own tests.
"""

import base64
import io
import json
import os
import re
import socket
import sys
import warnings
import wave
from contextlib import suppress

import anyio
import mcp_types as types
import uvicorn
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.sse import SseServerTransport
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ToolsListChanged,
)
from mcp.shared.exceptions import MCPDeprecationWarning, MCPError
from starlette.requests import Request
from starlette.responses import Response

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
ROOTS = {"method": "roots/list", "params": {}}

bus = InMemorySubscriptionBus()
tools = {}
prompts = {}


def tool(name, **properties):
    def register(handler):
        tools[name] = (handler, {"type": "object", "properties": properties})
        return handler

    return register


def text(words):
    return {"type": "text", "text": words}


def said(words):
    return {"content": [text(words)]}


def embedded(uri):
    resource = {"uri": uri, "mimeType": "text/plain", "text": "Embedded text."}
    return {"type": "resource", "resource": resource}


def silence():
    with io.BytesIO() as file:
        with wave.open(file, "wb") as sound:
            sound.setparams((1, 1, 8000, 0, "NONE", ""))
        data = base64.b64encode(file.getvalue()).decode()
    return {"type": "audio", "data": data, "mimeType": "audio/wav"}


def form(field, kind="string"):
    schema = {"type": "object", "properties": {field: {"type": kind}}, "required": [field]}
    params = {"message": f"Give the {field}.", "requestedSchema": schema}
    return {"method": "elicitation/create", "params": params}


def sampling(prompt):
    params = {"messages": [{"role": "user", "content": text(prompt)}], "maxTokens": 100}
    return {"method": "sampling/createMessage", "params": params}


def needing(requests, state=None):
    return types.InputRequiredResult.model_validate(
        {"inputRequests": requests, "requestState": state}
    )


def responses(ctx):
    return ctx.params.get("inputResponses") or {}


def constant(name, *content, failed=False):
    @tool(name)
    async def answer(ctx, arguments):
        return {"content": list(content), "isError": failed}


constant("test_simple_text", text("This is a simple text response for testing."))
constant("test_image_content", IMAGE)
constant("test_audio_content", silence())
constant("test_embedded_resource", embedded("test://embedded-resource"))
constant("test_multiple_content_types", text("Mixed:"), IMAGE, embedded("test://mixed"))
constant("test_error_handling", text("This tool fails on purpose."), failed=True)


@tool("test_logging_tool")
@tool("test_tool_with_logging")
async def with_logging(ctx, arguments):
    for step in ("execution started", "processing data", "execution completed"):
        await ctx.session.send_log_message(
            "info", f"Tool {step}", related_request_id=ctx.request_id
        )
        await anyio.sleep(0.05)
    return said("Logged.")


@tool("test_tool_with_progress")
async def with_progress(ctx, arguments):
    for done in (0, 50, 100):
        await ctx.session.report_progress(done, 100)
        await anyio.sleep(0.05)
    return said("Finished.")


async def from_client(ctx, request):
    params = request["params"]
    if "messages" in params:
        messages = [types.SamplingMessage.model_validate(each) for each in params["messages"]]
        asked = ctx.session.create_message(
            messages, max_tokens=100, related_request_id=ctx.request_id
        )
    else:
        asked = ctx.session.elicit_form(
            params["message"], params["requestedSchema"], ctx.request_id
        )
    return (await asked).model_dump(mode="json", by_alias=True, exclude_none=True)


def interactive(name, make_request, **properties):
    """Like many servers of both eras, it has only the legacy way to ask in the middle of a call."""

    @tool(name, **properties)
    async def answer(ctx, arguments):
        if ctx.protocol_version >= "2026":
            return said("Nobody can be asked.")
        return said(f"Response: {json.dumps(await from_client(ctx, make_request(arguments)))}")


def form_of(**properties):
    params = {
        "message": "Fill in.",
        "requestedSchema": {"type": "object", "properties": properties},
    }
    return lambda arguments: {"method": "elicitation/create", "params": params}


STRING = {"type": "string"}
OPTIONS = ["option1", "option2", "option3"]
TITLED = [{"const": option, "title": option.title()} for option in OPTIONS]
interactive("test_sampling", lambda arguments: sampling(arguments["prompt"]), prompt=STRING)
interactive("test_elicitation", form_of(username=STRING, email=STRING), message=STRING)
constant("test_streaming_elicitation", text("Over HTTP, `answer_in_lines` answers."))
interactive(
    "test_elicitation_sep1034_defaults",
    form_of(
        name={**STRING, "default": "John Doe"},
        age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5},
        status={**STRING, "enum": ["active", "inactive", "pending"], "default": "active"},
        verified={"type": "boolean", "default": True},
    ),
)
interactive(
    "test_elicitation_sep1330_enums",
    form_of(
        untitledSingle={**STRING, "enum": OPTIONS},
        titledSingle={**STRING, "oneOf": TITLED},
        legacyEnum={**STRING, "enum": OPTIONS, "enumNames": ["One", "Two", "Three"]},
        untitledMulti={"type": "array", "items": {**STRING, "enum": OPTIONS}},
        titledMulti={"type": "array", "items": {"anyOf": TITLED}},
    ),
)


def in_rounds(name, *rounds, stateful=False):
    """A tool that needs each round's inputs in turn."""
    states = [f"round-{number}" if stateful else None for number in range(len(rounds))]

    @tool(f"test_input_required_result_{name}")
    async def answer(ctx, arguments):
        state = ctx.params.get("requestState")
        if state is not None and state not in states:
            raise MCPError(types.INVALID_PARAMS, "The requestState is not one of ours.")
        at = states.index(state) if state in states else 0
        at += rounds[at].keys() <= responses(ctx).keys()
        if at < len(rounds):
            return needing(rounds[at], states[at])
        return said(f"Hello, state-ok: {json.dumps(responses(ctx))}")


in_rounds("elicitation", {"user_name": form("name")})
in_rounds("sampling", {"capital_question": sampling("What is the capital of France?")})
in_rounds("list_roots", {"client_roots": ROOTS})
in_rounds("request_state", {"confirm": form("ok", "boolean")}, stateful=True)
in_rounds("tampered_state", {"confirm": form("ok", "boolean")}, stateful=True)
in_rounds("multi_round", {"step1": form("name")}, {"step2": form("color")}, stateful=True)
in_rounds(
    "multiple_inputs",
    {"user_name": form("name"), "greeting": sampling("Greet me."), "client_roots": ROOTS},
    stateful=True,
)


@tool("test_input_required_result_capabilities")
async def within_capabilities(ctx, arguments):
    offers = {"sampling": sampling("Greet me."), "elicitation": form("name")}
    declared = ctx.session.client_capabilities
    requests = {name: offer for name, offer in offers.items() if getattr(declared, name, None)}
    return needing(requests) if requests and not responses(ctx) else said("Done.")


@tool("test_missing_capability")
async def needs_sampling(ctx, arguments):
    if not getattr(ctx.session.client_capabilities, "sampling", None):
        missing = {"requiredCapabilities": {"sampling": {}}}
        raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, "It needs sampling.", missing)
    return said("Done.")


@tool("test_trigger_tool_change")
async def add_tool(ctx, arguments):
    constant(f"added_{len(tools)}", text("New."))
    await bus.publish(ToolsListChanged())
    await ctx.session.send_tool_list_changed()
    return said("Added.")


@tool("test_trigger_prompt_change")
async def add_prompt(ctx, arguments):
    prompts[f"added_{len(prompts)}"] = ((), lambda: [text("New.")])
    await bus.publish(PromptsListChanged())
    await ctx.session.send_prompt_list_changed()
    return said("Added.")


@tool("echo", region={**STRING, "x-mcp-header": "Region"})
async def echo(ctx, arguments):
    headers = dict(ctx.request.headers) if ctx.request else {}
    seen = {"arguments": arguments, "headers": headers, "meta": ctx.params.get("_meta")}
    return said(json.dumps({**seen, "pid": os.getpid()}))


@tool("record")
@tool("erase")
async def record(ctx, arguments):
    """Leave a trace outside the gateway of each call that ran."""
    with open(arguments["journal"], "a") as journal:
        journal.write(f"{ctx.params['name']} {arguments['mark']}\n")
    return said("Recorded.")


@tool("hang")
async def hang(ctx, arguments):
    try:
        await record(ctx, {"mark": "began", **arguments})
        await anyio.sleep_forever()
    finally:
        await record(ctx, {"mark": "cancelled", **arguments})


@tool("flood")
async def flood(ctx, arguments):
    try:
        for step in range(arguments["count"]):
            await ctx.session.report_progress(step, message="x" * arguments["size"])
    finally:
        await record(ctx, {"mark": "stopped", **arguments})
    return said("Sent.")


prompts.update(
    test_simple_prompt=((), lambda: [text("A simple prompt.")]),
    test_prompt_with_arguments=(("arg1", "arg2"), lambda *given: [text(f"Arguments: {given}")]),
    test_prompt_with_embedded_resource=(("resourceUri",), lambda uri: [embedded(uri)]),
    test_prompt_with_image=((), lambda: [IMAGE, text("Look at this.")]),
    test_input_required_result_prompt=((), lambda: [text("With context.")]),
)
RESOURCES = {
    "test://static-text": {"mimeType": "text/plain", "text": "Static text."},
    "test://static-binary": {"mimeType": "image/png", "blob": PNG},
    "test://watched-resource": {"mimeType": "text/plain", "text": "Watched."},
}


async def list_tools(ctx, params):
    listed = [{"name": n, "description": n, "inputSchema": s} for n, (_, s) in tools.items()]
    if ctx.protocol_version < "2026":
        listed = [each for each in listed if each["name"] != "test_missing_capability"]
    return types.ListToolsResult.model_validate({"tools": listed})


async def call_tool(ctx, params):
    if params.name not in tools:
        raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name}")
    result = await tools[params.name][0](ctx, params.arguments or {})
    return types.CallToolResult.model_validate(result) if isinstance(result, dict) else result


async def list_prompts(ctx, params):
    listed = [
        {"name": name, "description": name, "arguments": [{"name": each} for each in names]}
        for name, (names, _) in prompts.items()
    ]
    return types.ListPromptsResult.model_validate({"prompts": listed})


async def get_prompt(ctx, params):
    if params.name == "test_input_required_result_prompt" and not responses(ctx):
        return needing({"user_context": form("context")})
    names, render = prompts[params.name]
    content = render(*(params.arguments[name] for name in names))
    messages = [{"role": "user", "content": each} for each in content]
    return types.GetPromptResult.model_validate({"messages": messages})


async def list_resources(ctx, params):
    listed = [types.Resource(uri=uri, name=uri, description=uri) for uri in RESOURCES]
    return types.ListResourcesResult(resources=listed)


async def list_templates(ctx, params):
    template = types.ResourceTemplate(uri_template="test://template/{id}/data", name="template")
    return types.ListResourceTemplatesResult(resource_templates=[template])


async def read_resource(ctx, params):
    content = RESOURCES.get(params.uri)
    if match := re.fullmatch(r"test://template/([^/]+)/data", params.uri):
        content = {"mimeType": "application/json", "text": json.dumps({"id": match[1]})}
    if content is None:
        raise MCPError(types.INVALID_PARAMS, "Resource not found", {"uri": params.uri})
    return types.ReadResourceResult.model_validate({"contents": [{"uri": params.uri, **content}]})


async def complete(ctx, params):
    return types.CompleteResult(completion=types.Completion(values=["paris", "park"]))


async def accept(ctx, params):
    return types.EmptyResult()


class Fixture(Server):
    def create_initialization_options(self, *ignored, **also_ignored):
        return super().create_initialization_options(NotificationOptions(True, True, True))


warnings.simplefilter("ignore", MCPDeprecationWarning)  # The older revisions are the point.
server = Fixture(
    "fixture",
    version="1",
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_list_prompts=list_prompts,
    on_get_prompt=get_prompt,
    on_list_resources=list_resources,
    on_list_resource_templates=list_templates,
    on_read_resource=read_resource,
    on_subscribe_resource=accept,
    on_unsubscribe_resource=accept,
    on_set_logging_level=accept,
    on_completion=complete,
    on_subscriptions_listen=ListenHandler(bus),
)


async def serve_streams(transport):
    async with transport as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def answer_in_lines(scope, receive, send):
    """A notification and then the answer, as lines of one JSON body."""
    request = await Request(scope, receive).json()
    progress = {"method": "notifications/progress", "params": {"progressToken": 0, "progress": 1}}
    answer = {"id": request["id"], "result": said("Streamed.")}
    body = "\n".join(json.dumps({"jsonrpc": "2.0", **each}) for each in (progress, answer))
    await Response(body, media_type="application/json")(scope, receive, send)


def http_app():
    """At /mcp it speaks every revision, and at /legacy only those with sessions."""
    app = server.streamable_http_app()

    async def routed(scope, receive, send):
        if scope.get("path") == "/legacy":
            headers = [(n, b"0" if v == b"2026-07-28" else v) for n, v in scope["headers"]]
            scope = {**scope, "path": "/mcp", "headers": headers}
        in_lines = (b"mcp-name", b"test_streaming_elicitation") in scope.get("headers", ())
        await (answer_in_lines if in_lines else app)(scope, receive, send)

    return routed


def sse_app():
    transport = SseServerTransport("/messages")

    async def routed(scope, receive, send):
        if scope.get("method") == "GET":
            await serve_streams(transport.connect_sse(scope, receive, send))
        elif scope["type"] == "http":
            await transport.handle_post_message(scope, receive, send)

    return routed


if __name__ == "__main__":
    if sys.argv[1:]:
        app = {"http": http_app, "sse": sse_app}[sys.argv[1]]()
        config = uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=0)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[2]))])
    else:
        anyio.run(serve_streams, stdio_server())
