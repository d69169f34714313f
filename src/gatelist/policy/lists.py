"""The lists: `disabled`, then `allowed`, then `categories`. An empty list puts no limit."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gatelist.policy.patterns import Globs, Patterns, as_list, match_any

READ_ONLY_TOOLS = ("read", "glob", "grep", "list")
DEFAULT_TOOLS = ("read", "write", "edit", "glob", "grep", "list", "bash", "web_fetch")
FULL_TOOLSET = "full"
BUILT_IN_TOOLSETS: Mapping[str, Sequence[str]] = {
    FULL_TOOLSET: ("*",),
    "default": DEFAULT_TOOLS,
    "read_only": READ_ONLY_TOOLS,
}

Place = tuple[str | int, ...]


class Ruling(NamedTuple):
    """What the lists say of a name. `place` is the deciding entry's path within the profile."""

    passes: bool
    reason: str
    place: Place = ()


UNLIMITED = Ruling(True, "no list or rule limits it")


class Lists:
    """One block of a profile, such as `skills`."""

    def __init__(
        self, block: str, lists: Mapping[str, Sequence[str]], kind: type[Patterns] = Patterns
    ) -> None:
        self.block = block
        self.disabled = kind(lists.get("disabled", ()))
        self.allowed = kind(lists.get("allowed", ()))
        self.categories = Patterns(lists.get("categories", ()))

    def rule_on(self, *names: str, category: str = "", also_disabled_as: str = "") -> Ruling:
        """`names` are one item's spellings, its full name first."""
        spellings = (*names, also_disabled_as) if also_disabled_as else names
        if refusal := self.disabling(*spellings):
            return refusal
        ruling = self.allowing(*names)
        if ruling.passes and self.categories.written:
            return self._categorising(names[0], category)
        return ruling

    def disabling(self, *names: str) -> Ruling | None:
        index = self.disabled.first(*names)
        if index is None:
            return None
        reason = f"'{names[0]}' is disabled by '{self.disabled.written[index]}'"
        return Ruling(
            False, f"{reason} in {self._label('disabled')}", (self.block, "disabled", index)
        )

    def allowing(self, *names: str) -> Ruling:
        if not self.allowed.written:
            return UNLIMITED
        index = self.allowed.first(*names)
        label = self._label("allowed")
        if index is None:
            return Ruling(False, f"'{names[0]}' is not in {label}", (self.block, "allowed"))
        reason = f"'{names[0]}' matches '{self.allowed.written[index]}' in {label}"
        return Ruling(True, reason, (self.block, "allowed", index))

    def _categorising(self, name: str, category: str) -> Ruling:
        label, place = self._label("categories"), (self.block, "categories")
        if not category:
            return Ruling(False, f"'{name}' has no category, and {label} is set", place)
        index = self.categories.first(category)
        if index is None:
            return Ruling(False, f"the category '{category}' of '{name}' is not in {label}", place)
        return Ruling(True, f"the category '{category}' is in {label}", (*place, index))

    def _label(self, list_name: str) -> str:
        return f"{self.block}.{list_name}" if self.block else f"the {list_name} list"


def gate(
    *,
    name: str,
    category: str = "",
    disabled: Globs = (),
    allowed: Globs = (),
    categories: Globs = (),
) -> str | None:
    """The reason why the lists refuse the name, or None if they let it through."""
    given = {"disabled": disabled, "allowed": allowed, "categories": categories}
    lists = Lists("", {list_name: as_list(globs) for list_name, globs in given.items()})
    ruling = lists.rule_on(name, category=category)
    return None if ruling.passes else ruling.reason


def check_required(installed: str | Iterable[str] | None, required: Globs) -> list[str]:
    """The patterns that nothing installed matches."""
    names = as_list(installed)
    return [
        pattern
        for pattern in as_list(required)
        if not any(match_any(name, pattern) for name in names)
    ]
