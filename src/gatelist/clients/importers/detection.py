"""Whose file is this? The content says so first, and the path settles what is left."""

import re
from collections.abc import Collection
from typing import Any

from gatelist.clients.importers import claude, copilot, hermes
from gatelist.clients.importers.discovery import is_server, server_table
from gatelist.clients.importers.files import File
from gatelist.clients.names import TOOLS

_OWNERS = ("claude", "opencode", "hermes", "codex", "gemini", "openprogram")
_CLAUDE_AGENT = {"disallowedTools", "permissionMode", "maxTurns", "hooks", "skills"}
_OPENCODE_AGENT = {"permission", "steps", "maxSteps", "disable", "top_p"}
_GEMINI_AGENT = {"mcp_servers", "max_turns", "timeout_mins"}
_GEMINI_TOOLS = set(TOOLS["gemini"]) - {"glob"}
_GEMINI_SETTINGS = {"coreTools", "excludeTools", "allowMCPServers", "excludeMCPServers"}
_CLAUDE_SETTINGS = {*claude.SETTINGS_KEYS, "enabledPlugins", "statusLine"} - {"mcpServers", "agent"}
_CODEX = {
    *("mcp_servers", "sandbox_mode", "approval_policy", "developer_instructions", "profiles"),
    *("model", "model_provider", "web_search", "features", "skills"),
}
_HERMES = {
    *("platform_toolsets", "toolsets", "mcp_servers", "approvals", "command_allowlist"),
    *("providers", "provider", "_config_version", "provides_tools", "provides_hooks"),
}
_NEAR = 3
_USUAL_NAMES = ("settings", "config", "opencode", "agent", "plugin", "mcp", "")


def detect(file: File, expected: str | None = None) -> str | None:
    """The format, or None for a file that is no agent and no config."""
    if file.suffix == ".rules":
        return "codex"
    if not isinstance(file.root.value, dict) or file.path.name == "SKILL.md":
        return None
    hint = expected or _owner_by_path(file)
    if file.is_markdown:
        return _agent_format(file, hint)
    if file.suffix == ".toml":
        found = "gemini" if "rule" in file.keys else "codex" if file.keys & _CODEX else None
    elif file.suffix in (".yaml", ".yml") and _is_hermes(file):
        found = "hermes"
    else:
        found = _json_format(file, hint)
    has_usual_name = file.path.name.split(".")[0] in _USUAL_NAMES
    return found or (hint if has_usual_name else None)


def _owner_by_path(file: File) -> str | None:
    for depth, part in enumerate((file.path.stem, *(each.name for each in file.path.parents))):
        for owner in _OWNERS:
            # Far above the file, a bare `claude` may be anything, such as a user's name.
            bare = (owner, f"{owner}-extension") if depth < _NEAR else ()
            if part in (f".{owner}", f"{owner}-agents", *bare):
                return owner
    return None


def _agent_format(file: File, hint: str | None) -> str | None:
    fields, keys = file.root.value, file.keys
    tools = fields.get("tools")
    if keys and (hint == "copilot" or (hint is None and copilot.is_agent(file))):
        return "copilot"
    if keys & _OPENCODE_AGENT or isinstance(tools, dict) or _is_opencode_list(fields):
        return "opencode"
    if not keys & {"name", "description", "tools", "mode", "model", *_CLAUDE_AGENT}:
        return None
    if keys & _GEMINI_AGENT or (isinstance(tools, list) and any(map(_is_gemini_tool, tools))):
        return "claude" if hint == "claude" else "gemini"
    if keys & {"disallowedTools", "permissionMode"}:
        return "claude"
    if hint in ("claude", "gemini") or (hint == "opencode" and tools is None):
        return hint
    has_mode = fields.get("mode") in ("primary", "subagent", "all")
    is_bare = not keys & {"name", "hooks", "mcpServers", "requiredMcpServers"}
    return "opencode" if tools is None and (has_mode or is_bare) else "claude"


def _is_gemini_tool(name: object) -> bool:
    return isinstance(name, str) and (name in _GEMINI_TOOLS or bool(re.match("mcp_[^_]", name)))


def _is_hermes(file: File) -> bool:
    if "version" in file.keys and file.keys & {"agents", "ceiling", "servers"}:
        return False  # a policy of ours
    if hermes.is_manifest(file):
        return file.path.stem == "plugin" or bool(
            file.keys & {"provides_tools", "kind"} and "version" in file.keys
        )
    fields = file.root.value
    return bool(
        file.keys & _HERMES
        or _has(fields.get("agent"), ["disabled_toolsets"])
        or _has(fields.get("skills"), ["platform_disabled"])
        or (file.path.stem == "config" and file.keys & {"model", "skills"})
    )


def _json_format(file: File, hint: str | None) -> str | None:
    fields, keys = file.root.value, file.keys
    # Gemini CLI's settings have `agents` and `tools` too.
    is_settings = file.path.stem == "settings" and "permission" not in keys
    if file.path.name == "agent.json" and "id" in keys:
        return "openprogram"
    if "opencode" in str(fields.get("$schema")) or (_is_opencode(file) and not is_settings):
        return "opencode"
    if _is_openprogram(file):
        return "openprogram"
    if _is_gemini(file) or (hint == "gemini" and file.path.stem != "mcp" and "mcpServers" in keys):
        return "gemini"
    if "statusLine" in keys or any(
        not is_server(file.root.get(k)) for k in keys & _CLAUDE_SETTINGS
    ):
        return "gemini" if hint == "gemini" and "permissions" not in keys else "claude"
    table = server_table(file)
    if isinstance(table.value, dict) and (table.value or "mcp" not in keys):
        return "mcp"
    return "claude" if claude.is_agents_json(file) else None


def _is_opencode(file: File) -> bool:
    fields = file.root.value
    if file.path.name == "gatelist.yaml" or {"version", "agents"} <= file.keys:
        return False
    mcp, tools = fields.get("mcp"), fields.get("tools")
    has_servers = isinstance(mcp, dict) and any(
        isinstance(entry, dict) and (entry.get("type") in ("local", "remote") or "enabled" in entry)
        for entry in (mcp["servers"] if isinstance(mcp.get("servers"), dict) else mcp).values()
    )
    has_switches = isinstance(tools, dict) and not _is_gemini(file) and "web_search" not in tools
    return (
        "permission" in fields
        or _is_opencode_list(fields)
        or any(isinstance(fields.get(key), dict) for key in ("agent", "agents"))
        or _has(fields.get("experimental"), ["policies"])
        or has_servers
        or (has_switches and bool(tools) and all(isinstance(on, bool) for on in tools.values()))
    )


def _is_opencode_list(fields: dict[Any, Any]) -> bool:
    rules = fields.get("permissions")
    return isinstance(rules, list) and any(_has(rule, ["effect", "action"]) for rule in rules)


def _is_openprogram(file: File) -> bool:
    fields = file.root.value
    has_blocks = bool(file.keys & {"tools", "skills", "mcp"})
    return (
        bool(file.keys & {"system_prompt", "session_scope", "thinking_effort", "default_id"})
        or _has(fields.get("tools"), ["mode", "toolset", "preset", "disabled", "enabled"])
        or (has_blocks and ("id" in fields or file.path.name == "agent.json"))
    )


def _is_gemini(file: File) -> bool:
    fields = file.root.value
    servers = fields.get("mcpServers")
    entries = servers.values() if isinstance(servers, dict) else ()
    return (
        bool(file.keys & {*_GEMINI_SETTINGS, "contextFileName"})
        or _has(fields.get("tools"), ["core", "exclude", "confirmationRequired", "sandbox"])
        or _has(fields.get("mcp"), ["allowed", "excluded"])
        or _has(fields.get("hooks"), ["BeforeTool"])
        or _has(fields.get("general"), ["defaultApprovalMode"])
        or _has(fields.get("agents"), ["overrides"])
        or any(_has(entry, ["httpUrl", "includeTools", "excludeTools"]) for entry in entries)
    )


def _has(value: Any, keys: Collection[str]) -> bool:
    return isinstance(value, dict) and any(key in value for key in keys)
