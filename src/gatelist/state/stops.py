"""Which agents a person has stopped. Nothing here needs the policy, which may be broken.

A stop is a file in the state folder. Where there is a shared database it is also a row, which
other machines see; the file then serves this machine's processes that lack the database's URL.
"""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gatelist import saving
from gatelist.policy.errors import GatelistError

if TYPE_CHECKING:
    from gatelist.state.stop_table import StopTable

VERSION = 1
EVERY_AGENT = "*"
# How often a running call looks, and how long a database's answer is used.
POLL_INTERVAL = 0.25


class Stop(NamedTuple):
    agent: str
    by: str
    time: float

    def covers(self, agents: Sequence[str]) -> bool:
        """`agents` are a caller and those that delegated to it."""
        return self.agent == EVERY_AGENT or self.agent in agents

    @property
    def reason(self) -> str:
        everyone = self.agent == EVERY_AGENT
        who, resume = (
            ("Every agent", "resume") if everyone else (self.agent, f"resume {self.agent}")
        )
        return f"{who} has been stopped by {self.by}. A person can run `gatelist {resume}`."


class Stops:
    def __init__(self, state_dir: Path, shared: bool) -> None:
        self._folder = os.path.join(state_dir, "stopped")
        self._table: StopTable | None = None
        self._rows: tuple[float, list[Stop]] = (-POLL_INTERVAL, [])
        if shared:
            from gatelist.state import stop_table

            self._table = stop_table.StopTable(state_dir)

    def known(self) -> list[Stop] | None:
        """The stops in force, if that can be told with no wait."""
        read_at, rows = self._rows
        if self._table and time.monotonic() > read_at + POLL_INTERVAL:
            return None
        # Nearly always there is no folder, and a call pays for this one look.
        return [*self._files(), *rows] if os.access(self._folder, os.F_OK) else rows

    def current(self) -> list[Stop]:
        """It may block."""
        if (stops := self.known()) is not None:
            return stops
        assert self._table is not None
        began, rows = time.monotonic(), [Stop(*row) for row in self._table.rows()]
        self._rows = (began, rows)
        return [*self._files(), *rows]

    def stop(self, agent: str, by: str) -> Stop:
        stop = Stop(agent, by, time.time())
        # As this machine's own first, so that it holds here even if the database is away.
        self._save(stop, is_copy=False)
        if self._table:
            self._table.add(*stop)
            self._save(stop, is_copy=True)
        self._rows = (-POLL_INTERVAL, [])
        return stop

    def resume(self, agent: str | None) -> None:
        """With None, every stop ends."""
        if self._table:
            self._table.remove(agent)
        for name in self._names():
            if agent is None or name == _name(agent):
                Path(self._folder, name).unlink(missing_ok=True)
        with suppress(OSError):  # it is not empty
            os.rmdir(self._folder)
        self._rows = (-POLL_INTERVAL, [])

    def _save(self, stop: Stop, is_copy: bool) -> None:
        os.makedirs(os.path.dirname(self._folder), 0o700, exist_ok=True)
        os.makedirs(self._folder, 0o700, exist_ok=True)
        record = {"v": VERSION, **stop._asdict(), "copy": is_copy}
        saving.save(os.path.join(self._folder, _name(stop.agent)), json.dumps(record).encode())

    def _names(self) -> list[str]:
        with suppress(FileNotFoundError):
            return sorted(name for name in os.listdir(self._folder) if name.endswith(".json"))
        return []

    def _files(self) -> list[Stop]:
        stops = []
        for path in (Path(self._folder, name) for name in self._names()):
            try:
                record = json.loads(path.read_bytes())
                if not (self._table and record["copy"]):
                    stops.append(Stop(*(record[field] for field in Stop._fields)))
            except FileNotFoundError:
                continue
            except (ValueError, LookupError, TypeError):
                raise GatelistError(f"{path} is damaged. `gatelist resume` removes it.") from None
        return stops


def open_stops(state_dir: Path) -> Stops:
    return _stops(state_dir, os.environ.get("GATELIST_DATABASE_URL", ""))


@lru_cache(maxsize=16)
def _stops(state_dir: Path, url: str) -> Stops:
    """One for each process, so that its callers share the database's answer."""
    return Stops(state_dir, shared=bool(url))


def _name(agent: str) -> str:
    # In hexadecimal, as a name may hold a slash, and a folder may ignore case.
    return f"{os.fsencode(agent).hex()}.json"
