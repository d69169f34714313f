"""Finding the revision that a server speaks, and opening the conversation in it."""

import asyncio
from enum import Enum
from typing import NamedTuple

from gatelist.mcp import wire
from gatelist.mcp.connection import Connection
from gatelist.mcp.wire import Json, ServerError

_PROBE_PATIENCE = 2.0


class Greeting(NamedTuple):
    """What a server says of itself."""

    version: str = ""
    capabilities: Json = {}  # noqa: RUF012
    instructions: str = ""


class Opening(Enum):
    """The greetings to try. Where a server speaks both eras, the first settles which is used."""

    MODERN_FIRST = ("server/discover", "initialize")
    LEGACY_FIRST = ("initialize", "server/discover")
    LEGACY_ONLY = ("initialize",)


async def greet(
    connection: Connection, capabilities: Json, opening: Opening, timeout: float
) -> Greeting:
    """Silence is a server that ignores a greeting of the other era, or one that is slow to start.

    So after a part of the `timeout` both are under way, and the first to succeed counts.
    """
    envelope = {
        wire.VERSION_KEY: wire.MODERN_VERSION,
        wire.CLIENT_INFO_KEY: wire.IMPLEMENTATION,
        wire.CAPABILITIES_KEY: capabilities,
    }
    # Only legacy servers are known to keep silent, and some exit on what they do not know.
    patience = min(_PROBE_PATIENCE, timeout / 3) if opening is Opening.MODERN_FIRST else timeout / 2
    attempts: list[asyncio.Task[Greeting]] = []
    try:
        for method in opening.value:
            if attempts:
                await asyncio.wait(attempts, timeout=patience)
            if not any(map(_succeeded, attempts)):
                legacy = method == "initialize"
                attempt = (
                    _initialize(connection, capabilities)
                    if legacy
                    else _discover(connection, envelope)
                )
                attempts.append(asyncio.create_task(attempt))
        while not any(map(_succeeded, attempts)):
            waiting = [task for task in attempts if not task.done()]
            if not waiting:
                fallback: int = opening.value.index("initialize")
                return attempts[fallback].result()  # raises its error
            await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        greeting = next(filter(_succeeded, attempts)).result()
    finally:
        for task in attempts:
            task.cancel()
        await asyncio.gather(*attempts, return_exceptions=True)
    if greeting.version == wire.MODERN_VERSION:
        connection.envelope = envelope
    else:
        connection.post(wire.notification("notifications/initialized"))
    return greeting


def _succeeded(attempt: "asyncio.Task[Greeting]") -> bool:
    return attempt.done() and attempt.exception() is None


async def _discover(connection: Connection, envelope: Json) -> Greeting:
    result = await connection.request("server/discover", {"_meta": envelope})
    versions = result.get("supportedVersions")
    if not isinstance(versions, list) or wire.MODERN_VERSION not in versions:
        raise ServerError(f"server '{connection.name}' does not speak {wire.MODERN_VERSION}.")
    return _greeting(wire.MODERN_VERSION, result)


async def _initialize(connection: Connection, capabilities: Json) -> Greeting:
    params = {
        "protocolVersion": wire.LEGACY_VERSIONS[0],
        "capabilities": capabilities,
        "clientInfo": wire.IMPLEMENTATION,
    }
    result = await connection.request("initialize", params)
    version = result.get("protocolVersion")
    if version not in wire.LEGACY_VERSIONS:
        raise ServerError(f"server '{connection.name}' speaks an unknown revision, {version!r}.")
    return _greeting(version, result)


def _greeting(version: str, result: Json) -> Greeting:
    instructions = result.get("instructions")
    return Greeting(
        version,
        wire.object_at(result, "capabilities"),
        instructions if isinstance(instructions, str) else "",
    )
