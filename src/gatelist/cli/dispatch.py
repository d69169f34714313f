"""Finds the command and runs it."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword

from gatelist import __version__
from gatelist.cli.exits import BAD_INPUT, INTERRUPTED, NO
from gatelist.cli.terminal.output import warn
from gatelist.policy.errors import GatelistError, suggest

COMMANDS = {
    "init": "write a starting gatelist.yaml from what the project has",
    "show": "show what each agent may use",
    "explain": "give one verdict and its trail",
    "call": "make one real call through the gate",
    "exec": "run a program in an agent's sandbox",
    "doctor": "list what is installed and what is wrong",
    "presets": "list the built-in presets, or print one",
    "migrate": "rewrite older profiles",
    "schema": "print the JSON Schema of the policy file",
    "serve": "run the MCP gateway",
    "token": "create, list and revoke the HTTP gateway's bearer tokens",
    "login": "sign in to a remote server that uses OAuth",
    "pin": "record the servers' definitions in gatelist.lock",
    "approve": "answer waiting asks",
    "stop": "refuse every call of an agent, or of all",
    "resume": "end a stop",
    "log": "read the audit log",
    "chat": "talk to an agent in the terminal",
    "web": "run the console and the chat WebSocket",
    "hook": "judge a coding agent's tool call",
    "install": "wire the hook and the gateway into a coding agent",
    "uninstall": "take that wiring out again",
    "trust": "let your own hook run this project's commands",
    "import": "print a gatelist.yaml for another tool's file or folder",
    "export": "write the profiles in a coding agent's own format",
    "diff": "prove whether a change widens access",
    "test": "run the policy's own tests",
    "learn": "propose the least profile that covers the audit log",
    "completion": "print a shell completion script",
}

_EXTRA_FOR_MODULE = {
    "prompt_toolkit": "chat",
    "pydantic_ai": "chat",
    "psycopg": "postgres",
    "opentelemetry": "otel",
}
_CONFIG_HELP = "the policy file (default: $GATELIST_CONFIG, else the nearest gatelist.yaml)"


def run_command(argv: Sequence[str]) -> int:
    try:
        args = _parse(argv)
        code: int = args.run(args)
        sys.stdout.flush()
        return code
    except GatelistError as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        extra = _EXTRA_FOR_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        return _fail(
            f"This needs the '{extra}' extra. In gatelist's folder, run: pip install '.[{extra}]'"
        )
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return NO
    except OSError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return INTERRUPTED


def command_parser(name: str) -> argparse.ArgumentParser:
    module = import_module(f"gatelist.cli.commands.{name}{'_' if iskeyword(name) else ''}")
    parser = argparse.ArgumentParser(prog=f"gatelist {name}", description=module.__doc__)
    parser.add_argument("-c", "--config", metavar="FILE", help=_CONFIG_HELP)
    parser.set_defaults(run=module.run)
    module.configure(parser)
    return parser


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:<12}{job}" for name, job in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="gatelist",
        usage="gatelist [-c FILE] COMMAND ...",
        description="One policy for the tools, skills and MCP servers of each AI agent.",
        epilog=f"commands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("-c", "--config", metavar="FILE", help=_CONFIG_HELP)
    parser.add_argument("--version", action="version", version=f"gatelist {__version__}")
    parser.add_argument("command", nargs="?", help=argparse.SUPPRESS)
    parser.add_argument("rest", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    outer = parser.parse_args(argv)
    if outer.command is None:
        parser.exit(BAD_INPUT, parser.format_help())
    if outer.command not in COMMANDS:
        parser.error(f"unknown command '{outer.command}'. {suggest(outer.command, COMMANDS)}")
    inherited = argparse.Namespace(config=outer.config)
    if outer.command == "exec":
        # argparse would drop a further `--` from among the program's own words.
        end = outer.rest.index("--") if "--" in outer.rest else len(outer.rest)
        outer.rest, inherited.program = outer.rest[:end], outer.rest[end + 1 :]
    return command_parser(outer.command).parse_args(outer.rest, inherited)


def _fail(message: str) -> int:
    warn(message)
    return BAD_INPUT
