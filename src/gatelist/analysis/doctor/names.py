"""The names that a project's patterns can match, and the ways in which people mistype them."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from gatelist.analysis.doctor.installed import defined_servers
from gatelist.clients import names as client_names
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import State
from gatelist.policy.errors import nearest
from gatelist.policy.lists import DEFAULT_TOOLS
from gatelist.policy.patterns import Patterns, is_literal
from gatelist.project import Project


class Thing(NamedTuple):
    """Something that can be gated: the list entry and the rule pattern that name it."""

    block: str
    entry: str
    key: str
    spellings: tuple[str, ...] = ()  # what else a person may call it


class KnownNames:
    def __init__(self, project: Project, pool: Pool | None) -> None:
        self._project = project
        self.servers = sorted(project.server_names)
        running = [each for each in (pool.servers if pool else ()) if each.state is State.RUNNING]
        seen = [(each.name, each.spec.source) for each in running]
        unseen = [
            each.name for each in defined_servers(project) if (each.name, each.source) not in seen
        ]
        # Nothing can be said of a pattern that may match an item of one of these.
        self.unseen = sorted({*unseen, *(set(self.servers) - {each.name for each in running})})
        self.tools = [(each.name, tool["name"]) for each in running for tool in each.catalog.tools]
        self.prompts = [
            (each.name, f"prompts/{prompt['name']}")
            for each in running
            for prompt in each.catalog.prompts
        ]

    @cached_property
    def things(self) -> list[Thing]:
        return list(self._things())

    def _things(self) -> Iterator[Thing]:
        theirs = [pair for table in client_names.TOOLS.values() for pair in table.items()]
        native = [*DEFAULT_TOOLS, *(ours for _, ours in theirs if ours not in _MARKERS)]
        for name in dict.fromkeys(native):
            spellings = tuple(their for their, ours in theirs if ours == name)
            yield Thing("tools", name, f"tools:{name}", spellings)
        tables = (client_names.BOOKKEEPING, client_names.RESOURCE_TOOLS, client_names.OTHER_TOOLS)
        for name in sorted({name for table in tables for each in table.values() for name in each}):
            yield Thing("tools", name, f"tools:{name}")
        for marker, block in _MARKERS.items():
            spellings = tuple(their for their, ours in theirs if ours == marker)
            yield Thing(block, "*", f"{block}:*", spellings)
        for server in self.servers:
            spellings = (f"mcp:{server}", f"mcp__{server}", f"mcp__{server}__*", f"{server}__*")
            yield Thing("mcp", server, f"mcp:{server}/*", spellings)
        for server, name in self.tools + self.prompts:
            joined = (f"{server}{joint}{name}" for joint in ("__", "_", ".", ":"))
            spellings = (name, name.removeprefix("prompts/"), f"mcp__{server}__{name}", *joined)
            yield Thing("mcp", f"{server}/{name}", f"mcp:{server}/{name}", spellings)
        for skill in self._project.skills:
            spellings = (skill.name.rpartition("/")[2], skill.declared_name, f"/{skill.name}")
            yield Thing("skills", skill.name, skill.key, spellings)
        for folder in {
            skill.name.partition("/")[0] for skill in self._project.skills if "/" in skill.name
        }:
            yield Thing("skills", f"{folder}/*", f"skills:{folder}/*", (folder,))
        built_in = [name for names in client_names.BUILT_IN_AGENTS.values() for name in names]
        for agent in dict.fromkeys([*self._project.agent_ids, *built_in]):
            yield Thing("agents", agent, f"agents:{agent}")
        for plugin in self._project.plugins:
            yield Thing("plugins", plugin, "")

    @cached_property
    def _by_spelling(self) -> Mapping[str, list[Thing]]:
        found: dict[str, list[Thing]] = {}
        for thing in self.things:
            for spelling in dict.fromkeys((thing.entry, thing.key, *thing.spellings)):
                if spelling and spelling != "*":
                    found.setdefault(_loose(spelling), []).append(thing)
        return found

    def meant_by(self, pattern: str, block: str) -> tuple[Thing | None, bool]:
        """What a pattern that matches nothing was likely meant for, and whether that is sure."""
        loose = _loose(pattern)
        if is_literal(pattern) or loose in self._by_spelling:
            fitting = [loose] if loose in self._by_spelling else []
        else:
            globs = Patterns([loose])
            fitting = [each for each in self._by_spelling if globs.first(each) is not None]
        things = [thing for each in fitting for thing in self._by_spelling[each]]
        if things:
            return min(things, key=lambda thing: thing.block != block), is_literal(pattern)
        own = {
            each: things[0]
            for each, things in self._by_spelling.items()
            if things[0].block == block
        }
        close = nearest(loose, own)
        return (own[close] if close else None), False


_MARKERS = {client_names.SKILL: "skills", client_names.DELEGATE: "agents"}


def _loose(name: str) -> str:
    return name.strip().casefold().replace("-", "_")
