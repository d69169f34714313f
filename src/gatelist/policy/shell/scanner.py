"""Reads words as bash does: quotes, escapes, expansions, and the substitutions inside them."""

import re
from abc import ABC, abstractmethod

from gatelist.policy.shell.limits import STEP, Reading
from gatelist.policy.shell.outputs import document_printed
from gatelist.policy.shell.syntax import ASSIGNMENT, SYNTAX_ERROR, Node, Part, Word

_WORD_ENDS = " \t\n;&|()<>"
_BARE = re.compile(r"""[^ \t\n;&|()<>\\'"`$]+""")
_QUOTED = re.compile(r'[^\\"`$]+')
_NAME = r"[A-Za-z_](?:[A-Za-z0-9_]|\\\n)*|[0-9@*#?$!-]"
_ANSI_ESCAPE = r"\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|[0-7]{1,3}|c.|.)"
_ANSI_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Scanner(ABC):
    """`posix` reads as dash does, to which some of bash's syntax is ordinary text."""

    def __init__(self, text: str, reading: Reading, *, posix: bool = False, at: int = 0) -> None:
        self.text = text
        self.reading = reading
        self.posix = posix
        self.at = at

    @abstractmethod
    def script(self, *, enclosed: bool = False) -> Node:
        """The commands up to the end or, if enclosed, through the closing parenthesis."""

    def sees(self, *options: str) -> bool:
        return self.text.startswith(options, self.at)

    def take(self, pattern: str | re.Pattern[str]) -> str:
        found = re.compile(pattern).match(self.text, self.at)
        if not found:
            return ""
        self.at = found.end()
        return found[0]

    def word(self) -> Word | None:
        start = self.at
        parts: list[Part] = []
        while self.at < len(self.text):
            self.reading.spend(STEP)
            if self.sees("<(", ">("):
                parts.append(self._substitution(quoted=True)._replace(kind="stream"))
            elif self.sees("(") and parts and self._continues_word(start, parts):
                continue
            elif self.text[self.at] in _WORD_ENDS:
                break
            else:
                parts += self._unquoted()
        return Word(self.text[start : self.at], tuple(parts)) if parts else None

    def document(self, text: str) -> Word:
        """Text that is expanded like a here-document's body."""
        with self.reading.nested():
            return Word(text, tuple(self._within(text).quoted_parts(closer="")))

    def quoted_parts(self, closer: str) -> list[Part]:
        parts = [Part("text", "", True)]
        while self.at < len(self.text):
            self.reading.spend(STEP)
            if closer and self.sees(closer):
                self.at += 1
                return parts
            if self.sees("\\\n"):
                self.at += 2
            elif self.sees("\\$", "\\`", "\\\\", "\\" + (closer or "$")):
                parts.append(Part("text", self._advance(2)[1], True))
            elif self.sees("$", "`"):
                parts.append(self._expansion(quoted=True, escapes=closer))
            else:
                parts.append(Part("text", self.take(_QUOTED) or self._advance(1), True))
        if closer:
            self.reading.doubt(SYNTAX_ERROR)
        return parts

    def arithmetic(self, opener: str) -> Part | None:
        """None where the two parentheses turn out to open a subshell."""
        start = self.at
        self.at += len(opener)
        scripts = self._until(")", "(")
        if not self.take(r"\)"):
            self.at = start
            return None
        self.reading.spend(self.at - start)
        self.reading.assignments.arithmetic(self.text[start + len(opener) : self.at - 2])
        return Part("computed", self.text[start : self.at], True, scripts)

    def _within(self, text: str) -> "Scanner":
        self.reading.spend(len(text))
        return type(self)(text, self.reading, posix=self.posix)

    def _advance(self, count: int) -> str:
        taken = self.text[self.at : self.at + count]
        self.at += len(taken)
        return taken

    def _unquoted(self) -> list[Part]:
        if text := self.take(_BARE):
            return [Part("text", text, False)]
        if self.sees("\\"):
            escaped = self._advance(2)
            return [] if escaped == "\\\n" else [Part("text", escaped[-1], True)]
        if self.sees("'"):
            return [Part("text", self._enclosed_text(r"'([^']*)('?)"), True)]
        if self.sees("$'") and not self.posix:
            return [Part("text", self._ansi_text(), True)]
        if self.take(r'\$?"'):
            return self.quoted_parts('"')
        return [self._expansion(quoted=False)]

    def _enclosed_text(self, pattern: str) -> str:
        """The pattern's groups are the text and its closing mark."""
        found = re.compile(pattern, re.DOTALL).match(self.text, self.at)
        assert found
        self.at = found.end()
        if not found[2]:
            self.reading.doubt(SYNTAX_ERROR)
        return found[1]

    def _ansi_text(self) -> str:
        escaped = self._enclosed_text(r"\$'((?:[^'\\]|\\.)*+)('?)")
        if "\\x{" in escaped:
            self.reading.doubt("it has an escape that shells read differently")
        return re.sub(_ANSI_ESCAPE, _ansi_character, escaped, flags=re.DOTALL).partition("\0")[0]

    def _continues_word(self, start: int, parts: list[Part]) -> bool:
        """Take an array's values or an extended glob, if that is what the parenthesis opens."""
        last, opened = parts[-1], self.at
        if last.kind != "text" or last.quoted:
            return False
        self.reading.spend(opened - start)
        if last.text.endswith("=") and re.fullmatch(ASSIGNMENT, self.text[start:opened]):
            self.at += 1
            scripts = self._until(")", "(", words=True)
            parts.append(Part("computed", self.text[opened : self.at], False, scripts))
            return True
        if last.text[-1] not in "?*+@!" or re.compile(r"\([ \t]*\)").match(self.text, opened):
            return False
        self.at += 1
        scripts = self._until(")", "(", words=True)
        parts[-1] = last._replace(text=last.text[:-1] + "*", scripts=scripts)
        self.reading.doubt("it uses an extended glob")
        return True

    def _expansion(self, *, quoted: bool, escapes: str = "") -> Part:
        start = self.at
        if self.sees("`"):
            return self._backticks(quoted, escapes)
        if self.sees("$((") and (part := self.arithmetic("$((")):
            return part
        if self.sees("$("):
            part = self._substitution(quoted)
            printed = document_printed(part.scripts[0])
            return part if printed is None else Part("printed", printed, quoted)
        if self.sees("${"):
            return self._parameter(quoted)
        if self.sees("$[") and not self.posix:
            self.at += 2
            scripts = self._until("]", "[")
            self.reading.spend(self.at - start)
            self.reading.assignments.arithmetic(self.text[start + 2 : self.at - 1])
            return Part("computed", self.text[start : self.at], True, scripts)
        self.at += 1
        name = self.take(_NAME).replace("\\\n", "")
        if not name:
            return Part("text", "$", quoted)
        if not quoted and self.sees("{", ",", "}"):
            # Braces expand first, and may lengthen the name.
            return Part("computed", f"${name}", False)
        return Part("variable", name, quoted and name != "@")

    def _substitution(self, quoted: bool) -> Part:
        start = self.at
        inner = type(self)(self.text, self.reading, posix=self.posix, at=start + 2)
        with self.reading.nested():
            script = inner.script(enclosed=True)
        self.at = inner.at
        return Part("computed", self.text[start : self.at], quoted, (script,))

    def _backticks(self, quoted: bool, escapes: str) -> Part:
        start = self.at
        escaped = self._enclosed_text(r"`((?:[^`\\]|\\.)*+)(`?)")
        text = re.sub(rf"\\([\\`${escapes}])|\\\n", r"\1", escaped)
        with self.reading.nested():
            script = self._within(text).script()
        return Part("computed", self.text[start : self.at], quoted, (script,))

    def _parameter(self, quoted: bool) -> Part:
        start = self.at
        self.at += 2
        scripts = self._until("}", "")
        source = self.text[start : self.at]
        inside = source[2:-1]
        quoted = quoted and "@" not in inside
        if re.fullmatch(r"\w+|[@*]", inside):
            return Part("variable", inside, quoted)
        self.reading.spend(len(inside))
        self.reading.assignments.parameter(inside)
        if not re.match(r"[\w@*#?$!-]", inside) or inside.endswith("@P"):
            self.reading.doubt("it has an expansion that may run commands")
        return Part("computed", source, quoted, scripts)

    def _until(self, closer: str, opener: str, *, words: bool = False) -> tuple[Node, ...]:
        """Pass over the inside of a bracket, and give the substitutions in it."""
        parts: list[Part] = []
        depth, starts_word = 1, True
        with self.reading.nested():
            while depth and self.at < len(self.text):
                self.reading.spend(STEP)
                character = self.text[self.at]
                depth += (character == opener) - (character == closer)
                if self.take(r"\\\n") or (words and starts_word and self.take("#.*")):
                    continue
                starts_word = character in " \t\n"
                if words and self.sees("<(", ">("):
                    parts.append(self._substitution(quoted=True))
                else:
                    parts += self._bracketed(closer)
        if depth:
            self.reading.doubt(SYNTAX_ERROR)
        return tuple(script for part in parts for script in part.scripts)

    def _bracketed(self, closer: str) -> list[Part]:
        if closer == "}" and self.sees("<(", ">("):
            self.reading.doubt("it has an expansion that may run commands")
        if self.sees("'", "$'"):
            # Whether these quote anything here depends on the operator and on the shell.
            text = self._unquoted()[0].text
            if closer == "}" and ("}" in text or '"' in text):
                self.reading.doubt("it has quotes that shells read differently")
            return list(self.document(text).parts)
        if self.sees("\\", '"', "$", "`"):
            return self._unquoted()
        if not self.take(r"\w+"):
            self.at += 1
        return []


def _ansi_character(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "01234567":
        return chr(int(code, 8) & 0xFF)
    if len(code) == 1:
        return _ANSI_LETTERS.get(code, escape[0])
    if code[0] == "c":
        return chr(ord(code[1]) & 0x1F)
    number = int(code[1:], 16)
    return "\ufffd" if number > 0x10FFFF or 0xD800 <= number <= 0xDFFF else chr(number)
