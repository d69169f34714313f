"""List what is installed, and report what is wrong. Exits 1 if there is an error."""

import argparse
import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from textwrap import indent
from typing import Any

from rich.padding import Padding
from rich.text import Text

from gatelist.analysis.doctor import diagnose
from gatelist.analysis.doctor.installed import defined_servers
from gatelist.analysis.findings import Finding
from gatelist.analysis.survey import wanted_servers
from gatelist.cli.exits import NO, OK
from gatelist.cli.terminal.output import add_json_flag, console, print_json, printable
from gatelist.cli.terminal.progress import started
from gatelist.config.binding import load_bound
from gatelist.config.loader import find_policy_file, load_config
from gatelist.config.servers import ServerSpec
from gatelist.mcp.pool import Pool
from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import DEFAULT_TOOLS
from gatelist.project import Project

_STYLES = {"error": "bold red", "warning": "yellow", "info": "cyan"}

Report = tuple[Mapping[str, Any], Sequence[Finding]]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--offline", action="store_true", help="start no server")
    parser.add_argument(
        "--ci",
        action="store_true",
        help="judge the repository alone: its wiring must hold on any machine, and what only "
        "this one lacks is left out",
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    file = find_policy_file(args.config)
    installed: Mapping[str, Any]
    try:
        project = Project(load_config(file) if args.ci else load_bound(file))
    except ConfigError as error:
        if not file.exists():
            raise
        installed, findings = {}, [Finding("error", error.message, error.source)]
    else:
        if args.offline or args.ci:
            installed, found = _report(project, None, ci=args.ci)
        else:
            installed, found = asyncio.run(_online(project))
        findings = list(found)
    if args.json:
        print_json({**installed, "findings": [finding._asdict() for finding in findings]})
    else:
        _print(installed, findings)
    return NO if any(finding.level == "error" for finding in findings) else OK


async def _online(project: Project) -> Report:
    async with started(project, wanted_servers(project)) as pool:
        return _report(project, pool)


def _report(project: Project, pool: Pool | None, *, ci: bool = False) -> Report:
    installed = {
        "agents": list(project.agent_ids),
        "tools": list(DEFAULT_TOOLS),
        "skills": [{"name": skill.name, "category": skill.category} for skill in project.skills],
        "servers": [_server(spec, pool) for spec in defined_servers(project)],
    }
    return installed, diagnose(project, pool, ci=ci)


def _server(spec: ServerSpec, pool: Pool | None) -> dict[str, Any]:
    server = pool.find(spec) if pool else None
    return {
        "name": spec.name,
        "state": server.state if server else "not started",
        "tools": [tool["name"] for tool in server.catalog.tools] if server else [],
    }


def _print(installed: Mapping[str, Any], findings: Sequence[Finding]) -> None:
    screen = console()

    def section(heading: Text, body: str) -> None:
        screen.print(heading, soft_wrap=True)
        if body and screen.is_terminal:
            screen.print(Padding.indent(Text(printable(body)), 2))
        elif body:
            screen.print(indent(printable(body), "  "), soft_wrap=True)

    if installed:
        skills = [
            each["name"] + (f" ({each['category']})" if each["category"] else "")
            for each in installed["skills"]
        ]
        for name, listed in (
            ("Agents", installed["agents"]),
            ("Tools", installed["tools"]),
            ("Skills", skills),
        ):
            section(Text(name, "bold"), ", ".join(listed) or "none")
        for server in installed["servers"]:
            heading = Text.assemble((f"Server {server['name']}", "bold"), f": {server['state']}")
            section(heading, ", ".join(server["tools"]))
        screen.print()
    for level, message, source in findings:
        section(Text.assemble((level, _STYLES[level]), f" {printable(source)}"), message)
    counts = Counter(finding.level for finding in findings)
    screen.print(f"Errors: {counts['error']}. Warnings: {counts['warning']}.")
