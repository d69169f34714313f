"""The newest part of the audit log, held in memory so that it can be filtered as it grows."""

import json
import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count, islice
from typing import Any, NamedTuple

from gatelist.mcp.wire import Json
from gatelist.state.audit import AuditLog, Row

MAX_HELD = 20_000

_MAX_BARS = 60
_SHORTEST_CHART = 1800
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS = (_MINUTE, 5 * _MINUTE, 15 * _MINUTE, 30 * _MINUTE, _HOUR, 3 * _HOUR, 12 * _HOUR, _DAY)


class Query(NamedTuple):
    """An empty field puts no limit. `period` is in seconds, back from now."""

    text: str = ""
    agent: str = ""
    verdict: str = ""
    surface: str = ""
    period: int = 0
    limit: int = 100


class _Held(NamedTuple):
    id: int
    at: float
    text: str
    row: Row


class History:
    """`search` blocks."""

    def __init__(self, log: AuditLog, most: int = MAX_HELD) -> None:
        self._log = log
        self._held: deque[_Held] = deque(maxlen=most)
        self._ids = count()
        self._cursor: Any = None
        self._lock = threading.Lock()

    def search(self, query: Query) -> Json:
        with self._lock:
            self._catch_up()
            held = list(self._held)
        now = time.time()
        since = now - query.period if query.period else 0.0
        words = query.text.lower().split()
        matched = [
            each
            for each in reversed(held)
            if each.at >= since
            and query.agent in ("", each.row["agent"])
            and query.verdict in ("", each.row["verdict"])
            and query.surface in ("", each.row["surface"])
            and all(word in each.text for word in words)
        ]
        denials = [each.at for each in matched if each.row["verdict"] == "deny"]
        start = since or min((each.at for each in held), default=now)
        return {
            "rows": [{**each.row, "id": each.id} for each in matched[: query.limit]],
            "matched": len(matched),
            "held": len(held),
            "cut": len(held) == self._held.maxlen,
            "agents": sorted({each.row["agent"] for each in held}),
            "surfaces": sorted({each.row["surface"] for each in held}),
            "denials": _over_time(denials, min(start, now - _SHORTEST_CHART), now),
        }

    def _catch_up(self) -> None:
        if self._cursor is None:
            end = self._log.end()
            self._hold(reversed(list(islice(self._log.newest(end), self._held.maxlen))))
            self._cursor = end
        while True:
            rows, self._cursor = self._log.since(self._cursor)
            if not rows:
                return
            self._hold(rows)

    def _hold(self, rows: Iterable[Row]) -> None:
        for row in rows:
            arguments = json.dumps(row["arguments"], ensure_ascii=False)
            text = f"{row['agent']} {row['key']} {row['reason']} {row['source']} {arguments}"
            with suppress(ValueError):  # a damaged row is skipped, as everywhere
                at = datetime.fromisoformat(row["time"]).timestamp()
                self._held.append(_Held(next(self._ids), at, text.lower(), row))


def _over_time(times: Sequence[float], start: float, end: float) -> Json:
    least = (end - start) / _MAX_BARS
    step = next((each for each in _STEPS if each >= least), int(least // _DAY + 1) * _DAY)
    first, last = int(start // step), int(end // step)
    # Another host's clock may run ahead of ours.
    counts = Counter(min(int(at // step), last) for at in times)
    bars = [counts[bar] for bar in range(first, last + 1)]
    return {"start": first * step, "step": step, "counts": bars}
