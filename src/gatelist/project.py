"""A loaded project, which builds each agent's policy."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gatelist.config.binding import load_bound, load_outside, under_policy
from gatelist.config.documents import Problem, read_document
from gatelist.config.loader import Config, find_policy_file, load_config
from gatelist.config.locations import Reader
from gatelist.config.own_files import LOCK_FILE, own_files, state_dir
from gatelist.config.servers import ServerSpec, is_switched_on
from gatelist.inventory.disk import Disk
from gatelist.inventory.skills import SkillDir, SkillLibrary
from gatelist.policy.keys import Item, Kind
from gatelist.policy.policy import Policy
from gatelist.policy.surroundings import Hook, OwnFiles, Surroundings

if TYPE_CHECKING:
    from gatelist.inventory.plugins import Plugin
    from gatelist.policy.spec import AgentSpec


class Project:
    """The policy as it stood when it was loaded. Load it again to see a change."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.root = config.working_root
        self.file = config.file
        self.lock_file = config.root / LOCK_FILE
        self.default_agent: str | None = config.data.get("default_agent")
        self.model: str | None = config.data.get("model")
        self.channels = tuple(config.profiles.channels)
        self.warnings: Sequence[Problem] = config.warnings
        self.plugins = _load_plugins(config)
        skill_dirs = [SkillDir(path) for path in self._skill_dirs]
        for name, plugin in self.plugins.items():
            skill_dirs += [SkillDir(path, name) for path in plugin.skill_dirs]
            if "skills" not in plugin.facts.gives:
                skill_dirs.append(SkillDir(plugin.folder / "skills", name, withheld=True))
        self.skills = SkillLibrary(skill_dirs, self.root, list(self.plugins))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        read: Reader = read_document,
        alone: bool = False,
    ) -> Self:
        """Load a policy file, a folder's, or the one that the command line would find.

        The outer ceilings bind it, and so does the main checkout's policy in a linked worktree.
        With `alone` it is the file and its includes only, which is the same on every machine.
        Raises ConfigError, with file and line, for any mistake.
        """
        project = cls((load_config if alone else load_bound)(find_policy_file(path), read))
        for warning in project.warnings:
            from logging import getLogger

            getLogger("gatelist").warning("%s", warning)
        return project

    @classmethod
    def outside(cls, folder: Path, read: Reader = read_document) -> Self:
        """For work in a folder with no policy: one agent, which only the outer ceilings bind."""
        return cls(load_outside(folder, read))

    def under(self, file: Path, read: Reader = read_document) -> Self:
        """This project, with another policy file as further layers.

        Its ceilings bind, and so does its profile of the agent's name, or else its default agent's.
        Its path patterns start at its own folder. It gives no agent, server or skill.
        """
        return type(self)(under_policy(self.config, file, read))

    def policy(self, agent: str, channel: str | None = None, via: Sequence[str] = ()) -> Policy:
        """`via` names the agents that delegated to this one, outermost first."""
        around = Surroundings(
            root=os.fspath(self.root),
            files=Disk(os.fspath(self.root)),
            skills=self.skills,
            own_files=lambda: self._own_files,
            plugins={name: plugin.facts for name, plugin in self.plugins.items()},
            closed_servers=self._closed_servers(agent),
            source=self.config.source(),
            checkouts=tuple(map(os.fspath, self.config.checkouts)),
            folder_of=partial(self._folder_of, agent),
        )
        return Policy(self.config.profiles, around, agent, channel, via)

    @cached_property
    def agents(self) -> Mapping[str, "AgentSpec"]:
        """Copies of the profiles: changing one changes no policy."""
        from gatelist.policy.spec import AgentSpec

        profiles = self.config.profiles.agents
        return {name: AgentSpec.from_dict(profile.data) for name, profile in profiles.items()}

    @property
    def agent_ids(self) -> tuple[str, ...]:
        return tuple(self.config.profiles.agents)

    @cached_property
    def state_dir(self) -> Path:
        return state_dir(self.config.root)

    @property
    def watched(self) -> list[Path]:
        """The files and folders that a change of policy can come from. Some may not exist."""
        policies = (self.config, *self.config.further)
        paths = [
            self.file,
            *(part.path for each in policies for part in each.parts),
            *self.config.absent,
            self.lock_file,
            *(folder for each in policies for folder in each.agent_dirs),
            *self._skill_dirs,
            *(each.folder for each in self.plugins.values()),
        ]
        return list(dict.fromkeys(paths))

    @property
    def _skill_dirs(self) -> list[Path]:
        """A client in a linked worktree loads the skills that it finds there."""
        root, written = self.config.root, self.config.skill_dirs
        here = [self.root / path.relative_to(root) for path in written if path.is_relative_to(root)]
        return [*written] if self.root == root else [*here, *written]

    @cached_property
    def servers(self) -> Mapping[str, ServerSpec]:
        """The servers that are defined for every agent."""
        servers = self._specs(self.config.data.get("servers", {}), self.config.source, "servers")
        for plugin in self.plugins.values():
            servers.update(plugin.servers)
        return servers

    @property
    def server_names(self) -> tuple[str, ...]:
        """Every server that the files name: private, switched off and plugins' ones too."""
        return tuple({**self._defined_servers, **self.servers})

    def servers_of(self, agent: str) -> dict[str, ServerSpec]:
        """The shared servers and the agent's private ones, which win where a name is in both."""
        profile = self.config.profiles.lineage(agent)[-1]
        private = profile.data["mcp"].get("servers", {})
        shared = {name: spec for name, spec in self.servers.items() if name not in private}
        return shared | self._specs(private, profile.locate, "mcp", "servers")

    def usable_servers(self, policy: Policy) -> dict[str, ServerSpec]:
        """The only servers that may be started for this policy."""
        servers = self.servers_of(policy.agent)
        return {
            name: spec._replace(owner=BoxOwner(self, policy)) if spec.sandbox else spec
            for name, spec in servers.items()
            if policy.may_use_server(name)
        }

    def _folder_of(self, agent: str, item: Item) -> str | None:
        if item.kind is Kind.SKILL:
            skill = self.skills.get(item.name)
            return os.fspath(skill.folder) if skill else None
        spec = self.servers_of(agent).get(item.server) if item.server else None
        if spec is None or spec.cwd == "." or spec.transport != "stdio":
            return None
        # Its other fields may need variables that only the gateway has.
        return (
            ServerSpec.from_entry(spec.name, {"cwd": spec.cwd}, spec.root, spec.source)
            .expand(os.environ)
            .cwd
        )

    def hooks_of(self, config: Config) -> Iterator[tuple[str, Hook]]:
        """Each command that one of the policies here can run, with its event."""
        plugins = self.plugins.values() if config is self.config else ()
        for hooks in (*(each.hooks for each in config.written), *(p.facts.hooks for p in plugins)):
            yield from ((event, hook) for event, listed in hooks.items() for hook in listed)

    def hook_folder(self, hook: Hook) -> Path:
        """Where it runs. A further policy's commands name that policy's files, not ours."""
        for config in self.config.further:
            if any(hook == each for _, each in self.hooks_of(config)):
                return config.root
        return self.root

    def _specs(self, entries: Mapping[str, Any], locate: Any, *place: str) -> dict[str, ServerSpec]:
        return {
            name: ServerSpec.from_entry(name, entry, os.fspath(self.root), locate(*place, name))
            for name, entry in entries.items()
            if is_switched_on(entry)
        }

    @cached_property
    def _defined_servers(self) -> Mapping[str, tuple[str, str]]:
        """Each server's name, with why an agent that has no definition of it has none."""
        defined = {
            name: (
                f"the server '{name}' is private to {agent}",
                profile.locate("mcp", "servers", name),
            )
            for agent, profile in self.config.profiles.agents.items()
            for name in profile.data["mcp"].get("servers", {})
        }
        for name in self.config.data.get("servers", {}):
            source = self.config.source("servers", name)
            defined[name] = f"the server '{name}' is switched off", source
        return defined

    def _closed_servers(self, agent: str) -> Mapping[str, tuple[str, str]]:
        available = self.servers_of(agent)
        return {name: why for name, why in self._defined_servers.items() if name not in available}

    @cached_property
    def _own_files(self) -> OwnFiles:
        trusted = [each.folder for each in self.plugins.values() if each.facts.trust != "untrusted"]
        private = (spec for agent in self.agent_ids for spec in self.servers_of(agent).values())
        env_files = {p for spec in (*self.servers.values(), *private) for p in spec.env_paths()}
        return own_files(self.config, [*trusted, *map(Path, sorted(env_files))])


def _load_plugins(config: Config) -> Mapping[str, "Plugin"]:
    if not config.data.get("plugins"):
        return {}
    from gatelist.inventory.plugins import load_plugin

    return {name: load_plugin(name, config) for name in config.data["plugins"]}


class BoxOwner:
    """Whose sandbox a server runs in. Two are equal where all that makes the box is."""

    def __init__(self, project: Project, policy: Policy) -> None:
        self.project, self.policy = project, policy
        self._text = repr([project.root, *((each.data, each.roots) for each in policy.layers)])

    def __repr__(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BoxOwner) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)
