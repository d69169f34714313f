"""Lists of tools that are too long for a client, or dear in every request."""

from collections.abc import Iterator

from gatelist.analysis.findings import Finding
from gatelist.analysis.survey import survey
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import State
from gatelist.policy.patterns import match_any
from gatelist.project import Project

# What OpenAI's API, and so many clients, take in one request.
MAX_TOOLS = 128
MANY_TOKENS = 10_000


def check_sizes(project: Project, pool: Pool | None) -> Iterator[Finding]:
    if pool is None:
        return
    found = survey(project, pool)
    for agent, cost in found.costs.items():
        source = found.policies[agent].layers[-1].locate()
        advice = f'With mcp: {{on_demand: ["*"]}} it would be sent about {cost.on_demand:,} tokens.'
        if cost.listed_tools > MAX_TOOLS:
            fault = f"is listed {cost.listed_tools} tools, and many clients take only {MAX_TOOLS}"
            yield Finding("warning", f"{agent} {fault}. {advice}", source)
        elif cost.tokens - cost.on_demand > MANY_TOKENS:
            fault = f"is sent about {cost.tokens:,} tokens of definitions in every request"
            yield Finding("warning", f"{agent} {fault}. {advice}", source)
    if any(server.state is not State.RUNNING for server in pool.servers):
        return
    served = [entry for entry in found.entries if entry.group.startswith("mcp:")]
    names = {name for each in served for name in (each.group[4:], each.key[4:])}
    for profile in project.config.written:
        for index, pattern in enumerate(profile.data["mcp"].get("on_demand", ())):
            if not any(match_any(name, [pattern]) for name in names):
                message = f"'{pattern}' in mcp.on_demand matches no tool."
                yield Finding("warning", message, profile.locate("mcp", "on_demand", index))
