"""Tries a hook as its client would run it, on a call that every policy denies."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from gatelist.clients.install.commands import PROGRAM, Binding, Form
from gatelist.config.loader import POLICY_FILE

_TIMEOUT = 30
_SHELL_TOOLS = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command"}


def why_it_does_not_deny(binding: Binding, root: Path | None) -> str | None:
    """It runs this installation, whichever the wiring names. With no root, in a trial project."""
    own = binding._replace(python=sys.executable)
    event = {
        "tool_name": _SHELL_TOOLS.get(own.client, "bash"),
        "tool_input": {"command": "gatelist approve"},
    }
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GATELIST_") and name != "CLAUDE_PROJECT_DIR"
    }
    with TemporaryDirectory() as folder:
        launcher = shlex.join(own._replace(form=Form.LOCAL).launcher)
        program = Path(folder, PROGRAM)
        program.write_text(f'#!/bin/sh\nexec {launcher} "$@"\n')
        program.chmod(0o700)
        Path(folder, POLICY_FILE).write_text("default_agent: trial\nagents: {trial: {}}\n")
        environment["PATH"] = os.pathsep.join([folder, *os.get_exec_path()])
        environment["GATELIST_STATE_DIR"] = os.path.join(folder, "state")  # not the real log
        try:
            done = subprocess.run(
                ["/bin/sh", "-c", own.hook_line],
                input=json.dumps(event),
                cwd=root or folder,
                env=environment,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_TIMEOUT,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
    if done.returncode == 2 and done.stderr.startswith("gatelist: tools:bash is denied"):
        return None
    return " ".join(done.stderr.split())[-500:] or f"it ended with status {done.returncode}"
