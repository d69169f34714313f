"""A client's name for an MCP tool or prompt, as keys: through the gateway, or directly."""

from functools import cached_property

from gatelist.catalog import alias_table, on_demand
from gatelist.catalog.requests import RequestBuilder
from gatelist.clients.hook import spellings
from gatelist.clients.hook.event import BadEvent, Event, Json, required_text
from gatelist.clients.hook.spellings import PROMPT_STYLES, TOOL_STYLES, Style
from gatelist.clients.names import GATEWAY
from gatelist.policy.keys import is_mcp_tool_name, mcp_tool_key, parse_key, prompt_key
from gatelist.policy.request import Request
from gatelist.tools.skill_tool import SkillTool

MAX_NAME_LENGTH = 512


class McpCall:
    def __init__(self, event: Event, builder: RequestBuilder) -> None:
        self._event = event
        self._builder = builder
        self._project = builder.project
        # The gateway's search is a listing, and needs nothing of the policy here.
        self.is_search = False

    def tool_requests(self) -> list[Request]:
        """Empty for a name that is no server's."""
        style, arguments = TOOL_STYLES[self._event.client], self._event.arguments
        if context := self._event.part("mcp_context"):
            pairs = [(required_text(context, "server_name"), required_text(context, "tool_name"))]
            style = style._replace(replaced="(?!)")
        elif self._event.client == "gemini" and "..." in self._event.tool:
            raise BadEvent("the tool's name is shortened, and 'mcp_context' is missing")
        else:
            pairs = self._split(self._event.tool, style)
        requests: list[Request] = []
        for server, name in pairs:
            if server == GATEWAY:
                requests += self._through_gateway(name, "tools", style, arguments)
            elif is_mcp_tool_name(name):
                key = mcp_tool_key(our_server(server), name)
                requests += self._direct(key, "tools", style, arguments)
            else:
                raise BadEvent(f"the tool '{name}' has the name of a prompt or a resource")
        return requests

    def prompt_requests(self, command: str) -> list[Request]:
        style = PROMPT_STYLES[self._event.client]
        requests: list[Request] = []
        for server, name in self._split(command, style):
            if server == GATEWAY:
                requests += self._through_gateway(name, "prompts", style, {})
            else:
                requests += self._direct(prompt_key(our_server(server), name), "prompts", style, {})
        if not requests:
            raise BadEvent(f"the prompt '{command}' names no server")
        return requests

    @cached_property
    def known_servers(self) -> list[str]:
        """The client's, if it tells them, the project's, and those that the policy names."""
        profiles = self._project.config.profiles.agents.values()
        names = [
            *self._event.texts("mcp_servers"),
            *self._project.servers,
            *self._project.config.data.get("servers", {}),
            *(name for profile in profiles for name in profile.data["mcp"].get("servers", {})),
            *spellings.servers_named(self._patterns),
        ]
        return [name for name in dict.fromkeys(names) if name != GATEWAY]

    @cached_property
    def _patterns(self) -> list[str]:
        return spellings.key_patterns(self._builder.policy)

    def _split(self, name: str, style: Style) -> list[tuple[str, str]]:
        if len(name) > MAX_NAME_LENGTH:
            raise BadEvent(f"a tool's name has at most {MAX_NAME_LENGTH} characters")
        told = self._event.part("mcp_server")
        certain = [required_text(told, "name")] if told else self._event.texts("mcp_servers")
        pairs = spellings.splits(name, certain, style)
        if not pairs and "mcp_servers" not in self._event.fields:
            pairs = spellings.splits(name, [GATEWAY, *self.known_servers], style)
        # Without a prefix, only a known server tells an MCP tool from one of the client's own.
        is_served = style.prefix or style.separator == ":"
        return pairs or (spellings.blind_splits(name, style) if is_served else [])

    def _through_gateway(
        self, spelt: str, section: alias_table.Section, style: Style, arguments: Json
    ) -> list[Request]:
        table = alias_table.entries(self._project.state_dir, section)
        entries = [entry for alias, entry in table if spelt in (alias, style.spell(alias))]
        if not entries:
            reason = "no gateway of this project has offered it. Restart the client"
            return [Request(mcp_tool_key(GATEWAY, spelt), arguments).refused(reason)]
        keys = {entry.key for entry in entries}
        self.is_search = alias_table.SEARCH_KEY in keys
        targets: list[Request] = []
        if alias_table.CALL_KEY in keys:
            targets = self._on_demand(table, arguments)
        entries = [each for each in entries if not each.key.startswith("on-demand:")]
        requests = (
            SkillTool(self._project, self._builder.policy).request(arguments)
            if key == alias_table.SKILL_TOOL_KEY
            else Request(key, arguments, read_only=read_only)
            for key, read_only in dict.fromkeys(entries)
        )
        return [request._replace(to_gateway=True) for request in (*requests, *targets)]

    def _on_demand(
        self, table: list[tuple[str, alias_table.AliasEntry]], arguments: Json
    ) -> list[Request]:
        name, own = on_demand.called(arguments)
        entries = (each for alias, each in table if alias == name and each.key.startswith("mcp:"))
        found = [
            Request(key, own, read_only=read_only) for key, read_only in dict.fromkeys(entries)
        ]
        reason = f"there is no such tool. Find its name with {on_demand.SEARCH}"
        return found or [Request(mcp_tool_key(GATEWAY, name[:200]), own).refused(reason)]

    def _direct(
        self, key: str, section: alias_table.Section, style: Style, arguments: Json
    ) -> list[Request]:
        """The lock, or a gateway that has run a server of this name, knows the items' own names."""
        seen = [entry.key for _, entry in alias_table.entries(self._project.state_dir, section)]
        seen += self._builder.pins_of(parse_key(key).server) or ()
        keys = [each for each in seen if _same_spelling(each, key, style)]
        meant = dict.fromkeys(keys or spellings.readings(key, self._patterns, style))
        return [Request(each, arguments, self._event.cwd) for each in meant]


def our_server(name: str) -> str:
    """Claude Code says `plugin:PLUGIN:NAME`, and a slash would end the server's part of a key."""
    return name.removeprefix("plugin:").replace("/", "_")


def _same_spelling(known: str, key: str, style: Style) -> bool:
    (known_server, _, known_name), (server, _, name) = known.partition("/"), key.partition("/")
    return known_server == server and style.spell(known_name) == style.spell(name)
