"""Cuts a line into simple commands, and the outline of keywords and operators around them.

tree-sitter-bash misreads some words with no error: those after a redirection, a backslash that
starts a line, adjacent backticks, substitutions in a here-document. So it is given the outline
alone, with a placeholder for each simple command.
"""

import re

from gatelist.policy.shell.grammar import Outline
from gatelist.policy.shell.limits import STEP, Reading
from gatelist.policy.shell.scanner import Scanner
from gatelist.policy.shell.syntax import (
    ASSIGNMENT,
    SYNTAX_ERROR,
    Node,
    Part,
    Redirect,
    Simple,
    Word,
)

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*+(?:#.*)?")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|[;&|()\n]")
_REDIRECTION = re.compile(
    r"([0-9]*+|\{\w++(?:\[[^\s<>]{0,256}\])?\})(<<<|<<-|<<|<>|<&|>>|>&|>\||[<>](?!\())|()(&>>|&>)",
)
_SPLIT_OPERATOR = r"\$\\\n|[<>(](?:\\\n)++[<>(&|-]|[&0-9}](?:\\\n)++[<>]"
_OPENERS = ("{", "if", "while", "until")
_JOINERS = ("then", "elif", "else", "do")
_CLOSERS = ("}", "fi", "done", "esac")
_COMPOUND = r"\(|(?:\{|!|\[\[|if|while|until|for|select|case|function)(?=[ \t\n(\\])"


def parse(text: str, reading: Reading, *, posix: bool = False) -> Node:
    reading.spend(len(text))
    if "\\\n" in text and re.search(_SPLIT_OPERATOR, text):
        reading.doubt("it splits an operator across lines")
    return Lexer(text, reading, posix=posix).script()


class Lexer(Scanner):
    def script(self, *, enclosed: bool = False) -> Node:
        self._enclosed = enclosed
        self._outline = Outline(self.reading)
        self._documents: list[Redirect] = []
        self._parentheses = 0
        self._negated = False
        closed = False
        while self._skip_blanks():
            self.reading.spend(STEP)
            if enclosed and not self._parentheses and self.take(r"\)"):
                closed = True
                break
            self._token()
        if closed != enclosed or self._documents:
            self.reading.doubt(SYNTAX_ERROR)
        return self._outline.tree()

    def _skip_blanks(self) -> bool:
        self.take(_BLANKS)
        return self.at < len(self.text)

    def _skip_lines(self) -> None:
        while self._skip_blanks() and self.take("\n"):
            self._read_documents()

    def _next_word(self) -> Word | None:
        self._skip_blanks()
        return self.word()

    def _token(self) -> None:
        if self.sees("((") and not self.posix and (part := self.arithmetic("((")):
            self._add(Simple("command", (_word_of(part),), redirects=self._redirects()))
        elif self.take(r"!(?=[ \t\n(])"):
            self._negated = True
        elif self._sees_redirect():
            self._simple(None)
        elif operator := self.take(_OPERATOR):
            self._operator(operator)
        elif (word := self.word()) and not self._keyword(word):
            self._simple(word)

    def _operator(self, operator: str) -> None:
        if operator == ")":
            self._parentheses -= 1
            self._outline.close(")", self._redirects())
        elif operator in (";;", ";&", ";;&"):
            self._outline.add(";;")
            self._case_patterns()
        else:
            self._parentheses += operator == "("
            self._outline.add(operator)
            if operator == "\n":
                self._read_documents()

    def _keyword(self, word: Word) -> bool:
        keyword = word.bare
        if keyword in _OPENERS or keyword in _JOINERS:
            self._outline.add(keyword)
        elif keyword in _CLOSERS:
            self._outline.close(keyword, self._redirects())
        elif keyword in ("for", "select"):
            self._for()
        elif keyword == "case":
            self._case()
        elif keyword == "!":
            self._negated = True
        elif keyword == "function" and (name := self._next_word()):
            self.take(r"[ \t]*\([ \t]*\)")
            self._function(name)
        elif keyword == "[[" and not self.posix:
            self._test(word)
        elif self.take(r"[ \t]*\([ \t]*\)"):
            self._function(word)
        else:
            return self._times_compound(keyword)
        return True

    def _times_compound(self, keyword: str) -> bool:
        """Pass over a `time` or `coproc` that stands before a compound command."""
        if keyword == "coproc":
            self.reading.doubt("it uses coproc")
            self.take(rf"[ \t]+(?!{_COMPOUND})\w+(?=[ \t]+(?:{_COMPOUND}))")
            return True
        timed = rf"(?:[ \t]|\\\n|-p|--|time(?=[ \t]))*+(?={_COMPOUND})"
        if keyword == "time" and (found := re.compile(timed).match(self.text, self.at)):
            self.at = found.end()
            return True
        return False

    def _add(self, simple: Simple) -> None:
        self.reading.count_command()
        self._outline.place(simple._replace(negated=self._negated))
        self._negated = False

    def _simple(self, first: Word | None) -> None:
        words = [first] if first else []
        redirects = list(self._redirects())
        while word := self.word():
            words.append(word)
            redirects += self._redirects()
        count = 0
        while count < len(words) and re.match(ASSIGNMENT, words[count].bare, re.DOTALL):
            count += 1
        if any(_opens_subscript(word.bare) for word in words[: count + 1]):
            self.reading.doubt("it has an array subscript that spans words")
        self._add(Simple("command", tuple(words[count:]), tuple(words[:count]), tuple(redirects)))

    def _function(self, name: Word) -> None:
        self._outline.place(Simple("words", (name,)))
        self._outline.add("()")
        self._skip_lines()

    def _test(self, opener: Word) -> None:
        """Between [[ and ]], operators are words."""
        words = [opener]
        while words[-1].bare != "]]":
            if self.take(r"(?:[ \t]|\\\n)*+(?=#)"):
                self.reading.doubt("it has a comment or a pattern that starts with # in a test")
            self._skip_lines()
            if word := self.word():
                words.append(word)
            elif operator := self.take(r"&&|\|\||[()<>|]"):
                words.append(_word_of(Part("text", operator, True)))
                if self.sees("#"):
                    self.reading.doubt(SYNTAX_ERROR)
            else:
                self.reading.doubt(SYNTAX_ERROR)
                break
        self._add(Simple("command", tuple(words), redirects=self._redirects()))

    def _for(self) -> None:
        self._skip_blanks()
        if self.sees("((") and (part := self.arithmetic("((")):
            header = Simple("words", (_word_of(part),))
        elif name := self.word():
            header = Simple("for", (name, *self._for_values()))
        else:
            header = Simple("words")
            self.reading.doubt(SYNTAX_ERROR)
        self._skip_blanks()
        self.take(";")
        self._skip_lines()
        self._outline.add("for", "x", "in")
        self._outline.place(header)
        self._outline.add(";")

    def _for_values(self) -> list[Word]:
        self._skip_lines()
        if not self.take(r"in(?![^ \t\n;\\])"):
            return [Word('"$@"', (Part("variable", "@", False),))]
        return list(iter(self._next_word, None))

    def _case(self) -> None:
        subject = self._next_word()
        self._skip_lines()
        if not (subject and self.take(r"in(?![^ \t\n(\\])")):
            self.reading.doubt(SYNTAX_ERROR)
        self._outline.add("case")
        self._outline.place(Simple("words", (subject,) if subject else ()))
        self._outline.add("in")
        self._case_patterns()

    def _case_patterns(self) -> None:
        self._skip_lines()
        opened = self.take(r"\(")
        patterns: list[Word] = []
        while word := self._next_word():
            if word.bare == "esac" and not (opened or patterns):
                self._outline.close("esac", self._redirects())
                return
            patterns.append(word)
            self._skip_blanks()
            if not self.take(r"\|"):
                break
        if not self.take(r"\)"):
            self.reading.doubt(SYNTAX_ERROR)
        self._outline.place(Simple("words", tuple(patterns)))
        self._outline.add(")")

    def _sees_redirect(self) -> re.Match[str] | None:
        return None if self.posix and self.sees("&") else _REDIRECTION.match(self.text, self.at)

    def _redirects(self) -> tuple[Redirect, ...]:
        redirects = []
        while self._skip_blanks() and (found := self._sees_redirect()):
            self.at = found.end()
            operator = found[2] or found[4]
            if found[0].startswith("{"):
                self.reading.assignments.by_name([found[1][1:-1]])
            self._skip_blanks()
            # The dash that closes a descriptor ends there, even with a word joined to it.
            if operator in ("<&", ">&") and self.take("-"):
                continue
            if not (target := self.word()):
                self.reading.doubt(SYNTAX_ERROR)
                continue
            redirects.append(Redirect(found[1] or "", operator, target))
            if operator in ("<<", "<<-"):
                self._documents.append(redirects[-1])
        return tuple(redirects)

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for redirect in documents:
            delimiter = redirect.target
            if any(part.kind != "text" for part in delimiter.parts):
                self.reading.doubt("a here-document's delimiter has an expansion in it")
            literal = any(part.quoted for part in delimiter.parts)
            body = self._body(delimiter.plain, literal, tabs=redirect.operator == "<<-")
            redirect.target = _word_of(Part("text", body, True)) if literal else self.document(body)

    def _body(self, delimiter: str, literal: bool, *, tabs: bool) -> str:
        lines: list[str] = []
        while self.at < len(self.text):
            start = self.at
            line = self.take(r".*\n?" if literal else r"(?:[^\\\n]|\\[\s\S]?)*+\n?")
            if not literal:
                line = re.sub(r"(\\\\)|\\\n", r"\1", line)
            line = line.lstrip("\t") if tabs else line
            if line.removesuffix("\n") == delimiter:
                return "".join(lines)
            if self._enclosed and line.startswith(delimiter) and ")" in line:
                # Bash ends the document here, and other shells do not.
                self.at = self.text.index(")", start)
                break
            lines.append(line)
        self.reading.doubt("a here-document does not end on a line of its own")
        return "".join(lines)


def _word_of(part: Part) -> Word:
    return Word(part.text, (part,))


def _opens_subscript(source: str) -> bool:
    return bool(re.match(r"\w+\[", source)) and source.count("[") > source.count("]")
