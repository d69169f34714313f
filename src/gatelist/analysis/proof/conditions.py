"""A rule's `when` as formulas about one subject of a call: one command, one path and one host.

It restates `policy.rules`. The formulas admit every real call and some impossible ones, so what
has no solution cannot happen, and a solution is only a guess until it is replayed.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from gatelist.analysis.proof.formulas import FALSE, TRUE, Formula, Test, Text
from gatelist.analysis.proof.paths import KnownLinks, Paths, is_broken
from gatelist.analysis.proof.solver import Solver
from gatelist.analysis.proof.values import Values
from gatelist.analysis.proof.words import Glob
from gatelist.policy.rules import Rule
from gatelist.policy.shell.matching import can_be_completed

COMMAND = Text("command")  # as written; empty for the input of a whole block
HOST = Text("host")
UNPREFIXED = Text("unprefixed", many=True)  # less the variables that allow rules see past
SPELLINGS = Text("spellings", many=True)
COMPLETIONS = Text("completions", many=True)


class When(NamedTuple):
    whole: Test
    host_and_args: Test
    could_hold: Formula  # a computed word could complete the command


class Conditions:
    def __init__(self, solver: Solver) -> None:
        self._formulas = formulas = solver.formulas
        self._odd: list[Formula] = []
        self.unreadable_line = self._odd_flag("unreadable line")
        # The `write` that `> $x` amounts to is in doubt as well, but it has no line of its own.
        self.computed_write = self._odd_flag("computed write")
        self._paths = Paths(formulas, self._odd_flag)
        self.values = Values(solver, self._odd)

    def unusual(self) -> Formula:
        """Whether the call is disguised, computed, or has an argument of the wrong type."""
        texts = self._formulas.texts
        disguised = texts.get(UNPREFIXED, 0) | texts.get(SPELLINGS, 0) | texts.get(COMPLETIONS, 0)
        return self._formulas.clause(disguised, self._odd)

    def wrong_type(self, text: Text | str) -> Formula:
        """`text` is what a condition reads, or "path"."""
        return self._odd_flag("wrong type", text)

    def of(self, rule: Rule, links: KnownLinks | None = None) -> When:
        """With no `links`, any folder may be a link to anywhere."""
        test = Test(TRUE, FALSE)
        for condition in rule.args.values():
            test = self._then(test, self.values.test(condition))
        if rule.hosts:
            test = self._then(test, self._reading(HOST, rule.hosts.written))
        early, could_hold = test, FALSE
        if rule.paths:
            test = self._then(test, self._path(rule.paths.readings, rule.restricts, links))
        if rule.commands:
            test = self._then(test, self._commands(rule))
        if rule.commands and rule.restricts:
            globs = [Glob(each) for each in _command_globs(rule) if can_be_completed(each)]
            completed = self._formulas.matches(COMPLETIONS, globs)
            could_hold = self._formulas.all_of(completed, early.holds, -test.holds)
        return When(test, early, could_hold)

    def _then(self, first: Test, second: Test) -> Test:
        formulas = self._formulas
        fails = formulas.any_of(first.fails, formulas.all_of(first.holds, second.fails))
        return Test(formulas.all_of(first.holds, second.holds), fails)

    def _reading(self, text: Text, patterns: Iterable[str]) -> Test:
        return Test(self._formulas.matches(text, map(Glob, patterns)), self.wrong_type(text))

    def _commands(self, rule: Rule) -> Test:
        formulas, globs = self._formulas, list(map(Glob, _command_globs(rule)))
        ways = [formulas.matches(COMMAND, globs)]
        ways.append(formulas.matches(UNPREFIXED, globs))
        if rule.restricts:
            ways.append(formulas.matches(SPELLINGS, globs))
        return Test(formulas.any_of(*ways), self.wrong_type(COMMAND))

    def _path(self, patterns: Sequence[str], restricts: bool, links: KnownLinks | None) -> Test:
        fails = self.wrong_type("path")
        if any(is_broken(pattern.removeprefix("!")) for pattern in patterns):
            broken = self._odd_flag("broken", tuple(patterns), restricts)
            fails = self._formulas.any_of(fails, broken)
        return Test(self._paths.match(patterns, restricts, links), fails)

    def _odd_flag(self, *name: Hashable) -> Formula:
        self._odd.append(flag := self._formulas.flag(*name))
        return flag


def _command_globs(rule: Rule) -> list[str]:
    bare = [pattern[:-2] for pattern in rule.commands if pattern.endswith(" *")]
    return [*rule.commands, *bare]
