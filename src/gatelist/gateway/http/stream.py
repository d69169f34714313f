"""One HTTP response. It is plain JSON if the answer comes first, and else a stream of events."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from time import monotonic

from starlette.types import Receive, Send

from gatelist.mcp import wire
from gatelist.mcp.wire import RequestId, RpcError

# A reader that falls this far behind loses its stream. Many share each server, so one of them
# cannot be allowed to hold the server up, as the only client of a stdio gateway can.
MAX_UNREAD_PER_STREAM = 8 * 1024 * 1024
MAX_UNREAD_PER_HOLDER = 256 * 1024 * 1024
STALL_TIMEOUT = 30.0
KEEP_ALIVE = 15.0

Headers = Sequence[tuple[bytes, bytes]]

_CHUNK = 512 * 1024
_JSON = (b"content-type", b"application/json")
_EVENTS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


class Account:
    """What one token has open."""

    __slots__ = ("streams", "unread")

    def __init__(self) -> None:
        self.streams = 0
        self.unread = 0


class Stream:
    """`ids` are the requests that it answers; a legacy session's GET has none."""

    def __init__(
        self, receive: Receive, send: Send, account: Account, ids: Sequence[RequestId], events: bool
    ) -> None:
        self.ids = ids
        self.events = events
        self.headers: Headers = ()
        self.answer: bytes | None = None
        self.ended = False
        # Called when the client has closed the connection, and when we give up on the client.
        self.on_disconnect: Callable[[], None] | None = None
        self.on_abort: Callable[[], None] | None = None
        self._receive = receive
        self._send = send
        self._account = account
        self._queue: deque[bytes] = deque()
        self._queued = 0
        self._quiet_since = monotonic()
        self._waiter: asyncio.Future[None] | None = None
        self._watcher: asyncio.Task[None] | None = None

    def tell(self, message: bytes) -> None:
        """A message ahead of the answer."""
        if self._queued > MAX_UNREAD_PER_STREAM or self._account.unread > MAX_UNREAD_PER_HOLDER:
            self.abort("The client reads too slowly.")
        elif self.events:
            self._enqueue(_event(message))

    def end(self, answer: bytes | None) -> None:
        if self.ended:
            return
        if answer and len(answer) > _CHUNK and self._account.unread > MAX_UNREAD_PER_HOLDER:
            self.abort("The call ran, but too many answers are unread for this one to be kept.")
            return
        self.ended, self.answer = True, answer
        self._account.unread += len(answer or b"")
        self._wake()

    def abort(self, reason: str) -> None:
        """Stop the work, and answer with an error."""
        if self.ended:
            return
        self._drop_queue()
        errors = [wire.error(id, RpcError(reason)) for id in self.ids]
        self.end(errors[0] if len(errors) == 1 else as_batch(errors))
        if self.on_abort:
            self.on_abort()

    def attend(self, now: float) -> None:
        """For a stream that is not over at once. A quick call is spared a task and a timer."""
        if self._watcher is None:
            self._watcher = asyncio.create_task(self._watch())
        if self.events and not self._queue and now - self._quiet_since > KEEP_ALIVE:
            self.keep_alive()

    def keep_alive(self) -> None:
        self._enqueue(b":\n\n")

    async def respond(self, status_of: Callable[[bytes], int]) -> None:
        try:
            if not (self._queue or self.ended):
                await self._changed()
            if self._queue or (self.answer is None and self.events):
                await self._respond_with_events()
            elif self.answer is None:
                await send_json(self._send, 202, b"", self.headers)
            else:
                await send_json(self._send, status_of(self.answer), self.answer, self.headers)
        except TimeoutError:
            self.abort("The client has stopped reading.")
        finally:
            self.ended = True
            self._drop_queue()
            self._account.unread -= len(self.answer or b"")
            if self._watcher:
                self._watcher.cancel()

    async def _respond_with_events(self) -> None:
        headers = [*_EVENTS, *self.headers]
        await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        while self._queue or not self.ended:
            if self._queue:
                events = b"".join(self._queue)
                self._drop_queue()
                await _send_body(self._send, events, more=True)
            else:
                await self._changed()
        await _send_body(self._send, _event(self.answer) if self.answer else b"", more=False)

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        if not self.ended:
            self.end(None)
            if self.on_disconnect:
                self.on_disconnect()

    def _enqueue(self, data: bytes) -> None:
        if not self.ended:
            self._queue.append(data)
            self._queued += len(data)
            self._account.unread += len(data)
            self._quiet_since = monotonic()
            self._wake()

    def _drop_queue(self) -> None:
        self._queue.clear()
        self._account.unread -= self._queued
        self._queued = 0

    def _changed(self) -> "asyncio.Future[None]":
        self._waiter = asyncio.get_running_loop().create_future()
        return self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


def as_batch(answers: Sequence[bytes]) -> bytes | None:
    return b"[%s]" % b",".join(answers) if answers else None


async def send_json(send: Send, status: int, body: bytes, headers: Headers = ()) -> None:
    headers = [(b"content-length", b"%d" % len(body)), *headers]
    if body:
        headers.append(_JSON)
    await send({"type": "http.response.start", "status": status, "headers": headers})
    if len(body) <= _CHUNK:
        await send({"type": "http.response.body", "body": body})
    else:
        await _send_body(send, body, more=False)


async def _send_body(send: Send, body: bytes, *, more: bool) -> None:
    """In pieces, so that what is unread stays ours to count and to drop. Raises TimeoutError."""
    for start in range(0, len(body) or 1, _CHUNK):
        end = start + _CHUNK
        piece = {"body": body[start:end], "more_body": more or end < len(body)}
        async with asyncio.timeout(STALL_TIMEOUT):
            await send({"type": "http.response.body", **piece})


def _event(message: bytes) -> bytes:
    return b"event: message\ndata: %s\n\n" % message
