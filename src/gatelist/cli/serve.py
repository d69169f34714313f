"""Run the MCP gateway: one agent's allowed MCP items and skills, as a single MCP server."""

import argparse
import asyncio
import gc

from gatelist.cli import serve_http
from gatelist.cli.exits import NO, OK
from gatelist.cli.output import printable, warn
from gatelist.gateway import stdio
from gatelist.gateway.diagnostics import log_to_stderr
from gatelist.gateway.gateway import RequiredMissing
from gatelist.gateway.reload import Reloader
from gatelist.gateway.telemetry import exporting
from gatelist.policy.errors import GatelistError, suggest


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
    try:
        (serve_http.run if args.http else _serve_stdio)(args, reloader)
    except RequiredMissing as refusal:
        warn(str(refusal))
        return NO
    return OK


def _serve_stdio(args: argparse.Namespace, reloader: Reloader) -> None:
    if args.allow_origin or args.allow_host or args.oidc_issuer or args.oidc_audience:
        raise GatelistError("The --allow and --oidc flags need --http.")
    project = reloader.project
    agent = project.default_agent if args.agent is None else args.agent
    if agent is None:
        raise GatelistError(
            f"Name the agent with --agent, or set default_agent. {suggest('', project.agent_ids)}"
        )
    gc.freeze()  # what is loaded by now stays, so collections need not look through it
    prefix = not args.no_prefix
    with exporting() as telemetry:
        asyncio.run(stdio.serve(reloader, agent, args.channel, prefix=prefix, telemetry=telemetry))
