"""The audit log as a table that replicas share."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from gatelist.state.audit.rows import Row, decode_rows
from gatelist.state.database import audit, open_database

_BATCH = 1000
_INSERT = audit.insert().inline()
_SELECT = sa.select(audit.c.id, audit.c.entry).limit(_BATCH)


class TableCursor(NamedTuple):
    last: int
    # Ids are drawn before the commit, so a row may appear after one with a higher id.
    gaps: frozenset[int] = frozenset()


class TableLog:
    blocks = True

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir

    def append(self, line: str) -> None:
        open_database(self._state_dir).run(_INSERT, entry=line.rstrip("\n"))

    def fault(self) -> str:
        """Whether the database answers is asked apart."""
        return ""

    def rows(self) -> Iterator[Row]:
        last = 0
        while batch := self._fetch(_SELECT.where(audit.c.id > last).order_by(audit.c.id)):
            yield from _decode(batch)
            last = batch[-1].id

    def newest(self, end: TableCursor | None = None) -> Iterator[Row]:
        below = (end or self.end()).last + 1
        while batch := self._fetch(_SELECT.where(audit.c.id < below).order_by(audit.c.id.desc())):
            yield from _decode(batch)
            below = batch[-1].id

    def end(self) -> TableCursor:
        return TableCursor(self._fetch(sa.select(sa.func.max(audit.c.id)))[0][0] or 0)

    def since(self, cursor: TableCursor) -> tuple[list[Row], TableCursor]:
        unseen = sa.or_(audit.c.id > cursor.last, audit.c.id.in_(cursor.gaps))
        batch = self._fetch(_SELECT.where(unseen).order_by(audit.c.id))
        seen = {row.id for row in batch}
        last = max(seen | {cursor.last})
        passed = cursor.gaps.union(range(max(cursor.last, last - _BATCH) + 1, last))
        gaps = frozenset(gap for gap in passed - seen if gap > last - _BATCH)
        return list(_decode(batch)), TableCursor(last, gaps)

    def _fetch(self, query: sa.Executable) -> Sequence[Any]:
        return open_database(self._state_dir).run(query)


def _decode(batch: Sequence[Any]) -> Iterator[Row]:
    return decode_rows(row.entry.encode() for row in batch)
