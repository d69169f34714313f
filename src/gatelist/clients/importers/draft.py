"""A policy while it is being put together, with the notes on what it loses."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import DraftProfile, DraftRule
from gatelist.config.documents import Problem


class _Layer(NamedTuple):
    name: str
    rules: Sequence[DraftRule]
    agents: list[str]


class Draft:
    def __init__(self) -> None:
        self.servers: dict[str, dict[str, Any]] = {}
        self.origins: dict[str, str] = {}
        self.secrets: dict[str, str] = {}
        self.toolsets: dict[str, list[str]] = {}
        self.ceiling = DraftProfile()
        self.channels: dict[str, DraftProfile] = {}
        self.agents: dict[str, DraftProfile] = {}
        self.default_agent = ""
        self.skill_dirs: list[str] = []
        self.notes: list[Problem] = []
        self._layers: list[_Layer] = []

    def note(self, node: Node, message: str) -> None:
        if (note := Problem(message, node.source)) not in self.notes:
            self.notes.append(note)

    def note_unread(self, node: Node, read: Collection[str]) -> None:
        """Name every other key, so that nothing goes missing in silence."""
        unread = {key: value for key, value in node.fields().items() if key not in read}
        unread.pop("$schema", None)
        if unread:
            self.note(next(iter(unread.values())), f"not carried over: {', '.join(unread)}.")

    def add_agent(self, name: str, node: Node) -> tuple[str, DraftProfile]:
        agent = _unused(identifier(name), self.agents)
        profile = self.agents[agent] = DraftProfile()
        if agent != name:
            profile.fields["name"] = name
            self.note(node, f"agent '{name}' has the id '{agent}' here.")
        return agent, profile

    def add_main_agent(self) -> tuple[str, DraftProfile]:
        """The agent that a client runs when none is named."""
        agent = _unused("default", self.agents)
        self.default_agent = self.default_agent or agent
        return agent, self.agents.setdefault(agent, DraftProfile())

    def add_layer(self, name: str, rules: Sequence[DraftRule], agent: str) -> None:
        """Bind an agent by rules that have exceptions, and so need a layer to themselves."""
        if not rules:
            return
        same = next((layer for layer in self._layers if layer.rules == rules), None)
        if same is None:
            self._layers.append(same := _Layer(name, rules, []))
        same.agents.append(agent)

    def finish(self) -> dict[str, Any]:
        """The policy as plain data."""
        self._place_layers()
        private = [name for profile in self.agents.values() for name in profile.servers]
        everyone = [*self.servers, *private]
        policy = {
            "version": 1,
            "default_agent": self.default_agent,
            "skill_dirs": self.skill_dirs,
            "servers": self.servers,
            "toolsets": self.toolsets,
            "ceiling": self.ceiling.to_dict(everyone),
            "channels": {name: each.to_dict(everyone) for name, each in self.channels.items()},
            "agents": {name: each.to_dict(self.servers) for name, each in self.agents.items()},
        }
        return {name: value for name, value in policy.items() if value}

    def _place_layers(self) -> None:
        everyone = set(self.agents)
        for layer in self._layers:
            if set(layer.agents) == everyone and not self.ceiling.rules:
                self.ceiling.rules = list(layer.rules)
                continue
            base = _unused(layer.name, self.agents)
            self.agents[base] = DraftProfile()
            self.agents[base].fields["description"] = "A base that other agents extend."
            self.agents[base].rules = list(layer.rules)
            for agent in layer.agents:
                self.agents[agent].fields.setdefault("extends", []).append(base)


def identifier(name: str, filler: str = "-", keep: str = "") -> str:
    """A name as an id. A pattern for ids keeps its wildcards through `keep`."""
    safe = re.sub(rf"[^A-Za-z0-9_.{keep}-]", filler, name.strip())
    return safe if re.match(rf"[A-Za-z0-9_{keep}]", safe) else f"_{safe}"


def server_id(name: str, keep: str = "") -> str:
    """With the filler that the clients put in tool names, so that those still match."""
    return identifier(name, "_", keep)


def _unused(name: str, taken: Iterable[str]) -> str:
    numbered = (f"{name}-{number}" for number in count(2))
    return name if name not in taken else next(each for each in numbered if each not in taken)
