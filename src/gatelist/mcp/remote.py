"""A server at a URL: Streamable HTTP of either era, or the older HTTP with SSE.

Messages pass as bytes, as on stdio, so fields that the SDK's types do not know survive. A request
that HTTP fails is answered here with an error. One that meets an ended session is reported as
turned away, for its caller to send on the next connection.

A stream that is cut is resumed where the legacy era allows that. The modern era has the request
sent anew instead, which is done only where running it twice does no harm.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2

from gatelist.config.servers import ServerSpec
from gatelist.mcp import wire
from gatelist.mcp.endpoint import (
    RemoteEndpoint,
    RemoteFault,
    RemoteLost,
    StreamCut,
    events,
    is_event_stream,
    read_body,
)
from gatelist.mcp.mirror import HeaderMirror
from gatelist.mcp.transport import Receiver
from gatelist.mcp.wire import Json, Message, RequestId, RpcError

_POST = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_GET = {"Accept": "text/event-stream", "Cache-Control": "no-store"}
# What a server of the SSE transport answers to a POST at the address of its stream.
_MAYBE_SSE = (400, 404, 405)
_RECONNECT_DELAY = 1.0
_MIN_RECONNECT_DELAY = 0.1
_FAREWELL_TIMEOUT = 2.0
_MAX_FAILED_RESUMES = 5
_SESSION_ENDED = "ended the session"

log = logging.getLogger("gatelist.servers")


class _RemoteStream:
    """How far a response has been read, across the reconnections that a legacy server may need."""

    def __init__(self, request: Message | None) -> None:
        self.request = request
        self.sent_as = request and request.id
        self.modern = wire.VERSION_KEY in wire.object_at(request and request.params, "_meta")
        self.answered = False
        self.last_event = ""
        self.retry = _RECONNECT_DELAY


class RemoteTransport:
    """`repeatable` says whether a request, by its method and parameters, may run twice."""

    def __init__(
        self, spec: ServerSpec, state_dir: Path, repeatable: Callable[[str, Json], bool]
    ) -> None:
        self.backlog = 0
        self._repeatable = repeatable
        self._spec = spec
        self._endpoint = RemoteEndpoint(spec, state_dir)
        self._mirror = HeaderMirror(spec.name)
        self._session: dict[str, str] = {}  # the headers that a legacy handshake settled
        self._sse_inbox: httpx2.URL | None = None  # where messages go, on the SSE transport
        self._tasks: set[asyncio.Task[None]] = set()
        self._requests: dict[RequestId, asyncio.Task[None]] = {}
        self._handshake: asyncio.Task[None] | None = None
        self._flowing = asyncio.Event()
        self._flowing.set()

    async def open(self, receiver: Receiver) -> None:
        self._receiver = receiver
        await self._endpoint.authenticate()
        if self._spec.transport == "sse":
            try:
                await self._open_sse()
            except RemoteFault as fault:
                raise RpcError(f"server '{self._spec.name}' {fault}.") from fault

    def send(self, data: bytes) -> None:
        message = _read(data)
        if message.method == "notifications/cancelled":
            id = (message.params or {}).get("requestId", "")
            if request := self._requests.get(id):
                request.cancel()
            if not self._session:
                return  # To a modern server, the closed stream says it.
        task = self._start(self._deliver(data, message, self._handshake))
        self.backlog += len(data)
        task.add_done_callback(lambda _: self._taken(len(data)))
        if message.method and (id := message.id) is not None:
            self._requests[id] = task
            task.add_done_callback(lambda _: self._requests.pop(id, None))
        elif message.method == "notifications/initialized":
            self._handshake = task

    def pause(self) -> None:
        self._flowing.clear()

    def resume(self) -> None:
        self._flowing.set()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if "Mcp-Session-Id" in self._session:
            with suppress(RemoteFault, TimeoutError):
                async with (
                    asyncio.timeout(_FAREWELL_TIMEOUT),
                    self._endpoint.open("DELETE", self._session),
                ):
                    pass
        await self._endpoint.close()

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._receiver.lost(str(error) if isinstance(error, RemoteFault) else f"hit {error!r}")

    def _taken(self, size: int) -> None:
        self.backlog -= size

    async def _deliver(
        self, data: bytes, message: Message, handshake: asyncio.Task[None] | None
    ) -> None:
        if handshake and not handshake.done():  # Separate POSTs could overtake it.
            await asyncio.wait([handshake])
        is_request = message.method is not None and message.id is not None
        try:
            if self._sse_inbox:
                await self._post_to_inbox(data, message)
            elif is_request:
                await self._request(data, message)
            else:
                await self._tell(data, message)
        except RemoteLost:
            raise
        except RemoteFault as fault:
            error = RpcError(f"server '{self._spec.name}' {fault}.")
            if is_request:
                self._receiver.received(wire.error(message.id, error))
            else:
                log.info("%s", error)

    async def _tell(self, data: bytes, message: Message) -> None:
        async with self._endpoint.open("POST", {**_POST, **self._session}, data) as response:
            await read_body(response)
            self._check(response)
        if message.method == "notifications/initialized":
            self._start(self._listen())

    async def _request(self, data: bytes, request: Message) -> None:
        stream, method, params = _RemoteStream(request), request.method or "", request.params or {}
        try:
            await self._post(data, request, stream)
        except StreamCut as cut:
            if stream.last_event and not stream.modern:
                await self._resume(stream)
            elif stream.modern and self._repeatable(method, params):
                stream.sent_as = f"{request.id}-again"
                await self._post(wire.request(stream.sent_as, method, params), request, stream)
            elif method == "tools/call":
                raise RemoteFault(f"{cut}. The call may have run, so it is not repeated") from cut
            else:
                raise

    async def _post(self, data: bytes, request: Message, stream: _RemoteStream) -> None:
        headers = self._session
        if stream.modern:
            headers = await self._mirror.headers(request.method or "", request.params or {})
        try:
            async with self._endpoint.open("POST", {**_POST, **headers}, data) as response:
                if request.method == "initialize" and "Mcp-Session-Id" in response.headers:
                    self._session["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
                if not response.is_success:
                    return await self._refused(response, data, request)
                await self._read(response, stream)
        except StreamCut:
            if not stream.answered:
                raise
        if not stream.answered:
            raise StreamCut("ended its response without an answer")
        return None

    async def _resume(self, stream: _RemoteStream) -> None:
        """A server may also close a stream on purpose, again and again, to be polled."""
        failures = 0
        while not stream.answered:
            await asyncio.sleep(stream.retry)
            position = stream.last_event
            try:
                async with self._endpoint.open("GET", self._resuming(stream)) as response:
                    self._check(response)
                    await self._read(response, stream)
            except StreamCut:
                failures = failures + 1 if stream.last_event == position else 0
                if failures >= _MAX_FAILED_RESUMES and not stream.answered:
                    raise

    async def _refused(self, response: httpx2.Response, data: bytes, request: Message) -> None:
        body = await read_body(response)
        refusal = _read(body)
        if request.method == "initialize" and response.status_code in _MAYBE_SSE:
            with suppress(RemoteFault):
                await self._open_sse()
            if self._sse_inbox:
                return await self._post_to_inbox(data, request)
        # Older SDKs say it with a 400. An error under the request's own id is about the request.
        if self._session_ended(response, b"" if refusal.id == request.id else body):
            self._receiver.turned_away(request.id or 0)
            self._start(self._end_session())
            return None
        if refusal.error is None:
            self._check(response)
        # A refusal at the HTTP layer often lacks the request's id.
        self._receiver.received(wire.error(request.id, RpcError.from_json(refusal.error or {})))
        return None

    async def _end_session(self) -> None:
        """The other requests under way get a moment to be turned away as well."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_RECONNECT_DELAY):
                while self._requests:
                    await asyncio.wait(self._requests.values())
        raise RemoteLost(_SESSION_ENDED)

    def _session_ended(self, response: httpx2.Response, words: bytes = b"") -> bool:
        status = response.status_code
        return "Mcp-Session-Id" in self._session and (
            status == 404 or (status == 400 and b"session" in words.lower())
        )

    def _check(self, response: httpx2.Response) -> None:
        if self._session_ended(response):
            raise RemoteLost(_SESSION_ENDED)
        if response.is_redirect:
            raise RemoteFault("redirects to another address. Put that address in its url")
        if not response.is_success:
            raise RemoteFault(f"answered HTTP {response.status_code} {response.reason_phrase}")

    def _resuming(self, stream: _RemoteStream) -> dict[str, str]:
        position = {"Last-Event-ID": stream.last_event} if stream.last_event else {}
        return {**_GET, **self._session, **position}

    async def _read(self, response: httpx2.Response, stream: _RemoteStream) -> None:
        if not is_event_stream(response):
            await self._flowing.wait()
            for data in _messages_in(await read_body(response)):
                await self._pass_on(data, stream)
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as patience:
                async for event in events(response):
                    stream.last_event = event.id or stream.last_event
                    if event.retry is not None:
                        stream.retry = max(event.retry / 1000, _MIN_RECONNECT_DELAY)
                    await self._flowing.wait()
                    if event.event == "message" and event.data:
                        await self._pass_on(event.data.encode(), stream)
                    if stream.answered and patience.when() is None:
                        # Reading on to the end lets the connection be used again.
                        patience.reschedule(asyncio.get_running_loop().time() + _FAREWELL_TIMEOUT)

    async def _pass_on(self, data: bytes, stream: _RemoteStream) -> None:
        request = stream.request
        if request is None:
            self._receiver.received(data)
            return
        if not data.lstrip().startswith((b"{", b"[", b"\xef\xbb\xbf")):
            raise RemoteFault("answered with something that is not MCP")
        message = _read(data)
        if message.method is None and message.id == stream.sent_as:
            stream.answered = True
            if message.id != request.id:
                data = wire.encode({**wire.decode_members(data), "id": request.id})
            if request.method == "initialize" and wire.is_object(message.result):
                version = wire.decode(message.result).get("protocolVersion")
                if version in wire.LEGACY_VERSIONS:
                    self._session["MCP-Protocol-Version"] = version
            elif request.method == "tools/list" and stream.modern:
                data = await self._mirror.read_listing(data)
        self._receiver.received(data, request.id)

    async def _listen(self) -> None:
        """A legacy server's messages that belong to no request. It need not offer this stream."""
        stream = _RemoteStream(None)
        offered = False
        while True:
            try:
                async with self._endpoint.open("GET", self._resuming(stream)) as response:
                    if response.is_success and is_event_stream(response):
                        offered = True
                        await self._read(response, stream)
                    elif not offered:
                        return
                    elif response.status_code in (400, 404):
                        await self._end_session()
            except RemoteLost:
                if offered:
                    raise
                return
            except RemoteFault as fault:
                log.info("server '%s' %s.", self._spec.name, fault)
            await asyncio.sleep(stream.retry)

    async def _open_sse(self) -> None:
        inbox: asyncio.Future[httpx2.URL] = asyncio.get_running_loop().create_future()
        self._start(self._read_sse(inbox))
        self._sse_inbox = await inbox
        self._session["MCP-Protocol-Version"] = wire.LEGACY_VERSIONS[-1]

    async def _read_sse(self, inbox: asyncio.Future[httpx2.URL]) -> None:
        try:
            async with self._endpoint.open("GET", _GET) as response:
                self._check(response)
                async for event in events(response):
                    await self._flowing.wait()
                    if event.event == "endpoint" and not inbox.done():
                        url = response.url.join(event.data)
                        if not self._endpoint.is_own(url):
                            raise RemoteLost("wants its messages sent to another host")
                        inbox.set_result(url)
                    elif event.event == "message" and event.data:
                        self._receiver.received(event.data.encode())
            raise RemoteLost("closed its stream")
        except RemoteFault as fault:
            if inbox.done():
                raise
            inbox.set_exception(fault)

    async def _post_to_inbox(self, data: bytes, message: Message) -> None:
        if message.method == "server/discover":  # Some old servers end the session over it.
            raise RemoteFault("uses the SSE transport, which has no modern revision")
        async with self._endpoint.open("POST", _POST, data, self._sse_inbox) as response:
            await read_body(response)
            self._check(response)


def _messages_in(body: bytes) -> list[bytes]:
    """Some servers put notifications ahead of the answer in a JSON body, one on each line."""
    first, _, rest = body.partition(b"\n")
    if rest.strip() and _read(first).method:
        return [line for line in body.split(b"\n") if line.strip()]
    return [body]


def _read(data: bytes) -> Message:
    """Empty if it cannot be read. The connection deals with such messages."""
    try:
        return wire.decode_message(data)
    except wire.UNREADABLE:
        return Message()
