"""Rewrites older profiles, whose blocks are bare lists, keeping comments and layout."""

import io
import json
import os
import re
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from gatelist.config.documents import Document, is_json, parse_json, parse_yaml, read_text
from gatelist.config.loader import Config, Written
from gatelist.config.schema import AGENT_FILE, PROJECT
from gatelist.policy.errors import ConfigError
from gatelist.policy.schema import upgrade_bare_list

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
        target = self.path.resolve()
        draft = target.with_name(f".{target.name}.new")
        shutil.copy2(target, draft)
        newline = "\r\n" if b"\r\n" in target.read_bytes() else "\n"
        draft.write_text(self.new, encoding="utf-8", newline=newline)
        draft.replace(target)
        return backup


def plan_migrations(config: Config) -> list[Migration]:
    by_file: dict[str, list[Written]] = {}
    for written in config.written.values():
        if written.bare_lists:
            by_file.setdefault(written.document.name, []).append(written)
    return [_migration(config, profiles) for profiles in by_file.values()]


def _migration(config: Config, profiles: Sequence[Written]) -> Migration:
    document = profiles[0].document
    path = config.root / document.name
    old = read_text(path, document.name)
    shape = PROJECT if document is config.document else AGENT_FILE
    try:
        new = _rewrite_json(old) if is_json(path) else _rewrite_yaml(old, profiles)
        after: Document = (parse_json if is_json(path) else parse_yaml)(new, document.name)
        left = any(Written(after, each.place).bare_lists for each in profiles)
        if not left and after.read(shape) == document.read(shape):
            return Migration(path, document.name, old, new)
    except (YAMLError, ConfigError):
        pass
    raise ConfigError(
        "this file cannot be rewritten safely. By hand, put a bare list under 'enabled' for tools, "
        "and under 'allowed' for skills and mcp.",
        document.source(*profiles[0].place),
    )


def _rewrite_json(text: str) -> str:
    def upgraded(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        names = parse_json(match[3], "").value
        ((name, entries),) = upgrade_bare_list(match[2], names).items()
        listed = match[3] if entries is names and isinstance(names, list) else None
        as_list = [entries] if isinstance(entries, str) else entries
        return f'{match[1]}{{"{name}": {listed or json.dumps(as_list)}}}'

    return re.sub(_JSON_BLOCK, upgraded, text)


def _rewrite_yaml(text: str, profiles: Sequence[Written]) -> str:
    _, indent, offset = load_yaml_guess_indent(text)
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 1 << 20
    step = re.search(r"(?m)^( +)[^\s#-]", text)
    yaml.indent(mapping=len(step[1]) if step else 2, sequence=indent or 2, offset=offset or 0)
    tree = yaml.load(text)
    for written in profiles:
        profile: Any = tree
        for part in written.place:
            profile = profile[part]
        for block in written.bare_lists:
            names = profile[block]
            if isinstance(names, dict):
                continue  # an alias of a profile that is already rewritten
            upgraded = CommentedMap(
                upgrade_bare_list(block, [names] if isinstance(names, str) else names)
            )
            if isinstance(names, str) or not names or names.fa.flow_style():
                upgraded.fa.set_flow_style()
            profile[block] = upgraded
    output = io.StringIO()
    yaml.dump(tree, output)
    return output.getvalue()
