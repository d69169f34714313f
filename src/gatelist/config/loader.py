"""Reads gatelist.yaml and the agent files into checked profiles."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gatelist.config.documents import Document, Problem, parse_yaml, read_document
from gatelist.config.schema import AGENT_FILE, PROJECT
from gatelist.policy.blocks import Toolsets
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

Reader = Callable[[Path, str], Document]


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


class Config(NamedTuple):
    root: Path
    document: Document
    data: Mapping[str, Any]  # gatelist.yaml, checked and normalised
    profiles: Profiles
    written: Mapping[Profile, Written]
    skill_dirs: Sequence[Path]
    agent_dirs: Sequence[Path]
    warnings: Sequence[Problem]


def find_policy_file(given: str | os.PathLike[str] | None = None) -> Path:
    """The given file or folder's, else GATELIST_CONFIG's, else the nearest one upwards."""
    if given is None:
        given = os.environ.get("GATELIST_CONFIG") or None
    if given is not None:
        path = Path(os.path.abspath(os.path.expanduser(given)))
        return path / POLICY_FILE if path.is_dir() else path
    for folder in (Path.cwd(), *Path.cwd().parents):
        if os.path.lexists(folder / POLICY_FILE):
            return folder / POLICY_FILE
        if (folder / "gatelist.yml").exists():
            # Walking past it would apply some other folder's policy.
            raise ConfigError(f"rename it to {POLICY_FILE}.", str(folder / "gatelist.yml"))
    raise ConfigError(
        f"there is no {POLICY_FILE} in this folder or above it. "
        "Run `gatelist init`, or name one with -c FILE."
    )


def load_config(file: Path, read: Reader = read_document) -> Config:
    if not os.path.lexists(file):
        raise ConfigError("there is no such policy file. `gatelist init` writes one.", str(file))
    return _build(read(file, file.name), file.parent.resolve(), read)


def parse_config(text: str, root: Path, name: str = POLICY_FILE) -> Config:
    """Load a policy that is not on disk, as if it stood in `root`."""
    return _build(parse_yaml(text, name), root.resolve())


def shown_name(path: str | os.PathLike[str], root: Path) -> str:
    return os.fspath(path).removeprefix(os.path.join(root, ""))


def anchored(path: str, root: Path) -> Path:
    return Path(os.path.normpath(root / os.path.expanduser(path)))


def _build(document: Document, root: Path, read: Reader = read_document) -> Config:
    data = document.read(PROJECT)
    toolsets = {**BUILT_IN_TOOLSETS, **data.get("toolsets", {})}
    written: dict[Profile, Written] = {}

    def compiled(label: str, profile: Mapping[str, Any], where: Written) -> Profile:
        result = _compile(label, profile, toolsets, where)
        written[result] = where
        return result

    ceiling = None
    if "ceiling" in data:
        ceiling = compiled("ceiling", data["ceiling"], Written(document, ("ceiling",)))
    channels = {
        name: compiled(f"channel {name}", profile, Written(document, ("channels", name)))
        for name, profile in data.get("channels", {}).items()
    }
    agent_dirs = [anchored(path, root) for path in data.get("agent_dirs", [DEFAULT_AGENT_DIR])]
    agents: dict[str, Profile] = {}
    for name, profile, where in _agents(document, data, agent_dirs, root, read):
        source = where.document.source(*where.place, "id")
        if name in agents:
            message = f"the agent '{name}' is also defined at {agents[name].locate()}. Keep one."
            raise ConfigError(message, source)
        if profile.get("id") not in (None, "", name):
            raise ConfigError(f"the id '{profile['id']}' must be '{name}', or left out.", source)
        agents[name] = compiled(f"agent {name}", {**profile, "id": name}, where)
    profiles = Profiles(ceiling, channels, agents, document.source("agents"))
    _check_references(document, data, profiles)
    skill_dirs = [anchored(path, root) for path in data.get("skill_dirs", [DEFAULT_SKILL_DIR])]
    warnings = [
        Problem(
            f"'{block}' is a bare list, the older form. `gatelist migrate` rewrites it.",
            profile.locate(block),
        )
        for profile, where in written.items()
        for block in where.bare_lists
    ]
    return Config(root, document, data, profiles, written, skill_dirs, agent_dirs, warnings)


def _compile(label: str, profile: Mapping[str, Any], toolsets: Toolsets, where: Written) -> Profile:
    document, place = where
    with document.locating(*place):
        return Profile(label, with_defaults(profile), toolsets, partial(document.source, *place))


def _agents(
    document: Document,
    data: Mapping[str, Any],
    agent_dirs: Sequence[Path],
    root: Path,
    read: Reader,
) -> Iterator[tuple[str, Mapping[str, Any], Written]]:
    for name, profile in data.get("agents", {}).items():
        yield name, profile, Written(document, ("agents", name))
    for folder in dict.fromkeys(agent_dirs):
        for name, path in _agent_files(folder):
            own = read(path, shown_name(path, root))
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


def _check_references(document: Document, data: Mapping[str, Any], profiles: Profiles) -> None:
    def require(kind: str, name: str, known: Mapping[str, Profile], *place: str | int) -> None:
        if name not in known:
            message = f"unknown {kind} '{name}'. {suggest(name, known)}"
            raise ConfigError(message, document.source(*place))

    for agent in profiles.agents:
        profiles.lineage(agent)
    if "default_agent" in data:
        require("agent", data["default_agent"], profiles.agents, "default_agent")
    for index, test in enumerate(data.get("tests", ())):
        for agent in (test["agent"], *test.get("via", ())):
            require("agent", agent, profiles.agents, "tests", index, "agent")
        if "channel" in test:
            require("channel", test["channel"], profiles.channels, "tests", index, "channel")
