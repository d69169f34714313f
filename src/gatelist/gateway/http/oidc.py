"""JWTs from an OpenID Connect issuer."""

import asyncio
from hashlib import sha256
from math import inf
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import httpx2
import jwt

from gatelist.gateway.http.origins import is_loopback
from gatelist.gateway.http.refusal import HttpRefusal
from gatelist.policy.errors import GatelistError

# No shared-secret algorithm: a public key must never serve as one.
ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
ALGORITHMS.append("EdDSA")
KEYS_MAX_AGE = 300.0
# An unknown key may be a new one, but anyone can send one, so fetches are spaced.
FETCH_SPACING = 2.0
_FETCH_TIMEOUT = 5.0
_CLOCK_SKEW = 60


class Issuer:
    def __init__(self, url: str, audience: str, claim: str) -> None:
        _require_https(url)
        self.url = url
        # By convention the audience is the gateway's public address.
        self.resource = audience if audience.startswith(("https://", "http://")) else None
        self._audience = audience
        self._claim = claim
        self._keys: list[jwt.PyJWK] = []
        self._fetched_at = self._tried_at = -inf
        self._fetching = asyncio.Lock()

    async def verify(self, token: str) -> tuple[str, str]:
        """The agent and the subject. Raises HttpRefusal, or GatelistError if the issuer is down."""
        try:
            key = await self._key(jwt.get_unverified_header(token).get("kid"))
            claims = jwt.decode(
                token,
                key.key,
                ALGORITHMS,
                audience=self._audience,
                issuer=self.url,
                options={"require": ["exp"]},
                leeway=_CLOCK_SKEW,
            )
            # The leeway is for a token issued a moment ago. An expired one gets none.
            jwt.decode(token, options={"verify_signature": False, "verify_exp": True})
        except (jwt.PyJWTError, TypeError, ValueError) as error:
            raise HttpRefusal(401, f"The JWT is not valid: {error}") from error
        agent = claims.get(self._claim)
        if not isinstance(agent, str):
            raise HttpRefusal(403, f"The JWT has no claim '{self._claim}' that names an agent.")
        # JWTs that name nobody must not pass for one holder's.
        return agent, str(claims.get("sub") or sha256(token.encode()).hexdigest())

    async def _key(self, id: str | None) -> jwt.PyJWK:
        if self._stale() or not self._named(id):
            async with self._fetching:
                if monotonic() - self._tried_at > FETCH_SPACING:
                    try:
                        self._keys, self._fetched_at = await self._fetch_keys(), monotonic()
                    finally:
                        self._tried_at = monotonic()
        if self._stale():
            raise GatelistError(f"the keys of {self.url} are out of date.")
        if len(keys := self._named(id)) != 1:
            raise jwt.InvalidKeyError("the issuer has no such key")
        return keys[0]

    def _stale(self) -> bool:
        return monotonic() - self._fetched_at > KEYS_MAX_AGE

    def _named(self, id: str | None) -> list[jwt.PyJWK]:
        return [key for key in self._keys if id in (None, key.key_id)]

    async def _fetch_keys(self) -> list[jwt.PyJWK]:
        try:
            async with httpx2.AsyncClient(timeout=_FETCH_TIMEOUT) as client:

                async def get(url: str) -> Any:
                    _require_https(url)
                    return (await client.get(url)).raise_for_status().json()

                metadata = await get(f"{self.url.rstrip('/')}/.well-known/openid-configuration")
                if metadata["issuer"] != self.url:
                    raise GatelistError(f"{self.url} calls itself {metadata['issuer']!r}.")
                keys = jwt.PyJWKSet((await get(metadata["jwks_uri"]))["keys"])
        except (httpx2.HTTPError, jwt.PyJWTError, ValueError, LookupError, TypeError) as error:
            raise GatelistError(f"the keys of {self.url} cannot be fetched: {error!r}") from error
        return [key for key in keys.keys if key.public_key_use != "enc" and key.key_type != "oct"]


def _require_https(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and is_loopback(parts.hostname)):
        raise GatelistError(f"An OIDC issuer's addresses must start with https://, unlike {url}.")
