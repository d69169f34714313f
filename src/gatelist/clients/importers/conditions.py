"""Other tools' patterns for commands, paths and MCP tools, as the parts of our rules."""

import re
from collections.abc import Iterable
from itertools import product
from typing import Any

from gatelist.clients.importers.draft import server_id
from gatelist.clients.importers.globs import with_dots

OUTSIDE_PROJECT = ("//**", "!/**")

_MAX_INNER_STARS = 4


def command_condition(glob: str, action: str) -> dict[str, Any]:
    """`command` sees one simple command at a time, so `curl * | sh` must be sought in the line."""
    glob = glob.replace("\xa0", " ")
    if action == "allow" or not re.search(r"[|;&<>]|\$\(|`", glob):
        return {"command": [glob]}
    line = glob.removesuffix(" *").rstrip("*") + "*"
    return {"args": {"command": line if line[0] in "*<>" else f"*{line}"}}


def flat_mcp_pattern(name: str, servers: Iterable[str], *, dots: bool = False) -> str | None:
    """The key pattern for a glob on `server_tool`, where any underscore may be the joint.

    With `dots`, an underscore in the tool's name may also stand for a dot.
    """
    head = re.split(r"[*?\[]", name, maxsplit=1)[0]
    prefixes = {server.replace(".", "_") + "_": server for server in servers}
    possible = [each for each in prefixes if head.startswith(each) or each.startswith(head)]
    if len(possible) == 1 and head.startswith(possible[0]):
        tool = name.removeprefix(possible[0])
        return f"mcp:{prefixes[possible[0]]}/{with_dots(tool) if dots else tool}"
    if not re.search(r"[_*?]", name):
        return None
    return "mcp:" + server_id(name, keep="*?").replace("_", "[_/.]")


def wildcard_paths(pattern: str, *, generous: bool) -> list[str]:
    """Gitignore patterns for a path in which `*` crosses folders.

    Where they cannot be exact, `generous` ones match more, and the others less.
    """
    pattern = re.sub(r"\*+", "*", re.sub(r"([\[\]])", r"\\\1", pattern.replace("\\", "/")))
    pattern = re.sub(r"^\$HOME(?=/|$)", "~", pattern.strip())
    if pattern.startswith("../"):
        anchor, rest = "//**/", re.sub(r"^(\.\./)+", "", pattern)
    elif pattern.startswith(("/", "~/")):
        anchor, rest = "~/" if pattern[0] == "~" else "//", pattern.lstrip("~").lstrip("/")
    elif pattern.startswith("*/"):
        anchor, rest = "**/" if generous else "/*/**/", pattern[2:]
    else:
        anchor, rest = "**/" if pattern.startswith("*") else "/", pattern.removeprefix("./")
    if not generous and pattern.startswith(("../", "./")):
        return []
    return list(dict.fromkeys(_shortest(anchor + each) for each in _crossings(rest, generous)))


def _crossings(pattern: str, generous: bool) -> list[str]:
    """Each way in which the inner stars may stay within a name or cross folders."""
    first, *parts = re.split(r"(?<=.)\*(?=.)", pattern)
    if len(parts) > _MAX_INNER_STARS:
        return [f"{first}*" if generous else pattern]
    choices = [[first]]
    for before, after in zip([first, *parts], parts, strict=False):
        if after.startswith("/"):
            stars = ["*/**"]
        else:
            stars = ["**/*"] if before.endswith("/") else ["*", "*/**/*"]
        choices.append([star + after for star in stars])
    return ["".join(choice) for choice in product(*choices)]


def _shortest(pattern: str) -> str:
    if re.fullmatch(r"\*\*/[^/!#~][^/]*", pattern):
        return pattern.removeprefix("**/")
    return re.sub(r"/\*?$", "/**", pattern)
