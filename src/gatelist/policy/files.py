"""What the decision needs to know of the disk. The project passes in the real one."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol

MAX_ENTRIES = 2_000
# What package managers and compilers fill, with other people's sample keys among it.
_FILLED_BY_TOOLS = (".git", "node_modules", ".venv", "venv", "site-packages", "__pycache__", ".tox")


class Files(Protocol):
    """Every path given or returned is absolute."""

    @property
    def home(self) -> str: ...

    @property
    def temp(self) -> str: ...

    @property
    def ignores_case(self) -> bool: ...

    def resolve(self, path: str) -> str:
        """The path with its links followed and its names as stored, as far as it exists."""

    def exists(self, path: str) -> bool: ...

    def is_dir(self, path: str) -> bool: ...

    def glob(self, pattern: str, limit: int) -> Sequence[str]:
        """At most `limit` of the paths that a shell would expand the pattern to."""

    def entries(self, folder: str, limit: int) -> Sequence[tuple[str, bool]]:
        """At most `limit` of the names in a folder, each with whether it is one, and no link."""


class Snapshot:
    """The disk for the length of one decision, in which no link is followed twice."""

    def __init__(self, files: Files) -> None:
        self.home, self.temp, self.ignores_case = files.home, files.temp, files.ignores_case
        self._files = files
        self._resolved: dict[str, str] = {}
        # For whatever else is worked out from the disk.
        self.derived: dict[Hashable, Any] = {}

    def resolve(self, path: str) -> str:
        if path not in self._resolved:
            self._resolved[path] = self._files.resolve(path)
        return self._resolved[path]

    def exists(self, path: str) -> bool:
        return self._files.exists(path)

    def is_dir(self, path: str) -> bool:
        return self._files.is_dir(path)

    def glob(self, pattern: str, limit: int) -> Sequence[str]:
        return self._files.glob(pattern, limit)

    def entries(self, folder: str, limit: int) -> Sequence[tuple[str, bool]]:
        return self._files.entries(folder, limit)


def entries_beneath(top: str, files: Files, limit: int = MAX_ENTRIES) -> list[str]:
    """The paths in a folder, nearest first."""
    found: list[str] = []
    folders = [top.rstrip("/")]
    for folder in folders:
        if len(found) >= limit:
            break
        if folder.rpartition("/")[2] not in _FILLED_BY_TOOLS:
            for name, is_folder in sorted(files.entries(folder or "/", limit - len(found))):
                found.append(f"{folder}/{name}")
                folders += found[-1:] * is_folder
    return found
