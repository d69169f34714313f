"""Finds texts and flags that make a formula true.

It takes the shortest texts that fit what is assumed so far. If a clause is false for those, it
assumes each way of making that clause true in turn.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gatelist.analysis.proof.formulas import FALSE, TRUE, Formula, Formulas, Text
from gatelist.analysis.proof.words import Budget, OutOfWork, bits

# A unit is about a microsecond. Every question may use the first; hard ones share the second.
WORK_FOR_EACH = 50_000
WORK_IN_RESERVE = 3_000_000


class Solution(NamedTuple):
    atoms: int  # those that are true
    texts: Mapping[Text, str]


class _Branch(NamedTuple):
    goal: Formula
    true: int
    false: int


class Solver:
    def __init__(self) -> None:
        self.formulas = Formulas()
        self._reserve = WORK_IN_RESERVE
        self._budget = Budget(0)
        self._solved: dict[Formula, Solution | None] = {FALSE: None}
        self._too_hard: set[Formula] = set()

    def solve(self, goal: Formula) -> Solution | None:
        """None if nothing makes the goal true. Raises OutOfWork where that is too hard to tell."""
        if goal in self._too_hard:
            raise OutOfWork
        if goal not in self._solved:
            self._budget = Budget(WORK_FOR_EACH + self._reserve)
            try:
                self._solved[goal] = self._search(goal)
            except OutOfWork:
                self._too_hard.add(goal)
                raise
            finally:
                self._reserve = max(0, min(self._reserve, self._budget.left))
        return self._solved[goal]

    def impossible(self, goal: Formula) -> bool:
        """True only if that is proved."""
        try:
            return self.solve(goal) is None
        except OutOfWork:
            return False

    def given(self, goal: Formula, true: int, false: int) -> Formula:
        """What is left of the goal once these atoms are known."""
        return self._reduce(goal, true, false, {})

    def holds(self, formula: Formula, solution: Solution) -> bool:
        return self._holds(formula, solution.atoms, {})

    def _search(self, goal: Formula) -> Solution | None:
        pending: list[Iterator[_Branch]] = [iter([_Branch(goal, 0, 0)])]
        while pending:
            branch = next(pending[-1], None)
            if branch is None:
                pending.pop()
                continue
            settled = self._settle(branch)
            guess = settled and self._shortest(settled)
            if not (settled and guess):
                continue
            known: dict[Formula, bool] = {}
            clauses = self._conjuncts(settled.goal)[1]
            unmet = [each for each in clauses if not self._holds(each, guess.atoms, known)]
            if not unmet:
                return guess
            pending.append(self._ways(min(unmet, key=self._width), settled))
        return None

    def _conjuncts(self, goal: Formula) -> tuple[int, list[Formula]]:
        """The atoms that the goal needs false, and the clauses that it needs true."""
        if goal > 0:
            return 0, [goal]
        atoms, parts = self.formulas.clauses[-goal]
        return atoms, [-part for part in parts]

    def _settle(self, branch: _Branch) -> _Branch | None:
        """Draws every conclusion that needs no choice. None on a contradiction."""
        goal, true, false = branch
        formulas = self.formulas
        while goal != FALSE:
            refused, clauses = self._conjuncts(goal)
            false |= refused
            units = [each for each in clauses if self._width(each) == 1]
            for unit in units:
                true |= formulas.clauses[unit].atoms
            if true & false:
                return None
            # Each clause may be taken as true wherever it occurs inside another.
            known = dict.fromkeys(clauses, TRUE)
            reduced = [self._reduce_clause(each, true, false, known) for each in clauses]
            self._budget.spend(20 + 4 * len(known))
            before, goal = goal, formulas.all_of(*reduced)
            if goal == before:
                return _Branch(goal, true, false)
        return None

    def _reduce(
        self, formula: Formula, true: int, false: int, known: dict[Formula, Formula]
    ) -> Formula:
        number = abs(formula)
        if number not in known:
            known[number] = self._reduce_clause(number, true, false, known)
        return known[number] if formula > 0 else -known[number]

    def _reduce_clause(
        self, clause: Formula, true: int, false: int, known: dict[Formula, Formula]
    ) -> Formula:
        atoms, parts = self.formulas.clauses[clause]
        if atoms & true:
            return TRUE
        reduced = []
        for part in parts:
            reduced.append(self._reduce(part, true, false, known))
            if reduced[-1] == TRUE:
                return TRUE
        if not atoms & false and tuple(reduced) == parts:
            return clause
        return self.formulas.clause(atoms & ~false, reduced)

    def _holds(self, formula: Formula, true: int, known: dict[Formula, bool]) -> bool:
        number = abs(formula)
        if number not in known:
            atoms, parts = self.formulas.clauses[number]
            known[number] = bool(atoms & true) or any(
                self._holds(part, true, known) for part in parts
            )
        return known[number] == (formula > 0)

    def _shortest(self, branch: _Branch) -> Solution | None:
        atoms, texts = branch.true, {}
        for text, mask in self.formulas.texts.items():
            if not (wanted := branch.true & mask):
                continue
            for each in [1 << number for number in bits(wanted)] if text.many else [wanted]:
                found = self.formulas.words(text).find(each, branch.false & mask, self._budget)
                if found is None:
                    return None
                texts[text], matched = found
                atoms |= matched
        return Solution(atoms, texts)

    def _width(self, clause: Formula) -> int:
        atoms, parts = self.formulas.clauses[clause]
        return atoms.bit_count() + len(parts)

    def _ways(self, clause: Formula, branch: _Branch) -> Iterator[_Branch]:
        """Each way excludes those before it, which have failed."""
        goal, true, false = branch
        atoms, parts = self.formulas.clauses[clause]
        for number in bits(atoms):
            yield _Branch(goal, true | 1 << number, false)
            false |= 1 << number
        for part in parts:
            yield _Branch(self.formulas.all_of(goal, part), true, false)
            goal = self.formulas.all_of(goal, -part)
