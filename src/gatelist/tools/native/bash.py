"""bash."""

import os

from gatelist.tools.native.definitions import BASH_TIMEOUT, ToolError
from gatelist.tools.native.process import run_process
from gatelist.tools.native.workspace import Workspace

# With either, a command could answer its own asks.
_SECRETS = ("GATELIST_WEB_TOKEN", "GATELIST_DATABASE_URL")
# These would make the line mean something other than what was judged.
_SHELL_SETTINGS = ("BASH_ENV", "BASHOPTS", "SHELLOPTS", "CDPATH", "OLDPWD", "POSIXLY_CORRECT")


async def bash(workspace: Workspace, command: str, timeout: float = BASH_TIMEOUT) -> str:
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in _SECRETS + _SHELL_SETTINGS and not name.startswith("BASH_FUNC_")
    }
    output, status = await run_process(
        ["bash", "--norc", "-c", "--", command],
        cwd=workspace.cwd,
        environment={**environment, "PWD": workspace.cwd},
        seconds=timeout,
        limit=workspace.limits.output,
    )
    if status == 0:
        return output
    if status is None:
        ending = f"Timed out after {timeout:g} seconds."
    else:
        ending = f"Exit status {status}." if status > 0 else f"Ended by signal {-status}."
    raise ToolError(f"{output.rstrip()}\n[{ending}]".lstrip("\n"))
