"""The arguments that say who calls what, which `explain` and `call` share."""

import argparse
from typing import Any, NamedTuple

from gatelist.config.documents import parse_json
from gatelist.policy.errors import ConfigError
from gatelist.policy.keys import Item, Kind, parse_key
from gatelist.policy.policy import Policy
from gatelist.project import Project
from gatelist.reloading import load_saved
from gatelist.tools.skill_tool import SkillTool


class Question(NamedTuple):
    project: Project
    policy: Policy
    item: Item
    arguments: dict[str, Any] | None


def add_question(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT")
    parser.add_argument("key", metavar="KEY", help="such as tools:bash or mcp:git/git_log")
    parser.add_argument("--args", metavar="JSON", help="the call's arguments, as a JSON object")
    parser.add_argument("--channel", metavar="C", help="the channel that reaches the agent")
    parser.add_argument(
        "--via",
        metavar="PARENT",
        action="append",
        default=[],
        help="an agent that delegated; repeat it, outermost first",
    )
    parser.add_argument("--cwd", metavar="FOLDER", help="where paths start (default: project root)")


def read_question(args: argparse.Namespace) -> Question:
    project = load_saved(args.config)
    policy = project.policy(args.agent, args.channel, args.via)
    item = parse_key(args.key)
    if item.kind is Kind.SKILL and (skill := SkillTool(project, policy).find(item.name)):
        item = parse_key(skill.key)
    arguments = None
    if args.args is not None:
        arguments = parse_json(args.args, "--args").value
        if not isinstance(arguments, dict):
            raise ConfigError("""--args must be a JSON object, such as '{"path": "README.md"}'.""")
    return Question(project, policy, item, arguments)
