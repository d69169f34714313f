"""The commands that `install` writes, and how they are recognised again."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from importlib.resources import files
from itertools import pairwise
from tempfile import TemporaryDirectory
from typing import NamedTuple

# The client waits longest, then the hook, then an ask (120 s by default).
CLIENT_TIMEOUT = 150
HOOK_TIMEOUT = 130
PLUGIN_MARK = "// Written by `gatelist install opencode`."

# Neither PYTHONPATH nor the working folder, which an agent can write to, may supply a module.
_PYTHON_FLAGS = ("-EP", "-m", "gatelist")
# Any status but 0 and 2 would let the call run.
_OR_DENY = (
    " || { [ $? = 2 ] || echo 'gatelist: the hook could not run, so the call is denied."
    " Run gatelist install again.' >&2; exit 2; }"
)
_PLUGIN_COMMAND = re.compile(r"(?m)^const COMMAND = (.*)$")
_PROBE_TIMEOUT = 30
_SHELL_TOOLS = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command"}


class Binding(NamedTuple):
    """`agent` is the one given to `install`, which stands in for the policy's default."""

    client: str
    python: str
    policy_file: str
    agent: str | None = None

    @property
    def hook_argv(self) -> list[str]:
        default = ["--default-agent", self.agent] if self.agent else []
        options = ["-c", self.policy_file, *default, "--timeout", str(HOOK_TIMEOUT)]
        return [self.python, *_PYTHON_FLAGS, "hook", self.client, *options]

    @property
    def hook_line(self) -> str:
        return shlex.join(self.hook_argv) + _OR_DENY

    @property
    def plugin(self) -> str:
        template = files(__package__).joinpath("opencode.js").read_text(encoding="utf-8")
        line = f"const COMMAND = {json.dumps(self.hook_argv)}"
        return _PLUGIN_COMMAND.sub(lambda _: line, template)

    def gateway_argv(self, agent: str) -> list[str]:
        return [self.python, *_PYTHON_FLAGS, "serve", "--agent", agent, "-c", self.policy_file]

    @property
    def is_this_installation(self) -> bool:
        """A virtual environment has several names for its interpreter."""
        places = {
            (os.path.realpath(os.path.dirname(each)), os.path.realpath(each))
            for each in (self.python, sys.executable)
        }
        return len(places) == 1


def binding_of_line(line: object) -> Binding | None:
    """None for a command that `install` did not write."""
    try:
        return _binding_of(shlex.split(line)) if isinstance(line, str) else None
    except ValueError:
        return None


def binding_of_plugin(text: str) -> Binding | None:
    found = _PLUGIN_COMMAND.search(text)
    try:
        argv = json.loads(found[1]) if found else None
    except ValueError:
        return None
    return _binding_of(list(map(str, argv))) if isinstance(argv, list) else None


def _binding_of(argv: Sequence[str]) -> Binding | None:
    match argv:
        case [python, "-EP", "-m", "gatelist", "hook", client, "-c", policy_file, *rest]:
            return Binding(client, python, policy_file, option(rest, "--default-agent"))
    return None


def option(argv: Sequence[str], *flags: str) -> str | None:
    return next((value for flag, value in pairwise(argv) if flag in flags), None)


def is_gateway(argv: Sequence[str]) -> bool:
    return "serve" in argv and any(os.path.basename(word) == "gatelist" for word in argv)


def why_it_does_not_deny(binding: Binding) -> str | None:
    """Run this installation's hook, as the client would, on a call that every policy denies."""
    own = binding._replace(python=sys.executable)
    event = {
        "tool_name": _SHELL_TOOLS.get(own.client, "bash"),
        "tool_input": {"command": "gatelist approve"},
    }
    command = own.hook_argv if own.client == "opencode" else ["/bin/sh", "-c", own.hook_line]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GATELIST_")}
    with TemporaryDirectory() as state:  # the trial stays out of the audit log
        try:
            done = subprocess.run(
                command,
                input=json.dumps(event),
                env={**environment, "GATELIST_STATE_DIR": state},
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_PROBE_TIMEOUT,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
    if done.returncode == 2 and done.stderr.startswith("gatelist: tools:bash is denied"):
        return None
    return " ".join(done.stderr.split())[-500:] or f"it ended with status {done.returncode}"
