"""The part of `gatelist serve` that listens on HTTP."""

import argparse

from gatelist.policy.errors import GatelistError
from gatelist.reloading import Reloader


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("over HTTP")
    group.add_argument(
        "--http",
        metavar="HOST:PORT",
        type=_address,
        help="serve /mcp there; a bearer token names the agent, or on loopback --agent",
    )
    group.add_argument(
        "--allow-origin",
        metavar="ORIGIN",
        action="append",
        default=[],
        help="let pages of this origin call, such as https://app.example.com",
    )
    group.add_argument(
        "--allow-host",
        metavar="NAME",
        action="append",
        default=[],
        help="answer only to this host name and to loopback",
    )
    group.add_argument("--oidc-issuer", metavar="URL", help="also accept this issuer's JWTs")
    group.add_argument("--oidc-audience", metavar="AUD", help="the audience that they must name")
    group.add_argument(
        "--oidc-claim",
        metavar="NAME",
        default="agent",
        help="the claim that names the agent (default: agent)",
    )


def run(args: argparse.Namespace, reloader: Reloader) -> None:
    """Raises RequiredMissing."""
    from gatelist.gateway.http.server import HttpOptions, serve

    if bool(args.oidc_issuer) != bool(args.oidc_audience):
        raise GatelistError("--oidc-issuer and --oidc-audience go together.")
    if args.oidc_issuer and args.agent is not None:
        raise GatelistError("--agent turns tokens off, so it cannot go with --oidc-issuer.")
    options = HttpOptions(**{name: getattr(args, name) for name in HttpOptions._fields})
    serve(reloader, options, _announce)


def _announce(url: str) -> None:
    print(f"Serving {url}", flush=True)


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isascii() and port.isdecimal() and int(port) < 2**16):
        raise argparse.ArgumentTypeError(f"'{text}' is not HOST:PORT, such as 127.0.0.1:8800.")
    return host.strip("[]") or "127.0.0.1", int(port)
