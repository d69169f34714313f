"""A git repository's folders, and the files in them from which git runs programs."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

_MAX_BYTES = 1 << 20
_MAX_INCLUDE_DEPTH = 10


class Repository(NamedTuple):
    top: str
    own: str  # this checkout's git folder
    common: str  # the one that all its worktrees share


def repository_at(top: str) -> Repository | None:
    own = os.path.join(top, ".git")
    if not os.path.isdir(own):
        if not (line := _text(own).strip()).startswith("gitdir: "):
            return None
        own = os.path.realpath(os.path.join(top, line.removeprefix("gitdir: ")))
    if not os.path.lexists(os.path.join(own, "HEAD")) and not os.path.isdir(f"{own}/objects"):
        return None
    common = os.path.join(own, _text(os.path.join(own, "commondir")).strip())
    return Repository(top, os.path.realpath(own), os.path.realpath(common))


def repository_around(folder: str) -> Repository | None:
    while not (found := repository_at(folder)):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return found


def control_files(repository: Repository) -> Iterator[str]:
    """Some do not exist, and must not come to."""
    if not os.path.isdir(pointer := os.path.join(repository.top, ".git")):
        yield pointer
    yield from _of_git_folder(repository.common, repository.top)
    for name in (".gitconfig", ".config/git/config"):
        yield from _named_in(os.path.expanduser(f"~/{name}"), repository.top)


def _of_git_folder(common: str, top: str) -> Iterator[str]:
    config = os.path.join(common, "config")
    yield from (config, os.path.join(common, "hooks"), *_named_in(config, top))
    linked = _folders_in(os.path.join(common, "worktrees"))
    yield from (os.path.join(folder, "gitdir") for folder in linked)
    for folder in (common, *linked):
        # With this file, git takes its config and hooks from another folder.
        yield os.path.join(folder, "commondir")
        if "worktreeconfig" in _text(config).lower():
            yield (own := os.path.join(folder, "config.worktree"))
            yield from _named_in(own, top)
        yield from _of_submodules(os.path.join(folder, "modules"), top)


def _of_submodules(folder: str, top: str) -> Iterator[str]:
    for each in _folders_in(folder):
        if os.path.lexists(os.path.join(each, "config")):
            yield from _of_git_folder(each, top)
        else:
            yield from _of_submodules(each, top)


def _named_in(config: str, top: str, depth: int = 0) -> Iterator[str]:
    """The hooks folder and the included files. Starting git to ask would slow every call."""
    text = _text(config)
    for folder in _values("hookspath", text):
        hooks = os.path.normpath(os.path.join(top, folder))
        # Husky's own folder only passes on to the scripts beside it.
        if hooks != os.devnull:
            yield hooks.removesuffix("/_")
    includes = "\n".join(re.findall(r"(?ims)^\s*\[include.*?(?=^\s*\[|\Z)", text))
    for file in _values("path", includes) if depth < _MAX_INCLUDE_DEPTH else ():
        yield (included := os.path.normpath(os.path.join(os.path.dirname(config), file)))
        yield from _named_in(included, top, depth + 1)


def _values(key: str, text: str) -> list[str]:
    found = re.findall(rf'(?im)(?:^|\])[ \t]*{key}[ \t]*=[ \t]*(?:"([^"\n]+)"|([^#;\n]+))', text)
    return [os.path.expanduser(quoted or bare.strip()) for quoted, bare in found]


def _folders_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [each.path for each in entries if each.is_dir(follow_symlinks=False)]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _text(file: str) -> str:
    if not os.path.isfile(file):
        return ""
    with open(file, "rb") as opened:
        return os.fsdecode(opened.read(_MAX_BYTES)).replace("\0", "")
