"""Path patterns: gitignore syntax from the project root, `~/` for home and `//` for `/`."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gatelist.policy.arguments import Unreadable
from gatelist.policy.files import Files, Snapshot
from gatelist.policy.gitignore import compile_gitignore
from gatelist.policy.patterns import is_literal, longest_literal

_MAX_ROOT_DEPTH = 16


def normalise(path: str) -> str:
    # normpath keeps two leading slashes.
    return "/" + posixpath.normpath(path).lstrip("/")


def absolute(path: str, cwd: str, files: Files) -> str:
    """Not normalised, because `link/..` is not `.` once the link is followed."""
    if "\0" in path:
        raise Unreadable("a path holds a NUL character")
    if path == "~" or path.startswith("~/"):
        return files.home + path[1:]
    return posixpath.join(cwd, path)


def spellings(path: str, root: str, files: Files) -> tuple[str, ...]:
    """The places that an absolute path may mean: as typed, and with links resolved."""
    typed, real = normalise(path), files.resolve(path)
    meanings = [typed if typed == real else _from_the_root(typed, root, files), real]
    if ".." in path:
        # A tool that tidies the path before it opens it ends up here.
        meanings.append(files.resolve(typed))
    return tuple(dict.fromkeys(meanings))


def _from_the_root(typed: str, root: str, files: Files) -> str:
    """A project has another name where a folder above it is a link, as /tmp is on macOS."""
    folder = ""
    for name in typed[1:].split("/")[:_MAX_ROOT_DEPTH] if within(typed, root) is None else ():
        folder += f"/{name}"
        if files.resolve(folder) == root:
            return normalise(root + typed[len(folder) :])
    return typed


def folded(path: str) -> str:
    """A disk that ignores case also takes the two Unicode forms of an accent for one."""
    from unicodedata import normalize

    return normalize("NFC", path).casefold()


def within(path: str, folder: str) -> str | None:
    """The path from the folder: "" for the folder itself, None for a path outside it."""
    if path == folder:
        return ""
    prefix = folder.rstrip("/") + "/"
    return path[len(prefix) :] if path.startswith(prefix) else None


class _Anchored(NamedTuple):
    """A pattern from one folder. With no folder, it starts at the root or else at `/`."""

    folder: str | None
    # "" is the folder and all in it.
    glob: str
    # Text that a path must hold. Most lack it, and then nothing need be compiled.
    needed: str
    generous: bool
    excludes: bool


class PathPatterns:
    """As in a gitignore file, the last pattern that matches decides, and `!` excludes.

    Patterns that restrict are read generously: they also cover where their literal part links
    to, a folder that does not exist yet, another case where the disk ignores case, and their
    brackets as part of a name.
    """

    def __init__(self, patterns: Sequence[str], *, restricts: bool) -> None:
        self.written = tuple(patterns)
        self._restricts = restricts
        self.readings = tuple(
            reading
            for pattern in patterns
            for reading in (_readings(pattern) if self._is_generous(pattern) else [pattern])
        )

    def _is_generous(self, pattern: str) -> bool:
        return self._restricts != pattern.startswith("!")

    def match(self, path: str, root: str, files: Files) -> bool:
        as_typed = path, root
        as_folded = (folded(path), folded(root)) if files.ignores_case else as_typed
        for folder, glob, needed, generous, excludes in self._anchored(root, files):
            text, top = as_folded if generous else as_typed
            if needed not in text:
                continue
            # Inside the project, the folders above it are no part of the path.
            rest = within(text, folder or top)
            if rest is None and folder is None:
                rest = text[1:]
            if rest is not None and (
                glob in ("", "/**", "**", "*")
                or _match(glob, rest)
                or (rest and _match(glob, f"{rest}/") and (generous or files.is_dir(path)))
            ):
                return not excludes
        return False

    def starts(self, root: str, files: Files) -> list[str]:
        """The literal part of each pattern that has one, as an absolute path."""
        return [each.folder for each in self._anchored(root, files) if each.folder]

    def _anchored(self, root: str, files: Files) -> list[_Anchored]:
        """The last pattern first."""
        derived = files.derived if isinstance(files, Snapshot) else {}
        if (self, root) not in derived:
            derived[self, root] = [
                each for pattern in self.readings[::-1] for each in self._from(pattern, root, files)
            ]
        anchored: list[_Anchored] = derived[self, root]
        return anchored

    def _from(self, pattern: str, root: str, files: Files) -> Iterator[_Anchored]:
        generous, excludes = self._is_generous(pattern), pattern.startswith("!")
        fold = folded if generous and files.ignores_case else str
        for folder, glob in _anchorings(pattern.removeprefix("!"), root, files, generous):
            start, rest = folder and fold(folder), fold(glob)
            pieces = re.split(r"[/\\\s]", longest_literal(rest))
            yield _Anchored(start, rest, max(pieces, key=len) or start or "", generous, excludes)


def _readings(pattern: str) -> list[str]:
    """`app/[id]/**` is a folder's real name in many web frameworks."""
    if "[" not in pattern:
        return [pattern]
    every = re.sub(r"\\.|([\[\]])", lambda found: "\\" * bool(found[1]) + found[0], pattern)
    return list(dict.fromkeys([pattern, with_bracketed_names_escaped(pattern), every]))


def with_bracketed_names_escaped(pattern: str) -> str:
    """Where brackets enclose a whole name, or all of it but the extension."""
    name = r"(?<![^/!])\[\[?(?:\.\.\.)?[A-Za-z_][\w-]*\]\]?(?![^/.])"
    return re.sub(name, lambda found: re.sub(r"[\[\]]", r"\\\g<0>", found[0]), pattern)


def _anchorings(
    pattern: str, root: str, files: Files, generous: bool
) -> Iterator[tuple[str | None, str]]:
    name = pattern.rstrip("/")
    floats = "/" not in name and name not in ("", ".", "..", "~")
    if floats or (generous and pattern.startswith("**/")):
        yield None, pattern
        if not (generous and _is_plain(pattern)):
            return
    if pattern.startswith("//"):
        base = "/"
    elif pattern == "~" or pattern.startswith("~/"):
        base, pattern = files.home, pattern[1:]
    else:
        base = root
    parts = pattern.lstrip("/").split("/")
    plain = next((index for index, part in enumerate(parts) if not _is_plain(part)), len(parts))
    glob = "".join(f"/{part}" for part in parts[plain:])
    typed = posixpath.join(base, *parts[:plain])
    folders = [typed, files.resolve(typed) if generous else typed]
    if base == files.home:
        folders.append(posixpath.join(files.resolve(base), *parts[:plain]))
    # The links that lead to a temp folder are the system's, and none that an agent made.
    for temp in ("/tmp", files.temp) if base == "/" else ():
        shared = posixpath.commonpath([normalise(temp), normalise(typed)])
        folders.append(
            posixpath.join(files.resolve(shared), within(normalise(typed), shared) or "")
        )
    for folder in dict.fromkeys(map(normalise, folders)):
        yield folder, glob


def _is_plain(part: str) -> bool:
    return is_literal(part) and "\\" not in part and part == part.rstrip()


def _match(glob: str, path: str) -> bool:
    return compile_gitignore(glob).match(f"{path}/") is not None
