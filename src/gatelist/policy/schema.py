"""The shape of a profile, and of the server entries that it may hold."""

from collections.abc import Mapping
from typing import Any

from gatelist.policy.errors import nearest
from gatelist.policy.keys import NAMESPACES
from gatelist.policy.lists import Place
from gatelist.policy.patterns import is_literal, literal_prefix
from gatelist.policy.sandbox_schema import sandbox_shape
from gatelist.policy.shape import (
    COUNT,
    FLAG,
    IDENTIFIER,
    POSITIVE,
    SCALAR,
    TEXT,
    WORD,
    Shape,
    ShapeError,
    choice,
    dotted,
    list_of,
    map_of,
    record,
    wrong_type,
)
from gatelist.policy.values import COMPARISONS, number_of

MODES = ("default", "plan", "accept_edits", "dont_ask", "bypass", "observe")
PRESET_PREFIX = "preset:"
BARE_LIST_BLOCKS = ("tools", "skills", "mcp")


def _check_visible(pattern: str, place: Place) -> None:
    """What cannot be seen in a pattern would make it miss the name that it seems to match."""
    if pattern != pattern.strip() or not pattern.isprintable():
        message = f"the pattern {pattern!a} has a stray space or an invisible character. Remove it."
        raise ShapeError(message, place)


_PATTERN = WORD.checked(_check_visible)


def _globs(*, at_least_one: bool = False) -> Shape:
    listed = list_of(_PATTERN, or_one=True, at_least_one=at_least_one)

    def read(value: Any, place: Place) -> Any:
        # `disabled: bash, write` would be one pattern, and would disable nothing.
        if isinstance(value, str) and "," in value:
            message = f"{dotted(place)} is one pattern with a comma in it. Write a list: [{value}]"
            raise ShapeError(message, place)
        return listed.read(value, place)

    return Shape(read, listed.schema)


NAMES = _globs()


def _check_server(entry: Mapping[str, Any], place: Place) -> None:
    if ("command" in entry) == ("url" in entry):
        raise ShapeError(f"{dotted(place)} needs either 'command' or 'url'.", place)
    local = "command" in entry
    misplaced = [
        key for key in (("headers", "oauth") if local else ("args", "env", "cwd")) if key in entry
    ]
    if "type" in entry and (entry["type"] == "stdio") != local:
        misplaced.append("type")
    if misplaced:
        message = f"this '{misplaced[0]}' does not go with '{'command' if local else 'url'}'"
        raise ShapeError(f"{message} in {dotted(place)}. Remove one.", (*place, misplaced[0]))


_OAUTH = record(
    {
        "client_id": WORD,
        "client_secret": WORD,
        "scope": WORD,
        "resource": WORD.about("What the tokens are for, if the server's metadata has it wrong."),
        "callback_port": POSITIVE,
    }
)
SERVER = record(
    {
        "type": choice("stdio", "http", "streamable-http", "sse"),
        "command": WORD.about("The program of a stdio server."),
        "args": list_of(SCALAR, or_one=True),
        "env": map_of(SCALAR),
        "env_file": list_of(WORD, or_one=True).about("Dotenv files, for this server alone."),
        "cwd": WORD,
        "url": WORD.about("The address of a remote server."),
        "headers": map_of(SCALAR),
        "oauth": _OAUTH,
        "protocol": choice("auto", "legacy").about("legacy: always begin with initialize."),
        "roots": FLAG.about("false: do not tell the server the client's roots."),
        "lazy": FLAG.about("true: list it from its saved catalog, and start it at its first call."),
        "sandbox": FLAG.about("true: run its command in the sandbox of the agent that uses it."),
        "start_timeout": POSITIVE.about("Seconds."),
        "call_timeout": POSITIVE.about("Seconds."),
        "disabled": FLAG,
        "enabled": FLAG,
        "description": TEXT,
    }
).checked(_check_server)
SERVERS = map_of(SERVER, IDENTIFIER).about("MCP servers. ${VAR} and ${VAR:-default} expand.")


def _check_key_pattern(pattern: str, place: Place) -> None:
    """A pattern that no key can match would leave its deny silently unenforced."""
    start, exact = literal_prefix(pattern), is_literal(pattern)
    if exact and pattern.startswith("mcp:") and "/" not in pattern:
        likely = f"{pattern}/*"
    elif any(
        start.startswith(f"{kind}:") or (not exact and f"{kind}:".startswith(start))
        for kind in NAMESPACES
    ):
        return
    elif ":" in pattern:
        kind, _, name = pattern.partition(":")
        likely = f"{nearest(kind, NAMESPACES) or 'tools'}:{name}"
    else:
        likely = f"{'mcp' if '/' in pattern else 'tools'}:{pattern}"
    raise ShapeError(f"no key can match the pattern '{pattern}'. Did you mean '{likely}'?", place)


def _check_paths(patterns: list[str], place: Place) -> None:
    if all(pattern.startswith("!") for pattern in patterns):
        raise ShapeError(f"{dotted(place)} only excludes paths. Put '*' before them.", place)


def _check_hosts(patterns: list[str], place: Place) -> None:
    for pattern in patterns:
        if "/" in pattern or pattern.count(":") == 1:
            message = f"'{pattern}' is not a host. Leave out the scheme, the port and the path."
            raise ShapeError(message, place)


def _bound(value: Any, place: Place) -> Any:
    try:
        number_of(value)
    except ValueError:
        raise wrong_type(value, place, "a number") from None
    return value


def _check_value_tests(tests: Mapping[str, Any], place: Place) -> None:
    kinds = [kind for kind in (COMPARISONS, ("any", "all"), ("absent",)) if tests.keys() & kind]
    if not kinds:
        raise wrong_type(None, place, "a glob or a test such as {gt: 100}")
    if len(kinds) > 1:
        one, other = (next(test for test in tests if test in kind) for kind in kinds[:2])
        message = f"'{one}' does not go with '{other}' in {dotted(place)}. Write a rule for each."
        raise ShapeError(message, (*place, other))


_VALUE_GLOBS = list_of(SCALAR, or_one=True, at_least_one=True)
_VALUE_TESTS = record(
    {
        # YAML reads 1e6 as text.
        **dict.fromkeys(COMPARISONS, Shape(_bound, {"type": ["number", "string"]})),
        "any": _VALUE_GLOBS.about("Some item of the list matches."),
        "all": _VALUE_GLOBS.about("Every item of the list matches."),
        "absent": FLAG.about("The argument is left out, or null."),
    }
).checked(_check_value_tests)


def _value_condition(value: Any, place: Place) -> Any:
    return (_VALUE_TESTS if isinstance(value, Mapping) else _VALUE_GLOBS).read(value, place)


_VALUE = Shape(_value_condition, {"anyOf": [_VALUE_GLOBS.schema, _VALUE_TESTS.schema]})
_KEY_PATTERN = _PATTERN.checked(_check_key_pattern).about("A glob on the key, such as tools:bash.")
_CONDITIONS = {
    "command": list_of(_PATTERN, or_one=True, at_least_one=True).about(
        "Globs on each shell command."
    ),
    "path": _globs(at_least_one=True).checked(_check_paths).about("gitignore patterns."),
    "host": _globs(at_least_one=True).checked(_check_hosts).about("Globs on a URL's host."),
    "args": map_of(_VALUE).about("Globs or tests, by argument."),
}
VERDICT = choice("allow", "ask", "deny")
_RULE = record(
    {"pattern": _KEY_PATTERN, "when": record(_CONDITIONS), "action": VERDICT, "reason": TEXT},
    required=("pattern", "action"),
)
_LIMIT = record(
    {
        "pattern": _KEY_PATTERN,
        "when": record(_CONDITIONS),
        "calls": COUNT,
        "per": choice("minute", "hour", "day", "conversation"),
        "action": choice("deny", "ask").about("For a call past the limit. The default is deny."),
        "reason": TEXT,
    },
    required=("pattern", "calls", "per"),
)


def _check_file(path: str, place: Place) -> None:
    if "*" in path:
        raise ShapeError(f"'{path}' is a pattern. Name each file in {dotted(place)}.", place)


_REDACT = record(
    {
        "known": FLAG.about("Mask the tokens of well-known services, and private keys."),
        "files": list_of(_PATTERN.checked(_check_file), or_one=True).about("Dotenv files."),
        "env": NAMES.about("Globs on the names of variables whose values are masked."),
    }
)
_HOOKS = list_of(
    record({"command": WORD, "pattern": _KEY_PATTERN, "timeout": POSITIVE}, required=("command",))
)
_LISTS = {
    "disabled": NAMES.about('Patterns that are refused. ["*"] refuses all.'),
    "allowed": NAMES.about("If not empty, only what matches passes."),
}


def upgrade_bare_list(block: str, names: list[Any]) -> dict[str, list[Any]]:
    """The block that an older profile's bare list stands for."""
    if block == "tools":
        return {"enabled": names}
    return {"allowed": names} if names else {"disabled": ["*"]}


def _block(name: str, fields: Mapping[str, Shape]) -> Shape:
    current = record({**_LISTS, **fields})

    def read(value: Any, place: Place) -> Any:
        if isinstance(value, list | tuple | str):
            return upgrade_bare_list(name, NAMES.read(value, place))
        return current.read(value, place)

    return Shape(read, {"anyOf": [current.schema, NAMES.schema]})


TOOLS = _block(
    "tools",
    {
        "enabled": NAMES.about("The exact choice by name. The other lists are then ignored."),
        "toolset": WORD.about("The starting set: full, default, read_only or the project's own."),
    },
)
_MCP = {
    "required": NAMES.about("Servers without which the agent has no tools."),
    "on_demand": NAMES.about("Tools that are found with search_tools, and not listed."),
    "on_missing": choice("no_tools", "refuse"),
}
_PRESET = record(
    {"preset": WORD, "except": list_of(_PATTERN, or_one=True).about("Paths or commands.")},
    required=("preset",),
)


def names_preset(entry: str | Mapping[str, Any]) -> bool:
    """Whether an entry of `extends` is a preset, and no agent."""
    return not isinstance(entry, str) or entry.startswith(PRESET_PREFIX)


def _extends(name: Shape) -> Shape:
    def entry(value: Any, place: Place) -> Any:
        return (_PRESET if isinstance(value, Mapping) else name).read(value, place)

    listed = list_of(Shape(entry, {"anyOf": [name.schema, _PRESET.schema]}), or_one=True)

    def read(value: Any, place: Place) -> Any:
        if isinstance(value, str):
            NAMES.read(value, place)
        return listed.read([value] if isinstance(value, Mapping) else value, place)

    return Shape(read, listed.schema)


def _check_preset_name(name: str, place: Place) -> None:
    if not names_preset(name):
        message = (
            f"only an agent extends other agents. For a preset, write '{PRESET_PREFIX}{name}'."
        )
        raise ShapeError(message, place)


_PRESET_NAME = Shape(WORD.read, {"type": "string", "pattern": f"^{PRESET_PREFIX}"})
_LAYER_FIELDS = {
    "name": TEXT,
    "description": TEXT,
    "extends": _extends(_PRESET_NAME.checked(_check_preset_name)).about("Presets that also bind."),
    "tools": TOOLS,
    "skills": _block("skills", {"categories": NAMES}),
    "mcp": _block("mcp", _MCP),
    "agents": record(_LISTS),
    "plugins": record(_LISTS),
    "rules": list_of(_RULE).about("Decide each call. The first match wins; no match allows."),
    "limits": list_of(_LIMIT).about("How often each kind of call may be made."),
    "redact": _REDACT.about("The secrets that are masked in results."),
    "permission_mode": choice(*MODES),
    "hooks": record({"before_tool": _HOOKS, "after_tool": _HOOKS}),
    "sandbox": sandbox_shape(NAMES, NAMES.checked(_check_hosts)),
}
AGENT_FIELDS = {
    **_LAYER_FIELDS,
    "id": TEXT,
    "prompt": TEXT,
    "model": TEXT,
    "extends": _extends(_PATTERN).about("Agents and presets whose limits also bind this one."),
    "skills": _block(
        "skills", {"categories": NAMES, "preload": NAMES.about("Put in the system prompt.")}
    ),
    "mcp": _block("mcp", {**_MCP, "servers": SERVERS}),
    "agents": record(
        {**_LISTS, "independent": NAMES.about("Delegates that this agent's limits do not bind.")}
    ),
}


def check_profile(profile: Mapping[str, Any], place: Place) -> None:
    tools = profile.get("tools", {})
    if "enabled" in tools or not profile.get("mcp", {}).get("allowed"):
        return
    for index, entry in enumerate(tools.get("allowed", ())):
        if "__" in entry:
            raise ShapeError(
                f"'{entry}' in tools.allowed names an MCP tool, but mcp.allowed chooses those. "
                f"Move it there as '{entry.replace('__', '/', 1)}'.",
                (*place, "tools", "allowed", index),
            )


# The ceiling and the channels only limit, so they lack the fields that give an agent something.
LAYER = record(_LAYER_FIELDS).checked(check_profile)
AGENT = record(AGENT_FIELDS).checked(check_profile)

_DEFAULT_LISTS = {
    "tools": ("disabled", "allowed"),
    "skills": ("disabled", "allowed", "categories"),
    "mcp": ("disabled", "allowed", "required"),
    "agents": ("disabled", "allowed", "independent"),
    "plugins": ("disabled", "allowed"),
    "hooks": ("before_tool", "after_tool"),
}


def checked_profile(data: object) -> dict[str, Any]:
    """A normalised copy with every default list present. Raises ConfigError on any mistake."""
    return with_defaults(AGENT.read(data, ()))


def with_defaults(profile: Mapping[str, Any]) -> dict[str, Any]:
    blocks = {
        block: {**{name: [] for name in lists}, **profile.get(block, {})}
        for block, lists in _DEFAULT_LISTS.items()
    }
    return {**profile, **blocks}
