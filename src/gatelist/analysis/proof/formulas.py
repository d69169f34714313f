"""Formulas over atoms. An atom is a glob on some text of a call, or a flag.

A formula is a number, and its negation is the negative number. Equal formulas get one number, so
whatever two policies share is seen to be shared without a search.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from gatelist.analysis.proof.words import Glob, Words, bits

Formula = int
FALSE: Formula = 1
TRUE: Formula = -1


class Text(NamedTuple):
    """A text that globs are matched against. A call that lacks it matches none of them."""

    role: str
    name: str = ""
    many: bool = False  # a set of texts, any one of which may match


class Clause(NamedTuple):
    """True if any of the atoms in the mask is, or any of the parts."""

    atoms: int
    parts: tuple[Formula, ...]


class Test(NamedTuple):
    holds: Formula
    fails: Formula  # it meets an argument that it cannot read, which comes before `holds`


class Case(NamedTuple):
    """One entry of an ordered list: it decides yes, or else no, or leaves it to those after it."""

    yes: Formula
    no: Formula
    rank: int  # depends on the entry alone


class Formulas:
    def __init__(self) -> None:
        self.clauses = [Clause(0, ()), Clause(0, ())]
        self.texts: dict[Text, int] = {}  # the atoms on each
        self.facts: list[Formula] = []  # true of every call
        self._numbers = {Clause(0, ()): FALSE}
        self._atoms: dict[Hashable, int] = {}
        self._globs: dict[Text, dict[int, Glob]] = {}
        self._words: dict[Text, Words] = {}

    def flag(self, *name: Hashable) -> Formula:
        return self.clause(1 << self._atoms.setdefault(name, len(self._atoms)))

    def matches(self, text: Text, globs: Iterable[Glob]) -> Formula:
        """Whether any of the globs matches."""
        mask = 0
        for glob in globs:
            number = self._atoms.setdefault((text, glob), len(self._atoms))
            if number not in self._globs.setdefault(text, {}):
                self._globs[text][number] = glob
                self.texts[text] = self.texts.get(text, 0) | 1 << number
                self._words.pop(text, None)
            mask |= 1 << number
        return self.clause(mask)

    def words(self, text: Text) -> Words:
        """Built again after each new glob, so make all the formulas before solving any."""
        if text not in self._words:
            self._words[text] = Words(self._globs[text], with_holes=text.many)
        return self._words[text]

    def clause(self, atoms: int, parts: Iterable[Formula] = ()) -> Formula:
        conjunctions: set[Formula] = set()
        for part in parts:
            if part == TRUE:
                return TRUE
            if part < 0:
                conjunctions.add(part)
            else:
                atoms |= self.clauses[part].atoms
                conjunctions.update(self.clauses[part].parts)
        if not atoms and len(conjunctions) == 1:
            return conjunctions.pop()
        clause = Clause(atoms, tuple(sorted(conjunctions)))
        number = self._numbers.setdefault(clause, len(self.clauses))
        if number == len(self.clauses):
            self.clauses.append(clause)
        return number

    def atoms_in(self, mask: int) -> list[Formula]:
        return [self.clause(1 << number) for number in bits(mask)]

    def any_of(self, *parts: Formula) -> Formula:
        return self.clause(0, parts)

    def all_of(self, *parts: Formula) -> Formula:
        return -self.clause(0, [-part for part in parts])

    def imply(self, premise: Formula, conclusion: Formula) -> None:
        self.facts.append(self.any_of(-premise, conclusion))

    def choose(self, condition: Formula, then: Formula, otherwise: Formula) -> Formula:
        if then == otherwise:
            return then
        return self.any_of(self.all_of(condition, then), self.all_of(-condition, otherwise))

    def first_says_yes(self, cases: Sequence[Case]) -> Formula:
        return self._fold([case for case in cases if (case.yes, case.no) != (FALSE, FALSE)])[0]

    def _fold(self, cases: Sequence[Case]) -> tuple[Formula, Formula]:
        """Split at the highest rank, so that lists which differ by an edit share most branches."""
        if not cases:
            return FALSE, FALSE
        middle = max(range(len(cases)), key=lambda index: cases[index].rank)
        yes, no = self._fold(cases[:middle])
        later_yes, later_no = self._fold(cases[middle + 1 :])
        case = cases[middle]
        from_middle = self.any_of(case.yes, self.all_of(-case.no, later_yes))
        return self.any_of(yes, self.all_of(-no, from_middle)), self.any_of(no, case.no, later_no)


def constant(truth: bool) -> Formula:
    return TRUE if truth else FALSE
