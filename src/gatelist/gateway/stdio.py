"""The gateway on standard input and output, for the one client that started it."""

import asyncio
import gc
import os
from collections.abc import Callable
from contextlib import suppress

from gatelist.gateway.gateway import Gateway
from gatelist.gateway.protocol.client import parse
from gatelist.gateway.protocol.revisions import for_any_client, relayable
from gatelist.gateway.session import Session
from gatelist.gateway.telemetry import Telemetry, exporting
from gatelist.mcp import wire
from gatelist.mcp.lines import LineReader, LineWriter
from gatelist.mcp.wire import Json, RequestId, RpcError
from gatelist.reloading import Reloader
from gatelist.signals import on_signal

# With this much unread by the client, nothing more is taken from it or from the servers.
HIGH_WATER_BYTES = 1024 * 1024
# A client's first message says what it can do, which legacy servers are told as they start.
_FIRST_MESSAGE_WAIT = 0.5
# How long requests that are under way get to finish, once the client's input has ended.
_LAST_ANSWERS_WAIT = 5.0
_STDIN, _STDOUT = 0, 1


def serve(reloader: Reloader, agent: str, channel: str | None, *, prefix: bool) -> None:
    """Until the client leaves or a signal comes. Raises RequiredMissing."""
    with exporting() as telemetry:
        gc.freeze()  # what is loaded by now stays, so collections need not look through it
        asyncio.run(_serve(reloader, agent, channel, prefix, telemetry))


async def _serve(
    reloader: Reloader, agent: str, channel: str | None, prefix: bool, telemetry: Telemetry | None
) -> None:
    gateway = Gateway(
        reloader.project, agent, channel, prefix=prefix, telemetry=telemetry, latest=reloader.latest
    )
    was_blocking = os.get_blocking(_STDOUT)
    client = _StdioClient(gateway)
    following = asyncio.create_task(reloader.follow(gateway.update))
    on_signal(client.conversation.cancel)
    try:
        with suppress(asyncio.CancelledError):
            await client.conversation
    finally:
        following.cancel()
        await gateway.close()
        client.session.close()
        await client.flush()
        os.set_blocking(_STDOUT, was_blocking)


class _StdioClient:
    def __init__(self, gateway: Gateway) -> None:
        self.session = gateway.inbox.sole_client = Session(gateway, self._send)
        self.conversation = asyncio.create_task(self._converse())
        self._gateway = gateway
        self._spoke = asyncio.Event()
        self._left = asyncio.Event()
        self._paused = False
        self._first: Json = {}
        self._output = LineWriter(_STDOUT, self._broken, self._drained)
        self._input = LineReader(_STDIN, self._first_line, self._oversize, self._input_ended)

    async def flush(self) -> None:
        await _until(lambda: not self._output.backlog, 0.4)

    async def _converse(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_MESSAGE_WAIT):
                await self._spoke.wait()
        session = self.session
        legacy = bool(session.version)
        capabilities = relayable(session.capabilities) if legacy else for_any_client(self._first)
        starting = asyncio.create_task(self._gateway.start(capabilities, legacy=legacy))
        leaving = asyncio.create_task(self._left.wait())
        try:
            await asyncio.wait([starting, leaving], return_when=asyncio.FIRST_COMPLETED)
            if starting.done() or session.requests or self._gateway.policy.on_missing == "refuse":
                await starting
            await leaving
            await _until(lambda: not (session.requests or self._output.backlog), _LAST_ANSWERS_WAIT)
        finally:
            starting.cancel()
            leaving.cancel()

    def _first_line(self, line: bytes) -> None:
        self._spoke.set()
        self._input.on_line = self.session.receive
        line = line.removeprefix(b"\xef\xbb\xbf")
        with suppress(RpcError):
            self._first = parse(line).params or {}
        self.session.receive(line)

    def _oversize(self, ends: bytes) -> None:
        message = f"The message is larger than the limit of {wire.MAX_MESSAGE_BYTES >> 20} MiB."
        self.session.refuse(ends, RpcError(message, wire.INVALID_REQUEST))

    def _input_ended(self) -> None:
        self.session.end_input()
        self._spoke.set()
        self._left.set()

    def _broken(self) -> None:
        self.conversation.cancel()

    def _send(self, data: bytes, related: RequestId | None, final: bool) -> None:
        self._output.write(data)
        if self._output.backlog > HIGH_WATER_BYTES and not self._paused:
            self._paused = True
            self._input.pause()
            self._gateway.pause(True)

    def _drained(self) -> None:
        if self._paused:
            self._paused = False
            self._gateway.pause(False)
            self._input.resume()


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    for _ in range(int(seconds / 0.01)):
        if condition():
            return
        await asyncio.sleep(0.01)
