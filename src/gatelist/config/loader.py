"""Reads gatelist.yaml and the agent files into checked profiles."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gatelist.config.checkouts import Worktree, worktree_at
from gatelist.config.clones import IN_REPOSITORY, file_in_this_clone
from gatelist.config.documents import Document, Problem, parse_yaml, read_document
from gatelist.config.includes import Merged, Part, read_filled, with_includes
from gatelist.config.locations import Reader, anchored, shown_name
from gatelist.config.presets import Presets
from gatelist.config.schema import AGENT_FILE
from gatelist.policy.errors import ConfigError, suggest
from gatelist.policy.layers import Profiles
from gatelist.policy.lists import BUILT_IN_TOOLSETS, Place
from gatelist.policy.profile import Profile
from gatelist.policy.schema import BARE_LIST_BLOCKS, with_defaults
from gatelist.policy.shape import IDENTIFIER

POLICY_FILE = "gatelist.yaml"
DEFAULT_SKILL_DIR = ".agents/skills"
DEFAULT_AGENT_DIR = ".gatelist/agents"
PROFILE_ENDINGS = (".yaml", ".yml", ".json", ".jsonc")


class Written(NamedTuple):
    """Where a profile stands, for tools that look at it as it was typed."""

    document: Document
    place: Place

    @property
    def value(self) -> Mapping[str, Any]:
        value = self.document.value or {}
        for part in self.place:
            value = value[part]
        return dict(value)

    @property
    def bare_lists(self) -> list[str]:
        return [
            block for block in BARE_LIST_BLOCKS if isinstance(self.value.get(block), list | str)
        ]


class Setting(NamedTuple):
    """Where a policy is applied, if that is more than its own folder."""

    working_root: Path  # messages name files from here
    checkouts: tuple[Path, ...]  # where path patterns start: the policy's folder, then its copies
    further: bool = False  # it binds beside another policy, so its layers carry its name


class Config(NamedTuple):
    root: Path  # the policy's folder
    merged: Merged
    profiles: Profiles
    written: Mapping[Profile, Written]
    skill_dirs: Sequence[Path]
    agent_dirs: Sequence[Path]
    warnings: Sequence[Problem]
    # Loading this file again gives the next version. In a linked worktree it may be that one's.
    file: Path
    # Where relative paths and servers start: `root`, or that folder in a linked worktree.
    working_root: Path
    # With linked worktrees: `root`, then that folder in each of them.
    checkouts: tuple[Path, ...] = ()
    pointers: tuple[Path, ...] = ()  # git's files that tie those to the main checkout
    register: Path | None = None  # the folder where git lists them, which a reloader watches
    further: tuple["Config", ...] = ()  # the other policies that bind, outer ceilings included
    absent: tuple[Path, ...] = ()  # files that would bind if they existed

    @property
    def parts(self) -> tuple[Part, ...]:
        """The policy file, then the files that it includes."""
        return self.merged.parts

    @property
    def document(self) -> Document:
        return self.parts[0].document

    @property
    def data(self) -> Mapping[str, Any]:
        """The policy, checked and normalised, with the names and tests that its includes add."""
        return self.merged.data

    def source(self, *place: str | int) -> str:
        """`file:line` of a place in `data`."""
        return self.merged.source(*place)

    def under(self, other: "Config", *, binds: bool = True) -> "Config":
        """With another policy's layers. One that only repeats this need not bind."""
        added = (other.profiles._replace(further=()), *other.profiles.further) if binds else ()
        return self._replace(
            profiles=self.profiles._replace(further=(*self.profiles.further, *added)),
            further=(*self.further, other, *other.further),
            warnings=[*self.warnings, *(other.warnings if binds else ())],
        )


def find_policy_file(given: str | os.PathLike[str] | None = None) -> Path:
    """The given file or folder's, else GATELIST_CONFIG's, else the nearest one upwards."""
    if given is None:
        given = os.environ.get("GATELIST_CONFIG") or None
    if isinstance(given, str) and given.startswith(IN_REPOSITORY):
        return file_in_this_clone(given, Path.cwd())
    if given is not None:
        path = Path(os.path.abspath(os.path.expanduser(given)))
        return path / POLICY_FILE if path.is_dir() else path
    if found := nearest_policy_file(Path.cwd()):
        return found
    raise ConfigError(
        f"there is no {POLICY_FILE} in this folder or above it. "
        "Run `gatelist init`, or name one with -c FILE."
    )


def nearest_policy_file(start: Path) -> Path | None:
    """Upwards from a folder. A linked worktree that has none has its main checkout's."""
    for folder in (start, *start.parents):
        if os.path.lexists(folder / POLICY_FILE):
            return folder / POLICY_FILE
        if (folder / "gatelist.yml").exists():
            # Walking past it would apply some other folder's policy.
            raise ConfigError(f"rename it to {POLICY_FILE}.", str(folder / "gatelist.yml"))
        worktree = worktree_at(folder)
        if worktree and (found := main_policy(start / POLICY_FILE, worktree)):
            return found
    return None


def main_policy(file: Path, worktree: Worktree) -> Path | None:
    """What would be found in the main checkout, at the place of a file of this worktree."""
    twin = worktree.in_main(file)
    folders = (each for each in twin.parents if each.is_relative_to(worktree.main))
    candidates = (each / POLICY_FILE for each in folders) if file.name == POLICY_FILE else [twin]
    return next(filter(os.path.lexists, candidates), None)


def load_config(file: Path, read: Reader = read_document, setting: Setting | None = None) -> Config:
    """One policy with its includes, and nothing of this machine: `load_bound` adds that."""
    if not os.path.lexists(file):
        raise ConfigError("there is no such policy file. `gatelist init` writes one.", str(file))
    file = file.parent.resolve() / file.name
    document = read(file, shown_name(file, setting.working_root if setting else file.parent))
    return build_config(file, document, read, setting)


def parse_config(text: str, root: Path, name: str = POLICY_FILE) -> Config:
    """Load a policy that is not on disk, as if it stood in `root`."""
    return build_config(root.resolve() / name, parse_yaml(text, name))


def load_ceilings(file: Path, root: Path, read: Reader) -> Config:
    """Only the ceilings of a file and its includes. Their path patterns start at `root`."""
    merged = with_includes(file, read_filled(file, str(file), read), root, read)
    compiler = _Compiler(merged, read, Setting(root, (), further=True))
    profiles = Profiles(None, {}, {}, merged.source(), tuple(compiler.ceilings()))
    warnings = compiler.warnings()
    if not profiles.ceilings and merged.data.keys() - {"version", "$schema"}:
        message = "only 'ceiling' counts in this file, and it has none."
        warnings.append(Problem(message, merged.source()))
    return Config(root, merged, profiles, compiler.written, (), (), warnings, file, root)


def build_config(
    file: Path,
    document: Document,
    read: Reader = read_document,
    setting: Setting | None = None,
) -> Config:
    root = file.parent
    setting = setting or Setting(root, ())
    working_root = setting.working_root
    merged = with_includes(file, document, working_root, read)
    compiler = _Compiler(merged, read, setting)
    ceilings = compiler.ceilings()
    own_ceiling = ceilings.pop(0) if "ceiling" in merged.data else None
    channels = {
        name: compiler.compiled(
            f"channel {name}", profile, Written(*merged.origin("channels", name))
        )
        for name, profile in merged.data.get("channels", {}).items()
    }
    agent_dirs = _folders(merged, "agent_dirs", DEFAULT_AGENT_DIR, root)
    agents: dict[str, Profile] = {}
    for name, profile, where in _agents(merged, agent_dirs, working_root, read):
        source = where.document.source(*where.place, "id")
        if name in agents:
            message = f"the agent '{name}' is also defined at {agents[name].locate()}. Keep one."
            raise ConfigError(message, source)
        if profile.get("id") not in (None, "", name):
            raise ConfigError(f"the id '{profile['id']}' must be '{name}', or left out.", source)
        agents[name] = compiler.compiled(f"agent {name}", {**profile, "id": name}, where)
    if document.value is None and not agents:
        message = "the policy file is empty. Write it, or remove it and run `gatelist init`."
        raise ConfigError(message, document.source())
    profiles = Profiles(
        own_ceiling,
        channels,
        agents,
        document.source("agents"),
        tuple(ceilings),
        merged.data.get("default_agent"),
    )
    _check_references(merged, profiles)
    skill_dirs = _folders(merged, "skill_dirs", DEFAULT_SKILL_DIR, root)
    written, warnings = compiler.written, compiler.warnings()
    return Config(
        root,
        merged,
        profiles,
        written,
        skill_dirs,
        agent_dirs,
        warnings,
        file,
        working_root,
        setting.checkouts,
    )


def _folders(merged: Merged, key: str, default: str, root: Path) -> list[Path]:
    return [anchored(path, root) for path in merged.folders(key, default)]


class _Compiler:
    """Compiles the profiles of one policy."""

    def __init__(self, merged: Merged, read: Reader, setting: Setting) -> None:
        self.written: dict[Profile, Written] = {}
        self._parts = merged.parts
        self._toolsets = {**BUILT_IN_TOOLSETS, **merged.data.get("toolsets", {})}
        self._presets = Presets(read)
        self._roots = tuple(map(os.fspath, setting.checkouts))
        self._named = setting.further

    def ceilings(self) -> list[Profile]:
        return [
            self.compiled(
                "ceiling", data["ceiling"], Written(document, ("ceiling",)), included=n > 0
            )
            for n, (_, document, data) in enumerate(self._parts)
            if "ceiling" in data
        ]

    def compiled(
        self, label: str, data: Mapping[str, Any], where: Written, *, included: bool = False
    ) -> Profile:
        document, place = where
        if self._named:
            files = (part.path for part in self._parts if part.document is document)
            label = f"{label} of {next(files, self._parts[0].path)}"
        elif included:
            # By its name from the policy, so that it is the same in every checkout.
            path = next(part.path for part in self._parts if part.document is document)
            name = os.path.relpath(path, self._parts[0].path.parent)
            label = f"{label} of {document.name if os.path.isabs(document.name) else name}"
        with document.locating(*place):
            locate = partial(document.source, *place)
            profile = Profile(
                label,
                with_defaults(data),
                self._toolsets,
                locate,
                roots=self._roots,
                origin=os.fspath(self._parts[0].path),
            )
        profile.presets = self._presets.of(profile)
        self.written[profile] = where
        return profile

    def warnings(self) -> list[Problem]:
        return [
            Problem(
                f"'{block}' is a bare list, the older form. `gatelist migrate` rewrites it.",
                profile.locate(block),
            )
            for profile, where in self.written.items()
            for block in where.bare_lists
        ]


def _agents(
    merged: Merged, agent_dirs: Sequence[Path], shown_from: Path, read: Reader
) -> Iterator[tuple[str, Mapping[str, Any], Written]]:
    for name, profile in merged.data.get("agents", {}).items():
        yield name, profile, Written(*merged.origin("agents", name))
    for folder in dict.fromkeys(agent_dirs):
        for name, path in _agent_files(folder):
            own = read(path, shown_name(path, shown_from))
            if own.value is None:
                # A file that was cut short must not become an agent with no limits.
                raise ConfigError("the profile is empty. Write {} for no limits.", own.source())
            with own.locating():
                IDENTIFIER.read(name, ())
            profile = own.read(AGENT_FILE)
            yield (
                name,
                {key: profile[key] for key in profile if key not in ("version", "$schema")},
                Written(own, ()),
            )


def _agent_files(folder: Path) -> Iterator[tuple[str, Path]]:
    for entry in sorted(folder.iterdir()) if folder.is_dir() else ():
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            nested = (entry / f"agent{ending}" for ending in PROFILE_ENDINGS)
            yield from ((entry.name, path) for path in nested if path.exists())
        elif entry.suffix.lower() in PROFILE_ENDINGS:
            yield entry.stem, entry


def _check_references(merged: Merged, profiles: Profiles) -> None:
    data = merged.data

    def require(kind: str, name: str, known: Mapping[str, Profile], *place: str | int) -> None:
        if name not in known:
            message = f"unknown {kind} '{name}'. {suggest(name, known)}"
            raise ConfigError(message, merged.source(*place))

    for agent in profiles.agents:
        profiles.lineage(agent)
    if "default_agent" in data:
        require("agent", data["default_agent"], profiles.agents, "default_agent")
    for index, test in enumerate(data.get("tests", ())):
        for agent in (test["agent"], *test.get("via", ())):
            require("agent", agent, profiles.agents, "tests", index, "agent")
        if "channel" in test:
            require("channel", test["channel"], profiles.channels, "tests", index, "channel")
