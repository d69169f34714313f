"""The calls on which one policy is looser than another. Each is replayed through `decide`."""

import posixpath
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, product
from typing import Any, NamedTuple, Self

from gatelist.analysis.proof.examples import ExampleItem, arguments, items
from gatelist.analysis.proof.formulas import TRUE, Formula
from gatelist.analysis.proof.names import Names
from gatelist.analysis.proof.solver import Solution
from gatelist.analysis.proof.verdicts import Model, Restrictions
from gatelist.analysis.proof.words import OutOfWork
from gatelist.policy.call import READ
from gatelist.policy.decision import STRICTNESS, Decision
from gatelist.policy.errors import GatelistError
from gatelist.policy.keys import EDIT_KEYS, parse_key
from gatelist.policy.patterns import escape
from gatelist.policy.policy import Policy

MAX_WITNESSES = 20  # for each kind of key
MAX_GUESSES = 6
MAX_REPLAYS = 4_000


class Installed(NamedTuple):
    """What is known to exist, and so makes a better witness than a made-up name."""

    items: Sequence[ExampleItem] = ()
    servers: Sequence[str] = ()


class Widening(NamedTuple):
    item: ExampleItem
    arguments: dict[str, Any] | None
    old: Decision
    new: Decision
    installed: bool


class ProofResult(NamedTuple):
    """With neither a widening nor a doubt, it is proved that there is none."""

    widenings: list[Widening]
    doubts: list[str]


def replay(
    old: Policy, new: Policy, item: ExampleItem, call: dict[str, Any] | None, *, installed: bool
) -> Widening | None:
    """Without the item's traits, if it does not need them."""
    for each in dict.fromkeys([ExampleItem(item.key), item]):
        before, after = each.decide(old, call), each.decide(new, call)
        if STRICTNESS[after.verdict] < STRICTNESS[before.verdict]:
            return Widening(each, call, before, after, installed)
    return None


def _as_a_change(call: dict[str, Any]) -> list[dict[str, Any]]:
    path = call.get("path")
    return [{"command": f"rm {shlex.quote(path)}"}] if isinstance(path, str) else []


class Comparison:
    """Make all of a model's comparisons before asking any: its automata are then built once."""

    def __init__(
        self,
        model: Model,
        old: Policy,
        new: Policy,
        installed: Installed,
        limit: int = MAX_WITNESSES,
    ) -> None:
        self._limit = limit
        self._model, self._old, self._new, self._installed = model, old, new, installed
        self._limits = {
            names: (model.limits_of(old, names), model.limits_of(new, names))
            for names in model.namespaces
        }
        self._on_known_server = model.mcp.listed([escape(name) for name in installed.servers])
        self._replays = 0
        self._failed: set[str] = set()
        self._within = TRUE

    def on_servers(self, servers: Iterable[str]) -> Self:
        """Leaves out every key but those of these servers."""
        mcp = self._model.mcp
        self._limits = {mcp: self._limits[mcp]}
        self._within = mcp.listed([escape(name) for name in servers])
        return self

    def on_usual_calls(self) -> Self:
        """Leaves out what is disguised, computed, or of the wrong type."""
        self._within = -self._model.conditions.unusual()
        return self

    def is_proved_no_wider(self) -> bool:
        try:
            return not any(map(self._possible, self._limits))
        except OutOfWork:
            return False

    def outcome(self) -> ProofResult:
        widenings, doubts = [], []
        for names in self._limits:
            self._replays = 0
            try:
                goals = self._possible(names)
                found = self._witnesses(names, goals) if goals else []
                doubt = self._doubt(names, goals[0]) if goals and not found else ""
            except OutOfWork:
                found = list(islice(self._plainly_installed(names), self._limit))
                doubt = "" if found else f"the patterns on {names.namespace} are too intricate"
            widenings += found
            doubts += [doubt] if doubt else []
        return ProofResult(widenings, doubts)

    def _possible(self, names: Names) -> list[Formula]:
        """The ways to be looser that cannot be ruled out."""
        formulas, solve = self._model.formulas, self._model.solver.solve
        goals: dict[Formula, None] = {}
        for level in range(len(Restrictions._fields)):
            old, new = ({limits[level] for limits in side} for side in self._limits[names])
            # Most proofs need only the layers that changed, and then hold for every agent.
            changed = formulas.all_of(
                names.valid, formulas.any_of(*old - new), -formulas.any_of(*new - old)
            )
            goal = formulas.all_of(changed, self._within, -formulas.any_of(*old & new))
            if solve(changed) and solve(goal):
                goals[goal] = None
        return list(goals)

    def _witnesses(self, names: Names, goals: Sequence[Formula]) -> list[Widening]:
        """The search goes on until one needs no traits, since anyone can replay that."""
        with_traits: list[Widening] = []
        for found in self._attempts(names, goals):
            if not all(each.item.traits for each in found):
                return with_traits + found
            with_traits = with_traits or found
        return with_traits

    def _attempts(self, names: Names, goals: Sequence[Formula]) -> Iterator[list[Widening]]:
        formulas = self._model.formulas
        for calls in dict.fromkeys([-self._model.conditions.unusual(), TRUE]):
            narrowed = [formulas.all_of(goal, calls) for goal in goals]
            if not any(map(self._model.solver.solve, narrowed)):
                continue
            yield list(islice(self._among_installed(names, narrowed), self._limit))
            for wish, goal in product(self._wishes(names), narrowed):
                if widening := self._made_up(names, formulas.all_of(goal, wish)):
                    yield [widening]

    def _wishes(self, names: Names) -> Iterator[Formula]:
        """What makes a made-up item easy to believe, from the most to nothing."""
        mcp, all_of = self._model.mcp, self._model.formulas.all_of
        if names is mcp:
            for server in (self._on_known_server, TRUE):
                yield all_of(server, -mcp.content, -names.unusual())
        yield from dict.fromkeys([-names.unusual(), TRUE])

    def _installed_items(self, names: Names) -> Iterator[ExampleItem]:
        return (item for item in self._installed.items if item.key.startswith(names.namespace))

    def _plainly_installed(self, names: Names) -> Iterator[Widening]:
        for item in self._installed_items(names):
            if widening := replay(self._old, self._new, item, {}, installed=True):
                yield widening

    def _among_installed(self, names: Names, goals: Sequence[Formula]) -> Iterator[Widening]:
        solver, formulas = self._model.solver, self._model.formulas
        words, on_name = formulas.words(names.text), formulas.texts[names.text]
        for item in self._installed_items(names):
            matched = words.matched_by(item.key.partition(":")[2])
            for goal in goals:
                solution = solver.solve(solver.given(goal, matched, on_name & ~matched))
                if solution and (widening := self._try(item, solution, installed=True)):
                    yield widening
                    break

    def _made_up(self, names: Names, goal: Formula) -> Widening | None:
        formulas = self._model.formulas
        for _ in range(MAX_GUESSES):
            solution = self._model.solver.solve(goal)
            if solution is None:
                break
            for item in items(self._model, names, solution):
                if widening := self._try(item, solution, installed=False):
                    return widening
            differs = formulas.any_of(*(-each for each in formulas.atoms_in(solution.atoms)))
            goal = formulas.all_of(goal, differs)
        return None

    def _try(self, item: ExampleItem, solution: Solution, *, installed: bool) -> Widening | None:
        layers = (*self._old.layers, *self._new.layers)
        opens_a_file = self._model.solver.holds(self._model.skill_file, solution)
        changes_a_file = self._model.solver.holds(self._model.changed_file, solution)
        keys = [item.key, *[READ.key] * opens_a_file, *EDIT_KEYS * changes_a_file]
        rules = [rule for layer in layers for key in keys for rule in layer.rules_on(key)]
        # What only one side says is where the difference lies.
        written = Counter(map(str, rules))
        rules.sort(key=lambda rule: written[str(rule)])
        guesses = islice(arguments(self._model, solution, rules), self._replays_left())
        placed = (self._placed(item, each, "file" if opens_a_file else "path") for each in guesses)
        lines = (form for each in placed for form in (each, *_as_a_change(each) * changes_a_file))
        for call in chain([{}], lines, [None]):
            if (guess := repr((item, call))) in self._failed:
                continue
            self._replays += 1
            if widening := replay(self._old, self._new, item, call, installed=installed):
                return widening
            self._failed.add(guess)
        return None

    def _placed(self, item: ExampleItem, call: dict[str, Any], name: str) -> dict[str, Any]:
        """A guess's path starts at the project, and a call's at its server's or skill's folder."""
        path, around = call.get("path"), self._new.around
        if not isinstance(path, str):
            return call
        with suppress(GatelistError):
            parsed = parse_key(item.key)
            folder = around.folder_of(parsed) if parsed.server or name == "file" else None
            # A name alone, as a skill's file is given, lies wherever the call starts.
            if folder and not path.startswith(("/", "~")) and (parsed.server or "/" in path):
                path = posixpath.relpath(posixpath.join(around.root, path), folder)
        return {name: path, **{key: value for key, value in call.items() if key != "path"}}

    def _replays_left(self) -> int:
        # The solution's own arguments are always tried.
        return max(1, (MAX_REPLAYS - self._replays) // 4)

    def _doubt(self, names: Names, goal: Formula) -> str:
        solution = self._model.solver.solve(goal)
        assert solution is not None
        key = items(self._model, names, solution)[0].key
        return (
            f"the conditions on keys such as {key} may let more through, but no such call was found"
        )
