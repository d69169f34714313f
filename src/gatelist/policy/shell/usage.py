"""Reads a command's arguments by its row of the table: which are options, and what each is for."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gatelist.policy.shell.command import ANY_WORDS, HOLE, Stretch
from gatelist.policy.shell.options import Options
from gatelist.policy.shell.programs import MANY, Program, Valued, find_program, named, unknown

# No program gives these a value, so the word after one is an operand.
_BARE = ("--silent", "--quiet", "--verbose", "--debug", "--force", "--yes", "--global", "--help")
# In an unknown program, a longer word after one dash is one option and not several.
_MAX_CLUSTER = 4
_CHANGING = ("write", "tree", "existing")
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")


class Use(NamedTuple):
    role: str
    text: str


class Usage(NamedTuple):
    # The row of the innermost subcommand that has one.
    program: Program
    uses: Sequence[Use]
    options: Options
    stretches: tuple[Stretch, ...]
    # The positions where its subcommand may stand, if options come first.
    starts: Sequence[int]
    # The arguments less the names of its subcommands.
    rest: Sequence[str]

    def texts(self, *roles: str) -> list[str]:
        return [text for role, text in self.uses if role in roles]


def read_usage(name: str, arguments: Sequence[str]) -> Usage:
    return _Reading(find_program(name), arguments).usage()


class _Reading:
    def __init__(self, program: Program, arguments: Sequence[str]) -> None:
        self._program = program
        self._arguments = list(arguments)
        self._at = 0
        self._given: list[tuple[str, str]] = []
        self._values: list[Use] = []
        # Each with the folder that options before it have moved to.
        self._operands: list[tuple[str, str]] = []
        self._folder = ""
        self._subcommands: set[int] = set()
        self._starts: list[int] = []
        self._stretches: list[Stretch] = []
        self._words: list[tuple[str, bool]] = []
        self._flags: dict[str, None] = {}
        self._letters: dict[str, None] = {}
        # The option before this word, if the table does not say whether it takes a value.
        self._open = ""
        self._options_ended = "plain" in program.traits
        self._has_operand = False
        # Which operand is which cannot be told.
        self._unsure = any(ANY_WORDS in word for word in arguments)

    def usage(self) -> Usage:
        arguments = self._arguments
        if "bundled" in self._program.traits and arguments and arguments[0].isalpha():
            arguments[:] = self._unbundled()
        while self._at < len(arguments):
            self._at += 1
            self._read(arguments[self._at - 1])
        self._end_stretch()
        options = Options(self._given, [word for word, _ in self._operands], self._program.options)
        uses = self._switched([*self._values, *self._operand_uses(options)], options)
        rest = [word for n, word in enumerate(arguments) if n not in self._subcommands]
        return Usage(self._program, uses, options, tuple(self._stretches), self._starts, rest)

    def _unbundled(self) -> list[str]:
        """tar's first word is letters with no dash, whose values follow it in order."""
        letters, *others = self._arguments
        rest, words = iter(others), []
        for option in (f"-{letter}" for letter in letters):
            words += [option, next(rest, "")] if option in self._program.options else [option]
        return [*words, *rest]

    def _read(self, word: str) -> None:
        before, self._open = self._open, ""
        key, equals, value = word.partition("=")
        if self._options_ended:
            self._operand(word, "")
        elif word == "--":
            self._options_ended = True
            self._words.append((word, True))
        elif equals and key + equals in self._program.options:
            self._values.append(Use(self._program.options[key + equals].role, value))
            self._flags[word] = None
        elif not word.startswith("-") or word == "-":
            self._operand(word, before)
        elif self._is_one_option(word, key):
            self._option(key, value if equals else None, word)
        else:
            self._cluster(word)

    def _is_one_option(self, word: str, key: str) -> bool:
        program = self._program
        if word.startswith("--") or (len(key) > 2 and key in program.options):
            return True
        if "single-dash" in program.traits:
            return True
        is_short = word[1:].isalnum() and len(word) <= 1 + _MAX_CLUSTER
        return not (is_short or word[:2] in program.options or self._is_complete)

    @property
    def _is_complete(self) -> bool:
        """Whether its row lists every option that takes a value."""
        program = self._program
        return bool(program.name) and not program.has_subcommands and "open" not in program.traits

    def _cluster(self, word: str) -> None:
        self._flags[word] = None
        for end, letter in enumerate(word[1:], start=2):
            option = f"-{letter}"
            if option in self._program.options:
                self._option(option, word[end:] or None, option)
                return
            if not letter.isalnum():
                break
            self._flag(option)
        self._may_take_a_value(f"-{word[-1]}")
        self._values += [Use(self._default_role, word)] * (len(word) > 2)

    def _option(self, name: str, attached: str | None, word: str) -> None:
        valued = self._program.options.get(name) or unknown().options.get(name)
        if valued is None:
            self._unlisted(name, attached, word)
            return
        values = [] if attached is None else [attached]
        values += self._take(valued.takes - len(values), up_to_an_option=valued.takes == MANY)
        self._given.append((name, "".join(values[:1])))
        self._values += (Use(valued.role, value) for value in values)
        if valued.role == "folder" and values and not self._program.wraps:
            self._folder = posixpath.join(self._folder, values[0])
        self._spell(name, values)
        self._options_ended = name in self._program.traits.get("last", "").split()

    def _take(self, count: int, *, up_to_an_option: bool) -> list[str]:
        start, end = self._at, min(self._at + count, len(self._arguments))
        while self._at < end and not (up_to_an_option and self._arguments[self._at][:1] == "-"):
            self._at += 1
        return self._arguments[start : self._at]

    def _unlisted(self, name: str, attached: str | None, word: str) -> None:
        self._given.append((name, attached or ""))
        # A quoted sentence that starts with a dash is no option.
        if " " not in name:
            self._spell(name, [] if attached is None else [attached])
        if attached is None:
            self._may_take_a_value(name)
        if attached is not None or not word.startswith("--"):
            self._values.append(Use(self._default_role, word))
        following = self._arguments[self._at : self._at + 1] if attached is None else [attached]
        for valued in self._cut_short(name):
            self._unsure = True
            self._values += (Use(valued.role, value) for value in following)

    def _cut_short(self, name: str) -> Iterator[Valued]:
        options = self._program.options if name.startswith("--") else {}
        return (each for full, each in options.items() if each.takes and full.startswith(name))

    def _may_take_a_value(self, name: str) -> None:
        bare = name in _BARE or name in self._program.traits.get("bare", "").split()
        if not (bare or self._is_complete or name.startswith("--no-")):
            self._open = name

    def _flag(self, name: str) -> None:
        self._given.append((name, ""))
        self._spell(name, ())

    def _spell(self, name: str, values: Sequence[str]) -> None:
        """Note each way of writing the option."""
        groups = (group.split("=") for group in self._program.traits.get("same", "").split())
        names = next((group for group in groups if name in group), [name])
        if "single-dash" in self._program.traits and len(name) > 2:
            names = [*names, name[1:] if name.startswith("--") else f"-{name}"]
        for each in names:
            self._flags[" ".join([each, *values])] = None
            if values:
                self._flags[each + "=" * (len(each) > 2) + " ".join(values)] = None
            if len(each) == 2 and "single-dash" not in self._program.traits:
                self._letters[each[1]] = None

    def _operand(self, word: str, option_before: str) -> None:
        program = self._program
        # As in `cargo +nightly publish`.
        optional = bool(option_before) or (word.startswith("+") and not self._has_operand)
        optional |= "goals" in program.traits
        if option_before:
            self._flags[f"{option_before} {word}"] = None
        if word.startswith(HOLE) and not (word.strip(HOLE) or self._options_ended):
            self._flags[f"-{HOLE}"] = None
        if not (self._has_operand or self._subcommands):
            self._starts.append(self._at - 1)
        inner = None if self._has_operand else named(f"{program.name} {word}")
        ends_options = "ordered" in program.traits or program.wraps
        if ends_options and not self._options_ended and (inner or not optional):
            self._end_stretch()
            self._stretches.append(Stretch(((word, False),)))
            self._options_ended = not program.has_subcommands
            inner = inner or (unknown() if program.has_subcommands else None)
        else:
            self._words.append((word, optional and not inner))
        if inner:
            self._enter(inner)
        else:
            self._has_operand |= not optional
            self._operands.append((word, self._folder))

    def _enter(self, inner: Program) -> None:
        outer = self._program
        self._subcommands.add(self._at - 1)
        self._values += (Use("any", word) for word, _ in self._operands)
        self._operands.clear()
        if "ordered" in outer.traits:
            self._given.clear()
        else:
            inner = inner._replace(options={**outer.options, **inner.options})
        self._program = inner

    def _end_stretch(self) -> None:
        for one, *parts in (
            each.split("=") for each in self._program.traits.get("both", "").split()
        ):
            if one in self._flags or all(part in self._flags for part in parts):
                for name in (one, *parts):
                    self._spell(name, ())
        if self._words or self._flags:
            stretch = Stretch(tuple(self._words), tuple(self._flags), "".join(self._letters))
            self._stretches.append(stretch)
        self._words, self._flags, self._letters = [], {}, {}

    @property
    def _default_role(self) -> str:
        """For the value of an option that the row does not list."""
        roles = {role.rstrip(".") for role in self._program.operands}
        return "any" if roles & {"any", "subcommand", "target", *_CHANGING} else "maybe"

    def _operand_uses(self, options: Options) -> Iterator[Use]:
        program, operands = self._program, self._operands
        roles = [role.replace("subcommand", "any...") for role in program.operands]
        if options.has(program.traits.get("instead", "")):
            roles = roles[1:]
        if "method" in program.traits and operands and operands[0][0] in _METHODS:
            roles = ["text", *roles]
        # As in `sed -i '' s/a/b/ file`.
        operands = [each for each in operands if each[0] or roles[0] != "sed"]
        for (word, folder), role in zip(operands, _spread(roles, len(operands)), strict=True):
            hidden = self._unsure and role == "word" and "instead" in program.traits
            text = posixpath.join(folder, word) if folder and role != "text" else word
            yield Use("maybe" if hidden else role, text)

    def _switched(self, uses: list[Use], options: Options) -> list[Use]:
        computed = any(HOLE in word for word in self._arguments)
        # A word that is computed may undo an option that spares a file, or make `rm` recursive.
        undone = computed or any(name.startswith("--no-") for name, _ in self._given)
        for names, changes in self._program.switches:
            if options.has(names) or (computed and changes == {"write": "tree"}):
                spares = any(a in _CHANGING and b not in _CHANGING for a, b in changes.items())
                if not (spares and undone):
                    uses = [Use(changes.get(role, role), text) for role, text in uses]
        return uses


def _spread(roles: Sequence[str], count: int) -> list[str]:
    """A role for each of so many operands. The one with `...` repeats, or else the last."""
    repeats = next((n for n, role in enumerate(roles) if role.endswith("...")), len(roles) - 1)
    names = [role.rstrip(".?") for role in roles]
    before, after = names[:repeats], names[repeats + 1 :]
    if count <= len(before) + len(after):
        return [*before, *[names[repeats]] * count][:count]
    return [*before, *[names[repeats]] * (count - len(before) - len(after)), *after]
