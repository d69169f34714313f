"""Rewrites older profiles, whose blocks are bare lists, keeping comments and layout."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from textwrap import indent
from typing import Any, NamedTuple, cast

import yaml

from gatelist.config.documents import Document, is_json, parse_json, parse_yaml, read_text
from gatelist.config.loader import Config, Written
from gatelist.config.locations import anchored
from gatelist.config.schema import AGENT_FILE, PROJECT
from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import Place
from gatelist.policy.schema import upgrade_bare_list
from gatelist.saving import save

_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_COMMENT = r"(?://[^\n]*|/\*[\s\S]*?\*/)"
_LIST = rf"\[(?:{_STRING}|{_COMMENT}|[\s,])*\]"
# The last two choices step over text that only looks like a block.
_JSON_BLOCK = (
    rf"""(["']?\b(tools|skills|mcp)["']?\s*:\s*)({_LIST}|{_STRING})|{_STRING}|{_COMMENT}"""
)


class Migration(NamedTuple):
    path: Path
    name: str
    old: str
    new: str

    def apply(self) -> Path:
        """Rewrite the file, and return its backup. An earlier backup is never overwritten."""
        names = (f"{self.path.name}.bak{number or ''}" for number in count())
        backup = next(
            path for name in names if not os.path.lexists(path := self.path.with_name(name))
        )
        shutil.copy2(self.path, backup)
        newline = "\r\n" if b"\r\n" in self.path.read_bytes() else "\n"
        save(self.path, self.new.replace("\n", newline).encode())
        return backup


def plan_migrations(config: Config) -> list[Migration]:
    by_file: dict[str, list[Written]] = {}
    for written in config.written.values():
        if written.bare_lists:
            by_file.setdefault(written.document.name, []).append(written)
    return [_migration(config, profiles) for profiles in by_file.values()]


def _migration(config: Config, profiles: Sequence[Written]) -> Migration:
    document = profiles[0].document
    path = anchored(document.name, config.root)
    old = read_text(path, document.name)
    shape = PROJECT if profiles[0].place else AGENT_FILE
    try:
        new = _rewrite_json(old) if is_json(path) else _rewrite_yaml(old, profiles)
        after: Document = (parse_json if is_json(path) else parse_yaml)(new, document.name)
        left = any(Written(after, each.place).bare_lists for each in profiles)
        if not left and after.read(shape) == document.read(shape):
            return Migration(path, document.name, old, new)
    except (yaml.YAMLError, ConfigError):
        pass
    raise ConfigError(
        "this file cannot be rewritten safely. By hand, put a bare list under 'enabled' for tools, "
        "and under 'allowed' for skills and mcp.",
        document.source(*profiles[0].place),
    )


def _wrapped(block: str, names: object, typed: str, quote: str) -> str:
    """The block in braces, around its list as that was typed."""
    listed = [names] if isinstance(names, str) else names
    ((name, entries),) = upgrade_bare_list(block, cast(list[str], listed)).items()
    return f"{{{quote}{name}{quote}: {typed if entries is names else json.dumps(entries)}}}"


def _rewrite_json(text: str) -> str:
    def upgraded(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        return match[1] + _wrapped(match[2], parse_json(match[3], "").value, match[3], '"')

    return re.sub(_JSON_BLOCK, upgraded, text)


def _rewrite_yaml(text: str, profiles: Sequence[Written]) -> str:
    """Edits the text in place, from its end, so that every other character stays."""
    tree = yaml.compose(text, yaml.SafeLoader)
    blocks = {}
    for written in profiles:
        for block in written.bare_lists:
            if found := _entry(tree, (*written.place, block)):
                blocks[found[1].start_mark.index] = *found, written.value[block]
    for start, (key, node, names) in sorted(blocks.items(), reverse=True):
        end = node.end_mark.index
        if isinstance(node, yaml.ScalarNode) or node.flow_style:
            text = text[:start] + _wrapped(key.value, names, text[start:end], "") + text[end:]
            continue
        (name,) = upgrade_bare_list(key.value, names)
        start, end = text.rfind("\n", 0, start) + 1, node.value[-1].end_mark.index
        heading = " " * (key.start_mark.column + 2) + f"{name}:\n"
        text = text[:start] + heading + indent(text[start:end], "  ") + text[end:]
    return text


def _entry(node: Any, place: Place) -> tuple[Any, Any] | None:
    """The key and value nodes at a place. None for what only a merge brings there."""
    pair = None
    for part in place:
        pair = next((pair for pair in node.value if pair[0].value == part), None)
        if pair is None:
            return None
        node = pair[1]
    return pair
