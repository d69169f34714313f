"""Take out what `gatelist install` put into a coding agent's project settings."""

import argparse

from gatelist.cli.commands.install import add_common_arguments, carry_out
from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import warn
from gatelist.clients.install.layout import LAYOUTS
from gatelist.clients.install.plan import plan_uninstall
from gatelist.config.loader import find_policy_file, parse_config
from gatelist.policy.errors import ConfigError
from gatelist.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)


def run(args: argparse.Namespace) -> int:
    title = LAYOUTS[args.client].title
    plan = plan_uninstall(_project(args.config), args.client)
    if carry_out(plan, dry_run=args.dry_run):
        print(f"Uninstalled. The policy no longer holds in {title}.")
    elif not plan.changes:
        print(f"{title} is not wired.")
    return OK


def _project(given: str | None) -> Project:
    """A broken policy makes the hook deny everything, which must not keep the hook in place."""
    file = find_policy_file(given)
    try:
        return Project.load(file)
    except ConfigError as error:
        warn(f"{error} The policy is left as it is.")
        return Project(parse_config("", file.parent, file.name))
