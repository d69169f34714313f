"""Reads another tool's file, whatever its syntax."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from gatelist.clients.importers.nodes import Node
from gatelist.config.documents import parse_json, parse_yaml, read_text
from gatelist.config.frontmatter import read_frontmatter
from gatelist.config.toml_reader import read_toml
from gatelist.policy.errors import ConfigError

SUFFIXES = (".md", ".json", ".jsonc", ".yaml", ".yml", ".toml", ".rules")

_FRONTMATTER = re.compile(r"\s*-{3,}[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
# A description runs on until one of these. Any key that could restrict is among them.
_FIELD = re.compile(
    r"(name|model|color|mode|skills|hooks|memory|disabled?|max_?turns|temperature|effort"
    r"|[\w-]*(tools|permission|mcp)[\w-]*) *:",
    re.IGNORECASE,
)
# A limit that is indented or mistyped is no prose. It ends the description, and YAML refuses it.
_SLIPPED_LIMIT = re.compile(
    r"\W*(?![A-Z])[\w-]*([Tt]ools|permissions?|permissionMode|[Mm]cpServers|hooks)"
    r"([\"']? *[:=]| +[A-Z])"
)


class File(NamedTuple):
    """`body` is what follows the frontmatter, or the whole of a `.rules` file."""

    path: Path
    name: str
    root: Node
    body: str = ""

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_markdown(self) -> bool:
        return self.suffix == ".md"

    @property
    def keys(self) -> set[str]:
        return set(self.root.fields()) if isinstance(self.root.value, dict) else set()


def read_file(path: Path, name: str) -> File:
    text = read_text(path, name)
    try:
        return File(path.absolute(), name, *_parse(text, name, path.suffix.lower()))
    except RecursionError:
        raise ConfigError("this is nested too deeply.", f"{name}:1") from None


def _parse(text: str, name: str, suffix: str) -> tuple[Node, str]:
    if suffix == ".md":
        return _markdown(text, name)
    if suffix == ".toml":
        return _toml(text, name), ""
    if suffix == ".rules":
        return Node(None, lambda *line: f"{name}:{line[0] if line else 1}"), text
    is_json = suffix in (".json", ".jsonc") or (suffix not in SUFFIXES and text.lstrip()[:1] == "{")
    document = (parse_json if is_json else parse_yaml)(text, name)
    return Node(document.value, document.source), ""


def _markdown(text: str, name: str) -> tuple[Node, str]:
    if not text.lstrip().startswith("---"):
        return Node(None, lambda *_: f"{name}:1"), text
    try:
        document, body = read_frontmatter(text, name)
    except ConfigError:
        document, body = read_frontmatter(_with_prose_quoted(text), name)
    return Node(document.value, document.source), body.strip()


def _with_prose_quoted(text: str) -> str:
    """Mend what people write and YAML refuses: a description of many lines, and `tools: *`."""
    found = _FRONTMATTER.match(text)
    if found is None:
        return text
    lines = re.sub(r"(?m)^(tools: *)\* *$", r'\1"*"', found[1]).split("\n")[:-1]
    start = next((n for n, line in enumerate(lines) if line.startswith("description:")), None)
    if start is not None:
        ends = (n for n, line in enumerate(lines) if n > start and _ends_prose(line))
        end = next(ends, len(lines))
        prose = "\n".join(lines[start:end]).removeprefix("description:").strip()
        # Blank lines keep the later line numbers true.
        padding = [""] * (end - start - 1)
        lines[start:end] = [f"description: {json.dumps(prose, ensure_ascii=False)}", *padding]
    return text[: found.start(1)] + "\n".join([*lines, ""]) + text[found.end(1) :]


def _ends_prose(line: str) -> bool:
    return bool(_FIELD.match(line) or _SLIPPED_LIMIT.match(line))


def _toml(text: str, name: str) -> Node:
    value = read_toml(text, name)
    lines = text.split("\n")

    def locate(*key_path: Any) -> str:
        # tomllib keeps no positions, so look for each key in turn.
        line, hits = 0, [0]
        for key in key_path:
            if isinstance(key, int):
                tables = [n for n in hits if lines[n].lstrip().startswith("[[")]
                line = tables[key] if key < len(tables) else line
                continue
            word = re.compile(rf"""^[^#=]*(?<![\w-]){re.escape(key)}["']?\s*[=.\]]""")
            hits = [n for n in range(line, len(lines)) if word.search(lines[n])]
            line = hits[0] if hits else line
        return f"{name}:{line + 1}"

    return Node(value, locate)
