"""What the gateway remembers between a modern client's request and its retry.

The client holds only a random token, which works once, for a while, and for the same call. So it
has nothing to forge or to replay.
"""

import os
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple, Protocol

import msgspec

from gatelist.gateway.protocol.exchange import Exchange
from gatelist.mcp import wire
from gatelist.mcp.wire import Json, RpcError

# How long a person or a client may take to give the input that was asked for.
INPUT_TIMEOUT = 600.0
MAX_WAITING = 10_000


class RetryState(msgspec.Struct):
    call: str = ""
    # By key, who approved the asks of earlier rounds.
    approvers: dict[str, str] = {}
    # The key and the rule of the ask that this round put to the person.
    asked: tuple[str, str] | None = None
    # A modern server's own state, which the client never sees.
    upstream: str | None = None
    # A call that a legacy server keeps open.
    parked: str | None = None
    # An earlier round has reached the server, and has taken the call's places in the limits.
    counted: bool = False


class StateStore(Protocol):
    """Replicas need one that they share."""

    async def put(self, token: str, record: bytes, lifetime: float) -> None: ...

    async def take(self, token: str) -> bytes | None:
        """Gives a record at most once, and never after its lifetime."""


class MemoryStore:
    def __init__(self) -> None:
        self._records: dict[str, tuple[float, bytes]] = {}

    async def put(self, token: str, record: bytes, lifetime: float) -> None:
        now = monotonic()
        while self._records:
            oldest = next(iter(self._records))
            if self._records[oldest][0] > now and len(self._records) < MAX_WAITING:
                break
            del self._records[oldest]
        self._records[token] = (now + lifetime, record)

    async def take(self, token: str) -> bytes | None:
        expiry, record = self._records.pop(token, (0.0, None))
        return record if expiry > monotonic() else None


class Parked(NamedTuple):
    resume: Callable[[Exchange], None]
    cancel: Callable[[], None]


class Retries:
    def __init__(self, store: StateStore, agent: str, channel: str | None) -> None:
        self._store, self._caller = store, (agent, channel)
        self.parked: dict[str, Parked] = {}

    async def require_input(
        self, request: Exchange, result: Json, state: RetryState, lifetime: float = INPUT_TIMEOUT
    ) -> None:
        """Answer with `input_required`, and keep `state` for the retry."""
        token = os.urandom(32).hex()
        state.call = self._fingerprint(request)
        await self._store.put(token, wire.encode(state), lifetime)
        request.reply({**result, "resultType": "input_required", "requestState": token})

    async def redeem(self, request: Exchange) -> RetryState:
        """The state of a retry, or a blank one for a first attempt."""
        token = request.params.get("requestState")
        if token is None:
            return RetryState()
        record = None
        if isinstance(token, str) and len(token) == 64 and token.isalnum():
            record = await self._store.take(token)
        state = msgspec.json.decode(record, type=RetryState) if record else None
        if state is None or state.call != self._fingerprint(request):
            message = "The requestState is unknown, expired, used, or for another call."
            raise RpcError(f"{message} Start the call anew.", wire.INVALID_PARAMS)
        return state

    def _fingerprint(self, request: Exchange) -> str:
        from hashlib import sha256

        salient = [request.params.get(name) or None for name in ("name", "uri", "arguments")]
        call = [*self._caller, request.client.owner, request.method, *salient]
        return sha256(msgspec.json.encode(call, order="sorted")).hexdigest()
