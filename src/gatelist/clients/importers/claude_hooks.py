"""Claude Code's tool hooks."""

import re
import shlex

from gatelist.clients.importers.claude_rules import tool_patterns
from gatelist.clients.importers.draft import Draft
from gatelist.clients.importers.globs import from_regex
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import DraftProfile, DraftRule
from gatelist.clients.importers.variables import Scrubber

_EVENTS = {"PreToolUse": "before_tool", "PostToolUse": "after_tool"}
_MAX_TIMEOUT = 600
_NO_CONDITION = (
    "the condition 'if: {}' is left out, so the hook meets every call of its tools. "
    "Test the call in its command, or write a rule."
)


def add_hooks(draft: Draft, profile: DraftProfile, hooks: Node) -> None:
    draft.note_unread(hooks, _EVENTS)
    for theirs, event in _EVENTS.items():
        for group in hooks.get(theirs).entries():
            # In the oldest form, a group is its own one handler.
            for handler in group.get("hooks").entries() if "hooks" in group.fields() else [group]:
                if not is_our_hook(handler):
                    _add(draft, profile, event, _patterns(draft, group.get("matcher")), handler)
                    for condition in (*group.each("if"), *handler.each("if")):
                        draft.note(condition, _NO_CONDITION.format(condition.text()))


def is_our_hook(handler: Node) -> bool:
    line = " ".join([handler.get("command").text(), *handler.get("args").texts()])
    return bool(re.search(r"\bgatelist\b.* hook\b", line))


def _add(
    draft: Draft, profile: DraftProfile, event: str, patterns: list[str], handler: Node
) -> None:
    kind = handler.get("type").text("command")
    command = handler.get("command").text()
    if handler.get("async").flag(False):
        draft.note(handler, "a background hook cannot refuse a call, so it is left out.")
    elif kind == "command" and command:
        if handler.get("args").present:
            command = shlex.join([command, *handler.get("args").texts()])
        # Our hooks start in the project's root. Spelt so, the script is protected from edits.
        command = re.sub(r"(\$\{?)CLAUDE_PROJECT_DIR\b", r"\1PWD", command)
        command = Scrubber(draft, "hook").hide_inside(command, handler)
        timeout = handler.get("timeout").number()
        for pattern in patterns:
            hook = {"command": command, "pattern": pattern}
            limit = {"timeout": round(timeout)} if 1 <= timeout <= _MAX_TIMEOUT else {}
            profile.hooks.setdefault(event, []).append(hook | limit)
        draft.note(handler, "this hook's command is carried over, and will be run. Check it.")
        draft.note_unread(handler, ("type", "command", "args", "timeout", "async", "if"))
    elif event == "before_tool":
        draft.note(handler, f"a hook of type '{kind}' cannot be run, so its tools ask instead.")
        for pattern in patterns:
            profile.restrict(DraftRule(pattern, "ask"))
    else:
        draft.note(handler, f"a hook of type '{kind}' cannot be run, so it is left out.")


def _patterns(draft: Draft, matcher: Node) -> list[str]:
    text = re.sub(r"^(\w+)\(.*\)$", r"\1", matcher.text().strip())
    if text in ("", "*", ".*"):
        return ["*"]
    if re.fullmatch(r"[\w|, -]+", text):
        names: list[str] | None = re.findall(r"[\w-]+", text)
    else:
        names = _unanchored(text)
    if names is None:
        draft.note(matcher, f"the matcher '{text}' is no glob, so the hook sees every call.")
        return ["*"]
    # Codex keeps its hooks in this format too.
    if "apply_patch" in text:
        names += ["Edit", "Write"]
    patterns = (tool_patterns(name, draft.servers, generous=True) for name in names)
    return list(dict.fromkeys(pattern for each in patterns for pattern in each))


def _unanchored(regex: str) -> list[str] | None:
    globs = from_regex(regex)
    if globs is None or any("?" in glob.replace("?*", "") for glob in globs):
        return None
    start, end = ("" if mark in regex else "*" for mark in "^$")
    whole = (("" if glob.startswith("mcp__") else start) + glob + end for glob in globs)
    return [re.sub(r"\??\*+", "*", glob) for glob in whole]
