"""Run a program in an agent's sandbox, and exit as it does. The command is not judged or logged.

Exits 125 if the sandbox cannot start, 126 if the program cannot be run, and 127 if it is not found.
"""

import argparse
from typing import Any

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import add_json_flag, print_json, printable, warn
from gatelist.policy.errors import GatelistError
from gatelist.policy.paths import within
from gatelist.project import Project
from gatelist.sandbox.entry import run_boxed
from gatelist.sandbox.launcher import BACK_ENDS, NOT_STARTED
from gatelist.sandbox.layout import SandboxError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "gatelist exec [OPTION...] AGENT -- COMMAND..."
    parser.allow_abbrev = False  # The shell reader must know which options take a value.
    parser.add_argument("agent", metavar="AGENT")
    parser.add_argument("--explain", action="store_true", help="describe the box, and run nothing")
    parser.add_argument("--channel", metavar="C", help="the channel that reaches the agent")
    parser.add_argument(
        "--via",
        metavar="PARENT",
        action="append",
        default=[],
        help="an agent that delegated; repeat it, outermost first",
    )
    parser.add_argument(
        "--conversation", metavar="ID", help="calls with one ID share their background jobs"
    )
    parser.add_argument("--back-end", choices=BACK_ENDS, default="", help="default: the system's")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    if not args.explain and not args.program:
        raise GatelistError("Name a command after '--': gatelist exec AGENT -- COMMAND...")
    project = Project.load(args.config)
    policy = project.policy(args.agent, args.channel, args.via)
    if policy.barred:
        raise GatelistError(f"{policy.barred.reason} ({policy.barred.source})")
    if args.explain:
        from gatelist.sandbox.description import described

        (print_json if args.json else _print)(described(project, policy, args.back_end))
        return OK
    try:
        run_boxed(
            project, policy, args.program, conversation=args.conversation, back_end=args.back_end
        )
    except (SandboxError, OSError) as error:
        warn(f"gatelist's sandbox: The command did not run: {error}")
        return NOT_STARTED


def _print(box: Any) -> None:
    def shown(entry: dict[str, str]) -> str:
        inside = within(entry["path"], box["root"])
        path = entry["path"] if inside is None else inside or "."
        return f"{path}: {entry['reason']} ({entry['source']})" if "reason" in entry else path

    def lines(sieves: list[list[dict[str, Any]]]) -> list[str]:
        return [
            "; ".join(
                f"{'open' if s['open'] else 'closed'}: {', '.join(s['patterns'])}" for s in steps
            )
            for steps in sieves
        ]

    sections = {
        "It cannot start here": [box["unavailable"]] if box["unavailable"] else [],
        "Writable": [*map(shown, box["writable"])],
        "Hidden": [*map(shown, box["hidden"])],
        "Read-only": [*map(shown, box["read_only"])],
        "Sockets": box["sockets"] or ["none"],
        "Hosts": lines(box["hosts"]) or ["the machine's own network"],
        "Variables": lines(box["env"]) or ["all"],
        "Not held": box["not_held"],
    }
    print(printable(f"The sandbox of {box['agent']}: mode {box['mode']}, by {box['back_end']}"))
    for heading, entries in sections.items():
        if entries:
            print(printable("\n  ".join([f"\n{heading}", *entries])))
