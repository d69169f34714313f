"""Claude Code: agent files, `--agents` JSON and settings."""

import re
from collections.abc import Sequence
from pathlib import Path

from gatelist.clients.importers.claude_hooks import add_hooks
from gatelist.clients.importers.claude_rules import (
    PermissionEntry,
    mcp_patterns,
    notebook_limit,
    rules_for,
    tool_patterns,
)
from gatelist.clients.importers.draft import Draft, identifier, server_id
from gatelist.clients.importers.files import File
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import EDITING, DraftProfile, DraftRule, key_pattern
from gatelist.clients.importers.servers import add_servers
from gatelist.clients.names import DELEGATE, SKILL, TOOLS
from gatelist.policy.errors import nearest
from gatelist.policy.patterns import escape, is_literal

SETTINGS_KEYS = (
    *("permissions", "hooks", "agent", "disableAllHooks", "skillOverrides", "mcpServers"),
    *("allowedMcpServers", "deniedMcpServers", "disabledMcpjsonServers"),
)
_DISALLOWED_KEYS = ("disallowedTools", "disallowed-tools", "disallowed_tools")
_AGENT_KEYS = (
    *("name", "description", "prompt", "tools", *_DISALLOWED_KEYS, "skills", "hooks"),
    *("mcpServers", "requiredMcpServers", "permissionMode"),
)
_IGNORED_KEYS = ("allowedTools", "allowed-tools", "allowed_tools", "permissions")
_MODES = {
    "default": "",
    "manual": "",
    "auto": "",
    "acceptEdits": "accept_edits",
    "bypassPermissions": "bypass",
    "dontAsk": "dont_ask",
    "plan": "plan",
}
# What Claude Code prompts for, and so refuses in dontAsk unless a rule allows it.
_PROMPTED = ("bash", *EDITING, "web_fetch", "web_search")


class _Settings:
    """What the settings files say of the agents."""

    def __init__(self) -> None:
        self.mode = ""
        self.agent: Node | None = None
        self.allowed: list[DraftRule] = []


def read(files: Sequence[File], draft: Draft) -> None:
    settings = _Settings()
    settings_files = [file for file in files if not file.is_markdown and not is_agents_json(file)]
    # Local settings come last, and so win.
    for file in sorted(settings_files, key=lambda file: ".local." in file.path.name):
        _read_settings(file, draft, settings)
    for file in files:
        if file.is_markdown:
            name = file.root.get("name").text().strip() or file.path.name.split(".")[0]
            _read_agent(name, file.root, file.body, draft, settings)
        elif is_agents_json(file):
            for name, node in file.root.fields().items():
                _read_agent(name, node, node.get("prompt").text(), draft, settings)
    if settings.agent is None:
        if settings_files:
            _set_mode(draft, draft.add_main_agent()[1], settings.mode, settings)
    elif (agent := identifier(settings.agent.text())) in draft.agents:
        draft.default_agent = agent
    else:
        draft.note(
            settings.agent, f"the agent '{agent}' is not among these files. Import its folder."
        )


def is_agents_json(file: File) -> bool:
    return bool(file.keys) and all(
        isinstance(agent, dict) and ("prompt" in agent or "description" in agent)
        for agent in file.root.value.values()
    )


def _read_settings(file: File, draft: Draft, settings: _Settings) -> None:
    root, permissions = file.root, file.root.get("permissions")
    root.refuse_misspelt("permissions", "hooks")
    permissions.refuse_misspelt("allow", "ask", "deny", "defaultMode")
    add_servers(draft, root.get("mcpServers"), "mcp")
    base = "~/.claude" if file.path.parent == Path.home() / ".claude" else ""
    for action in ("deny", "ask"):
        entries = permissions.get(action).entries()
        for node in (n for e in entries for n in ([e] if "(" in e.text() else e.words())):
            for rule in _permission(draft, node, action, base):
                draft.ceiling.restrict(rule)
    for node in permissions.get("allow").entries():
        # An allow that cannot be read allows nothing, in Claude Code too.
        if re.fullmatch(r"[^()]+(\(.*\))?", node.text().strip(), re.DOTALL):
            settings.allowed += _permission(draft, node, "allow", base)
    if permissions.present:
        draft.note(
            permissions.get("allow"),
            "allow only skips Claude Code's prompts, so it limits nothing here. Those prompts "
            "stay in Claude Code; anywhere else, add ask rules for the calls that need a person.",
        )
    settings.mode = _mode(draft, permissions.get("defaultMode"), settings.mode)
    if root.get("agent").text():
        settings.agent = root.get("agent")
    if not root.get("disableAllHooks").flag(False):
        add_hooks(draft, draft.ceiling, root.get("hooks"))
    _read_switches(root, draft)
    draft.note_unread(permissions, ("allow", "ask", "deny", "defaultMode"))
    draft.note_unread(root, SETTINGS_KEYS)


def _permission(draft: Draft, node: Node, action: str, base: str) -> list[DraftRule]:
    entry = PermissionEntry.parse(node)
    if entry.specifier.startswith("!") and entry.ours in ("read", *EDITING):
        draft.note(node, f"the exception '{node.text()}' is left out, so the rule before it holds.")
        return []
    rules = rules_for(draft, entry, action, base)
    # Edit stands for every tool that changes files.
    whole_edit = entry.tool == "Edit" and not entry.specifier
    return [*rules, DraftRule("tools:write", action)] if whole_edit else rules


def _read_switches(root: Node, draft: Draft) -> None:
    """The settings that turn servers and skills off."""
    ceiling = draft.ceiling
    ceiling.disable("mcp", *map(server_id, root.get("disabledMcpjsonServers").names()))
    for entry in root.get("deniedMcpServers").entries():
        name = entry.get("serverName").text()
        ceiling.disable("mcp", server_id(name) if name else "*")
        if not name:
            draft.note(entry, "a server can be denied only by name, so every server is denied.")
    if (allowed := root.get("allowedMcpServers")).present:
        names = [entry.get("serverName").text() for entry in allowed.entries()]
        ceiling.limit("mcp", [server_id(name) for name in names if name])
        if not all(names):
            draft.note(allowed, "a server can be allowed only by name. The others are left out.")
    for name, state in root.get("skillOverrides").fields().items():
        if state.text() in ("off", "user-invocable-only"):
            ceiling.disable("skills", escape(name))


def _read_agent(name: str, node: Node, prompt: str, draft: Draft, settings: _Settings) -> None:
    node.refuse_misspelt("tools", "permissionMode", *_DISALLOWED_KEYS, *_IGNORED_KEYS)
    _, profile = draft.add_agent(name, node)
    profile.fields["description"] = node.get("description").text().strip()
    profile.prompt = prompt
    for entry in node.get("mcpServers").entries():
        if isinstance(entry.value, dict):  # a bare name is a shared server, which all agents have
            add_servers(draft, entry, "mcp", profile)
    preloaded = [name.replace(":", "/") for name in node.get("skills").names()]
    without_skill_tool = _read_tools(node, draft, profile)
    if without_skill_tool:
        # What is preloaded is gated too, so it must stay allowed.
        profile.limit("skills", [escape(skill) for skill in preloaded])
    profile.add("skills", "preload", preloaded)
    profile.add("mcp", "required", node.get("requiredMcpServers").names())
    add_hooks(draft, profile, node.get("hooks"))
    _set_mode(draft, profile, _mode(draft, node.get("permissionMode"), settings.mode), settings)
    for key in _IGNORED_KEYS:
        if (ignored := node.get(key)).present:
            draft.note(
                ignored,
                f"Claude Code ignores '{key}' in an agent, so it limits nothing. "
                "For a limit, list the tools under 'tools' and import again.",
            )
    draft.note_unread(node, (*_AGENT_KEYS, *_IGNORED_KEYS))


def _read_tools(node: Node, draft: Draft, profile: DraftProfile) -> bool:
    """Returns whether the agent is left without the Skill tool."""
    servers = [*draft.servers, *profile.servers]
    removed = [
        entry for each in node.each(*_DISALLOWED_KEYS) for entry in PermissionEntry.parse_list(each)
    ]
    for entry in removed:
        if entry.specifier:
            draft.note(entry.node, f"in an agent, '{entry.node.text()}' removes the whole tool.")
        for pattern in tool_patterns(entry.tool, servers, generous=True):
            if pattern != "skills:*":
                profile.restrict(DraftRule(pattern, "deny", notebook_limit(entry.tool)))
    loses_skills = any(
        "skills:*" in tool_patterns(entry.tool, servers, generous=True) for entry in removed
    )
    if "tools" not in node.fields() or "*" in node.get("tools").names():
        return loses_skills
    entries = PermissionEntry.parse_list(node.get("tools"))
    profile.limit("mcp", _chosen_mcp(draft, entries, servers))
    chosen = _chosen_tools(draft, entries)
    profile.limit_tools([*chosen, SKILL])
    for ours, parts in chosen.items():
        _limit_to_specifiers(draft, profile, ours, parts)
    return loses_skills or SKILL not in chosen


def _chosen_mcp(
    draft: Draft, entries: Sequence[PermissionEntry], servers: Sequence[str]
) -> list[str]:
    chosen = []
    for entry in (entry for entry in entries if entry.tool.startswith("mcp__")):
        patterns = mcp_patterns(entry.tool, servers, generous=False)
        pattern = patterns[0].removesuffix("/*") if patterns else "*"
        if is_literal(pattern) and not entry.specifier:
            chosen.append(pattern)
        else:
            draft.note(entry.node, f"'{entry.node.text()}' matches nothing in Claude Code's tools.")
    return chosen


def _chosen_tools(
    draft: Draft, entries: Sequence[PermissionEntry]
) -> dict[str, list[PermissionEntry]]:
    chosen: dict[str, list[PermissionEntry]] = {}
    for entry in (entry for entry in entries if not entry.tool.startswith("mcp__")):
        # Its tools are capitalised. `read` gives nothing there, and must not give ours.
        if entry.tool in TOOLS["claude"] or re.fullmatch(r"[A-Z][A-Za-z]+", entry.tool):
            chosen.setdefault(entry.ours, []).append(entry)
        else:
            draft.note(entry.node, f"'{entry.tool}' is no Claude Code tool, so it gives nothing.")
    return chosen


def _limit_to_specifiers(
    draft: Draft, profile: DraftProfile, ours: str, parts: list[PermissionEntry]
) -> None:
    if not all(entry.specifier or notebook_limit(entry.tool) for entry in parts):
        return
    rules = [rule for entry in parts for rule in rules_for(draft, entry, "allow")]
    if ours in (SKILL, DELEGATE):
        block = key_pattern(ours).partition(":")[0]
        profile.limit(block, [rule.pattern.partition(":")[2] for rule in rules])
        return
    key = key_pattern(ours)
    profile.rules += [*(rule for rule in rules if rule.pattern == key), DraftRule(key, "deny")]
    draft.note(parts[0].node, f"{ours} is limited to what the tools list names of it.")


def _mode(draft: Draft, node: Node, inherited: str) -> str:
    if not node.present:
        return inherited
    if (word := node.text()) in _MODES:
        return _MODES[word]
    if meant := nearest(word, ("plan", "dontAsk")):
        raise node.error(f"cannot be '{word}'. Did you mean '{meant}'?")
    draft.note(node, f"'{node.text()}' is no permission mode of Claude Code, and is left out.")
    return inherited


def _set_mode(draft: Draft, profile: DraftProfile, mode: str, settings: _Settings) -> None:
    if mode in ("accept_edits", "bypass") and any(rule.action == "ask" for rule in profile.rules):
        return  # it would lift the asks that stand in for hooks
    profile.fields["permission_mode"] = mode
    if mode != "dont_ask":
        return
    # To be in the tools list is not to be approved.
    profile.rules = [
        rule
        for rule in profile.rules
        if rule.action != "allow"
        or rule.pattern not in map(key_pattern, _PROMPTED)
        or any(each in settings.allowed for each in (rule, DraftRule(rule.pattern, "allow")))
    ]
    # A mode changes its own profile's verdicts only, so the ceiling's asks are repeated here.
    asks = [rule for rule in draft.ceiling.rules if rule.action == "ask"]
    for rule in asks:
        profile.restrict(rule)
    prompted = [*map(key_pattern, _PROMPTED), "mcp:*"]
    profile.rules += [
        rule for rule in settings.allowed if rule.pattern.startswith(("tools", "mcp"))
    ]
    profile.rules += [DraftRule(pattern, "ask") for pattern in prompted]
