"""An MCP server that costs as little as one can: `upstream.py TOOLS`, or a catalog file."""

import json
import sys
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


if __name__ == "__main__":
    main()
