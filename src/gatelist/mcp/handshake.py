"""Finding the revision that a server speaks, and opening the conversation in it."""

import asyncio
from typing import NamedTuple

from gatelist.mcp import wire
from gatelist.mcp.connection import Connection
from gatelist.mcp.wire import Json, ServerError


class Greeting(NamedTuple):
    """What a server says of itself."""

    version: str = ""
    capabilities: Json = {}  # noqa: RUF012
    instructions: str = ""


async def greet(connection: Connection, capabilities: Json, patience: float | None) -> Greeting:
    """Probe for the modern revision, then fall back. With no `patience`, there is no probe.

    Silence is a legacy server that ignores the probe, or a modern one that is slow to start. So
    after `patience` seconds both greetings are under way, and the first to succeed counts.
    """
    envelope = {
        wire.VERSION_KEY: wire.MODERN_VERSION,
        wire.CLIENT_INFO_KEY: wire.IMPLEMENTATION,
        wire.CAPABILITIES_KEY: capabilities,
    }
    attempts: list[asyncio.Task[Greeting]] = []
    try:
        if patience is not None:
            attempts.append(asyncio.create_task(_discover(connection, envelope)))
            await asyncio.wait(attempts, timeout=patience)
        if not (attempts and _succeeded(attempts[0])):
            attempts.append(asyncio.create_task(_initialize(connection, capabilities)))
        while not any(map(_succeeded, attempts)):
            waiting = [attempt for attempt in attempts if not attempt.done()]
            if not waiting:
                return attempts[-1].result()  # raises the fallback's error
            await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        greeting = next(filter(_succeeded, attempts)).result()
    finally:
        for attempt in attempts:
            attempt.cancel()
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
