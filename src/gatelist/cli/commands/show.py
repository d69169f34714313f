"""Show what each agent may use, and the context that the gate saves it."""

import argparse
import asyncio
import json
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich import box
from rich.table import Table
from rich.text import Text

from gatelist.analysis.survey import Cost, Survey, SurveyedItem, survey, wanted_servers
from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import VERDICT_STYLES, add_json_flag, console, printable, warn
from gatelist.cli.terminal.progress import started
from gatelist.clients.checks import installed_clients
from gatelist.mcp.server import State
from gatelist.policy.decision import Verdict
from gatelist.project import Project

_MIN_COLUMN = len("~100,000")
_GAP = 2


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", nargs="?", help="one agent, with the reasons")
    parser.add_argument("--channel", metavar="C", help="as reached through this channel")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.load(args.config)
    asyncio.run(_show(project, args))
    return OK


async def _show(project: Project, args: argparse.Namespace) -> None:
    agents = project.agent_ids if args.agent is None else [args.agent]
    async with started(project, wanted_servers(project, args.channel, agents)) as pool:
        found = survey(project, pool, args.channel, agents)
        failed = [each for each in pool.servers if each.state is State.FAILED]
        problems = [f"{each.spec.source}: {each.error}" for each in failed]
        problems += [*found.notices, *map(str, project.skills.problems)]
        if args.json:
            _print_json(found, problems)
        else:
            _print(project, found, {each.name for each in pool.servers}, args.agent)
    for problem in problems:
        warn(problem)


def _print_json(found: Survey, problems: list[str]) -> None:
    """An agent at a time, because the whole may be hundreds of megabytes."""
    print('{"agents": {', end="")
    for position, (agent, verdicts) in enumerate(found.verdicts.items()):
        print("," * bool(position), f'"{agent}": {json.dumps(dict(verdicts))}', sep="\n  ", end="")
    context = {agent: cost._asdict() for agent, cost in found.costs.items()}
    print(f'}},\n "context": {json.dumps(context)},\n "problems": {json.dumps(problems)}}}')


def _print(project: Project, found: Survey, started_names: set[str], one_agent: str | None) -> None:
    screen = console()
    if not found.policies:
        screen.print(f"There are no agents. Add one under 'agents' in {project.file.name}.")
        return
    if one_agent:
        screen.print(_reasons(found, one_agent))
    else:
        for agents in _pages(found, screen.width):
            screen.print(_matrix(found, agents))
    notes = ["-  hidden and refused      *  has rules on its arguments"]
    notes.append("Context is an estimate of the definitions sent with each request.")
    if idle := [name for name in project.servers if name not in started_names]:
        notes.append(f"Of no use to {one_agent or 'any agent'}, so not started: {', '.join(idle)}.")
    if not installed_clients(project):
        notes.append("A coding agent's own tools are gated only after `gatelist install CLIENT`.")
    screen.print("\n".join(notes), style="dim")


def _pages(found: Survey, width: int) -> Iterator[list[str]]:
    """As many agents side by side as the terminal has room for."""
    room = width - min(max(len(entry.label) for entry in found.entries) + 2 * _GAP, width // 2)
    page: list[str] = []
    used = 0
    for agent in found.policies:
        needed = max(len(agent), _MIN_COLUMN) + _GAP + 1
        if page and used + needed > room:
            yield page
            page, used = [], 0
        page.append(agent)
        used += needed
    yield page


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in (first, *others):
        table.add_column(heading, overflow="fold")
    return table


def _rows(table: Table, found: Survey) -> Iterator[tuple[str, SurveyedItem]]:
    for group, entries in groupby(found.entries, lambda entry: entry.group):
        table.add_row(Text(group, "bold"))
        yield from ((f"  {printable(entry.label)}", entry) for entry in entries)
    table.add_row()


def _matrix(found: Survey, agents: Sequence[str]) -> Table:
    table = _table("", *agents)
    for label, entry in _rows(table, found):
        table.add_row(label, *(_cell(found, agent, entry.key) for agent in agents))
    costs = [found.costs[agent] for agent in agents]
    table.add_row(Text("context, tokens", "bold"), *(f"~{cost.tokens:,}" for cost in costs))
    table.add_row("  saved", *(f"{cost.saved:.0%}" for cost in costs))
    return table


def _reasons(found: Survey, agent: str) -> Table:
    table = _table(agent, "verdict", "why")
    for label, entry in _rows(table, found):
        decision = found.decision(agent, entry.key)
        why = Text.assemble(printable(decision.reason), (f" ({decision.source})", "dim"))
        table.add_row(label, _cell(found, agent, entry.key), why)
    table.add_row(Text("context", "bold"), "", _saving(found.costs[agent]))
    return table


def _saving(cost: Cost) -> str:
    return f"~{cost.tokens:,} of ~{cost.ungated:,} tokens: {cost.saved:.0%} saved"


def _cell(found: Survey, agent: str, key: str) -> Text:
    verdict = found.verdicts[agent][key]
    if verdict is Verdict.DENY:
        return Text("-", "dim")
    # A rule on every key, such as one for .env, would star every cell.
    star = (
        "*"
        if any(rule.pattern != "*" for rule in found.policies[agent].argument_rules(key))
        else ""
    )
    return Text(f"{verdict}{star}", VERDICT_STYLES[verdict])
