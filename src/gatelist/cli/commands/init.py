"""Write a starting gatelist.yaml from the servers and skills that this folder already has.

With --install it also takes over the clients' own limits, adds presets and a sandbox, moves the
servers behind the gateway, and wires the clients in a way that can be committed.
"""

import argparse
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import add_json_flag, print_json, warn
from gatelist.clients.importers.starting import StartingPolicy, enforcing_policy, plain_policy
from gatelist.clients.names import CLIENTS
from gatelist.config.loader import POLICY_FILE, find_policy_file, parse_config
from gatelist.policy.errors import ConfigError
from gatelist.project import Project

_CLOSED = """
These are now closed to the programs that an agent starts. To open one, add its line under
ceiling.sandbox.share in {file}. For several, join their lists.

  .env files      read: [.env]
  gh's sign-in    read: [~/.config/gh]
  Docker          read: [/var/run/docker.sock]
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--install", nargs="+", choices=CLIENTS, metavar="CLIENT", help="enforce it in: %(choices)s"
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    file = find_policy_file(args.config or os.environ.get("GATELIST_CONFIG") or Path(POLICY_FILE))
    if os.path.lexists(file):
        raise ConfigError("it exists already. Edit it, or move it away first.", file.name)
    start = (enforcing_policy if args.install else plain_policy)(file.parent)
    skills = [skill.name for skill in Project(parse_config(start.text, file.parent)).skills]
    with file.open("x", encoding="utf-8") as written:
        written.write(start.text)
    for note in start.notes:
        warn(str(note))
    status = OK
    with redirect_stdout(sys.stderr if args.json and args.install else sys.stdout):
        if args.install:
            status = _install(file, list(dict.fromkeys(args.install)), start)
        elif not args.json:
            print(f"Wrote {file.name}. Servers: {len(start.servers)}. Skills: {len(skills)}.")
            print("Edit its agents, then run `gatelist show` and `gatelist doctor`.")
    if args.json:
        print_json({"file": str(file), "servers": start.servers, "skills": skills})
    return status


def _install(file: Path, clients: list[str], start: StartingPolicy) -> int:
    from gatelist.cli.commands.install import checked
    from gatelist.clients.install.layout import LAYOUTS
    from gatelist.clients.install.plan import plan_install

    try:
        plan = plan_install(Project.load(file), clients, portable=True, moving=start.movable)
        plan.carry_out()
    except BaseException:
        file.unlink()
        raise
    written = dict.fromkeys([file.name, *(change.name for change in plan.changes)])
    print(f"Wrote {', '.join(written)}. Commit them, and they hold in every clone.")
    print(_CLOSED.format(file=file.name))
    for client in clients:
        print(LAYOUTS[client].next_step)
    return checked(file, clients)
