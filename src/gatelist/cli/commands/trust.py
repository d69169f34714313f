"""Let the hook of `install --user` or `--managed` run this project's own commands.

Those are the commands under `hooks` in its profiles and plugins. Until they are trusted, a call
that needs one is denied. After a change to one, or to a script that it names, trust them again.
"""

import argparse

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import printable
from gatelist.project import Project
from gatelist.state.trust import own_commands, revoke_trust


def configure(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--dry-run", action="store_true", help="show the commands, and stop")
    choice.add_argument("--revoke", action="store_true", help="take the trust back")


def run(args: argparse.Namespace) -> int:
    project = Project.load(args.config)
    if args.revoke:
        roots = {project.config.root, *(each.root for each in own_commands(project))}
        had = [root for root in roots if revoke_trust(root)]
        print("This project is no longer trusted." if had else "This project was not trusted.")
    elif not trust(project, dry_run=args.dry_run):
        print("This policy runs no command of its own, so it needs no trust.")
    return OK


def trust(project: Project, *, dry_run: bool = False) -> bool:
    """Trust the project's commands, and print them. False if it has none."""
    found = list(own_commands(project))
    for commands in found:
        if not dry_run:
            commands.trust()
        state = "Trusted" if commands.are_trusted() else "Not trusted"
        print(printable(f"{state} in {commands.folder}:"))
        for hook in commands.hooks:
            print(printable(f"  {hook.source}: {hook.command}"))
    return bool(found)
