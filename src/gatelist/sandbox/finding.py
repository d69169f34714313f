"""Finds the paths that a box's patterns can name. Nothing is cached, so nothing is stale."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fnmatch import translate
from typing import NamedTuple

from gatelist.policy.paths import normalise, within
from gatelist.policy.patterns import is_literal


class Search(NamedTuple):
    anchors: set[str]  # the patterns' literal beginnings
    names: dict[str, set[str]]  # for a folder, the globs on names to look for at any depth
    beyond: list[str]  # patterns that may also match where nobody looks


class Matches(NamedTuple):
    paths: list[str]
    unlisted: list[str]  # folders that cannot be listed, and so may hold anything


def plan_search(
    patterns: Iterable[tuple[str, Sequence[str]]], checkouts: Sequence[str], home: str
) -> Search:
    search = Search(set(), {folder: set() for folder in checkouts}, [])
    for written, roots in patterns:
        name = written.rstrip("/")
        floats = "/" not in name and name not in ("", ".", "..", "~")
        if floats or name.startswith("**/"):
            search.anchors.update(roots)
            for glob in _telling_names(name.split("/")):
                search.beyond.append(written)
                # A further policy's folder too, unless that would mean a walk of the whole home.
                for folder in (*checkouts, *(each for each in roots if within(home, each) is None)):
                    search.names.setdefault(folder, set()).add(glob)
        elif name.startswith("//") or written == "//":
            _add_anchored(search, written, "/", name.split("/"), checkouts, home)
        elif name.partition("/")[0] == "~":
            _add_anchored(search, written, home, name.split("/")[1:], checkouts, home)
        else:
            for root in roots:
                _add_anchored(search, written, root, name.split("/"), checkouts, home)
    return search


def _add_anchored(
    search: Search, written: str, base: str, parts: list[str], checkouts: Sequence[str], home: str
) -> None:
    # A deny also covers its literal reading, as in app/[id].
    search.anchors.add(normalise("/".join([base, *(each for each in parts if each != "**")])))
    plain = next((n for n, part in enumerate(parts) if not _is_plain(part)), len(parts))
    start = normalise("/".join([base, *parts[:plain]]))
    search.anchors.add(start)
    rest = parts[plain:-1] if parts[-1:] == ["**"] else parts[plain:]
    if "**" not in rest:
        search.anchors.update(_expanded(start, rest))
        return
    folders: Sequence[str] = [os.path.realpath(start)]
    if within(home, folders[0]) is not None and folders[0] not in checkouts:
        search.beyond.append(written)
        folders = checkouts
    for folder in folders:
        search.names.setdefault(folder, set()).update(_telling_names(rest))


def _is_plain(part: str) -> bool:
    return is_literal(part) and "\\" not in part


def _telling_names(parts: Sequence[str]) -> list[str]:
    """The glob on the name at which a pattern begins to match. None, if it matches all alike."""
    last = max((n for n, part in enumerate(parts) if part.strip("*")), default=None)
    if last is None:
        return ["*"] if sum(part == "*" for part in parts) > 1 else []
    # In `keys/*`, the folder decides for all that is in it. `keys/*/*` needs every name.
    return [parts[last]] if len(parts) - last <= 2 else ["*"]


def _expanded(start: str, parts: Sequence[str]) -> list[str]:
    paths = [start]
    for part in parts:
        matches = name_matcher([part])
        paths = [os.path.join(each, n) for each in paths for n in _listed(each) if matches(n)]
    return paths


def _listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def name_matcher(globs: Collection[str]) -> Callable[[str], object]:
    """It may find too much: the box decides each path that is found."""
    loose = [re.sub(r"\\.|\[.*\]", "*", glob) for glob in globs]
    either = "|".join(map(translate, loose)) or "(?!)"
    return re.compile(either, re.IGNORECASE).match


def find(names: dict[str, set[str]], skipped: Collection[str]) -> Matches:
    found = Matches([], [])
    for top, globs in names.items():
        outer = (each for each, theirs in names.items() if within(top, each) and globs <= theirs)
        if globs and not any(outer):
            matches = name_matcher(globs)
            entries = walk(top, skipped, found.unlisted)
            found.paths.extend(entry.path for entry in entries if matches(entry.name))
    return found


def walk(top: str, skipped: Collection[str], unlisted: list[str]) -> Iterator[os.DirEntry[str]]:
    """Every entry beneath a folder, ignored ones too. Links are not followed."""
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        try:
            entries = list(os.scandir(folder))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            unlisted.append(folder)
            continue
        yield from entries
        waiting += [
            each.path
            for each in entries
            if each.is_dir(follow_symlinks=False) and each.path not in skipped
        ]
