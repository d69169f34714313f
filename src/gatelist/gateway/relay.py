"""An allowed call on its way to a server and back, with the input that the server asks for.

A legacy server asks with requests of its own, and a modern one with an `input_required` result.
Either is put to the client in the way of the client's revision.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec import Raw

from gatelist.gateway.parking import Parking
from gatelist.gateway.protocol import revisions
from gatelist.gateway.protocol.exchange import Exchange
from gatelist.gateway.request_state import INPUT_TIMEOUT, Parked, Retries, RetryState
from gatelist.gateway.targets import Target, tool_error
from gatelist.guard.guard import Guard, withheld
from gatelist.mcp import wire
from gatelist.mcp.wire import Json, RpcError, ServerError, TurnedAway
from gatelist.policy.errors import GatelistError

MAX_INPUT_ROUNDS = 32
# The pause before a retry for which the server wants no input, only time.
_POLL_DELAY = 0.25


class Relay:
    """`recheck` raises RpcError if the call may no longer be sent."""

    __slots__ = (
        "_guard", "_id", "_parking", "_recheck", "_resent", "_retries", "_rounds", "_state",
        "_target", "asking", "connection", "request", "server",
    )  # fmt: skip

    def __init__(
        self,
        request: Exchange,
        target: Target,
        recheck: Callable[[], object],
        guard: Guard,
        retries: Retries,
        state: RetryState | None,
    ) -> None:
        server = target.server
        if server and not request.modern:
            server = server.for_legacy(request.method, target.params)
        if server is None or server.connection is None:
            raise RpcError("The server stopped before the call could be sent.")
        self.request = request
        self.server = server
        self.connection = server.connection
        self.asking = 0
        self._target, self._recheck, self._guard = target, recheck, guard
        self._retries, self._state = retries, state
        self._id = 0
        self._rounds = 0
        self._resent = False
        self._parking: Parking | None = None

    @property
    def parked(self) -> bool:
        return self.request.done and self._parking is not None

    @property
    def _capabilities(self) -> Json:
        return self.server.spec.usable(self.request.capabilities)

    def send(self, answers: object, upstream_state: str | None) -> None:
        request, params = self.request, self._target.params
        if self.connection.modern:
            meta = {
                **params.get("_meta", {}),
                wire.CAPABILITIES_KEY: revisions.relayable(self._capabilities),
            }
            # A legacy client gets log messages without asking for them.
            if level := request.log_level or (None if request.modern else "info"):
                meta[wire.LOG_LEVEL_KEY] = level
            params = {**params, "_meta": meta}
            if answers is not None:
                params["inputResponses"] = answers
            if upstream_state is not None:
                params["requestState"] = upstream_state
        elif request.log_level:
            self.server.watch_logs(request.log_level)
        self._id = self.connection.send(request.method, params, self, self.server.spec.call_timeout)
        request.on_cancel = self.cancel

    def cancel(self) -> None:
        self.connection.cancel(self._id)
        if self._parking:
            self._parking.close()

    def abort(self, reason: str) -> None:
        self.cancel()
        if self.request.method == "tools/call":
            self.request.reply(tool_error(reason))
        else:
            self.request.fail(RpcError(reason))

    def on_progress(self, params: Json) -> None:
        token = wire.object_at(self.request.params, "_meta").get("progressToken")
        if token is not None:
            with suppress(GatelistError):
                params = {**self._guard.redacted(params), "progressToken": token}
                self.request.notify("notifications/progress", params)

    def on_error(self, error: ServerError) -> None:
        if self._parking and self._parking.holds(partial(self.on_error, error)):
            return
        if isinstance(error, TurnedAway) and not self._resent:
            self._resent = True
            self.request.spawn(self._resend(error))
            return
        if error.code == wire.URL_ELICITATION_REQUIRED:
            visits = revisions.visits_in(error)
            if not self.request.modern:
                self.request.client.await_visits(self.server.name, visits)
            elif visits and revisions.may_visit(self.request.method, self.request.params):
                self.request.spawn(self._gather_input(revisions.visits_as_input(visits)))
                return
        revisions.recode(error, self.request.method, self.connection.modern, self.request.modern)
        try:
            self.request.fail(RpcError.from_json(self._guard.redacted(error.to_json())))
        except GatelistError as failure:
            self.request.fail(RpcError(withheld(failure)))

    def on_result(self, result: Raw) -> None:
        if self._parking and self._parking.holds(partial(self.on_result, result)):
            return
        try:
            self._deliver(result)
        except wire.UNREADABLE as error:
            self.request.fail(RpcError(f"server '{self.server.name}' sent a bad result: {error}"))
        except Exception as error:  # noqa: BLE001
            self.request.crashed(error)

    async def ask(self, method: str, params: Json) -> Json:
        """A legacy server's own request, for the client of this call. Raises RpcError."""
        request = self.request
        revisions.require_capability(self._capabilities, method, params)
        if request.modern and request.method not in revisions.RETRIABLE:
            raise RpcError(f"The client cannot be asked during {request.method}.")
        if params.get("mode") == "url" and not request.modern:
            request.client.await_visits(self.server.name, [params])
        self.asking += 1
        self.connection.reset_deadline(self._id, running=False)
        try:
            if not request.modern:
                return await request.ask(method, params)
            call = Parked(self.resume, self.cancel)
            self._parking = self._parking or Parking(call, self._retries, self._state)
            return await self._parking.ask(request, method, params)
        finally:
            self.asking -= 1
            self.connection.reset_deadline(self._id, running=not self.asking)

    def resume(self, retry: Exchange) -> None:
        """Go on under the retry that brings a modern client's answers."""
        assert self._parking is not None
        self.request = retry
        retry.on_cancel = self.cancel
        self._parking.resume(retry)

    async def _resend(self, error: TurnedAway) -> None:
        await self.server.settled(after=self.connection)
        if self.server.connection is None:
            raise error
        self._recheck()  # the new session may offer other definitions
        self.connection = self.server.connection
        self.send(None, None)

    def _deliver(self, raw: Raw) -> None:
        request, target, guard = self.request, self._target, self._guard
        from_modern = self.connection.modern
        is_read = target.trim or guard.builder.redactor or _hooked(guard, target)
        if is_read or request.version < revisions.ALL_CONTENT_SINCE:
            result: Json = wire.decode(raw)
        elif from_modern or request.modern:
            result = wire.decode_members(raw)  # the bulk of it stays unparsed
        else:
            request.answer(wire.result(request.id, raw))
            return
        kind = wire.parsed(result.get("resultType", "complete")) if from_modern else "complete"
        if kind == "input_required" and request.method in revisions.RETRIABLE:
            request.spawn(self._gather_input(_redacted_but_for_state(guard, wire.decode(raw))))
        elif kind == "complete":
            result = revisions.result_for(request.version, result, from_modern)
            conclude(guard, request, target, target.trim(result) if target.trim else result)
        else:
            raise RpcError(f"server '{self.server.name}' sent a result of unknown type {kind!r}.")

    async def _gather_input(self, result: Json) -> None:
        request = self.request
        questions = {
            name: (str(wire.object_at(each).get("method")), wire.object_at(each, "params"))
            for name, each in wire.object_at(result, "inputRequests").items()
        }
        for method, params in questions.values():
            revisions.require_capability(self._capabilities, method, params)
        upstream = result.get("requestState")
        upstream = upstream if isinstance(upstream, str) else None
        if request.modern:
            result["_meta"] = wire.object_at(result, "_meta")
            approvers = self._state.approvers if self._state else {}
            state = RetryState(approvers=approvers, upstream=upstream, counted=True)
            await self._retries.require_input(request, result, state)
            return
        self._rounds += 1
        if self._rounds > MAX_INPUT_ROUNDS:
            raise RpcError(f"server '{self.server.name}' asked for input {self._rounds} times.")
        answers = {}
        try:
            async with asyncio.timeout(INPUT_TIMEOUT):
                for name, (method, params) in questions.items():
                    params = revisions.input_for_legacy(params)
                    answers[name] = await request.ask(method, params)
        except TimeoutError:
            raise RpcError(f"The client gave no input within {INPUT_TIMEOUT:g} s.") from None
        if not questions:
            await asyncio.sleep(_POLL_DELAY)
        self._recheck()
        self.send(answers or None, upstream)


def conclude(guard: Guard, request: Exchange, target: Target, result: Json) -> None:
    """Answer a call that has run, without its secrets, once its `after_tool` hooks have run."""
    cacheable = request.method in revisions.CACHEABLE
    try:
        result = guard.redacted(result)
    except GatelistError as error:
        raise RpcError(withheld(error)) from error

    async def after_hooks() -> None:
        for each in target.requests:
            await guard.after(each.key, each.arguments, parsed)
        request.reply(result, cacheable=cacheable)

    if _hooked(guard, target):
        parsed = {name: wire.parsed(value) for name, value in result.items()}
        request.spawn(after_hooks())
    else:
        request.reply(result, cacheable=cacheable)


def _redacted_but_for_state(guard: Guard, result: Json) -> Json:
    """The server's own state goes back to it as it is, and no client sees it."""
    return {**guard.redacted(result), "requestState": result.get("requestState")}


def _hooked(guard: Guard, target: Target) -> bool:
    for each in target.requests:  # noqa: SIM110 - `any` costs a generator on every call
        if guard.has_after_hooks(each.key):
            return True
    return False
