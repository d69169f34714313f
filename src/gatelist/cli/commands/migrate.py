"""Rewrite profiles whose tools, skills or mcp is a bare list. Each file gets a backup."""

import argparse
from difflib import unified_diff

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import add_json_flag, print_json, printable
from gatelist.config.loader import find_policy_file, load_config
from gatelist.config.locations import shown_name
from gatelist.config.migration import plan_migrations


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show the change, and write nothing")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    config = load_config(find_policy_file(args.config))
    rows = []
    for migration in plan_migrations(config):
        name = migration.name
        diff = unified_diff(
            migration.old.splitlines(), migration.new.splitlines(), name, name, lineterm=""
        )
        backup = None if args.dry_run else shown_name(migration.apply(), config.root)
        rows.append({"file": name, "backup": backup, "diff": "\n".join(diff)})
    if args.json:
        print_json({"migrated": rows})
        return OK
    for row in rows:
        print(printable(f"{row['diff']}"))
        if row["backup"]:
            print(f"Rewrote {row['file']}. The old file is {row['backup']}.")
    if not rows:
        print("Every profile is already in the current form.")
    return OK
