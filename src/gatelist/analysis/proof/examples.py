"""Turns a solution into concrete calls, the likeliest first. Only a replay shows that one works."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain, islice, product
from typing import Any, NamedTuple

from gatelist.analysis.proof.automaton import Automaton
from gatelist.analysis.proof.conditions import COMMAND, COMPLETIONS, HOST, SPELLINGS, UNPREFIXED
from gatelist.analysis.proof.formulas import Text
from gatelist.analysis.proof.names import CATEGORY, DECLARED_NAME, Names
from gatelist.analysis.proof.paths import paths_in
from gatelist.analysis.proof.solver import Solution
from gatelist.analysis.proof.values import Argument
from gatelist.analysis.proof.verdicts import Model
from gatelist.policy.arguments import Arguments
from gatelist.policy.decision import Decision
from gatelist.policy.patterns import tokens
from gatelist.policy.policy import Policy
from gatelist.policy.rules import Rule

MAX_PATHS_TRIED = 1_000
MAX_READABLE_PATHS = 30  # tried before the solution's own, which may be `.md`
MAX_COMBINATIONS = 400
_FILLER = "x"
_ODD_LINES = ('eval "$x"', '"$x"', "x", "< .", "{ x; } < .")


class ExampleItem(NamedTuple):
    """A key, with what `decide` must be told of it."""

    key: str
    read_only: bool = False
    bookkeeping: bool = False
    skill: tuple[str, str] | None = None  # the frontmatter name and the category

    @property
    def traits(self) -> dict[str, Any]:
        """What `decide` must be told besides the key."""
        return {name: value for name, value in self._asdict().items() if value and name != "key"}

    def decide(
        self, policy: Policy, arguments: Arguments | None, cwd: str | None = None
    ) -> Decision:
        return policy.decide(self.key, arguments, cwd, **self.traits)


def example(pattern: str) -> str:
    """A text that the glob matches, if any does."""
    return "".join(map(_character, tokens(pattern)))


def _character(token: str) -> str:
    if token in ("*", "?"):
        return _FILLER
    if len(token) == 1:
        return token
    return next((each for each in Automaton([token]).alphabet() if fnmatchcase(each, token)), "")


def items(model: Model, names: Names, solution: Solution) -> list[ExampleItem]:
    """The solution's item, with those first that need no traits to be replayed."""
    name = _readable(model, names.text, solution)
    plain = ExampleItem(f"{names.namespace}:{name}")
    if names is not model.skills:
        read_only = model.solver.holds(model.mcp.read_only, solution)
        bookkeeping = model.solver.holds(model.tools.bookkeeping, solution)
        return list(dict.fromkeys([plain, ExampleItem(plain.key, read_only, bookkeeping)]))
    category, declared = (_readable(model, text, solution) for text in (CATEGORY, DECLARED_NAME))
    others = [f"{category}/{name.rpartition('/')[2]}" if category else "", declared]
    return [
        plain,
        *(ExampleItem(f"skills:{other}") for other in others if other),
        plain._replace(skill=(declared, category)),
    ]


def _readable(model: Model, text: Text, solution: Solution) -> str:
    """The shortest match of `*_delete` is `_delete`, where a person expects `x_delete`."""
    if text not in solution.texts:
        return ""
    word, words = solution.texts[text], model.formulas.words(text)
    matched = words.matched_by(word)
    for gap in (r"^$", r"^(?=[_./-])", r"(?<=[_./ -])$", r"(?<=/)(?=[_-])"):
        if words.matched_by(longer := re.sub(gap, _FILLER, word)) == matched:
            word = longer
    return word


def arguments(model: Model, solution: Solution, rules: Sequence[Rule]) -> Iterator[dict[str, Any]]:
    """The solution's own arguments, then others that the rules on the key suggest."""
    choices = _choices(model, solution, rules)
    likeliest = {name: values[0] for name, values in choices.items()}
    one_changed = ({**likeliest, name: each} for name in choices for each in choices[name])
    combined = (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))
    for values in chain([likeliest], one_changed, islice(combined, MAX_COMBINATIONS)):
        yield _nested(values)


def _choices(model: Model, solution: Solution, rules: Sequence[Rule]) -> dict[str, list[object]]:
    """For each argument that a rule reads, values to try. None leaves the argument out."""

    def solved(text: Text, form: str = "{}") -> list[object]:
        if model.solver.holds(model.conditions.wrong_type(text), solution):
            return [{}]
        if text not in solution.texts:
            return [None]
        words = _readable(model, text, solution), solution.texts[text]
        return [*map(form.format, dict.fromkeys(words)), None]

    choices: dict[str, list[object]] = {}
    if any(rule.paths for rule in rules):
        wrong = model.solver.holds(model.conditions.wrong_type("path"), solution)
        choices["path"] = [*[0] * wrong, None, *islice(_paths(rules, solution), MAX_PATHS_TRIED)]
    if any(rule.hosts for rule in rules):
        choices["url"] = [*solved(HOST, "https://{}/"), "https://example.com/"]
    doubtful = model.solver.holds(model.conditions.unreadable_line, solution)
    if doubtful or any(rule.commands or rule.paths for rule in rules):
        choices["command"] = [*solved(COMMAND), *_lines(solution), *_ODD_LINES]
    readable, values = partial(_readable, model, solution=solution), model.conditions.values
    for name in dict.fromkeys(name for rule in rules for name in rule.args):
        own, others = values.examples(Argument(name), solution, readable), choices.get(name, [])
        choices[name] = [*others, *own] if own[0] is None else [*own, *others]
        recased = values.examples(Argument(name, recased=True), solution, readable)
        if recased[0] is not None:
            choices.setdefault(name.swapcase(), recased)
    return choices


def _lines(solution: Solution) -> Iterator[str]:
    """Other spellings of the commands that the solution names."""
    for text, word in solution.texts.items():
        if text in (COMMAND, UNPREFIXED, SPELLINGS, COMPLETIONS):
            line = word.replace("\0", _FILLER)
            program, _, rest = line.partition(" ")
            yield from (
                line,
                f"X=1 {line}",
                f"CI=1 {line}",
                f"/bin/{line}",
                f"{program} $x",
                f"{line} $x",
            )
            yield from (f"{program} '{rest}'", f"{program} $x {rest}", f"{line}; eval $x")


def _paths(rules: Sequence[Rule], solution: Solution) -> Iterator[str]:
    patterns = [
        each.removeprefix("!") for rule in rules if rule.paths for each in rule.paths.written
    ]
    paths = list(dict.fromkeys([*map(_path, patterns), _FILLER]))
    yield from paths
    yield from ("/" + _FILLER, "~/" + _FILLER)
    names = list(dict.fromkeys([*(path.rpartition("/")[2] for path in paths), *paths]))
    folders = dict.fromkeys(part for path in paths for part in (path.rpartition("/")[0], path))
    placed = (f"{folder}/{name}" for folder in [*folders, "/x"] if folder for name in names)
    yield from islice(placed, MAX_READABLE_PATHS)
    yield from paths_in(solution.texts.items())
    yield from placed


def _path(pattern: str) -> str:
    path = example(pattern.replace("**/", "").replace("\\", "")).removeprefix("/")
    return path + _FILLER if path.endswith("/") else path


def _nested(values: dict[str, object]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in values.items():
        if value is not None:
            with suppress(TypeError):
                _put(nested, name.split("."), copy(value))
    return nested


def _put(target: Any, place: Iterable[str], value: object) -> None:
    """Raises TypeError where text already stands in the way."""
    first, *rest = place
    if rest and first not in target:
        target[first] = {}
    if rest:
        _put(target[first], rest, value)
    else:
        target[first] = value
