"""Resource URIs: the spellings that a server may read as one, and the templates they fit."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

_PARTS = re.compile(r"(?P<scheme>[^:/?#]*:)?(?://(?P<host>[^/?#]*))?(?P<path>[^?#]*)", re.DOTALL)
_EXPRESSION = re.compile(r"\{([^{}]*)\}")
_CONTROLS = re.compile(r"[\x00-\x1f]")
_DEFAULT_PORTS = {"http:": ":80", "https:": ":443"}
_DECODING_ROUNDS = 4


def plain_form(uri: str) -> str:
    """As the most forgiving server reads it: decoded, with no dot segments, query or fragment."""
    text = _CONTROLS.sub("", uri).strip().split("#")[0].split("?")[0]
    for _ in range(_DECODING_ROUNDS):
        text = unquote(text)
    parts = _PARTS.match(text.replace("\\", "/").partition("\0")[0])
    assert parts is not None  # every part is optional
    scheme, host, path = (parts["scheme"] or "").lower(), parts["host"], parts["path"]
    if scheme == "file:" and host in (None, "localhost"):
        host = ""
    segments: list[str] = []
    for segment in path.split("/"):
        if segment == ".." and not segments and host and scheme not in _DEFAULT_PORTS:
            host = None if scheme != "file:" else ""  # to some servers, the host is a folder
        elif segment == "..":
            del segments[-1:]
        elif segment not in ("", "."):
            segments.append(segment)
    if host is None:
        return scheme + ("//" if parts["host"] else "/" * path.startswith("/")) + "/".join(segments)
    if scheme in _DEFAULT_PORTS:
        host = host.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS[scheme])
    return "/".join([f"{scheme}//{host}", *segments])


def spellings(uri: str) -> list[str]:
    """The plain form, its percent-encoding, and the URI as given."""
    plain = plain_form(uri)
    return list(dict.fromkeys([plain, quote(plain, safe="/:@!$&'()*+,;=[]"), uri]))


def scheme_of(uri: str) -> str:
    return uri.partition(":")[0].strip().lower()


def fit(template: str, uri: str) -> int:
    """How many literal characters the URI shares with a template that it fits, else 0."""
    first, *rest = literals = _EXPRESSION.split(template)[::2]
    if not uri.startswith(first) or (not rest and uri != first):
        return 0
    position = len(first)
    for literal in rest[:-1]:
        position = uri.find(literal, position)
        if position < 0:
            return 0
        position += len(literal)
    if rest and not uri[position:].endswith(rest[-1]):
        return 0
    return max(1, sum(map(len, literals)))


def fill(template: str, values: Mapping[str, object]) -> str:
    """An example of the template, with these values and a neutral one for each other variable."""

    def value(expression: re.Match[str]) -> str:
        body = expression[1]
        if body.startswith(("?", "&", "#")):
            return ""
        return "/" * body.startswith("/") + str(values.get(body.strip("+/*"), "x"))

    return _EXPRESSION.sub(value, template)
