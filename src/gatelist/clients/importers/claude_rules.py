"""Claude Code's tool names and `Tool(specifier)` rules."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from gatelist.clients.importers.conditions import command_condition
from gatelist.clients.importers.draft import Draft, identifier, server_id
from gatelist.clients.importers.globs import may_overlap, with_dots
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import EDITING, DraftRule, key_pattern
from gatelist.clients.names import DELEGATE, SKILL, TOOLS, our_name
from gatelist.policy.patterns import escape, is_literal

_NOTEBOOKS = {"path": ["*.ipynb"]}
_FILE_TOOLS = ("read", "edit", "write", "glob", "grep", "list")
_PARAMETER = re.compile(r"([a-zA-Z_]+) *: *([^*].*)")
_SPACED = re.compile(r"[^\s(]*\s*\(.*?(?:\)(?=\s+[A-Z]|\s+mcp__)|$)|\S+", re.DOTALL)
_BASH_PARAMETERS = ("run_in_background", "dangerouslyDisableSandbox", "timeout")


class PermissionEntry(NamedTuple):
    """`specifier` is empty where the entry names the whole tool."""

    tool: str
    specifier: str
    node: Node

    @classmethod
    def parse(cls, node: Node) -> "PermissionEntry":
        found = re.fullmatch(r"([^()]+?)\s*(?:\((.*)\))?", node.text().strip(), re.DOTALL)
        if found is None:
            raise node.error(f"has '{node.text()}', which is not Tool or Tool(specifier).")
        specifier = (found[2] or "").strip()
        return cls(found[1], "" if specifier in ("*", ":*") else specifier, node)

    @classmethod
    def parse_list(cls, node: Node) -> list["PermissionEntry"]:
        """Claude Code parts an agent's tools by commas or by spaces."""
        return [
            cls.parse(word._replace(value=each))
            for word in node.words()
            for each in _SPACED.findall(word.text())
        ]

    @property
    def ours(self) -> str:
        return our_name("claude", self.tool)


def rules_for(draft: Draft, entry: PermissionEntry, action: str, base: str = "") -> list[DraftRule]:
    """One permission rule as ours. `base` is the folder that a path `/x` starts from."""
    patterns = tool_patterns(entry.tool, draft.servers, generous=action != "allow")
    if not entry.specifier:
        return [DraftRule(pattern, action, notebook_limit(entry.tool)) for pattern in patterns]
    if rules := _specified(entry, action, base):
        return rules
    if action == "allow":
        return []
    draft.note(entry.node, f"'{entry.node.text()}' has no equivalent, so it covers the whole tool.")
    return [DraftRule(pattern, action) for pattern in patterns]


def tool_patterns(tool: str, servers: Collection[str], *, generous: bool) -> list[str]:
    """The key patterns for a tool's name, or for a glob on such names."""
    if tool == "*":
        return ["*"] if generous else []
    if tool.startswith("mcp__"):
        return [f"mcp:{each}" for each in mcp_patterns(tool, servers, generous=generous)]
    glob = escape(tool, keep="*")
    known = [ours for theirs, ours in TOOLS["claude"].items() if fnmatchcase(theirs, glob)]
    if "*" not in tool:
        return [key_pattern(ours) for ours in known or [glob]]
    if not generous:
        return []
    mcp = ["mcp:" + glob.replace("__", "/") if glob.startswith("*") else "mcp:*"]
    return [key_pattern(ours) for ours in dict.fromkeys([*known, glob])] + (
        mcp if may_overlap(glob, "mcp__*") else []
    )


def mcp_patterns(tool: str, servers: Collection[str], *, generous: bool) -> list[str]:
    """`mcp__a__b__c` may be a tool of `a` or of `a__b`. Generous patterns cover every reading."""
    name = tool.removeprefix("mcp__")
    joints = [found.start() for found in re.finditer(r"(?=__)", name)]
    readings = [(name[:at], name[at + 2 :] or "*") for at in joints if at] + [(name, "*")]
    spelled = {server.replace(".", "_"): server for server in servers}
    known = [(spelled[server], item) for server, item in readings if server in spelled]
    chosen = (known or readings[:-1] or readings)[: None if generous else 1]
    patterns = []
    for server, item in chosen:
        if generous or is_literal(server):
            glob = escape(item, keep="*")
            pattern = f"{server_id(server, keep='*')}/{with_dots(glob) if generous else glob}"
            patterns.append("*" if pattern == "*/*" else pattern)
    return patterns


def notebook_limit(tool: str) -> dict[str, Any]:
    return _NOTEBOOKS if tool in ("NotebookEdit", "NotebookRead") else {}


def _specified(entry: PermissionEntry, action: str, base: str) -> list[DraftRule]:
    ours, specifier = entry.ours, entry.specifier
    parameter = _PARAMETER.fullmatch(specifier)
    if ours == SKILL:
        name = escape(re.sub(r"( \*|:\*)$", "", specifier).removeprefix("/"), keep="*")
        name = name.replace(":", "[:/]") + ("*" if specifier.endswith(":*") else "")
        return [DraftRule(f"skills:{name}", action)]
    if ours == "web_fetch" and specifier.startswith("domain:"):
        host = escape(specifier.removeprefix("domain:").strip().lower().rstrip("."), keep="*")
        is_host = host and not re.search("[:/]", host)
        return [DraftRule("tools:web_fetch", action, {"host": [host]})] if is_host else []
    if ours in _FILE_TOOLS:
        return _path_rules(ours, specifier, action, base)
    if ours == "bash" and not (parameter and parameter[1] in _BASH_PARAMETERS):
        glob = escape(re.sub(r" *:\*$", " *", specifier), keep="*")
        return [DraftRule("tools:bash", action, command_condition(glob, action))]
    if parameter and action != "allow" and not entry.tool.startswith("mcp__"):
        when = {"args": {parameter[1]: escape(parameter[2], keep="*")}}
        return [DraftRule(key_pattern(escape(ours, keep="*")), action, when)]
    if ours == DELEGATE:
        names = (identifier(name, keep="*") for name in specifier.split(","))
        return [DraftRule(f"agents:{name}", action) for name in names]
    return []


def _path_rules(ours: str, specifier: str, action: str, base: str) -> list[DraftRule]:
    restricts = action != "allow"
    if specifier.startswith(("!", "../")) and not restricts:
        return []
    if specifier.startswith("../"):
        path = "//**/" + re.sub(r"^(\.\./)+", "", specifier)
    elif specifier.startswith("./"):
        # It starts at the working folder, which may be any folder of the project.
        path = specifier[2:] if restricts and specifier[2:] else specifier[1:]
    elif specifier.startswith("/") and not specifier.startswith("//"):
        path = base + specifier
    else:
        path = specifier
    # What gitignore could not read stands for itself.
    when = {"path": [re.sub(r"^[!#]|\[(?![\w.-]+\])|\\(?![^\w\s/])", r"\\\g<0>", path)]}
    if ours in EDITING:
        return [DraftRule(f"tools:{tool}", action, when) for tool in EDITING]
    # A file that may not be read is closed to searches, edits, the shell and MCP tools as well.
    return [DraftRule("*" if ours == "read" and restricts else f"tools:{ours}", action, when)]
