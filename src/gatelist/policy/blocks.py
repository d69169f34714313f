"""What a profile's lists say of each kind of item: which things the agent has at all."""

from collections.abc import Mapping, Sequence
from typing import Any

from gatelist.policy.errors import suggest
from gatelist.policy.keys import Item, Kind
from gatelist.policy.lists import FULL_TOOLSET, UNLIMITED, Lists, Ruling
from gatelist.policy.patterns import Patterns, ServerPatterns, matches_everything
from gatelist.policy.shape import ShapeError
from gatelist.policy.surroundings import Traits

Toolsets = Mapping[str, Sequence[str]]


class ToolsBlock:
    def __init__(self, block: Mapping[str, Any], toolsets: Toolsets) -> None:
        self.toolset_name: str = block.get("toolset", FULL_TOOLSET)
        if self.toolset_name not in toolsets:
            message = (
                f"unknown toolset '{self.toolset_name}'. {suggest(self.toolset_name, toolsets)}"
            )
            raise ShapeError(message, ("tools", "toolset"))
        self.enabled: Mapping[str, int] | None = None
        if "enabled" in block:
            self.enabled = {name: index for index, name in enumerate(block["enabled"])}
        self.lists = Lists("tools", block)
        self.toolset = Patterns(toolsets[self.toolset_name])
        self.closes_content = (
            self.enabled is not None
            or self.toolset_name != FULL_TOOLSET
            or bool(self.lists.allowed.written)
            or any(map(matches_everything, self.lists.disabled.written))
        )

    def rule_on(self, name: str, *, chosen_elsewhere: bool = False) -> Ruling:
        """A tool that is `chosen_elsewhere` need not be in the toolset or in `allowed`."""
        if self.enabled is not None:
            if name in self.enabled:
                place = ("tools", "enabled", self.enabled[name])
                return Ruling(True, f"'{name}' is in tools.enabled", place)
            return Ruling(False, f"'{name}' is not in tools.enabled", ("tools", "enabled"))
        if refusal := self.lists.disabling(name):
            return refusal
        if chosen_elsewhere:
            return UNLIMITED
        allowed = self.lists.allowing(name)
        if self.toolset_name == FULL_TOOLSET:
            return allowed
        toolset = f"the toolset '{self.toolset_name}'"
        if self.toolset.first(name) is None:
            return Ruling(False, f"'{name}' is not in {toolset}", ("tools", "toolset"))
        if allowed is UNLIMITED:
            return Ruling(True, f"'{name}' is in {toolset}", ("tools", "toolset"))
        return allowed


class Blocks:
    def __init__(self, profile: Mapping[str, Any], toolsets: Toolsets) -> None:
        self.tools = ToolsBlock(profile["tools"], toolsets)
        self.skills = Lists("skills", profile["skills"])
        self.mcp = Lists("mcp", profile["mcp"], ServerPatterns)
        self.agents = Lists("agents", profile["agents"])
        self.plugins = Lists("plugins", profile["plugins"])

    def rule_on(self, item: Item, traits: Traits) -> Ruling:
        if traits.plugin and not (ruling := self.plugins.rule_on(traits.plugin)).passes:
            return ruling
        match item.kind:
            case Kind.TOOL if traits.bookkeeping:
                return self.tools.lists.disabling(item.name) or _BOOKKEEPING
            case Kind.TOOL:
                return self.tools.rule_on(item.name)
            case Kind.AGENT:
                return self.agents.rule_on(item.name)
            case Kind.SKILL:
                return self.skills.rule_on(
                    item.name,
                    item.name.rpartition("/")[2],
                    category=traits.category,
                    also_disabled_as=traits.declared_name,
                )
            case Kind.MCP_TOOL | Kind.MCP_CONTENT:
                return self._rule_on_mcp(item)

    def _rule_on_mcp(self, item: Item) -> Ruling:
        ruling = self.mcp.rule_on(f"{item.server}/{item.name}")
        if not ruling.passes:
            return ruling
        chosen = bool(self.mcp.allowed.written)
        if item.kind is Kind.MCP_CONTENT:
            return _CONTENT_CLOSED if self.tools.closes_content and not chosen else ruling
        as_tool = self.tools.rule_on(f"{item.server}__{item.name}", chosen_elsewhere=chosen)
        return ruling if as_tool is UNLIMITED else as_tool


_BOOKKEEPING = Ruling(True, "it is one of the client's bookkeeping tools")
_CONTENT_CLOSED = Ruling(
    False,
    "tools is limited, so only mcp.allowed opens a server's prompts, resources and instructions",
    ("tools",),
)
