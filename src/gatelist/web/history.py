"""The whole audit log, indexed in a temporary database so that it can be filtered as it grows."""

import json
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import count, islice
from typing import Any, NamedTuple

from gatelist.mcp.wire import Json
from gatelist.policy.errors import GatelistError
from gatelist.state.audit import AuditLog, Row

# Each search reads this many more of the older rows, so that the first one answers soon.
BATCH = 100_000

_MAX_WORDS = 50
_MAX_BARS = 60
_SHORTEST_CHART = 1800
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS = (_MINUTE, 5 * _MINUTE, 15 * _MINUTE, 30 * _MINUTE, _HOUR, 3 * _HOUR, 12 * _HOUR, _DAY)
# Every time zone's midnight falls on a quarter of an hour.
_LONGEST_SLICE = 15 * _MINUTE

_TABLE = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE calls (id INTEGER PRIMARY KEY, at, lineage, verdict, would, surface, text, row);
    CREATE INDEX without_text ON calls (id, at, lineage, verdict, would, surface);
"""


class Query(NamedTuple):
    """An empty field puts no limit."""

    text: str = ""
    agent: str = ""  # its delegates' calls count too
    verdict: str = ""  # or "would", for the calls that an observed profile would have stopped
    surface: str = ""
    period: int = 0  # in seconds, back from now
    limit: int = 100
    since: float = 0.0
    until: int | None = None  # rows with a higher id are only counted, as `newer`


class History:
    """`search` blocks. Rows from before the first search have ids below zero."""

    def __init__(self, log: AuditLog, batch: int = BATCH) -> None:
        self._log = log
        self._batch = batch
        self._lock = threading.Lock()
        self._index: _Index | None = None

    def search(self, query: Query) -> Json:
        with self._lock:
            # An index whose reading fails has a gap, so it is put back only once that has passed.
            index, self._index = self._index, None
            try:
                index = index or _Index(self._log)
                index.read(self._batch)
                self._index = index
                return index.search(query)
            except sqlite3.Error as error:
                raise GatelistError(f"The log cannot be indexed: {error}.") from error


class _Index:
    def __init__(self, log: AuditLog) -> None:
        self._log = log
        self._cursor = log.end()
        self._older = zip(count(-1, -1), log.newest(self._cursor))
        self._new_ids = count()
        self._is_whole = False
        self._size = 0
        self._earliest = time.time()
        self._agents: set[str] = set()
        self._surfaces: set[str] = set()
        # With no name it is a private file that goes with the connection, cached in memory.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_TABLE)

    def read(self, batch: int) -> None:
        self._add(islice(self._older, batch))
        following = list(islice(self._older, 1))
        self._add(following)
        self._is_whole = not following
        while True:
            rows, self._cursor = self._log.since(self._cursor)
            if not rows:
                return
            self._add((next(self._new_ids), row) for row in rows)

    def search(self, query: Query) -> Json:
        now = time.time()
        since = max(query.since, now - query.period if query.period else 0.0)
        conditions, values = zip(*_conditions(query, since), strict=True)
        matching = f"FROM calls WHERE {' AND '.join(conditions)}"
        until = self._size if query.until is None else query.until

        def select(statement: str, *more: object) -> list[Any]:
            return self._database.execute(statement, (*values, *more)).fetchall()

        rows = select(
            f"SELECT id, row {matching} AND id <= ? ORDER BY id DESC LIMIT ?", until, query.limit
        )
        ((matched,),) = select(f"SELECT count(*) {matching}")
        ((newer,),) = select(f"SELECT count(*) {matching} AND id > ?", until)
        denials = [at for (at,) in select(f"SELECT at {matching} AND verdict = 'deny'")]
        start = since or min(self._earliest, now - _SHORTEST_CHART)
        return {
            "rows": [{**json.loads(row), "id": id} for id, row in rows],
            "matched": matched,
            "newer": newer,
            "held": self._size,
            "cut": not self._is_whole,
            "agents": sorted(self._agents),
            "surfaces": sorted(self._surfaces),
            "denials": _over_time(denials, min(start, now), now),
        }

    def _add(self, rows: Iterable[tuple[int, Row]]) -> None:
        with self._database:
            insert = "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            self._database.executemany(insert, self._records(rows))

    def _records(self, rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[object, ...]]:
        for id, row in rows:
            try:
                at = datetime.fromisoformat(row["time"]).timestamp()
                agents = [*row["via"], row["agent"]]
                arguments = json.dumps(row["arguments"], ensure_ascii=False)
                text = " ".join((*agents, row["key"], row["reason"], row["source"], arguments))
            except (TypeError, ValueError):  # a damaged row is skipped, as everywhere
                continue
            self._size += 1
            self._earliest = min(self._earliest, at)
            self._agents.update(agents)
            self._surfaces.add(row["surface"])
            outcome = (row["verdict"], bool(row.get("would")), row["surface"])
            yield id, at, json.dumps(agents), *outcome, _searchable(text), json.dumps(row)


def _conditions(query: Query, since: float) -> Iterator[tuple[str, object]]:
    yield "at >= ?", since
    if query.agent:
        yield "instr(lineage, ?)", json.dumps(query.agent)
    if query.verdict:
        yield ("would = ?", True) if query.verdict == "would" else ("verdict = ?", query.verdict)
    if query.surface:
        yield "surface = ?", query.surface
    for word in query.text.split(maxsplit=_MAX_WORDS):
        yield "instr(text, ?)", _searchable(word)


def _searchable(text: str) -> bytes:
    return text.lower().encode(errors="backslashreplace")


def _over_time(times: Sequence[float], start: float, end: float) -> Json:
    """`counts` are bars by UTC. From `slices` the page makes them by its own clock."""
    least = (end - start) / _MAX_BARS
    step = next((each for each in _STEPS if each >= least), int(least // _DAY + 1) * _DAY)
    width = min(step, _LONGEST_SLICE)
    # Another host's clock may run ahead of ours.
    slices = Counter(int(min(at, end) // width) * width for at in times)
    bars = Counter[int]()
    for at, number in slices.items():
        bars[at // step] += number
    first, last = int(start // step), int(end // step)
    return {
        "start": first * step,
        "step": step,
        "counts": [bars[bar] for bar in range(first, last + 1)],
        "span": [start, end],
        "slices": sorted(slices.items()),
    }
