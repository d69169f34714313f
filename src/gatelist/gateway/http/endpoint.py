"""`/mcp`, as a bare ASGI app: it is on every call's path.

A request is checked in this order: where it comes from, who sends it, its size, its form. Only
then does it reach that agent's gateway. None of its headers goes any further.
"""

import asyncio
from collections import defaultdict
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from starlette.types import Receive, Scope, Send

from gatelist.gateway.http.clients import LegacySession, LegacySessions, serve_stateless
from gatelist.gateway.http.gateways import Gateways
from gatelist.gateway.http.headers import Headers, check_envelope, check_parameters, read_headers
from gatelist.gateway.http.identity import TRUST_FOR, Anyone, Bearers, Principal
from gatelist.gateway.http.messages import Bodies, Posted, legacy_status, modern_status, read_post
from gatelist.gateway.http.origins import Origins
from gatelist.gateway.http.refusal import HttpRefusal
from gatelist.gateway.http.stream import Account, Stream, send_json
from gatelist.gateway.protocol.client import MAX_REQUESTS_IN_FLIGHT
from gatelist.gateway.session import Session
from gatelist.gateway.telemetry import adopt_trace
from gatelist.mcp import wire
from gatelist.mcp.wire import RequestId, RpcError

_ATTEND_INTERVAL = 0.1
_IDLE_SWEEP_INTERVAL = 60.0
_LEGACY_HEADERS = {None, *(version.encode() for version in wire.LEGACY_VERSIONS)}


class _HttpCall(NamedTuple):
    identity: Principal
    headers: Headers
    receive: Receive
    send: Send

    @property
    def authorization(self) -> bytes:
        return self.headers.get(b"authorization", b"")


class Endpoint:
    """`challenge` is the WWW-Authenticate header of a 401."""

    def __init__(
        self, gateways: Gateways, callers: Anyone | Bearers, origins: Origins, challenge: bytes
    ) -> None:
        self._gateways = gateways
        self._callers = callers
        self._origins = origins
        self._challenge = challenge
        self._bodies = Bodies()
        self._sessions = LegacySessions()
        self._accounts: defaultdict[Principal, Account] = defaultdict(Account)
        self._open: dict[Stream, tuple[bytes, Session]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        id: RequestId | None = None
        try:
            headers = read_headers(scope["headers"])
            self._origins.check(headers.get(b"origin"), headers.get(b"host", b""))
            identity = await self._callers.identify(headers.get(b"authorization", b""))
            call = _HttpCall(identity, headers, receive, send)
            if scope["method"] == "POST":
                with self._bodies.holding() as grow:
                    posted = await read_post(headers, receive, grow)
                    id = None if posted.batch else posted.messages[0].id
                    await self._post(call, posted)
            else:
                await self._manage_session(call, scope["method"])
        except HttpRefusal as refusal:
            extra = {401: (b"www-authenticate", self._challenge), 405: (b"allow", b"POST")}
            more = [extra[refusal.status]] if refusal.status in extra else []
            await send_json(send, refusal.status, wire.error(id, refusal), more)

    async def keep_watch(self) -> None:
        """Look after the responses that stay open. Runs until cancelled."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._end_revoked())
            group.create_task(self._end_idle())
            while True:
                await asyncio.sleep(_ATTEND_INTERVAL)
                now = monotonic()
                for stream in self._open:
                    stream.attend(now)

    async def drain(self, seconds: float) -> None:
        """End the streams that only listen, and give calls this long to finish."""
        for _, session in list(self._open.values()):
            session.end_input()
        give_up = monotonic() + seconds
        while self._open and monotonic() < give_up:  # noqa: ASYNC110
            await asyncio.sleep(_ATTEND_INTERVAL)

    async def _post(self, call: _HttpCall, posted: Posted) -> None:
        # The body may have been long in coming, and the token revoked meanwhile.
        await self._callers.identify(call.authorization)
        for message in posted.messages if self._gateways.telemetry else ():
            adopt_trace(message, call.headers)
        first = posted.messages[0]
        meta = wire.object_at(first.params, "_meta")
        session_id = call.headers.get(b"mcp-session-id")
        legacy_header = call.headers.get(b"mcp-protocol-version") in _LEGACY_HEADERS
        version = meta.get(wire.VERSION_KEY)
        if first.method == "initialize" and version is None and posted.ids and not posted.batch:
            await self._initialize(call, posted)
        elif legacy_header and (
            version is None or (session_id and version in wire.LEGACY_VERSIONS)
        ):
            await self._post_legacy(call, posted, self._sessions.find(call.identity, session_id))
        elif posted.batch or first.method is None or (session_id and version is None):
            raise HttpRefusal(400, "This message is not one of that MCP-Protocol-Version.")
        elif first.id is None:
            await send_json(call.send, 202, b"")
        else:
            await check_envelope(first, meta, call.headers)
            await self._post_modern(call, posted)

    async def _post_modern(self, call: _HttpCall, posted: Posted) -> None:
        identity, message = call.identity, posted.messages[0]
        gateway = self._gateways.of(identity.agent, identity.channel, message)
        if message.method == "tools/call":
            if not gateway.serving:
                with suppress(RpcError):  # The session gives that as the answer.
                    await gateway.started()
                await self._callers.identify(call.authorization)
            if gateway.serving:
                await check_parameters(message.params or {}, call.headers, gateway.offering)
        stream = self._stream(call, posted.ids)
        session = serve_stateless(gateway, identity.holder, message, stream)
        await self._respond(call, stream, session)

    async def _initialize(self, call: _HttpCall, posted: Posted) -> None:
        identity = call.identity
        gateway = self._gateways.of(identity.agent, identity.channel, posted.messages[0])
        session = self._sessions.open(identity, gateway)
        try:
            await self._post_legacy(call, posted, session)
        finally:
            if session not in session.gateway.notifier.listeners:  # It failed, or was not awaited.
                self._sessions.close(identity, session)

    async def _post_legacy(self, call: _HttpCall, posted: Posted, session: LegacySession) -> None:
        if not posted.ids:
            for message in posted.messages:
                session.dispatch(message)
            await send_json(call.send, 202, b"")
            return
        stream = self._stream(call, posted.ids)
        stream.headers = [(b"mcp-session-id", session.id.encode())]
        session.post(posted.messages, stream, batch=posted.batch)
        await self._respond(call, stream, session)

    async def _manage_session(self, call: _HttpCall, method: str) -> None:
        session_id = call.headers.get(b"mcp-session-id")
        if method not in ("GET", "DELETE") or session_id is None:
            raise HttpRefusal(405, "Use POST. GET and DELETE are for a session, with its id.")
        session = self._sessions.find(call.identity, session_id)
        if method == "DELETE":
            self._sessions.close(call.identity, session)
            await send_json(call.send, 200, b"")
            return
        if not _accepts_events(call.headers):
            raise HttpRefusal(406, "GET gives text/event-stream.")
        stream = self._stream(call, ())
        session.listen(stream)
        await self._respond(call, stream, session)

    def _stream(self, call: _HttpCall, ids: tuple[RequestId, ...]) -> Stream:
        account = self._accounts[call.identity]
        if account.streams >= MAX_REQUESTS_IN_FLIGHT:
            limit = MAX_REQUESTS_IN_FLIGHT
            raise HttpRefusal(
                429, f"Too many requests in flight: the limit is {limit} for a token."
            )
        events = _accepts_events(call.headers)
        return Stream(call.receive, call.send, account, ids, events)

    async def _respond(self, call: _HttpCall, stream: Stream, session: Session) -> None:
        account = self._accounts[call.identity]
        account.streams += 1
        self._open[stream] = call.authorization, session
        try:
            await stream.respond(legacy_status if session.conversation else modern_status)
        finally:
            del self._open[stream]
            stream.on_abort = stream.on_disconnect = None  # or only the collector could free it
            account.streams -= 1
            if not account.streams:
                del self._accounts[call.identity]

    async def _end_revoked(self) -> None:
        while True:
            await asyncio.sleep(TRUST_FOR)
            in_use = {authorization for authorization, _ in self._open.values()}
            await asyncio.gather(*map(self._recheck, in_use))

    async def _recheck(self, authorization: bytes) -> None:
        try:
            await self._callers.identify(authorization)
        except HttpRefusal as refusal:
            # While tokens cannot be checked no call can start, so those under way may finish.
            if refusal.status != 503:
                for stream, (used, _) in list(self._open.items()):
                    if used == authorization:
                        stream.abort(str(refusal))

    async def _end_idle(self) -> None:
        while True:
            await asyncio.sleep(_IDLE_SWEEP_INTERVAL)
            self._sessions.close_idle()


def _accepts_events(headers: Headers) -> bool:
    accept = headers.get(b"accept", b"*/*")
    return b"text/event-stream" in accept or b"*/*" in accept
