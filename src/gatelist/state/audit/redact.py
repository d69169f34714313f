"""Cuts a call's arguments down to what may be logged: no secrets, no bulk, enough to replay it."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from json.encoder import encode_basestring_ascii as quote
from typing import Any

from gatelist.redaction.shapes import SECRET_NAME, SECRET_WORDS, find_tokens, masked, may_hold_token

MASK = "REDACTED"  # a plain word, so that a masked command or URL still parses the same way
MAX_SMALL = 200
MAX_JUDGED = 8192
MAX_TOTAL = 32 * 1024

_MAX_DEPTH = 6
_MAX_NAME = 100
_MAX_OMITTED = 20

_CONTENT_NAME = r"^(?:contents?|body|patch|diff|file_text|(?:old|new)_?(?:string|str|text|source))$"
_JUDGED_NAME = (
    r"^(?:command|cmd|files?|filename|directory|source|destination)$|(?:paths?|ur[li]s?)$"
)
# Nearly all text has none of these, and is spared the patterns below and their compilation.
_HINT = re.compile(
    r"pass|pwd|secret|token|key|cred|cookie|auth|bearer|basic|sig|://| -[up]|-user"
    r"|sk-|gh._|xox|eyj|begin"
)
# A value ends where a command could begin, so that the mask does not hide what was run.
_VALUE = r"""(?:"(?:(?!\$\()[^"`\n])*"|'[^'\n]*'|(?!\$[({])[^\s"'`&;|()]+)"""
_SHORT_NAMES = r"(?<![a-z])(?:pass|pwd|auth|key|sig)(?![a-z])"
# In each, group 1 is what stays and the rest of the match is the secret.
_SECRETS = (
    r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,30}-----)?",
    r"(://[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)",
    r"(https?://)[^\s/:@]{1,500}(?=@)",
    r"(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]+",
    r"""(?i)(["'][\w-]{0,20}(?:authorization|cookie): *)(?:(?!\$\()[^"'`\n])+""",
    r"(?i)(authorization: *)(?:basic|token) +[\w.~+/=-]+",
    r"(?i)(\bbearer +)[\w.~+/=-]{6,}",
    rf"""(?i)((?:(?:{SECRET_WORDS})[\w-]{{0,40}}|{_SHORT_NAMES})\\?["']?(?:=| = |: *))"""
    rf"(?!{MASK}){_VALUE}",
    rf"(?i)((?:--[\w-]{{0,40}}(?:{SECRET_WORDS}|pass)|_secret_access_key)[\w-]{{0,40}} +)"
    rf"(?!-){_VALUE}",
    r"""( (?:-u|--user|--proxy-user)[ =]?["']?[^\s:"']{0,200}:)[^\s"']+""",
    rf"(\b(?:mysql\w{{0,10}}|mariadb|sshpass|docker login)\b[^\n;|&]{{0,200}}? -p ?){_VALUE}",
    # Looser than the known shapes, as a mask too many costs the log little.
    r"()\b(?:sk-(?=[\w-]{0,60}[A-Z0-9])[\w-]{16,}|gh[pousr]_\w{20,}|xox[a-z]-[\w-]{10,})",
    r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)


def mask(text: str) -> str:
    """The text with whatever looks like a secret replaced."""
    if _HINT.search(text.lower()):
        for pattern in _secret_patterns():
            text = pattern.sub(rf"\1{MASK}", text)
    return masked(text, find_tokens(text), lambda _: MASK) if may_hold_token(text) else text


@cache
def _secret_patterns() -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in _SECRETS]


@lru_cache(maxsize=1024)
def _room_for(name: str) -> int:
    """The most characters that an argument of this name may keep."""
    if mask(name) != name:
        return 0
    if re.search(_JUDGED_NAME, name.lower()):
        return MAX_JUDGED
    if re.search(f"{SECRET_NAME}|{_CONTENT_NAME}", name.lower()):
        return 0
    return MAX_SMALL


def encode_arguments(arguments: object) -> tuple[str, list[str]]:
    """The arguments that may be kept, as JSON, and the names of those left out or masked."""
    if not arguments or not isinstance(arguments, dict | Mapping):
        return "{}", []
    encoder = _Encoder()
    return encoder.mapping(arguments, "", 0), encoder.omitted


class _Encoder:
    __slots__ = ("_left", "omitted")

    def __init__(self) -> None:
        self._left = MAX_TOTAL
        self.omitted: list[str] = []

    def mapping(self, values: Mapping[Any, Any], prefix: str, depth: int) -> str:
        members = []
        for key, value in values.items():
            name = str(key)[:_MAX_NAME]
            if self._left <= 0:
                self._omit(prefix + name)
                break
            self._left -= len(name) + 4
            if encoded := self._value(value, prefix + name, _room_for(name), depth):
                members.append(f"{quote(name)}:{encoded}")
        return f"{{{','.join(members)}}}"

    def _value(self, value: object, name: str, room: int, depth: int) -> str:
        """Empty for a value that is left out."""
        if not room or depth > _MAX_DEPTH:
            return self._omit(name)
        if isinstance(value, str):
            return self._string(value, name, room)
        if value is None or isinstance(value, bool):
            return "null" if value is None else str(value).lower()
        if isinstance(value, int | float) and -1e30 < value < 1e30:
            return repr(value + 0)  # An enum's own repr is no number.
        if isinstance(value, Mapping):
            return self.mapping(value, f"{name}.", depth + 1)
        if isinstance(value, list | tuple) and len(value) <= room // 10:
            self._left -= len(value)
            items = (self._value(item, name, room, depth + 1) for item in value if self._fits(name))
            return f"[{','.join(filter(None, items))}]"
        return self._omit(name)

    def _string(self, text: str, name: str, room: int) -> str:
        if len(text) <= room:
            kept = mask(text)
        elif room == MAX_JUDGED:
            # Cut after masking, and with a margin, so that no secret is cut out of its shape.
            kept = mask(text[: 2 * room])[: room // 2]
        elif origin := re.match(r"https?://[^\s/?#]{1,500}/", text):
            kept = mask(origin[0])
        else:
            return self._omit(name)
        if kept != text:
            self._omit(name)
        self._left -= len(kept)
        return quote(kept)

    def _fits(self, name: str) -> bool:
        return self._left > 0 or bool(self._omit(name))

    def _omit(self, name: str) -> str:
        if len(self.omitted) < _MAX_OMITTED and (name := mask(name)) not in self.omitted:
            self.omitted.append(name)
        return ""
