"""The disk as one command would find it."""

import posixpath
import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from gatelist.policy.files import Files
from gatelist.policy.patterns import escape
from gatelist.policy.shell.limits import STEP, Reading

MAX_MATCHES = 2000


class Place(NamedTuple):
    folder: str
    # The working folder is unknown, and `folder` is a guess.
    lost: bool
    files: Files
    reading: Reading
    # What earlier commands of the line may have made or removed, normalised, in order.
    touched: dict[str, None]

    def path(self, text: str) -> str:
        # The gate's own /proc/self is another process's.
        text = re.sub(r"^/proc/(?:self|thread-self)/(?:root(?=/)|cwd(?:/+|$))", "", text)
        return posixpath.join(self.folder, text)

    def exists(self, path: str) -> bool:
        self.reading.spend(STEP)
        # The folder before a `..` may be one that the line makes first.
        return self.files.exists(path) or (
            "/../" in path and bool(self.touched) and self.files.exists(posixpath.normpath(path))
        )

    def glob(self, pattern: str) -> list[str]:
        """Matches in sorted order, relative if the pattern is."""
        base = "/" if pattern.startswith("/") else self.folder.rstrip("/") + "/"
        segments = [segment for segment in pattern.split("/") if segment]
        found = [base]
        # A level at a time, so that the limit bounds the search and not just its result.
        for index, segment in enumerate(segments):
            last = index == len(segments) - 1 and not pattern.endswith("/")
            found = self._level(found, segment, "" if last else "/")
        return sorted(found if pattern.startswith("/") else (p[len(base) :] for p in found))

    def _level(self, folders: list[str], segment: str, ending: str) -> list[str]:
        found: list[str] = []
        for folder in folders:
            found += self.files.glob(escape(folder) + segment + ending, MAX_MATCHES + 1)
            found += (folder + name + ending for name in self._made_in(folder, segment))
            if len(found) > MAX_MATCHES:
                self.reading.doubt(f"a glob in it matches more than {MAX_MATCHES} paths")
                break
        self.reading.spend(STEP * (len(folders) + len(found)) + len(folders) * len(self.touched))
        return list(dict.fromkeys(found))[:MAX_MATCHES]

    def _made_in(self, folder: str, segment: str) -> list[str]:
        prefix = posixpath.normpath(folder).rstrip("/") + "/"
        names = (p[len(prefix) :].partition("/")[0] for p in self.touched if p.startswith(prefix))
        hidden_too = segment.startswith(".")
        return [n for n in names if n and fnmatchcase(n, segment) and (hidden_too or n[0] != ".")]
