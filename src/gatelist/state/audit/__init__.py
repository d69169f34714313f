"""The audit log: a JSONL file in the state folder, or a table where there is a database URL."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from gatelist.state.audit.file import file_log
from gatelist.state.audit.rows import Row

__all__ = ["AuditLog", "Row", "open_log"]


class AuditLog(Protocol):
    """Reading streams, and skips what a killed writer left half written."""

    # Whether `append` waits on a database, and so must be kept off an event loop.
    blocks: bool

    def append(self, line: str) -> None:
        """Store one encoded row, or raise."""

    def fault(self) -> str:
        """Why a row could not be stored just now, if that is known."""

    def rows(self) -> Iterator[Row]:
        """Oldest first."""

    def newest(self, end: Any = None) -> Iterator[Row]:
        """Newest first, from the cursor `end` or else from the present."""

    def end(self) -> Any:
        """A cursor that stands after the newest row."""

    def since(self, cursor: Any) -> tuple[list[Row], Any]:
        """A batch of the rows after the cursor, empty once there are none, and the next cursor."""


def open_log(state_dir: Path) -> AuditLog:
    if os.environ.get("GATELIST_DATABASE_URL"):
        from gatelist.state.audit.table import TableLog

        return TableLog(state_dir)
    return file_log(os.fspath(state_dir))
