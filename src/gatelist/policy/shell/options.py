"""Tells a program's options from its operands, in the manner of getopt."""

from collections.abc import Container, Sequence
from typing import NamedTuple


class Options(NamedTuple):
    # Each option with its value, which is empty for a flag.
    given: list[tuple[str, str]]
    operands: list[str]
    # The program's own names, none of which is another cut short.
    whole: Container[str] = ()

    def values(self, names: str) -> list[str]:
        """The values of the options that `names` lists, with spaces between."""
        listed = names.split()
        return [value for name, value in self.given if _is_among(name, listed, self.whole)]

    def has(self, names: str) -> bool:
        return bool(self.values(names))


def read_options(arguments: Sequence[str], valued: str = "", *, anywhere: bool = False) -> Options:
    """`valued` lists the options that take a value; `-x?` takes one only if it is attached.

    Options end at the first operand, unless they may stand `anywhere`.
    """
    listed = valued.split()
    options = Options([], [], listed)
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            break
        if argument.startswith("-") and argument != "-":
            given, wants_value = _spelled_out(argument, listed)
            if wants_value:
                given[-1] = (given[-1][0], next(remaining, ""))
            options.given.extend(given)
        else:
            options.operands.append(argument)
            if not anywhere:
                break
    options.operands.extend(remaining)
    return options


def _spelled_out(argument: str, valued: list[str]) -> tuple[list[tuple[str, str]], bool]:
    if argument.startswith("--"):
        name, equals, value = argument.partition("=")
        return [(name, value)], not equals and _is_among(name, valued)
    given: dict[tuple[str, str], None] = {}
    for index, letter in enumerate(argument[1:], start=2):
        name = f"-{letter}"
        if name in valued or f"{name}?" in valued:
            return [*given, (name, argument[index:])], name in valued and index == len(argument)
        given[name, ""] = None
    return list(given), False


def _is_among(name: str, listed: list[str], whole: Container[str] = ()) -> bool:
    may_be_cut_short = len(name) > 2 and name not in whole
    return name in listed or (may_be_cut_short and any(full.startswith(name) for full in listed))


def program(name: str) -> str:
    """The last part of a command's path. Folded, since some disks ignore case."""
    return name.rpartition("/")[2].lower().removesuffix(".exe")
