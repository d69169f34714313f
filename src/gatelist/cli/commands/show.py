"""Show what each agent may use, and the context that the gate saves it."""

import argparse
import asyncio
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from textwrap import fill

from rich import box
from rich.table import Table
from rich.text import Text

from gatelist.analysis.survey import VERDICTS, Cost, Survey, SurveyedItem, survey, wanted_servers
from gatelist.cli.exits import OK
from gatelist.cli.terminal.output import VERDICT_STYLES, add_json_flag, console, printable, warn
from gatelist.cli.terminal.progress import started
from gatelist.clients.checks import installed_clients
from gatelist.mcp.server import State
from gatelist.policy.decision import Verdict
from gatelist.policy.patterns import match_any
from gatelist.project import Project

_MIN_COLUMN = len("~100,000")
_GAP = 2
# Past this many items, about a screenful, each server is one row.
_MAX_ROWS = 60
_IS_USABLE = bytes(each is not Verdict.DENY for each in VERDICTS).ljust(256)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", nargs="?", help="one agent, with the reasons")
    parser.add_argument("--channel", metavar="C", help="as reached through this channel")
    parser.add_argument(
        "--only", metavar="PATTERN", help="every item whose key matches, such as 'mcp:git/*'"
    )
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
            _print_json(found, problems, args.only)
        else:
            _print(project, found, {each.name for each in pool.servers}, args.agent, args.only)
    for problem in problems:
        warn(problem)


def _print_json(found: Survey, problems: list[str], only: str | None) -> None:
    """An agent at a time, because the whole may be hundreds of megabytes."""
    print('{"agents": {', end="")
    shown = [only is None or match_any(entry.key, [only]) for entry in found.entries]
    keys = (json.dumps(entry.key) for entry in compress(found.entries, shown))
    members = [[f'{key}: "{verdict}"' for verdict in VERDICTS] for key in keys]
    for position, (agent, line) in enumerate(found.verdicts.items()):
        codes = line.codes if only is None else compress(line.codes, shown)
        cells = ", ".join(map(list.__getitem__, members, codes))
        print("," * bool(position), f'"{agent}": {{{cells}}}', sep="\n  ", end="")
    context = {agent: cost._asdict() for agent, cost in found.costs.items()}
    print(f'}},\n "context": {json.dumps(context)},\n "problems": {json.dumps(problems)}}}')


def _print(
    project: Project,
    found: Survey,
    started_names: set[str],
    one_agent: str | None,
    only: str | None,
) -> None:
    screen = console()
    if not found.policies:
        screen.print(f"There are no agents. Add one under 'agents' in {project.file.name}.")
        return
    entries = [each for each in found.entries if only is None or match_any(each.key, [only])]
    is_summary = only is None and len(entries) > _MAX_ROWS
    if is_summary:
        screen.out("\n".join(_summary(found, screen.width)), highlight=False)
    elif one_agent:
        screen.print(_reasons(found, entries, one_agent))
    else:
        for agents in _pages(found, screen.width):
            screen.print(_matrix(found, entries, agents))
    notes = ["-  hidden and refused      *  has rules on its arguments"]
    if is_summary:
        notes = [
            "Each is what the agent may use, of how many. For the items: --only 'mcp:SERVER/*'"
        ]
    notes.append("Context is an estimate of the definitions sent with each request.")
    if idle := [name for name in project.servers if name not in started_names]:
        notes.append(f"Of no use to {one_agent or 'any agent'}, so not started: {', '.join(idle)}.")
    if not installed_clients(project):
        notes.append("A coding agent's own tools are gated only after `gatelist install CLIENT`.")
    screen.print("\n".join(notes), style="dim")


def _summary(found: Survey, width: int) -> Iterator[str]:
    """As plain lines, since laying out a table of hundreds of agents would take seconds."""
    sizes = Counter(entry.group for entry in found.entries)
    groups = [entry.group for entry in found.entries]
    for agent, line in found.verdicts.items():
        usable = Counter(compress(groups, line.codes.translate(_IS_USABLE)))
        parts = (f"{printable(group)}\0{usable[group]:,}/{size:,}" for group, size in sizes.items())
        yield f"{agent}: {_saving(found.costs[agent])}"
        yield fill(
            "   ".join(parts),
            width,
            initial_indent="  ",
            subsequent_indent="  ",
            break_on_hyphens=False,
        ).replace("\0", " ")
    yield ""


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


def _rows(table: Table, shown: Sequence[SurveyedItem]) -> Iterator[tuple[str, SurveyedItem]]:
    for group, entries in groupby(shown, lambda entry: entry.group):
        table.add_row(Text(group, "bold"))
        yield from ((f"  {printable(entry.label)}", entry) for entry in entries)
    table.add_row()


def _matrix(found: Survey, shown: Sequence[SurveyedItem], agents: Sequence[str]) -> Table:
    table = _table("", *agents)
    for label, entry in _rows(table, shown):
        table.add_row(label, *(_cell(found, agent, entry.key) for agent in agents))
    costs = [found.costs[agent] for agent in agents]
    table.add_row(Text("context, tokens", "bold"), *(f"~{cost.tokens:,}" for cost in costs))
    table.add_row("  saved", *(f"{cost.saved:.0%}" for cost in costs))
    if any(cost.on_demand < cost.tokens for cost in costs):
        table.add_row("  with on_demand", *(f"~{min(c.on_demand, c.tokens):,}" for c in costs))
    return table


def _reasons(found: Survey, shown: Sequence[SurveyedItem], agent: str) -> Table:
    table = _table(agent, "verdict", "why")
    for label, entry in _rows(table, shown):
        decision = found.decision(agent, entry.key)
        why = Text.assemble(printable(decision.reason), (f" ({decision.source})", "dim"))
        table.add_row(label, _cell(found, agent, entry.key), why)
    table.add_row(Text("context", "bold"), "", _saving(found.costs[agent]))
    return table


def _saving(cost: Cost) -> str:
    less = f"; ~{cost.on_demand:,} with on_demand" if cost.on_demand < cost.tokens else ""
    return f"~{cost.tokens:,} of ~{cost.ungated:,} tokens: {cost.saved:.0%} saved{less}"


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
