"""One side of a diff: a whole project, as it is on disk or as it was at a git revision."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gatelist.analysis.diff import git
from gatelist.clients.install.enforcement import settings_files
from gatelist.clients.install.layout import LAYOUTS
from gatelist.clients.names import CLIENTS
from gatelist.config.clones import name_in_every_clone
from gatelist.config.documents import read_document
from gatelist.config.includes import with_includes
from gatelist.config.loader import (
    DEFAULT_AGENT_DIR,
    DEFAULT_SKILL_DIR,
    POLICY_FILE,
    find_policy_file,
    load_config,
)
from gatelist.config.locations import anchored
from gatelist.config.own_files import LOCK_FILE, hook_scripts
from gatelist.config.schema import PROJECT
from gatelist.policy.errors import ConfigError, GatelistError
from gatelist.policy.surroundings import Hook
from gatelist.project import Project

# A colon inside braces belongs to the revision: `main@{10:30}`.
_REVISION = re.compile(r"((?:[^:{]|\{[^}]*\})*)(?::(.*))?", re.DOTALL)


class Version(NamedTuple):
    project: Project
    mirror: str = ""  # for a revision, the temporary folder that stands for `/`
    # For a revision from before the first policy. Its project limits nothing.
    is_before_any: bool = False
    # A policy further up the same revision, which that first one will replace in its folder.
    outer: str = ""

    def real(self, text: str | Path) -> str:
        """With each path as it would be if the revision were checked out."""
        return str(text).replace(self.mirror, "") if self.mirror else str(text)

    @property
    def name_in_clone(self) -> str:
        return name_in_every_clone(Path(self.real(self.project.file)))

    def wiring_texts(self, client: str) -> dict[str, str]:
        """The client's settings files, less a person's own that the repository does not hold."""
        root, own = self.project.root, LAYOUTS[client].other_settings
        names = [name for name in settings_files(client) if os.path.isfile(root / name)]
        shared = (n for n in names if self.mirror or n not in own or not git.is_ignored(root / n))
        return {name: (root / name).read_text("utf-8", "replace") for name in shared}


class _Revision(NamedTuple):
    top: Path
    entries: dict[Path, git.TreeEntry]
    file: Path


@contextmanager
def open_version(
    name: str, config: str | None = None, *, may_lack: bool = False
) -> Iterator[Version]:
    """`name` is a policy file, its folder, REV, REV:PATH, or `:` for what is staged.

    With `may_lack`, a revision need not have the policy yet.
    """
    file = find_policy_file(name) if name else None
    on_disk = file is not None and file.is_file()
    revision = _find_revision(name, config) if name else None
    if on_disk and revision:
        # Otherwise a change could add a folder called `main` and be compared with that.
        raise GatelistError(
            f"'{name}' is both a path and a git revision. Write ./{name} for the path, "
            "or a commit id for the revision."
        )
    if revision:
        with TemporaryDirectory(prefix="gatelist-") as folder:
            mirror = Path(folder).resolve()
            copy = git.RevisionCopy(mirror, revision.top, revision.entries)
            for each in (each for client in CLIENTS for each in settings_files(client)):
                if revision.file.parent / each in revision.entries:
                    copy.copy(revision.file.parent / each)
            if may_lack and ":" not in name.rstrip(":") and not copy.tracks(revision.file):
                yield _before_any(revision, copy, mirror)
                return
            with _naming(name):
                project = _load_revision(revision, copy)
            yield Version(project, str(mirror))
    elif file and on_disk:
        with _naming(name if file.name == name else os.path.relpath(file.parent)):
            project = Project(load_config(file))
        yield Version(project)
    else:
        raise GatelistError(f"'{name}' is neither a policy file nor a git revision.")


def _before_any(revision: _Revision, copy: git.RevisionCopy, mirror: Path) -> Version:
    file = copy.place(revision.file)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("agents: {}\n", encoding="utf-8")
    above = (folder / POLICY_FILE for folder in revision.file.parents[1:])
    outer = next(
        (os.path.relpath(each, revision.top) for each in above if each in revision.entries), ""
    )
    return Version(Project(load_config(file)), str(mirror), is_before_any=True, outer=outer)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Both sides may have a file of one name."""
    try:
        yield
    except ConfigError as error:
        if error.source.startswith(f"{name}:"):
            raise
        raise ConfigError(f"{error.message} (in {name})", error.source) from None


def _find_revision(name: str, config: str | None) -> _Revision | None:
    if not (parts := _REVISION.fullmatch(name)):
        return None
    revision, path = parts.groups()
    file = None if path else _working_file(config)
    top = git.top_of(file.parent if file else Path.cwd())
    entries = git.read_tree(top, revision) if top else None
    if top is None or entries is None:
        return None
    if file is None:
        start = Path.cwd().resolve() if path.startswith(("./", "../")) else top
        file = Path(os.path.normpath(start / path))
        file = file if file in entries or file.suffix else file / POLICY_FILE
    return _Revision(top, entries, file)


def _working_file(config: str | None) -> Path:
    try:
        file = find_policy_file(config)
    except ConfigError:
        file = Path.cwd() / POLICY_FILE
    return file.parent.resolve() / file.name


def _load_revision(revision: _Revision, mirror: git.RevisionCopy) -> Project:
    root = revision.file.parent
    file = mirror.place(revision.file)
    if mirror.tracks(revision.file):
        mirror.copy(revision.file)
    if not file.is_file():
        raise ConfigError("git has no such file.", os.path.relpath(revision.file, revision.top))
    _copy_includes(revision.file, mirror, set())
    merged = with_includes(file, read_document(file, file.name), file.parent, read_document)
    data = merged.data
    plugins = [entry["path"] for entry in data.get("plugins", {}).values()]
    for written in (
        *merged.folders("agent_dirs", DEFAULT_AGENT_DIR),
        *merged.folders("skill_dirs", DEFAULT_SKILL_DIR),
        *plugins,
        LOCK_FILE,
    ):
        path = anchored(written, root)
        if os.path.isabs(os.path.expanduser(written)):
            _refuse_if_tracked(written, path, file.name, mirror)
        elif written in plugins and not mirror.tracks(path):
            mirror.borrow(path)
        else:
            mirror.copy(path)
    project = Project(load_config(file))
    for hook in _all_hooks(project):
        _copy_scripts(hook.command, root, revision, mirror)
    return project


def _copy_includes(file: Path, mirror: git.RevisionCopy, seen: set[Path]) -> None:
    """What is wrong with an include is left for the loader to say."""
    copied = mirror.place(file)
    if copied.resolve() in seen or not copied.is_file():
        return
    seen.add(copied.resolve())
    for written in read_document(copied, file.name).read(PROJECT).get("include", ()):
        path = anchored(written, file.parent)
        if os.path.isabs(os.path.expanduser(written)):
            _refuse_if_tracked(written, path, file.name, mirror)
        else:
            mirror.copy(path)
            _copy_includes(path, mirror, seen)


def _refuse_if_tracked(written: str, path: Path, source: str, mirror: git.RevisionCopy) -> None:
    if mirror.tracks(path):
        message = f"write '{written}' as a relative path, so that it can be read from git."
        raise ConfigError(message, source)


def _copy_scripts(command: str, root: Path, revision: _Revision, mirror: git.RevisionCopy) -> None:
    # Only the revision can tell whether a bare word is a file, so all that it may name is copied.
    words = set(re.split(r"\W+", command))
    for path in revision.entries:
        if words.issuperset(re.split(r"\W+", path.name)):
            mirror.copy(path)
    for script in hook_scripts(command, root):
        if mirror.tracks(script) or _is_staged(script, revision.top):
            mirror.copy(script)
        else:
            mirror.borrow(script)


def _is_staged(path: Path, top: Path) -> bool:
    return any(each.is_relative_to(path) for each in git.read_tree(top, git.INDEX) or ())


def _all_hooks(project: Project) -> Iterator[Hook]:
    for profile in project.config.written:
        for hooks in profile.hooks.values():
            yield from hooks
