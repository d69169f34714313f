"""Judge one call of a coding agent, given as JSON on stdin. `gatelist install` sets this up.

An allowed call prints nothing. A denied one, and any failure, is exit 2 with the reason on stderr.
"""

from gatelist.clients.hook.supervisor import DEFAULT_TIMEOUT, supervise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Sequence

_CLIENTS = ("claude", "codex", "gemini", "opencode")
_FLAGS = {
    "-c": "config",
    "--config": "config",
    "--agent": "agent",
    "--default-agent": "default_agent",
    "--scope": "scope",
    "--timeout": "timeout",
}


def configure(parser: "ArgumentParser") -> None:
    parser.add_argument("client", choices=_CLIENTS)
    parser.add_argument("--agent", help="the agent, whatever the client or GATELIST_AGENT says")
    parser.add_argument(
        "--default-agent", metavar="AGENT", help="takes the place of the policy's default_agent"
    )
    parser.add_argument(
        "--scope",
        choices=("user", "managed"),
        help="for a hook that meets every project: take the policy of the folder where the client "
        "started, and run its commands only after `gatelist trust`",
    )
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        help=f"deny after this long; keep it under the client's own (default {DEFAULT_TIMEOUT:g})",
    )


def run(args: "Namespace") -> int:
    return supervise(args.client, {name: getattr(args, name) for name in _FLAGS.values()})


def run_hook(argv: "Sequence[str]") -> int:
    """`gatelist hook ARGV`. The usual forms are read without argparse, which is slow to import."""
    flags, values = argv[1::2], argv[2::2]
    is_usual = all(flag in _FLAGS for flag in flags) and not any(v.startswith("-") for v in values)
    if len(argv) % 2 and argv[0] in _CLIENTS and is_usual:
        return supervise(argv[0], {_FLAGS[f]: v for f, v in zip(flags, values, strict=True)})
    from gatelist.cli.dispatch import command_parser

    return run(command_parser("hook").parse_args(argv))
