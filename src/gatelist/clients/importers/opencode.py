"""opencode: `opencode.json` and Markdown agents, in its first format and its second."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from gatelist.clients.importers.discovery import server_table
from gatelist.clients.importers.draft import Draft, identifier
from gatelist.clients.importers.files import File
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.opencode_rules import (
    Permission,
    has_no_effect,
    outside_rules,
    to_rules,
)
from gatelist.clients.importers.profiles import DraftProfile
from gatelist.clients.importers.servers import add_servers

AGENT_FOLDERS = ("agent", "agents", "mode", "modes")

_ACTIONS = ("allow", "ask", "deny")
_RENAMED = {"shell": "bash", "subagent": "task"}
_EDIT_TOOLS = ("write", "edit", "patch", "multiedit")
_RULE_KEYS = ("permission", "permissions", "tools")
_CONFIG_KEYS = (*_RULE_KEYS, "agent", "agents", "mode", "mcp", "default_agent", "experimental")
_AGENT_KEYS = (
    *_RULE_KEYS,
    "name",
    "description",
    "prompt",
    "system",
    "mode",
    "disable",
    "disabled",
)
_FREE_DELEGATES = (
    "as in opencode, a sub-agent is not held to its parent's limits. "
    "To hold it to them, take it out of agents.independent."
)


def _table(*rows: str) -> list[Permission]:
    return [Permission(*row.split()) for row in rows]


_ALLOW_ALL = _table("* * allow")
_ASK_OUTSIDE = _table(
    "external_directory * ask",
    "external_directory ~/.local/share/opencode/tool-output/* allow",
    "external_directory /tmp/opencode/* allow",
)
_DEFAULTS = _table(
    "question * deny",
    "plan_enter * deny",
    "plan_exit * deny",
    "read * allow",
    "read *.env ask",
    "read *.env.* ask",
    "read *.env.example allow",
)
_EXPLORING = ("grep", "glob", "list", "bash", "webfetch", "websearch", "read")
_BUILT_IN = {
    "build": _table("question * allow", "plan_enter * allow"),
    "plan": _table(
        "question * allow",
        "plan_exit * allow",
        "task general deny",
        "edit * deny",
        "edit .opencode/plans/*.md allow",
    ),
    "general": _table("todowrite * deny"),
    "explore": [*_table("* * deny", *(f"{name} * allow" for name in _EXPLORING)), *_ASK_OUTSIDE],
}


class _Rules:
    """The permissions of the top level or of one agent, merged over files as opencode does."""

    def __init__(self) -> None:
        self.switches: dict[str, Any] = {}
        self.table: dict[str, Any] = {}
        self.listed: list[Permission] = []

    def read(self, node: Node, draft: Draft, *, is_agent: bool) -> None:
        node.refuse_misspelt(*_RULE_KEYS)
        switches = {
            "edit" if name in _EDIT_TOOLS else name: "allow" if value.flag(False) else "deny"
            for name, value in node.get("tools").fields().items()
        }
        table = _permission_table(node.get("permission"), draft)
        if is_agent:
            _merge(self.table, switches | table)
        else:
            _merge(self.switches, switches)
            _merge(self.table, table)
        listed = node.get("permissions")
        if isinstance(listed.value, dict) and is_agent:
            draft.note(
                listed,
                "opencode ignores a mapping under 'permissions', so these rules limit nothing. "
                "To have them, rename the key to 'permission' and import again.",
            )
        else:
            self.listed += [each for entry in listed.entries() for each in _listed(entry)]

    def permissions(self) -> list[Permission]:
        return [
            Permission(name, pattern, action)
            for name, value in (self.switches | self.table).items()
            for pattern, action in (value if isinstance(value, dict) else {"*": value}).items()
        ] + self.listed


class _Agent:
    def __init__(self, node: Node, mode: str = "all") -> None:
        self.node = node
        self.mode = mode
        self.rules = _Rules()
        self.description = ""
        self.prompt = ""
        self.disabled = False

    def read(self, node: Node, body: str, draft: Draft) -> None:
        self.node = node
        self.rules.read(node, draft, is_agent=True)
        self.mode = node.get("mode").text(self.mode)
        self.description = node.get("description").text(self.description).strip()
        self.prompt = body or node.get("prompt", "system").text(self.prompt)
        self.disabled = node.get("disable", "disabled").flag(self.disabled)
        if "{file:" in self.prompt:
            draft.note(node.get("prompt", "system"), "the prompt names a file. Put its text in.")
        draft.note_unread(node, _AGENT_KEYS)


def read(files: Sequence[File], draft: Draft) -> None:
    shared, agents, default = _Rules(), dict[str, _Agent](), ""
    # A file in `.opencode/` is merged later than the project's own.
    configs = sorted((f for f in files if not f.is_markdown), key=lambda f: len(f.path.parts))
    for file in reversed(configs):
        add_servers(draft, server_table(file), "opencode")
    for file in configs:
        for name in _BUILT_IN:
            mode = "primary" if name in ("build", "plan") else "subagent"
            agents.setdefault(name, _Agent(file.root, mode))
        _read_config(file.root, draft, shared, agents)
        default = file.root.get("default_agent").text(default)
    for file in (file for file in files if file.is_markdown):
        name = file.root.get("name").text().strip() or _name_from_path(file)
        agents.setdefault(name, _Agent(file.root)).read(file.root, file.body, draft)
    ids = _add_agents(draft, shared, agents, _hard_denies(configs))
    if configs and not draft.default_agent:
        draft.default_agent = ids.get(default or "build", "")
    if default and default not in ids:
        node = configs[-1].root.get("default_agent")
        draft.note(node, f"the default agent '{default}' is not among these files, so none is set.")


def _read_config(root: Node, draft: Draft, shared: _Rules, agents: dict[str, _Agent]) -> None:
    shared.read(root, draft, is_agent=False)
    for key in ("agent", "agents", "mode"):
        for name, node in root.get(key).fields().items():
            agents.setdefault(name, _Agent(node)).read(node, "", draft)
    draft.note_unread(root, (*_CONFIG_KEYS, "policies"))
    draft.note_unread(root.get("experimental"), ("policies",))


def _add_agents(
    draft: Draft, shared: _Rules, agents: dict[str, _Agent], hard_denies: list[Permission]
) -> dict[str, str]:
    """Returns each agent's id."""
    live = {name: agent for name, agent in agents.items() if not agent.disabled}
    added = {name: draft.add_agent(name, agent.node) for name, agent in live.items()}
    delegates = [added[name][0] for name, agent in live.items() if agent.mode != "primary"]
    for name, agent in live.items():
        agent_id, profile = added[name]
        second_format = bool(shared.listed or agent.rules.listed)
        permissions = [
            *_ALLOW_ALL,
            *([] if second_format else _ASK_OUTSIDE),
            *_DEFAULTS,
            *_BUILT_IN.get(name, ()),
            *shared.permissions(),
            *agent.rules.permissions(),
            *hard_denies,
        ]
        profile.fields["description"], profile.prompt = agent.description, agent.prompt
        profile.rules = to_rules(permissions, draft.servers)
        profile.disable("agents", *(identifier(each) for each in agents if each not in live))
        _free_delegates(profile, [each for each in delegates if each != agent_id])
        draft.add_layer("outside-project", outside_rules(permissions), agent_id)
        if "independent" in profile.blocks["agents"]:
            draft.note(next(iter(live.values())).node, _FREE_DELEGATES)
    return {name: agent_id for name, (agent_id, _) in added.items()}


def _free_delegates(profile: DraftProfile, delegates: list[str]) -> None:
    """In opencode a sub-agent has its own permissions, whoever starts it."""
    for delegate in delegates:
        key = f"agents:{delegate}"
        actions = (rule.action for rule in profile.rules if fnmatchcase(key, rule.pattern))
        if next(actions, "allow") != "deny":
            profile.add("agents", "independent", [delegate])


def _hard_denies(configs: Sequence[File]) -> list[Permission]:
    denies: list[Permission] = []
    for file in configs:
        policies = (file.root.get("policies"), file.root.get("experimental").get("policies"))
        for entry in (entry for node in policies for entry in node.entries()):
            name, resource = entry.get("action").text(), entry.get("resource").text("*")
            if name == "permission":
                name, _, resource = resource.partition(":")
            denied = entry.get("effect").choice(_ACTIONS) == "deny"
            if denied and not name.startswith("provider."):
                denies.append(Permission(_RENAMED.get(name, name), resource or "*", "deny"))
    return denies


def _permission_table(node: Node, draft: Draft) -> dict[str, Any]:
    if isinstance(node.value, str):
        return {"*": node.choice(_ACTIONS)}
    table: dict[str, Any] = {}
    for name, value in node.fields().items():
        if has_no_effect(name):
            draft.note(
                value, f"opencode never asks for the permission '{name}', so it is left out."
            )
        if not isinstance(value.value, dict):
            table[name] = value.choice(_ACTIONS)
            continue
        table[name] = {pattern: each.choice(_ACTIONS) for pattern, each in value.fields().items()}
        for pattern, action in table[name].items():
            if name in ("read", "edit") and action != "allow" and pattern.startswith("**/"):
                draft.note(value, "a path that starts with **/ also matches at the top here.")
    return table


def _listed(entry: Node) -> list[Permission]:
    name = entry.get("action").text()
    if not name:
        raise entry.error("needs an action, a resource and an effect in each rule.")
    effect = entry.get("effect").choice(_ACTIONS)
    resources = entry.get("resource").texts() or ["*"]
    return [Permission(_RENAMED.get(name, name), resource, effect) for resource in resources]


def _merge(into: dict[str, Any], update: dict[str, Any]) -> None:
    """A key that is there keeps its place, which decides its strength."""
    for name, value in update.items():
        both = isinstance(value, dict) and isinstance(into.get(name), dict)
        into[name] = into[name] | value if both else value


def _name_from_path(file: File) -> str:
    parts = file.path.with_suffix("").parts
    starts = [index + 1 for index, part in enumerate(parts[:-1]) if part in AGENT_FOLDERS]
    return "/".join(parts[starts[-1] :]) if starts else parts[-1]
