"""Each client's names for its own tools, and ours. The hook loads this on every call.

Our names are the native tools, `web_search`, and the two markers below. A tool that is not listed
keeps the client's name for it.
"""

from collections.abc import Mapping

from gatelist.config.claude_tools import CLAUDE_TOOLS

CLIENTS = ("claude", "codex", "gemini", "opencode")
# The script through which the shells of Claude Code and opencode start.
SHELL_PROGRAM = "gatelist-shell"
# What stands before a line of Codex or Gemini CLI. It is the same on every machine, so that a rule
# of theirs can allow it, and self-protection keeps its last word out of an agent's own lines.
LEAD_IN = ("exec", "/usr/bin/env", "-u", SHELL_PROGRAM)
SHELL_PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
# The server under which `install` puts the gateway into a client.
GATEWAY = "gatelist"
# Where it puts the hook in a project.
HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".opencode/plugins/gatelist.js",
}

# Not tools of ours: these calls are judged as `skills:NAME` and `agents:ID`.
SKILL = "<skill>"
DELEGATE = "<delegate>"

TOOLS: Mapping[str, Mapping[str, str]] = {
    "claude": {
        **{theirs: ours for ours, names in CLAUDE_TOOLS.items() for theirs in names},
        "Skill": SKILL,
        "SlashCommand": SKILL,
        "Agent": DELEGATE,
        "Task": DELEGATE,
    },
    "codex": {
        "Bash": "bash",
        "exec_command": "bash",
        "local_shell": "bash",
        "shell": "bash",
        "shell_command": "bash",
        "apply_patch": "edit",
        "Edit": "edit",
        "Write": "write",
        "read_file": "read",
        "view_image": "read",
        "list_dir": "list",
        "grep_files": "grep",
        "web_search": "web_search",
        "spawn_agent": DELEGATE,
    },
    "gemini": {
        "read_file": "read",
        "read_many_files": "read",
        "write_file": "write",
        "replace": "edit",
        "glob": "glob",
        "grep_search": "grep",
        "search_file_content": "grep",
        "list_directory": "list",
        "run_shell_command": "bash",
        "web_fetch": "web_fetch",
        "google_web_search": "web_search",
        "activate_skill": SKILL,
        "invoke_agent": DELEGATE,
    },
    "opencode": {
        "read": "read",
        "write": "write",
        "edit": "edit",
        "multiedit": "edit",
        "patch": "edit",
        "apply_patch": "edit",
        "glob": "glob",
        "grep": "grep",
        "list": "list",
        "bash": "bash",
        "shell": "bash",
        "webfetch": "web_fetch",
        "websearch": "web_search",
        "skill": SKILL,
        "task": DELEGATE,
        "subagent": DELEGATE,
    },
}

# Tool search, to-do lists, questions and reports to the user, plan mode, and waiting for work that
# was allowed to start. They reach nothing outside the conversation, so they pass allow-lists;
# `disabled` still removes them.
BOOKKEEPING: Mapping[str, frozenset[str]] = {
    "claude": frozenset(
        {
            "AskUserQuestion",
            "EnterPlanMode",
            "ExitPlanMode",
            "ReportFindings",
            "StructuredOutput",
            "TaskCreate",
            "TaskGet",
            "TaskList",
            "TaskOutput",
            "TaskUpdate",
            "TodoWrite",
            "ToolSearch",
        }
    ),
    "codex": frozenset(
        {
            "close_agent",
            "list_agents",
            "request_user_input",
            "request_user_input_async",
            "send_message_to_user_async",
            "tool_search",
            "update_plan",
            "wait_agent",
        }
    ),
    "gemini": frozenset(
        {
            "ask_user",
            "complete_task",
            "enter_plan_mode",
            "exit_plan_mode",
            "list_background_processes",
            "read_background_output",
            "update_topic",
            "write_todos",
        }
    ),
    "opencode": frozenset(
        {"invalid", "plan_enter", "plan_exit", "question", "todoread", "todowrite"}
    ),
}

# Tools that reach the resources of an MCP server, which an argument names.
RESOURCE_TOOLS: Mapping[str, frozenset[str]] = {
    "claude": frozenset({"ListMcpResourcesTool", "ReadMcpResourceDirTool", "ReadMcpResourceTool"}),
    "codex": frozenset({"list_mcp_resource_templates", "list_mcp_resources", "read_mcp_resource"}),
    "gemini": frozenset({"list_mcp_resources", "read_mcp_resource"}),
    "opencode": frozenset(
        {"list_mcp_resource_templates", "list_mcp_resources", "read_mcp_resource"}
    ),
}

# Tools that keep their own key, and also do what one of ours does to the file in an argument.
FILE_ARGUMENTS: Mapping[tuple[str, str], Mapping[str, str]] = {
    ("claude", "Artifact"): {"file_path": "read", "file_paths": "read", "out_dir": "write"},
    ("claude", "LSP"): {"filePath": "read"},
    ("claude", "Projects"): {"local_path": "read"},
    ("claude", "Workflow"): {"scriptPath": "read"},
    ("opencode", "lsp"): {"filePath": "read"},
}

# The rest of the clients' tools, past and present. They are judged under these same names.
OTHER_TOOLS: Mapping[str, list[str]] = {
    client: names.split()
    for client, names in {
        "claude": "Artifact BashOutput CronCreate CronDelete CronList EnterWorktree ExitWorktree "
        "KillBash KillShell LSP Projects PushNotification RemoteTrigger ScheduleWakeup "
        "SendMessage TaskStop TodoRead Workflow",
        "codex": "write_stdin",
        "gemini": "get_internal_docs save_memory",
        "opencode": "batch codesearch lsp",
    }.items()
}

# The agents that a client brings with it. The first is the sub-agent that it starts by default.
BUILT_IN_AGENTS: Mapping[str, tuple[str, ...]] = {
    "claude": ("general-purpose", "claude", "Explore", "Plan", "statusline-setup"),
    "codex": ("default", "explorer", "worker"),
    "gemini": ("generalist", "cli_help", "codebase_investigator"),
    "opencode": ("general", "build", "explore", "plan"),
}


def our_name(client: str, tool: str) -> str:
    return TOOLS[client].get(tool, tool)
