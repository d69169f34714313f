"""Gemini CLI: settings, extensions, agent files and policy files."""

import re
from collections.abc import Collection, Sequence

from gatelist.clients.importers.claude_hooks import is_our_hook
from gatelist.clients.importers.conditions import command_condition
from gatelist.clients.importers.draft import Draft, identifier, server_id
from gatelist.clients.importers.files import File
from gatelist.clients.importers.gemini_rules import policy_rules, tool_patterns
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import DraftProfile, DraftRule, key_pattern
from gatelist.clients.importers.servers import add_servers
from gatelist.clients.names import TOOLS
from gatelist.policy.patterns import escape

_SETTINGS_KEYS = ("mcpServers", "mcp", "tools", "coreTools", "excludeTools", "skills", "hooks")
_NESTED_KEYS = {
    "tools": ("core", "exclude", "confirmationRequired"),
    "mcp": ("allowed", "excluded"),
    "skills": ("disabled", "enabled"),
    "hooks": ("BeforeTool",),
}
_AGENT_KEYS = ("name", "description", "tools", "mcp_servers", "mcpServers")


def read(files: Sequence[File], draft: Draft) -> None:
    statements = [entry for file in files for entry in file.root.get("rule").entries()]
    settings = [file.root for file in files if not file.is_markdown and "rule" not in file.keys]
    ids: dict[str, str] = {}
    for file in (file for file in files if "rule" in file.keys):
        draft.note_unread(file.root, ("rule",))
    for root in settings:
        add_servers(draft, root.get("mcpServers"), "gemini")
    if settings or statements:
        ids[""], main = draft.add_main_agent()
        if any(root.get("general").get("defaultApprovalMode").value == "plan" for root in settings):
            main.fields["permission_mode"] = "plan"
    for file in (file for file in files if file.is_markdown):
        name = file.root.get("name").text(file.path.stem)
        ids[name], profile = draft.add_agent(name, file.root)
        _read_agent(file, draft, profile)
    for entry in statements:
        if (name := entry.get("subagent").text()) not in ids:
            ids[name], profile = draft.add_agent(name, entry)
            profile.disable("agents", "*")
    for name, agent in ids.items():
        own = [entry for entry in statements if entry.get("subagent").text() in ("", name)]
        draft.add_layer("gemini-policy", policy_rules(own, draft), agent)
    for root in settings:
        _read_settings(root, draft, ids.values())


def _read_settings(root: Node, draft: Draft, agents: Collection[str]) -> None:
    ceiling, tools, mcp = draft.ceiling, root.get("tools"), root.get("mcp")
    root.refuse_misspelt("tools", "coreTools", "excludeTools")
    for key, limits in _NESTED_KEYS.items():
        root.get(key).refuse_misspelt(*limits)
        draft.note_unread(root.get(key), limits)
    limited = mcp.get("allowed").names() or root.get("allowMCPServers").names()
    if limited or mcp.get("allowed").value == []:
        ceiling.limit("mcp", [server_id(name) for name in limited])
    for excluded in (mcp.get("excluded"), root.get("excludeMCPServers")):
        ceiling.disable("mcp", *map(server_id, excluded.names()))
    for node, action in (
        (tools.get("exclude"), "deny"),
        (root.get("excludeTools"), "deny"),
        (tools.get("confirmationRequired"), "ask"),
    ):
        for word in node.words():
            for rule in _named_rules(word.text(), action, draft):
                ceiling.restrict(rule)
    for core in (node for node in (tools.get("core"), root.get("coreTools")) if node.present):
        rules = [rule for name in core.names() for rule in _named_rules(name, "allow", draft)]
        rules += [DraftRule(pattern, "deny") for pattern in ("tools:*", "skills:*")]
        for agent in agents:
            draft.add_layer("core-tools", rules, agent)
    ceiling.disable("skills", *map(escape, root.get("skills").get("disabled").names()))
    if not root.get("skills").get("enabled").flag(True):
        ceiling.disable("skills", "*")
    for name, override in root.get("agents").get("overrides").fields().items():
        if not override.get("enabled").flag(True):
            ceiling.disable("agents", identifier(name))
    _ask_in_place_of_hooks(root.get("hooks").get("BeforeTool"), draft)
    draft.note_unread(root, (*_SETTINGS_KEYS, "allowMCPServers", "excludeMCPServers"))


def _named_rules(entry: str, action: str, draft: Draft) -> list[DraftRule]:
    """A tool's name, or `run_shell_command(PREFIX)`."""
    name, _, prefix = entry.removesuffix(")").partition("(")
    patterns = tool_patterns(name.strip(), "", draft.servers, generous=action != "allow")
    if prefix and patterns == ["tools:bash"]:
        return [DraftRule("tools:bash", action, command_condition(f"{escape(prefix)} *", action))]
    if prefix and action == "allow":
        return []
    if action != "allow" and name not in TOOLS["gemini"] and patterns == [f"tools:{name}"]:
        patterns.append(f"mcp:*/{name}")  # older versions list an MCP tool by its bare name
    return [DraftRule(pattern, action) for pattern in patterns]


def _ask_in_place_of_hooks(groups: Node, draft: Draft) -> None:
    for group in groups.entries():
        if all(map(is_our_hook, group.get("hooks").entries())):
            continue
        names = group.get("matcher").text().split("|")
        known = all(name in TOOLS["gemini"] for name in names)
        for pattern in [key_pattern(TOOLS["gemini"][name]) for name in names] if known else ["*"]:
            draft.ceiling.restrict(DraftRule(pattern, "ask"))
        draft.note(group, "a Gemini CLI hook cannot be run here, so its tools ask instead.")


def _read_agent(file: File, draft: Draft, profile: DraftProfile) -> None:
    root = file.root
    root.refuse_misspelt("tools")
    profile.fields["description"] = root.get("description").text().strip()
    profile.prompt = file.body
    profile.disable("agents", "*")  # its sub-agents cannot start others
    add_servers(draft, root.get("mcp_servers", "mcpServers"), "gemini", profile)
    draft.note_unread(root, _AGENT_KEYS)
    if "tools" not in file.keys or "*" in root.get("tools").names():
        return
    servers = [*draft.servers, *profile.servers]
    chosen: dict[str, list[str]] = {"tools": [], "skills": [], "agents": [], "mcp": []}
    for word in root.get("tools").words():
        patterns = tool_patterns(word.text(), "", servers, generous=False)
        if not patterns:
            draft.note(word, f"'{word.text()}' is no Gemini CLI tool, so it gives nothing.")
        for block, _, name in (pattern.partition(":") for pattern in patterns):
            chosen[block].append(re.sub(r"^([^/]+)/\*$", r"\1", name))
    # A server of its own comes with all its tools.
    chosen["mcp"] += profile.servers
    for block in ("tools", "skills", "mcp"):
        profile.limit(block, chosen[block])
