"""One server under supervision: started under a deadline, kept current, restarted, ended."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from gatelist.config.servers import DEFAULT_START_TIMEOUT, ServerSpec
from gatelist.mcp import wire
from gatelist.mcp.catalog import Catalog, Listing, is_repeatable, offered_listings, read_catalog
from gatelist.mcp.child import ProcessTransport
from gatelist.mcp.connection import Connection, Requester
from gatelist.mcp.handshake import Greeting, Opening, greet
from gatelist.mcp.subscriptions import LIST_FILTERS, Subscriptions
from gatelist.mcp.transport import Transport
from gatelist.mcp.wire import Json, Message, RpcError, ServerError, TurnedAway
from gatelist.policy.errors import GatelistError

if TYPE_CHECKING:
    from gatelist.mcp.saved import SavedCatalog

# Nobody waits past a start_timeout, but a server that would be restarted gets this long to join.
LATE_START_LIMIT = 600.0
# These download a server at its first start. A command that runs it just once waits longer for it.
_FETCHERS = ("npx", "pnpx", "pnpm", "bunx", "deno", "uvx", "uv", "pipx", "docker", "podman")
_FETCH_TIMEOUT = 120.0
FIRST_RESTART_DELAY = 0.25
MAX_RESTART_DELAY = 30.0
# A server that has run this long starts its back-off afresh.
_STABLE_AFTER = 30.0
# Up to this delay a crashed server keeps its items listed, and calls wait for it.
_BRIEF_OUTAGE = 2.0
CATALOG_MAX_AGE = 5.0
# Between readings of lists that have changed. It doubles while the changes keep coming.
_FIRST_REFRESH_SPACING = 0.05
_MAX_REFRESH_SPACING = 1.0
# Between attempts at a list that did not come whole. It doubles.
_FIRST_LIST_RETRY = 1.0
_MAX_LIST_RETRY = 300.0
_CHANGES = {f"notifications/{kind}/list_changed": kind for kind in LIST_FILTERS}
# After a server has exited on a greeting. Some do, on a method that they do not know.
_NEXT_OPENING = {
    Opening.MODERN_FIRST: Opening.LEGACY_ONLY,
    Opening.LEGACY_FIRST: Opening.MODERN_FIRST,
}


class State(StrEnum):
    IDLE = "idle"  # a lazy server that no call has needed yet
    STARTING = "starting"
    RUNNING = "running"
    RESTARTING = "restarting"
    FAILED = "failed"
    STOPPED = "stopped"


_UNSETTLED = (State.STARTING, State.RESTARTING)


class Host(NamedTuple):
    """What a server needs of whoever runs it."""

    state_dir: Path
    restart: bool
    lazily: bool
    on_change: Callable[["Server"], None]
    on_message: Callable[["Server", Connection, Message, Requester | None], None] | None
    capabilities: Json = {}  # noqa: RUF012 - declared to the server as its client's
    legacy: bool = False  # whether that client is of the legacy era


class Server:
    """One that speaks both eras may do things, such as ask in mid-call, in only one of them.

    So a process is greeted in its client's era. A remote server is greeted in the modern era, and
    legacy clients' calls go to its twin: a second connection, in theirs.
    """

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
        self._opening = self._preferred_opening()
        self._twin: Server | None = None
        self._twin_offers: set[tuple[str, str]] = set()
        self._wanted = asyncio.Event()
        self._stopping = False
        self._saved = _saved_catalog(spec, host.state_dir)
        remembered = self._saved.read() if self._saved and host.lazily else None
        self._remembered = remembered is not None
        if remembered:
            self.state, (self.greeting, self.catalog) = State.IDLE, remembered
        self._task = asyncio.create_task(self._supervise(), name=f"server {spec.name}")

    @property
    def version(self) -> str:
        """The protocol revision in use."""
        return self.greeting.version

    @property
    def available(self) -> bool:
        """Whether it runs, or is listed from its saved catalog until it does."""
        return self.state is State.RUNNING or self._remembered

    @property
    def connections(self) -> list[Connection]:
        return [s.connection for s in (self, self._twin) if s and s.connection]

    def is_ready(self, legacy: bool) -> bool:
        """Whether a call from a client of that era can be sent now."""
        if self.connection is None:
            return False
        if not (legacy and self.connection.modern and self.spec.transport != "stdio"):
            return True
        return self._twin is not None and self._twin.state not in _UNSETTLED

    async def ready(self, legacy: bool = False) -> None:
        """Start what such a call needs, and wait until that runs or has failed."""
        self._want()
        await self.settled()
        if self.connection and not self.is_ready(legacy):
            spec = self.spec._replace(protocol="legacy", lazy=False)
            host = self._host._replace(on_change=self._twin_changed)
            self._twin = self._twin or Server(spec, host)
            await self._twin.settled()

    def for_legacy(self, method: str, params: Json) -> "Server":
        """Who takes a legacy client's call. What only the modern era offers stays there."""
        twin, name = self._twin, str(params.get("name"))
        if twin and twin.connection and (method, name) in self._twin_offers:
            return twin
        return self

    async def settled(self, after: Connection | None = None) -> None:
        """Wait until it runs, or has failed. `after` is a connection that has ended."""
        while self.state in _UNSETTLED or (after and self.connection is after):
            await self._changed.wait()

    async def current_within(self, seconds: float) -> None:
        """Wait, at most this long, until the changes that it has announced are in the catalog."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.outdated_since is not None:
                    await self._changed.wait()

    async def request(self, method: str, params: Json) -> Json:
        """One request, for a caller that has no input to give. Raises ServerError."""
        await self.ready()
        if method == "tools/call" and "_meta" not in params:
            params = {**params, "_meta": {"progressToken": 0}}  # progress puts off the timeout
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
        if uris:
            self._want()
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

    def _want(self) -> None:
        if self.state is State.IDLE:
            self.state = State.STARTING
            self._wanted.set()

    async def _supervise(self) -> None:
        if self._remembered:
            await self._wanted.wait()
        delay = FIRST_RESTART_DELAY
        while True:
            began = monotonic()
            ran = await self._run(may_retry=self.state is State.STARTING)
            if self.state is State.STARTING:  # it died of the greeting
                ran = await self._run()
            if ran and monotonic() - began > _STABLE_AFTER:
                delay = FIRST_RESTART_DELAY
            if not (ran and self._host.restart and delay <= _BRIEF_OUTAGE):
                self._enter(State.FAILED, self.error)
            if not self._host.restart:
                return
            await asyncio.sleep(delay)
            delay = min(delay * 2, MAX_RESTART_DELAY)

    async def _run(self, *, may_retry: bool = False) -> bool:
        """Run it once, until it ends. Gives whether it started."""
        transport: Transport | None = None
        connection: Connection | None = None
        greeted, limit = False, self._start_limit()
        late = asyncio.get_running_loop().call_later(self.spec.start_timeout, self._is_late, limit)
        try:
            spec = self.spec.expand(os.environ)
            transport = self._transport(spec)
            connection = Connection(self.name, transport, self._on_message)
            async with asyncio.timeout(limit):
                await transport.open(connection)
                capabilities = spec.usable(self._host.capabilities)
                greeting = await greet(connection, capabilities, self._opening, spec.start_timeout)
                self.greeting, greeted = greeting, True
                self._opening = Opening.MODERN_FIRST if connection.modern else Opening.LEGACY_ONLY
                await self._read_first_catalog(connection)
            late.cancel()
            await self._serve(connection)
            return True
        except Exception as error:  # noqa: BLE001 - one server's fault must stay its own
            died = bool(connection and connection.fault) and self.spec.transport == "stdio"
            other = _NEXT_OPENING.get(self._opening) if died and not greeted else None
            if not (died and greeted):
                self._opening = other or self._preferred_opening()
            if not (other and may_retry):
                # At once: nobody should have to wait while a hung process is ended.
                self._enter(State.FAILED, self._describe(error, limit))
            return False
        finally:
            late.cancel()
            twin, self._twin = self._twin, None
            self.connection = self._subscriptions = None
            if connection:
                connection.lost("was stopped")
            if transport:
                await asyncio.gather(transport.close(), *([twin.stop()] if twin else ()))

    def _preferred_opening(self) -> Opening:
        if self.spec.protocol == "legacy":
            return Opening.LEGACY_ONLY
        in_kind = self._host.legacy and self.spec.transport == "stdio"
        return Opening.LEGACY_FIRST if in_kind else Opening.MODERN_FIRST

    def _transport(self, spec: ServerSpec) -> Transport:
        if spec.transport == "stdio":
            return ProcessTransport(spec)
        from gatelist.mcp.remote import RemoteTransport

        return RemoteTransport(
            spec, self._host.state_dir, lambda *request: is_repeatable(self.catalog, *request)
        )

    def _start_limit(self) -> float:
        timeout = self.spec.start_timeout
        if self._host.restart and self.spec.transport == "stdio":
            return max(timeout, LATE_START_LIMIT)
        fetches = os.path.basename(self.spec.command) in _FETCHERS
        return _FETCH_TIMEOUT if fetches and timeout == DEFAULT_START_TIMEOUT else timeout

    def _is_late(self, limit: float) -> None:
        if self._host.restart and limit > self.spec.start_timeout:
            words = self._describe(TimeoutError(), self.spec.start_timeout)
            self._enter(State.FAILED, f"{words} It will join if it gets ready.")

    def _twin_changed(self, twin: "Server") -> None:
        if twin.state is State.FAILED and not twin.version:
            twin._task.cancel()  # the server has only the modern era
        elif twin is self._twin:
            offers = {("tools/call", tool["name"]) for tool in twin.catalog.tools}
            offers |= {("prompts/get", prompt["name"]) for prompt in twin.catalog.prompts}
            if self._twin_offers:  # it may announce a change only where the call came from
                self._outdated.update(LIST_FILTERS)
                self._wake.set()
            self._twin_offers = offers
            self._host.on_change(self)

    def _describe(self, error: Exception, waited: float) -> str:
        if isinstance(error, TimeoutError):
            return f"server '{self.name}' did not start within {waited:g} s (start_timeout)."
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
        delay, spacing = _FIRST_LIST_RETRY, _FIRST_REFRESH_SPACING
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
            await asyncio.sleep(spacing)
            again = self._wake.is_set()
            spacing = min(spacing * 2, _MAX_REFRESH_SPACING) if again else _FIRST_REFRESH_SPACING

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
        self.state, self.error, self._remembered = state, error, False
        if state is not State.RUNNING:
            self.connection = self.outdated_since = None
        if state in (State.FAILED, State.STOPPED):
            self.catalog = Catalog()
        self._tell(host=state is not State.STOPPED)

    def _tell(self, *, host: bool) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
        if host and self._saved and self.state is State.RUNNING:
            self._saved.write(self.greeting, self.catalog)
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


def _saved_catalog(spec: ServerSpec, state_dir: Path) -> "SavedCatalog | None":
    if not spec.lazy:
        return None
    from gatelist.mcp.saved import SavedCatalog

    return SavedCatalog(spec, state_dir)
