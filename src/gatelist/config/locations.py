"""From a path as a policy writes it to a file, and back to the name that messages use."""

import os
from collections.abc import Callable
from pathlib import Path

from gatelist.config.documents import Document

# Given a file, and what messages call it.
Reader = Callable[[Path, str], Document]


def shown_name(path: str | os.PathLike[str], root: Path) -> str:
    return os.fspath(path).removeprefix(os.path.join(root, ""))


def anchored(path: str, root: Path) -> Path:
    return Path(os.path.normpath(root / os.path.expanduser(path)))
