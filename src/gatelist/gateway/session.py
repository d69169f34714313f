"""One client's messages, in and out. Nothing here knows how they travel."""

import asyncio
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from gatelist.gateway import methods
from gatelist.gateway.exchange import Exchange
from gatelist.guard.guard import Guard
from gatelist.mcp import wire
from gatelist.mcp.wire import Json, Message, RequestId, RpcError

if TYPE_CHECKING:
    from gatelist.gateway.gateway import Gateway
    from gatelist.gateway.notifier import Listener

# Takes a message, the id of the client's request that it belongs to, and whether it is the answer.
# It must not block. A batch's answer is one message that belongs to no one request.
Sink = Callable[[bytes, RequestId | None, bool], None]


class Session:
    """A stdio client, a legacy HTTP session, or a single `stateless` request.

    Sessions with one `owner` are one person's: they share request state, and a server's question
    about any of their calls may be put to them.
    """

    def __init__(
        self, gateway: "Gateway", sink: Sink, *, owner: str = "", stateless: bool = False
    ) -> None:
        self.gateway = gateway
        self.sink = sink
        self.owner = owner
        self.conversation = None if stateless else os.urandom(8).hex()
        # What `initialize` and `logging/setLevel` settle for a legacy client.
        self.version = ""
        self.capabilities: Json = {}
        self.log_level: str | None = None
        self.listener: Listener | None = None
        self.initialized = asyncio.Event()
        self.requests: dict[RequestId, Exchange] = {}
        self._guard: Guard | None = None
        self._batches: dict[RequestId, _Batch] = {}
        self._questions: dict[RequestId, asyncio.Future[Message | None]] = {}
        self._last_question = 0
        self.input_ended = False

    @property
    def guard(self) -> Guard:
        """Under the policy that is in force now."""
        gateway = self.gateway
        if self._guard is None or self._guard.policy is not gateway.policy:
            self._guard = Guard(gateway.project, gateway.policy, gateway.surface, self.conversation)
            if gateway.telemetry:
                self._guard.observer = gateway.telemetry.count_decision
        return self._guard

    def receive(self, data: bytes) -> None:
        """One message, or a batch, as JSON. Never raises: a fault is answered."""
        try:
            message = parse(data)
        except RpcError as fault:
            if data.lstrip().startswith(b"[") and self.version:
                self._receive_batch(data)
            elif data.strip():
                self.refuse(data, fault)
        else:
            self.dispatch(message)

    def refuse(self, data: bytes, fault: RpcError) -> None:
        """Answer what cannot be taken as a message."""
        id = wire.salvage_id(data)
        self.sink(wire.error(id, fault), id, True)

    def dispatch(self, message: Message) -> None:
        """One message that came from `parse`."""
        if message.method is None:
            question = self._questions.get(message.id or 0)
            if question and not question.done():
                question.set_result(message)
        elif message.id is None:
            self._notified(message.method, message.params or {})
        elif message.id in self.requests:
            fault = RpcError("That id is in use by a request in flight.", wire.INVALID_REQUEST)
            self.sink(wire.error(message.id, fault), message.id, True)
        else:
            self._requested(Exchange(self, message.id, message.method, message.params or {}))

    def finish(self, id: RequestId, response: bytes | None) -> None:
        """A request has its answer, or was cancelled."""
        del self.requests[id]
        if self._batches and (batch := self._batches.pop(id, None)):
            batch.add(response)
        elif response is not None:
            self.sink(response, id, True)

    async def ask(self, method: str, params: Json, related: RequestId | None) -> Json:
        """Send a legacy client a request. Raises RpcError if it gives no result."""
        if self.input_ended:
            raise RpcError("The client has gone.")
        self._last_question += 1
        id = f"gatelist-{self._last_question}"
        future = self._questions[id] = asyncio.get_running_loop().create_future()
        self.sink(wire.request(id, method, params), self._open(related), False)
        try:
            response = await future
        except asyncio.CancelledError:
            cancelled = wire.notification("notifications/cancelled", {"requestId": id})
            self.sink(cancelled, self._open(related), False)
            raise
        finally:
            del self._questions[id]
        if response is None:
            raise RpcError("The client has gone.")
        if response.error is not None or not wire.is_object(response.result):
            raise RpcError.from_json(response.error or {"message": "The client gave no result."})
        try:
            result: Json = wire.decode(response.result)
        except wire.UNREADABLE as error:
            raise RpcError(f"The client's result cannot be read: {error}") from error
        return result

    def end_input(self) -> None:
        """The client will send no more, so nothing may wait for it. Its calls go on."""
        self.input_ended = True
        for question in self._questions.values():
            if not question.done():
                question.set_result(None)
        self.gateway.notifier.end(self)

    def close(self) -> None:
        """Cancel all that the client has under way."""
        for request in list(self.requests.values()):
            request.cancel()
        self.end_input()

    def _open(self, id: RequestId | None) -> RequestId | None:
        return id if id in self.requests else None

    def _requested(self, request: Exchange) -> None:
        self.requests[request.id] = request
        try:
            if self.gateway.telemetry:
                self.gateway.telemetry.follow(request)
            request.open_envelope()
            methods.handle(request)
        except Exception as error:  # noqa: BLE001
            request.crashed(error)

    def _notified(self, method: str, params: Json) -> None:
        if method == "notifications/cancelled":
            id = params.get("requestId")
            if isinstance(id, int | str) and (request := self.requests.get(id)):
                request.cancel()
        elif method == "notifications/initialized":
            self.initialized.set()
        elif method == "notifications/roots/list_changed" and self.gateway.sole_client is self:
            for server in self.gateway.pool.servers:
                if server.spec.roots and server.connection and server.connection.envelope is None:
                    server.connection.post(wire.notification(method))

    def _receive_batch(self, data: bytes) -> None:
        try:
            messages = [parse(bytes(part)) for part in wire.decode_batch(data)]
        except (RpcError, *wire.UNREADABLE):
            messages = []
        ids = [m.id for m in messages if m.method is not None and m.id is not None]
        if not messages or len(set(ids) - self.requests.keys()) < len(ids):
            fault = RpcError("A batch is a list of valid messages.", wire.INVALID_REQUEST)
            self.sink(wire.error(None, fault), None, True)
            return
        self._batches.update(dict.fromkeys(ids, _Batch(len(ids), self.sink)))
        for message in messages:
            self.dispatch(message)


class _Batch:
    """Revision 2025-03-26 lets a client send a list of requests, which gets a list of answers."""

    def __init__(self, size: int, sink: Sink) -> None:
        self._waiting = size
        self._sink = sink
        self._responses: list[bytes] = []

    def add(self, response: bytes | None) -> None:
        self._waiting -= 1
        if response is not None:
            self._responses.append(response)
        if self._responses and not self._waiting:
            self._sink(b"[%s]" % b",".join(self._responses), None, True)


def parse(data: bytes) -> Message:
    """Raises RpcError. Of a repeated key only the last survives, for the policy and the server."""
    try:
        message = wire.decode_message(data)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        code = wire.INVALID_REQUEST if isinstance(error, wire.WrongShape) else wire.PARSE_ERROR
        raise RpcError(f"Not a JSON-RPC message: {error}", code) from None
    if message.method is None and not (message.result or message.error is not None):
        raise RpcError("A message needs a method, a result or an error.", wire.INVALID_REQUEST)
    if wire.is_too_deep(message.params, data):
        raise _too_deep()
    return message


def _too_deep() -> RpcError:
    return RpcError(
        f"The message is nested deeper than {wire.MAX_NESTING} levels.", wire.INVALID_REQUEST
    )
