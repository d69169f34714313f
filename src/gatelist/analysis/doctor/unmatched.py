"""Patterns that match nothing, each with the entry that was likely meant."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import filter as matching
from itertools import groupby
from typing import NamedTuple

from gatelist.analysis.doctor.names import KnownNames
from gatelist.analysis.findings import Finding, Level, grouped
from gatelist.mcp.pool import Pool
from gatelist.policy.errors import nearest
from gatelist.policy.limits import limits_of
from gatelist.policy.patterns import is_literal, literal_prefix, matches_everything
from gatelist.policy.profile import Profile
from gatelist.project import Project
from gatelist.tools.native import TOOLS


class _Scope:
    """The names that one list can match, and the starts of those that cannot be known now."""

    def __init__(self, names: Iterable[str], unseen: Iterable[str] = ()) -> None:
        self.names = frozenset(names)
        self._unseen = tuple(unseen)

    def has(self, pattern: str, *, exact: bool = False) -> bool:
        literal = literal_prefix(pattern)
        if pattern in self.names or (
            literal.startswith(self._unseen) and (literal == pattern or not exact)
        ):
            return True
        if exact or is_literal(pattern):
            return False
        return (
            matches_everything(pattern)
            or any(start.startswith(literal) for start in self._unseen)
            or bool(matching(self.names, pattern))
        )


class _ListEntry(NamedTuple):
    pattern: str
    block: str
    list_name: str
    source: str


class _Miss(NamedTuple):
    finding: Finding
    hint: str


def check_patterns(project: Project, pool: Pool | None) -> Iterator[Finding]:
    by_hint: dict[str, list[Finding]] = {}
    for finding, hint in _misses(project, pool):
        by_hint.setdefault(hint, []).append(finding)
    return (finding for alike in by_hint.values() for finding in grouped(alike))


def check_tests(project: Project, pool: Pool | None) -> Iterator[Finding]:
    """A test of a misspelt key or argument may pass, and then proves nothing."""
    tests = project.config.data.get("tests", ())
    if not tests:
        return
    checker = _Checker(project, KnownNames(project, pool))
    for index, test in enumerate(tests):
        source = project.config.document.source("tests", index, "key")
        yield from checker.check_tested(test["key"], source)
        tool = TOOLS.get(test["key"].removeprefix("tools:"))
        known = tool.schema["properties"] if tool else ()
        for name in test.get("args", ()):
            if name.lower() not in known and (meant := nearest(name, known)):
                message = f"{test['key']} has no argument '{name}'. Did you mean '{meant}'?"
                yield Finding("warning", message, source)


def _misses(project: Project, pool: Pool | None) -> Iterator[_Miss]:
    checker = _Checker(project, KnownNames(project, pool))
    for profile in project.config.written:
        yield from checker.check_lists(profile)
        yield from checker.check_rules(profile)
    for name, patterns in project.config.data.get("toolsets", {}).items():
        for index, pattern in enumerate(patterns):
            source = project.config.source("toolsets", name, index)
            yield from checker.check(_ListEntry(pattern, "tools", "toolset", source))


class _Checker:
    def __init__(self, project: Project, names: KnownNames) -> None:
        self._names = names

        def entries(block: str) -> list[str]:
            return [
                each.entry for each in names.things if each.block == block and "*" not in each.entry
            ]

        skills = list(project.skills)
        # With none of its own, a policy speaks of what the clients have, which is not known here.
        self._absent = [
            block for block, has in (("skills", skills), ("mcp", names.servers)) if not has
        ]
        short = [name for skill in skills for name in (skill.name, skill.name.rpartition("/")[2])]
        aliases = [f"{server}__{name}" for server, name in names.tools]
        # Resources need not be listed, and neither need the skills that a server serves.
        open_ended = [f"{name}/resources/" for name in names.servers]
        open_ended += [f"{name}/" for name in names.unseen]
        items = [*entries("mcp"), *(f"{name}/" for name in names.servers)]
        self._scopes = {
            "tools": _Scope(entries("tools") + aliases, (f"{name}__" for name in names.unseen)),
            "mcp": _Scope((item for item in items if "/" in item), open_ended),
            "servers": _Scope(names.servers),
            "skills": _Scope(short),
            "skills.disabled": _Scope(short + [skill.declared_name for skill in skills]),
            "skills.categories": _Scope(skill.category for skill in skills if skill.category),
            "agents": _Scope(entries("agents")),
            "plugins": _Scope(entries("plugins")),
            "rules": _Scope(
                [each.key for each in names.things if "*" not in each.key]
                + [f"mcp:{name}/" for name in names.servers],
                (f"mcp:{start}" for start in open_ended),
            ),
        }

    def check_lists(self, profile: Profile) -> Iterator[_Miss]:
        for block in ("tools", "skills", "mcp", "agents", "plugins"):
            for name in ("disabled", "allowed", "enabled", "categories", "independent"):
                patterns: Sequence[str] = profile.data[block].get(name, ())
                for index, pattern in enumerate(patterns):
                    yield from self.check(
                        _ListEntry(pattern, block, name, profile.locate(block, name, index))
                    )

    def check(self, entry: _ListEntry) -> Iterator[_Miss]:
        pattern, block, list_name, source = entry
        where = f"{block}.{list_name}"
        scope = self._scopes.get(where) or self._scopes[block]
        if block == "mcp" and "/" not in pattern:
            scope = self._scopes["servers"]
        if scope.has(pattern, exact=list_name == "enabled"):
            return
        thing, sure = self._names.meant_by(pattern, block)
        if list_name == "categories":
            close, sure = nearest(pattern, scope.names), False
            hint = f" Did you mean '{close}'?" if close else ""
        elif list_name == "enabled" and not is_literal(pattern):
            hint = " tools.enabled takes exact names; patterns go in tools.allowed."
        elif thing is None:
            hint = ""
        elif thing.block == block:
            hint = f" Did you mean '{thing.entry}'?"
        else:
            other = "disabled" if list_name == "disabled" else "allowed"
            hint = f" Did you mean '{thing.entry}' in {thing.block}.{other}?"
        level = self._level(block, hint, misses_a_deny=sure and list_name == "disabled")
        yield _Miss(Finding(level, f"'{pattern}' in {where} matches nothing.{hint}", source), hint)

    def check_tested(self, key: str, source: str) -> Iterator[Finding]:
        if self._scopes["rules"].has(key, exact=True):
            return
        block, _, name = key.partition(":")
        thing, _ = self._names.meant_by(name, block)
        if block == "mcp" and not thing:
            server, _, item = name.partition("/")
            meant = nearest(server, self._names.servers)
            hint = f" Did you mean 'mcp:{meant}/{item}'?" if meant and meant != server else ""
        else:
            hint = f" Did you mean '{thing.key}'?" if thing and thing.key else ""
        # A program that uses the library has tools of its own, which are not known here.
        if hint or block != "tools":
            yield Finding("warning", f"the test's key '{key}' names nothing known.{hint}", source)

    def check_rules(self, profile: Profile) -> Iterator[_Miss]:
        patterns = [(rule.pattern, rule.restricts, rule.source) for rule in profile.rules]
        patterns += [
            (hook.pattern, True, hook.source) for each in profile.hooks.values() for hook in each
        ]
        patterns += [(each.rule.pattern, True, each.rule.source) for each in limits_of(profile)]
        # An importer writes a name that it cannot place in each way that it could be meant.
        for (_, restricts), run in groupby(patterns, lambda each: (_bare(each[0]), each[1])):
            spellings = {pattern: source for pattern, _, source in run}
            if any(map(self._matches, spellings)):
                continue
            pattern, source = next(iter(spellings.items()))
            block, _, name = pattern.partition(":")
            thing, sure = self._names.meant_by(name, block)
            hint = f" Did you mean '{thing.key}'?" if thing and thing.key else ""
            blocks = (each.partition(":")[0] for each in spellings)
            block = next((each for each in blocks if each in self._absent), block)
            level = self._level(block, hint, misses_a_deny=sure and restricts)
            message = f"the pattern '{pattern}' matches nothing.{hint}"
            yield _Miss(Finding(level, message, source), hint)

    def _matches(self, pattern: str) -> bool:
        return self._scopes["rules"].has(pattern) or matches_everything(pattern.partition(":")[2])

    def _level(self, block: str, hint: str, *, misses_a_deny: bool) -> Level:
        """A deny that plainly misses its mark leaves open what its writer believes closed."""
        if misses_a_deny:
            return "error"
        return "info" if block in self._absent and not hint else "warning"


def _bare(pattern: str) -> str:
    """`skills:*/a` as `a`, and `mcp:a[_/.]b` as `a_b`."""
    return re.sub(r"\[[_/.]+\]", "_", pattern.partition(":")[2].removeprefix("*/"))
