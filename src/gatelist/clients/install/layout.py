"""Where each client keeps its settings, in a project, for a user and on a machine."""

import json
import os
import sys
from collections.abc import Mapping
from glob import glob
from os.path import expanduser
from typing import NamedTuple

from gatelist.clients.install.commands import Form
from gatelist.clients.install.settings import Settings
from gatelist.clients.names import GATEWAY, HOOK_FILES
from gatelist.config.documents import Problem

MACHINE_SETTINGS = "/Library/Application Support" if sys.platform == "darwin" else "/etc"

_NOT_IN_A_SUBFOLDER = "Started in a subfolder, it loads no hook, unless you also install --user."


class Layout(NamedTuple):
    title: str
    hooks_file: str
    # Each event, with the matcher that covers all of it. opencode has a plugin instead.
    events: Mapping[str, str | None]
    # The same for the events that follow a call. They are wired only where a policy needs them.
    result_events: Mapping[str, str | None]
    # The first that exists is used, else the last.
    server_files: tuple[str, ...]
    servers_key: str
    # The first is always added to skill_dirs, and the others where they exist.
    skill_dirs: tuple[str, ...]
    # What else the client reads in the project, which may add servers or switch ours off.
    other_settings: tuple[str, ...]
    # The variable that moves the user's settings, its default, and their folder below that.
    user_folder: tuple[str, str, str]
    # In MACHINE_SETTINGS, on Linux and on macOS.
    machine_folders: tuple[str, str]
    machine_file: str
    next_step: str

    # The tools whose results the hook always sees, to take closed files out of them.
    searches: str = ""

    @property
    def matchers(self) -> Mapping[str, str | None]:
        return {**self.events, **self.result_events}


LAYOUTS = {
    "claude": Layout(
        "Claude Code",
        HOOK_FILES["claude"],
        {"PreToolUse": "*", "PreSkillShellCommand": None, "UserPromptExpansion": None},
        {"PostToolUse": "*", "PostToolUseFailure": "*"},
        (".mcp.json",),
        "mcpServers",
        (".claude/skills",),
        (".claude/settings.local.json",),
        ("CLAUDE_CONFIG_DIR", "~/.claude", ""),
        ("claude-code", "ClaudeCode"),
        "managed-settings.json",
        f"Start Claude Code in the policy's folder, and approve the server '{GATEWAY}'. "
        + _NOT_IN_A_SUBFOLDER,
        "Grep",
    ),
    "codex": Layout(
        "Codex",
        HOOK_FILES["codex"],
        {"PreToolUse": ".*", "UserPromptSubmit": None},
        {"PostToolUse": ".*"},
        (".codex/config.toml",),
        "mcp_servers",
        (".agents/skills", ".codex/skills"),
        (),
        ("CODEX_HOME", "~/.codex", ""),
        ("codex", "/etc/codex"),
        "requirements.toml",
        "Start Codex, trust this folder, and trust its hooks under /hooks. "
        "Until then Codex skips them without a word.",
    ),
    "gemini": Layout(
        "Gemini CLI",
        HOOK_FILES["gemini"],
        {"BeforeTool": ".*"},
        {"AfterTool": ".*"},
        (".gemini/settings.json",),
        "mcpServers",
        (".gemini/skills", ".agents/skills"),
        (),
        ("GEMINI_CLI_HOME", "~", ".gemini"),
        ("gemini-cli", "GeminiCli"),
        "settings.json",
        "Start Gemini CLI in the policy's folder, and trust it. Until then it skips the hook. "
        + _NOT_IN_A_SUBFOLDER,
        "grep_search|search_file_content",
    ),
    "opencode": Layout(
        "opencode",
        HOOK_FILES["opencode"],
        {},
        {},
        ("opencode.jsonc", "opencode.json"),
        "mcp",
        (".opencode/skills", ".opencode/skill", ".claude/skills", ".agents/skills"),
        (".opencode/opencode.json", ".opencode/opencode.jsonc"),
        ("XDG_CONFIG_HOME", "~/.config", "opencode"),
        ("opencode", "opencode"),
        "plugins/gatelist.js",
        "Restart opencode.",
    ),
}


def why_it_is_skipped(client: str, hooks: Settings) -> Problem | None:
    """Claude Code and Codex pass over a hooks file that is not plain JSON, and run ungated."""
    if client not in ("claude", "codex") or hooks.is_toml or not hooks.text:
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


def settings_folder(client: str, form: Form) -> str:
    """The project's is relative to its root."""
    layout = LAYOUTS[client]
    if form is Form.MANAGED:
        return os.path.join(MACHINE_SETTINGS, layout.machine_folders[sys.platform == "darwin"])
    if form is Form.USER:
        variable, default, below = layout.user_folder
        return os.path.abspath(os.path.join(os.getenv(variable) or expanduser(default), below))
    return layout.hooks_file.partition("/")[0]


def hooks_file(client: str, form: Form) -> str:
    layout = LAYOUTS[client]
    name = layout.machine_file if form is Form.MANAGED else layout.hooks_file.partition("/")[2]
    return f"{settings_folder(client, form)}/{name}"


def outer_settings(client: str, form: Form) -> list[str]:
    """The user's or the machine's files, beside that of the hooks, which may switch ours off."""
    folder = settings_folder(client, form)
    if client == "claude" and form is Form.USER:
        return [os.path.join(os.getenv("CLAUDE_CONFIG_DIR") or expanduser("~"), ".claude.json")]
    names = {
        "claude": sorted(glob("managed-settings.d/*.json", root_dir=folder)),
        "codex": ["config.toml", *(["managed_config.toml"] if form is Form.MANAGED else [])],
        "opencode": ["opencode.json", "opencode.jsonc"],
    }
    return [f"{folder}/{name}" for name in names.get(client, ())]


def next_step(client: str, form: Form) -> str:
    if form.is_in_project:
        return LAYOUTS[client].next_step
    if (client, form) == ("codex", Form.USER):
        return "Start Codex, and trust the hooks under /hooks. Until then it skips them."
    return f"Restart {LAYOUTS[client].title}."


def server_argv(entry: object) -> list[str]:
    if not isinstance(entry, dict):
        return []
    parts = (entry.get("command"), entry.get("args"))
    return [
        str(word) for part in parts if part for word in (part if isinstance(part, list) else [part])
    ]
