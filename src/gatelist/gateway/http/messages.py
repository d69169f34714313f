"""From a POST's body to messages, and from an answer to its status."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from starlette.types import Receive

from gatelist.gateway.http.headers import Headers
from gatelist.gateway.http.refusal import HEADER_MISMATCH, HttpRefusal
from gatelist.gateway.protocol.client import parse, parse_batch
from gatelist.mcp import wire
from gatelist.mcp.wire import Message, RequestId, RpcError

BODY_TIMEOUT = 60.0
MAX_HELD_BYTES = 2 * wire.MAX_MESSAGE_BYTES
_SMALL_BYTES = 64 * 1024

_STATUS = {
    wire.METHOD_NOT_FOUND: 404,
    wire.MISSING_CAPABILITY: 400,
    wire.UNSUPPORTED_VERSION: 400,
    HEADER_MISMATCH: 400,
}
_MAX_ERROR_BYTES = 64 * 1024


class Posted(NamedTuple):
    messages: list[Message]
    ids: tuple[RequestId, ...]  # of those that are requests
    batch: bool


class Bodies:
    """The large bodies that are in memory. A small one is always taken."""

    def __init__(self) -> None:
        self._held = 0

    @contextmanager
    def holding(self) -> Iterator[Callable[[int], None]]:
        """Gives what to call with one body's size, each time that it grows."""
        own = 0

        def grow(size: int) -> None:
            nonlocal own
            _check_size(size)
            if size > max(own, _SMALL_BYTES):
                if self._held - own + size > MAX_HELD_BYTES:
                    limit = f"the limit for all is {MAX_HELD_BYTES >> 20} MiB"
                    raise HttpRefusal(503, f"Too many large messages at once: {limit}. Try again.")
                self._held, own = self._held - own + size, size

        try:
            yield grow
        finally:
            self._held -= own


async def read_post(headers: Headers, receive: Receive, grow: Callable[[int], None]) -> Posted:
    """Raises HttpRefusal."""
    # A web page can send other types without the browser asking us first.
    if not headers.get(b"content-type", b"").lower().startswith(b"application/json"):
        raise HttpRefusal(415, "Send Content-Type: application/json.")
    grow(int(headers.get(b"content-length", 0)))
    body = (await _read_body(receive, grow)).removeprefix(b"\xef\xbb\xbf").lstrip()
    batch = body.startswith(b"[")
    try:
        messages = parse_batch(body) if batch else [parse(body)]
    except RpcError as fault:
        raise HttpRefusal(400, str(fault), fault.code) from fault
    ids = [each.id for each in messages if each.method is not None and each.id is not None]
    return Posted(messages, tuple(ids), batch)


def modern_status(answer: bytes) -> int:
    if len(answer) > _MAX_ERROR_BYTES or b'"error"' not in answer:
        return 200
    error = wire.decode_message(answer).error
    return _STATUS.get(error["code"], 200) if error else 200


def legacy_status(answer: bytes) -> int:
    """To a legacy client, any other status is a fault of the transport."""
    return 200


async def _read_body(receive: Receive, grow: Callable[[int], None]) -> bytes:
    chunks, size, more = [], 0, True
    try:
        async with asyncio.timeout(BODY_TIMEOUT):
            while more:
                event = await receive()
                if event["type"] != "http.request":
                    raise HttpRefusal(400, "The body was cut short.")
                chunks.append(event.get("body", b""))
                size += len(chunks[-1])
                grow(size)
                more = event.get("more_body", False)
    except TimeoutError:
        raise HttpRefusal(408, f"The body did not arrive within {BODY_TIMEOUT:g} s.") from None
    return b"".join(chunks)


def _check_size(size: int) -> None:
    if size > wire.MAX_MESSAGE_BYTES:
        limit = wire.MAX_MESSAGE_BYTES >> 20
        raise HttpRefusal(413, f"The message is larger than the limit of {limit} MiB.")
