"""Talk to an agent. Type /skill NAME [request] to run a skill, and /skills or /tools to see what
the agent has. Ctrl-C stops a turn, and Ctrl-D leaves.
"""

import argparse
import sys
import time

from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import print_json, printable
from gatelist.policy.errors import GatelistError
from gatelist.project import Project
from gatelist.reloading import Reloader

_LATEST = ""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", nargs="?", metavar="AGENT", help="default: default_agent")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "-p", "--prompt", metavar="TEXT", help="answer this and exit; '-' reads standard input"
    )
    mode.add_argument("--list", action="store_true", help="print the stored conversations")
    parser.add_argument(
        "--resume",
        nargs="?",
        const=_LATEST,
        metavar="ID",
        help="go on with a stored conversation (default: the latest)",
    )
    parser.add_argument("--channel", help="also bind the agent by this channel's profile")
    parser.add_argument(
        "--max-steps", type=_positive, metavar="N", help="model requests in a turn (default: 50)"
    )
    parser.add_argument("--json", action="store_true", help="print each frame as a line of JSON")


def run(args: argparse.Namespace) -> int:
    import secrets

    from gatelist.chat.service import DEFAULT_MAX_STEPS, ChatMessage, ChatService, agent_named
    from gatelist.cli.terminal.chat_session import run_session

    reloader = Reloader(args.config)
    project = reloader.project
    if args.list:
        return _list(project, args)
    if args.resume is not None:
        id, agent, channel = _resumed(project, args)
    else:
        id, agent, channel = secrets.token_hex(6), agent_named(project, args.agent), args.channel
    project.policy(agent, channel)
    text = sys.stdin.read() if args.prompt == "-" else args.prompt
    if text is not None and not text.strip():
        raise GatelistError("The prompt is empty.")
    chat = ChatService(reloader, args.max_steps or DEFAULT_MAX_STEPS)
    return run_session(project, chat, ChatMessage(agent, text or "", id, channel), args.json)


def _resumed(project: Project, args: argparse.Namespace) -> tuple[str, str, str | None]:
    from gatelist.chat.store import Conversations

    store = Conversations(project.state_dir)
    found = (
        store.find(args.resume) if args.resume else next(iter(store.newest(args.agent, 1)), None)
    )
    if found is None:
        named = f" '{args.resume}'" if args.resume else " to resume"
        raise GatelistError(f"There is no conversation{named}. `gatelist chat --list` shows them.")
    if args.agent not in (None, found.agent) or args.channel not in (None, found.channel):
        channel = f"channel '{found.channel}'" if found.channel else "no channel"
        raise GatelistError(f"Conversation {found.id} stays with '{found.agent}', on {channel}.")
    return found.id, found.agent, found.channel


def _list(project: Project, args: argparse.Namespace) -> int:
    from gatelist.chat.store import Conversations

    found = Conversations(project.state_dir).newest(args.agent)
    if args.json:
        print_json({"conversations": [each._asdict() for each in found]})
        return OK
    width = max((len(each.agent) for each in found), default=0)
    for each in found:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.updated))
        print(printable(f"{each.id}  {when}  {each.agent:<{width}}  {each.title}"))
    if not found:
        print("No conversation is stored.")
    return OK


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)
