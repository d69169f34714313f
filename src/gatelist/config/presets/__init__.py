"""The built-in profiles that `extends: [preset:NAME]` adds as layers.

NAME.yaml is a policy file that defines the one agent NAME. Its tests are in NAME.tests.yaml, so
that the hook does not read them.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gatelist.config.documents import Document, read_text
from gatelist.config.locations import Reader
from gatelist.config.schema import PROJECT
from gatelist.policy.errors import ConfigError, suggest
from gatelist.policy.lists import BUILT_IN_TOOLSETS
from gatelist.policy.profile import Profile
from gatelist.policy.schema import PRESET_PREFIX, with_defaults

PRESETS = ("secrets", "git", "destructive", "github-read-only")
FOLDER = Path(__file__).parent

_Rule = tuple[Mapping[str, Any], str]  # as written, and its source


def require_preset(name: str, source: str = "") -> None:
    if name not in PRESETS:
        hint = f"{suggest(name, PRESETS)} `gatelist presets` lists them."
        raise ConfigError(f"unknown preset '{name}'. {hint}", source)


def preset_text(name: str) -> str:
    """A policy file with its tests, whose line N is the source `preset:NAME:N`."""
    require_preset(name)
    files = (f"{name}.yaml", f"{name}.tests.yaml")
    return "".join(read_text(FOLDER / file, file) for file in files)


class Presets:
    """Reads each preset once, however many profiles use it."""

    def __init__(self, read: Reader) -> None:
        self._read = read
        self._profiles: dict[str, tuple[Document, Mapping[str, Any]]] = {}

    def of(self, owner: Profile) -> tuple[Profile, ...]:
        """The layers for the presets that the profile extends."""
        return tuple(self._layers(owner))

    def _layers(self, owner: Profile) -> Iterator[Profile]:
        for index, entry in enumerate(owner.data.get("extends", ())):
            if isinstance(entry, Mapping):
                yield self._layer(owner, index, entry["preset"], entry.get("except", ()))
            elif entry.startswith(PRESET_PREFIX):
                yield self._layer(owner, index, entry.removeprefix(PRESET_PREFIX), ())

    def _layer(self, owner: Profile, index: int, name: str, left_out: Sequence[str]) -> Profile:
        require_preset(name, owner.locate("extends", index))
        document, profile = self._profile(name)
        rules = [
            (rule, document.source("agents", name, "rules", number))
            for number, rule in enumerate(profile["rules"])
        ]
        if left_out:
            rules = _without(rules, left_out, owner.locate("extends", index, "except"))

        def locate(*place: str | int) -> str:
            if place[:1] == ("rules",) and place[1:]:
                return rules[int(place[1])][1]
            return document.source("agents", name, *place)

        data = with_defaults({"rules": [rule for rule, _ in rules]})
        label = f"preset {name} of {owner.label}"
        return Profile(label, data, BUILT_IN_TOOLSETS, locate, roots=owner.roots, owner=owner)

    def _profile(self, name: str) -> tuple[Document, Mapping[str, Any]]:
        if name not in self._profiles:
            path = FOLDER / f"{name}.yaml"
            document = self._read(path, path.name)._replace(name=f"{PRESET_PREFIX}{name}")
            self._profiles[name] = document, document.read(PROJECT)["agents"][name]
        return self._profiles[name]


def _without(rules: Sequence[_Rule], patterns: Sequence[str], source: str) -> list[_Rule]:
    """A pattern is a key's if it starts with `mcp:`, and is otherwise a path's or a command's.

    A preset lists its rules on commands last. So a command that is left out still meets the
    others, and a path such as `*.pem` does not excuse every command that ends so.
    """
    keys = [pattern for pattern in patterns if pattern.startswith("mcp:")]
    others = [pattern for pattern in patterns if pattern not in keys]
    excused = {"action": "allow", "reason": "it is left out of the preset"}
    by_key: list[_Rule] = [({"pattern": key, **excused}, source) for key in keys]
    by_path: list[_Rule] = []
    by_command: list[_Rule] = []
    for rule, where in rules:
        when = rule.get("when", {})
        if "path" in when:
            paths = [*when["path"], *(f"!{pattern}" for pattern in others)]
            by_path.append(({**rule, "when": {**when, "path": paths}}, where))
        else:
            (by_command if when else by_key).append((rule, where))
    if by_command and others:
        by_command.insert(0, ({"pattern": "*", "when": {"command": others}, **excused}, source))
    return [*by_key, *by_path, *by_command]
