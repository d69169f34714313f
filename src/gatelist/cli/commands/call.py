"""Make one real call through the gate, and print its result.

Exits 1 if the call is refused or fails.
"""

import argparse
import asyncio
import sys
from functools import partial

from gatelist.catalog.requests import RequestBuilder
from gatelist.cli.exits import NO, OK
from gatelist.cli.people import user_name
from gatelist.cli.questions import add_question, read_question
from gatelist.cli.single_call import SingleCall
from gatelist.cli.terminal.asks import shown_ask
from gatelist.cli.terminal.output import add_json_flag, print_json, printable, warn
from gatelist.guard.guard import Guard
from gatelist.reloading import load_saved
from gatelist.state.asks import Answer, Ask


def configure(parser: argparse.ArgumentParser) -> None:
    add_question(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    project, policy, item, arguments = read_question(args)
    guard = Guard(RequestBuilder(project, policy), "call", latest=partial(load_saved, project.file))
    asker = _ask_at_terminal if sys.stdin.isatty() and sys.stderr.isatty() else None
    called = asyncio.run(SingleCall(guard, item, arguments or {}, args.cwd, asker).make())
    decision = called.decision
    if args.json:
        outcome = {"text": called.text, "is_error": called.is_error, "result": called.result}
        print_json({**decision.to_dict(), **outcome})
    elif not decision.allowed:
        warn(f"denied: {decision.reason} ({decision.source})")
    elif called.is_error:
        warn(called.text)
    else:
        print(printable(called.text) if sys.stdout.isatty() else called.text)
    return OK if decision.allowed and not called.is_error else NO


async def _ask_at_terminal(ask: Ask) -> Answer:
    why = f"{ask.decision.reason} ({ask.decision.source})"
    warn(shown_ask(f"{ask.agent} asks to call {ask.key}", ask.arguments, why=why))
    print("Allow it? [y/N] ", end="", file=sys.stderr, flush=True)
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    # Not in a thread, which Ctrl-C could not interrupt.
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return Answer(sys.stdin.readline().strip().lower() in ("y", "yes"), approver=user_name())
