"""Refuse every call of an agent and its delegates, or of all agents, until `gatelist resume`.

Calls that are running in a gateway or a chat are cancelled. It works with a broken policy.
"""

import argparse

from gatelist.cli.exits import OK
from gatelist.cli.people import user_name
from gatelist.cli.state_folder import state_folder
from gatelist.cli.terminal.output import add_json_flag, print_json, printable, warn
from gatelist.guard.stopping import stop_agent
from gatelist.policy.errors import ConfigError, GatelistError, suggest
from gatelist.project import Project
from gatelist.state.stops import EVERY_AGENT, open_stops


def configure(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("agent", nargs="?", metavar="AGENT", help="default: every agent")
    which.add_argument("--list", action="store_true", help="print what is stopped, and exit")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    folder = state_folder(args.config)
    if not args.list:
        if args.agent is not None:
            _check_name(args.agent, args.config)
        stop_agent(folder, args.agent or EVERY_AGENT, user_name())
    stops = open_stops(folder).current()
    if args.json:
        print_json({"stopped": [stop._asdict() for stop in stops]})
    else:
        print(printable("\n".join(stop.reason for stop in stops)) or "No agent is stopped.")
    return OK


def _check_name(agent: str, config: str | None) -> None:
    """A misspelt name would stop nobody, and look as if it had."""
    try:
        known = Project.load(config).agent_ids
    except ConfigError as error:
        warn(f"The name cannot be checked, as the policy does not load: {error}")
        return
    if agent not in known:
        raise GatelistError(f"Nothing is stopped: unknown agent '{agent}'. {suggest(agent, known)}")
