"""An MCP server on stdio that offers the tools in a JSON file, and echoes its calls."""

import json
import os
import sys
from pathlib import Path


def answer(method, params, tools):
    if method == "initialize":
        info = {"name": "listing", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": [{"inputSchema": {"type": "object"}, **tool} for tool in tools]}
    if method == "tools/call":
        text = f"ran {params['name']} {os.environ.get('API_TOKEN', '')}".strip()
        return {"content": [{"type": "text", "text": text}]}
    return None


def main():
    listing = Path(sys.argv[1])
    listing.with_suffix(".started").touch()
    tools = json.loads(listing.read_text())
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params"), tools)
            unknown = {"error": {"code": -32601, "message": "unknown method"}}
            outcome = {"result": result} if result else unknown
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)


if __name__ == "__main__":
    main()
