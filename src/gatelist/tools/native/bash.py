"""bash."""

import asyncio
import os
from contextlib import ExitStack

from gatelist.policy.errors import GatelistError
from gatelist.sandbox.environment import GATE_SECRETS
from gatelist.tools.native.definitions import BASH_TIMEOUT, ToolError
from gatelist.tools.native.process import run_process
from gatelist.tools.native.workspace import Workspace

# These would make the line mean something other than what was judged.
_SHELL_SETTINGS = ("BASH_ENV", "BASHOPTS", "SHELLOPTS", "CDPATH", "OLDPWD", "POSIXLY_CORRECT")


async def bash(workspace: Workspace, command: str, timeout: float = BASH_TIMEOUT) -> str:
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in GATE_SECRETS + _SHELL_SETTINGS and not name.startswith("BASH_FUNC_")
    }
    environment["PWD"] = workspace.cwd
    argv, descriptors = ["bash", "--norc", "-c", "--", command], []
    with ExitStack() as stack:
        if box := workspace.box:
            try:
                boxed = await asyncio.to_thread(stack.enter_context, box(argv, environment))
            except (GatelistError, OSError) as error:
                raise ToolError(f"gatelist's sandbox: The command did not run: {error}") from error
            argv, descriptors = boxed.argv, [boxed.descriptor]
        output, status = await run_process(
            argv,
            cwd=workspace.cwd,
            environment=environment,
            seconds=timeout,
            limit=workspace.limits.output,
            descriptors=descriptors,
        )
    if status == 0:
        return output
    if status is None:
        ending = f"Timed out after {timeout:g} seconds."
    else:
        ending = f"Exit status {status}." if status > 0 else f"Ended by signal {-status}."
    raise ToolError(f"{output.rstrip()}\n[{ending}]".lstrip("\n"))
