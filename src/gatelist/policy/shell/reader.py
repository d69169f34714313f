"""Reads each simple command of a line, and those that it would start."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import dropwhile, islice, product

from gatelist.policy.files import Files
from gatelist.policy.shell import builtins
from gatelist.policy.shell.addresses import addresses_in
from gatelist.policy.shell.administration import administers
from gatelist.policy.shell.assignments import is_harmless
from gatelist.policy.shell.command import DOCUMENT, HOLE, Command, Line
from gatelist.policy.shell.effects import Effects
from gatelist.policy.shell.expansion import GLOB_SETTINGS, Expander, Field, as_typed
from gatelist.policy.shell.find import found_by
from gatelist.policy.shell.flow import Flow, with_parameters
from gatelist.policy.shell.inner import Inner
from gatelist.policy.shell.lexer import Lexer, parse
from gatelist.policy.shell.limits import MAX_LENGTH, STEP
from gatelist.policy.shell.mentions import Mentions
from gatelist.policy.shell.options import program
from gatelist.policy.shell.outputs import variable_of
from gatelist.policy.shell.place import Place
from gatelist.policy.shell.record import Record
from gatelist.policy.shell.redirects import Streams, read_redirects
from gatelist.policy.shell.scope import MAX_VALUES, Outcome, Scope, regardless, unique
from gatelist.policy.shell.spellings import spell
from gatelist.policy.shell.syntax import ASSIGNMENT, Simple, Word
from gatelist.policy.shell.usage import read_usage
from gatelist.policy.shell.wrappers import is_stream, unwrap

_NAME_PRINTERS = ("echo", "printf", "ls", "find", "realpath", "readlink", "git ls-files")
_BASH_LIKE = ("bash", "zsh", "eval", "trap", "alias")


def read_line(
    line: str | Sequence[str], cwd: str, files: Files, others: Sequence[str] = ()
) -> Line:
    """Reads one line, or several as one. It starts in `cwd`, or in one of the `others`.

    Raises ValueError for a NUL, or past a limit of size, nesting or number of commands.
    """
    texts = [line] if isinstance(line, str) else line
    if sum(map(len, texts)) > MAX_LENGTH:
        raise ValueError(f"A shell line may have at most {MAX_LENGTH} characters.")
    if any(HOLE in text for text in texts):
        raise ValueError("A shell line may not hold a NUL character.")
    reader = _Reader(cwd, files)
    for text in texts:
        reader.read(text, others)
    for command in (*reader.reading.assignments.commands(), *reader.mentions.commands()):
        reader.record.add(command)
    if reader.reading.unreadable:
        reader.suspect_printed_text()
    return Line(reader.record.commands(), reader.reading.unreadable)


class _Reader(Flow):
    def __init__(self, cwd: str, files: Files) -> None:
        super().__init__(cwd)
        self.record = Record()
        self.mentions = Mentions()
        self._files = files

    def read(self, line: str, others: Sequence[str] = ()) -> None:
        variables = {"HOME": (self._files.home,), "TMPDIR": self._temp_folders(line)}
        scope = Scope((self.reading.start, *others), variables)
        self.run(parse(line, self.reading), scope)

    def _temp_folders(self, line: str) -> tuple[str, ...]:
        """Where the shell lacks the variable, `$TMPDIR/etc/x` is `/etc/x`."""
        tops = re.findall(r"""\$\{?TMPDIR\}?"?(/[^/\s"';]*)""", line) if "TMPDIR" in line else ()
        return (self._files.temp, "") if any(map(self._files.exists, tops)) else (self._files.temp,)

    def suspect_printed_text(self) -> None:
        """What a line prints may be what it runs unseen, and no rule need be there to ask."""
        other = _Reader(self.reading.start, self._files)
        other.reading = self.reading
        for text, written in self.record.printed.items():
            other.record = Record()
            other.read(text.replace(HOLE, "${_}"))
            for each in other.record.commands():
                changes = (*each.changes, *filter(None, each.redirects))
                self.record.add(
                    Command(written, (), (), (), changes, each.destroys, each.administers)
                )

    def simple(self, simple: Simple, scope: Scope) -> Outcome:
        words = (*simple.assignments, *simple.words, *(r.target for r in simple.redirects))
        scope = self._substitute(words, scope)
        if simple.role == "words":
            return regardless(scope)
        if simple.role == "for":
            for word in words[1:]:
                self.reading.spend(len(words[0].source))
                self.reading.assignments.hidden(words[0].bare, word.source)
            expanders = self._expanders(words, scope)
            values = [field for each in expanders for field in each.fields(words[1:])]
            return regardless(self._assign(words[0].bare, values, scope))
        environment = reduce(self._assignment, simple.assignments, scope)
        outcomes = [
            self._command(simple, scope, environment, expander)
            for expander in self._expanders(words, scope)
        ]
        passed, failed = (reduce(Scope.either, side) for side in zip(*outcomes, strict=True))
        return Outcome(passed, failed)

    def _substitute(self, words: Sequence[Word], scope: Scope) -> Scope:
        """Read the substitutions in these words. Expanding them may also set variables."""
        for part in (part for word in words for part in word.parts):
            feeds = part.kind == "stream" and part.text.startswith(">(")
            # `$_` is the last argument of the command before.
            self.mentions.relayed |= feeds or variable_of(part) == "_"
            for script in part.scripts:
                with self.reading.nested():
                    self.run_captured(script, scope._replace(fed=scope.fed or feeds))
            if part.kind == "computed" and re.match(r"\$?\(\(|\$\[|\$\{.*=", part.text, re.DOTALL):
                self.reading.spend(len(part.text))
                scope = scope.doubting(re.findall(r"[A-Za-z_]\w*", part.text))
        return scope

    def _expanders(self, words: Sequence[Word], scope: Scope) -> Iterator[Expander]:
        """One for each folder and each combination of values that the words depend on."""
        names = [variable_of(part) for word in words for part in word.parts]
        known = [n for n in unique((*names, "HOME", "IFS", GLOB_SETTINGS)) if n in scope.variables]
        choices = [scope.values(name) for name in known]
        most = 1 if self.reading.strained else MAX_VALUES
        combinations = list(islice(product(*choices), most + 1))
        if len(combinations) > most:
            combinations[-1] = tuple(each[0] if len(each) == 1 else HOLE for each in choices)
        for folder in scope.folders:
            place = Place(folder, scope.lost, self._files, self.reading, self.record.touched)
            for values in combinations:
                self.reading.spend(10 * STEP + len(scope.variables))
                here = {"PWD": HOLE if scope.lost else folder}
                yield Expander(here | dict(zip(known, values, strict=True)), place)

    def _assignment(self, scope: Scope, word: Word) -> Scope:
        found = re.match(ASSIGNMENT, word.bare, re.DOTALL)
        assert found
        name, subscript, appends = found.groups()
        self.reading.assignments.shown(name, word.bare[found.end() :])
        if subscript:
            self._read_expansions(word.plain, scope)
            return self._assign(name, [*scope.values(name), HOLE], scope)
        in_home = word.bare.startswith("~", found.end())
        values = []
        for expander in self._expanders([word], scope):
            value = expander.text(word).partition("=")[2]
            values.append(expander.home_expanded(value) if in_home else value)
        if appends:
            self.reading.spend(len(values) * sum(map(len, scope.values(name))))
            values = [old + new for old in scope.values(name) for new in values]
        return self._assign(name, values, scope)

    def _assign(self, name: str, values: Sequence[str], scope: Scope) -> Scope:
        for value in unique(values):
            self._read_setting(name, value, scope)
        return scope.assign(name, values)

    def _read_setting(self, name: str, value: str, scope: Scope) -> None:
        """Read a value that will be run, by the shell or by a program."""
        if re.fullmatch(builtins.COMMAND_VARIABLES, name) and HOLE not in value:
            self._read_text(value, scope.doubting_all())
        elif re.fullmatch(builtins.RENAMING_VARIABLES, name):
            self.reading.doubt(f"it sets {name}")
        elif name.startswith("GIT_CONFIG_KEY_") and re.match(r"(?i)alias\.|.*\0", value):
            self.reading.doubt("it defines a git alias in the environment")
        elif name in ("BASH_ENV", "ENV") and is_stream(value):
            self.reading.doubt("a shell in it runs the output of a command")
        elif name in ("BASH_ENV", "PS0", "PS1", "PS4") or _has_subscript(value):
            self._read_expansions(value, scope)

    def _read_expansions(self, text: str, scope: Scope) -> None:
        if "$(" in text or "`" in text:
            word = Lexer("", self.reading).document(text.replace(HOLE, "${_}"))
            self._substitute([word], scope.doubting_all())

    def _read_text(self, text: str, scope: Scope, *, posix_too: bool = False) -> Scope:
        if HOLE in text:
            self.reading.doubt("a shell in it is given computed text")
            text = re.sub("\0+", "${_}", text)
        with self.reading.nested():
            if posix_too and re.search(r"\[\[|\(\(|\$['\[]|&>", text):
                self.run(parse(text, self.reading, posix=True), scope)
            return self.run(parse(text, self.reading), scope).either

    def _command(
        self, simple: Simple, scope: Scope, environment: Scope, expander: Expander
    ) -> Outcome:
        place = expander.place
        argv = self._arguments(simple.words, expander)
        effects = Effects(place)
        streams = read_redirects(simple.redirects, expander, effects)
        sources = [word.source for word in (*simple.assignments, *simple.words)]
        written = " ".join(sources)
        unprefixed = " ".join(dropwhile(is_harmless, sources))
        prefixes = [expander.text(word) for word in simple.assignments]
        prefixed = (" ".join([*prefixes, *argv]),) if prefixes else ()
        effects.addresses += (each for text in prefixes if argv for each in addresses_in(text))
        self.record.add(
            effects.command(written)._replace(
                spellings=(
                    *prefixed,
                    *(DOCUMENT + text.replace(HOLE, "") for text in streams.texts),
                ),
                redirects=tuple(streams.writes),
                unprefixed=(unprefixed,) if argv and unprefixed != written else (),
            )
        )
        if None in streams.writes:
            self._suspect_named_files(written)
        printed = " ".join(argv[1:]) if argv[:1] in (["echo"], ["printf"]) else ""
        self.record.note_printed(written, streams.texts if argv == ["cat"] else [printed])
        here = environment._replace(folders=(place.folder,))
        feeds = streams.piped or bool(streams.texts)
        if not argv:
            return regardless(here._replace(fed=here.fed or feeds))
        outcome = self._invoke(written, argv, here, place, streams)
        if argv[0] == "exec":
            return regardless(scope._replace(fed=scope.fed or feeds))
        if prefixes:
            # Whether a prefix outlasts its command depends on the command and on the shell.
            names = unique(prefix.partition("=")[0].rstrip("+") for prefix in prefixes)
            outcome = Outcome(*(_without(names, side, scope) for side in outcome))
        if any(each.target.source not in ("/dev/null", "1", "2") for each in simple.redirects):
            # A redirection that fails skips the command.
            return Outcome(outcome.passed, outcome.failed.either(scope))
        return outcome

    def _arguments(self, words: Sequence[Word], expander: Expander) -> list[str]:
        if words and words[0].source.startswith("(("):
            return ["(("]
        if not words or words[0].bare not in ("[[", *builtins.DECLARERS):
            return expander.fields(words)
        argv: list[str] = []
        for word in words:
            # These are neither split nor globbed.
            if words[0].bare == "[[" or re.match(ASSIGNMENT, word.bare):
                text = expander.text(word)
                if found := re.match(r"(\w+=)?(?=~)", word.bare):
                    text = found[0] + expander.home_expanded(text[found.end() :])
                argv.append(Field(text, word))
            else:
                argv += expander.fields([word])
        return argv

    def _invoke(
        self, written: str, argv: Sequence[str], scope: Scope, place: Place, streams: Streams
    ) -> Outcome:
        """Record one command, and read all that it would run."""
        name = argv[0]
        inner = builtins.unwrap_builtin(argv) or unwrap(argv, place)
        inside = builtins.enter(inner.folders, scope, place) if inner.folders else scope
        there = place._replace(folder=inside.folders[0], lost=inside.lost)
        self._describe(written, argv, inner, place, there)
        if program(name) == "xargs":
            self.mentions.relayed = True
            self.mentions.note_lists(written, streams.texts, place)
        if name in builtins.SUBSCRIPT_READERS:
            self._read_names(written, argv, scope)
        fed = scope._replace(fed=scope.fed or streams.piped or bool(streams.texts))
        called = self.call(name, argv[1:], fed)
        after = self._run_inner(name, inner, inside, there, streams)
        outcome = builtins.after_builtin(argv, scope, place)
        if name in builtins.TRANSPARENT or name in ("source", "."):
            outcome = regardless(outcome.either.either(after))
        elif name in ("trap", "alias") and inner.lines and scope.is_changed_in(after):
            # That code may run between any two later commands.
            outcome = regardless(scope.either(after)._replace(lost=True, unsettled=True))
        if called:
            return regardless(outcome.either.either(called._replace(fed=scope.fed)))
        return outcome

    def _describe(
        self, written: str, argv: Sequence[str], inner: Inner, place: Place, there: Place
    ) -> None:
        for form in (argv, *inner.equivalents):
            spelled = spell(form, place)
            self.record.add(spelled._replace(written=written, administers=administers(form)))
        usage = read_usage(inner.owner or argv[0], inner.own)
        effects = Effects(there)
        effects.reads += [there.folder] if inner.folders and not there.lost else []
        effects.add(usage, computed_name=HOLE in program(argv[0]))
        if usage.program.name in ("find", "gfind") and "-delete" in argv:
            for path in found_by(argv[1:], there):
                effects.write(path, whole_tree=True)
        if effects.changes_unnamed and usage.program.name not in ("mkdir", "touch"):
            self._suspect_named_files(written)
        captured = self.captured and "silent" not in usage.program.traits
        self.mentions.note(written, effects, there, captured=captured)
        if usage.program.name in _NAME_PRINTERS:
            named = dict.fromkeys(effects.named())
            self.record.named.update(named)
            self.record.piped.update(named if captured else ())
        self.record.add(effects.command(written))

    def _suspect_named_files(self, written: str) -> None:
        """A computed path is likely to be one that the line has printed: `echo x | xargs rm`."""
        self.reading.spend(STEP * len(self.record.named))
        named = [path for path in self.record.named if not self._files.is_dir(path)]
        self.record.add(Command(written, changes=tuple(named), writes=tuple(self.record.piped)))

    def _read_names(self, written: str, argv: Sequence[str], scope: Scope) -> None:
        self.reading.assignments.by_name(builtins.names_set(argv))
        for expression in builtins.expressions(argv):
            self.reading.assignments.arithmetic(expression)
        for argument in argv[1:]:
            name, equals, value = argument.partition("=")
            if _has_subscript(argument) and (argv[0] != "printf" or argv[1].startswith("-v")):
                self._read_expansions(argument, scope)
            elif equals and argv[0] in builtins.DECLARERS:
                self.record.add(Command(written, (argument,)))
                self.reading.assignments.shown(name, value)
                self._read_setting(name, value, scope)
                if value.startswith("("):
                    self._read_expansions(value, scope)

    def _run_inner(
        self, name: str, inner: Inner, scope: Scope, place: Place, streams: Streams
    ) -> Scope:
        self.reading.doubt(inner.unreadable)
        for setting in inner.environment:
            variable, _, value = setting.partition("=")
            guesses = scope.values(variable) if value == HOLE else ()
            scope = self._assign(variable, [value, *guesses], scope)
        lines = list(inner.lines)
        if inner.runs_input:
            lines += streams.texts
            if streams.piped or (scope.fed and not streams.texts):
                self.reading.doubt("a shell in it is fed from a pipe")
        after = scope
        if lines:
            # Another shell has only the variables that were exported.
            fed = scope.fed or streams.piped or bool(streams.texts)
            child = with_parameters(scope.doubting_all(), inner.parameters)._replace(fed=fed)
            posix_too = program(name) not in _BASH_LIKE
            scopes = [self._read_text(text, child, posix_too=posix_too) for text in lines]
            after = reduce(Scope.either, scopes)._replace(fed=scope.fed)
        for argv in filter(None, inner.commands):
            with self.reading.nested():
                written = " ".join(as_typed(argv)) or '"$@"'
                after = after.either(self._invoke(written, argv, scope, place, streams).either)
        return after


def _has_subscript(text: str) -> bool:
    return bool(re.search(r"\w\[", text)) and ("$(" in text or "`" in text)


def _without(names: Sequence[str], after: Scope, before: Scope) -> Scope:
    kept = {n: v for n, v in after.variables.items() if n not in names or n in before.variables}
    restored = after._replace(variables=kept)
    for name in names:
        if name in before.variables:
            restored = restored.assign(name, (*before.values(name), *after.values(name)))
    return restored
