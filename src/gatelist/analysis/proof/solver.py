"""Finds texts and flags that make a formula true.

It takes the shortest texts that fit what is assumed so far. If a clause is false for those, it
assumes each way of making that clause true in turn.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gatelist.analysis.proof.formulas import FALSE, TRUE, Formula, Formulas, Text
from gatelist.analysis.proof.words import Budget, OutOfWork, bits

# Every question may use the first. Hard ones share the second, which is a few seconds' work.
WORK_FOR_EACH = 50_000
WORK_IN_RESERVE = 8_000_000
_WIDE = 8  # choosing among more ways than this, within another choice, is worth a look ahead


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
        self._looked_ahead: dict[_Branch, tuple[int, int]] = {}

    def solve(self, goal: Formula) -> Solution | None:
        """None if nothing makes the goal true. Raises OutOfWork where that is too hard to tell."""
        goal = self.formulas.all_of(goal, *self.formulas.facts)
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
        root = self._settle(_Branch(goal, 0, 0))
        if root is None:
            return None
        pending: list[Iterator[_Branch]] = [iter([root])]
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
            clause = min(unmet, key=self._width)
            # Rivals cost a walk through every glob, which only a large goal repays.
            is_large = len(clauses) + self._width(clause) > _WIDE
            goal = self.given(settled.goal, 0, self._rivals(settled.true) if is_large else 0)
            if goal == settled.goal:
                pending.append(self._ways(clause, settled, root))
            else:
                pending.append(iter([settled._replace(goal=goal)]))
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

    def _ways(self, clause: Formula, branch: _Branch, root: _Branch) -> Iterator[_Branch]:
        """Each way excludes those before it, which have failed."""
        goal, true, false = branch
        atoms, parts = self.formulas.clauses[clause]
        if branch != root and atoms.bit_count() > _WIDE:
            # Otherwise two long lists would be tried pair by pair.
            hopeless = self._hopeless(atoms, root)
            atoms, false = atoms & ~hopeless, false | hopeless
        for number in bits(atoms):
            yield _Branch(goal, true | 1 << number, false)
            false |= 1 << number
        for part in parts:
            yield _Branch(self.formulas.all_of(goal, part), true, false)
            goal = self.formulas.all_of(goal, -part)

    def _hopeless(self, atoms: int, root: _Branch) -> int:
        """Those of the atoms that no choice at all could make true."""
        tried, hopeless = self._looked_ahead.get(root, (0, 0))
        for number in bits(atoms & ~tried):
            if self._shortest(root._replace(true=root.true | 1 << number)) is None:
                hopeless |= 1 << number
        self._looked_ahead[root] = tried | atoms, hopeless
        return hopeless & atoms

    def _rivals(self, true: int) -> int:
        rivals = 0
        for text, mask in self.formulas.texts.items():
            for number in () if text.many else bits(true & mask):
                rivals |= self.formulas.words(text).rivals(number)
        return rivals
