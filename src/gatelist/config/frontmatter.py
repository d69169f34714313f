"""The YAML block at the top of a Markdown file."""

import json
import re

from gatelist.config.documents import Document, parse_yaml
from gatelist.policy.errors import ConfigError

# What aliases may add, in characters. A skill's description goes into every model's context.
MAX_EXPANSION = 2**16

_OPENING = r"\s*-{3,}[ \t]*\n"
_CLOSING = r"(?m)^(?:-{3,}|\.\.\.)[ \t]*$\n?"
# Fields that are prose. A permission field is never guessed at.
_PROSE = (
    r"(?m)^(description|name|title|summary|argument-hint|when_to_use|compatibility|license|author):"
    r"[ \t]+(?![|>][-+\d]*[ \t]*$)(\S.*(?:\n[ \t]+\S.*)*)"
)


def read_frontmatter(text: str, name: str) -> tuple[Document, str]:
    """The frontmatter, as a mapping, and the body."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    opening = re.match(_OPENING, text)
    if not opening:
        raise ConfigError("there is no frontmatter. Start the file with a '---' line.", f"{name}:1")
    closing = re.compile(_CLOSING).search(text, opening.end())
    if not closing:
        raise ConfigError("the frontmatter is not closed. End it with a '---' line.", f"{name}:1")
    block = "\n" * opening[0].count("\n") + text[opening.end() : closing.start()]
    try:
        document = parse_yaml(block, name, MAX_EXPANSION)
    except ConfigError:
        document = parse_yaml(re.sub(_PROSE, _quoted, block), name, MAX_EXPANSION)
    if not isinstance(document.value, dict | None):
        raise ConfigError("the frontmatter must be 'key: value' lines.", document.source())
    return document._replace(value=document.value or {}), text[closing.end() :]


def _quoted(field: re.Match[str]) -> str:
    """People write `description: Two jobs: sort and merge`, which YAML cannot read unquoted."""
    try:
        parse_yaml(field[0], "", MAX_EXPANSION)
    except ConfigError:
        lines = field[2].split("\n")
        # An indented `category: ops` may be a field that slipped, so it is not taken for prose.
        if not any(re.match(r"\s+[a-z][\w-]*:(\s|$)", line) for line in lines[1:]):
            prose = json.dumps(" ".join(line.strip() for line in lines), ensure_ascii=False)
            return f"{field[1]}: {prose}" + "\n" * (len(lines) - 1)
    return field[0]
