"""Answer the asks that wait for a person. While this command watches, an ask from any gateway,
hook or chat of the project waits for it instead of being denied at once.
"""

import argparse
import json
import select
import signal
import sys
import time
from collections.abc import Iterator
from typing import Literal

from gatelist.cli.durations import duration
from gatelist.cli.exits import NO, OK
from gatelist.cli.outages import patiently
from gatelist.cli.people import user_name
from gatelist.cli.state_folder import state_folder
from gatelist.cli.terminal.asks import shown_ask
from gatelist.cli.terminal.output import add_json_flag, print_json, printable, warn
from gatelist.policy.errors import GatelistError
from gatelist.state.approvals import MAX_LIFETIME, Approvals, WaitingAsk
from gatelist.state.asks import Answer, spoken

_POLL = 0.2


def configure(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("id", nargs="?", metavar="ID", help="answer this ask and exit")
    mode.add_argument("--list", action="store_true", help="print the waiting asks and exit")
    mode.add_argument(
        "--watch", action="store_true", help="print each ask as it comes, to be answered by ID"
    )
    mode.add_argument("--standing", action="store_true", help="print the standing approvals")
    mode.add_argument("--revoke", metavar="ID", help="end this standing approval")
    answer = parser.add_mutually_exclusive_group()
    answer.add_argument("--deny", action="store_true", help="with ID: refuse the call")
    answer.add_argument(
        "--conversation",
        action="store_true",
        help="with ID: approve the rule for the rest of the conversation",
    )
    answer.add_argument(
        "--for",
        dest="seconds",
        type=_lifetime,
        default=0,
        metavar="TIME",
        help="with ID: approve the rule for that agent for this long, such as 30m",
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    approvals = Approvals(state_folder(args.config))
    if args.id is not None:
        return _answer_by_id(approvals, args)
    if args.deny or args.conversation or args.seconds:
        raise GatelistError("Name the ask to answer. `gatelist approve --list` shows the ids.")
    if args.standing:
        return _list_standing(approvals, args.json)
    if args.revoke is not None:
        return _revoke(approvals, args.revoke, args.json)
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
    scope: Literal["once", "conversation"] = "conversation" if args.conversation else "once"
    answer = Answer(not args.deny, scope, user_name(), args.seconds)
    if args.seconds and any(ask.id == args.id and not ask.rules for ask in approvals.waiting()):
        raise GatelistError("No rule is behind this ask, so it can be approved only once.")
    accepted = approvals.answer(args.id, answer)
    if args.json:
        print_json({"id": args.id, "accepted": accepted, **answer._asdict()})
    elif accepted:
        print("Approved." if answer.approved else "Denied.")
    else:
        warn(f"No ask '{args.id}' is waiting. It may have been answered, or have run out of time.")
    return OK if accepted else NO


def _lifetime(text: str) -> float:
    if not 0 < (seconds := duration(text)) <= MAX_LIFETIME:
        raise argparse.ArgumentTypeError("an approval lasts from a second to 30 days.")
    return seconds


def _list_standing(approvals: Approvals, as_json: bool) -> int:
    standing = approvals.all_standing()
    if as_json:
        print_json({"standing": [each._asdict() for each in standing]})
        return OK
    for each in standing:
        scope = "in one conversation" if each.conversation else "in every conversation"
        line = f"{each.id}  {each.agent}, {scope}, {spoken(each.seconds_left)} left"
        print(printable(f"{line}, by {each.approver}\n  {each.rule}"))
    if not standing:
        print("No approval stands.")
    return OK


def _revoke(approvals: Approvals, approval_id: str, as_json: bool) -> int:
    revoked = approvals.revoke(approval_id)
    if as_json:
        print_json({"id": approval_id, "revoked": revoked})
    elif revoked:
        print("Revoked.")
    else:
        warn(f"No approval '{approval_id}' stands. `gatelist approve --standing` shows the ids.")
    return OK if revoked else NO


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
    answer = Answer(
        stands or word in (b"y", b"yes"), "conversation" if stands else "once", user_name()
    )
    outcome = "Approved." if answer.approved else "Denied."
    accepted = patiently(lambda: approvals.answer(ask.id, answer))
    print(outcome if accepted else "It no longer waits.", flush=True)
    return True


def _describe(ask: WaitingAsk) -> str:
    channel = f", channel {ask.channel}" if ask.channel else ""
    heading = f"Ask {ask.id}: {' > '.join([*ask.via, ask.agent])} ({ask.surface}{channel})"
    why = f"{ask.reason} ({ask.source})"
    return "\n" + shown_ask(heading, ask.arguments, key=ask.key, why=why, cwd=ask.cwd)
