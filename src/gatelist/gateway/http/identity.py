"""Who is calling. Only the bearer token says so: nothing in a message can."""

import asyncio
import logging
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from gatelist.gateway.http.refusal import HttpRefusal
from gatelist.policy.errors import GatelistError

if TYPE_CHECKING:
    from gatelist.gateway.http.oidc import Issuer

# How long a token is believed without asking again, so also how long a revoked one lasts.
TRUST_FOR = 0.4
JWT_HOLDER = "jwt:"
_MAX_REMEMBERED = 10_000

log = logging.getLogger("gatelist.http")


class Principal(NamedTuple):
    agent: str
    channel: str | None
    # What a session belongs to: a token's id, or a JWT's subject, which outlasts one JWT.
    holder: str


class Anyone:
    """For `--agent`: every caller is that agent."""

    def __init__(self, agent: str, channel: str | None) -> None:
        self._identity = Principal(agent, channel, "")

    async def identify(self, authorization: bytes) -> Principal:
        return self._identity


class Bearers:
    def __init__(self, state_dir: Path, channel: str | None, issuer: "Issuer | None") -> None:
        from gatelist.state.tokens import Tokens

        self._tokens = Tokens(state_dir)
        self._channel = channel
        self._issuer = issuer
        self._known: dict[bytes, tuple[Principal, float]] = {}
        self._lookups: dict[bytes, asyncio.Task[Principal]] = {}

    async def identify(self, authorization: bytes) -> Principal:
        """From the Authorization header. Raises HttpRefusal."""
        known = self._known.get(authorization)
        if known and known[1] > monotonic():
            return known[0]
        lookup = self._lookups.get(authorization)
        if lookup is None:
            lookup = self._lookups[authorization] = asyncio.create_task(self._learn(authorization))
        return await asyncio.shield(lookup)

    async def _learn(self, authorization: bytes) -> Principal:
        until = monotonic() + TRUST_FOR
        try:
            identity = await self._look_up(authorization)
        except HttpRefusal:
            raise
        except GatelistError as error:
            log.error("A token cannot be checked: %s", error)
            raise HttpRefusal(503, "Tokens cannot be checked just now.") from error
        finally:
            del self._lookups[authorization]
        if len(self._known) >= _MAX_REMEMBERED:
            self._known.clear()
        self._known[authorization] = identity, until
        return identity

    async def _look_up(self, authorization: bytes) -> Principal:
        scheme, _, secret = authorization.decode("latin-1").partition(" ")
        secret = secret.strip()
        if scheme.lower() != "bearer" or not secret:
            raise HttpRefusal(
                401, "Send `Authorization: Bearer TOKEN`; see `gatelist token create`."
            )
        if self._issuer and secret.count(".") == 2:
            agent, subject = await self._issuer.verify(secret)
            return Principal(agent, self._channel, JWT_HOLDER + subject)
        token = await asyncio.to_thread(self._tokens.find, secret)
        if token is None:
            raise HttpRefusal(401, "The token is unknown, expired or revoked.")
        if self._channel and token.channel not in (None, self._channel):
            # Choosing either channel would drop the other one's limits.
            raise HttpRefusal(403, f"The token is for the channel '{token.channel}', not this one.")
        return Principal(token.agent, token.channel or self._channel, token.id)
