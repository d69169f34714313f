"""A box laid over the files that exist now: plain data, which a back end builds."""

import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from gatelist.policy.confinement import Closure, Sieve
from gatelist.policy.errors import GatelistError


class SandboxError(GatelistError):
    """The box cannot be built, so the command does not run."""


class Access(StrEnum):
    WRITE = "write"
    READ = "read"
    NONE = "none"
    SCRATCH = "scratch"  # an empty folder of the box's own, in place of a hidden temp folder


class Region(NamedTuple):
    """It holds for a path, and for all beneath it that has no region of its own."""

    access: Access
    closure: Closure | None = None


class Layout(NamedTuple):
    root: str
    owner: str  # the project and the chain of agents
    regions: Mapping[str, Region]  # by path, a folder before what is in it
    fixed: Sequence[str]  # folders and links on the way to a region, which must not be moved
    stand_ins: Mapping[str, str | None]  # what to put at a missing path: a text, or a folder
    sockets: Sequence[str]
    hosts: Sequence[Sieve]
    variables: Sequence[Sieve]
    temp: str
    git_top: str  # the top of the work tree, or ""
    git_folder: str  # the one that all worktrees share
    private: str  # where the back end keeps its own files, in the state folder

    def region_of(self, path: str) -> tuple[str, Region]:
        return region_of(path, self.regions)

    @property
    def writable(self) -> list[str]:
        return [path for path, region in self.regions.items() if region.access is Access.WRITE]

    def to_json(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def from_json(cls, text: str) -> "Layout":
        def closure(fields: list[str] | None) -> Closure | None:
            return Closure(*fields) if fields else None

        data = json.loads(text)
        for path, (access, fields) in data["regions"].items():
            data["regions"][path] = Region(Access(access), closure(fields))
        for key in ("hosts", "variables"):
            data[key] = [
                Sieve([(globs, closure(fields)) for globs, fields in entries])
                for (entries,) in data[key]
            ]
        return cls(**data)


def ancestors(path: str) -> Iterator[str]:
    """The nearest first."""
    while path != (path := posixpath.dirname(path)):
        yield path


def region_of(path: str, regions: Mapping[str, Region]) -> tuple[str, Region]:
    start = path if path in regions else next(each for each in ancestors(path) if each in regions)
    return start, regions[start]


class BoxedCommand(NamedTuple):
    """Start `argv` with this process's own variables, and hand it the descriptor."""

    argv: list[str]
    descriptor: int
