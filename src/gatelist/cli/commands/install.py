"""Wire the hook and the gateway into a coding agent's project settings.

The rest of each file stays as it is. It is safe to repeat, and a failure changes nothing.
Exit 1 says that the wiring is written, but that another setting keeps it from holding.
"""

import argparse

from gatelist.cli.exits import NO, OK
from gatelist.cli.terminal.output import printable, warn
from gatelist.clients.checks import wiring_findings
from gatelist.clients.install.layout import LAYOUTS
from gatelist.clients.install.plan import Plan, plan_install
from gatelist.clients.names import CLIENTS
from gatelist.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)
    parser.add_argument(
        "--agent",
        help="the gateway's agent, and the hook's where nothing names one (default: default_agent)",
    )


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", choices=CLIENTS)
    parser.add_argument("--dry-run", action="store_true", help="show the change, and stop")


def run(args: argparse.Namespace) -> int:
    project = Project.load(args.config)
    layout = LAYOUTS[args.client]
    plan = plan_install(project, args.client, args.agent)
    if carry_out(plan, dry_run=args.dry_run):
        print(f"Installed. {layout.next_step}")
    elif not plan.changes:
        print(f"{layout.title} is wired already. {layout.next_step}")
    findings = [] if args.dry_run else list(wiring_findings(project, (args.client,)))
    for level, message, source in findings:
        warn(f"{source}: {level}: {message}")
    return NO if any(level == "error" for level, _, _ in findings) else OK


def carry_out(plan: Plan, *, dry_run: bool) -> bool:
    """Show the change and make it. False if no file of the project was written."""
    if not dry_run:
        plan.carry_out()
    for change in plan.changes:
        print(printable(change.diff()))
    if dry_run and plan.changes:
        print("This was a dry run: nothing was written.")
    return bool(plan.changes) and not dry_run
