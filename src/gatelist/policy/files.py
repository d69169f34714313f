"""What the decision needs to know of the disk. The project passes in the real one."""

from collections.abc import Sequence
from typing import Protocol


class Files(Protocol):
    """Every path given or returned is absolute."""

    @property
    def home(self) -> str: ...

    @property
    def ignores_case(self) -> bool: ...

    def resolve(self, path: str) -> str:
        """The path with its links followed, as far as it exists."""

    def exists(self, path: str) -> bool: ...

    def is_dir(self, path: str) -> bool: ...

    def glob(self, pattern: str, limit: int) -> Sequence[str]:
        """At most `limit` of the paths that a shell would expand the pattern to."""
