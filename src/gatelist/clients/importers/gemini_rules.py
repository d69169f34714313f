"""Gemini CLI's tool names and `[[rule]]` tables, where the highest priority wins."""

from collections.abc import Collection, Sequence
from typing import Any

from gatelist.clients.importers.conditions import command_condition, flat_mcp_pattern
from gatelist.clients.importers.draft import Draft, server_id
from gatelist.clients.importers.globs import from_regex, may_overlap
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import DraftRule, key_pattern
from gatelist.clients.names import TOOLS
from gatelist.policy.patterns import escape

_DECISIONS = {"deny": "deny", "ask_user": "ask", "allow": "allow"}
_CLASS_NAMES = {
    "EditTool": "edit",
    "GlobTool": "glob",
    "GrepTool": "grep",
    "LSTool": "list",
    "ReadFileTool": "read",
    "ReadManyFilesTool": "read",
    "ShellTool": "bash",
    "WebFetchTool": "web_fetch",
    "WebSearchTool": "web_search",
    "WriteFileTool": "write",
}
_NAMES = {**TOOLS["gemini"], **_CLASS_NAMES}
_UNCARRIED_CONDITIONS = ("argsPattern", "toolAnnotations", "interactive")
_KEYS = (
    *("toolName", "mcpName", "subagent", "commandPrefix", "commandRegex", "modes", "decision"),
    *("priority", "denyMessage", "deny_message", *_UNCARRIED_CONDITIONS),
)


def tool_patterns(name: str, server: str, servers: Collection[str], *, generous: bool) -> list[str]:
    """The key patterns for a `toolName`, with its `mcpName` if it has one."""
    if server:
        tool = escape(name, keep="*" if generous or name == "*" else "") or "*"
        return [f"mcp:{server_id(server, keep='*')}/{tool}"]
    if name in _NAMES:
        return [key_pattern(_NAMES[name])]
    if name in ("", "*"):
        return ["*"]
    if name.startswith("mcp_"):
        return _mcp_patterns(name.removeprefix("mcp_"), servers, generous)
    if "__" in name.strip("_"):  # the spelling of older versions
        server, _, tool = name.partition("__")
        return tool_patterns(tool, server or "_", servers, generous=generous)
    means_nothing = "*" in name or name in _NAMES.values()
    return [] if means_nothing and not generous else [f"tools:{escape(name, keep='*')}"]


def _mcp_patterns(name: str, servers: Collection[str], generous: bool) -> list[str]:
    server, _, tool = name.partition("_")
    flat = flat_mcp_pattern(name, servers) or f"mcp:{server_id(server)}/*"
    if "[_/.]" not in flat or (generous and server != "*"):
        wild_tool = "*" in flat.partition("/")[2].removeprefix("*")
        return [] if wild_tool and not generous else [flat]
    # Gemini CLI itself ends the server's name at the first underscore.
    return tool_patterns(tool, server or "_", servers, generous=generous)


def policy_rules(statements: Sequence[Node], draft: Draft) -> list[DraftRule]:
    def rank(entry: Node) -> tuple[float, int]:
        decision = entry.get("decision").choice(_DECISIONS)
        return -entry.get("priority").number(), list(_DECISIONS).index(decision)

    rules: list[DraftRule] = []
    # An ask that had to grow must not hide a later deny, so it waits until the end.
    waiting: list[DraftRule] = []
    for entry in sorted(statements, key=rank):
        found, exact = _statement(entry, draft)
        for rule in found:
            if rule.action == "ask" and not exact:
                waiting.append(rule)
            elif rule.action == "allow":
                overtaken = any(may_overlap(ask.pattern, rule.pattern) for ask in waiting)
                rules.append(rule._replace(action="ask") if overtaken else rule)
            else:
                rules.append(rule)
    rules += waiting
    while rules and rules[-1].action == "allow":
        rules.pop()
    return rules


def _statement(entry: Node, draft: Draft) -> tuple[list[DraftRule], bool]:
    """Its rules, and whether they match just what it does."""
    action = _DECISIONS[entry.get("decision").choice(_DECISIONS)]
    modes = entry.get("modes").names()
    if modes == ["plan"]:
        draft.note(entry, "a rule for plan mode alone is left out.")
        return [], True
    conditions, exact = _command_conditions(entry, action)
    unknown = [key for key in entry.fields() if key not in _KEYS and not key.startswith("allow")]
    lost = [key for key in (*_UNCARRIED_CONDITIONS, *unknown) if entry.get(key).present]
    lost += [] if exact else ["commandRegex"]
    lost += ["modes"] if modes and "default" not in modes else []
    if lost:
        outcome = "the rule is left out" if action == "allow" else "the rule holds without it"
        draft.note(entry, f"{lost[0]} has no equivalent, so {outcome}.")
        if action == "allow":
            return [], True
    is_shell = entry.get("commandPrefix", "commandRegex").present
    names = ["run_shell_command"] if is_shell else entry.get("toolName").texts() or [""]
    server = entry.get("mcpName").text()
    reason = entry.get("denyMessage", "deny_message").text()
    rules = [
        DraftRule(pattern, action, when, reason)
        for name in names
        for pattern in tool_patterns(name, server, draft.servers, generous=action != "allow")
        for when in conditions
    ]
    return rules, not lost and not any("args" in when for when in conditions)


def _command_conditions(entry: Node, action: str) -> tuple[list[dict[str, Any]], bool]:
    globs = [f"{escape(prefix.strip())} *" for prefix in entry.get("commandPrefix").texts()]
    if regex := entry.get("commandRegex").text():
        # It is matched from the command's start, and need not reach the end.
        starts = from_regex(regex) if action != "allow" or not {"^", "$"} & set(regex) else None
        if starts is None:
            return [{}], False
        globs += [start.removesuffix("*") + "*" for start in starts]
    return [command_condition(glob, action) for glob in globs] or [{}], True
