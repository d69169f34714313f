"""One agent's gateway: its servers, its policy, and what follows when either changes."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from functools import cached_property
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

from gatelist.catalog import alias_table, pins
from gatelist.catalog.requests import RequestBuilder
from gatelist.catalog.view import AgentView
from gatelist.config.servers import DEFAULT_START_TIMEOUT
from gatelist.gateway.inbox import Inbox
from gatelist.gateway.notifier import Notifier
from gatelist.gateway.offering import Offering
from gatelist.gateway.protocol.client import Client
from gatelist.gateway.protocol.exchange import SHUTTING_DOWN
from gatelist.gateway.protocol.revisions import EVERY_CAPABILITY
from gatelist.gateway.relay import Relay
from gatelist.gateway.request_state import MemoryStore, Retries, StateStore
from gatelist.gateway.telemetry import Telemetry
from gatelist.guard.guard import Guard
from gatelist.guard.stopping import cancelled_by, stop_on
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import Server, State
from gatelist.mcp.subscriptions import LIST_FILTERS
from gatelist.mcp.wire import Json, RpcError
from gatelist.policy.errors import GatelistError
from gatelist.project import Project
from gatelist.state.stops import POLL_INTERVAL, Stop, open_stops
from gatelist.tools.skill_tool import TOOL_NAME, SkillTool

# Once one server runs, clients wait this much longer for the rest, which may still join later.
STRAGGLER_GRACE = 5.0
# For one that has been given a start_timeout of its own. Many clients give up after 30 s.
LONG_STRAGGLER_GRACE = 20.0
# How long after a server announces a change a listing waits to include it.
_REFRESH_GRACE = 1.0

log = logging.getLogger("gatelist.gateway")


class RequiredMissing(GatelistError):
    """`on_missing: refuse`, and a required server does not run."""


class Gateway:
    """Shares no server, cache or notification with any other gateway.

    Sessions may be fed at once: their requests wait for `start`.
    """

    def __init__(
        self,
        project: Project,
        agent: str,
        channel: str | None = None,
        *,
        prefix: bool = True,
        surface: str = "gateway",
        states: StateStore | None = None,
        telemetry: Telemetry | None = None,
        latest: Callable[[], Project] | None = None,
        is_revoked: Callable[[str], bool] | None = None,
    ) -> None:
        self.project = project
        self.policy = project.policy(agent, channel)
        self.surface = surface
        self.retries = Retries(states or MemoryStore(), self.policy.agent, self.policy.channel)
        self.telemetry = telemetry
        self.notifier = Notifier(self.spawn)
        self.inbox = Inbox(self.notifier, self.spawn, self._redacted)
        self.serving = False
        self.pool = Pool(
            (),
            project.state_dir,
            self._on_server_change,
            restart=True,
            lazily=True,
            on_message=self.inbox.receive,
        )
        self._guards: WeakKeyDictionary[Client, Guard] = WeakKeyDictionary()
        self._latest, self._is_revoked = latest, is_revoked
        self.stop: Stop | None = None  # a person's, as last seen
        self._prefix = prefix
        self._lock = pins.read_lock(project.lock_file)
        self._skills = SkillTool(project, self.policy)
        self._offering: Offering | None = None
        self._refusal = ""
        self._begun = self._closed = self._paused = False
        self._decided = asyncio.Event()
        self._server_changed = asyncio.Event()
        self._reported: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def offering(self) -> Offering:
        if self._offering is None or not self.serving:
            raise RpcError(self._refusal or "The gateway has not started.")
        return self._offering

    @property
    def outdated(self) -> bool:
        """Whether a server has just announced a change that the offering does not have yet."""
        return bool(self._refreshing())

    def guard(self, client: Client) -> Guard:
        builder = self.offering.view.builder
        if (guard := self._guards.get(client)) is None:
            guard = Guard(
                builder,
                self.surface,
                client.conversation,
                latest=self._latest,
                holder=client.holder,
                is_revoked=self._is_revoked,
            )
            self._guards[client] = guard
            if self.telemetry:
                guard.observer = self.telemetry.count_decision
        guard.builder = builder
        return guard

    async def start(self, capabilities: Json = EVERY_CAPABILITY, *, legacy: bool = False) -> None:
        """Start the servers, as a client with `capabilities`, and serve. Raises RequiredMissing."""
        self.pool.declare(capabilities, legacy=legacy)
        self._begun = True
        if not self._refusal:
            self.pool.run_only(self.project.usable_servers(self.policy).values())
        await self._wait_for_servers()
        view = self._rebuild().view
        if view.missing and self.policy.on_missing == "refuse":
            patterns = ", ".join(f"'{pattern}'" for pattern in view.missing)
            self._refusal = (
                f"The gateway of agent '{self.policy.agent}' does not start, as no running server"
                f" matches its required {patterns} (on_missing: refuse)."
            )
            self._decided.set()
            raise RequiredMissing(self._refusal)
        self.serving = not self._refusal
        self._decided.set()
        self.spawn(self._end_stopped_calls())

    async def started(self) -> None:
        await self._decided.wait()
        if not self.serving:
            raise RpcError(self._refusal)

    async def current(self) -> None:
        """Wait, briefly, for the changes that servers have announced."""
        await asyncio.gather(*(server.current_within(left) for server, left in self._refreshing()))

    def update(self, project: Project) -> None:
        """Put a newly loaded project in force, in one step.

        Raises GatelistError, with nothing changed, for a broken lock file. If the agent or its
        channel is gone, the gateway serves nothing until a later project has it again.
        """
        if self._closed:
            return
        lock = pins.read_lock(project.lock_file)
        try:
            policy = project.policy(self.policy.agent, self.policy.channel)
        except GatelistError as error:
            self._withdraw(f"gatelist serves nothing, as the policy has changed: {error}")
            return
        self.project, self.policy, self._lock = project, policy, lock
        self._skills = SkillTool(project, policy)
        self._refusal = ""
        if self._begun:
            self.pool.run_only(project.usable_servers(policy).values())
            self._server_changed.set()
        if self._decided.is_set():
            returning, self.serving = not self.serving, True
            self._rebuild()
            if returning:
                self.notifier.lists_changed(LIST_FILTERS)

    def pause(self, paused: bool) -> None:
        """Take nothing from the servers while the client is not reading."""
        self._paused = paused
        for server in self.pool.servers:
            for connection in server.connections:
                connection.pause(paused)

    def spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        """A task that ends with the gateway."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        """End the servers. Calls that are still open get an error."""
        self.serving, self._closed, self.notifier.view = False, True, None
        self._refusal = self._refusal or SHUTTING_DOWN
        self._decided.set()
        await self.pool.close()
        for parked in list(self.retries.parked.values()):
            parked.cancel()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _wait_for_servers(self) -> None:
        first_ran = None
        while starting := [s for s in self.pool.servers if s.state is State.STARTING]:
            running = [s.name for s in self.pool.servers if s.available]
            patience = None
            if running and not self.policy.missing_servers(running):
                first_ran = first_ran or monotonic()
                slow = any(s.spec.start_timeout != DEFAULT_START_TIMEOUT for s in starting)
                grace = LONG_STRAGGLER_GRACE if slow else STRAGGLER_GRACE
                patience = first_ran + grace - monotonic()
            self._server_changed.clear()
            try:
                async with asyncio.timeout(patience):
                    await self._server_changed.wait()
            except TimeoutError:
                for server in starting:
                    log.warning(
                        "server '%s' is still starting, so it will join later.", server.name
                    )
                return

    async def _end_stopped_calls(self) -> None:
        stops = open_stops(self.project.state_dir)
        while True:
            await asyncio.sleep(POLL_INTERVAL)
            self.stop = await stop_on(stops, [self.policy.agent])
            for server in self.pool.servers if self.stop else ():
                for call in (each for one in server.connections for each in one.callers()):
                    if self.stop and isinstance(call, Relay):
                        call.abort(cancelled_by(self.stop))

    def _redacted(self, value: Json) -> Json:
        redactor = (self._offering.view.builder if self._offering else self._early).redactor
        return value if redactor is None else redactor.scrubbed(value)

    @cached_property
    def _early(self) -> RequestBuilder:
        """For what servers say before the gateway serves."""
        return RequestBuilder(self.project, self.policy)

    def _refreshing(self) -> list[tuple[Server, float]]:
        now = monotonic()
        return [
            (server, server.outdated_since + _REFRESH_GRACE - now)
            for server in self.pool.servers
            if server.outdated_since and now < server.outdated_since + _REFRESH_GRACE
        ]

    def _on_server_change(self, server: Server) -> None:
        self._server_changed.set()
        self.inbox.withdraw_orphans()
        if server.error:
            log.warning(
                "%s%s", server.error, " Restarting it." * (server.state is State.RESTARTING)
            )
        if self._paused:
            self.pause(True)
        if self.serving:
            self._rebuild()

    def _withdraw(self, reason: str) -> None:
        log.error("%s", reason)
        was_serving, self.serving, self._refusal = self.serving, False, reason
        self.notifier.view = None
        self.pool.run_only(())
        self._server_changed.set()
        if was_serving:
            self.notifier.lists_changed(LIST_FILTERS)

    def _rebuild(self) -> Offering:
        skills = [skill.name for skill in self._skills.skills]
        view = AgentView(
            self.project,
            self.policy,
            self.pool,
            prefix=self._prefix,
            own_tools=[TOOL_NAME] if skills else [],
            own_prompts=skills,
            lock=self._lock,
        )
        old, offering = self._offering, Offering(view, self._skills)
        self._offering, self.notifier.view = offering, None if self._refusal else view
        for guard in self._guards.values():
            guard.builder = view.builder  # for the calls that are waiting
        # Before any client can know an alias, so that the hook never misses one.
        self._save_aliases(offering)
        self._report(view)
        if old:
            self.notifier.lists_changed(offering.changed_since(old))
        return offering

    def _save_aliases(self, offering: Offering) -> None:
        name = f"{self.policy.agent}+{self.policy.channel or ''}{'' if self._prefix else '+bare'}"
        try:
            absent = offering.absent_servers()
            held = {key: change.new for key, change in offering.view.held.items()}
            alias_table.save(self.project.state_dir, name, offering.aliases(), absent, held)
        except OSError as error:
            log.warning(
                "The hook will deny this gateway's tools, as it cannot save them: %s", error
            )

    def _report(self, view: AgentView) -> None:
        """Log each problem once, for as long as it lasts."""
        problems = [warning for s in view.servers.values() for warning in s.catalog.warnings]
        problems += [
            f"{key} is held back until 'gatelist pin' is run:\n{change.diff()}"
            for key, change in view.held.items()
        ]
        if view.missing and (self.serving or self.policy.on_missing != "refuse"):
            problems.append(view.missing_notice)
        for problem in problems:
            if problem not in self._reported:
                log.warning("%s", problem)
        self._reported = set(problems)
