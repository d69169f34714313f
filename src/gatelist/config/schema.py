"""The shape of gatelist.yaml and of an agent's own file."""

from collections.abc import Mapping
from typing import Any

from gatelist.policy.errors import ConfigError
from gatelist.policy.keys import parse_key
from gatelist.policy.lists import BUILT_IN_TOOLSETS, Place
from gatelist.policy.schema import (
    AGENT,
    AGENT_FIELDS,
    LAYER,
    NAMES,
    SERVERS,
    VERDICT,
    check_profile,
)
from gatelist.policy.shape import (
    IDENTIFIER,
    TEXT,
    WORD,
    Schema,
    Shape,
    ShapeError,
    choice,
    list_of,
    map_of,
    record,
    unquoted,
    wrong_type,
)

FORMAT_VERSION = 1


def _version(value: Any, place: Place) -> int:
    value = unquoted(value)
    if type(value) not in (int, float):
        raise wrong_type(value, place, f"the number {FORMAT_VERSION}")
    if value != FORMAT_VERSION:
        message = (
            f"this gatelist reads version {FORMAT_VERSION} of the format, not version {value}."
        )
        raise ShapeError(message, place)
    return FORMAT_VERSION


def _check_toolsets(toolsets: Mapping[str, Any], place: Place) -> None:
    for name in toolsets:
        if name in BUILT_IN_TOOLSETS:
            raise ShapeError(
                f"the toolset '{name}' is built in. Choose another name.", (*place, name)
            )


def _check_key(key: str, place: Place) -> None:
    try:
        parse_key(key)
    except ConfigError as error:
        raise ShapeError(error.message, place) from None


_HEADER = {"version": Shape(_version, {"const": FORMAT_VERSION}), "$schema": TEXT}
_PLUGIN = record(
    {"path": WORD, "trust": choice("untrusted", "community", "verified")}, required=("path",)
)
_TEST = record(
    {
        "agent": WORD,
        "key": WORD.checked(_check_key),
        "args": map_of(Shape(lambda value, place: value, {})),
        "channel": WORD,
        "via": NAMES,
        "expect": VERDICT,
    },
    required=("agent", "key", "expect"),
)
PROJECT = record(
    {
        **_HEADER,
        "include": NAMES.about("Other policy files. Each one's ceiling is a further layer."),
        "model": WORD.about("For chat: any pydantic-ai model name."),
        "default_agent": WORD.about("For a client that names no agent."),
        "skill_dirs": NAMES.about("Folders of skills. Default: .agents/skills"),
        "agent_dirs": NAMES.about("Folders of profiles. Default: .gatelist/agents"),
        "servers": SERVERS,
        "toolsets": map_of(NAMES, IDENTIFIER).checked(_check_toolsets),
        "ceiling": LAYER.about("A profile that binds every agent."),
        "channels": map_of(LAYER, IDENTIFIER).about("Profiles that bind agents on a channel."),
        "plugins": map_of(_PLUGIN, IDENTIFIER),
        "agents": map_of(AGENT, IDENTIFIER),
        "tests": list_of(_TEST).about("Verdicts that `gatelist test` checks."),
    }
)
AGENT_FILE = record({**_HEADER, **AGENT_FIELDS}).checked(check_profile)


def json_schema(*, agent_file: bool = False) -> Schema:
    parts = {"agent": AGENT, "layer": LAYER, "servers": SERVERS, "names": NAMES}
    named = {name: shape.schema for name, shape in parts.items()}
    named |= {name: AGENT_FIELDS[name].schema for name in ("tools", "rules", "hooks", "sandbox")}

    def referring(value: Any, *, top: bool = False) -> Any:
        """Each part is written out once, under `definitions`."""
        if isinstance(value, list):
            return [referring(entry) for entry in value]
        if not isinstance(value, dict):
            return value
        for name, part in () if top else named.items():
            if part.items() <= value.items():
                return {
                    **{key: value[key] for key in value if key not in part},
                    "allOf": [{"$ref": f"#/definitions/{name}"}],
                }
        return {key: referring(entry) for key, entry in value.items()}

    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A gatelist profile" if agent_file else "gatelist.yaml",
        **referring((AGENT_FILE if agent_file else PROJECT).schema, top=True),
        "definitions": {name: referring(part, top=True) for name, part in named.items()},
    }
