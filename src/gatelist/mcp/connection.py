"""Requests and their answers, for one run of one server. Every request gets exactly one end."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from math import inf
from time import thread_time
from typing import Protocol

from msgspec import Raw

from gatelist.mcp import wire
from gatelist.mcp.chatter import Chatter
from gatelist.mcp.pace import Pace
from gatelist.mcp.transport import Transport
from gatelist.mcp.wire import Json, Message, RequestId, ServerError, TurnedAway

MAX_REQUESTS_IN_FLIGHT = 8192
MAX_BACKLOG_BYTES = 2 * wire.MAX_MESSAGE_BYTES
# How far progress can put off a call's timeout, in seconds.
MAX_EXTENSION = 3600.0
_SWEEP_INTERVAL = 0.1


class Requester(Protocol):
    """Hears what becomes of one request."""

    def on_result(self, result: Raw) -> None: ...

    def on_error(self, error: ServerError) -> None: ...

    def on_progress(self, params: Json) -> None: ...


class _Pending:
    __slots__ = ("caller", "deadline", "failure", "limit", "timeout")

    def __init__(self, caller: Requester, timeout: float, now: float) -> None:
        self.caller = caller
        self.timeout = timeout
        self.failure = ServerError
        self.begin(now)

    def begin(self, now: float) -> None:
        self.deadline = now + self.timeout
        self.limit = self.deadline + MAX_EXTENSION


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
        self._abandoned: dict[RequestId, tuple[Requester, float]] = {}
        self._last_id = 0
        self._sweep_due = False
        self._paused = False
        self._pace = Pace(self._regulate)
        self._chatter = Chatter(name)
        self._strayed_at = -inf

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
        self._pace.requested()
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
        if (pending := self._pending.pop(id, None)) and self.serving:
            self._abandoned[id] = pending.caller, self._loop.time() + pending.timeout
            while len(self._abandoned) > MAX_REQUESTS_IN_FLIGHT:
                del self._abandoned[next(iter(self._abandoned))]
            params = {"requestId": id, "reason": reason}
            self.post(wire.notification("notifications/cancelled", params))

    def reset_deadline(self, id: RequestId, *, running: bool) -> None:
        """Stop a request's clock while a person is asked, or start it anew."""
        if pending := self._pending.get(id):
            pending.begin(self._loop.time() if running else inf)
            self._sweep_soon()

    def callers(self) -> list[Requester]:
        """Those who wait for an answer, oldest first."""
        return [pending.caller for pending in self._pending.values()]

    def former_callers(self) -> list[Requester]:
        """Those of cancelled requests, on which the server may work for one more timeout."""
        now = self._loop.time()
        self._abandoned = {id: each for id, each in self._abandoned.items() if each[1] > now}
        return [caller for caller, _ in self._abandoned.values()]

    def pause(self, paused: bool) -> None:
        self._paused = paused
        self._regulate()

    def received(self, data: bytes, related: RequestId | None = None) -> None:
        # JSON has line breaks only between tokens, where they would split a relayed message.
        data = data.replace(b"\r", b" ").replace(b"\n", b" ")
        try:
            if not data.isascii():
                data.decode()  # the decoder does not check what it passes through
            message = wire.decode_message(data)
        except wire.UNREADABLE:
            began = thread_time()
            if not self._received_unusual(data, related):
                self._pace.charge(len(data), began)
            return
        if self._is_answer(message):
            self._dispatch(message, data, related)
        else:
            began = thread_time()
            self._dispatch(message, data, related)
            self._pace.charge(len(data), began)

    def oversize(self, ends: bytes) -> None:
        fault = f"sent an answer larger than the limit of {wire.MAX_MESSAGE_BYTES >> 20} MiB"
        id = wire.salvage_id(ends)
        if pending := self._pending.pop(id or 0, None):
            self._fail(pending, fault)
        elif id is None and ends.startswith(b"{") and b'"result"' in ends:
            self.lost(fault)  # nothing says whose it was
        else:
            self._strayed(ends)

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

    def _regulate(self) -> None:
        if self._paused or self._pace.resting:
            self._transport.pause()
        else:
            self._transport.resume()

    def _is_answer(self, message: Message) -> bool:
        return message.method is None and message.id in self._pending and _is_mcp(message)

    def _dispatch(self, message: Message, data: bytes, related: RequestId | None) -> None:
        if not _is_mcp(message):
            self._strayed(data)
            return
        # What could just be decoded might not be encoded again, further down the stack.
        if (message.params or message.error) and wire.is_too_deep(
            [message.params, message.error], data
        ):
            words = f"server '{self.name}' sent an error nested deeper than {wire.MAX_NESTING}."
            message.params, message.error = None, message.error and {"message": words}
        if message.method is None:
            self._answered(message, data)
        elif message.method == "notifications/progress":
            params = message.params or {}
            token = params.get("progressToken")
            if isinstance(token, int) and (pending := self._pending.get(token)):
                renewed = min(self._loop.time() + pending.timeout, pending.limit)
                pending.deadline = max(pending.deadline, renewed)
                pending.caller.on_progress(params)
        elif not self.fault:
            pending = self._pending.get(related or 0)
            self._on_message(self, message, pending.caller if pending else None)

    def _answered(self, message: Message, data: bytes) -> None:
        pending = self._pending.get(message.id or 0)
        if pending is None:
            self._abandoned.pop(message.id or 0, None)
            is_late = isinstance(message.id, int) and 0 < message.id <= self._last_id
            if not is_late:
                self._strayed(data)
        elif message.error is not None:
            del self._pending[message.id or 0]
            error = ServerError.from_json(message.error)
            pending.caller.on_error(error)
        elif wire.is_object(message.result):
            del self._pending[message.id or 0]
            pending.caller.on_result(message.result)
        else:
            self.lost("replied with neither a result nor an error")

    def _received_unusual(self, data: bytes, related: RequestId | None) -> bool:
        """Gives whether it held an answer."""
        # A print with no line end runs into the answer that follows it.
        messages = wire.decode_loosely(data) or list(
            filter(self._is_answer, wire.decode_loosely(wire.after_text(data)))
        )
        answered = any(map(self._is_answer, messages))
        for message in messages:
            self._dispatch(message, data, related)
        if messages:
            return answered
        is_meant = data.lstrip().startswith(b'{"') and (b'"jsonrpc"' in data or _is_deep(data))
        if is_meant and wire.salvage_id(data) in self._pending:
            self.lost("replied with a message that cannot be read")
        elif data.strip():
            self._strayed(data)
        return False

    def _strayed(self, line: bytes) -> None:
        self._strayed_at = self._loop.time()
        self._chatter.write([line])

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
                pending.limit += _SWEEP_INTERVAL
            elif pending.deadline <= now and id in self._pending:
                self.cancel(id, "Timed out.")
                self._fail(pending, self._overdue(pending))
        if any(pending.deadline < inf for pending in self._pending.values()):
            self._sweep_soon()

    def _overdue(self, pending: _Pending) -> str:
        if pending.deadline >= pending.limit:
            return (
                f"reported progress for {MAX_EXTENSION:g} s past its call_timeout, with no answer"
            )
        reason = f"did not answer within {pending.timeout:g} s (call_timeout)"
        strayed = self._strayed_at >= pending.deadline - pending.timeout
        return f"{reason}, and wrote text that is not MCP" if strayed else reason


def _is_mcp(message: Message) -> bool:
    """A server may forget `jsonrpc`, and a log line in JSON may have an `id` or a `method`."""
    return bool(
        message.jsonrpc
        or wire.is_object(message.result)
        or (message.error and "code" in message.error and "message" in message.error)
        or (message.method and message.params is not None and "/" in message.method)
    )


def _is_deep(data: bytes) -> bool:
    return data.count(b"[") + data.count(b"{") > wire.MAX_NESTING
