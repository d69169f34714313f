"""The two tools that stand in for many: one finds a tool, and the other calls it."""

from collections.abc import Iterable, Mapping
from typing import Any

from gatelist.policy.errors import GatelistError

SEARCH, CALL = "search_tools", "call_tool"
DEFAULT_LIMIT, MAX_LIMIT = 5, 50
MAX_QUERY_LENGTH = 1000
NOTHING_FOUND = "No tool matches. Try other words."
_MAX_SERVERS_NAMED = 50


class Misuse(GatelistError):
    """Arguments that one of the two cannot take. The message is for the model."""


def definitions(servers: Iterable[str]) -> list[dict[str, Any]]:
    names = sorted(set(servers))
    named = ", ".join(names[:_MAX_SERVERS_NAMED]) + " and others" * (
        len(names) > _MAX_SERVERS_NAMED
    )
    limit = {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT}
    return [
        {
            "name": SEARCH,
            "description": f"Find more tools, from: {named}. Say what you want to do, in English. "
            f"Run what you find with {CALL}.",
            "inputSchema": _taking({"query": {"type": "string"}, "limit": limit}),
            "annotations": {"readOnlyHint": True},
        },
        {
            "name": CALL,
            "description": f"Run a tool that {SEARCH} gave you.",
            "inputSchema": _taking({"name": {"type": "string"}, "arguments": {"type": "object"}}),
        },
    ]


def _taking(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [next(iter(properties))]}


def searched_for(arguments: Mapping[str, Any]) -> tuple[str, int]:
    query, limit = arguments.get("query"), arguments.get("limit")
    if not isinstance(query, str) or not 0 < len(query.strip()) <= MAX_QUERY_LENGTH:
        raise Misuse(f"'query' must be text, of 1 to {MAX_QUERY_LENGTH} characters.")
    if limit is not None and (type(limit) is not int or not 0 < limit <= MAX_LIMIT):
        raise Misuse(f"'limit' must be a whole number from 1 to {MAX_LIMIT}.")
    return query, limit or DEFAULT_LIMIT


def called(arguments: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The target's name and arguments. The hook and the gateway must read them alike."""
    name, own = arguments.get("name"), arguments.get("arguments")
    if not isinstance(name, str) or not isinstance(own, dict | None):
        raise Misuse("'name' must be text, and 'arguments' an object.")
    if stray := sorted(arguments.keys() - {"name", "arguments"}):
        raise Misuse(f"Put '{stray[0][:100]}' inside 'arguments'.")
    return name, own or {}
