"""An MCP server that starts at once, records what it is sent, and misbehaves on request.

Its one argument is a JSON file of settings (see `fixtures.RawServer`). It holds its client strictly
to one era. Any of its tools does what the call's `do` argument says.
"""

import json
import os
import sys
import time

KEY = "io.modelcontextprotocol/"
LISTS = {
    "tools/list": ("tools", "tools"),
    "prompts/list": ("prompts", "prompts"),
    "resources/list": ("resources", "resources"),
    "resources/templates/list": ("templates", "resourceTemplates"),
    "skills/list": ("skills", "skills"),
}

PATH = sys.argv[1]
with open(PATH) as file:
    settings = json.load(file)
modern = settings["era"] == "modern"
streams = {}
subscribed = set()
waiting = {}


def append(suffix, data):
    with open(PATH + suffix, "ab") as file:
        file.write(data)


def write(data):
    sys.stdout.buffer.write(data + b"\n")
    sys.stdout.buffer.flush()


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}).encode())


def reply(id, result):
    envelope = {"resultType": "complete", "_meta": {KEY + "serverInfo": {"name": "raw"}}}
    send(id=id, result={**envelope, **result} if modern else result)


def say(id, text):
    reply(id, {"content": [{"type": "text", "text": text}]})


def fail(id, code, message):
    send(id=id, error={"code": code, "message": message})


def announce(method, wanted, **params):
    if not modern:
        send(method=method, params=params)
    for id, notifications in streams.items():
        if wanted(notifications):
            send(method=method, params={**params, "_meta": {KEY + "subscriptionId": id}})


def introduction():
    changes = {"listChanged": settings.get("announces", True)}
    capabilities = {
        "tools": changes,
        "prompts": changes,
        "resources": {**changes, "subscribe": True},
        "completions": {},
        "logging": {},
    }
    if "skills" in settings:
        capabilities["extensions"] = {KEY + "skills": {"directoryRead": True}}
    return {"capabilities": capabilities, "instructions": settings.get("instructions", "")}


def page(id, method, params):
    setting, member = LISTS[method]
    items = settings.get(setting, [])
    start = int(params.get("cursor", 0))
    end = start + settings.get("page", len(items))
    result = {member: items[start:end]}
    if end < len(items):
        result["nextCursor"] = str(end)
    elif settings.get("loops") and setting == "tools":
        result["nextCursor"] = str(start)
    reply(id, result)


def ask(id, params, arguments):
    question = {"method": arguments["method"], "params": arguments["params"]}
    if not modern:
        waiting[f"q{id}"] = id
        send(id=f"q{id}", **question)
    elif params.get("requestState") == "the server's own" and "inputResponses" in params:
        say(id, json.dumps({"result": params["inputResponses"]["q"]}))
    else:
        state = {"inputRequests": {"q": question}, "requestState": "the server's own"}
        reply(id, {"resultType": "input_required", **state})


def change(id, params, arguments):
    settings.update(arguments["settings"])
    for kind in ("tools", "prompts", "resources"):
        if kind in arguments["settings"] and settings.get("announces", True):
            announce(
                f"notifications/{kind}/list_changed", lambda n, k=kind: n.get(f"{k}ListChanged")
            )
    say(id, "changed")


def touch(id, params, arguments):
    for uri in arguments["uris"]:
        # With any subscription at all, it reports on everything.
        if modern or subscribed:
            announce(
                "notifications/resources/updated", lambda n: "resourceSubscriptions" in n, uri=uri
            )
    say(id, "touched")


def progress(id, params, arguments):
    for step in range(arguments.get("steps", 2)):
        token = params["_meta"]["progressToken"]
        update = {"progressToken": token, "progress": step, "message": arguments.get("message", "")}
        send(method="notifications/progress", params=update)
        append(".steps", b".")
    say(id, "done")


def log(id, params, arguments):
    for level in ("debug", "error"):
        send(method="notifications/message", params={"level": level, "data": level})
    say(id, "logged")


def raw(id, params, arguments):
    write(arguments["line"].replace("ID", str(id)).encode("latin-1"))


def slow(id, params, arguments):
    """Write each of `lines`, with a pause after it, and then the answer."""
    token = params.get("_meta", {}).get("progressToken")
    for line in arguments["lines"]:
        sys.stdout.write(line.replace("ID", str(id)).replace("TOKEN", str(token)))
        sys.stdout.flush()
        time.sleep(arguments["pause"])
    say(id, "done")


def flood(id, params, arguments):
    line = arguments["line"].encode() + b"\n"
    for _ in range(arguments["count"] // 100):
        os.write(arguments["fd"], line * 100)
    say(id, "done")


ACTIONS = {
    "echo": lambda id, params, _: say(id, f"{settings['name']} ran {params['name']}"),
    "result": lambda id, _, arguments: reply(id, arguments["result"]),
    "big": lambda id, _, arguments: say(id, "x" * arguments["size"]),
    "environment": lambda id, *_: say(id, json.dumps(dict(os.environ))),
    "hang": lambda *_: None,
    "freeze": lambda *_: time.sleep(600),
    "die": lambda *_: os._exit(7),
    **{action.__name__: action for action in (ask, change, touch, progress, log, raw, slow, flood)},
}


def call(id, params):
    arguments = params.get("arguments") or {}
    ACTIONS[arguments.get("do", "echo")](id, params, arguments)


def read(id, params):
    uri = params["uri"]
    if uri.endswith("absent"):
        fail(id, -32602 if modern else -32002, "Resource not found")
    else:
        uris = settings.get("folders", {}).get(uri, [uri])
        reply(id, {"contents": [{"uri": each, "text": f"text of {each}"} for each in uris]})


def get_prompt(id, params):
    content = {"type": "text", "text": f"prompt {params['name']}"}
    reply(id, {"messages": [{"role": "user", "content": content}]})


def listen(id, params):
    streams[id] = params["notifications"]
    acknowledgement = {"notifications": streams[id], "_meta": {KEY + "subscriptionId": id}}
    send(method="notifications/subscriptions/acknowledged", params=acknowledgement)


def initialize(id, params):
    version = settings.get("version", params["protocolVersion"])
    reply(id, {"protocolVersion": version, "serverInfo": {"name": "raw"}, **introduction()})


METHODS = {
    "tools/call": call,
    "prompts/get": get_prompt,
    "resources/read": read,
    "completion/complete": lambda id, _: reply(id, {"completion": {"values": ["open", "secret"]}}),
    **{method: lambda id, params, method=method: page(id, method, params) for method in LISTS},
}
if modern:
    METHODS["subscriptions/listen"] = listen
    METHODS["server/discover"] = lambda id, _: reply(
        id, {"supportedVersions": ["2026-07-28"], **introduction()}
    )
else:
    METHODS["initialize"] = initialize
    METHODS["logging/setLevel"] = lambda id, _: reply(id, {})
    METHODS["resources/subscribe"] = lambda id, p: (subscribed.add(p["uri"]), reply(id, {}))
    METHODS["resources/unsubscribe"] = lambda id, p: (subscribed.discard(p["uri"]), reply(id, {}))


def handle(message):
    id, method, params = message.get("id"), message.get("method"), message.get("params", {})
    enveloped = KEY + "protocolVersion" in params.get("_meta", {})
    if method is None:
        outcome = {key: message[key] for key in ("result", "error") if key in message}
        if id in waiting:
            say(waiting.pop(id), json.dumps(outcome))
    elif method == "notifications/cancelled":
        streams.pop(params["requestId"], None)
    elif method == "notifications/initialized" and settings.get("wants_roots"):
        send(id="roots", method="roots/list")
    elif id is None or method in settings.get("ignores", ()):
        pass
    elif method in settings.get("dies_on", ()):
        os._exit(1)
    elif method in settings.get("fails_once", ()):
        settings["fails_once"].remove(method)
        fail(id, -32603, "Not ready")
    elif method not in METHODS:
        fail(id, -32601, "Method not found")
    elif enveloped != modern:
        fail(id, -32600, "That is the other era")
    else:
        METHODS[method](id, params)


append(".starts", f"{os.getpid()} {time.monotonic()}\n".encode())
while settings.get("waits_for") and not os.path.exists(settings["waits_for"]):
    time.sleep(0.01)
if "banner" in settings:
    write(settings["banner"].encode())
for line in sys.stdin.buffer:
    append(".log", line)
    handle(json.loads(line))
