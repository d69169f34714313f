"""Expands words as the shell would: variables, braces, `~`, splitting and globs.

Between the steps, a backslash marks each special character that was quoted.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence

from gatelist.policy.arguments import MAX_PATH_LENGTH
from gatelist.policy.patterns import escape
from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.limits import STEP
from gatelist.policy.shell.outputs import value_of, variable_of
from gatelist.policy.shell.place import Place
from gatelist.policy.shell.syntax import Part, Word

STREAM = "/dev/fd/63"
# Present among the variables once the line has changed how globs match.
GLOB_SETTINGS = "GLOBIGNORE"
_MAX_BRACE_WORDS = 1024
_SPECIAL = re.compile(r"[\\*?\[\]{},~ \t\n]")
_SEQUENCE = r"(-?\d{1,18}|[A-Za-z])\.\.(-?\d{1,18}|[A-Za-z])(?:\.\.-?(\d{1,18}))?"


class Field(str):
    """An argument that remembers the word it came from."""

    word: Word

    def __new__(cls, text: str, word: Word) -> "Field":
        field = super().__new__(cls, text)
        field.word = word
        return field


def as_typed(arguments: Iterable[str], *, plain: bool = False) -> list[str]:
    """The words behind the arguments: their source or, if plain, with only the quotes removed."""
    words: list[str] = []
    last = None
    for argument in arguments:
        if not isinstance(argument, Field):
            if plain or HOLE not in argument:
                words.append(argument)
        elif argument.word is not last:
            last = argument.word
            words.append(last.plain if plain else last.source)
    return words


class Expander:
    """Expands with one value for each variable, in one folder."""

    def __init__(self, values: Mapping[str, str], place: Place) -> None:
        self.place = place
        self._values = values

    def fields(self, words: Sequence[Word]) -> list[str]:
        return [Field(text, word) for word in words for text in self._expand(word)]

    def text(self, word: Word) -> str:
        """Neither split nor globbed, as in an assignment or a here-document."""
        return self._joined(self._value(part, quoted=True) for part in word.parts)

    def home_expanded(self, text: str) -> str:
        if not text.startswith("~"):
            return text
        user, slash, rest = text[1:].partition("/")
        return self._home_of(user) + slash + rest

    def _home_of(self, user: str) -> str:
        own = self.place.files.home
        if not user:
            return self._values.get("HOME", own)
        if user in ("+", "0", "+0"):
            return self.place.folder
        if user == posixpath.basename(own):
            return own
        return HOLE if re.fullmatch(r"[\w.+-]+", user) else f"~{user}"

    def _joined(self, pieces: Iterable[str]) -> str:
        found = list(pieces)
        self.place.reading.spend(STEP + sum(map(len, found)))
        return "".join(found)

    def _value(self, part: Part, *, quoted: bool) -> str:
        if part.kind == "text":
            return part.text
        if part.kind == "stream":
            return STREAM
        if part.kind == "printed":
            value = part.text
        else:
            value = self._values.get(variable_of(part), HOLE)
            self.place.reading.spend(8 * len(value) * (part.kind == "computed"))
            value = value_of(part, value)
        if quoted:
            return value
        return ANY_WORDS if "IFS" in self._values else value.replace(HOLE, ANY_WORDS)

    def _marked(self, part: Part) -> str:
        value = self._value(part, quoted=part.quoted)
        if part.quoted:
            return _quoted(value)
        return value if part.kind == "text" else re.sub(r"[\\{},~]", r"\\\g<0>", value)

    def _expand(self, word: Word) -> list[str]:
        if all(part.quoted for part in word.parts):
            return [self.text(word)]
        marked = self._joined(map(self._marked, word.parts))
        if marked and not _SPECIAL.search(marked):
            return [marked]
        fields = [
            field
            for alternative in self.braces(marked)
            for piece in re.findall(r"(?:\\.|[^ \t\n])+", alternative, re.DOTALL)
            for field in self._globbed(self._tilde(piece))
        ]
        return fields or ([""] if any(part.quoted for part in word.parts) else [])

    def _tilde(self, marked: str) -> str:
        if not marked.startswith("~"):
            return marked
        user, slash, rest = marked[1:].partition("/")
        return _quoted(self._home_of(user)) + slash + rest

    def braces(self, marked: str) -> list[str]:
        done: list[str] = []
        waiting = [marked]
        while waiting:
            text = waiting.pop()
            self.place.reading.spend(STEP + 4 * len(text))
            if found := _first_brace(text):
                start, end, alternatives = found
                if len(done) + len(waiting) + len(alternatives) > _MAX_BRACE_WORDS:
                    self.place.reading.doubt(f"its braces make more than {_MAX_BRACE_WORDS} words")
                    return [*done, ANY_WORDS]
                waiting += (text[:start] + item + text[end:] for item in reversed(alternatives))
            else:
                done.append(text)
        return done

    def _globbed(self, marked: str) -> list[str]:
        literal = re.sub(r"\\(.)", r"\1", marked, flags=re.DOTALL)
        if len(marked) > MAX_PATH_LENGTH and len(posixpath.normpath(marked)) > MAX_PATH_LENGTH:
            return [literal]
        unquoted = re.sub(r"\\.", "", marked, flags=re.DOTALL)
        if HOLE in marked or not ("*" in unquoted or "?" in unquoted or "]" in unquoted[1:]):
            return [literal]
        if GLOB_SETTINGS in self._values:
            self.place.reading.doubt("it changes how globs match")
        return self.place.glob(_python_glob(marked)) or [literal]


def _quoted(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def _python_glob(marked: str) -> str:
    """Where Python has no like of a bracket expression, `?` matches more in its place."""

    def convert(found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == "\\":
            return escape(text[1])
        return "?" if re.search(r"[\\\[^]", text[1:]) else text

    bracket = r"\[[!^]?\]?(?:\[[:=.][^\]]{1,16}\]|\\.|[^\]/]){0,256}+\]"
    return re.sub(rf"\\.|{bracket}", convert, marked, flags=re.DOTALL)


def _first_brace(marked: str) -> tuple[int, int, list[str]] | None:
    """The span and the alternatives of the leftmost pair of braces that expands."""
    if "{" not in marked:
        return None
    opened: list[list[int]] = []
    first = None
    for found in re.finditer(r"\\.|[{,}]", marked, re.DOTALL):
        if found[0] == "{":
            opened.append([found.start()])
        elif found[0] == "," and opened:
            opened[-1].append(found.start())
        elif found[0] == "}" and opened:
            marks = [*opened.pop(), found.start()]
            expands = len(marks) > 2 or re.compile(_SEQUENCE).fullmatch(
                marked, marks[0] + 1, marks[1]
            )
            if expands and (first is None or marks[0] < first[0]):
                first = marks
    if first is None:
        return None
    items = [marked[first[n] + 1 : first[n + 1]] for n in range(len(first) - 1)]
    return first[0], first[-1] + 1, items if len(items) > 1 else _sequence(*items[0].split(".."))


def _sequence(first: str, last: str, stride: str = "1") -> list[str]:
    if first.isalpha() != last.isalpha():
        return [HOLE]
    start, stop = (ord(end) if end.isalpha() else int(end) for end in (first, last))
    step = (abs(int(stride)) or 1) * (1 if start <= stop else -1)
    numbers = range(start, stop + (1 if step > 0 else -1), step)
    if first.isalpha():
        return [_quoted(chr(number)) for number in numbers]
    if len(numbers) > _MAX_BRACE_WORDS // 4:
        return [first, HOLE, last]
    padded = any(re.match(r"-?0\d", end) for end in (first, last))
    return [str(number).zfill(max(len(first), len(last)) if padded else 0) for number in numbers]
