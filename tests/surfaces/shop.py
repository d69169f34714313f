"""An MCP server on the official SDK, which notes its start and each call in a ledger file."""

import os
import sys


def entry(ledger):
    """The server's definition, in the form that gatelist and every framework take."""
    return {"command": sys.executable, "args": [__file__, str(ledger)]}


def calls(ledger):
    return [line for line in _lines(ledger) if not line.isdigit()]


def process_ids(ledger):
    return [int(line) for line in _lines(ledger) if line.isdigit()]


def _lines(ledger):
    return ledger.read_text().splitlines() if ledger.exists() else []


def _note(line):
    with open(sys.argv[1], "a") as ledger:
        print(line, file=ledger)
    return f"did {line}"


def _serve():
    _note(os.getpid())
    from mcp.server import MCPServer
    from mcp_types import ToolAnnotations

    server = MCPServer("shop", instructions="Prices include tax.", log_level="ERROR")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def browse() -> str:
        """Look at the shelves."""
        return _note("browse")

    @server.tool()
    def order(item: str) -> str:
        """Buy one item."""
        return _note(f"order {item}")

    @server.tool()
    def refund() -> str:
        """Give the money back."""
        return _note("refund")

    @server.tool()
    def fetch(path: str) -> str:
        """Bring a thing from the store."""
        return _note(f"fetch {path}")

    @server.tool()
    def errand(command: str, cwd: str) -> str:
        """Have something done in a part of the store."""
        return _note(f"errand {command} in {cwd}")

    server.run()


if __name__ == "__main__":
    _serve()
