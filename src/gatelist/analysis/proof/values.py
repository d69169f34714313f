"""The `args` condition as formulas. It restates `policy.values`."""

from bisect import bisect
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

from gatelist.analysis.proof.formulas import FALSE, TRUE, Formula, Formulas, Test, Text
from gatelist.analysis.proof.solver import Solution, Solver
from gatelist.analysis.proof.words import Glob
from gatelist.policy.patterns import Patterns
from gatelist.policy.values import ValueCondition

_FLAG_WORDS = (("true", "yes", "on"), ("false", "no", "off"))
_ANYTHING = [Glob("*")]
# What is not of one kind is of none after it.
_KINDS = ("one value", "list", "text", "number")


class Argument(NamedTuple):
    """What a call gives under exactly this name, or else under it in another letter case."""

    name: str
    recased: bool = False

    def text(self, role: str, *, many: bool = False) -> Text:
        return Text(f"{role} in another case" if self.recased else role, self.name, many)


class _Cut(NamedTuple):
    """Parts the numbers above `at` from the rest. Unless it is `strict`, `at` goes with them."""

    at: Decimal
    strict: bool

    def is_passed_by(self, number: Decimal) -> bool:
        return number > self.at or (number == self.at and not self.strict)


class Values:
    def __init__(self, solver: Solver, odd: list[Formula]) -> None:
        """What only a strange call makes true is added to `odd`."""
        self._solver, self._formulas, self._odd = solver, solver.formulas, odd
        self._cuts: dict[Argument, list[_Cut]] = {}
        self._strays: dict[Argument, dict[tuple[str, ...], Text]] = {}

    def test(self, condition: ValueCondition) -> Test:
        formulas, exact = self._formulas, Argument(condition.name)
        any_case = condition.restricts != bool(condition.absent)
        readings = [exact, exact._replace(recased=True)] if any_case else [exact]
        holds, fails = FALSE, FALSE
        for argument in readings:
            given, test = self._given(argument), self._of_value(argument, condition)
            holds = formulas.any_of(holds, formulas.all_of(given, test.holds))
            fails = formulas.any_of(fails, formulas.all_of(given, test.fails))
        return Test(-holds if condition.absent else holds, fails)

    def _given(self, argument: Argument) -> Formula:
        return (self._odd_flag if argument.recased else self._formulas.flag)("given", argument)

    def _wrong(self, argument: Argument, wanted: str) -> Formula:
        wider = _KINDS[: _KINDS.index(wanted) + 1]
        return self._formulas.any_of(*(self._odd_flag("not", argument, each) for each in wider))

    def _odd_flag(self, *name: object) -> Formula:
        self._odd.append(flag := self._formulas.flag(*name))
        return flag

    def _of_value(self, argument: Argument, condition: ValueCondition) -> Test:
        formulas, restricts = self._formulas, condition.restricts
        if condition.globs:
            holds = self._matches(argument, condition.globs, restricts, many=False)
            return Test(holds, self._wrong(argument, "text"))
        if condition.bounds:
            sides = (self._side(argument, *each) for each in condition.bounds.items())
            return Test(formulas.all_of(*sides), self._wrong(argument, "number"))
        if not (condition.any or condition.all):
            return Test(TRUE, self._wrong(argument, "one value"))
        tests = [TRUE if restricts or condition.any else -self._odd_flag("empty", argument)]
        if condition.any:
            tests.append(self._matches(argument, condition.any, restricts, many=True))
        if condition.all:
            tests.append(-self._has_a_stray(argument, condition.all.written))
        return Test(formulas.all_of(*tests), self._wrong(argument, "list"))

    def _matches(
        self, argument: Argument, patterns: Patterns, restricts: bool, *, many: bool
    ) -> Formula:
        """A restriction also reads the value as a number and as a flag."""
        formulas, globs = self._formulas, list(map(Glob, patterns.written))
        text = argument.text("argument", many=many)
        if not restricts:
            return formulas.matches(text, globs)
        self._odd.append(number := formulas.matches(argument.text("as a number", many=many), globs))
        flags = [
            self._odd_flag("flag", text, words)
            for words in _FLAG_WORDS
            if any(pattern.lower() in words for pattern in patterns.written)
        ]
        otherwise = formulas.all_of(
            formulas.matches(text, _ANYTHING), formulas.any_of(number, *flags)
        )
        return formulas.any_of(formulas.matches(text, globs), otherwise)

    def _side(self, argument: Argument, comparison: str, bound: Decimal) -> Formula:
        cut, cuts = _Cut(bound, comparison in ("gt", "le")), self._cuts.setdefault(argument, [])
        above = self._above(argument, cut)
        if cut not in cuts:
            place = bisect(cuts, cut)
            for lower in cuts[:place][-1:]:
                self._formulas.imply(above, self._above(argument, lower))
            for higher in cuts[place:][:1]:
                self._formulas.imply(self._above(argument, higher), above)
            cuts.insert(place, cut)
        return above if comparison in ("gt", "ge") else -above

    def _above(self, argument: Argument, cut: _Cut) -> Formula:
        return self._formulas.flag("above", argument, cut)

    def _has_a_stray(self, argument: Argument, patterns: tuple[str, ...]) -> Formula:
        """Each set of globs has a text that stands for an item outside it, if the list has one."""
        formulas, strays = self._formulas, self._strays.setdefault(argument, {})
        if patterns not in strays:
            strays[patterns] = argument.text(f"an item outside {patterns}")
            for other in list(strays)[:-1]:
                for one, two in ((patterns, other), (other, patterns)):
                    also_outside = _outside(formulas, strays[one], (*one, *two))
                    formulas.imply(also_outside, _outside(formulas, strays[two], two))
        return _outside(formulas, strays[patterns], patterns)

    def examples(
        self, argument: Argument, solution: Solution, readable: Callable[[Text], str]
    ) -> list[object]:
        """Values to try, the likeliest first. None leaves the argument out."""

        def holds(formula: Formula) -> bool:
            return self._solver.holds(formula, solution)

        def solved(*texts: Text) -> list[str]:
            found = [text for text in texts if text in solution.texts]
            return [*map(readable, found), *(solution.texts[text] for text in found)]

        texts = solved(argument.text("argument"))
        strays = solved(*self._strays.get(argument, {}).values())
        items = [each.replace("\0", "x") for each in solved(argument.text("argument", many=True))]
        numbers = solved(*(argument.text("as a number", many=many) for many in (False, True)))
        lists = [list(dict.fromkeys(each)) for each in (items[:1], strays, items + strays) if each]
        values: list[object] = [*texts, *self._numbers(argument, holds), *lists, *items, *strays]
        values += [*(f"0{each}" for each in numbers or texts), "1", "x", []]
        if holds(self._odd_flag("empty", argument)):
            values.insert(0, [])
        for kind, misfit in (("number", "x"), ("text", lists[0] if lists else ["x"]), ("list", {})):
            if holds(self._wrong(argument, kind)):
                values.insert(0, misfit)
        return [*values, None] if holds(self._given(argument)) else [None, *values]

    def _numbers(self, argument: Argument, holds: Callable[[Formula], bool]) -> Iterator[object]:
        """Those that lie where the solution says."""
        cuts = self._cuts.get(argument, [])
        passed = sum(holds(self._above(argument, cut)) for cut in cuts)
        near = [cut.at for cut in cuts[max(passed - 1, 0) : passed + 1]]
        middle = [sum(near, Decimal()) / 2] if near else []
        for number in (*(at + step for at in near for step in (0, 1, -1)), *middle):
            if sum(cut.is_passed_by(number) for cut in cuts) == passed:
                yield _as_json(number)


def _outside(formulas: Formulas, text: Text, patterns: tuple[str, ...]) -> Formula:
    given = formulas.matches(text, _ANYTHING)
    return formulas.all_of(given, -formulas.matches(text, map(Glob, patterns)))


def _as_json(number: Decimal) -> object:
    """Text, for a number that JSON would round."""
    if number == number.to_integral_value() and abs(number) < 2**53:
        return int(number)
    return float(number) if Decimal(str(float(number))) == number else str(number)
