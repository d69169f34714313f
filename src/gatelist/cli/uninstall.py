"""Take out what `gatelist install` put into a coding agent's project settings."""

import argparse

from gatelist.cli.exits import OK
from gatelist.cli.install import add_common_arguments, carry_out
from gatelist.clients.wiring.layout import LAYOUTS
from gatelist.clients.wiring.plan import plan_uninstall
from gatelist.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)


def run(args: argparse.Namespace) -> int:
    title = LAYOUTS[args.client].title
    plan = plan_uninstall(Project.load(args.config), args.client)
    if carry_out(plan, dry_run=args.dry_run):
        print(f"Uninstalled. The policy no longer holds in {title}.")
    elif not plan.changes:
        print(f"{title} is not wired.")
    return OK
