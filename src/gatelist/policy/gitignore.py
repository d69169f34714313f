"""A gitignore pattern as a regular expression that takes time linear in the path.

The usual translation backtracks over every star. Here the text after a star, and the names after
a `**`, are bound to their first occurrence, which is never worse than a later one.
"""

import re
from functools import lru_cache
from itertools import groupby

from gatelist.policy.arguments import Unreadable

# Stars, a class, an escaped character, or any other.
_TOKEN = r"(?s)\*+|\[[!^]?+\]?+[^\]]*\]|\\.|."


@lru_cache(maxsize=4096)
def compile_gitignore(glob: str) -> re.Pattern[str]:
    """Match it against a relative path with a slash added. It covers all beneath a match."""
    text = glob if glob.endswith("\\ ") else glob.rstrip()
    if text in ("", "/"):
        raise Unreadable(f"'{glob}' is not a gitignore pattern")
    parts = text.split("/")
    floats = "/" not in text.removesuffix("/")
    only_folders = parts[-1] in ("", "**") and parts != ["**"]
    parts = ["**"] * floats + parts[not parts[0] : len(parts) - (not parts[-1])]
    regex, search = "", ""
    for any_depth, run in groupby(parts, lambda part: part == "**"):
        if any_depth:
            search = "(?:[^/]*+/)*?"
        else:
            regex += f"(?>{search}{''.join(_name(part, glob) for part in run)})"
    # A folder's name may hold a newline.
    return re.compile((regex or "[^/]++/") + "(?=.)" * only_folders, re.DOTALL)


def _name(part: str, glob: str) -> str:
    pieces = [""]
    for token in re.findall(_TOKEN, part):
        if token in ("[", "\\"):
            raise Unreadable(f"'{glob}' is not a gitignore pattern")
        if token[0] == "*":
            pieces.append("")
        else:
            pieces[-1] += _character(token)
    first, *rest = pieces
    middle = "".join(f"(?>[^/]*?{piece})" for piece in rest[:-1])
    return f"(?>(?=[^/]){first}{middle}{'[^/]*' + rest[-1] if rest else ''}/)"


def _character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if token[0] != "[":
        return re.escape(token[-1])
    negated = token[1] in "!^"
    spans = re.findall(r"(?s)(.)(?:-(.))?", token[1 + negated : -1])
    # As in git, a range that runs backwards holds nothing: `[team-id]`.
    members = "".join(
        f"{re.escape(low)}-{re.escape(high or low)}" for low, high in spans if low <= (high or low)
    )
    if negated:
        return f"[^/{members}]"
    return f"(?!/)[{members}]" if members else "(?!)"
