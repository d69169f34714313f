"""Other tools' patterns as ours."""

import re
from fnmatch import fnmatchcase
from itertools import product

from gatelist.policy.patterns import escape, is_literal, literal_prefix

_MAX_ALTERNATIVES = 32
_REGEX_PIECE = re.compile(r"\((?:\?:)?([^()]*)\)|\\s[+*]?|\.[*+]?|\\\W|[^\\()\[\]{}*+?^$]")
_REGEX_MEANINGS = {
    ".*": ["*"],
    ".+": ["?*"],
    ".": ["?"],
    r"\s": [" "],
    r"\s+": [" "],
    r"\s*": ["", " "],
}


def with_dots(tool: str) -> str:
    """Claude Code and opencode write a dot in an MCP tool's name as `_`. This matches either."""
    return tool.replace("_", "[_.]")


def may_overlap(one: str, other: str) -> bool:
    """False only where no name can match both globs."""
    if is_literal(one):
        return fnmatchcase(one, other)
    if is_literal(other):
        return fnmatchcase(other, one)
    heads = sorted(map(literal_prefix, (one, other)), key=len)
    return heads[1].startswith(heads[0])


def from_regex(regex: str) -> list[str] | None:
    """Globs for a whole match of a plain regular expression, or None if it is not plain."""
    globs: list[str] = []
    for branch in re.split(r"(?<!\\)\|(?![^()]*\))", regex):
        pieces = _pieces(branch.removeprefix("^").removesuffix("$"))
        if pieces is None:
            return None
        for choice in product(*pieces):
            globs.append(re.sub(r"\*+(?!\])", "*", "".join(choice)))
            if len(globs) > _MAX_ALTERNATIVES:
                return None
    return globs


def _pieces(branch: str) -> list[list[str]] | None:
    pieces: list[list[str]] = []
    position = 0
    while position < len(branch):
        found = _REGEX_PIECE.match(branch, position)
        if found is None:
            return None
        if found[1] is None:
            pieces.append(_REGEX_MEANINGS.get(found[0]) or [escape(found[0][-1])])
        elif inner := from_regex(found[1]):
            pieces.append(inner)
        else:
            return None
        position = found.end()
    return pieces
