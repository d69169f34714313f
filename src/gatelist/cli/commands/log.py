"""Read the audit log, oldest row first."""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial
from itertools import islice, takewhile

from gatelist.cli.durations import duration
from gatelist.cli.exits import OK
from gatelist.cli.outages import patiently
from gatelist.cli.state_folder import state_folder
from gatelist.cli.terminal.output import printable, warn
from gatelist.policy.decision import Verdict
from gatelist.state.audit import Row, open_log

_POLL = 0.2
_FOLLOW_TAIL = 10
_MAX_DETAIL = 160


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", help="only this agent's calls, and those of its delegates")
    parser.add_argument(
        "--key", metavar="PATTERN", help="only keys that match, such as 'mcp:git/*'"
    )
    parser.add_argument("--verdict", choices=[verdict.value for verdict in Verdict])
    parser.add_argument(
        "--would", action="store_true", help="only calls that an observed profile would stop"
    )
    parser.add_argument(
        "--since", type=_moment, default="", metavar="WHEN", help="such as 15m, 2d or 2026-03-01"
    )
    parser.add_argument("-n", "--tail", type=_count, metavar="N", help="only the last N rows")
    parser.add_argument("-f", "--follow", action="store_true", help="go on printing new rows")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def run(args: argparse.Namespace) -> int:
    log = open_log(state_folder(args.config))
    wanted = _filter(args)
    show = json.dumps if args.json else _line
    cursor = log.end()
    tail = _FOLLOW_TAIL if args.tail is None and args.follow else args.tail
    rows: Iterable[Row] = filter(wanted, log.rows())
    if tail is not None:
        recent = takewhile(lambda row: row["time"] >= args.since, log.newest(cursor))
        rows = list(islice(filter(wanted, recent), tail))[::-1]
    printed = False
    for row in rows:
        print(show(row))
        printed = True
    if not (printed or args.follow or args.json):
        warn("No rows.")
    while args.follow:
        batch, cursor = patiently(partial(log.since, cursor))
        sys.stdout.writelines(f"{show(row)}\n" for row in batch if wanted(row))
        sys.stdout.flush()
        time.sleep(0 if batch else _POLL)
    return OK


def _filter(args: argparse.Namespace) -> Callable[[Row], bool]:
    from fnmatch import fnmatchcase

    return lambda row: (
        row["time"] >= args.since
        and args.verdict in (None, row["verdict"])
        and (not args.would or bool(row.get("would")))
        and args.agent in (None, row["agent"], *row["via"])
        and (args.key is None or fnmatchcase(row["key"], args.key))
    )


def _line(row: Row) -> str:
    who = ">".join([*row["via"], row["agent"]])
    detail = json.dumps(row["arguments"], ensure_ascii=False) if row["arguments"] else ""
    if len(detail) > _MAX_DETAIL:
        detail = detail[: _MAX_DETAIL - 3] + "..."
    parts = [row["time"][:19] + "Z", f"{row['verdict']:<5}", who, row["key"], detail]
    if row["verdict"] != Verdict.ALLOW or row["approver"] or row.get("would"):
        parts += [row["reason"], row["source"] and f"({row['source']})"]
    return printable("  ".join(filter(None, parts))).replace("\n", "\\n")


def _moment(text: str) -> str:
    """As the start of a row's `time`, with which it can be compared as text."""
    if not text:
        return ""
    try:
        moment = datetime.fromisoformat(text).astimezone(UTC)
    except ValueError:
        moment = datetime.fromtimestamp(max(0, time.time() - duration(text)), UTC)
    return f"{moment:%Y-%m-%dT%H:%M:%S}"


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of rows.")
    return min(int(text), sys.maxsize)
