"""The public Python names as plain data, and whether a later version still honours them."""

import dataclasses
import enum
import inspect
from importlib import import_module

# Each module, with the framework that it needs.
MODULES = {
    "gatelist": None,
    "gatelist.adapters.gate": None,
    "gatelist.adapters.pydantic_ai": "pydantic_ai",
    "gatelist.adapters.langchain": "langchain",
    "gatelist.adapters.openai_agents": "agents",
    "gatelist.adapters.claude_agent_sdk": "claude_agent_sdk",
}
# Of these classes only some members are public. A framework's own methods follow the framework.
_MEMBERS = {
    "Project": ("load", "agents", "policy"),
    "Policy": ("decide", "resolve_tools"),
    "Gatelist": ("__init__", "server"),
}
_BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def describe_module(name):
    module = import_module(name)
    return {
        path: facts for each in module.__all__ for path, facts in _describe(each, module).items()
    }


def _describe(name, module):
    value = getattr(module, name)
    if not inspect.isclass(value):
        return {name: _function(value) if callable(value) else {"items": sorted(value)}}
    if issubclass(value, enum.Enum):
        return {name: {"items": [f"{each.name}={each.value}" for each in value]}}
    if hasattr(value, "__optional_keys__"):
        return {name: {"items": sorted(value.__optional_keys__)}}
    found = {name: {}}
    if issubclass(value, Exception):
        found[name] = {"items": [base.__name__ for base in value.__mro__]}
    elif issubclass(value, tuple):
        found[name] = {"fields": list(value._fields), **_function(value)}
    own = [each for each in dir(value) if each[0] != "_" and not hasattr(Exception, each)]
    own = [each for each in own if not hasattr(tuple, each)]
    if dataclasses.is_dataclass(value) or inspect.isfunction(value.__init__):
        own.append("__init__")
    for member in _MEMBERS.get(name, own):
        attribute = getattr(value, member)
        found[f"{name}.{member}"] = _function(attribute) if callable(attribute) else {}
    return found


def _function(function):
    parameters = map(_parameter, inspect.signature(function).parameters.values())
    return {"async": inspect.iscoroutinefunction(function), "parameters": list(parameters)}


def _parameter(parameter):
    default = "required" if parameter.default is parameter.empty else repr(parameter.default)
    return f"{parameter.name} {parameter.kind.name} {default}"


def breaks(old, new):
    """Why a program written for `old` could fail with `new`."""
    found = [f"{item} is gone" for item in old.get("items", ()) if item not in new.get("items", ())]
    fields = old.get("fields", [])
    if new.get("fields", [])[: len(fields)] != fields:
        found.append(f"its fields no longer begin with {fields}")
    if "parameters" in old:
        if old["async"] != new.get("async"):
            found.append("it is awaited differently, or is no function")
        found += _parameter_breaks(old["parameters"], new.get("parameters", []))
    return found


def _parameter_breaks(old, new):
    old, new = ([each.split(" ", 2) for each in side] for side in (old, new))
    now = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    for place, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR_"):
            if kind not in (each[1] for each in new):
                yield f"*{name} is gone"
        elif name not in now:
            yield f"{name} is gone"
        elif kind in _BY_POSITION and now[name][0] != place:
            yield f"{name} has moved"
        elif now[name][1] not in (kind, "POSITIONAL_OR_KEYWORD"):
            yield f"{name} is now {now[name][1]}"
        elif default not in ("required", now[name][2]):
            yield f"the default of {name} was {default}"
    for name, kind, default in new:
        is_new = name not in (each[0] for each in old)
        if is_new and default == "required" and not kind.startswith("VAR_"):
            yield f"{name} is new and required"
