"""Sign in to a remote server that uses OAuth. The gateway then uses and refreshes its token."""

import argparse
import asyncio
import os

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import printable
from gatelist.config.servers import ServerSpec
from gatelist.mcp.logins import Login
from gatelist.policy.errors import ConfigError, suggest
from gatelist.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("server", metavar="SERVER")
    parser.add_argument("--agent", help="the agent whose private server it is")
    parser.add_argument("--logout", action="store_true", help="revoke and forget the tokens")
    parser.add_argument(
        "--no-browser", action="store_true", help="print the address to open, and wait"
    )


def run(args: argparse.Namespace) -> int:
    project = Project.load(args.config)
    login = Login(_server(project, args).expand(os.environ), project.state_dir)
    if not args.logout:
        issuer = asyncio.run(login.sign_in(_print_address if args.no_browser else None))
        print(printable(f"Signed in to '{args.server}' through {issuer}."))
    elif login.exists():
        asyncio.run(login.sign_out())
        print(f"Signed out of '{args.server}'.")
    else:
        print(f"Not signed in to '{args.server}'.")
    return OK


def _server(project: Project, args: argparse.Namespace) -> ServerSpec:
    servers = project.servers_of(args.agent) if args.agent else project.servers
    if args.server not in servers:
        owners = [agent for agent in project.agents if args.server in project.servers_of(agent)]
        advice = f"Add --agent {owners[0]}." if owners else suggest(args.server, servers)
        raise ConfigError(f"unknown server '{args.server}'. {advice}")
    spec = servers[args.server]
    if not spec.url:
        raise ConfigError(f"server '{spec.name}' has no url, so it has no sign-in.", spec.source)
    return spec


async def _print_address(url: str) -> None:
    print(f"Open this address in a browser: {url}", flush=True)
