"""Create, list and revoke the bearer tokens by which the HTTP gateway knows an agent."""

import argparse
import time

from gatelist.cli.durations import duration
from gatelist.cli.exits import NO, OK
from gatelist.cli.state_folder import state_folder
from gatelist.cli.terminal.output import add_json_flag, console, print_json, printable, warn
from gatelist.project import Project
from gatelist.state.tokens import Token, Tokens


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    create = actions.add_parser("create", help="print a new token for an agent")
    create.add_argument("agent", metavar="AGENT")
    create.add_argument("--channel", help="the channel whose profile also binds its calls")
    create.add_argument("--label", default="", help="a note on who holds it")
    create.add_argument(
        "--expires", type=duration, metavar="TIME", help="its life, such as 30d (default: no end)"
    )
    listing = actions.add_parser("list", help="show the tokens, without their secrets")
    revoke = actions.add_parser("revoke", help="end a token")
    revoke.add_argument("token", metavar="TOKEN_OR_ID")
    for action, handler in ((create, _create), (listing, _list), (revoke, _revoke)):
        action.set_defaults(action=handler)
        action.add_argument("-c", "--config", default=argparse.SUPPRESS, help=argparse.SUPPRESS)
        add_json_flag(action)


def run(args: argparse.Namespace) -> int:
    code: int = args.action(args, Tokens(state_folder(args.config)))
    return code


def _create(args: argparse.Namespace, tokens: Tokens) -> int:
    # An unknown name is an error now, not a dead token.
    Project.load(args.config).policy(args.agent, args.channel)
    secret, token = tokens.create(
        args.agent, channel=args.channel, label=args.label, lifetime=args.expires
    )
    if args.json:
        print_json({"token": secret, **token._asdict()})
    else:
        print(secret)
        warn(f"Token {token.id} for {token.agent}. It cannot be shown again.")
    return OK


def _list(args: argparse.Namespace, tokens: Tokens) -> int:
    from rich.table import Table

    found = tokens.all()
    if args.json:
        print_json({"tokens": [token._asdict() for token in found]})
    elif found:
        table = Table("agent", "channel", "created", "expires", "label", box=None, pad_edge=False)
        table.add_column("id", no_wrap=True)
        for token in found:
            cells = token.agent, token.channel or "", _day(token.created), _expiry(token)
            table.add_row(*map(printable, (*cells, token.label, token.id)))
        console().print(table)
    else:
        print("There are no tokens. Make one with `gatelist token create AGENT`.")
    return OK


def _revoke(args: argparse.Namespace, tokens: Tokens) -> int:
    token = tokens.revoke(args.token.strip())
    if args.json:
        print_json({"revoked": token and token._asdict()})
    elif token:
        print(printable(f"Revoked token {token.id} of {token.agent}."))
    else:
        warn("There is no such token. `gatelist token list` shows the ids.")
    return OK if token else NO


def _expiry(token: Token) -> str:
    if token.expires is None:
        return "never"
    return "expired" if token.expires <= time.time() else _day(token.expires)


def _day(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
