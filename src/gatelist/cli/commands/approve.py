"""Answer the asks that wait for a person. While this command watches, an ask from any gateway,
hook or chat of the project waits for it instead of being denied at once.
"""

import argparse
import getpass
import json
import select
import signal
import sys
import time
from collections.abc import Iterator

from gatelist.cli.exits import NO, OK
from gatelist.cli.outages import patiently
from gatelist.cli.terminal.output import add_json_flag, print_json, printable, warn
from gatelist.policy.errors import GatelistError
from gatelist.project import Project
from gatelist.state.approvals import Approvals, WaitingAsk
from gatelist.state.asks import Answer

_POLL = 0.2


def configure(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("id", nargs="?", metavar="ID", help="answer this ask and exit")
    mode.add_argument("--list", action="store_true", help="print the waiting asks and exit")
    mode.add_argument(
        "--watch", action="store_true", help="print each ask as it comes, to be answered by ID"
    )
    answer = parser.add_mutually_exclusive_group()
    answer.add_argument("--deny", action="store_true", help="with ID: refuse the call")
    answer.add_argument(
        "--conversation",
        action="store_true",
        help="with ID: approve the rule for the rest of the conversation",
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    approvals = Approvals(Project.load(args.config).state_dir)
    if args.id is not None:
        return _answer_by_id(approvals, args)
    if args.deny or args.conversation:
        raise GatelistError("Name the ask to answer. `gatelist approve --list` shows the ids.")
    if args.list or (args.json and not args.watch):
        _list(approvals.waiting(), args.json)
        return OK
    # Leave by the front door, so that no ask waits for a watcher who has gone.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with approvals.watching():
        warn("Watching for asks. Press Ctrl-C to stop.")
        for ask in _arrivals(approvals):
            print(json.dumps(ask._asdict()) if args.json else _describe(ask), flush=True)
            if not args.watch and not _prompt(approvals, ask):
                break
    return OK


def _answer_by_id(approvals: Approvals, args: argparse.Namespace) -> int:
    answer = Answer(not args.deny, "conversation" if args.conversation else "once", _user())
    accepted = approvals.answer(args.id, answer)
    if args.json:
        print_json({"id": args.id, "accepted": accepted, **answer._asdict()})
    elif accepted:
        print("Approved." if answer.approved else "Denied.")
    else:
        warn(f"No ask '{args.id}' is waiting. It may have been answered, or have run out of time.")
    return OK if accepted else NO


def _list(asks: list[WaitingAsk], as_json: bool) -> None:
    if as_json:
        print_json({"asks": [ask._asdict() for ask in asks]})
    else:
        print("\n".join(map(_describe, asks)) or "No ask is waiting.")


def _arrivals(approvals: Approvals) -> Iterator[WaitingAsk]:
    shown: set[str] = set()
    while True:
        waiting = patiently(approvals.waiting)
        shown &= {ask.id for ask in waiting}
        if ask := next((ask for ask in waiting if ask.id not in shown), None):
            shown.add(ask.id)
            yield ask
        else:
            time.sleep(_POLL)


def _prompt(approvals: Approvals, ask: WaitingAsk) -> bool:
    """Ask on the terminal. False at the end of input."""
    if sys.stdin.isatty():
        import termios

        # What was typed before this ask was shown is no answer to it.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    choices = "[y]es, for this [c]onversation, [N]o" if ask.can_stand else "[y]es, [N]o"
    print(f"Approve? {choices}: ", end="", flush=True)
    while not select.select([sys.stdin], [], [], _POLL)[0]:
        if all(other.id != ask.id for other in patiently(approvals.waiting)):
            print("\nIt no longer waits.", flush=True)
            return True
    # Unbuffered, or `select` would not see a second line that came with the first.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        line = keyboard.readline()
    if not line:
        print()
        return False
    word = line.strip().lower()
    stands = ask.can_stand and word in (b"c", b"conversation")
    answer = Answer(stands or word in (b"y", b"yes"), "conversation" if stands else "once", _user())
    outcome = "Approved." if answer.approved else "Denied."
    accepted = patiently(lambda: approvals.answer(ask.id, answer))
    print(outcome if accepted else "It no longer waits.", flush=True)
    return True


def _describe(ask: WaitingAsk) -> str:
    """The whole call. Each value is JSON on a line of its own, so it cannot pose as a field."""
    channel = f", channel {ask.channel}" if ask.channel else ""
    lines = [
        f"Ask {ask.id}: {' > '.join([*ask.via, ask.agent])} ({ask.surface}{channel})",
        f"  key: {ask.key}",
        f"  why: {ask.reason} ({ask.source})",
        *([f"  cwd: {ask.cwd}"] if ask.cwd else []),
        *(f"    {_json(name)}: {_json(value)}" for name, value in ask.arguments.items()),
    ]
    return "\n" + "\n".join(printable(line).replace("\n", "\\n") for line in lines)


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    # Zero-width and tag characters would hide text from the person who approves it.
    return text if text.isprintable() else json.dumps(value)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "gatelist approve"
