"""Takes servers out of a client's settings, once the policy has them, and puts them back."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from gatelist.clients.install import toml_tables
from gatelist.clients.install.settings import Settings
from gatelist.policy.errors import ConfigError


def take_out(settings: Settings, key: str, name: str) -> Any:
    """Gives the entry, or None where it is written in a way that cannot be taken out cleanly."""
    entry, text = settings.get(key, name), settings.text
    others = {each: value for each, value in settings.get(key).items() if each != name}
    if not settings.is_toml:
        settings.remove((key, name))
        return entry
    try:
        settings.text = toml_tables.remove_table(text, key, re.escape(name), with_subtables=True)
        if (settings.get(key) or {}) == others:
            return entry
    except ConfigError:
        pass
    settings.text = text
    return None


def put_back(settings: Settings, key: str, name: str, entry: Mapping[str, Any]) -> None:
    if settings.has((key, name)):
        return
    if settings.is_toml:
        table = dict(_dotted(entry))
        settings.text = toml_tables.append_table(settings.text, key, _toml_key(name), table)
    else:
        settings.add((key,), name, entry)


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{_toml_key(name)}.")
        else:
            yield prefix + _toml_key(name), value


def _toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name)
