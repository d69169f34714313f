"""opencode's permissions, where the last match wins, as our rules, where the first does."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from gatelist.clients.importers.conditions import (
    OUTSIDE_PROJECT,
    command_condition,
    flat_mcp_pattern,
    wildcard_paths,
)
from gatelist.clients.importers.draft import identifier
from gatelist.clients.importers.globs import may_overlap
from gatelist.clients.importers.profiles import DraftRule
from gatelist.policy.decision import STRICTNESS, Verdict
from gatelist.policy.patterns import escape, is_literal

# Our keys, and the permission that opencode asks for each.
PERMISSIONS = {
    "tools:read": "read",
    "tools:edit": "edit",
    "tools:write": "edit",
    "tools:glob": "glob",
    "tools:grep": "grep",
    "tools:list": "list",
    "tools:bash": "bash",
    "tools:web_fetch": "webfetch",
    "tools:web_search": "websearch",
    "skills:*": "skill",
    "agents:*": "task",
}
_ARGUMENTS = {"glob": "pattern", "grep": "pattern", "webfetch": "url", "websearch": "query"}
_NOT_TOOLS = ("external_directory", "doom_loop")
_NOT_SERVER_TOOLS = {
    **dict.fromkeys(("plan_enter", "plan_exit", "opencode_list_mcp_resources")),
    "opencode_read_mcp_resource": "mcp:*/resources/*",
}
# The commands whose operands opencode checks for a path outside the project.
_FILE_COMMANDS = [
    f"{name} *" for name in ("cat", "chmod", "chown", "cp", "mkdir", "mv", "rm", "touch")
]


class Permission(NamedTuple):
    name: str
    pattern: str
    action: str

    @property
    def is_total(self) -> bool:
        return set(self.pattern) == {"*"}

    def covers(self, name: str) -> bool:
        return fnmatchcase(name, _glob(self.name))


def has_no_effect(name: str) -> bool:
    """Whether opencode accepts this permission, which looks like one of ours, and never asks it."""
    ours = f"tools:{name}" in PERMISSIONS and name not in PERMISSIONS.values()
    return ours or name in ("patch", "apply_patch", "multiedit") or bool(re.search(r"[:/]", name))


def to_rules(permissions: Sequence[Permission], servers: Collection[str]) -> list[DraftRule]:
    """Each built-in tool gets its own run of rules, before those for every other tool."""
    others = _other_tools(permissions, servers)
    rules: list[DraftRule] = []
    for key, name in PERMISSIONS.items():
        *exceptions, fallback = _deciding(permissions, name)
        rules += _exceptions(key, name, exceptions, fallback.action)
        reached = (rule.action for rule in others if fnmatchcase(key, rule.pattern))
        if fallback.action != next(reached, "allow"):
            rules.append(DraftRule(key, fallback.action))
    return rules + others


def outside_rules(permissions: Sequence[Permission]) -> list[DraftRule]:
    """`external_directory`, which holds on top of each tool's own permission."""
    *exceptions, fallback = _deciding(permissions, "external_directory")
    inside = OUTSIDE_PROJECT[1]
    rules = [
        DraftRule(
            "tools:*", each.action, {"path": paths if each.action == "allow" else [*paths, inside]}
        )
        for each in exceptions
        if (paths := _folders(each))
    ]
    if fallback.action != "allow":
        outside = {"path": list(OUTSIDE_PROJECT)}
        rules += [
            DraftRule("tools:bash", fallback.action, {"command": _FILE_COMMANDS, **outside}),
            DraftRule("tools:bash", "allow"),
            DraftRule("tools:*", fallback.action, outside),
        ]
    return rules


def _folders(permission: Permission) -> list[str]:
    # opencode matches these against the absolute `FOLDER/*`.
    pattern = re.sub(r"^(?=\*)", "/", permission.pattern)
    if permission.action != "allow":
        return wildcard_paths(re.sub(r"^/\*+/", "../", pattern), generous=True)
    matches = pattern.startswith(("/", "~", "$HOME")) and pattern.endswith("*")
    return wildcard_paths(pattern, generous=False) if matches else []


def _deciding(permissions: Sequence[Permission], name: str) -> list[Permission]:
    """Those that can decide, strongest first. The last of them matches every call."""
    deciding: dict[str, Permission] = {}
    fallback = Permission(name, "*", "ask")
    for each in (each for each in reversed(permissions) if each.covers(name)):
        if each.is_total:
            fallback = each
            break
        deciding.setdefault(each.pattern, each)
    # A pattern with a stray space matches nothing there. Mended, only a deny is sure to be safe.
    exceptions = [
        each
        for each in deciding.values()
        if each.pattern.strip() and (each.pattern == each.pattern.strip() or each.action == "deny")
    ]
    while exceptions and exceptions[-1].action == fallback.action:
        exceptions.pop()
    return [*exceptions, fallback]


def _exceptions(
    key: str, name: str, exceptions: Sequence[Permission], fallback: str
) -> list[DraftRule]:
    rules: list[DraftRule] = []
    for index, each in enumerate(exceptions):
        later = [*(other.action for other in exceptions[index + 1 :]), fallback]
        strictest = max(later, key=lambda action: STRICTNESS[Verdict(action)])
        hides_stricter = STRICTNESS[Verdict(strictest)] > STRICTNESS[Verdict(each.action)]
        if name in ("read", "edit", "list"):
            paths = _paths(each, hides_stricter=hides_stricter)
            rules += [DraftRule(key, each.action, {"path": paths})] if paths else []
        elif name == "bash":
            when = command_condition(_glob(each.pattern), each.action)
            # A match on the whole line would also settle its other commands.
            action = strictest if hides_stricter and "args" in when else each.action
            rules.append(DraftRule(key, action, when))
        elif name == "skill":
            rules += _skill_rules(each, first=not rules or rules[-1].action == "deny")
        elif name == "task":
            rules.append(DraftRule(f"agents:{identifier(each.pattern, keep='*?')}", each.action))
        else:
            rules.append(
                DraftRule(key, each.action, {"args": {_ARGUMENTS[name]: _glob(each.pattern)}})
            )
    return rules


def _paths(permission: Permission, *, hides_stricter: bool) -> list[str]:
    pattern = permission.pattern
    if not hides_stricter:
        return wildcard_paths(pattern, generous=permission.action != "allow")
    if pattern.startswith(("/", "~", "$HOME")) or pattern.endswith("/"):
        return []  # opencode matches the relative path of a file, so this never matches
    paths = wildcard_paths(pattern, generous=False)
    if pattern.endswith("*"):
        return paths
    # To gitignore, `*.md` is also all that lies in a folder `x.md`.
    return paths + [f"!{path}/*" if "/" in path else f"!**/{path}/*" for path in paths]


def _skill_rules(permission: Permission, *, first: bool) -> list[DraftRule]:
    # opencode knows a skill by its own name, and our key holds its folders too.
    name = _glob(permission.pattern)
    becomes_list = first and permission.action == "deny"
    nested = [] if becomes_list or name.startswith("*") else [f"*/{name}"]
    return [DraftRule(f"skills:{each}", permission.action) for each in (name, *nested)]


def _other_tools(permissions: Sequence[Permission], servers: Collection[str]) -> list[DraftRule]:
    """The rules for MCP tools and plugins' tools, which opencode asks with the pattern `*`."""
    rules: dict[str, DraftRule] = {}
    for each in reversed(permissions):
        own_run = each.name in (*PERMISSIONS.values(), *_NOT_TOOLS)
        if own_run or has_no_effect(each.name) or not fnmatchcase("*", _glob(each.pattern)):
            continue
        if set(each.name) == {"*"}:
            rules["*"] = DraftRule("*", each.action)
            break
        if each.name != each.name.strip() or not each.name:
            continue
        flat = flat_mcp_pattern(each.name, servers, dots=each.action != "allow")
        mcp = _NOT_SERVER_TOOLS.get(each.name, flat)
        for pattern in filter(None, (f"tools:{_glob(each.name)}", mcp)):
            rules.setdefault(pattern, DraftRule(pattern, each.action))
    return _without_idle(list(rules.values()))


def _without_idle(rules: Sequence[DraftRule]) -> list[DraftRule]:
    """Drop each rule whose calls would get the same verdict without it."""
    kept: list[DraftRule] = []
    for rule in reversed(rules):
        later = [other for other in kept if may_overlap(other.pattern, rule.pattern)]
        if is_literal(rule.pattern):
            later = later[:1]
        caught = any(is_literal(rule.pattern) or other.pattern == "*" for other in later)
        otherwise = {other.action for other in later} | (set() if caught else {"allow"})
        if otherwise != {rule.action}:
            kept.insert(0, rule)
    return kept


def _glob(pattern: str) -> str:
    return escape(pattern, keep="*?")
