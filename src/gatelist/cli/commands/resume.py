"""End a `gatelist stop`: one agent's, or with no name all of them."""

import argparse

from gatelist.cli.exits import NO, OK
from gatelist.cli.state_folder import state_folder
from gatelist.cli.terminal.output import add_json_flag, print_json, printable, warn
from gatelist.state.stops import open_stops


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", nargs="?", metavar="AGENT", help="default: every agent")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    stops = open_stops(state_folder(args.config))
    stops.resume(args.agent)
    left = stops.current()
    still = [stop for stop in left if stop.covers([args.agent])]
    if args.json:
        print_json({"stopped": [stop._asdict() for stop in left]})
    elif still:
        warn(f"{args.agent} is still stopped. {still[0].reason}")
    else:
        print(printable("\n".join(stop.reason for stop in left)) or "No agent is stopped.")
    return NO if still else OK
