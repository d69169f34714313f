"""A model server on loopback that plays a script and keeps what it was sent.

It speaks OpenAI chat completions, OpenAI Responses, Anthropic Messages and Gemini
generateContent, streamed or not.

    with ScriptedModel() as model:
        model.play([{"tool": "bash", "args": {"command": "ls"}}, {"text": "listed"}])
        ...  # point a client at model.url
        assert "bash" in model.requests[0].tools

Each request takes the next step, and gets the text "done" when none is left. A step is one of:

    {"text": TEXT}
    {"tool": NAME, "args": ARGUMENTS}    called whether or not the client offered it
    {"calls": [STEP, ...]}               several tools at once (chat completions only)
    {"item": ITEM}                       a raw output item (Responses only; so is "namespace")
    {"status": 400}                      a provider's error

A text may add "cut": "limit", to end at the limit on tokens, or "cut": "stream", to break off.
Any step may add "after": EVENT, and is then held until that `threading.Event` is set.
"""

import json
import threading
import uuid
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

DEADLINE = 120


class Request(NamedTuple):
    api: str
    tools: list[str]
    system: str
    user: str
    results: list[str]
    body: dict

    @property
    def text(self):
        """All that the model was sent."""
        return json.dumps(self.body, ensure_ascii=False)


class ScriptedModel:
    """With `side_requests`, a request without tools (a title, a summary) takes no step."""

    def __init__(self, *, side_requests=False):
        self.requests = []
        self._side_requests = side_requests
        self._scripts = {}
        self._arrived = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def play(self, script):
        """Forget earlier requests, and follow a list of steps or {MARKER: steps, "": steps}.

        The first marker that is in the system prompt or the user's messages picks the list.
        """
        scripts = script if isinstance(script, dict) else {"": script}
        with self._arrived:
            self._scripts = {marker: deque(steps) for marker, steps in scripts.items()}
            self.requests = []

    def stand_in(self, monkeypatch):
        """Point the providers' own libraries at this server, with dummy keys."""
        monkeypatch.setenv("OPENAI_BASE_URL", f"{self.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", self.url)
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", self.url)
        for provider in ("OPENAI", "ANTHROPIC", "GOOGLE"):
            monkeypatch.setenv(f"{provider}_API_KEY", "dummy")

    def wait_for_requests(self, count):
        with self._arrived:
            assert self._arrived.wait_for(lambda: len(self.requests) >= count, DEADLINE)

    def step_for(self, request):
        if self._side_requests and not request.tools:
            return {"text": "done"}
        prompt = request.system + request.user
        with self._arrived:
            self.requests.append(request)
            self._arrived.notify_all()
            steps = next((steps for mark, steps in self._scripts.items() if mark in prompt), None)
            return steps.popleft() if steps else {"text": "done"}


def _text(value):
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict):
        inner = value.get("text") or value.get("content") or value.get("parts")
        return _text(inner) if inner else json.dumps(value)
    return value or ""


def _parse(api, body):
    messages = body.get("messages") or body.get("input") or body.get("contents") or []
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    system = [body.get(field) for field in ("system", "instructions", "systemInstruction")]
    system += [each for each in messages if each.get("role") in ("system", "developer")]
    user = [each for each in messages if each.get("role") == "user"]
    names, results = _tools_and_results(api, body.get("tools") or [], messages)
    return Request(api, names, _text(system).strip(), _text(user), list(map(_text, results)), body)


def _tools_and_results(api, tools, messages):
    if api == "chat":
        results = [each["content"] for each in messages if each.get("role") == "tool"]
        return [tool["function"]["name"] for tool in tools], results
    if api == "anthropic":
        blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
        results = [block.get("content") for block in blocks if block["type"] == "tool_result"]
        return [tool["name"] for tool in tools], results
    if api == "gemini":
        parts = [part for each in messages for part in each["parts"] if "functionResponse" in part]
        names = [f["name"] for tool in tools for f in tool.get("functionDeclarations", [])]
        return names, [json.dumps(part["functionResponse"]["response"]) for part in parts]
    added = [
        t for each in messages if each.get("type") == "additional_tools" for t in each["tools"]
    ]
    names = []
    for tool in tools + added:
        if tool["type"] == "namespace":
            names += [f"{tool['name']}/{inner['name']}" for inner in tool["tools"]]
        else:
            names.append(tool.get("name", tool["type"]))
    outputs = [each for each in messages if each.get("type", "").endswith("_output")]
    return names, [each.get("output", each.get("tools")) for each in outputs]


def _arguments(step):
    """Text is sent as it is, so that a script can hold broken JSON."""
    arguments = step.get("args", {})
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _why(step, usual, at_the_limit):
    return at_the_limit if step.get("cut") == "limit" else usual


# Each renderer gives the whole response, and the same as a list of (event name, data).


def _chat(step, uid):
    if "text" in step:
        message, why = {"role": "assistant", "content": step["text"]}, _why(step, "stop", "length")
        deltas = [{**message, "content": line} for line in step["text"].splitlines(keepends=True)]
    else:
        calls = [
            {
                "index": index,
                "id": f"call_{uid}_{index}",
                "type": "function",
                "function": {"name": call["tool"], "arguments": _arguments(call)},
            }
            for index, call in enumerate(step.get("calls", [step]))
        ]
        message, why = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
        deltas = [message]
    base = {"id": uid, "created": 1, "model": "scripted"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    whole = {"index": 0, "message": message, "finish_reason": why}
    chunk = {**base, "object": "chat.completion.chunk"}
    chunks = [{**chunk, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    last = {**chunk, "usage": usage, "choices": [{"index": 0, "delta": {}, "finish_reason": why}]}
    return (
        {**base, "object": "chat.completion", "usage": usage, "choices": [whole]},
        [(None, data) for data in (*chunks, last, "[DONE]")],
    )


def _responses(step, uid):
    deltas = []
    if "item" in step:
        item = opening = {"id": f"it_{uid}", "call_id": f"call_{uid}", **step["item"]}
    elif "tool" in step:
        item = opening = {
            "type": "function_call",
            "id": f"fc_{uid}",
            "call_id": f"call_{uid}",
            "status": "completed",
            "name": step["tool"],
            "arguments": _arguments(step),
            **({"namespace": step["namespace"]} if "namespace" in step else {}),
        }
    else:
        opening = {"type": "message", "id": f"msg_{uid}", "role": "assistant", "content": []}
        content = [{"type": "output_text", "text": step["text"], "annotations": []}]
        item = {**opening, "status": "completed", "content": content}
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        deltas = [{"type": "response.output_text.delta", "delta": step["text"], **place}]
    whole = {
        "id": f"resp_{uid}",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": _why(step, "completed", "incomplete"),
        "incomplete_details": _why(step, None, {"reason": "max_output_tokens"}),
        "output": [item],
        "usage": {
            "input_tokens": 1,
            "output_tokens": 1,
            "total_tokens": 2,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
    begun = {"status": "in_progress", "incomplete_details": None, "output": []}
    events = [
        {"type": "response.created", "response": {**whole, **begun}},
        {"type": "response.output_item.added", "output_index": 0, "item": opening},
        *deltas,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": f"response.{whole['status']}", "response": whole},
    ]
    return whole, [(event["type"], event) for event in events]


def _anthropic(step, uid):
    if "tool" in step:
        opening = {"type": "tool_use", "id": f"toolu_{uid}", "name": step["tool"], "input": {}}
        block, why = {**opening, "input": step.get("args", {})}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": _arguments(step)}
    else:
        opening = {"type": "text", "text": ""}
        block = {**opening, "text": step["text"]}
        why = _why(step, "end_turn", "max_tokens")
        delta = {"type": "text_delta", "text": step["text"]}
    whole = {
        "id": f"msg_{uid}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [block],
        "stop_reason": why,
        "stop_sequence": None,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    events = [
        {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": why}, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]
    return whole, [(event["type"], event) for event in events]


def _gemini(step, uid):
    if "tool" in step:
        part = {"functionCall": {"name": step["tool"], "args": step.get("args", {})}}
    else:
        part = {"text": step["text"]}
    content = {"role": "model", "parts": [part]}
    whole = {
        "candidates": [
            {"index": 0, "finishReason": _why(step, "STOP", "MAX_TOKENS"), "content": content}
        ],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }
    return whole, [(None, whole)]


_ROUTES = {
    "/chat/completions": ("chat", _chat),
    "/responses": ("responses", _responses),
    "/messages": ("anthropic", _anthropic),
    ":generateContent": ("gemini", _gemini),
    ":streamGenerateContent": ("gemini", _gemini),
}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self._send(
            {"object": "list", "data": [{"id": "scripted", "object": "model"}], "models": []}
        )

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.partition("?")[0]
        route = next((route for end, route in _ROUTES.items() if path.endswith(end)), None)
        if path.endswith(("count_tokens", ":countTokens")):
            self._send({"input_tokens": 1, "totalTokens": 1})
        elif route is None:
            self._send({"error": {"message": "no such route"}}, status=404)
        else:
            self._answer(*route, body, streamed=body.get("stream") or "stream" in path)

    def _answer(self, api, render, body, streamed):
        step = self.server.model.step_for(_parse(api, body))
        if "after" in step:
            step["after"].wait(DEADLINE)
        if "status" in step:
            self._send({"error": {"message": "scripted failure"}}, status=step["status"])
            return
        whole, events = render(step, uuid.uuid4().hex[:16])
        if step.get("cut") == "stream":  # chat completions only
            events = events[:-2]
        if streamed:
            self._send("".join(_event(*event) for event in events), "text/event-stream")
        else:
            self._send(whole)

    def _send(self, data, kind="application/json", status=200):
        raw = (data if isinstance(data, str) else json.dumps(data)).encode()
        with suppress(ConnectionError):  # the client has cancelled
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(raw)))
            self.end_headers()
            self.wfile.write(raw)


def _event(name, data):
    heading = f"event: {name}\n" if name else ""
    return f"{heading}data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
