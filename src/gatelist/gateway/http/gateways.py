"""A gateway for each agent and channel that calls, each with servers of its own."""

import asyncio
import hashlib
import logging
from pathlib import Path

from gatelist.gateway.gateway import Gateway, RequiredMissing
from gatelist.gateway.http.identity import JWT_HOLDER
from gatelist.gateway.http.refusal import HttpRefusal
from gatelist.gateway.protocol.exchange import SHUTTING_DOWN
from gatelist.gateway.protocol.revisions import for_any_client
from gatelist.gateway.telemetry import Telemetry
from gatelist.mcp.wire import Message
from gatelist.policy.errors import GatelistError
from gatelist.project import Project
from gatelist.reloading import Reloader
from gatelist.state.database import open_database, retries
from gatelist.state.tokens import Tokens

# How long a gateway that refused to start goes on refusing before a request tries it again.
_REFUSAL_LIFETIME = 5.0

log = logging.getLogger("gatelist.http")


class SharedStates:
    """Request state in the database, so that a retry may reach any replica."""

    def __init__(self, state_dir: Path) -> None:
        self._database = open_database(state_dir)

    async def put(self, token: str, record: bytes, lifetime: float) -> None:
        now = self._database.now()
        insert = retries.insert().values(
            digest=_digest(token), state=record, expires=now + lifetime
        )
        for statement in (retries.delete().where(retries.c.expires <= now), insert):
            await asyncio.to_thread(self._database.run, statement)

    async def take(self, token: str) -> bytes | None:
        live = retries.c.expires > self._database.now()
        take = retries.delete().where(retries.c.digest == _digest(token), live)
        rows = await asyncio.to_thread(self._database.run, take.returning(retries.c.state))
        return bytes(rows[0].state) if rows else None


class Gateways:
    def __init__(self, reloader: Reloader, *, prefix: bool, telemetry: Telemetry | None) -> None:
        self._project, self._latest = reloader.project, reloader.latest
        self._prefix = prefix
        self.telemetry = telemetry
        self._states = SharedStates(self._project.state_dir)
        self._running: dict[tuple[str, str | None], Gateway] = {}
        self._starts: set[asyncio.Task[None]] = set()
        self._closed = False

    def of(self, agent: str, channel: str | None, request: Message | None = None) -> Gateway:
        """Started at its first request, whose era its servers take. Raises HttpRefusal."""
        return self._running.get((agent, channel)) or self._create(
            agent, channel, request or Message()
        )

    def update(self, project: Project) -> None:
        for gateway in self._running.values():
            gateway.update(project)
        self._project = project

    async def close(self) -> None:
        self._closed = True
        for start in self._starts:
            start.cancel()
        await asyncio.gather(*(gateway.close() for gateway in self._running.values()))

    def _create(self, agent: str, channel: str | None, first: Message) -> Gateway:
        if self._closed:
            raise HttpRefusal(503, SHUTTING_DOWN)
        if agent not in self._project.agent_ids:
            raise HttpRefusal(403, f"The policy has no agent '{agent}'.")
        try:
            gateway = Gateway(
                self._project,
                agent,
                channel,
                prefix=self._prefix,
                surface="http",
                states=self._states,
                telemetry=self.telemetry,
                latest=self._latest,
                is_revoked=self._is_revoked,
            )
        except GatelistError as error:
            raise HttpRefusal(403, str(error)) from error
        self._running[agent, channel] = gateway
        start = asyncio.create_task(self._start(gateway, first))
        self._starts.add(start)
        start.add_done_callback(self._starts.discard)
        return gateway

    def _is_revoked(self, holder: str) -> bool:
        """A JWT cannot be revoked, and with `--agent` there is no token."""
        is_token = holder and not holder.startswith(JWT_HOLDER)
        return bool(is_token) and not Tokens(self._project.state_dir).is_live(holder)

    async def _start(self, gateway: Gateway, first: Message) -> None:
        try:
            capabilities = for_any_client(first.params or {})
            await gateway.start(capabilities, legacy=first.method == "initialize")
        except RequiredMissing as refusal:
            log.error("%s", refusal)
            await asyncio.sleep(_REFUSAL_LIFETIME)
        except Exception:
            log.exception("The gateway of agent '%s' did not start.", gateway.policy.agent)
        else:
            return
        if not gateway.serving:
            await gateway.close()
            del self._running[gateway.policy.agent, gateway.policy.channel]


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
