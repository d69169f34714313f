"""What may be true of the shell at one point in a line."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from gatelist.policy.shell.command import HOLE
from gatelist.policy.shell.limits import MAX_VARIABLES

MAX_VALUES = 200
_MAX_VALUE_LENGTH = 4096
_MAX_FOLDERS = 16
# The shell sets these itself, so an assignment does not settle their value.
_SHELL_OWNED = (
    r"_|\d+|[@*]|(OLD)?PWD|REPLY|OPT(ARG|IND)|MAPFILE|S?RANDOM|SECONDS|LINENO|E?UID|PPID|GROUPS"
    r"|FUNCNAME|PIPESTATUS|DIRSTACK|HISTCMD|SHELLOPTS|(BASH|EPOCH).*"
)
# That one of these has been set at all changes how later words are read.
_SETTINGS = ("IFS", "CDPATH", "GLOBIGNORE", "PWD", "OLDPWD")

T = TypeVar("T")


def unique(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))


class Scope(NamedTuple):
    folders: tuple[str, ...]
    # Each variable's possible values. One that is absent may hold anything.
    variables: Mapping[str, tuple[str, ...]]
    # The working folder may be none of `folders`, which are then only a guess.
    lost: bool = False
    # Where `cd -` and `popd` may lead.
    visited: tuple[str, ...] = ()
    # Standard input may be text that the line itself produces.
    fed: bool = False
    # Assignments may not do what they say: there are name references, read-only names or the like.
    unsettled: bool = False
    # The shell has exited.
    ended: bool = False

    def values(self, name: str) -> tuple[str, ...]:
        values = self.variables.get(name, (HOLE,))
        return unique((*values, HOLE)) if self.unsettled else values

    def assign(self, name: str, values: Iterable[str]) -> "Scope":
        if len(self.variables) > MAX_VARIABLES:
            raise ValueError(f"A shell line may set at most {MAX_VARIABLES} variables.")
        kept = [value if len(value) <= _MAX_VALUE_LENGTH else HOLE for value in values]
        if not kept or re.fullmatch(_SHELL_OWNED, name):
            kept.append(HOLE)
        return self._replace(variables={**self.variables, name: _bounded(kept)})

    def doubting(self, names: Iterable[str]) -> "Scope":
        """These variables may have been given any value."""
        known = (name for name in names if name in self.variables or name in _SETTINGS)
        doubted = {name: _bounded((*self.values(name), HOLE)) for name in known}
        return self._replace(variables={**self.variables, **doubted}) if doubted else self

    def doubting_all(self) -> "Scope":
        """After code that was not read. Two folders are spared, or they would never be known."""
        return self.doubting(name for name in self.variables if name not in ("HOME", "TMPDIR"))

    def moved(self, folders: Iterable[str], *, lost: bool) -> "Scope":
        found = unique(folders)
        return self._replace(
            folders=found[:_MAX_FOLDERS],
            lost=lost or len(found) > _MAX_FOLDERS,
            visited=unique((*self.visited, *self.folders))[: _MAX_FOLDERS + 1],
        )

    def either(self, other: "Scope") -> "Scope":
        """What holds where two ways through the line meet."""
        if other is self or other.ended:
            return self
        if self.ended:
            return other
        variables = self.variables
        if other.variables is not variables:
            variables = {
                name: _bounded((*self.values(name), *other.values(name)))
                for name in {**variables, **other.variables}
            }
        folders = unique((*self.folders, *other.folders))
        return Scope(
            folders[:_MAX_FOLDERS],
            variables,
            self.lost or other.lost or len(folders) > _MAX_FOLDERS,
            unique((*self.visited, *other.visited)),
            self.fed or other.fed,
            self.unsettled or other.unsettled,
        )

    def is_changed_in(self, after: "Scope") -> bool:
        """Whether code that began with every variable doubted has moved, or has set one."""
        before = self.doubting_all()
        return (after.folders, after.lost, after.variables) != (
            before.folders,
            before.lost,
            before.variables,
        )

    def widened(self, after: "Scope") -> "Scope":
        """What holds at the top of a loop whose first round led from this scope to `after`."""
        both = self.either(after)
        changed = [name for name in both.variables if both.values(name) != self.values(name)]
        return both.doubting(changed)._replace(lost=both.lost or both.folders != self.folders)


class Outcome(NamedTuple):
    """The scope if a command succeeds, and if it fails."""

    passed: Scope
    failed: Scope

    @property
    def either(self) -> Scope:
        return self.passed.either(self.failed)


def regardless(scope: Scope) -> Outcome:
    return Outcome(scope, scope)


def _bounded(values: Iterable[str]) -> tuple[str, ...]:
    found = unique(values)
    return found if len(found) <= MAX_VALUES else unique((*found[: MAX_VALUES - 1], HOLE))
