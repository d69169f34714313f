"""Splits a call into subjects, each of which every layer judges by itself."""

import posixpath
from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gatelist.policy.argument_names import name_a_move
from gatelist.policy.arguments import (
    MAX_FOLDERS,
    MAX_PATH_LENGTH,
    MAX_PATHS,
    Arguments,
    Found,
    TooLarge,
    Unreadable,
    command_arguments,
    find_hosts,
    find_paths,
    possible_folders,
    working_folders,
)
from gatelist.policy.files import MAX_ENTRIES, Snapshot, entries_beneath
from gatelist.policy.keys import Item, Kind
from gatelist.policy.lists import DEFAULT_TOOLS
from gatelist.policy.paths import absolute, normalise, spellings, within
from gatelist.policy.surroundings import Surroundings

if TYPE_CHECKING:
    from gatelist.policy.shell import Command, Line

MAX_SUBJECTS = 20_000
READ = Item("tools:read", Kind.TOOL, "read")
WRITE = Item("tools:write", Kind.TOOL, "write")
EDIT = Item("tools:edit", Kind.TOOL, "edit")
_MAX_SHOWN = 200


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
        self.boxed = False
        self._lines = command_arguments(arguments)
        self._typed = find_paths(arguments)
        if (self._lines or self._typed.values) and not isinstance(around.files, Snapshot):
            self.around = around._replace(files=Snapshot(around.files))
        # What the rules have found of its commands and arguments, which many subjects share.
        self.findings: dict[Hashable, bool] = {}
        self.line = self._read_line()
        self.commands = self.line.commands if self.line else ()
        # Why some of the call's commands or paths are not known, if that is so.
        self.unreadable = self.line.unreadable if self.line else ""
        self.paths = self._read_paths()
        self._spellings: dict[str, tuple[str, ...]] = {}

    @property
    def moves(self) -> bool:
        return name_a_move([str(name) for name in self.arguments])

    @cached_property
    def _folders(self) -> list[str]:
        """Where the call says that it runs. A tool may ignore that, so `cwd` counts as well."""
        files = self.around.files
        named = [absolute(each, self.cwd, files) for each in working_folders(self.arguments)]
        if self.item.server or self.item.name not in DEFAULT_TOOLS:
            maybe = (absolute(each, self.cwd, files) for each in possible_folders(self.arguments))
            named += filter(files.is_dir, maybe)
        here = normalise(self.cwd)
        return [each for each in dict.fromkeys(named) if ".." in each or normalise(each) != here]

    def _read_paths(self) -> list[str]:
        typed = [
            path
            for path in self._typed.values
            if len(path) <= MAX_PATH_LENGTH or not self._is_content(path)
        ]
        if not typed:
            return []
        files = self.around.files
        paths = [absolute(path, self.cwd, files) for path in typed]
        from_cwd = dict(zip(typed, paths, strict=True))
        for folder in self._folders:
            paths += [absolute(text, folder, files) for text in typed if from_cwd[text] != folder]
            if len(paths) > 2 * MAX_PATHS:
                raise TooLarge(f"a call has at most {MAX_PATHS} paths")
        return list(dict.fromkeys(paths))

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
        if self.item.key == "tools:bash":
            self.require_readable_command()
        texts = [text for each in self._lines if (text := _as_line(each)) is not None]
        if not texts:
            return None
        if len(self._folders) > MAX_FOLDERS:
            raise TooLarge(f"a call has at most {MAX_FOLDERS} working folders")
        from gatelist.policy.shell import read_line

        return read_line(texts, self.cwd, self.around.files, self._folders)

    def require_readable_command(self) -> None:
        if not all(isinstance(text, str) for text in self._lines):
            raise Unreadable("the argument 'command' is not text")

    def require_readable_paths(self) -> None:
        if self._typed.fault:
            raise Unreadable(self._typed.fault)

    @cached_property
    def _hosts(self) -> Found:
        return find_hosts(self.arguments)

    def require_readable_hosts(self) -> None:
        if fault := self._hosts.fault or self._line_hosts[1]:
            raise Unreadable(fault)

    def spellings(self, path: str) -> tuple[str, ...]:
        if path not in self._spellings:
            self._spellings[path] = spellings(path, self.around.root, self.around.files)
        return self._spellings[path]

    def subjects(self, *, by_path: bool, by_host: bool) -> list[Subject]:
        """The call's commands, each with each of its paths and hosts if a rule reads those.

        What is only guessed is judged beside the subject that lacks it, so it can only restrict.
        """
        # A redirection on a whole block is no command, though it may read a file.
        commands: list[Command | None] = [
            each for each in self.commands if each.written or each.reads or each.addresses
        ]
        if not commands or not isinstance(self.arguments.get("command"), str):
            commands.append(None)
        subjects: list[Subject] = []
        for command in commands:
            hosts = self._hosts_of(command) if by_host else [None]
            for path in self._paths_of(command) if by_path else [None]:
                subjects += [Subject(command, path, host) for host in hosts]
                if len(subjects) > MAX_SUBJECTS:
                    raise TooLarge(f"a call has at most {MAX_SUBJECTS} commands, paths and hosts")
        return subjects

    def _paths_of(self, command: "Command | None") -> list[str | None]:
        reads = command.reads if command else ()
        named = [*self.paths, *reads] or self._folders
        sure = reads or (self.paths and any(self._typed.values.values()))
        named = [*named, *(command.guesses if command else ())]
        paths = dict.fromkeys(each for path in named for each in self.spellings(path))
        return [*paths] if sure else [None, *paths]

    def _hosts_of(self, command: "Command | None") -> list[str | None]:
        hosts = {**(self._line_hosts[0].get(command.written, {}) if command else {})}
        hosts |= self._hosts.values
        return [*hosts] if any(hosts.values()) else [None, *hosts]

    @cached_property
    def _line_hosts(self) -> tuple[dict[str, dict[str, bool]], str]:
        """Those of each command, and why one cannot be read. A program may go elsewhere too."""
        found: dict[str, dict[str, bool]] = {}
        fault = ""
        for command in self.commands:
            for address in command.addresses:
                from gatelist.policy.shell.addresses import hosts_in

                try:
                    hosts = dict.fromkeys(hosts_in(address), False)
                    found.setdefault(command.written, {}).update(hosts)
                except Unreadable as error:
                    fault = str(error)
        return found, fault

    def with_looks_as_paths(self) -> "Call | None":
        """The call as an allow rule may read it: `ls docs/a` is on the path docs/a."""
        if not any(command.looks for command in self.commands):
            return None
        other = copy(self)
        other.commands = tuple(c._replace(reads=(*c.reads, *c.looks)) for c in self.commands)
        return other

    @cached_property
    def changed(self) -> list[str]:
        """What its programs and redirections are known to change, in every spelling."""
        paths = [path for each in self.commands for path in (*each.writes, *each.redirects) if path]
        found = [each for path in paths for each in self.spellings(path)]
        for tree in filter(self.around.files.is_dir, self.cleared):
            left = len(paths) + 2 * MAX_ENTRIES - len(found)
            found += entries_beneath(tree, self.around.files, min(left, MAX_ENTRIES))
        return list(dict.fromkeys(found))

    @cached_property
    def cleared(self) -> Sequence[str]:
        """The folders that it removes, moves or overwrites with all that they hold."""
        trees = (path for c in self.commands for path in set(c.destroys).intersection(c.writes))
        return sorted({each for path in trees for each in self.spellings(path)})

    def redirections(self) -> Iterator["Call"]:
        """Each redirection to a file, as the call of `write` that it amounts to."""
        for target in dict.fromkeys(path for each in self.commands for path in each.redirects):
            write = Call(WRITE, {} if target is None else {"path": target}, self.cwd, self.around)
            write.boxed = self.boxed
            if target is None:
                write.unreadable = "it writes to a computed path"
            yield write

    def shown(self, path: str) -> str:
        inside = within(path, self.around.root)
        return path if inside is None else inside or "."

    def describe(self, subject: Subject) -> str:
        written = subject.command.written if subject.command else ""
        # A long command would be repeated for each of its paths.
        is_cut = len(written) > _MAX_SHOWN and (subject.path or subject.host)
        parts = [
            f"{written[:_MAX_SHOWN]}..." if is_cut else written,
            f"path {self.shown(subject.path)}" if subject.path else "",
            f"host {subject.host}" if subject.host else "",
        ]
        return ", ".join(filter(None, parts)) or self.item.key


def _as_line(command: object) -> str | None:
    """Many servers take a command as the list of its words."""
    if isinstance(command, list) and command and all(isinstance(word, str) for word in command):
        import shlex

        return shlex.join(command)
    return command if isinstance(command, str) else None
