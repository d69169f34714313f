"""Printing for people and for programs."""

import argparse
import json
import os
import re
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

VERDICT_STYLES = {"allow": "green", "ask": "yellow", "deny": "red"}
_ANSI_COLOURS = {"allow": 32, "ask": 33, "deny": 31}

# Control and direction characters, with which other people's text could redraw a terminal.
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def printable(text: str) -> str:
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


def coloured(text: str, verdict: str) -> str:
    """For the commands that must start without rich."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[1;{_ANSI_COLOURS[verdict]}m{text}\x1b[0m"


def terminal_width() -> int:
    """Output that goes to a pipe is not wrapped."""
    return (os.get_terminal_size().columns or 80) if sys.stdout.isatty() else sys.maxsize


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr)


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup, so that names and reasons stay text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
