"""A row of the table of programs, parsed when it is first needed."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from gatelist.policy.shell.options import program
from gatelist.policy.shell.table import TABLE

GATELIST = r"gatelist(\.cli|\.cli\.main|\.__main__|[\[@=<>~].*)?"
_ROLE_NAMES = (
    "text skip word name list read maybe select data code sed awk host any existing"
    " write tree copy link target into folder line run subcommand"
)
ROLES = frozenset(_ROLE_NAMES.split())
# The most values that an option such as zip's `-x` takes: all up to the next option.
MANY = 1 << 30


class Valued(NamedTuple):
    """An option that takes values. If it takes 0, only one that is attached to it."""

    role: str
    takes: int


class Program(NamedTuple):
    # Empty for a program that the table lacks.
    name: str
    operands: tuple[str, ...]
    options: Mapping[str, Valued]
    # Each with the rest of its clause: `ordered` with nothing, `idle` with its options.
    traits: Mapping[str, str]
    # Options, and the roles that change when one of them is given.
    switches: tuple[tuple[str, Mapping[str, str]], ...]

    @property
    def wraps(self) -> bool:
        return "run" in self.operands or "shell" in self.traits

    @property
    def has_subcommands(self) -> bool:
        return self.operands == ("subcommand",)

    @property
    def valued(self) -> str:
        """Its options as `read_options` takes them."""
        return " ".join(name + "?" * (not each.takes) for name, each in self.options.items())

    def options_for(self, role: str) -> str:
        return " ".join(name for name, each in self.options.items() if each.role == role)


@cache
def rows() -> Mapping[str, str]:
    """Each name, with the text of its row."""
    lines = TABLE.replace("\n    ", " ").splitlines()
    parts = (line.partition(": ") for line in lines if line and line[0] != "#")
    return {name: row for names, _, row in parts for name in names.split(", ")}


@cache
def _parents() -> frozenset[str]:
    return frozenset(name.rpartition(" ")[0] for name in rows())


def find_program(command: str) -> Program:
    """By a command's name or path."""
    name = program(command)
    if name.startswith(("python", "pypy")):
        name = name.rstrip("0123456789.")
    elif name.startswith("gatelist") and re.fullmatch(GATELIST, name):
        name = "gatelist"
    elif name.startswith("git-"):
        name = name.replace("-", " ", 1)
    return named(name) or unknown()


def named(name: str) -> Program | None:
    """A name may have subcommands in it, as `git push` has."""
    if name in rows() and name != "*":
        return _parsed(name, rows()[name])
    return _parsed(name, "subcommand") if name and name in _parents() else None


def unknown() -> Program:
    return _parsed("", rows()["*"])


@cache
def _parsed(name: str, row: str) -> Program:
    operands, *clauses = (clause.split() for clause in row.split(";"))
    options: dict[str, Valued] = {}
    traits: dict[str, str] = {}
    switches: list[tuple[str, Mapping[str, str]]] = []
    for head, *rest in clauses:
        if "=>" in rest:
            arrow = rest.index("=>")
            changes = dict(change.split("=") for change in rest[arrow + 1 :])
            switches.append((" ".join([head, *rest[:arrow]]), changes))
        elif head in ROLES:
            options.update(_valued(head, option) for option in rest)
        else:
            traits[head] = " ".join(rest)
    return Program(name, tuple(operands), options, traits, tuple(switches))


def _valued(role: str, option: str) -> tuple[str, Valued]:
    name, star, count = option.partition("*")
    if star:
        return name, Valued(role, int(count or MANY))
    return name.rstrip("?"), Valued(role, int(not name.endswith("?")))
