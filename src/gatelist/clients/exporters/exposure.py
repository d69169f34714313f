"""What a client's own agent file can say of a policy: which things to keep from the model."""

import asyncio
import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from gatelist.catalog.aliases import Aliases
from gatelist.catalog.requests import says_read_only
from gatelist.config.documents import Problem
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import State
from gatelist.policy.keys import mcp_tool_key
from gatelist.policy.policy import Policy
from gatelist.project import Project

# No policy names this, so it gets the verdict of whatever a policy does not name.
_ANY_OTHER = "\u2042"

# Each running server's tools, and whether they say that they only read.
Catalogs = Mapping[str, Mapping[str, bool]]


class McpTool(NamedTuple):
    server: str
    name: str
    alias: str
    hidden: bool


class Exposure:
    """One agent's listing verdicts. `direct` are the servers that a client starts by itself."""

    def __init__(
        self, project: Project, agent: str, catalogs: Catalogs, direct: Collection[str]
    ) -> None:
        self.project = project
        self.policy: Policy = project.policy(agent)
        self.direct = direct
        self.servers = list(project.servers_of(agent))
        self.usable = list(project.usable_servers(self.policy))
        self.unlisted = [server for server in self.usable if server not in catalogs]
        aliases = Aliases(self.servers)
        self.mcp_tools = [
            McpTool(server, name, aliases.of(server, name), self._hides_mcp(server, name, reads))
            for server in self.servers
            for name, reads in catalogs.get(server, self._named_tools(server)).items()
        ]

    def hides(self, key: str, *, bookkeeping: bool = False) -> bool:
        return self.policy.decide(key, bookkeeping=bookkeeping).denied

    def hides_unnamed(self, block: str) -> bool:
        return self.hides(f"{block}:{_ANY_OTHER}")

    def hides_all(self, block: str) -> bool:
        """Of the skills, or of the agents."""
        known = [s.name for s in self.project.skills] if block == "skills" else []
        examples = (re.sub(r"[*?]", "x", pattern) for pattern in self._patterns(block))
        return all(self.hides(f"{block}:{name}") for name in (_ANY_OTHER, *known, *examples))

    def named(self, block: str) -> list[str]:
        """The exact names that the layers have for this kind of thing."""
        return [name for name in self._patterns(block) if not re.search(r"[*?\[]", name)]

    def rule_notes(self) -> Iterable[Problem]:
        """The limits that depend on the call, which no agent file can hold."""
        for layer in self.policy.layers:
            for rule in layer.rules:
                if rule.restricts and (rule.conditional or rule.action == "ask"):
                    yield Problem(f"{rule.action} {rule}", rule.source)
            for hook in layer.hooks["before_tool"]:
                yield Problem(f"the before_tool hook on {hook.pattern}", hook.source)
            if layer.mode == "dont_ask":
                yield Problem("dont_ask mode", layer.locate("permission_mode"))

    def note(self, message: str, *place: str) -> Problem:
        return Problem(message, self.policy.layers[-1].locate(*place))

    def _hides_mcp(self, server: str, name: str, read_only: bool) -> bool:
        return self.policy.decide(mcp_tool_key(server, name), read_only=read_only).denied

    def _named_tools(self, server: str) -> dict[str, bool]:
        """All that is known of a server that did not run."""
        names = (
            name.removeprefix(prefix)
            for block, prefix in (("mcp", f"{server}/"), ("tools", f"{server}__"))
            for name in self.named(block)
            if name.startswith(prefix)
        )
        return dict.fromkeys((name for name in names if name and "/" not in name), True)

    def _patterns(self, block: str) -> list[str]:
        patterns: list[str] = []
        for layer in self.policy.layers:
            for name in ("allowed", "enabled", "disabled"):
                patterns += layer.data[block].get(name, ())
            if block == "tools":
                patterns += layer.toolsets[layer.blocks.tools.toolset_name]
            keys = (rule.pattern.partition(":") for rule in layer.rules)
            patterns += [name for kind, _, name in keys if kind == block]
        return list(dict.fromkeys(patterns))


def list_tools(project: Project) -> Catalogs:
    """Start the shared servers that some agent may use, and ask each for its tools."""
    specs = {
        name: spec
        for agent in project.agent_ids
        for name, spec in project.usable_servers(project.policy(agent)).items()
        if name in project.servers
    }

    async def listed() -> Catalogs:
        async with Pool(specs.values(), project.state_dir) as pool:
            await pool.settled()
            return {
                server.name: {tool["name"]: says_read_only(tool) for tool in server.catalog.tools}
                for server in pool.servers
                if server.state is State.RUNNING
            }

    return asyncio.run(listed()) if specs else {}
