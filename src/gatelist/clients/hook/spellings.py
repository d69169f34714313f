"""Undoes what a client does to the names of MCP servers and their items.

A client joins the two names and writes `_` for the characters that it dislikes, so one spelling
may have several readings. The policy's own patterns tell which of them can matter.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gatelist.policy.patterns import is_literal
from gatelist.policy.policy import Policy


class Style(NamedTuple):
    prefix: str
    separator: str
    replaced: str  # a regular expression for the characters that become `_`

    def spell(self, name: str) -> str:
        return re.sub(self.replaced, "_", name)


TOOL_STYLES = {
    "claude": Style("mcp__", "__", r"[^A-Za-z0-9_-]"),
    "codex": Style("mcp__", "__", r"[^A-Za-z0-9_]"),
    "gemini": Style("mcp_", "_", r"[^A-Za-z0-9_.:-]"),
    "opencode": Style("", "_", r"[^A-Za-z0-9_-]"),
}
PROMPT_STYLES = {**TOOL_STYLES, "opencode": TOOL_STYLES["opencode"]._replace(separator=":")}


def key_patterns(policy: Policy) -> list[str]:
    """Every pattern that may reach an MCP item, as a glob on keys."""
    globs: list[str] = []
    for layer in policy.layers:
        mcp, tools = layer.data["mcp"], layer.blocks.tools
        globs += [
            f"mcp:{glob}" if "/" in glob else f"mcp:{glob}/*"
            for glob in (*mcp["allowed"], *mcp["disabled"])
        ]
        chosen = (*tools.lists.allowed.written, *tools.toolset.written, *(tools.enabled or ()))
        globs += [
            f"mcp:{glob.replace('__', '/', 1)}" for glob in (*chosen, *tools.lists.disabled.written)
        ]
        globs += [rule.pattern for rule in layer.rules]
    return list(dict.fromkeys(globs))


def servers_named(globs: Iterable[str]) -> list[str]:
    heads = (
        glob[4:].partition("/")[0] for glob in globs if glob.startswith("mcp:") and "/" in glob
    )
    return [head for head in heads if head and is_literal(head)]


def splits(name: str, servers: Iterable[str], style: Style) -> list[tuple[str, str]]:
    """Each of these servers that the name can belong to, with the rest of the name."""
    starts = {server: style.prefix + style.spell(server) + style.separator for server in servers}
    return [
        (server, name.removeprefix(start))
        for server, start in starts.items()
        if name.startswith(start) and name != start
    ]


def blind_splits(name: str, style: Style) -> list[tuple[str, str]]:
    """For a server that nobody has named: any separator may be the one."""
    joined = name.removeprefix(style.prefix)
    places = (found.start() for found in re.finditer(f"(?<=.)(?={style.separator}.)", joined))
    return [(joined[:place], joined[place + len(style.separator) :]) for place in places]


def readings(key: str, globs: Iterable[str], style: Style) -> list[str]:
    """The key as the client spelt it, and as each pattern would have to read it to match."""
    found = {glob: reading for glob in globs if (reading := _respelt(key, glob, style))}
    # Whoever wrote a name out in full has said how it is spelt.
    exact = [reading for glob, reading in found.items() if is_literal(glob)]
    restored = (reading for reading in found.values() if reading != key)
    singled_out = any(
        reading == key and "_" in glob.rpartition("/")[2] for glob, reading in found.items()
    )
    return list(dict.fromkeys([*([key] if singled_out or not exact else []), *exact, *restored]))


def _respelt(key: str, glob: str, style: Style) -> str | None:
    lost: list[str] = []

    def parts() -> Iterator[str]:
        for token in re.findall(r"(?s)\*+|\[!?\]?[^\]]*\]|.", glob):
            if token[0] == "*" or token == "?" or len(token) > 1:
                yield ".*" if token[0] == "*" else "."
            elif token != "/" and style.spell(token) != token:
                lost.append(token)
                yield f"(_|{re.escape(token)})"
            else:
                yield re.escape(token)

    if not (match := re.fullmatch("".join(parts()), key, re.DOTALL)):
        return None
    letters = list(key)
    for group, character in enumerate(lost, 1):
        letters[match.start(group)] = character
    return "".join(letters)
