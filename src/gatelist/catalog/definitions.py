"""A server's definitions, repaired for those who read them strictly.

A client rejects a whole list, and a model's API a whole request, for one member of a wrong type.
Such a member is left out. What is sound passes unchanged, unknown members too.
"""

from collections.abc import Mapping

from gatelist.mcp.wire import Json

_Types = Mapping[str, type | tuple[type, ...]]

_NUMBER = (int, float)
_MEMBERS: _Types = {
    **dict.fromkeys(("name", "title", "description", "mimeType"), str),
    **dict.fromkeys(("annotations", "inputSchema", "outputSchema", "_meta"), dict),
    **dict.fromkeys(("arguments", "icons"), list),
    "size": int,
}
_ANNOTATIONS: _Types = {
    **dict.fromkeys(("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"), bool),
    "title": str,
    "lastModified": str,
    "audience": list,
    "priority": _NUMBER,
}
# Each list's entries: the member that they cannot lack, and the types of the rest.
_ENTRIES: Mapping[str, tuple[str, _Types]] = {
    "arguments": ("name", {"title": str, "description": str, "required": bool}),
    "icons": ("src", {"mimeType": str, "sizes": list, "theme": str}),
}

_SCHEMA_MAPS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_SCHEMA_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_SCHEMAS = {
    "items",
    "contains",
    "additionalProperties",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
}
_KEYWORDS: _Types = {
    **dict.fromkeys(("$schema", "$id", "$ref", "title", "description", "format", "pattern"), str),
    **dict.fromkeys(("enum", "examples", "required"), list),
    **dict.fromkeys(("minimum", "maximum", "multipleOf", "minLength", "maxLength"), _NUMBER),
    **dict.fromkeys(("minItems", "maxItems", "exclusiveMinimum", "exclusiveMaximum"), _NUMBER),
    **dict.fromkeys(("uniqueItems", "deprecated", "readOnly", "writeOnly"), bool),
    **dict.fromkeys(_SCHEMA_LISTS, list),
    **dict.fromkeys(_SCHEMAS, (dict, bool, list)),
    "type": (str, list),
}
_JSON_TYPES = ("string", "object", "integer", "number", "boolean", "array", "null")


def repaired(definition: Json) -> Json:
    """A copy of a prompt's or a resource's definition."""
    sound = _typed(definition, _MEMBERS)
    if "annotations" in sound:
        sound["annotations"] = _typed(sound["annotations"], _ANNOTATIONS)
    for member, (identity, types) in _ENTRIES.items():
        if member in sound:
            entries = (entry for entry in sound[member] if isinstance(entry, dict))
            sound[member] = [_typed(e, types) for e in entries if isinstance(e.get(identity), str)]
    return sound


def repaired_tool(definition: Json) -> Json:
    tool = repaired(definition)
    tool["inputSchema"] = {**_outermost(tool.get("inputSchema", {})), "type": "object"}
    if "outputSchema" in tool:
        tool["outputSchema"] = _outermost(tool["outputSchema"])
    return tool


def _typed(value: Json, types: _Types) -> Json:
    return {k: member for k, member in value.items() if isinstance(member, types.get(k, object))}


def _outermost(value: Json) -> Json:
    """Here the older revisions do not take `true` or `false` for a property's schema."""
    schema = _schema(value)
    for name, each in schema.get("properties", {}).items():
        if isinstance(each, bool):
            schema["properties"][name] = {} if each else {"not": {}}
    return schema


def _inner(value: object) -> Json | bool:
    """PHP, for one, writes an empty object as `[]`."""
    if isinstance(value, dict):
        return _schema(value)
    return value if isinstance(value, bool) else {}


def _schema(value: Json) -> Json:
    schema = _typed(value, _KEYWORDS)
    for keyword, member in list(schema.items()):
        if keyword == "type":
            names = member if isinstance(member, list) else [member]
            if not (names and all(name in _JSON_TYPES for name in names)):
                del schema[keyword]
        elif keyword in _SCHEMA_MAPS:
            members = member.items() if isinstance(member, dict) else ()
            schema[keyword] = {name: _inner(each) for name, each in members}
        elif keyword == "required":
            schema[keyword] = list(dict.fromkeys(n for n in member if isinstance(n, str)))
        elif keyword in _SCHEMA_LISTS and not member:
            del schema[keyword]
        elif keyword in _SCHEMA_LISTS or (keyword == "items" and member and type(member) is list):
            schema[keyword] = list(map(_inner, member))
        elif keyword in _SCHEMAS:
            schema[keyword] = _inner(member)
    return schema
