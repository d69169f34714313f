"""The floor: asyncio, `json` and one lookup, in front of the command in its arguments."""

import asyncio
import json
import sys

HIDDEN = {"hidden"}
LINE_LIMIT = 2**26


async def main() -> None:
    pipe = asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec(
        *sys.argv[1:], stdin=pipe, stdout=pipe, limit=LINE_LIMIT
    )
    client = asyncio.StreamReader(LINE_LIMIT)
    protocol = asyncio.StreamReaderProtocol(client)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
    assert server.stdin
    assert server.stdout

    async def replies(lines: asyncio.StreamReader) -> None:
        async for line in lines:
            message = json.loads(line)
            if "tools" in (result := message.get("result", {})):
                result["tools"] = [tool for tool in result["tools"] if tool["name"] not in HIDDEN]
            sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
            sys.stdout.buffer.flush()

    relaying = asyncio.create_task(replies(server.stdout))
    async for line in client:
        message = json.loads(line)
        if message.get("params", {}).get("name") not in HIDDEN:
            server.stdin.write(json.dumps(message).encode() + b"\n")
    server.stdin.close()
    await relaying
    await server.wait()


if __name__ == "__main__":
    asyncio.run(main())
