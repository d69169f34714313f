"""The counters in the database of GATELIST_DATABASE_URL, timed by that database's clock."""

from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa

from gatelist.state.counters import LIFETIME, Counter, Reservation, digest, reservation
from gatelist.state.database import counts, open_database


class CounterTable:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir

    def reserve(self, counters: Sequence[Counter], may_wait: bool = True) -> Reservation | None:
        if not may_wait:
            return None
        database = open_database(self._state_dir)
        windows = {digest(each.name): each.window for each in counters}
        with database.alone(windows) as run:
            ((now,),) = run(sa.select(database.now()))
            waits = []
            for each in counters:
                newest = sa.select(counts.c.stamp).where(counts.c.counter == digest(each.name))
                last = run(newest.order_by(counts.c.stamp.desc()).offset(each.calls - 1).limit(1))
                waits.append(max(0.0, last[0].stamp + each.window - now) if last else 0.0)
            made = reservation(counters, waits, now)
            for name, window in windows.items() if made.stamp else ():
                expires = now + min(window, LIFETIME)
                run(counts.insert().values(counter=name, stamp=now, expires=expires))
            if made.stamp:
                lapsed = sa.select(counts.c.id).where(counts.c.expires < now).limit(100)
                run(
                    counts.delete().where(counts.c.id.in_(lapsed.with_for_update(skip_locked=True)))
                )
        return made

    def give_back(self, counters: Sequence[Counter], stamp: float) -> None:
        for name in {digest(each.name) for each in counters}:
            ours = sa.select(counts.c.id).where(counts.c.counter == name, counts.c.stamp == stamp)
            open_database(self._state_dir).run(
                counts.delete().where(counts.c.id.in_(ours.limit(1)))
            )

    def used(self, counter: Counter) -> int:
        database = open_database(self._state_dir)
        live = (counts.c.counter == digest(counter.name), counts.c.expires > database.now())
        return int(database.run(sa.select(sa.func.count()).where(*live))[0][0])
