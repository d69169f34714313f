"""An ask as a person at a terminal reads it."""

import json
from collections.abc import Mapping

from gatelist.cli.terminal.output import printable


def shown_ask(heading: str, arguments: Mapping[str, object], **fields: str | None) -> str:
    """The whole call. Each value is JSON on a line of its own, so it cannot pose as a field."""
    lines = [
        heading,
        *(f"  {name}: {text}" for name, text in fields.items() if text),
        *(f"    {_json(name)}: {_json(value)}" for name, value in arguments.items()),
    ]
    return "\n".join(printable(line).replace("\n", "\\n") for line in lines)


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    # Zero-width and tag characters would hide text from the person who approves it.
    return text if text.isprintable() else json.dumps(value)
