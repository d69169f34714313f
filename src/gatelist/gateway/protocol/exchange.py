"""One request of a client, from its arrival to its single answer."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from gatelist.gateway.protocol.client import Client
from gatelist.mcp import wire
from gatelist.mcp.wire import Json, Message, RequestId, RpcError

SUPPORTED_VERSIONS = (wire.MODERN_VERSION, *wire.LEGACY_VERSIONS)
# What one agent may see is never for a shared cache, and a reload can change it at any time.
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
SHUTTING_DOWN = "The gateway is shutting down."

_ENVELOPE = {wire.VERSION_KEY, wire.CAPABILITIES_KEY, wire.CLIENT_INFO_KEY, wire.LOG_LEVEL_KEY}

Spawn = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
Finish = Callable[[RequestId, bytes | None], None]

log = logging.getLogger("gatelist.gateway")


class Exchange:
    """`params` is the one parsed copy: it is what the policy judges and what a server is sent."""

    __slots__ = (
        "_finish", "_spawn", "capabilities", "client", "done", "id", "log_level", "method",
        "modern", "on_cancel", "on_end", "params", "version",
    )  # fmt: skip

    def __init__(self, client: Client, message: Message, spawn: Spawn, finish: Finish) -> None:
        assert message.id is not None
        self.client, self._spawn, self._finish = client, spawn, finish
        self.id, self.method, self.params = message.id, message.method or "", message.params or {}
        self.version = client.version
        self.capabilities = client.capabilities
        self.log_level = client.log_level
        self.modern = False
        self.done = False
        self.on_cancel: Callable[[], object] | None = None
        # Hears the answer, or None for a cancellation.
        self.on_end: Callable[[bytes | None], None] | None = None

    def open_envelope(self) -> None:
        """Take the client's revision and capabilities out of `_meta`, where it sends them there."""
        meta = self.params.get("_meta")
        if meta is None and self.version:
            return
        if meta is not None and not isinstance(meta, dict):
            raise RpcError("_meta must be an object.", wire.INVALID_PARAMS)
        version = meta.get(wire.VERSION_KEY) if meta else None
        opening = self.method in ("initialize", "ping")
        if version is not None and not (version in wire.LEGACY_VERSIONS and self.version):
            self._adopt(meta or {})
        elif not (self.version or opening):
            raise RpcError(
                f"Begin with initialize, or send _meta with {wire.VERSION_KEY}"
                f" and {wire.CAPABILITIES_KEY}.",
                wire.INVALID_PARAMS,
            )
        if meta is not None:
            self.params["_meta"] = {k: v for k, v in meta.items() if k not in _ENVELOPE}
        if not self.params.get("_meta"):
            self.params.pop("_meta", None)

    def text(self, name: str) -> str:
        value = self.params.get(name)
        if not isinstance(value, str):
            raise RpcError(f"{self.method} needs the string '{name}'.", wire.INVALID_PARAMS)
        return value

    def mapping(self, name: str) -> Json:
        value = self.params.get(name)
        if value is not None and not isinstance(value, dict):
            raise RpcError(f"'{name}' must be an object.", wire.INVALID_PARAMS)
        return value or {}

    def reply(self, result: Json, *, cacheable: bool = False) -> None:
        if self.modern:
            meta = {**result.get("_meta", {}), wire.SERVER_INFO_KEY: wire.IMPLEMENTATION}
            hints = UNCACHED if cacheable else {}
            result = {"resultType": "complete", **result, **hints, "_meta": meta}
        self.answer(wire.result(self.id, result))

    def fail(self, error: RpcError) -> None:
        self.answer(wire.error(self.id, error))

    def answer(self, response: bytes) -> None:
        if not self.done:
            self.done = True
            self.on_cancel = None
            self._end(response)

    def notify(self, method: str, params: Json) -> None:
        if not self.done:
            self._send(wire.notification(method, params))

    async def ask(self, method: str, params: Json) -> Json:
        return await self.client.ask(method, params, self._send)

    def cancel(self) -> None:
        if not self.done:
            self.done = True
            on_cancel, self.on_cancel = self.on_cancel, None
            if on_cancel:
                on_cancel()
            self._end(None)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Go on in a task, which a cancellation ends and whose fault becomes the answer."""
        task = self._spawn(work)
        task.add_done_callback(self._task_ended)
        self.on_cancel = task.cancel

    def crashed(self, error: BaseException) -> None:
        if isinstance(error, RpcError):
            self.fail(error)
        else:
            log.error("%s was refused after an internal error.", self.method, exc_info=error)
            self.fail(RpcError("gatelist had an internal error, and refused the request."))

    def _send(self, data: bytes) -> None:
        self.client.sink(data, None if self.done else self.id, False)

    def _end(self, response: bytes | None) -> None:
        self._finish(self.id, response)
        if self.on_end:
            self.on_end(response)

    def _task_ended(self, task: "asyncio.Task[None]") -> None:
        if task.cancelled():  # by the gateway's end, unless the request is done
            self.fail(RpcError(SHUTTING_DOWN))
        elif error := task.exception():
            self.crashed(error)

    def _adopt(self, meta: Json) -> None:
        version, capabilities = meta[wire.VERSION_KEY], meta.get(wire.CAPABILITIES_KEY)
        if not (isinstance(version, str) and isinstance(capabilities, dict)):
            raise RpcError(
                f"_meta needs a string {wire.VERSION_KEY} and an object {wire.CAPABILITIES_KEY}.",
                wire.INVALID_PARAMS,
            )
        if version != wire.MODERN_VERSION:
            data = {"supported": SUPPORTED_VERSIONS, "requested": version}
            raise RpcError("Unsupported protocol version", wire.UNSUPPORTED_VERSION, data)
        level = meta.get(wire.LOG_LEVEL_KEY)
        self.log_level = None if level is None else log_level(level)
        self.version, self.capabilities, self.modern = version, capabilities, True


def log_level(value: object) -> str:
    if not isinstance(value, str) or value not in wire.LOG_LEVELS:
        levels = ", ".join(wire.LOG_LEVELS)
        raise RpcError(f"A log level is one of: {levels}.", wire.INVALID_PARAMS)
    return value
