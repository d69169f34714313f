"""Path patterns: gitignore syntax from the project root, `~/` for home and `//` for `/`."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from gatelist.policy.arguments import Unreadable
from gatelist.policy.files import Files
from gatelist.policy.patterns import is_literal, longest_literal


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


def spellings(path: str, files: Files) -> tuple[str, ...]:
    """The places that an absolute path may mean: as typed, and with links resolved."""
    typed = normalise(path)
    meanings = [typed, files.resolve(path)]
    if ".." in path:
        # A tool that tidies the path before it opens it ends up here.
        meanings.append(files.resolve(typed))
    return tuple(dict.fromkeys(meanings))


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


class PathPatterns:
    """As in a gitignore file, the last pattern that matches decides, and `!` excludes.

    Patterns that restrict are read generously: they also cover where their literal part links
    to, a folder that does not exist yet, and another case where the disk ignores case.
    """

    def __init__(self, patterns: Sequence[str], *, restricts: bool) -> None:
        self.written = tuple(patterns)
        self._restricts = restricts

    def match(self, path: str, root: str, files: Files) -> bool:
        for pattern in reversed(self.written):
            excludes = pattern.startswith("!")
            if _covers(pattern.removeprefix("!"), path, root, files, self._restricts != excludes):
                return not excludes
        return False


def _covers(pattern: str, path: str, root: str, files: Files, generous: bool) -> bool:
    fold = folded if generous and files.ignores_case else str
    for folder, glob in _anchorings(pattern, path, root, files, generous):
        rest = within(fold(path), fold(folder))
        if rest is None:
            continue
        if glob in ("", "/**", "**", "*") or _match(fold(glob), rest):
            return True
        if rest and _match(fold(glob), rest + "/") and (generous or files.is_dir(path)):
            return True
    return False


def _anchorings(
    pattern: str, path: str, root: str, files: Files, generous: bool
) -> Iterator[tuple[str, str]]:
    """Pairs of a folder and a gitignore pattern from it. "" is the folder and all in it."""
    name = pattern.rstrip("/")
    floats = "/" not in name and name not in ("", ".", "..", "~")
    if floats or (generous and pattern.startswith("**/")):
        # Inside the project, the folders above it are no part of the path.
        yield "/" if within(path, root) is None else root, pattern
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
    for folder in dict.fromkeys(folders):
        yield normalise(folder), glob


def _is_plain(part: str) -> bool:
    return is_literal(part) and "\\" not in part and part == part.rstrip()


def _match(glob: str, path: str) -> bool:
    # Most paths lack the pattern's literal text, and then pathspec need not be imported.
    pieces = re.split(r"[/\\\s]", longest_literal(glob))
    return (
        all(piece in path for piece in pieces) and compile_gitignore(glob).search(path) is not None
    )


@lru_cache(maxsize=4096)
def compile_gitignore(glob: str) -> re.Pattern[str]:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    # In a policy, a leading # or ! that is left here is part of a name.
    escaped = f"\\{glob}" if glob.startswith(("#", "!")) else glob
    regex, _ = GitIgnoreSpecPattern.pattern_to_regex(escaped)
    if regex is None:
        raise Unreadable(f"'{glob}' is not a gitignore pattern")
    # A folder's name may hold a newline.
    return re.compile(regex, re.DOTALL)
