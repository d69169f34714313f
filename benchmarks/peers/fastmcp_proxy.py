"""FastMCP's proxy at its fastest, with one connected client: `fastmcp_proxy.py PORT COMMAND...`.

Port 0 serves on stdio.
"""

import asyncio
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy


async def main() -> None:
    port, command, *arguments = sys.argv[1:]
    async with Client(StdioTransport(command, arguments)) as client:
        proxy = create_proxy(client)
        proxy.disable(names={"hidden"})
        if port == "0":
            await proxy.run_async("stdio", show_banner=False, log_level="ERROR")
        else:
            await proxy.run_async(
                "http", show_banner=False, log_level="ERROR", port=int(port), json_response=True
            )


if __name__ == "__main__":
    asyncio.run(main())
