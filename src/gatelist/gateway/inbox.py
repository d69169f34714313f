"""What servers send unasked: each message goes to the client that it is about, or to none."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from gatelist.gateway.notifier import Notifier
from gatelist.gateway.protocol.client import Client
from gatelist.gateway.protocol.exchange import Spawn
from gatelist.gateway.protocol.revisions import require_capability
from gatelist.gateway.relay import Relay
from gatelist.gateway.request_state import INPUT_TIMEOUT
from gatelist.mcp import wire
from gatelist.mcp.connection import Connection, Requester
from gatelist.mcp.server import Server
from gatelist.mcp.wire import Json, Message, RequestId, RpcError
from gatelist.policy.errors import GatelistError

MAX_QUESTIONS = 1024


class Inbox:
    def __init__(self, notifier: Notifier, spawn: Spawn, redacted: Callable[[Json], Json]) -> None:
        self._redacted = redacted
        # Where there is just one client, it gets what servers send outside any call.
        self.sole_client: Client | None = None
        self._notifier, self._spawn = notifier, spawn
        self._questions: dict[tuple[Connection, RequestId], asyncio.Task[None]] = {}

    def receive(
        self, server: Server, connection: Connection, message: Message, caller: Requester | None
    ) -> None:
        """A notification of an unknown kind is dropped: nothing says what it is about."""
        method, params = message.method or "", message.params or {}
        try:
            params = self._redacted(params)
        except GatelistError as error:
            if message.id is not None:
                connection.post(wire.error(message.id, RpcError(f"It cannot be relayed: {error}")))
            return
        if message.id is not None:
            ask = partial(self._ask, server, method, params, _about(connection, caller))
            self._requested(connection, message.id, ask)
        elif method == "notifications/resources/updated":
            self._notifier.resource_updated(server, params)
        elif method == "notifications/message":
            self._logged(params, _about(connection, caller))
        elif method == "notifications/elicitation/complete":
            self._visited(server, method, params)
        elif method == "notifications/cancelled":
            id = params.get("requestId")
            if isinstance(id, int | str) and (task := self._questions.get((connection, id))):
                task.cancel()

    def withdraw_orphans(self) -> None:
        """Take back the questions of servers that have gone."""
        for (connection, _), task in self._questions.items():
            if connection.fault:
                task.cancel()

    def _requested(
        self, connection: Connection, id: RequestId, ask: Callable[[], Awaitable[Json]]
    ) -> None:
        key = (connection, id)
        if len(self._questions) >= MAX_QUESTIONS or key in self._questions:
            connection.post(wire.error(id, RpcError("Too many requests wait for the client.")))
            return

        async def answer() -> None:
            try:
                async with asyncio.timeout(INPUT_TIMEOUT):
                    connection.post(wire.result(id, await ask()))
            except TimeoutError:
                connection.post(wire.error(id, RpcError("The client did not answer in time.")))
            except RpcError as error:
                connection.post(wire.error(id, error))

        self._questions[key] = self._spawn(answer())
        self._questions[key].add_done_callback(lambda _: self._questions.pop(key))

    async def _ask(self, server: Server, method: str, params: Json, calls: list[Relay]) -> Json:
        if calls:
            return await min(calls, key=lambda call: call.asking).ask(method, params)
        client = self.sole_client
        if client is None or not client.version:
            raise RpcError("gatelist cannot tell which client this request is for.")
        require_capability(server.spec.usable(client.capabilities), method, params)
        await client.initialized.wait()
        return await client.ask(method, params, client.send)

    def _logged(self, params: Json, calls: list[Relay]) -> None:
        if params.get("level") not in wire.LOG_LEVELS:
            return
        severity = wire.LOG_LEVELS.index(params["level"])
        for call in calls:
            request = call.request
            wanted = request.log_level if request.modern else request.client.log_level or "debug"
            if wanted and severity >= wire.LOG_LEVELS.index(wanted) and not request.done:
                request.notify("notifications/message", params)
                return
        client = self.sole_client
        if client and severity >= wire.LOG_LEVELS.index(client.log_level or "debug"):
            _tell_legacy_client(client, "notifications/message", params)

    def _visited(self, server: Server, method: str, params: Json) -> None:
        """It is for the client that was sent there, whose call has often ended by now."""
        visit = server.name, str(params.get("elicitationId"))[:200]
        clients = {listener.client for listener in self._notifier.listeners.values()}
        sent: list[Client | None] = [each for each in clients if visit in each.visits]
        for client in sent or [self.sole_client]:
            _tell_legacy_client(client, method, params)


def _tell_legacy_client(client: Client | None, method: str, params: Json) -> None:
    if client and client.initialized.is_set():
        client.send(wire.notification(method, params))


def _about(connection: Connection, caller: Requester | None) -> list[Relay]:
    """The calls that a message may be about, newest first.

    On stdio a server does not say. Then it may be any call in flight, provided that they are all
    one client's: nobody is shown what may be meant for someone else.
    """
    if isinstance(caller, Relay):
        return [caller]
    calls = [call for call in reversed(connection.callers()) if isinstance(call, Relay)]
    # A server may go on with a call that was cancelled, and ask about that one.
    former = [call for call in connection.former_callers() if isinstance(call, Relay)]
    # Where nobody has a token, a client that never came back for its call must not block the rest.
    calls = [call for call in calls if call.request.client.owner or not call.parked] or calls
    former = [call for call in former if call.request.client.owner or not call.parked]
    clients = {call.request.client.owner or call.request.client for call in (*calls, *former)}
    return calls if len(clients) == 1 else []
