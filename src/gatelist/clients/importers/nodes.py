"""A value in another tool's file, which knows its line and refuses a wrong type."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple, Protocol

from gatelist.policy.errors import ConfigError, suggest

_CLOSE = 0.85


class Locator(Protocol):
    def __call__(self, *key_path: Any) -> str: ...


class Node(NamedTuple):
    """An absent key and a null both have the value None, and read as empty."""

    value: Any
    locate: Locator
    path: tuple[Any, ...] = ()

    @property
    def source(self) -> str:
        return self.locate(*self.path)

    @property
    def present(self) -> bool:
        return self.value is not None

    def error(self, problem: str) -> ConfigError:
        where = ".".join(str(part) for part in self.path if not isinstance(part, int))
        return ConfigError(f"{where or 'the file'} {problem}", self.source)

    def get(self, *spellings: str) -> "Node":
        """The first of these keys that is there."""
        fields = self._mapping()
        key = next((key for key in spellings if key in fields), spellings[0])
        return self._child(key, fields.get(key))

    def each(self, *spellings: str) -> list["Node"]:
        """All of these keys that are set. Of two spellings of a limit, neither may be lost."""
        return [node for node in map(self.get, spellings) if node.present]

    def fields(self) -> dict[str, "Node"]:
        return {str(key): self._child(key, value) for key, value in self._mapping().items()}

    def entries(self) -> list["Node"]:
        """A lone value is a list of one."""
        if isinstance(self.value, list):
            return [self._child(index, value) for index, value in enumerate(self.value)]
        return [self] if self.present else []

    def text(self, default: str = "") -> str:
        if isinstance(self.value, list | dict):
            raise self.error("must be text.")
        if isinstance(self.value, bool):
            return str(self.value).lower()
        return str(self.value) if self.present else default

    def texts(self) -> list[str]:
        return [entry.text() for entry in self.entries() if entry.present]

    def words(self) -> list["Node"]:
        """The names in a list or a comma-separated string, such as `Read, Agent(a, b)`."""
        return [
            entry._replace(value=word)
            for entry in self._rejoined()
            for word in _split(entry.text())
            if word
        ]

    def names(self) -> list[str]:
        return [word.text() for word in self.words()]

    def flag(self, default: bool) -> bool:
        if not self.present:
            return default
        word = self.text().strip().lower()
        if word not in ("true", "false", "yes", "no", "on", "off"):
            raise self.error("must be true or false.")
        return word in ("true", "yes", "on")

    def number(self) -> float:
        try:
            return float(self.text("0"))
        except ValueError:
            raise self.error("must be a number.") from None

    def choice(self, choices: Collection[str], default: str | None = None) -> str:
        if not self.present and default is not None:
            return default
        if not self.present:
            raise self.error(f"is missing. Choose from: {', '.join(choices)}.")
        if (word := self.text()) not in choices:
            raise self.error(f"cannot be '{word}'. {suggest(word, choices)}")
        return word

    def refuse_misspelt(self, *restrictions: str) -> None:
        """The other tool would ignore such a key, and with it the limit that its author meant."""
        lowered = {key.lower(): key for key in restrictions}
        for key, node in self.fields().items():
            meant = get_close_matches(key.lower(), lowered, n=1, cutoff=_CLOSE)
            if meant and key not in restrictions:
                raise node.error(f"is an unknown key. Did you mean '{lowered[meant[0]]}'?")

    def _mapping(self) -> dict[Any, Any]:
        if self.present and not isinstance(self.value, dict):
            raise self.error("must be a mapping of names to values.")
        return self.value or {}

    def _child(self, key: Any, value: Any) -> "Node":
        return Node(value, self.locate, (*self.path, key))

    def _rejoined(self) -> list["Node"]:
        # YAML cuts `[Agent(a, b)]` at the inner comma.
        whole: list[Node] = []
        for entry in self.entries():
            last = whole[-1].text() if whole else ""
            if last.count("(") > last.count(")"):
                whole[-1] = whole[-1]._replace(value=f"{last}, {entry.text()}")
            else:
                whole.append(entry)
        return whole


def _split(text: str) -> Iterator[str]:
    depth = start = 0
    for index, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if character in ",\n" and depth <= 0:
            yield text[start:index].strip()
            start = index + 1
    yield text[start:].strip()
