"""One server under supervision: started under a deadline, kept current, restarted, ended."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from gatelist.config.servers import ServerSpec
from gatelist.mcp import wire
from gatelist.mcp.catalog import Catalog, Listing, offered_listings, read_catalog
from gatelist.mcp.child import ProcessTransport
from gatelist.mcp.connection import Connection, Requester
from gatelist.mcp.handshake import Greeting, greet
from gatelist.mcp.subscriptions import LIST_FILTERS, Subscriptions
from gatelist.mcp.transport import Transport
from gatelist.mcp.wire import Json, Message, RpcError, ServerError, TurnedAway
from gatelist.policy.errors import GatelistError

FIRST_RESTART_DELAY = 0.25
MAX_RESTART_DELAY = 30.0
# A server that has run this long starts its back-off afresh.
_STABLE_AFTER = 30.0
# Up to this delay a crashed server keeps its items listed, and calls wait for it.
_BRIEF_OUTAGE = 2.0
_PROBE_PATIENCE = 2.0
CATALOG_MAX_AGE = 5.0
_REFRESH_SPACING = 0.05
# Between attempts at a list that did not come whole. It doubles.
_FIRST_LIST_RETRY = 1.0
_MAX_LIST_RETRY = 300.0
_CHANGES = {f"notifications/{kind}/list_changed": kind for kind in LIST_FILTERS}


class State(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    RESTARTING = "restarting"
    FAILED = "failed"
    STOPPED = "stopped"


class Host(NamedTuple):
    """What a server needs of whoever runs it."""

    state_dir: Path
    restart: bool
    capabilities: Json  # declared to the server as its client's
    on_change: Callable[["Server"], None]
    on_message: Callable[["Server", Connection, Message, Requester | None], None] | None


class Server:
    def __init__(self, spec: ServerSpec, host: Host) -> None:
        self.spec = spec
        self.name = spec.name
        self.state = State.STARTING
        self.error = ""
        self.catalog = Catalog()
        self.greeting = Greeting()
        self.connection: Connection | None = None  # only while running
        # Since when a list is known to have changed without having been read again.
        self.outdated_since: float | None = None
        self._host = host
        self._subscriptions: Subscriptions | None = None
        self._watched: frozenset[str] = frozenset()
        self._outdated: set[str] = set()
        self._read_at = 0.0
        self._wake = asyncio.Event()
        self._changed = asyncio.Event()
        self._probe = True
        self._stopping = False
        self._task = asyncio.create_task(self._supervise(), name=f"server {spec.name}")

    @property
    def version(self) -> str:
        """The protocol revision in use."""
        return self.greeting.version

    async def settled(self, after: Connection | None = None) -> None:
        """Wait until it runs, or has failed. `after` is a connection that has ended."""
        while self.state in (State.STARTING, State.RESTARTING) or (
            after and self.connection is after
        ):
            await self._changed.wait()

    async def current_within(self, seconds: float) -> None:
        """Wait, at most this long, until the changes that it has announced are in the catalog."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.outdated_since is not None:
                    await self._changed.wait()

    async def request(self, method: str, params: Json) -> Json:
        """One request, for a caller that has no input to give. Raises ServerError."""
        await self.settled()
        connection, catalog = self.connection, self.catalog
        if connection is None:
            raise ServerError(self.error)
        try:
            result = await connection.request(method, params, self.spec.call_timeout)
        except TurnedAway:
            await self.settled(after=connection)
            if self.connection is None or self.catalog != catalog:  # the call was judged on it
                raise
            result = await self.connection.request(method, params, self.spec.call_timeout)
        if result.pop("resultType", "complete") != "complete":
            raise ServerError(f"server '{self.name}' asks for input that cannot be given here.")
        return result

    async def watch(self, uris: frozenset[str]) -> None:
        """Be subscribed to exactly these resources, after a restart too."""
        self._watched = uris
        if self._subscriptions and self.connection:
            await self._subscriptions.watch_resources(uris)

    def watch_logs(self, level: str) -> None:
        if self._subscriptions and self.connection:
            self._subscriptions.watch_logs(level)

    def revalidate(self) -> None:
        """Read again, in the background, the old lists whose changes it does not announce."""
        if self._subscriptions and monotonic() - self._read_at > CATALOG_MAX_AGE:
            self._read_at = monotonic()
            self._outdated |= {k for k in LIST_FILTERS if not self._subscriptions.announces(k)}
            self._wake.set()

    async def stop(self) -> None:
        if not self._stopping:
            self._stopping = True
            self._task.cancel()
        await asyncio.wait([self._task])
        self._enter(State.STOPPED, self.error or f"server '{self.name}' was stopped.")

    async def _supervise(self) -> None:
        delay = FIRST_RESTART_DELAY
        while True:
            began = monotonic()
            ran = await self._run()
            if self.state is State.STARTING:  # it died of the probe
                ran = await self._run()
            if ran and monotonic() - began > _STABLE_AFTER:
                delay = FIRST_RESTART_DELAY
            if not (ran and self._host.restart and delay <= _BRIEF_OUTAGE):
                self._enter(State.FAILED, self.error)
            if not self._host.restart:
                return
            await asyncio.sleep(delay)
            delay = min(delay * 2, MAX_RESTART_DELAY)

    async def _run(self) -> bool:
        """Run it once, until it ends. Gives whether it started."""
        probe = self._probe and self.spec.protocol != "legacy"
        transport: Transport | None = None
        connection: Connection | None = None
        greeted = False
        try:
            spec = self.spec.expand(os.environ)
            transport = _transport(spec, self._host.state_dir)
            connection = Connection(self.name, transport, self._on_message)
            async with asyncio.timeout(self.spec.start_timeout):
                await transport.open(connection)
                patience = min(_PROBE_PATIENCE, self.spec.start_timeout / 3) if probe else None
                capabilities = self.spec.usable(self._host.capabilities)
                self.greeting = await greet(connection, capabilities, patience)
                greeted = True
                self._probe = self.version == wire.MODERN_VERSION
                await self._read_first_catalog(connection)
            await self._serve(connection)
            return True
        except Exception as error:  # noqa: BLE001 - one server's fault must stay its own
            # Some legacy servers exit on a method that they do not know.
            died = bool(connection and connection.fault) and self.spec.transport == "stdio"
            blame_probe = probe and died and not greeted
            self._probe = not blame_probe
            if not (blame_probe and self.state is State.STARTING):
                # At once: nobody should have to wait while a hung process is ended.
                self._enter(State.FAILED, self._describe(error))
            return False
        finally:
            self.connection = self._subscriptions = None
            if connection:
                connection.lost("was stopped")
            if transport:
                await transport.close()

    def _describe(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            seconds = f"{self.spec.start_timeout:g}"
            return f"server '{self.name}' did not start within {seconds} s (start_timeout)."
        text = str(error) if isinstance(error, GatelistError) else repr(error)
        return text if f"'{self.name}'" in text else f"server '{self.name}' did not start: {text}"

    async def _read_first_catalog(self, connection: Connection) -> None:
        capabilities = self.greeting.capabilities
        self._subscriptions = Subscriptions(connection, capabilities)
        self._subscriptions.watch_lists()
        blank = Catalog(instructions=self.greeting.instructions)
        self.catalog = await self._read(connection, offered_listings(capabilities), blank)
        self._read_at = monotonic()

    async def _read(
        self, connection: Connection, listings: list[Listing], known: Catalog
    ) -> Catalog:
        return await read_catalog(connection, listings, known, self.spec.start_timeout / 5)

    async def _serve(self, connection: Connection) -> None:
        connection.serving = True
        self.connection = connection
        self._enter(State.RUNNING, "")
        upkeep = asyncio.create_task(self._keep_current(connection))
        try:
            await connection.ended.wait()
        finally:
            upkeep.cancel()
        self._enter(State.RESTARTING if self._host.restart else State.FAILED, connection.fault)

    async def _keep_current(self, connection: Connection) -> None:
        await self.watch(self._watched)
        delay = _FIRST_LIST_RETRY
        while True:
            if not self.catalog.unfinished:
                delay = _FIRST_LIST_RETRY
            try:
                async with asyncio.timeout(delay if self.catalog.unfinished else None):
                    await self._wake.wait()
            except TimeoutError:
                self._outdated.update(listing.capability for listing in self.catalog.unfinished)
                delay = min(delay * 2, _MAX_LIST_RETRY)
            self._wake.clear()
            await self._refresh(connection)
            await asyncio.sleep(_REFRESH_SPACING)

    async def _refresh(self, connection: Connection) -> None:
        kinds, self._outdated = self._outdated, set()
        offered = offered_listings(self.greeting.capabilities)
        listings = [listing for listing in offered if listing.capability in kinds]
        before = self.catalog
        try:
            async with asyncio.timeout(self.spec.start_timeout):
                self.catalog = await self._read(connection, listings, before)
        except (ServerError, TimeoutError):
            self.catalog = before._replace(unfinished=before.unfinished.union(listings))
        if not self._outdated:
            self.outdated_since = None
        self._tell(host=self.catalog != before)

    def _enter(self, state: State, error: str) -> None:
        if (state, error) == (self.state, self.error):
            return
        self.state, self.error = state, error
        if state is not State.RUNNING:
            self.connection = self.outdated_since = None
        if state in (State.FAILED, State.STOPPED):
            self.catalog = Catalog()
        self._tell(host=state is not State.STOPPED)

    def _tell(self, *, host: bool) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
        if host:
            self._host.on_change(self)

    def _on_message(
        self, connection: Connection, message: Message, caller: Requester | None
    ) -> None:
        method, params = message.method or "", message.params or {}
        if method in _CHANGES:
            self._outdated.add(_CHANGES[method])
            self.outdated_since = self.outdated_since or monotonic()
            self._wake.set()
        elif method == "ping" and message.id is not None:
            connection.post(wire.result(message.id, {}))
        elif self._subscriptions and method == "notifications/subscriptions/acknowledged":
            meta = wire.object_at(params, "_meta")
            self._subscriptions.acknowledged(meta.get(wire.SUBSCRIPTION_KEY))
        elif self._subscriptions and connection.envelope and method == "notifications/cancelled":
            self._subscriptions.torn_down(params.get("requestId"))
        elif self._host.on_message:
            self._host.on_message(self, connection, message, caller)
        elif message.id is not None:
            refusal = RpcError(f"{method} is not available here.", wire.METHOD_NOT_FOUND)
            connection.post(wire.error(message.id, refusal))


def _transport(spec: ServerSpec, state_dir: Path) -> Transport:
    if spec.transport == "stdio":
        return ProcessTransport(spec)
    from gatelist.mcp.remote import RemoteTransport

    return RemoteTransport(spec, state_dir)
