"""Where calls are counted: in the database that replicas share, or else in the state folder."""

import os
from pathlib import Path

from gatelist.state.counters import CounterFiles, Counters


def open_counters(state_dir: Path) -> Counters:
    if os.environ.get("GATELIST_DATABASE_URL"):
        from gatelist.state.counter_table import CounterTable  # which imports SQLAlchemy

        return CounterTable(state_dir)
    return CounterFiles(state_dir)
