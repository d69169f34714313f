"""What a person types to try a call: its arguments as JSON, or just the one that matters."""

import json
import re
from typing import Any

from gatelist.config.documents import parse_json
from gatelist.mcp.wire import Json, object_at
from gatelist.policy.argument_names import meaning_of
from gatelist.policy.errors import ConfigError

# `{ ls; }` and `{a,b}.txt` are a shell line and a path.
_JSON_OBJECT = re.compile(r"""\s*\{\s*(["'}]|\w+\s*:|$)""")
_BLANKS = {"array": [], "boolean": False, "integer": 0, "number": 0, "object": {}}


def plain_argument(key: str, definition: Json) -> str | None:
    """The argument that plain text stands for: a command, a path or a URL before any other."""
    if key.startswith("skills:"):
        return "file"
    types = _types(definition)
    required = [name for name in _required(definition) if types.get(name) == "string"]
    texts = [*required, *(name for name in types if types[name] == "string")]
    judged = (n for n in texts if n == "command" or meaning_of(n).path or meaning_of(n).url)
    return next(judged, required[0] if required else None)


def typed_arguments(text: str, plain: str | None) -> dict[str, Any]:
    if _JSON_OBJECT.match(text):
        return dict(parse_json(text, "arguments").value)
    if plain is None:
        raise ConfigError('The arguments must be a JSON object, such as {"path": "notes.md"}.')
    return {plain: text.strip()}


def example(definition: Json) -> str:
    """The tool's required arguments, blank, for a person to fill in."""
    types = _types(definition)
    blanks = {name: _BLANKS.get(types.get(name, ""), "") for name in _required(definition)}
    return json.dumps(blanks, ensure_ascii=False)


def _types(definition: Json) -> dict[str, str]:
    properties = object_at(definition, "inputSchema", "properties")
    return {name: str(object_at(properties, name).get("type")) for name in properties}


def _required(definition: Json) -> list[str]:
    required = object_at(definition, "inputSchema").get("required")
    return list(map(str, required)) if isinstance(required, list) else []
