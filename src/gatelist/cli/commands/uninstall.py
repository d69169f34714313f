"""Take out what `gatelist install` put into coding agents' settings."""

import argparse

from gatelist.cli.commands.install import add_common_arguments, carry_out
from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import warn
from gatelist.clients.install.layout import LAYOUTS
from gatelist.clients.install.plan import plan_outer_uninstall, plan_uninstall
from gatelist.config.loader import find_policy_file, parse_config
from gatelist.policy.errors import ConfigError
from gatelist.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)


def run(args: argparse.Namespace) -> int:
    clients = list(dict.fromkeys(args.clients))
    titles = ", ".join(LAYOUTS[client].title for client in clients)
    if args.form.is_in_project:
        plan = plan_uninstall(_project(args.config), clients)
    else:
        plan = plan_outer_uninstall(args.form, clients)
    if carry_out(plan, dry_run=args.dry_run):
        print(f"Uninstalled. This wiring no longer holds {titles} to a policy.")
    elif not plan.changes:
        print(f"{titles} {'are' if clients[1:] else 'is'} not wired.")
    return OK


def _project(given: str | None) -> Project:
    """A broken policy makes the hook deny everything, which must not keep the hook in place."""
    file = find_policy_file(given)
    try:
        return Project.load(file)
    except ConfigError as error:
        warn(f"{error} The policy is left as it is.")
        return Project(parse_config("{}", file.parent, file.name))
