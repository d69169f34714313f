"""The stops in the database of GATELIST_DATABASE_URL."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gatelist.state.database import open_database, stops


class StopTable:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir

    def rows(self) -> Sequence[Any]:
        return open_database(self._state_dir).run(stops.select().order_by(stops.c.agent))

    def add(self, agent: str, by: str, time: float) -> None:
        with open_database(self._state_dir).alone([stops.name]) as run:
            run(stops.delete().where(stops.c.agent == agent))
            run(stops.insert().values(agent=agent, stopped_by=by, stopped_at=time))

    def remove(self, agent: str | None) -> None:
        chosen = () if agent is None else (stops.c.agent == agent,)
        open_database(self._state_dir).run(stops.delete().where(*chosen))
