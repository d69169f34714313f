"""The real file system, as the decision sees it."""

import os
import stat
import sys
from collections.abc import Sequence
from functools import cached_property
from itertools import islice


class Disk:
    """`root` is the project's folder, which may ignore letter case where the system does not."""

    def __init__(self, root: str = "/") -> None:
        self._root = root

    @property
    def home(self) -> str:
        return os.path.expanduser("~")

    @property
    def temp(self) -> str:
        folder = os.environ.get("TMPDIR", "")
        return folder if folder.startswith("/") else "/tmp"

    @cached_property
    def ignores_case(self) -> bool:
        if sys.platform in ("darwin", "win32"):
            return True
        names = (name for name, _ in self.entries(self._root, 3))
        return any(_has_other_spellings(self._root, name) for name in names)

    def resolve(self, path: str) -> str:
        """Unlike realpath, it looks at nothing beneath a name that is missing."""
        real = ""
        missing: list[str] = []
        for name in path.split("/"):
            if name in ("", "."):
                continue
            if name == ".." and missing:
                missing.pop()
            elif name == "..":
                real = real.rpartition("/")[0]
            elif missing or (found := self._step(real, name)) is None:
                missing.append(name)
            else:
                real = found
        return "/".join([real, *missing]) or "/"

    def _step(self, folder: str, name: str) -> str | None:
        try:
            is_link = stat.S_ISLNK(os.lstat(f"{folder}/{name}").st_mode)
        except OSError:
            return None
        if is_link:
            return os.path.realpath(f"{folder}/{name}").rstrip("/")
        return f"{folder}/{_as_stored(folder, name)}"

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_dir(self, path: str) -> bool:
        return os.path.isdir(path)

    def glob(self, pattern: str, limit: int) -> Sequence[str]:
        from glob import iglob

        return list(islice(iglob(pattern), limit))

    def entries(self, folder: str, limit: int) -> Sequence[tuple[str, bool]]:
        try:
            with os.scandir(folder) as listing:
                found = islice(listing, limit)
                return [(each.name, each.is_dir(follow_symlinks=False)) for each in found]
        except OSError:
            return []


def _has_other_spellings(folder: str, name: str) -> bool:
    """Whether the folder answers to the name in another case, with the same file."""
    if name == name.swapcase():
        return False
    try:
        other = os.lstat(f"{folder}/{name.swapcase()}")
        return os.path.samestat(other, os.lstat(f"{folder}/{name}"))
    except OSError:
        return False


def _as_stored(folder: str, name: str) -> str:
    if not _has_other_spellings(folder, name):
        return name
    try:
        names = os.listdir(folder or "/")
    except OSError:
        return name
    alike = (each for each in names if each.casefold() == name.casefold())
    return name if name in names else next(alike, name)
