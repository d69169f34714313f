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

# A server's last line on stderr may hold a secret in any form: cut short, encoded, or its own.
_LAST_WORDS = re.compile(
    r"(exited with code \d+|ended by signal \d+|closed its standard streams) \(.*", re.DOTALL
)
_FOR_LAST_WORDS = r"\1. Run `gatelist doctor` to read its last words."
_MISSPELT_KEY = re.compile(r"unknown key '\w+' in \S+ Did you mean '\w+'\?")


class Secrets:
    """The settings of servers: env, headers, args, OAuth and URL, as written and as expanded.

    The credentials among them are those that their name or their shape gives away.
    """

    def __init__(self, specs: Iterable[ServerSpec]) -> None:
        public = {"true", "false"}
        settings: set[str] = set()
        credentials: set[str] = set()
        for spec in specs:
            public.add(spec.name)
            for name, value in _settings(spec):
                named = f"{name}={value}"
                # Of `Bearer abc`, a server may well repeat only the last word.
                parts = {value, *value.split()[-1:], quote(value, safe=""), unquote(value)}
                (settings if mask(named) == named else credentials).update(parts)
        credentials = {
            value for value in credentials - public if len(value) >= _SHORTEST_CREDENTIAL
        }
        settings = {value for value in settings - public if len(value) >= _SHORTEST_SETTING}
        self._credentials = _any_of(credentials)
        self._settings = _any_of(settings | credentials)

    def in_prose(self, text: str) -> str:
        """For what a server says, or what is said about one: no setting at all."""
        return self._settings.sub(MASK, text)

    def in_fault(self, text: str) -> str:
        return mask(self.in_prose(_LAST_WORDS.sub(_FOR_LAST_WORDS, text)))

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
    elif re.search(r"(?i)servers[.\[ ]", message) and not _MISSPELT_KEY.fullmatch(message):
        message = "a server's definition is wrong. The console's terminal says how."
    return re.sub(r"(?s)(must be .*?), not ['\"\d].*", r"\1.", message)


def _settings(spec: ServerSpec) -> Iterator[tuple[str, str]]:
    forms = [spec]
    with suppress(ConfigError):
        forms.append(spec.expand(os.environ))
    for form in forms:
        pairs = [*form.env.items(), *form.headers.items(), *_arguments(form.args), ("", form.url)]
        pairs += [(name, str(value)) for name, value in (form.oauth or {}).items()]
        for name, value in pairs:
            yield name, value
            yield from _url_parts(value)
            for variable, default in re.findall(r"\$\{(\w+)(?::-([^}]*))?\}", value):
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
    longest_first = sorted(values, key=len, reverse=True)
    # An empty alternation matches everywhere.
    return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
