"""Where each client keeps its settings, and what ours look like there."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gatelist.clients.install.commands import CLIENT_TIMEOUT, Binding
from gatelist.clients.install.settings import Settings
from gatelist.clients.names import GATEWAY
from gatelist.config.documents import Problem
from gatelist.project import Project

PLUGIN_FILE = ".opencode/plugins/gatelist.js"

_START_TIMEOUT = 60
_NOT_IN_A_SUBFOLDER = "Started in a subfolder, it loads no hook, and the policy does not hold."
_OUR_VARIABLES = (
    "GATELIST_ASK_TIMEOUT",
    "GATELIST_DATABASE_URL",
    "GATELIST_STATE_DIR",
    "XDG_STATE_HOME",
)


class Layout(NamedTuple):
    title: str
    hooks_file: str
    # Each event, with the matcher that covers all of it. opencode has a plugin instead.
    events: Mapping[str, str | None]
    # The first that exists is used, else the last.
    server_files: tuple[str, ...]
    servers_key: str
    # The first is always added to skill_dirs, and the others where they exist.
    skill_dirs: tuple[str, ...]
    # What else the client reads, which may add servers or switch ours off.
    other_settings: tuple[str, ...]
    next_step: str


LAYOUTS = {
    "claude": Layout(
        "Claude Code",
        ".claude/settings.json",
        {"PreToolUse": "*", "UserPromptExpansion": None},
        (".mcp.json",),
        "mcpServers",
        (".claude/skills",),
        (".claude/settings.local.json", "~/.claude/settings.json", "~/.claude.json"),
        f"Start Claude Code in the policy's folder, and approve the server '{GATEWAY}'. "
        + _NOT_IN_A_SUBFOLDER,
    ),
    "codex": Layout(
        "Codex",
        ".codex/hooks.json",
        {"PreToolUse": ".*", "UserPromptSubmit": None},
        (".codex/config.toml",),
        "mcp_servers",
        (".agents/skills", ".codex/skills"),
        ("~/.codex/config.toml",),
        "Start Codex, trust this folder, and trust both hooks under /hooks. "
        "Until then Codex skips them without a word.",
    ),
    "gemini": Layout(
        "Gemini CLI",
        ".gemini/settings.json",
        {"BeforeTool": ".*"},
        (".gemini/settings.json",),
        "mcpServers",
        (".gemini/skills", ".agents/skills"),
        ("~/.gemini/settings.json",),
        "Start Gemini CLI in the policy's folder, and trust it. Until then it skips the hook. "
        + _NOT_IN_A_SUBFOLDER,
    ),
    "opencode": Layout(
        "opencode",
        PLUGIN_FILE,
        {},
        ("opencode.jsonc", "opencode.json"),
        "mcp",
        (".opencode/skills", ".opencode/skill", ".claude/skills", ".agents/skills"),
        (
            ".opencode/opencode.json",
            ".opencode/opencode.jsonc",
            "~/.config/opencode/opencode.json",
            "~/.config/opencode/opencode.jsonc",
        ),
        "Restart opencode.",
    ),
}


def why_it_is_skipped(client: str, hooks: Settings) -> Problem | None:
    """Claude Code and Codex pass over a hooks file that is not plain JSON, and run ungated."""
    if client not in ("claude", "codex"):
        return None
    try:
        json.loads(hooks.text.removeprefix("\ufeff") if client == "claude" else hooks.text)
    except json.JSONDecodeError as error:
        message = (
            f"{LAYOUTS[client].title} skips this file, and any hook in it, as it is not plain "
            "JSON. Take out its comments, trailing commas and byte order mark."
        )
        return Problem(message, f"{hooks.name}:{error.lineno}")
    return None


def hook_handler(binding: Binding) -> dict[str, Any]:
    handler = {"type": "command", "command": binding.hook_line, "timeout": CLIENT_TIMEOUT}
    if binding.client == "claude":
        return {**handler, "onFailure": "block"}
    if binding.client == "gemini":
        return {"name": GATEWAY, **handler, "timeout": CLIENT_TIMEOUT * 1000}
    return handler


def hook_group(binding: Binding, event: str) -> dict[str, Any]:
    matcher = LAYOUTS[binding.client].events[event]
    return {**({"matcher": matcher} if matcher else {}), "hooks": [hook_handler(binding)]}


def gateway_entry(binding: Binding, agent: str, project: Project) -> dict[str, Any]:
    argv = binding.gateway_argv(agent)
    if binding.client == "opencode":
        return {"type": "local", "command": argv, "timeout": _START_TIMEOUT * 1000}
    entry: dict[str, Any] = {"command": argv[0], "args": argv[1:]}
    needed = _variables(project, agent)
    # Codex starts a server with a bare environment, and Gemini CLI drops what looks secret.
    if binding.client == "codex":
        entry["env_vars"] = sorted({*needed, *_OUR_VARIABLES})
        entry |= {"required": True, "startup_timeout_sec": _START_TIMEOUT}
    elif binding.client == "gemini":
        needed += [name for name in ("GATELIST_DATABASE_URL",) if name in os.environ]
        if needed:
            entry["env"] = {name: f"${{{name}}}" for name in needed}
    return entry


def _variables(project: Project, agent: str) -> list[str]:
    specs = project.servers_of(agent).values()
    return sorted({name for spec in specs for name in re.findall(r"\$\{(\w+)", repr(spec))})


def server_argv(entry: object) -> list[str]:
    if not isinstance(entry, dict):
        return []
    parts = (entry.get("command"), entry.get("args"))
    return [
        str(word) for part in parts if part for word in (part if isinstance(part, list) else [part])
    ]
