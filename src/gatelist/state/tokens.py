"""The HTTP gateway's bearer tokens. Only their digests are stored."""

import hashlib
import secrets
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from gatelist.state.database import open_database, tokens

PREFIX = "gl_"


class Token(NamedTuple):
    """Times are seconds since the epoch."""

    id: str
    agent: str
    channel: str | None
    label: str
    created: float
    expires: float | None


_COLUMNS = [tokens.c[name] for name in Token._fields]


class Tokens:
    def __init__(self, state_dir: Path) -> None:
        self._database = open_database(state_dir)

    def create(
        self,
        agent: str,
        *,
        channel: str | None = None,
        label: str = "",
        lifetime: float | None = None,
    ) -> tuple[str, Token]:
        """The secret, which cannot be had again, and its record."""
        secret = PREFIX + secrets.token_urlsafe(32)
        now = self._database.now()
        insert = tokens.insert().values(
            digest=_digest(secret),
            id=secrets.token_hex(6),
            agent=agent,
            channel=channel,
            label=label,
            created=now,
            expires=None if lifetime is None else now + lifetime,
        )
        return secret, Token(*self._database.run(insert.returning(*_COLUMNS))[0])

    def find(self, secret: str) -> Token | None:
        """None for a token that is unknown, revoked or expired."""
        return self._live(tokens.c.digest == _digest(secret))

    def is_live(self, id: str) -> bool:
        return self._live(tokens.c.id == id) is not None

    def _live(self, named: sa.ColumnElement[bool]) -> Token | None:
        live = sa.or_(tokens.c.expires.is_(None), tokens.c.expires > self._database.now())
        rows = self._database.run(sa.select(*_COLUMNS).where(named, live))
        return next((Token(*row) for row in rows), None)

    def all(self) -> list[Token]:
        query = sa.select(*_COLUMNS).order_by(tokens.c.created)
        return [Token(*row) for row in self._database.run(query)]

    def revoke(self, secret_or_id: str) -> Token | None:
        if secret_or_id.startswith(PREFIX):
            named = tokens.c.digest == _digest(secret_or_id)
        else:
            named = tokens.c.id == secret_or_id
        rows = self._database.run(tokens.delete().where(named).returning(*_COLUMNS))
        return next((Token(*row) for row in rows), None)


def _digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
