"""All that the gateway offers one agent at one moment, in the form that clients are sent."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Raw

from gatelist.catalog import apps
from gatelist.catalog.alias_table import CALL_KEY, SEARCH_KEY, SKILL_TOOL_KEY, AliasEntry, Section
from gatelist.catalog.definitions import repaired, repaired_tool
from gatelist.catalog.on_demand import CALL, SEARCH
from gatelist.catalog.view import AgentView, Offer
from gatelist.mcp import wire
from gatelist.mcp.catalog import LISTINGS
from gatelist.mcp.wire import Json
from gatelist.policy.keys import resource_key
from gatelist.tools.skill_tool import TOOL_NAME, SkillTool

SKILL_PROMPT_ARGUMENT = "request"


class Offering:
    """Immutable, so that a change reaches clients whole or not at all."""

    def __init__(self, view: AgentView, skills: SkillTool) -> None:
        self.view = view
        self.skills = skills
        self._encoded: dict[tuple[str, bool, bool], Raw] = {}

    @cached_property
    def introduction(self) -> Json:
        """The capabilities are those that a reload could bring, as clients read them only once."""
        capabilities: Json = {
            "tools": {"listChanged": True},
            "prompts": {"listChanged": True},
            "resources": {"listChanged": True, "subscribe": True},
            "completions": {},
            "logging": {},
        }
        extensions = [
            wire.object_at(server.greeting.capabilities, "extensions")
            for server in self.view.servers.values()
        ]
        if any(wire.SKILLS_EXTENSION in offered for offered in extensions):
            readable = any(
                wire.object_at(offered, wire.SKILLS_EXTENSION).get("directoryRead")
                for offered in extensions
            )
            settings = {"directoryRead": True} if readable else {}
            capabilities["extensions"] = {wire.SKILLS_EXTENSION: settings}
        if pages := [
            each[wire.APPS_EXTENSION] for each in extensions if wire.APPS_EXTENSION in each
        ]:
            capabilities.setdefault("extensions", {})[wire.APPS_EXTENSION] = wire.object_at(
                pages[0]
            )
        instructions = self.view.builder.scrubbed_listing(self._instructions())
        return {"capabilities": capabilities} | (
            {"instructions": instructions} if instructions else {}
        )

    def encoded(self, field: str, modern: bool, with_apps: bool) -> Raw:
        """One of the lists, as JSON."""
        if (field, modern, with_apps) not in self._encoded:
            if field == "tools":
                items = self._tools(modern, with_apps)
            elif field == "prompts":
                items = self._prompts()
            elif field == "skills":
                items = [offer.definition for offer in self.view.skills]
            else:
                items = [
                    {"name": o.name, **repaired(o.definition)} for o in getattr(self.view, field)
                ]
            self._encoded[field, modern, with_apps] = Raw(
                wire.encode(self.view.builder.scrubbed_listing(items))
            )
        return self._encoded[field, modern, with_apps]

    def changed_since(self, old: "Offering") -> list[str]:
        """The kinds of list that differ: tools, prompts, resources."""
        changed = (
            listing.capability
            for listing in LISTINGS
            if self.encoded(listing.field, True, True) != old.encoded(listing.field, True, True)
        )
        return list(dict.fromkeys(changed))

    def aliases(self) -> Mapping[Section, Mapping[str, AliasEntry]]:
        own_tools = {TOOL_NAME: AliasEntry(SKILL_TOOL_KEY, True)} if self.skills.skills else {}
        if self.view.policy.on_demand.written:
            own_tools |= {SEARCH: AliasEntry(SEARCH_KEY, True), CALL: AliasEntry(CALL_KEY)}
        own_prompts = {skill.name: AliasEntry(skill.key) for skill in self.skills.skills}
        return {
            "tools": own_tools | _entries(self.view.all_tools),
            "prompts": own_prompts | _entries(self.view.all_prompts),
            "resources": {
                uri: AliasEntry(resource_key(gate.server.name, uri), True)
                for gate in reversed(self.view.gates)
                for uri in gate.listed_uris()
            },
        }

    def absent_servers(self) -> list[str]:
        return [name for name, s in self.view.servers.items() if not s.available]

    def _instructions(self) -> str:
        parts = [self.view.missing_notice] if self.view.missing else []
        parts += [f"# Server {name}\n\n{text}" for name, text in self.view.instructions.items()]
        if absent := self.absent_servers():
            parts.append(f"These servers are not running at present: {', '.join(absent)}.")
        return "\n\n".join(parts)

    def tool(self, offer: Offer, modern: bool) -> Json:
        """Its definition, as a client is sent it."""
        tool = repaired_tool(offer.definition)
        tool["name"] = offer.alias
        tool.pop("execution", None)  # it is about tasks, which the gateway does not offer
        if not modern and wire.object_at(tool, "outputSchema").get("type") != "object":
            tool.pop("outputSchema", None)
        if page := apps.page_of(tool):
            gate = self.view.gate_for(page)
            if gate is None or gate.server is not offer.server or gate.decide(page).denied:
                return apps.without_page(tool)  # the client then shows the result's text
        return tool

    def _tools(self, modern: bool, with_apps: bool) -> list[Json]:
        offers = {**self.view.tools, **self.view.app_tools} if with_apps else self.view.tools
        left_out = self.view.on_demand
        tools = [
            self.tool(offer, modern) for alias, offer in offers.items() if alias not in left_out
        ]
        tools += self.view.stand_ins
        skill_tool = None if self.view.missing else self.skills.definition()
        return [*tools, skill_tool] if skill_tool else tools

    def _prompts(self) -> list[Json]:
        argument = {"name": SKILL_PROMPT_ARGUMENT, "description": "What to do.", "required": False}
        return [
            *({**repaired(o.definition), "name": alias} for alias, o in self.view.prompts.items()),
            *(
                {"name": skill.name, "description": skill.description, "arguments": [argument]}
                for skill in self.skills.skills
                if skill.name not in self.view.all_prompts
            ),
        ]


def _entries(offers: Mapping[str, Offer]) -> dict[str, AliasEntry]:
    return {alias: AliasEntry(offer.key, offer.read_only) for alias, offer in offers.items()}
