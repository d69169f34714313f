"""Write a starting gatelist.yaml from the servers and skills that this folder already has."""

import argparse
import os
from pathlib import Path

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import add_json_flag, print_json, warn
from gatelist.clients.importers.discovery import find_servers, find_skill_dirs
from gatelist.clients.importers.render import render_policy
from gatelist.config.loader import DEFAULT_SKILL_DIR, POLICY_FILE, find_policy_file, parse_config
from gatelist.config.schema import FORMAT_VERSION
from gatelist.policy.errors import ConfigError
from gatelist.project import Project

_NO_SECRETS = {
    "pattern": "*",
    "when": {"path": [".env", ".env.*", "!.env.example"]},
    "action": "deny",
    "reason": "Secrets stay out of the context.",
}
_AGENTS = """
# An empty or absent list puts no limit. For none, write disabled: ["*"].
agents:
  reviewer:
    description: Reads, and changes nothing.
    # A limited toolset also closes every server. Open tools with mcp: {allowed: [SERVER/TOOL]}.
    tools: {toolset: read_only}
  developer:
    description: Has every tool, skill and server, and asks before it pushes.
    rules:
      - {pattern: "tools:bash", when: {command: "git push*"}, action: ask}
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    file = find_policy_file(args.config or os.environ.get("GATELIST_CONFIG") or Path(POLICY_FILE))
    if os.path.lexists(file):
        raise ConfigError("it exists already. Edit it, or move it away first.", file.name)
    root = file.parent
    found = find_servers(root)
    policy = {
        "version": FORMAT_VERSION,
        "skill_dirs": [DEFAULT_SKILL_DIR, *find_skill_dirs(root)],
        **({"servers": found.servers} if found.servers else {}),
        "ceiling": {**found.ceiling, "rules": [_NO_SECRETS, *found.ceiling.get("rules", ())]},
    }
    text = render_policy(policy) + _AGENTS
    skills = [skill.name for skill in Project(parse_config(text, root)).skills]
    with file.open("x", encoding="utf-8") as written:
        written.write(text)
    for note in found.notes:
        warn(str(note))
    if args.json:
        print_json({"file": str(file), "servers": list(found.servers), "skills": skills})
    else:
        print(f"Wrote {file.name}. Servers: {len(found.servers)}. Skills: {len(skills)}.")
        print("Edit its agents, then run `gatelist show` and `gatelist doctor`.")
    return OK
