"""Print the least profile that still allows all that the audit log shows an agent to have used.

It changes no file, and never proposes more than the agent has now.
"""

import argparse
import asyncio
from collections.abc import Iterator
from typing import NamedTuple

from gatelist.analysis.learn import Proposal, learn
from gatelist.analysis.survey import survey, wanted_servers
from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import add_json_flag, print_json, printable, warn
from gatelist.cli.terminal.progress import started
from gatelist.clients.importers.render import render_mapping
from gatelist.mcp.server import State
from gatelist.policy.decision import Verdict
from gatelist.project import Project
from gatelist.state.audit import open_log


class _Effect(NamedTuple):
    loses: list[str]
    tokens_before: int
    tokens_after: int


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT")
    parser.add_argument(
        "--offline", action="store_true", help="start no server, and so count no MCP tools"
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.load(args.config)
    proposal = learn(project, args.agent, open_log(project.state_dir).rows())
    effect = asyncio.run(_effect(project, proposal.project, args.agent, args.offline))
    if args.json:
        print_json(
            {
                "agent": args.agent,
                "profile": proposal.profile,
                "calls": proposal.calls,
                "loses": effect.loses,
                "closed_since": proposal.closed_since,
                "context": {"before": effect.tokens_before, "after": effect.tokens_after},
            }
        )
    else:
        for line in _notes(args.agent, proposal, effect):
            # A name with a line break in it must not end the comment.
            print("#", " ".join(printable(line).splitlines()))
        print(render_mapping(proposal.profile), end="")
    return OK


async def _effect(project: Project, proposed: Project, agent: str, offline: bool) -> _Effect:
    specs = [] if offline else wanted_servers(project, None, [agent])
    async with started(project, specs) as pool:
        before, after = (survey(each, pool, None, [agent]) for each in (project, proposed))
        for server in pool.servers:
            if server.state is State.FAILED:
                warn(f"{server.spec.source}: {server.error}")
    loses = [
        key
        for key, verdict in before.verdicts[agent].items()
        if verdict is not Verdict.DENY and after.verdicts[agent][key] is Verdict.DENY
    ]
    was, now = project.policy(agent), proposed.policy(agent)
    delegates = (f"agents:{each}" for each in project.agent_ids if each != agent)
    loses += [key for key in delegates if now.decide(key).denied and not was.decide(key).denied]
    return _Effect(loses, before.costs[agent].tokens, after.costs[agent].tokens)


def _notes(agent: str, proposal: Proposal, effect: _Effect) -> Iterator[str]:
    loses, before, after = effect
    calls = f"{proposal.calls:,} distinct call{'s' * (proposal.calls != 1)}"
    yield f"The least profile for {agent}, from {calls} in the audit log."
    yield f"Context saved: about {before - after:,} of {before:,} tokens in each request."
    yield "It would lose:" if loses else "It would lose nothing that is installed."
    yield from (f"  {key}" for key in loses)
    if proposal.closed_since:
        yield "Used, but refused by today's policy, and so left out:"
        yield from (f"  {key}" for key in proposal.closed_since)
