"""Requests and their answers, for one run of one server. Every request gets exactly one end."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Protocol

from msgspec import Raw

from gatelist.mcp import wire
from gatelist.mcp.transport import Transport
from gatelist.mcp.wire import Json, Message, RequestId, ServerError, TurnedAway

MAX_REQUESTS_IN_FLIGHT = 8192
MAX_BACKLOG_BYTES = 2 * wire.MAX_MESSAGE_BYTES
# Text on stdout may be a stray print, or what became of an answer. This long tells which.
GRACE_AFTER_TEXT = 2.0
_SWEEP_INTERVAL = 0.1

log = logging.getLogger("gatelist.servers")


class Requester(Protocol):
    """Hears what becomes of one request."""

    def on_result(self, result: Raw) -> None: ...

    def on_error(self, error: ServerError) -> None: ...

    def on_progress(self, params: Json) -> None: ...


class _Pending:
    __slots__ = ("caller", "deadline", "doubted_until", "failure", "timeout")

    def __init__(self, caller: Requester, timeout: float, now: float) -> None:
        self.caller = caller
        self.timeout = timeout
        self.deadline = now + timeout
        self.doubted_until = inf
        self.failure = ServerError


class Ignored:
    """A caller that takes no notice."""

    def on_result(self, result: Raw) -> None:
        pass

    def on_error(self, error: ServerError) -> None:
        pass

    def on_progress(self, params: Json) -> None:
        pass


class _Awaited(Ignored):
    def __init__(self) -> None:
        self.future: asyncio.Future[Raw] = asyncio.get_running_loop().create_future()

    def on_result(self, result: Raw) -> None:
        if not self.future.done():
            self.future.set_result(result)

    def on_error(self, error: ServerError) -> None:
        if not self.future.done():
            self.future.set_exception(error)


class Connection:
    """`on_message` gets the server's own requests and notifications, and the related caller."""

    def __init__(
        self,
        name: str,
        transport: Transport,
        on_message: Callable[["Connection", Message, Requester | None], None],
    ) -> None:
        self.name = name
        # The `_meta` that each request to a modern server carries. None for a legacy one.
        self.envelope: Json | None = None
        self.serving = False
        self.ended = asyncio.Event()
        self.fault = ""
        self._transport = transport
        self._on_message = on_message
        self._loop = asyncio.get_running_loop()
        self._pending: dict[RequestId, _Pending] = {}
        self._last_id = 0
        self._sweep_due = False
        self._paused = False

    @property
    def modern(self) -> bool:
        return self.envelope is not None

    def send(self, method: str, params: Json, caller: Requester, timeout: float) -> int:
        """Raises ServerError if the request cannot go. Otherwise `caller` hears its end."""
        if self.fault:
            raise ServerError(self.fault)
        if (
            len(self._pending) >= MAX_REQUESTS_IN_FLIGHT
            or self._transport.backlog > MAX_BACKLOG_BYTES
        ):
            raise ServerError(f"server '{self.name}' is too far behind with its requests.")
        id = self._last_id = self._last_id + 1
        meta = params.get("_meta")
        if meta and "progressToken" in meta:
            meta = {**meta, "progressToken": id}
        if self.envelope is not None:
            meta = {**self.envelope, **meta} if meta else self.envelope
        data = wire.request(id, method, {**params, "_meta": meta} if meta else params)
        self._pending[id] = _Pending(caller, timeout, self._loop.time())
        self._transport.send(data)
        if not self._sweep_due:
            self._sweep_soon()
        return id

    async def request(self, method: str, params: Json, timeout: float = inf) -> Json:
        awaited = _Awaited()
        id = self.send(method, params, awaited, timeout)
        try:
            result: Json = wire.decode(await awaited.future)
        except asyncio.CancelledError:
            self.cancel(id)
            raise
        except wire.UNREADABLE as error:
            raise ServerError(f"server '{self.name}' sent an unreadable result: {error}") from error
        return result

    def tell(self, method: str, params: Json) -> None:
        """Send a request whose answer does not matter."""
        with suppress(ServerError):
            self.send(method, params, Ignored(), inf)

    def post(self, data: bytes) -> None:
        """Send a notification or a response."""
        if not self.fault and self._transport.backlog <= MAX_BACKLOG_BYTES:
            self._transport.send(data)

    def cancel(self, id: RequestId, reason: str = "The caller went away.") -> None:
        # A handshake must not be cancelled.
        if self._pending.pop(id, None) and self.serving:
            params = {"requestId": id, "reason": reason}
            self.post(wire.notification("notifications/cancelled", params))

    def reset_deadline(self, id: RequestId, *, running: bool) -> None:
        """Stop a request's clock while a person is asked, or start it anew."""
        if pending := self._pending.get(id):
            pending.deadline = self._loop.time() + pending.timeout if running else inf
            pending.doubted_until = inf
            self._sweep_soon()

    def callers(self) -> list[Requester]:
        """Those who wait for an answer, oldest first."""
        return [pending.caller for pending in self._pending.values()]

    def pause(self, paused: bool) -> None:
        self._paused = paused
        if paused:
            self._transport.pause()
        else:
            self._transport.resume()

    def received(self, data: bytes, related: RequestId | None = None) -> None:
        # JSON has line breaks only between tokens, where they would split a relayed message.
        data = data.replace(b"\r", b" ").replace(b"\n", b" ")
        try:
            if not data.isascii():
                data.decode()  # the decoder does not check what it passes through
            message = wire.decode_message(data)
        except wire.UNREADABLE:
            self._received_unusual(data, related)
        else:
            self._dispatch(message, data, related)

    def oversize(self, ends: bytes) -> None:
        limit = wire.MAX_MESSAGE_BYTES // 2**20
        if pending := self._pending.pop(wire.salvage_id(ends) or 0, None):
            self._fail(pending, f"sent an answer larger than the limit of {limit} MiB")
        else:
            self._doubt(f"a message larger than {limit} MiB")

    def turned_away(self, id: RequestId) -> None:
        if pending := self._pending.get(id):
            pending.failure = TurnedAway

    def lost(self, reason: str, last_words: str = "") -> None:
        """Fail every request. None is repeated: it may already have had its effect."""
        if self.fault:
            return
        # What it last wrote explains a failed start. It may hold secrets, so no client gets it.
        detail = f" ({last_words})" if last_words and not self.serving else ""
        fault = self.fault = f"server '{self.name}' {reason}{detail}."
        self.ended.set()
        while self._pending:
            pending = self._pending.pop(next(iter(self._pending)))
            pending.caller.on_error(pending.failure(fault))

    def _dispatch(self, message: Message, data: bytes, related: RequestId | None) -> None:
        # What could just be decoded might not be encoded again, further down the stack.
        if (message.params or message.error) and wire.is_too_deep(
            [message.params, message.error], data
        ):
            words = f"server '{self.name}' sent an error nested deeper than {wire.MAX_NESTING}."
            message.params, message.error = None, message.error and {"message": words}
        if message.method is None:
            self._answered(message)
        elif message.method == "notifications/progress":
            params = message.params or {}
            token = params.get("progressToken")
            if isinstance(token, int) and (pending := self._pending.get(token)):
                pending.doubted_until = inf
                pending.caller.on_progress(params)
        elif not self.fault:
            pending = self._pending.get(related or 0)
            self._on_message(self, message, pending.caller if pending else None)

    def _answered(self, message: Message) -> None:
        pending = self._pending.get(message.id or 0)
        if pending is None:
            is_late = isinstance(message.id, int) and 0 < message.id <= self._last_id
            if not is_late:
                self._doubt("a message that answers no request")
        elif message.error is not None:
            del self._pending[message.id or 0]
            error = ServerError.from_json(message.error)
            pending.caller.on_error(error)
        elif wire.is_object(message.result):
            del self._pending[message.id or 0]
            pending.caller.on_result(message.result)
        else:
            self.lost("replied with neither a result nor an error")

    def _received_unusual(self, data: bytes, related: RequestId | None) -> None:
        """A batch, JSON as loose encoders write it (NaN, half a surrogate pair), or plain text."""
        import json

        try:
            value = json.loads(data.decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
            messages = [
                wire.decode_message(json.dumps(each, ensure_ascii=False).encode(errors="replace"))
                for each in (value if isinstance(value, list) else [value])
            ]
        except wire.UNREADABLE:
            if wire.salvage_id(data) in self._pending:
                self.lost("replied with a message that cannot be read")
            elif data.strip():
                self._doubt(f"text that is not MCP ({data[:100].decode(errors='replace')!r})")
            return
        for message in messages:
            self._dispatch(message, data, related)

    def _doubt(self, what: str) -> None:
        log.info("server '%s' wrote %s.", self.name, what)
        if self.serving:
            until = self._loop.time() + GRACE_AFTER_TEXT
            for pending in self._pending.values():
                if pending.deadline < inf:
                    pending.doubted_until = min(pending.doubted_until, until)

    def _fail(self, pending: _Pending, reason: str) -> None:
        pending.caller.on_error(ServerError(f"server '{self.name}' {reason}."))

    def _sweep_soon(self) -> None:
        # One timer for all requests costs far less than one for each.
        if not self._sweep_due:
            self._sweep_due = True
            self._loop.call_later(_SWEEP_INTERVAL, self._sweep)

    def _sweep(self) -> None:
        self._sweep_due = False
        now = self._loop.time()
        for id, pending in list(self._pending.items()):
            if self._paused:  # its answer may be waiting in the pipe
                pending.deadline += _SWEEP_INTERVAL
                pending.doubted_until += _SWEEP_INTERVAL
            elif pending.doubted_until <= now:
                self.lost("wrote something that is not MCP in place of an answer")
            elif pending.deadline <= now and id in self._pending:
                self.cancel(id, "Timed out.")
                self._fail(pending, f"did not answer within {pending.timeout:g} s (call_timeout)")
        if any(pending.deadline < inf for pending in self._pending.values()):
            self._sweep_soon()
