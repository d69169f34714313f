"""Servers that run side by side, and end together."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from gatelist.config.servers import ServerSpec
from gatelist.mcp.connection import Connection, Requester
from gatelist.mcp.server import Host, Server
from gatelist.mcp.wire import Json, Message


class Pool:
    """An async context manager. Specs that define the same server share one.

    `on_change` hears of each change in a server's state or catalog. `on_message` gets the servers'
    own requests and notifications. Without `lazily`, a lazy server starts at once, like the rest.
    """

    def __init__(
        self,
        specs: Iterable[ServerSpec],
        state_dir: Path,
        on_change: Callable[[Server], None] | None = None,
        *,
        restart: bool = False,
        lazily: bool = False,
        on_message: Callable[[Server, Connection, Message, Requester | None], None] | None = None,
    ) -> None:
        self.servers: list[Server] = []
        self._specs = list(specs)
        self._host = Host(state_dir, restart, lazily, on_change or (lambda _: None), on_message)
        self._leaving: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self.run_only(self._specs)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def declare(self, capabilities: Json, *, legacy: bool = False) -> None:
        """For the servers that start from now on: what their client can do, and its era."""
        self._host = self._host._replace(capabilities=capabilities, legacy=legacy)

    def find(self, spec: ServerSpec) -> Server | None:
        return next((s for s in self.servers if s.name == spec.name and s.spec.same_as(spec)), None)

    def run_only(self, specs: Iterable[ServerSpec]) -> None:
        """Start those of `specs` that are new, and stop every other server. Does not wait."""
        wanted = list(specs)
        for spec in wanted:
            if self.find(spec) is None:
                self.servers.append(Server(spec, self._host))
        kept = {self.find(spec) for spec in wanted}
        for server in self.servers:
            if server not in kept:
                leaving = asyncio.create_task(server.stop())
                self._leaving.add(leaving)
                leaving.add_done_callback(self._leaving.discard)
        self.servers = [server for server in self.servers if server in kept]

    async def settled(self) -> None:
        """Wait until each server runs or has failed, at most its own start_timeout."""
        for server in self.servers:
            await server.settled()

    async def close(self) -> None:
        self.run_only(())
        if self._leaving:
            await asyncio.wait(self._leaving)
