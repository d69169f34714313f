"""What is known of a client, how it is reached, and how its messages are read."""

import asyncio
import os
from collections import deque
from collections.abc import Callable, Iterable

from gatelist.mcp import wire
from gatelist.mcp.wire import Json, Message, RequestId, RpcError

MAX_REQUESTS_IN_FLIGHT = 1024
_MAX_VISITS = 64

# Takes a message, the id of the client's request that it belongs to, and whether it is the answer.
# It must not block. A batch's answer is one message that belongs to no one request.
Sink = Callable[[bytes, RequestId | None, bool], None]


class Client:
    """A stdio client, a legacy HTTP session, or a single `stateless` request.

    Clients with one `owner` are one person's: they share request state, and a server's question
    about any of their calls may be put to them.
    """

    def __init__(self, sink: Sink, owner: str, stateless: bool) -> None:
        self.sink, self.owner = sink, owner
        self.holder = owner  # of the token that it came with
        self.conversation = None if stateless else os.urandom(8).hex()
        # What `initialize` and `logging/setLevel` settle for a legacy client.
        self.version = ""
        self.capabilities: Json = {}
        self.log_level: str | None = None
        self.initialized = asyncio.Event()
        self.input_ended = asyncio.Event()
        # The URL elicitations whose end it is to hear of, each by its server and its id.
        self.visits: deque[tuple[str, str]] = deque(maxlen=_MAX_VISITS)
        self._questions: dict[RequestId, asyncio.Future[Message | None]] = {}
        self._last_question = 0

    def send(self, data: bytes) -> None:
        self.sink(data, None, False)

    def await_visits(self, server: str, elicitations: Iterable[Json]) -> None:
        self.visits.extend((server, str(each.get("elicitationId"))[:200]) for each in elicitations)

    async def ask(self, method: str, params: Json, send: Callable[[bytes], None]) -> Json:
        """Send a legacy client a request. Raises RpcError if it gives no result."""
        if self.input_ended.is_set():
            raise RpcError("The client has gone.")
        self._last_question += 1
        id = f"gatelist-{self._last_question}"
        future = self._questions[id] = asyncio.get_running_loop().create_future()
        send(wire.request(id, method, params))
        try:
            response = await future
        except asyncio.CancelledError:
            send(wire.notification("notifications/cancelled", {"requestId": id}))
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

    def answered(self, response: Message) -> None:
        if (question := self._questions.get(response.id or 0)) and not question.done():
            question.set_result(response)

    def end_input(self) -> None:
        """The client will send no more, so nothing may wait for it. Its calls go on."""
        self.input_ended.set()
        for question in self._questions.values():
            if not question.done():
                question.set_result(None)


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


def parse_batch(data: bytes) -> list[Message]:
    """Raises RpcError."""
    try:
        parts = wire.decode_batch(data)
    except wire.UNREADABLE as error:
        raise RpcError(f"Not a JSON-RPC batch: {error}", wire.PARSE_ERROR) from None
    if not 0 < len(parts) <= MAX_REQUESTS_IN_FLIGHT:
        message = f"A batch has from 1 to {MAX_REQUESTS_IN_FLIGHT} messages."
        raise RpcError(message, wire.INVALID_REQUEST)
    return [parse(bytes(part)) for part in parts]


def _too_deep() -> RpcError:
    return RpcError(
        f"The message is nested deeper than {wire.MAX_NESTING} levels.", wire.INVALID_REQUEST
    )
