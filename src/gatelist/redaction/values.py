"""Which values of a variable are secret, and how each may be spelt in a result."""

import json
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from gatelist.redaction.shapes import SECRET_NAME, find_tokens

MIN_LENGTH = 8

# Words that a setting has on a developer's machine. Masking them would garble ordinary text.
_ORDINARY = {
    *("localhost", "127.0.0.1", "development", "production", "disabled", "required", "optional"),
    *("password", "postgres", "changeme", "undefined", "placeholder"),
}
# A name such as TOKEN_URL or PASSWORD_FILE says where a secret is, and holds none.
_ABOUT_A_SECRET = (
    r"(?:^|_)(?:public|publishable)_|_(?:ur[li]|endpoint|file|path|dir|name|header|ttl|type"
    r"|expiry|expiration|lifetime|timeout|algo|algorithm)$"
)
_PASSWORDS_IN_AN_ADDRESS = (
    r"://[^\s/:@]*:(\S+)@",
    r"://([^\s/:@]{20,})@",
    r"^[^\s/:@]+:(\S+)@(?:tcp|unix)\(",
    r"(?i)(?:^|[?&;\s])(?:password|pwd|token|secret|sig|\w*key)=([^\s&;]+)",
    r"(?i)(?:^|;) *(?:password|pwd)=([^;]+);",
)
# A dotenv reader skips a line that is mistyped, repeated or commented out. The model does not.
_ANY_SETTING = (
    r"""(?m)^[ \t]*+(?:#++[ \t]*+(?=[\w ]++=))?(?:export +)?([\w.-]++)[ \t]*+[=:][ \t]*+"""
    r"""(?:"([^"\n]*+)|'([^'\n]*+)|([^\s;]*+))"""
)
_RANDOM = r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/=_-]{24,}|(?=.*\d)(?=.*[a-f])[0-9a-f]{32,}"


def settings_in(text: str) -> Iterator[tuple[str, str]]:
    """The name and value on each line that looks like a setting."""
    return ((name, "".join(value)) for name, *value in re.findall(_ANY_SETTING, text))


def secrets_in(name: str, value: str, *, is_named: bool) -> Iterator[str]:
    """`is_named` says that the policy names the variable, so its whole value is secret."""
    parts = [part for shape in _PASSWORDS_IN_AN_ADDRESS for part in re.findall(shape, value)]
    parts += [value[start:end] for start, end, _ in find_tokens(value)]
    if is_named or _looks_secret(name.lower(), value):
        # A tool that numbers a file's lines breaks up a value that has several.
        lines = (line.strip() for line in value.splitlines())
        parts += [value.strip(), *(line for line in lines if not line.startswith("-----"))]
    for part in parts:
        if len(part) >= MIN_LENGTH and part.lower() not in _ORDINARY:
            spellings = (part, unquote(part), quote(part, safe=""), json.dumps(part)[1:-1])
            yield from (each for each in spellings if len(each) >= MIN_LENGTH)


def _looks_secret(name: str, value: str) -> bool:
    if re.search(_ABOUT_A_SECRET, name) and "webhook" not in name:
        return False
    if re.search(f"{SECRET_NAME}|^key$|(?<!by)(?<!com)pass$|_(?:salt|pw|pat)$|webhook", name):
        return True
    return not value.startswith(("/", "./")) and re.fullmatch(_RANDOM, value) is not None
