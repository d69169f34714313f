"""Keeps the servers' secrets out of what the console shows."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any
from urllib.parse import quote, unquote

from gatelist.chat.frames import Frame
from gatelist.config.servers import ServerSpec
from gatelist.policy.errors import ConfigError, GatelistError
from gatelist.state.audit.redact import MASK, mask

# Anything shorter, such as `src` or `true`, would be found all over other text.
_SHORTEST_SETTING = 6
_SHORTEST_CREDENTIAL = 4
_FREE_TEXT = ("arguments", "message", "reason", "subject", "text", "title")

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
# The value of TOKEN_FILE or --auth-mode says where or how, and is not the secret.
_ABOUT_A_SECRET = re.compile(r"(?i)(file|path|dir|env|var|name|mode|type|method)$")
# Letters and digits in one run, as a generated value has them and a word or a version has not.
_GENERATED = re.compile(r"(?=[A-Za-z0-9]{8})(?:[A-Za-z]+\d+[A-Za-z]|\d+[A-Za-z]+\d)|[A-Za-z]\d{3}")
_PATH = re.compile(r"[~.]{0,2}/")
# A server's last line on stderr may hold a secret in any form: cut short, encoded, or its own.
_LAST_WORDS = re.compile(
    r"(exited with code \d+|ended by signal \d+|closed its standard streams) \(.*", re.DOTALL
)
_FOR_LAST_WORDS = r"\1. Run `gatelist doctor` to read its last words."
_PLACE_IN_A_SERVER = re.compile(r"(?i)servers(\.\S|\[| must )")
_MISSPELT_KEY = re.compile(r"unknown key '\w+' in \S+ Did you mean '\w+'\?")


class Secrets:
    """The settings of servers: command, args, env, headers, OAuth and URL, expanded or not.

    The credentials among them are those that their name or their shape gives away. A variable's
    name and a path are no secrets.
    """

    def __init__(self, specs: Iterable[ServerSpec]) -> None:
        public = {"true", "false"}
        settings: set[str] = set()
        credentials: set[str] = set()
        self._command_lines: set[str] = set()
        for spec in specs:
            public.update([spec.name], _variables_of(spec))
            for form in _forms(spec):
                self._command_lines.update([form.command] if " " in form.command else [])
                for name, value in _settings(form):
                    # Of `Bearer abc`, a server may well repeat only the last word.
                    parts = {value, *value.split()[-1:], quote(value, safe=""), unquote(value)}
                    if _is_credential(name, value):
                        credentials.update(parts)
                    elif not _PATH.match(value):
                        settings.update(parts)
        credentials = {each for each in credentials - public if len(each) >= _SHORTEST_CREDENTIAL}
        settings = {each for each in settings - public if len(each) >= _SHORTEST_SETTING}
        self._credentials = _any_of(credentials)
        self._likely = _any_of(credentials.union(filter(_GENERATED.search, settings)))
        self._settings = _any_of(credentials | settings)

    def in_prose(self, text: str) -> str:
        """For descriptions, findings and policy lines, which share plain words with settings."""
        for line in sorted(self._command_lines, key=len, reverse=True):
            text = text.replace(line, f"{line.partition(' ')[0]} {MASK}")
        return self._likely.sub(MASK, _LAST_WORDS.sub(_FOR_LAST_WORDS, text))

    def in_line(self, text: str) -> str:
        """Word by word, as `token: "*"` in a rule is a name and a pattern."""
        return re.sub(r"[^\s'\"]+", _masked_word, self.in_prose(text))

    def in_fault(self, text: str) -> str:
        """For a server's error, which may repeat any of its settings."""
        return mask(self._settings.sub(MASK, self.in_prose(text)))

    def in_records(self, value: Any, *, free_text: bool = False) -> Any:
        """For calls and their outcomes, where a person must see paths that are settings too.

        Only credentials go, and only from free text: a password may be some agent's id as well.
        """
        if isinstance(value, str) and free_text:
            return self._credentials.sub(MASK, value)
        if isinstance(value, Mapping):
            return {
                name: self.in_records(each, free_text=free_text or name in _FREE_TEXT)
                for name, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.in_records(each, free_text=free_text) for each in value]
        # Python reads NaN from JSON, and a browser does not.
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    def in_frame(self, frame: Frame) -> Frame:
        """For a chat's frame, which says where its text quotes a fault."""
        shown = dict(frame)
        if fault := shown.pop("fault", None):
            hide = self.in_fault if fault["of"] == "server" else _without_values
            shown["text"] = frame["text"].removesuffix(fault["cause"]) + hide(fault["cause"])
        masked: Frame = self.in_records(shown)
        return masked


def load_fault(error: Exception) -> tuple[str, str]:
    """The message and source of a file that does not load, whose new secrets are unknown."""
    if not isinstance(error, GatelistError | OSError):
        return "The console's terminal says why.", ""
    if isinstance(error, ConfigError):
        return _without_values(error.message), error.source
    return _without_values(str(error)), ""


def _without_values(message: str) -> str:
    if re.search("reads as a YAML (alias|tag)", message):
        message = "a value that starts with * or ! must be in quotes."
    elif _PLACE_IN_A_SERVER.search(message) and not _MISSPELT_KEY.fullmatch(message):
        message = "a server's definition is wrong. The console's terminal says how."
    return re.sub(r"(?s)(must be .*?), not ['\"\d].*", r"\1.", message)


def _masked_word(word: re.Match[str]) -> str:
    return word[0] if re.search(r"[*$]", word[0]) else mask(word[0])


def _is_credential(name: str, value: str) -> bool:
    named = value if _ABOUT_A_SECRET.search(name) else f"{name}={value}"
    return mask(named) != named


def _variables_of(spec: ServerSpec) -> list[str]:
    return [*spec.env, *(name for name, _ in _VARIABLE.findall(repr(spec)))]


def _forms(spec: ServerSpec) -> Iterator[ServerSpec]:
    yield spec
    with suppress(ConfigError):
        yield spec.expand(os.environ)


def _settings(spec: ServerSpec) -> Iterator[tuple[str, str]]:
    # People write a whole line where only the program belongs.
    words = [word.strip("'\"") for word in spec.command.split()]
    words = words if words and re.search("=|://", words[0]) else words[1:]
    pairs = [*spec.env.items(), *spec.headers.items(), *_arguments([*words, *spec.args])]
    pairs += [("", spec.url), *((name, str(value)) for name, value in (spec.oauth or {}).items())]
    for name, value in pairs:
        parts = [(name, value), *_url_parts(value)]
        yield from (each for each in parts if not _VARIABLE.search(each[1]))
        for variable, default in _VARIABLE.findall(value):
            yield from ((variable, each) for each in (os.environ.get(variable, ""), default))


def _arguments(args: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each value, named by its flag."""
    for before, arg in pairwise(("", *args)):
        if named := re.fullmatch(r"(?s)([\w-]+)(?:=|: )(.*)", arg):
            yield named[1], named[2]
        elif not re.fullmatch(r"--?[a-z-]+", arg):
            yield before if before.startswith("-") else "", arg


def _url_parts(text: str) -> Iterator[tuple[str, str]]:
    if url := re.search(r"://(?:([^/]*)@)?[^/?#]*([^?#]*)\??([^#]*)", text):
        if url[1]:
            yield "password", url[1].split(":", 1)[-1]
        yield from (("", segment) for segment in url[2].split("/"))
        yield from re.findall(r"([^&=]*)=([^&]*)", url[3])


def _any_of(values: set[str]) -> re.Pattern[str]:
    """A plain word counts only whole: the password `test` is not in `pytest`."""
    patterns = (
        rf"(?<![^\W\d_]){value}(?![^\W\d_])" if value.isalpha() else re.escape(value)
        for value in sorted(values, key=len, reverse=True)
    )
    # An empty alternation matches everywhere.
    return re.compile("|".join(patterns) or "(?!)")
