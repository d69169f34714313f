"""Print a gatelist.yaml for another tool's file or folder. What is lost goes to stderr."""

import argparse
import sys
from pathlib import Path

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import add_json_flag, print_json, warn
from gatelist.clients.importers.importing import READERS, import_path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="an agent or config file, or a folder of them")
    parser.add_argument(
        "--from",
        dest="format",
        choices=list(READERS),
        help="the format (default: told from each file's content and place)",
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    imported = import_path(args.path, args.format)
    if args.json:
        notes = [note._asdict() for note in imported.notes]
        print_json({"formats": imported.formats, "policy": imported.policy, "notes": notes})
        return OK
    sys.stdout.buffer.write(imported.text.encode())  # a policy is UTF-8, whatever the locale
    for note in imported.notes:
        warn(str(note))
    return OK
