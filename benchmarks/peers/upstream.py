"""An MCP server that costs as little as one can: `upstream.py TOOLS`, or a catalog file.

A second argument, `stderr` or `notifications`, has it flood that channel once it has been listed.
"""

import json
import sys
import threading
from pathlib import Path


def tools(argument: str) -> list[dict[str, object]]:
    if not argument.isdigit():
        listed: list[dict[str, object]] = json.loads(Path(argument).read_bytes())["tools"]
        return listed
    schema = {
        "type": "object",
        "properties": {"text": {"type": "string"}, "size": {"type": "integer"}},
    }
    names = ["echo", "hidden", *(f"tool_{number}" for number in range(int(argument) - 2))]
    return [
        {"name": name, "description": f"Does what {name} does.", "inputSchema": schema}
        for name in names
    ]


def flood(channel: str) -> None:
    params = {"level": "info", "data": "x" * 80}
    line = json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": params})
    stream = sys.stderr if channel == "stderr" else sys.stdout
    while True:
        stream.buffer.write(f"{line}\n".encode() * 20)
        stream.buffer.flush()


def main() -> None:
    results = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "upstream", "version": "1"},
        },
        "tools/list": {"tools": tools(sys.argv[1])},
        "ping": {},
    }
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" not in request:
            continue
        reply = {"jsonrpc": "2.0", "id": request["id"]}
        if request["method"] == "tools/call":
            arguments = request["params"]["arguments"]
            text = arguments.get("text") or "x" * arguments["size"]
            reply["result"] = {"content": [{"type": "text", "text": text}]}
        elif request["method"] in results:
            reply["result"] = results[request["method"]]
        else:
            reply["error"] = {"code": -32601, "message": "Method not found"}
        sys.stdout.buffer.write(json.dumps(reply).encode() + b"\n")
        sys.stdout.buffer.flush()
        if request["method"] == "tools/list" and any(sys.argv[2:]):
            threading.Thread(target=flood, args=sys.argv[2:], daemon=True).start()


if __name__ == "__main__":
    main()
