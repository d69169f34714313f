"""Wire the hook and the gateway into coding agents' settings.

The rest of each file stays as it is. It is safe to repeat, and a failure changes nothing.
Exit 1 says that the wiring is written, but that another setting keeps it from holding.
"""

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from gatelist.analysis.doctor.sandbox import check_sandbox
from gatelist.cli.commands.trust import trust
from gatelist.cli.exits import NO, OK
from gatelist.cli.terminal.output import printable, warn
from gatelist.clients.checks import outer_findings, wiring_findings
from gatelist.clients.install.commands import Form
from gatelist.clients.install.layout import LAYOUTS, next_step
from gatelist.clients.install.plan import Plan, plan_install, plan_outer_install
from gatelist.clients.names import CLIENTS
from gatelist.policy.errors import GatelistError
from gatelist.project import Project

_FORMS = {
    Form.PORTABLE: "in the project, with no path of this machine, so that it can be committed",
    Form.USER: "in your own settings: the hook alone, for every project",
    Form.MANAGED: "in this machine's settings: the hook alone, for every user and project",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)
    parser.add_argument(
        "--agent",
        help="the gateway's agent, and the hook's where nothing names one (default: default_agent)",
    )


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clients", nargs="+", choices=CLIENTS, metavar="CLIENT", help="%(choices)s")
    forms = parser.add_mutually_exclusive_group()
    for form, job in _FORMS.items():
        forms.add_argument(f"--{form}", dest="form", action="store_const", const=form, help=job)
    parser.set_defaults(form=Form.LOCAL)
    parser.add_argument("--dry-run", action="store_true", help="show the change, and stop")


def run(args: argparse.Namespace) -> int:
    clients = list(dict.fromkeys(args.clients))
    if args.form.is_in_project:
        portable = args.form is Form.PORTABLE
        return install(args.config, clients, args.agent, portable=portable, dry_run=args.dry_run)
    if args.agent is not None:
        raise GatelistError(f"--agent is for one project. With --{args.form}, set default_agent.")
    if args.form is Form.MANAGED:
        os.umask(0o022)  # every user's client must be able to read the files
    _announce(plan_outer_install(args.form, clients), clients, args.form, dry_run=args.dry_run)
    return OK if args.dry_run else _report(each for one in clients for each in outer_findings(one))


def install(
    policy_file: Path | str | None,
    clients: Sequence[str],
    agent: str | None = None,
    *,
    portable: bool = False,
    dry_run: bool = False,
) -> int:
    """Wire the clients in the project, print the change and what the checks find, and exit so."""
    project = Project.load(policy_file)
    plan = plan_install(project, clients, agent, portable=portable)
    _announce(plan, clients, Form.LOCAL, dry_run=dry_run)
    return OK if dry_run else checked(project.file, clients)


def checked(policy_file: Path, clients: Sequence[str]) -> int:
    """The last step of an installation: trust the project's commands, and report on the wiring."""
    project = Project.load(policy_file)
    trust(project)
    return _report([*wiring_findings(project, clients), *check_sandbox(project, gaps=False)])


def carry_out(plan: Plan, *, dry_run: bool) -> bool:
    """Show the change and make it. False if no settings file was written."""
    if not dry_run:
        plan.carry_out()
    for change in plan.changes:
        print(printable(change.diff()))
    if dry_run and plan.changes:
        print("This was a dry run: nothing was written.")
    return bool(plan.changes) and not dry_run


def _announce(plan: Plan, clients: Sequence[str], form: Form, *, dry_run: bool) -> None:
    is_written = carry_out(plan, dry_run=dry_run)
    for client in clients if is_written or not plan.changes else ():
        state = "Installed." if is_written else f"{LAYOUTS[client].title} is wired already."
        print(state, next_step(client, form))


def _report(found: Iterable[tuple[str, str, str]]) -> int:
    findings = dict.fromkeys(found)
    for level, message, source in findings:
        warn(f"{source}: {level}: {message}")
    return NO if any(level == "error" for level, _, _ in findings) else OK
