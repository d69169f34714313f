"""Copies files out of a git revision, without touching the working folder or the index."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from gatelist.policy.errors import GatelistError

INDEX = ""
_LINK, _SUBMODULE = "120000", "160000"


class TreeEntry(NamedTuple):
    mode: str
    object_id: str


def _git(folder: Path, *arguments: str, feed: bytes = b"") -> bytes | None:
    """None if git fails."""
    # Git sets these for its own hooks, and they would make any folder the top one.
    env = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=env, input=feed, capture_output=True, check=False
        )
    except FileNotFoundError:
        return None
    return done.stdout if done.returncode == 0 else None


def top_of(folder: Path) -> Path | None:
    top = _git(folder, "rev-parse", "--show-toplevel")
    return Path(os.fsdecode(top.removesuffix(b"\n"))).resolve() if top else None


def is_ignored(path: Path) -> bool:
    return _git(path.parent, "check-ignore", "--quiet", "--", path.name) is not None


def read_tree(top: Path, revision: str) -> dict[Path, TreeEntry] | None:
    """Each file of the revision, by its place in the working folder. None if there is no such."""
    if revision == INDEX:
        listing, id_column = _git(top, "ls-files", "--stage", "-z"), 1
    elif revision.startswith(("-", "^")) or "\0" in revision:
        return None
    else:
        name = f"{revision}^{{tree}}"
        tree = _git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
        listing = tree and _git(top, "ls-tree", "-r", "-z", "--full-tree", tree.decode().strip())
        id_column = 2
    if listing is None:
        return None
    entries = {}
    for line in filter(None, listing.split(b"\0")):
        facts, _, path = os.fsdecode(line).partition("\t")
        columns = facts.split()
        entries[Path(os.path.normpath(top / path))] = TreeEntry(columns[0], columns[id_column])
    return entries


class RevisionCopy:
    """A folder that stands for `/`, into which a revision's files are copied on demand.

    `git archive` would not do: a change could hide a file from it with `export-ignore`.
    """

    def __init__(self, folder: Path, top: Path, entries: dict[Path, TreeEntry]) -> None:
        self._folder, self._top = folder, top
        self._tracked = list(entries)
        self._pending = dict(entries)
        self.place(top).mkdir(parents=True, exist_ok=True)

    def place(self, path: Path) -> Path:
        return self._folder / path.relative_to(path.anchor)

    def tracks(self, path: Path) -> bool:
        return any(_related(str(each), str(path)) for each in self._tracked)

    def copy(self, path: Path) -> None:
        """The file or folder as the revision has it, and all that its links lead to."""
        if not _related(str(path), str(self._top)):
            self.borrow(path)
            return
        paths = [each for each in self._pending if _related(str(each), str(path))]
        entries = {each: self._pending.pop(each) for each in paths}
        blobs = {each: entry for each, entry in entries.items() if entry.mode != _SUBMODULE}
        for each, content in zip(blobs, self._contents(list(blobs.values())), strict=True):
            if blobs[each].mode == _LINK:
                self._link(each, os.fsdecode(content))
            else:
                self._make_room(each).write_bytes(content)
        for each in entries.keys() - blobs.keys():
            self._submodule(each, entries[each])

    def borrow(self, path: Path) -> None:
        """What no revision holds is as it is today."""
        if path.exists() and not self.place(path).exists():
            self._make_room(path).symlink_to(path)

    def _make_room(self, path: Path) -> Path:
        place = self.place(path)
        if os.path.lexists(place) or not place.parent.resolve().is_relative_to(self._folder):
            raise GatelistError(f"cannot copy {path} out of git: a link is in the way.")
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def _link(self, path: Path, written: str) -> None:
        target = Path(os.path.normpath(path.parent / written))
        self._make_room(path).symlink_to(self.place(target))
        self.copy(target)

    def _submodule(self, path: Path, entry: TreeEntry) -> None:
        entries = read_tree(path, entry.object_id) if (path / ".git").exists() else None
        if entries is None:
            raise GatelistError(
                f"the submodule {path} lacks the commit {entry.object_id[:12]}. Fetch it first."
            )
        RevisionCopy(self._folder, path, entries).copy(path)

    def _contents(self, entries: list[TreeEntry]) -> list[bytes]:
        if not entries:
            return []
        ids = "".join(f"{entry.object_id}\n" for entry in entries)
        output = _git(self._top, "cat-file", "--batch", feed=ids.encode()) or b""
        contents, start = [], 0
        for entry in entries:
            end = output.find(b"\n", start)
            size = output[start:end].rpartition(b" ")[2]
            if not size.isdigit():
                raise GatelistError(f"git cannot read the object {entry.object_id}.")
            start = end + 1 + int(size) + 1
            contents.append(output[end + 1 : start - 1])
        return contents


def _related(one: str, other: str) -> bool:
    """Whether either path is the other, or lies in it."""
    one, other = one.rstrip("/") + "/", other.rstrip("/") + "/"
    return one.startswith(other) or other.startswith(one)
