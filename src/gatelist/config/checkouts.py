"""A git repository's main checkout and its linked worktrees, read from git's own files.

git is not started: the hook cannot afford it, and git would obey the repository's settings.
"""

import os
from pathlib import Path
from typing import NamedTuple

REGISTER = "worktrees"
_MAX_POINTER_BYTES = 8192


class Worktree(NamedTuple):
    top: Path
    main: Path  # the top of the main checkout

    def in_main(self, path: Path) -> Path:
        return self.main / path.relative_to(self.top)


def worktree_at(folder: Path) -> Worktree | None:
    """None unless the folder is the top of a linked worktree, of a repository with a checkout."""
    own = _pointer(folder / ".git", "gitdir: ")
    main = _checkout_of(own.parent.parent) if own and own.parent.name == REGISTER else None
    return Worktree(folder, main) if main and main != folder else None


def worktree_around(folder: Path) -> Worktree | None:
    """A submodule or another repository inside a worktree is still inside that worktree."""
    return next(filter(None, map(worktree_at, (folder, *folder.parents))), None)


def main_checkout_around(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if register_of(each)), None)


def register_of(top: Path) -> Path | None:
    """The folder in which a main checkout lists its linked worktrees. It may not exist yet."""
    common = top / ".git"
    if not os.path.isdir(common):
        if not (separate := _pointer(common, "gitdir: ")) or separate.parent.name == REGISTER:
            return None
        common = separate
    return common / REGISTER


def linked_worktrees(main: Path) -> dict[Path, Path]:
    """The top of each, with the file that lists it."""
    register = register_of(main)
    if not register or not os.path.isdir(register):
        return {}
    entries = (register / name / "gitdir" for name in sorted(os.listdir(register)))
    return {link.parent: entry for entry in entries if (link := _pointer(entry))}


def _checkout_of(common: Path) -> Path | None:
    if common.name == ".git":
        return common.parent
    # A submodule's repository is kept apart from its checkout, which its settings name.
    for line in _text(common / "config").splitlines():
        key, _, value = line.partition("=")
        if key.strip() == "worktree":
            return Path(os.path.realpath(common / value.strip().strip('"')))
    return None


def _pointer(file: Path, prefix: str = "") -> Path | None:
    """The path that one of git's one-line files holds."""
    line = _text(file).rstrip("\r\n")
    if not line or not line.startswith(prefix) or "\0" in line:
        return None
    return Path(os.path.realpath(file.parent / line.removeprefix(prefix)))


def _text(file: Path) -> str:
    if not os.path.isfile(file):
        return ""
    with open(file, "rb") as opened:
        return os.fsdecode(opened.read(_MAX_POINTER_BYTES))
