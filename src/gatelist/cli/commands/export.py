"""Write the profiles as a coding agent's own agent files, so that it hides denied tools from the
model. Lists the limits that those files cannot hold, which only the hook enforces."""

import argparse
from pathlib import Path

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import add_json_flag, print_json, printable, warn
from gatelist.clients.exporters.exporting import WRITERS, AgentFile, agent_files, write_files
from gatelist.clients.exporters.exposure import list_tools
from gatelist.config.locations import shown_name
from gatelist.policy.errors import ConfigError
from gatelist.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", choices=list(WRITERS))
    parser.add_argument("--agent", action="append", help="only this agent; may be repeated")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the folder (default: .CLIENT/agents)"
    )
    parser.add_argument("--dry-run", action="store_true", help="print the files; write nothing")
    parser.add_argument("--force", action="store_true", help="replace agent files of your own")
    parser.add_argument("--offline", action="store_true", help="start no server to list its tools")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.load(args.config)
    agents = [project.policy(agent).agent for agent in args.agent or project.agent_ids]
    if not agents:
        raise ConfigError("there is no agent to export.", project.file.name)
    catalogs = {} if args.offline else list_tools(project)
    files = agent_files(project, args.client, agents, catalogs, args.out)
    if not args.dry_run:
        write_files(files, force=args.force)
    if args.json:
        print_json({"files": [_as_json(file) for file in files]})
        return OK
    for file in files:
        name = shown_name(file.path, project.root)
        print(printable(f"==> {name}\n{file.text}" if args.dry_run else f"Wrote {name}"))
        for note in file.hook_only:
            warn(f"{note.source}: {file.agent}: only the hook enforces: {note.message}")
    if any(file.hook_only for file in files):
        warn(f"To have those limits, run: gatelist install {args.client}")
    return OK


def _as_json(file: AgentFile) -> dict[str, object]:
    hook_only = [note._asdict() for note in file.hook_only]
    return {"agent": file.agent, "path": str(file.path), "text": file.text, "hook_only": hook_only}
