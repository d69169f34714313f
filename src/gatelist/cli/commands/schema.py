"""Print the JSON Schema of gatelist.yaml, for an editor."""

import argparse

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import print_json
from gatelist.config.schema import json_schema


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent-file", action="store_true", help="that of an agent's own file")


def run(args: argparse.Namespace) -> int:
    print_json(json_schema(agent_file=args.agent_file))
    return OK
