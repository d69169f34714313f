"""A client's name for an MCP tool or prompt, as keys: through the gateway, or directly."""

import os
from functools import cached_property

from gatelist.catalog import alias_table
from gatelist.clients.hook import spellings
from gatelist.clients.hook.event import BadEvent, Event, Json, Refusal, Subject, required_text
from gatelist.clients.hook.spellings import PROMPT_STYLES, TOOL_STYLES, Style
from gatelist.clients.names import GATEWAY
from gatelist.policy.keys import is_mcp_tool_name, mcp_tool_key, parse_key, prompt_key
from gatelist.policy.policy import Policy
from gatelist.project import Project

MAX_NAME_LENGTH = 512


class McpCall:
    def __init__(self, event: Event, project: Project, policy: Policy) -> None:
        self._event = event
        self._project = project
        self._policy = policy

    def tool_subjects(self) -> list[Subject]:
        """Empty for a name that is no server's."""
        style, arguments = TOOL_STYLES[self._event.client], self._event.arguments
        if context := self._event.part("mcp_context"):
            pairs = [(required_text(context, "server_name"), required_text(context, "tool_name"))]
            style = style._replace(replaced="(?!)")
        elif self._event.client == "gemini" and "..." in self._event.tool:
            raise BadEvent("the tool's name is shortened, and 'mcp_context' is missing")
        else:
            pairs = self._split(self._event.tool, style)
        subjects: list[Subject] = []
        for server, name in pairs:
            if server == GATEWAY:
                subjects += self._through_gateway(name, "tools", style, arguments)
            elif is_mcp_tool_name(name):
                key = mcp_tool_key(our_server(server), name)
                subjects += self._direct(key, "tools", style, arguments)
            else:
                raise BadEvent(f"the tool '{name}' has the name of a prompt or a resource")
        return subjects

    def prompt_subjects(self, command: str) -> list[Subject]:
        style = PROMPT_STYLES[self._event.client]
        subjects: list[Subject] = []
        for server, name in self._split(command, style):
            if server == GATEWAY:
                subjects += self._through_gateway(name, "prompts", style, {})
            else:
                subjects += self._direct(prompt_key(our_server(server), name), "prompts", style, {})
        if not subjects:
            raise BadEvent(f"the prompt '{command}' names no server")
        return subjects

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
        return spellings.key_patterns(self._policy)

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
    ) -> list[Subject]:
        table = alias_table.entries(self._project.state_dir, section)
        entries = [entry for alias, entry in table if spelt in (alias, style.spell(alias))]
        if not entries:
            reason = "no gateway of this project has offered it. Restart the client"
            raise Refusal(mcp_tool_key(GATEWAY, spelt), reason)
        subjects: list[Subject] = []
        for key, read_only in dict.fromkeys(entries):
            if key == alias_table.SKILL_TOOL_KEY:
                subjects += self._gateway_skill(arguments)
            else:
                subjects.append(Subject(key, arguments, self._folder_of(key), read_only))
        return [subject._replace(to_gateway=True) for subject in subjects]

    def _gateway_skill(self, arguments: Json) -> list[Subject]:
        typed = required_text(arguments, "name")
        keys = [skill.key for skill in self._project.skills.candidates(typed)]
        return [Subject(key, arguments) for key in keys or [f"skills:{typed}"]]

    def _folder_of(self, key: str) -> str | None:
        """A server that the gateway starts reads relative paths from its own folder."""
        spec = self._project.servers_of(self._policy.agent).get(parse_key(key).server)
        if spec is None or spec.cwd == ".":
            return None
        # Its other fields may need variables that only the gateway has.
        bare = spec._replace(command="", args=(), env={}, url="", headers={}, oauth=None)
        return bare.expand(os.environ).cwd

    def _direct(
        self, key: str, section: alias_table.Section, style: Style, arguments: Json
    ) -> list[Subject]:
        # A gateway that has run a server of this name knows which of its tools only read.
        seen = [entry for _, entry in alias_table.entries(self._project.state_dir, section)]
        keys = [entry.key for entry in seen if _same_spelling(entry.key, key, style)]
        writers = {entry.key for entry in seen if not entry.read_only}
        return [
            Subject(each, arguments, self._event.cwd, read_only=bool(keys) and each not in writers)
            for each in dict.fromkeys(keys or spellings.readings(key, self._patterns, style))
        ]


def our_server(name: str) -> str:
    """Claude Code says `plugin:PLUGIN:NAME`, and a slash would end the server's part of a key."""
    return name.removeprefix("plugin:").replace("/", "_")


def _same_spelling(known: str, key: str, style: Style) -> bool:
    (known_server, _, known_name), (server, _, name) = known.partition("/"), key.partition("/")
    return known_server == server and style.spell(known_name) == style.spell(name)
