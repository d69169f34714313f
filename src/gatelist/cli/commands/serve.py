"""Run the MCP gateway: one agent's allowed MCP items and skills, as a single MCP server."""

import argparse

from gatelist.cli import serve_http
from gatelist.cli.exits import NO, OK
from gatelist.cli.terminal.output import printable, warn
from gatelist.gateway.diagnostics import log_to_stderr
from gatelist.mcp.process import head_start
from gatelist.policy.errors import GatelistError, suggest
from gatelist.policy.policy import Policy
from gatelist.project import Project
from gatelist.reloading import Reloader


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", metavar="A", help="whose profile (default: default_agent)")
    parser.add_argument("--channel", metavar="C", help="also bind the agent to this channel")
    parser.add_argument(
        "--no-prefix", action="store_true", help="keep the servers' own names unless they collide"
    )
    serve_http.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    log_to_stderr(printable)
    reloader = Reloader(args.config)
    policy = None if args.http else _stdio_policy(args, reloader.project)
    with head_start(reloader.project.usable_servers(policy).values() if policy else ()):
        # The servers start while the gateway is imported.
        from gatelist.gateway import stdio
        from gatelist.gateway.gateway import RequiredMissing

        try:
            if policy:
                stdio.serve(reloader, policy.agent, policy.channel, prefix=not args.no_prefix)
            else:
                serve_http.run(args, reloader)
        except RequiredMissing as refusal:
            warn(str(refusal))
            return NO
    return OK


def _stdio_policy(args: argparse.Namespace, project: Project) -> Policy:
    if args.allow_origin or args.allow_host or args.oidc_issuer or args.oidc_audience:
        raise GatelistError("The --allow and --oidc flags need --http.")
    agent = project.default_agent if args.agent is None else args.agent
    if agent is None:
        raise GatelistError(
            f"Name the agent with --agent, or set default_agent. {suggest('', project.agent_ids)}"
        )
    return project.policy(agent, args.channel)
