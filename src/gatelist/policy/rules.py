"""A rule and its conditions."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from gatelist.policy.arguments import normal_host
from gatelist.policy.call import Call, Subject
from gatelist.policy.checkouts import checkouts_holding
from gatelist.policy.decision import Verdict
from gatelist.policy.keys import EDIT_KEYS
from gatelist.policy.paths import PathPatterns, absolute, normalise
from gatelist.policy.patterns import Patterns, matches_everything
from gatelist.policy.surroundings import Surroundings
from gatelist.policy.values import ValueCondition

_OUTCOMES = {Verdict.ALLOW: "allowed", Verdict.ASK: "held for approval", Verdict.DENY: "denied"}


class Rule:
    """Its path patterns start at each of `roots`, or with none at the project's root."""

    def __init__(self, written: Mapping[str, Any], source: str, roots: Sequence[str] = ()) -> None:
        when = written.get("when", {})
        self.pattern: str = written["pattern"]
        self.when: Mapping[str, Any] = when
        self.action = Verdict(written["action"])
        self.source = source
        self.roots = roots
        self.restricts = self.action is not Verdict.ALLOW
        self.commands: tuple[str, ...] = tuple(when.get("command", ()))
        self.paths = (
            PathPatterns(when["path"], restricts=self.restricts) if "path" in when else None
        )
        self.hosts = Patterns(map(host_pattern, when["host"])) if "host" in when else None
        self.args = {
            name: ValueCondition(name, tests, restricts=self.restricts)
            for name, tests in sorted(when.get("args", {}).items())
        }
        self.conditional = bool(self.commands or self.paths or self.hosts or self.args)
        self.reason: str = (
            written.get("reason") or f"{_OUTCOMES[self.action]} by the rule on {self}"
        )

    def __str__(self) -> str:
        described = [str(self.args[name]) for name in self.when.get("args", ())]
        described += [
            f"{name} {' or '.join(map(repr, globs))}"
            for name, globs in self.when.items()
            if name != "args"
        ]
        return self.pattern + (f" with {' and '.join(described)}" if described else "")

    @property
    def catches_every_command(self) -> bool:
        by_command = not self.commands or any(map(matches_everything, self.commands))
        return by_command and self.paths is None

    def holds(self, call: Call, subject: Subject) -> bool:
        """Raises Unreadable if that depends on an argument of the wrong type."""
        return self.holds_but_for_command(call, subject) and self._command_holds(call, subject)

    def holds_but_for_command(self, call: Call, subject: Subject) -> bool:
        return self.holds_for_host_and_args(call, subject) and self._path_holds(call, subject)

    def holds_for_host_and_args(self, call: Call, subject: Subject) -> bool:
        if self.args and self not in call.findings:
            call.findings[self] = all(each.holds(call.arguments) for each in self.args.values())
        if self.args and not call.findings[self]:
            return False
        if self.hosts is None:
            return True
        call.require_readable_hosts()
        return subject.host is not None and self.hosts.first(subject.host) is not None

    def _path_holds(self, call: Call, subject: Subject) -> bool:
        if self.paths is None:
            return True
        call.require_readable_paths()
        return subject.path is not None and self.covers(subject.path, call.around)

    def covers(self, path: str, around: Surroundings) -> bool:
        """Whether the path condition holds for an absolute path."""
        if self.paths is None:
            return False
        roots = [around.root]
        if self.roots:
            roots = checkouts_holding(path, self.roots, around.root)
            if not roots or any(each.startswith("..") for each in self.paths.written):
                roots += [each for each in self.roots if each in (self.roots[0], around.root)]
        return any(self.paths.match(path, root, around.files) for root in roots)

    def starts(self, around: Surroundings) -> list[str]:
        """The literal part of each path pattern, as an absolute path."""
        roots = dict.fromkeys([*self.roots, around.root]) if self.paths else {}
        return [
            path for root in roots if self.paths for path in self.paths.starts(root, around.files)
        ]

    def touches(self, typed: str, around: Surroundings) -> bool:
        """Whether the path condition may hold for a file or a folder, or for something in it."""
        path = normalise(absolute(typed, around.root, around.files))
        return self.covers(path, around) or around.files.is_dir(path)

    def _command_holds(self, call: Call, subject: Subject) -> bool:
        if not self.commands:
            return True
        call.require_readable_command()
        if subject.command is None:
            return False
        from gatelist.policy.shell import matches

        as_written = not self.restricts
        command, key = subject.command, (self, "matches", subject.command.written)
        if key not in call.findings:
            found = (matches(command, glob, as_written=as_written) for glob in self.commands)
            call.findings[key] = any(found)
        return call.findings[key]

    def could_hold(self, call: Call, subject: Subject) -> bool:
        """Whether the command's computed words could make this rule restrict it."""
        if not (self.restricts and self.commands and subject.command):
            return False
        from gatelist.policy.shell import could_complete

        command, key = subject.command, (self, "could match", subject.command.written)
        if key not in call.findings:
            call.findings[key] = any(could_complete(command, glob) for glob in self.commands)
        return call.findings[key] and self.holds_for_host_and_args(call, subject)


def by_path_alone(rules: Iterable[Rule], key: str) -> list[Rule]:
    """Of one tool's rules, those that say which files are closed, whoever opens them.

    A catch-all counts after an allow on a path, which makes a list of the open ones. By itself it
    takes the tool away and says nothing of files, unless it denies changes and spares the shell.
    """
    found: list[Rule] = []
    for rule in rules:
        if not rule.conditional:
            lists_open = any(not each.restricts for each in found)
            return [*found, rule] if lists_open or _forbids_changes(rule, key) else found
        if rule.when.keys() == {"path"}:
            found.append(rule)
    return found


def _forbids_changes(rule: Rule, key: str) -> bool:
    spares_shell = Patterns([rule.pattern]).first("tools:bash") is None
    return rule.action is Verdict.DENY and key in EDIT_KEYS and spares_shell


def host_pattern(pattern: str) -> str:
    # A pattern such as 10.*.1 is no address, and stays as it is.
    with suppress(ValueError):
        return normal_host(pattern)
    return pattern.lower()
