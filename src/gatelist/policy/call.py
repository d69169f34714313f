"""Splits a call into subjects, each of which every layer judges by itself."""

import posixpath
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gatelist.policy.arguments import (
    MAX_PATH_LENGTH,
    MAX_PATHS,
    Arguments,
    TooLarge,
    Unreadable,
    folder_arguments,
    hosts,
    path_arguments,
)
from gatelist.policy.keys import Item, Kind
from gatelist.policy.paths import absolute, normalise, spellings, within
from gatelist.policy.surroundings import Surroundings

if TYPE_CHECKING:
    from gatelist.policy.shell import Command, Line

MAX_SUBJECTS = 20_000
WRITE = Item("tools:write", Kind.TOOL, "write")


class Subject(NamedTuple):
    """At most one command, one path and one host. The call's verdict is the strictest of all."""

    command: "Command | None" = None
    path: str | None = None
    host: str | None = None


class Call:
    """Reads each kind of argument once, and only when it is needed."""

    def __init__(self, item: Item, arguments: Arguments, cwd: str, around: Surroundings) -> None:
        self.item = item
        self.arguments = arguments
        self.cwd = cwd
        self.around = around
        self.line = self._read_line()
        self.commands = self.line.commands if self.line else ()
        # Why some of the call's commands or paths are not known, if that is so.
        self.unreadable = self.line.unreadable if self.line else ""
        self.paths = self._read_paths()
        self._spellings: dict[str, tuple[str, ...]] = {}

    @property
    def moves(self) -> bool:
        return "source" in self.arguments and "destination" in self.arguments

    def _read_paths(self) -> list[str]:
        typed = [
            path
            for path in path_arguments(self.arguments, strict=False)
            if len(path) <= MAX_PATH_LENGTH or not self._is_content(path)
        ]
        if not typed:
            return []
        files = self.around.files
        paths = [absolute(path, self.cwd, files) for path in typed]
        for folder in folder_arguments(self.arguments) if self.item.server else ():
            start = absolute(folder, self.cwd, files)
            others = [path for path in typed if path != folder]
            if others and files.is_dir(start):
                paths += [absolute(path, start, files) for path in others]
            if len(paths) > 2 * MAX_PATHS:
                raise TooLarge(f"a call has at most {MAX_PATHS} paths")
        return paths

    def _is_content(self, text: str) -> bool:
        """Whether a text that is too long for a path is a `file` or a `source` given whole.

        Raises TooLarge for what `..`, padding or links could still bring down to a real path.
        """
        files = self.around.files
        start = absolute(text[:MAX_PATH_LENGTH], self.cwd, files)
        has_no_folder = "/" not in text or not files.exists(files.resolve(posixpath.dirname(start)))
        if has_no_folder and ".." not in text.split("/") and len(normalise(text)) > MAX_PATH_LENGTH:
            return True
        raise TooLarge(f"a path has at most {MAX_PATH_LENGTH} characters")

    def _read_line(self) -> "Line | None":
        command = self.arguments.get("command")
        if isinstance(command, str):
            from gatelist.policy.shell import read_line

            return read_line(command, self.cwd, self.around.files)
        if "command" in self.arguments and self.item.key == "tools:bash":
            self.require_readable_command()
        return None

    def require_readable_command(self) -> None:
        if not isinstance(self.arguments.get("command", ""), str):
            raise Unreadable("the argument 'command' is not text")

    @cached_property
    def _path_fault(self) -> str:
        try:
            path_arguments(self.arguments)
        except Unreadable as error:
            return str(error)
        return ""

    def require_readable_paths(self) -> None:
        if self._path_fault:
            raise Unreadable(self._path_fault)

    @cached_property
    def _host_fault(self) -> str:
        try:
            hosts(self.arguments)
        except Unreadable as error:
            return str(error)
        return ""

    def require_readable_hosts(self) -> None:
        if self._host_fault:
            raise Unreadable(self._host_fault)

    def spellings(self, path: str) -> tuple[str, ...]:
        if path not in self._spellings:
            self._spellings[path] = spellings(path, self.around.files)
        return self._spellings[path]

    def subjects(self, *, by_path: bool, by_host: bool) -> list[Subject]:
        """The call's commands, each with each of its paths and hosts if a rule reads those."""
        each_host: list[str | None] = [*hosts(self.arguments, strict=False)] if by_host else []
        subjects: list[Subject] = []
        # A redirection on a whole block is no command, though it may read a file.
        judged = [each for each in self.commands if each.written or each.reads]
        each_command: list[Command | None] = [*judged] or [None]
        for command in each_command:
            named = [*self.paths, *(command.reads if command else ())] if by_path else []
            paths = dict.fromkeys(each for path in named for each in self.spellings(path))
            for path in paths or [None]:
                subjects += [Subject(command, path, host) for host in each_host or [None]]
                if len(subjects) > MAX_SUBJECTS:
                    raise TooLarge(f"a call has at most {MAX_SUBJECTS} commands, paths and hosts")
        return subjects

    def redirections(self) -> Iterator["Call"]:
        """Each redirection to a file, as the call of `write` that it amounts to."""
        for target in dict.fromkeys(path for each in self.commands for path in each.redirects):
            write = Call(WRITE, {} if target is None else {"path": target}, self.cwd, self.around)
            if target is None:
                write.unreadable = "it writes to a computed path"
            yield write

    def shown(self, path: str) -> str:
        inside = within(path, self.around.root)
        return path if inside is None else inside or "."

    def describe(self, subject: Subject) -> str:
        parts = [
            subject.command.written if subject.command else "",
            f"path {self.shown(subject.path)}" if subject.path else "",
            f"host {subject.host}" if subject.host else "",
        ]
        return ", ".join(filter(None, parts)) or self.item.key
