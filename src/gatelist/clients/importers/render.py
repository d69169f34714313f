"""Plain data as YAML that reads as if a person had typed it."""

from collections.abc import Mapping
from typing import Any

import yaml

_WIDTH = 100
_NEVER_FOLD = 1 << 30
_SECTIONS = ("servers", "toolsets", "ceiling", "channels", "agents")
_MAP, _SEQUENCE, _TEXT = (f"tag:yaml.org,2002:{kind}" for kind in ("map", "seq", "str"))


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def choose_scalar_style(self) -> str:
        style: str = super().choose_scalar_style()
        return '"' if style == "'" else style


def render_policy(policy: Mapping[str, Any]) -> str:
    """What fits goes on one line, and a blank line comes before each section."""
    parts = (
        ("\n" if name in _SECTIONS else "") + render_mapping({name: value})
        for name, value in policy.items()
    )
    return "".join(parts).lstrip("\n")


def render_mapping(mapping: Mapping[str, Any]) -> str:
    node = _node(mapping, 0, ())
    text: str = yaml.serialize(node, Dumper=_Dumper, allow_unicode=True, width=_NEVER_FOLD)
    return text


def _node(value: Any, taken: int, path: tuple[str, ...]) -> yaml.Node:
    indent = 2 * len(path)
    fits = bool(path) and taken + _flow_length(value) <= _WIDTH
    if isinstance(value, Mapping):
        pairs = [
            (_scalar(key), _node(each, indent + len(key) + 2, (*path, key)))
            for key, each in value.items()
        ]
        is_profile = len(path) == 2 and path[0] in ("agents", "channels")
        flow = fits and len(path) > 1 and not is_profile
        return yaml.MappingNode(_MAP, pairs, flow_style=flow)
    if isinstance(value, list | tuple):
        items = [_node(each, indent + 2, (*path, "")) for each in value]
        flow = fits and not any(isinstance(each, Mapping) for each in value)
        return yaml.SequenceNode(_SEQUENCE, items, flow_style=flow)
    return _scalar(value)


def _scalar(value: Any) -> yaml.Node:
    if not isinstance(value, str):
        return yaml.representer.SafeRepresenter().represent_data(value)
    # The dumper falls back on escapes where a block could not hold the text.
    return yaml.ScalarNode(_TEXT, value, style="|" if "\n" in value else None)


def _flow_length(value: Any) -> int:
    if isinstance(value, Mapping):
        return sum(len(key) + _flow_length(each) + 4 for key, each in value.items())
    if isinstance(value, list | tuple):
        return sum(_flow_length(each) + 2 for each in value)
    text = str(value)
    return _WIDTH if "\n" in text else len(text) + (0 if text.replace("_", "").isalpha() else 2)
