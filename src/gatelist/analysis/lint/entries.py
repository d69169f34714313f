"""Entries of the lists that let nothing through, because other lists cancel them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gatelist.analysis.findings import Finding
from gatelist.analysis.lint.blame import ByNamespace, culprits, described, lists_of, never
from gatelist.analysis.proof.examples import example
from gatelist.analysis.proof.verdicts import Model
from gatelist.policy.decision import Verdict
from gatelist.policy.errors import ConfigError
from gatelist.policy.keys import parse_key
from gatelist.policy.patterns import escape, match_any
from gatelist.policy.profile import Profile
from gatelist.policy.surroundings import Traits


class _LintedEntry(NamedTuple):
    block: str
    list_name: str
    position: int
    written: str

    @property
    def pattern(self) -> str:
        return escape(self.written) if self.list_name == "enabled" else self.written


class Entries:
    def __init__(self, model: Model, profile: Profile, outer: Sequence[Profile]) -> None:
        self._model, self._profile = model, profile
        self._layers = (profile, *outer)
        self._suspects = {
            entry: self._chosen_by(entry)
            for entry in _entries(profile)
            if not self._plainly_useful(entry)
        }
        self._obstacles = self._all_obstacles() if self._suspects else {}

    def findings(self) -> Iterator[Finding]:
        for entry, chosen in self._suspects.items():
            if never(self._model, chosen, *self._obstacles.values()) and not never(
                self._model, chosen
            ):
                message = (
                    f"'{entry.written}' in {entry.block}.{entry.list_name} gives nothing, "
                    f"because of {culprits(self._model, chosen, self._obstacles)}."
                )
                source = self._profile.locate(entry.block, entry.list_name, entry.position)
                yield Finding("warning", message, source)

    def _plainly_useful(self, entry: _LintedEntry) -> bool:
        """One name that passes settles nearly every entry, and spares the search."""
        name, namespace = example(entry.pattern), entry.block
        category = next(map(example, self._profile.data["skills"]["categories"]), "")
        if not match_any(name, entry.pattern):
            return False
        if entry.list_name == "categories":
            name, category = "x", name
        elif namespace == "tools" and "__" in name:
            name, namespace = name.replace("__", "/", 1), "mcp"
        elif namespace == "mcp" and "/" not in name:
            name += "/x"
        try:
            item = parse_key(f"{namespace}:{name}")
        except ConfigError:
            return False
        traits = Traits(category=category, read_only=True)
        steps = (step for layer in self._layers for step in layer.judge(item, traits, None))
        return all(step.verdict is not Verdict.DENY for step in steps)

    def _chosen_by(self, entry: _LintedEntry) -> ByNamespace:
        model, patterns = self._model, [entry.pattern]
        if entry.list_name == "categories":
            return {model.skills: model.skills.categorised(patterns)}
        if entry.block != "tools":
            (names,) = (each for each in model.namespaces if each.namespace == entry.block)
            return {names: names.listed(patterns)}
        of_servers = model.formulas.all_of(model.mcp.aliased(patterns), -model.mcp.content)
        if "__" in entry.pattern:
            return {model.mcp: of_servers}
        native = model.tools.named(patterns)
        if self._profile.data["mcp"]["allowed"]:
            return {model.tools: native}
        return {model.tools: native, model.mcp: of_servers}

    def _all_obstacles(self) -> dict[str, ByNamespace]:
        model = self._model
        obstacles: dict[str, ByNamespace] = {**lists_of(model, self._layers, model.namespaces)}
        for layer in self._layers:
            name = f"the rules of {described(layer)} ({layer.locate('rules')})"
            obstacles[name] = {each: model.by_rules(layer, each).hides for each in model.namespaces}
        return obstacles


def _entries(profile: Profile) -> Iterator[_LintedEntry]:
    for block, list_name in (
        ("tools", "enabled" if "enabled" in profile.data["tools"] else "allowed"),
        ("skills", "allowed"),
        ("skills", "categories"),
        ("mcp", "allowed"),
        ("agents", "allowed"),
    ):
        for position, written in enumerate(profile.data[block][list_name]):
            yield _LintedEntry(block, list_name, position, written)
