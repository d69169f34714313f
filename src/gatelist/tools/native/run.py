"""Runs a tool by its name."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from gatelist.tools.native import files, search
from gatelist.tools.native.bash import bash
from gatelist.tools.native.definitions import TOOLS, ToolError
from gatelist.tools.native.fetch import web_fetch
from gatelist.tools.native.workspace import Workspace

_BLOCKING: dict[str, Callable[..., str]] = {
    "read": files.read,
    "write": files.write,
    "edit": files.edit,
    "glob": search.glob,
    "list": search.list_folder,
}
_WAITING: dict[str, Callable[..., Awaitable[str]]] = {
    "grep": search.grep,
    "bash": bash,
    "web_fetch": web_fetch,
}


async def run_tool(name: str, arguments: Mapping[str, Any], workspace: Workspace) -> str:
    """The result's text. Raises ToolError if the call fails."""
    TOOLS[name].check(arguments)
    try:
        if name in _WAITING:
            return await _WAITING[name](workspace, **arguments)
        return await asyncio.to_thread(_BLOCKING[name], workspace, **arguments)
    except OSError as error:
        subject = arguments.get("path") or error.filename or name
        raise ToolError(f"{subject}: {error.strerror or error}.") from error
    except UnicodeEncodeError as error:
        raise ToolError("The arguments hold text that is not valid Unicode.") from error
