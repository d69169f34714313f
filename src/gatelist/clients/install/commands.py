"""The commands that `install` writes, and how they are recognised again."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from enum import StrEnum
from itertools import dropwhile, pairwise
from typing import NamedTuple

from gatelist.clients.names import SHELL_PROGRAM
from gatelist.config.clones import IN_REPOSITORY

# The client waits longest, then the hook, then an ask (120 s by default).
CLIENT_TIMEOUT = 150
HOOK_TIMEOUT = 130
PROGRAM = "gatelist"
# With any of these, Python would load a module from elsewhere. It takes an empty one as unset.
MODULE_VARIABLES = (
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONUSERBASE",
    "PYTHONPLATLIBDIR",
    "PYTHONPYCACHEPREFIX",
    "PYTHONWARNINGS",
    "PYTHONEXECUTABLE",
    "__PYVENV_LAUNCHER__",
)

# Neither PYTHONPATH nor the working folder, which an agent can write to, may supply a module.
_PYTHON_FLAGS = ("-EP", "-m", "gatelist")
_FAILED = "gatelist: the hook could not run, so the call is denied."
_HOW_TO_INSTALL = (
    "This project needs gatelist on PATH. To install it, run this in a copy of its source:"
    " uv tool install . (or: pip install .)"
)
_PLUGIN_CONSTANT = re.compile(r"(?m)^const (COMMAND|VARIABLES|FAILURE|RESULTS|SEAM) = (.*)$")


class Form(StrEnum):
    """Whose settings hold the wiring, and how it finds gatelist and the policy."""

    LOCAL = "local"  # the project's, by this machine's paths
    PORTABLE = "portable"  # the project's, by PATH and the clone that it runs in
    USER = "user"
    MANAGED = "managed"

    @property
    def is_in_project(self) -> bool:
        return self in (Form.LOCAL, Form.PORTABLE)

    @property
    def flag(self) -> str:
        return "" if self is Form.LOCAL else f" --{self}"


class Binding(NamedTuple):
    """`agent` is the one given to `install`, which stands in for the policy's default."""

    client: str
    form: Form
    python: str = ""  # portable wiring names none
    policy_file: str = ""  # nor does the user's or the machine's
    agent: str | None = None
    sees_results: bool = False  # the hook also runs after each call
    boxes: bool = False  # the client's shell starts through gatelist

    @property
    def launcher(self) -> list[str]:
        """The words that start gatelist. They need `variables`."""
        return [PROGRAM] if self.form is Form.PORTABLE else [self.python, *_PYTHON_FLAGS]

    @property
    def variables(self) -> dict[str, str]:
        """Flags cannot be given to the interpreter of a program that is found on PATH."""
        return dict.fromkeys(MODULE_VARIABLES if self.form is Form.PORTABLE else (), "")

    @property
    def failure(self) -> str:
        if self.form is Form.PORTABLE:
            return f"{_FAILED} {_HOW_TO_INSTALL}"
        return f"{_FAILED} Run gatelist install{self.form.flag} again."

    @property
    def hook_argv(self) -> list[str]:
        where = ["-c", self.policy_file] if self.form.is_in_project else ["--scope", self.form]
        default = ["--default-agent", self.agent] if self.agent else []
        options = [*where, *default, "--timeout", str(HOOK_TIMEOUT)]
        return [*self.launcher, "hook", self.client, *options]

    @property
    def hook_line(self) -> str:
        """Any status but 0 and 2 would let the call run."""
        command = "".join(f"{name}= " for name in self.variables) + shlex.join(self.hook_argv)
        return f"{command} || {{ [ $? = 2 ] || echo '{self.failure}' >&2; exit 2; }}"

    @property
    def plugin(self) -> str:
        from importlib.resources import files

        template = files(__package__).joinpath("opencode.js").read_text(encoding="utf-8")
        values = {
            "COMMAND": self.hook_argv,
            "VARIABLES": self.variables,
            "FAILURE": self.failure,
            "RESULTS": self.sees_results,
            "SEAM": self.shell if self.boxes else None,
        }
        return _PLUGIN_CONSTANT.sub(
            lambda found: f"const {found[1]} = {json.dumps(values[found[1]])}", template
        )

    @property
    def shell(self) -> str:
        """Claude Code starts its servers with this too, so it can have no argument."""
        if self.form is Form.PORTABLE:
            return SHELL_PROGRAM
        beside = os.path.join(os.path.dirname(self.python), SHELL_PROGRAM)
        return beside if os.path.exists(beside) else shutil.which(SHELL_PROGRAM) or beside

    def gateway_argv(self, agent: str) -> list[str]:
        return [*self.launcher, "serve", "--agent", agent, "-c", self.policy_file]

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
        words = shlex.split(line) if isinstance(line, str) else []
    except ValueError:
        return None
    return _binding_of(list(dropwhile(re.compile(r"\w+=").fullmatch, words)))


def binding_of_plugin(text: str) -> Binding | None:
    constants = dict(_PLUGIN_CONSTANT.findall(text))
    try:
        argv = json.loads(constants.get("COMMAND", ""))
    except ValueError:
        return None
    binding = _binding_of(list(map(str, argv))) if isinstance(argv, list) else None
    return binding and binding._replace(
        sees_results=constants.get("RESULTS", "").strip() == "true",
        boxes=constants.get("SEAM", "null").strip() != "null",
    )


def _binding_of(argv: Sequence[str]) -> Binding | None:
    agent = option(argv, "--default-agent")
    match argv:
        case [python, "-EP", "-m", "gatelist", "hook", client, "-c", file, *_]:
            return Binding(client, Form.LOCAL, python, file, agent)
        case [python, "-EP", "-m", "gatelist", "hook", client, "--scope", scope, *_] if scope in (
            Form.USER,
            Form.MANAGED,
        ):
            return Binding(client, Form(scope), python)
        case ["gatelist", "hook", client, "-c", file, *_] if file.startswith(IN_REPOSITORY):
            return Binding(client, Form.PORTABLE, "", file, agent)
    return None


def option(argv: Sequence[str], *flags: str) -> str | None:
    """As argparse reads it: `--flag=value` too, and the last one counts."""
    words = [part for word in argv for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    return next((value for flag, value in [*pairwise(words)][::-1] if flag in flags), None)


def is_gateway(argv: Sequence[str]) -> bool:
    return "serve" in argv and any(os.path.basename(word) == PROGRAM for word in argv)
