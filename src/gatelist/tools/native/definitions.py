"""Each tool's name, description and JSON Schema."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gatelist.policy.errors import GatelistError, suggest

BASH_TIMEOUT = 120
MAX_BASH_TIMEOUT = 600

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}


class ToolError(GatelistError):
    """A call that failed. The message is for the model."""


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]

    def definition(self) -> dict[str, Any]:
        """As an MCP server would list it."""
        return {"name": self.name, "description": self.description, "inputSchema": self.schema}

    def check(self, arguments: object) -> None:
        """Raises ToolError unless the arguments fit the schema."""
        if not isinstance(arguments, Mapping):
            raise ToolError(f"the arguments of {self.name} must be an object.")
        properties = self.schema["properties"]
        for name, value in arguments.items():
            if name not in properties:
                hint = suggest(str(name), properties)
                raise ToolError(f"{self.name} has no argument '{name}'. {hint}")
            if fault := _fault(value, properties[name]):
                raise ToolError(f"the argument '{name}' of {self.name} must {fault}.")
        for name in self.schema["required"]:
            if name not in arguments:
                raise ToolError(f"{self.name} needs the argument '{name}'.")


def _fault(value: Any, schema: Mapping[str, Any]) -> str:
    if type(value) not in _TYPES[schema["type"]]:
        return f"be of type {schema['type']}"
    if "minLength" in schema and not value:
        return "not be empty"
    if "minimum" in schema and not value >= schema["minimum"]:
        return f"be at least {schema['minimum']}"
    if "maximum" in schema and value > schema["maximum"]:
        return f"be at most {schema['maximum']}"
    return ""


def _tool(name: str, description: str, required: str, /, **properties: dict[str, Any]) -> Tool:
    schema = {
        "type": "object",
        "properties": properties,
        "required": required.split(),
        "additionalProperties": False,
    }
    return Tool(name, description, schema)


def _of(kind: str, description: str, **bounds: float) -> dict[str, Any]:
    return {"type": kind, "description": description, **bounds}


_FILE = _of("string", "The file, absolute or from the working folder.", minLength=1)
_FOLDER = _of("string", "The folder. Default: the working folder.")
_GLOB = "`*.py` matches at any depth, `src/**/*.{ts,tsx}` from the folder."

TOOLS: Mapping[str, Tool] = {
    tool.name: tool
    for tool in (
        _tool(
            "read",
            "Read a text file. A long one comes in parts.",
            "path",
            path=_FILE,
            offset=_of("integer", "The first line, counted from 1.", minimum=1),
            limit=_of("integer", "How many lines.", minimum=1),
        ),
        _tool(
            "write",
            "Create or replace a text file, with any folders that it needs.",
            "path content",
            path=_FILE,
            content=_of("string", "The whole text."),
        ),
        _tool(
            "edit",
            "Replace an exact piece of a text file.",
            "path old_string new_string",
            path=_FILE,
            old_string=_of("string", "Must occur once, unless replace_all is set.", minLength=1),
            new_string=_of("string", "What takes its place."),
            replace_all=_of("boolean", "Replace every occurrence."),
        ),
        _tool(
            "glob",
            "Find files by name, among those that you may read.",
            "pattern",
            pattern=_of("string", _GLOB, minLength=1),
            path=_FOLDER,
        ),
        _tool(
            "grep",
            "Find lines in the text files that you may read. Gives file:line:text.",
            "pattern",
            pattern=_of("string", "A Python regular expression.", minLength=1),
            path=_of("string", "A file or a folder. Default: the working folder."),
            glob=_of("string", f"Search only these files. {_GLOB}"),
            ignore_case=_of("boolean", "Match in either case."),
        ),
        _tool(
            "list",
            "List what you may read in one folder. Folders end with a slash.",
            "",
            path=_FOLDER,
        ),
        _tool(
            "bash",
            "Run a line in a new bash, with no input. What it leaves running may be ended.",
            "command",
            command=_of("string", "The shell line.", minLength=1),
            timeout=_of(
                "number",
                f"Seconds. Default: {BASH_TIMEOUT}.",
                minimum=0.1,
                maximum=MAX_BASH_TIMEOUT,
            ),
        ),
        _tool(
            "web_fetch",
            "Get the text at an http or https address.",
            "url",
            url=_of("string", "The address.", minLength=1),
        ),
    )
}
