"""List the built-in presets, or print one with its tests.

Line N of what is printed is the source `preset:NAME:N` of a verdict. Use a preset with
`extends: [preset:NAME]`, on an agent, a channel or the ceiling.
"""

import argparse
from typing import Any

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import add_json_flag, print_json
from gatelist.config.documents import parse_yaml
from gatelist.config.presets import PRESETS, preset_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help=f"one of {', '.join(PRESETS)}")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    if args.json:
        print_json(list(map(_as_data, PRESETS)) if args.name is None else _as_data(args.name))
    elif args.name is not None:
        print(preset_text(args.name), end="")
    else:
        for name in PRESETS:
            print(f"{name:<18}{_as_data(name)['description']}")
    return OK


def _as_data(name: str) -> dict[str, Any]:
    policy = parse_yaml(preset_text(name), name).value
    return {"name": name, **policy["agents"][name], "tests": policy["tests"]}
