"""The gateway's sessions, with their messages routed to HTTP responses."""

import secrets
from collections import deque
from collections.abc import Sequence
from time import monotonic

from gatelist.gateway.gateway import Gateway
from gatelist.gateway.http.identity import Principal
from gatelist.gateway.http.refusal import HttpRefusal
from gatelist.gateway.http.stream import Stream, as_batch
from gatelist.gateway.session import Session
from gatelist.mcp.wire import Message, RequestId

MAX_SESSIONS_PER_HOLDER = 1000
IDLE_TIMEOUT = 24 * 3600.0
# What is kept for a client that has no GET stream open: the newest few small notifications.
_MAX_HELD = 32
_MAX_HELD_BYTES = 4096


def serve_stateless(gateway: Gateway, holder: str, message: Message, stream: Stream) -> Session:
    """A modern request. To close the connection is to cancel it."""

    def sink(data: bytes, related: RequestId | None, final: bool) -> None:
        if final:
            stream.end(data)
        else:
            stream.tell(data)

    session = Session(gateway, sink, owner=holder, stateless=True)
    stream.on_disconnect = stream.on_abort = session.close
    session.dispatch(message)
    return session


class LegacySession(Session):
    """Its calls outlive a dropped connection: a legacy client cancels with a notification."""

    def __init__(self, gateway: Gateway, holder: str) -> None:
        super().__init__(gateway, self._route)
        self.holder = holder
        self.id = secrets.token_urlsafe(32)
        self.used_at = monotonic()
        self._streams: dict[RequestId, Stream] = {}
        self._batch_answers: dict[Stream, list[bytes]] = {}
        self._side_stream: Stream | None = None
        self._held: deque[bytes] = deque(maxlen=_MAX_HELD)

    @property
    def busy(self) -> bool:
        return bool(self.requests or (self._side_stream and not self._side_stream.ended))

    def post(self, messages: Sequence[Message], stream: Stream, *, batch: bool) -> None:
        if len(set(stream.ids).difference(self.requests)) < len(stream.ids):
            raise HttpRefusal(400, "That id is in use by a request in flight.")
        self._streams.update(dict.fromkeys(stream.ids, stream))
        if batch:
            self._batch_answers[stream] = []
        stream.on_abort = lambda: self._cancel(stream.ids)
        for message in messages:
            self.dispatch(message)

    def listen(self, stream: Stream) -> None:
        """Take a GET stream. It replaces the last one, which may be dead without our knowing."""
        if self._side_stream:
            self._side_stream.end(None)
        self._side_stream = stream
        stream.keep_alive()  # so that the client gets its headers now
        while self._held:
            stream.tell(self._held.popleft())

    def finish(self, id: RequestId, response: bytes | None) -> None:
        super().finish(id, None)
        stream = self._streams.pop(id)
        answers = self._batch_answers.get(stream) if self._batch_answers else None
        if answers is None:
            stream.end(response)
            return
        answers += [response] if response else []
        if not any(self._streams.get(other) is stream for other in stream.ids):
            stream.end(as_batch(self._batch_answers.pop(stream)))

    def end_input(self) -> None:
        super().end_input()
        if self._side_stream:
            self._side_stream.end(None)

    def _cancel(self, ids: Sequence[RequestId]) -> None:
        for id in ids:
            if request := self.requests.get(id):
                request.cancel()

    def _route(self, data: bytes, related: RequestId | None, final: bool) -> None:
        """All but the answers, which `finish` takes."""
        stream = self._side_stream if related is None else self._streams.get(related)
        if stream and not stream.events:
            stream = self._side_stream
        if stream and not stream.ended:
            stream.tell(data)
        elif related is None and len(data) <= _MAX_HELD_BYTES and data not in self._held:
            self._held.append(data)


class LegacySessions:
    """A session is found only by the identity that opened it."""

    def __init__(self) -> None:
        self._sessions: dict[Principal, dict[str, LegacySession]] = {}

    def open(self, identity: Principal, gateway: Gateway) -> LegacySession:
        own = self._sessions.setdefault(identity, {})
        if len(own) >= MAX_SESSIONS_PER_HOLDER:
            # Many clients never say that they have left.
            idle = [session for session in own.values() if not session.busy]
            if not idle:
                raise HttpRefusal(
                    429, f"Too many sessions: the limit is {MAX_SESSIONS_PER_HOLDER}."
                )
            self.close(identity, min(idle, key=lambda session: session.used_at))
        session = LegacySession(gateway, identity.holder)
        self._sessions.setdefault(identity, {})[session.id] = session
        return session

    def find(self, identity: Principal, id: bytes | None) -> LegacySession:
        if id is None:
            raise HttpRefusal(
                400, "Begin with initialize, and then send its Mcp-Session-Id header."
            )
        session = self._sessions.get(identity, {}).get(id.decode("latin-1"))
        if session is None:
            raise HttpRefusal(404, "There is no such session here. Begin again with initialize.")
        session.used_at = monotonic()
        return session

    def close(self, identity: Principal, session: LegacySession) -> None:
        own = self._sessions.get(identity, {})
        own.pop(session.id, None)
        if not own:
            self._sessions.pop(identity, None)
        session.close()

    def close_idle(self) -> None:
        for identity, own in list(self._sessions.items()):
            for session in list(own.values()):
                if session.busy:
                    session.used_at = monotonic()
                elif monotonic() - session.used_at > IDLE_TIMEOUT:
                    self.close(identity, session)
