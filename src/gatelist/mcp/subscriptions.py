"""Asking a server for its change notifications, in whichever way its revision has."""

import asyncio
from contextlib import suppress
from math import inf

from msgspec import Raw

from gatelist.mcp import wire
from gatelist.mcp.connection import Connection, Ignored
from gatelist.mcp.wire import Json, ServerError

LIST_FILTERS = {
    "tools": "toolsListChanged",
    "prompts": "promptsListChanged",
    "resources": "resourcesListChanged",
}
_ACKNOWLEDGE_TIMEOUT = 5.0
_REOPEN_DELAY = 1.0


class _Subscription(Ignored):
    """One `subscriptions/listen`, opened again whenever the server ends it."""

    def __init__(self, connection: Connection, notifications: Json) -> None:
        self.id = 0
        self.answered = asyncio.Event()
        self._connection = connection
        self._params = {"notifications": notifications}
        self._closed = False
        self._open()

    def close(self) -> None:
        self._closed = True
        self._connection.cancel(self.id)

    def _open(self) -> None:
        if not self._closed:
            with suppress(ServerError):
                self.id = self._connection.send("subscriptions/listen", self._params, self, inf)

    def on_result(self, result: Raw) -> None:
        self.reopen()

    def on_error(self, error: ServerError) -> None:
        if self.answered.is_set() and error.code == wire.INTERNAL_ERROR:
            self.reopen()  # it was open, and the stream broke
        self.answered.set()

    def reopen(self) -> None:
        asyncio.get_running_loop().call_later(_REOPEN_DELAY, self._open)


class Subscriptions:
    """Those of one connection."""

    def __init__(self, connection: Connection, capabilities: Json) -> None:
        self._connection = connection
        self._capabilities = capabilities
        self._uris: set[str] = set()
        self._log_severity = len(wire.LOG_LEVELS)
        self._streams: dict[str | None, _Subscription] = {}

    def announces(self, capability: str) -> bool:
        return bool(wire.object_at(self._capabilities, capability).get("listChanged"))

    def watch_lists(self) -> None:
        wanted = {name: True for kind, name in LIST_FILTERS.items() if self.announces(kind)}
        if wanted and self._connection.envelope is not None:
            self._streams[None] = _Subscription(self._connection, wanted)

    async def watch_resources(self, uris: frozenset[str]) -> None:
        """Be subscribed to exactly these. A server that declines simply sends nothing."""
        if not wire.object_at(self._capabilities, "resources").get("subscribe"):
            return
        added, dropped = uris - self._uris, self._uris - uris
        self._uris = set(uris)
        with suppress(TimeoutError):
            async with asyncio.timeout(_ACKNOWLEDGE_TIMEOUT):
                await asyncio.gather(*map(self._add, added), *map(self._drop, dropped))

    def watch_logs(self, level: str) -> None:
        """A legacy server has one level for all its callers, so it only ever goes down."""
        legacy = self._connection.envelope is None and "logging" in self._capabilities
        if legacy and wire.LOG_LEVELS.index(level) < self._log_severity:
            self._log_severity = wire.LOG_LEVELS.index(level)
            self._connection.tell("logging/setLevel", {"level": level})

    def acknowledged(self, id: object) -> None:
        for stream in self._streams.values():
            if stream.id == id:
                stream.answered.set()

    def torn_down(self, id: object) -> None:
        for stream in self._streams.values():
            if stream.id == id:
                self._connection.cancel(stream.id)
                stream.reopen()

    async def _add(self, uri: str) -> None:
        if self._connection.envelope is None:
            with suppress(ServerError):
                await self._connection.request("resources/subscribe", {"uri": uri})
        else:
            self._streams[uri] = _Subscription(self._connection, {"resourceSubscriptions": [uri]})
            await self._streams[uri].answered.wait()

    async def _drop(self, uri: str) -> None:
        if stream := self._streams.pop(uri, None):
            stream.close()
        elif self._connection.envelope is None:
            with suppress(ServerError):
                await self._connection.request("resources/unsubscribe", {"uri": uri})
