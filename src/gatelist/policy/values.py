"""The `args` condition: what one argument's value must be."""

import operator
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gatelist.policy.arguments import Arguments, Unreadable, argument_value
from gatelist.policy.patterns import Patterns
from gatelist.policy.shape import scalar_text

if TYPE_CHECKING:
    from decimal import Decimal

COMPARISONS = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}

# The first three of each are how a policy writes the flag.
_FLAGS = (("true", "yes", "on", "1", "t", "y"), ("false", "no", "off", "0", "f", "n"))
# Only what every language reads alike: 1_000, 1,000 and 0x10 are different numbers to some.
_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,6})?"
_WORDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


class ValueCondition:
    """`written` is a list of globs, or a mapping of tests that must all hold."""

    def __init__(
        self, name: str, written: Sequence[str] | Mapping[str, Any], *, restricts: bool
    ) -> None:
        self.name, self.restricts = name, restricts
        self._written = written
        tests: Mapping[str, Any] = written if isinstance(written, Mapping) else {"is": written}
        self.globs, self.any, self.all = (
            Patterns(_with_plain_numbers(tests[test]) if restricts else tests[test])
            if test in tests
            else None
            for test in ("is", "any", "all")
        )
        self.bounds = {test: number_of(tests[test]) for test in COMPARISONS if test in tests}
        self.absent: bool | None = tests.get("absent")

    def __str__(self) -> str:
        if not isinstance(self._written, Mapping):
            return f"{self.name} {_either(self._written)}"
        return " and ".join(f"{self.name} {_described(*each)}" for each in self._written.items())

    def holds(self, arguments: Arguments) -> bool:
        """Raises Unreadable if the value is not of the kind that a test reads."""
        # A server may ignore `Name`, or take it for `name`. The reading that restricts counts.
        any_case = self.restricts != bool(self.absent)
        value = argument_value(arguments, self.name, any_case=any_case)
        if self.absent or value is None:
            return bool(self.absent) and value is None
        if self.globs:
            return self._matches(self._text(value), self.globs)
        return self._is_in_bounds(value) if self.bounds else self._items_fit(value)

    def _is_in_bounds(self, value: object) -> bool:
        try:
            number = number_of(value)
        except ValueError:
            raise Unreadable(f"the argument '{self.name}' is not a number") from None
        return all(COMPARISONS[test](number, bound) for test, bound in self.bounds.items())

    def _items_fit(self, value: object) -> bool:
        if not (self.any or self.all):
            return True
        items = list(map(self._text, value if isinstance(value, list | tuple) else [value]))
        if self.any and not any(self._matches(item, self.any) for item in items):
            return False
        if self.all and any(self.all.first(item) is None for item in items):
            return False
        # To many servers an empty list means everything, so it earns no allow.
        return bool(items) or self.restricts

    def _text(self, value: object) -> str:
        if not isinstance(value, str | int | float):
            wanted = "one piece of text, number or flag"
            wanted = wanted if self.globs else f"{wanted}, or a list of those"
            raise Unreadable(f"the argument '{self.name}' is not {wanted}")
        return scalar_text(value)

    def _matches(self, text: str, globs: Patterns) -> bool:
        """Servers take "True" and 1 for true, and "012" for 12, so a restriction does too."""
        readings = [text]
        if self.restricts:
            with suppress(ValueError):
                readings.append(scalar_text(float(text)))
            for spellings in _FLAGS:
                if readings[-1].strip().lower() in spellings:
                    readings += [glob for glob in globs.written if glob.lower() in spellings[:3]]
        return globs.first(*readings) is not None


def number_of(value: object) -> "Decimal":
    """A number, or text that spells one, with no rounding. Raises ValueError for all else."""
    from decimal import Decimal

    text = str(value).strip() if isinstance(value, str | int | float) else ""
    if not re.fullmatch(_NUMBER, text):
        raise ValueError("not a number")
    return Decimal(text)


def _with_plain_numbers(globs: Sequence[str]) -> list[str]:
    """A number in a call is read without its trailing zeros, so 1.50 must also stand as 1.5."""
    decimals = (glob for glob in globs if re.fullmatch(r"-?\d+\.\d+", glob))
    return list(dict.fromkeys([*globs, *(scalar_text(float(each)) for each in decimals)]))


def _described(test: str, operand: Any) -> str:
    if test == "absent":
        return "absent" if operand else "given"
    if test in COMPARISONS:
        return f"{_WORDS[test]} {operand}"
    return f"{'holding' if test == 'any' else 'holding only'} {_either(operand)}"


def _either(globs: Sequence[str]) -> str:
    return " or ".join(map(repr, globs))
