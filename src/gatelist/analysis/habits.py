"""Rules on shell commands and paths that cover what an agent did, as a person would write them."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gatelist.policy.call import Call
from gatelist.policy.paths import within
from gatelist.policy.patterns import escape
from gatelist.policy.shell.effects import changes_files
from gatelist.policy.shell.programs import find_program

Rules = list[dict[str, Any]]

# With more distinct lines than this, a program that changes files is allowed as a whole.
_MAX_EXACT = 3
# After these, one more word says what is done.
_GROUPS = ("run", "exec", "compose", "pr", "issue", "repo", "release", "mod", "pip", "tool", "-m")
_WORD = re.compile(r"[\w./:@+-]+")


def command_rules(calls: Iterable[Call]) -> Rules:
    """A line that cannot be read matches no allow rule, so with one the rest is asked about."""
    calls = [call for call in calls if call.item.key == "tools:bash"]
    groups: dict[str, set[str]] = {}
    for command in (each for call in calls for each in call.commands if each.written):
        text = min((command.written, *command.unprefixed), key=len)
        groups.setdefault(_pattern(text), set()).add(text)
    patterns: list[str] = []
    for pattern, lines in sorted(groups.items()):
        is_risky = changes_files(pattern.split()[0]) and not pattern.startswith(("mkdir", "touch"))
        patterns += (
            map(escape, sorted(lines)) if is_risky and len(lines) <= _MAX_EXACT else [pattern]
        )
    rest = "ask" if any(call.unreadable for call in calls) else "deny"
    return _only(["tools:bash"], "command", patterns, rest)


def _pattern(text: str) -> str:
    words = text.split(" ")
    program, rest = find_program(words[0]), words[1:]
    is_interpreter = "code" in {each.role for each in program.options.values()} or words[
        0
    ].endswith("sh")
    if not _WORD.fullmatch(words[0]) or program.wraps:
        return escape(text)
    if not (program.has_subcommands or is_interpreter or program.name == "make") or not rest:
        return f"{escape(words[0])} *" if rest or not is_interpreter else escape(text)
    kept = rest[: 2 if rest[0] in _GROUPS else 1]
    if not all(_WORD.fullmatch(word) and (word[0] != "-" or word == "-m") for word in kept):
        return escape(text)
    return escape(" ".join([words[0], *kept])) + "*"


def reading_rules(calls: Sequence[Call]) -> Rules:
    if not any(call.item.key == "tools:read" for call in calls):
        return []
    # A skill's files meet the rules of `read` too.
    reads = (call for call in calls if call.item.key.startswith(("tools:read", "skills:")))
    return _on_paths(["tools:read"], ((call, path) for call in reads for path in call.paths))


def writing_rules(calls: Sequence[Call]) -> Rules:
    """A redirection, and what a program changes, meet these too."""
    keys = ["tools:write", "tools:edit"]
    if not any(call.item.key in keys for call in calls):
        return []
    written = ((c, p) for c in calls for p in (c.paths if c.item.key in keys else c.changed))
    return _on_paths(keys, written)


def _on_paths(keys: Sequence[str], used: Iterable[tuple[Call, str]]) -> Rules:
    patterns = {each for call, path in used for each in _folders(call, path)}
    return [] if "/" in patterns else _only(keys, "path", sorted(patterns), "deny")


def _folders(call: Call, path: str) -> Iterator[str]:
    """In the project, a file's top folder. Elsewhere, its own."""
    files = call.around.files
    for spelling in call.spellings(path):
        if (inside := within(spelling, call.around.root)) is not None:
            top, slash, _ = inside.partition("/")
            yield f"{_literal(top)}/**" if slash else f"/{_literal(top)}"
        elif (inside := within(posixpath.dirname(spelling), files.home)) is not None:
            yield (
                f"~/{_literal(inside)}/**"
                if inside
                else f"~/{_literal(posixpath.basename(spelling))}"
            )
        else:
            yield f"/{_literal(posixpath.dirname(spelling).rstrip('/') or spelling)}/**"


def _literal(path: str) -> str:
    return re.sub(r"[\\*?\[\]!#]", r"\\\g<0>", path)


def _only(keys: Sequence[str], condition: str, patterns: Sequence[str], rest: str) -> Rules:
    rules: Rules = []
    for key in keys if patterns else ():
        rules.append({"pattern": key, "when": {condition: list(patterns)}, "action": "allow"})
        rules.append({"pattern": key, "action": rest})
    return rules
