"""The files that a command opens, changes or destroys, from the role of each argument."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile

from gatelist.policy.arguments import MAX_PATH_LENGTH
from gatelist.policy.patterns import escape, is_literal
from gatelist.policy.shell.addresses import addresses_in, remote_host
from gatelist.policy.shell.command import HOLE, Command
from gatelist.policy.shell.expansion import STREAM, Expander, Field
from gatelist.policy.shell.operands import looks_like_a_path, paths_in, stand_in
from gatelist.policy.shell.place import Place
from gatelist.policy.shell.programs import find_program
from gatelist.policy.shell.usage import Usage, Use

_WRITING_OPTIONS = "-i -w --in-place --write --fix --delete --remove-files"
_CHANGING_ROLES = ("write", "tree", "existing", "target")
_NO_FILE = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", STREAM)
_SED_FILE = r"(?m)(?:^|[;{}\d$/|#,!])[ \t]*+[gpiIeM\d]{0,8}+([rRwW])[ \t]*+([^\n]+)"
_AWK_FILE = r'(getline[ \w$]{0,64}<|>) *+"([^"]+)"'


class Effects:
    """Gathers them for one command, which runs in `place`."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self.reads: list[str] = []
        self.guesses: list[str] = []
        self.looks: list[str] = []
        self.writes: list[str] = []
        # They stand in for computed names, so they can only restrict a call.
        self.guessed_writes: list[str] = []
        self.changes: list[str] = []
        self.destroys: list[str] = []
        self.addresses: list[str] = []
        # Words that are no files, unless the line turns what it prints into arguments.
        self.mentions: list[str] = []
        # It changes a file whose name is computed.
        self.changes_unnamed = False

    def command(self, written: str) -> Command:
        return Command(
            written,
            reads=(*self.reads, *self.writes),
            changes=(*self.changes, *self.writes, *self.guessed_writes, *self.destroys),
            destroys=tuple(self.destroys),
            writes=(*self.writes, *self.guessed_writes),
            guesses=(*self.guesses, *self.guessed_writes),
            looks=tuple(self.looks),
            addresses=tuple(self.addresses),
        )

    def named(self) -> list[str]:
        """The existing paths among all that the command names."""
        mentioned = (text for word in self.mentions for text in paths_in(word, self._place))
        return [*self.reads, *self._existing(mentioned)]

    def add(self, usage: Usage, *, computed_name: bool = False) -> None:
        uses = usage.uses
        if "remote" in usage.program.traits:
            uses = [self._unless_remote(use) for use in uses]
        takes_all = computed_name or _says_that_it_writes(usage)
        for role, text in uses:
            self._add(role, text, usage.program.wraps)
            # What a bare `*` brings in is not singled out for change.
            if role == "any" and (takes_all or not _is_star(text)):
                self.changes += map(self._place.path, paths_in(text, self._place))
        # An option may have given the target another role, as in `install -d`.
        is_recast = usage.texts("write") and not usage.texts("target", "into")
        if usage.program.operands[-1] == "target" and not is_recast:
            self._copy(usage._replace(uses=uses))

    def _unless_remote(self, use: Use) -> Use:
        is_file = use.role in ("read", "copy", "tree", "target")
        return Use("host", use.text) if is_file and remote_host(use.text) else use

    def _add(self, role: str, text: str, wraps: bool) -> None:
        if role in ("read", "copy"):
            self.read(text)
        elif role in ("write", "tree"):
            self.write(text, whole_tree=role == "tree")
        elif role == "existing":
            self._write_if_there(text)
        elif role in ("word", "name", "list") or (role == "folder" and not wraps):
            self._mention(role, text)
        elif role in ("maybe", "any", "link", "run"):
            self.may_read(text)
        elif role in ("host", "code", "data", "select"):
            self._add_text(role, text)
        elif role in ("sed", "awk"):
            for verb, path in re.findall(_SED_FILE if role == "sed" else _AWK_FILE, text):
                self._add_scripts_file(path.strip(), writes=verb in "wW>")

    def _add_text(self, role: str, text: str) -> None:
        if role == "host":
            self.addresses += addresses_in(text, is_address=True)
            if text.startswith("file:"):
                self.may_read(text)
        elif role == "code":
            self.addresses += addresses_in(text)
        elif role == "data" and (found := re.match(r"[\w.\[\]-]*=?@(.+)", text)):
            self.read(found[1])
        elif role == "select" and not text.startswith("!"):
            for glob in Expander({}, self._place).braces(text):
                self.may_read(glob)
                self.may_read(glob.replace("**/", "").replace("*", ""))

    def _add_scripts_file(self, path: str, *, writes: bool) -> None:
        """The script is not parsed, so `s/a/w x/` looks like a write of `x/`."""
        if writes and re.fullmatch(r"[\w./~-]*\w", path) and not re.search(r"/[gpiI\d]*$", path):
            self.write(path)
        elif writes:
            self.changes += self._paths(path)
        else:
            self.may_read(path)

    def read(self, text: str) -> None:
        if HOLE in text or "://" in text:
            self.may_read(text)
        else:
            self.reads += self._paths(text)

    def may_read(self, argument: str) -> None:
        place = self._place
        self.addresses += addresses_in(argument)
        self.guesses += self._paths(stand_in(argument))
        for text in paths_in(argument, place):
            if self._existing([text]):
                self.reads.append(place.path(text))
            elif looks_like_a_path(text):
                self.guesses.append(place.path(text))

    def write(self, text: str, *, whole_tree: bool = False) -> None:
        self.changes_unnamed |= text.startswith(HOLE)
        self.writes += self._paths(text)
        self.guessed_writes += self._paths(stand_in(text))
        self.destroys += self._paths(text) if whole_tree and HOLE not in text else ()

    def _write_if_there(self, text: str) -> None:
        """As for `git checkout`, whose operand may be a branch."""
        self.may_read(text)
        self.changes_unnamed |= text.startswith(HOLE)
        self.changes += self._paths(text)
        self.guessed_writes += self._paths(stand_in(text))
        self.writes += filter(self._place.exists, self._paths(text))

    def _mention(self, role: str, text: str) -> None:
        place = self._place
        globbed = isinstance(text, Field) and _is_globbed(text)
        if (role == "word" and globbed) or (role in ("list", "folder") and _is_folder(text, place)):
            self.reads += self._existing(paths_in(text, place))
            return
        self.mentions.append(text)
        if role != "word" and HOLE not in text:
            self.looks += self._existing([text])
            # A glob lists the folder that it is in.
            self.guesses += self._paths(posixpath.dirname(text)) if globbed else ()

    def _existing(self, texts: Iterable[str]) -> list[str]:
        place = self._place
        return [
            path
            for text in texts
            for path in self._paths(text)
            # In an unknown folder, any relative name may exist.
            if (place.lost and not text.startswith("/")) or place.exists(path)
        ]

    def _paths(self, text: str) -> list[str]:
        texts = paths_in(text, self._place) if HOLE in text else [text]
        names = (each for each in texts if each not in ("", "-") and len(each) <= MAX_PATH_LENGTH)
        return [self._place.path(name) for name in names if name not in _NO_FILE]

    def _copy(self, usage: Usage) -> None:
        place, options = self._place, usage.options
        sources = [use for use in usage.uses if use.role in ("read", "copy", "tree", "link")]
        targets = usage.texts("into") or usage.texts("target")
        if usage.texts("into"):
            role = sources[0].role if sources else usage.program.operands[0].rstrip(".")
            for last in usage.texts("target"):
                sources.append(Use(role, last))
                self._add(role, last, wraps=False)
        if not targets and "remote" in usage.program.traits:
            return
        target = targets[-1] if targets else "."
        # The line may make the folder first.
        made = posixpath.normpath(place.path(target)) in place.touched
        is_folder = _is_folder(target, place)
        enters = is_folder or target.endswith("/") or len(sources) > 1 or bool(usage.texts("into"))
        whole = any(role != "read" for role, _ in sources)
        self.changes += self._paths(target)
        self.reads += self._paths(target) if is_folder else ()
        if enters or made or HOLE in target or place.lost or not sources:
            for name in self._landed(usage, [text for _, text in sources]):
                self.write(posixpath.join(target, name), whole_tree=whole)
        clears = any(option.startswith("--del") for option, _ in options.given)
        if clears or not enters or (whole and not is_folder) or not sources:
            self.write(target, whole_tree=whole or clears)
        folder = target if is_folder else posixpath.dirname(target)
        for source in (text for role, text in sources if role == "link" and HOLE not in text):
            # A symbolic link's text is read from the link's own folder.
            self.destroys += (*self._paths(source), *self._paths(posixpath.join(folder, source)))

    def _landed(self, usage: Usage, sources: Sequence[str]) -> list[str]:
        """The names that the copy makes in the target folder."""
        merges = usage.options.has("-T --no-target-directory")
        skipped = [pattern.strip("/") for pattern in usage.texts("skip")]
        names: list[str] = []
        for source in sources:
            name = posixpath.basename(source.rstrip("/"))
            contents = merges or (usage.program.name == "rsync" and source.endswith("/"))
            if HOLE in source or not (contents or name in (".", "..")):
                names.append(name)
            else:
                for stars in ("*", ".*"):
                    names += map(posixpath.basename, self._place.glob(f"{escape(source)}/{stars}"))
        self._place.reading.spend(len(names) * len(skipped))
        return [name for name in names if not any(fnmatchcase(name, each) for each in skipped)]


def changes_files(name: str) -> bool:
    return any(role.rstrip(".") in _CHANGING_ROLES for role in find_program(name).operands)


def _says_that_it_writes(usage: Usage) -> bool:
    if not any(map(_is_star, usage.rest)):
        return False
    # A wrapper that is not known here may run a program that writes.
    leading = takewhile(lambda word: not _is_star(word), usage.rest)
    return usage.options.has(_WRITING_OPTIONS) or any(map(changes_files, leading))


def _is_star(argument: str) -> bool:
    return isinstance(argument, Field) and argument.word.source in ("*", "./*")


def _is_globbed(field: Field) -> bool:
    unquoted = (part.text for part in field.word.parts if part.kind == "text" and not part.quoted)
    return field != field.word.plain and not all(map(is_literal, unquoted))


def _is_folder(text: str, place: Place) -> bool:
    return HOLE not in text and bool(text) and place.files.is_dir(place.path(text))
