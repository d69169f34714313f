"""Files that do not load, and servers that do not start."""

import os
from collections.abc import Iterator

from gatelist.analysis.findings import Finding, grouped
from gatelist.analysis.survey import wanted_servers
from gatelist.catalog import pins
from gatelist.catalog.view import AgentView
from gatelist.config.locations import shown_name
from gatelist.config.servers import ServerSpec
from gatelist.inventory.skills import SKILL_FILE
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import State
from gatelist.policy.errors import ConfigError, GatelistError, suggest
from gatelist.project import Project


def defined_servers(project: Project) -> list[ServerSpec]:
    specs = [spec for agent in project.agent_ids for spec in project.servers_of(agent).values()]
    return list(
        {(spec.name, spec.source): spec for spec in [*project.servers.values(), *specs]}.values()
    )


def check_files(project: Project) -> Iterator[Finding]:
    config = project.config
    yield from grouped(Finding("warning", *warning) for warning in project.warnings)
    for problem in project.skills.problems:
        yield Finding("error", f"this skill is not offered: {problem.message}", problem.source)
    yield from grouped(
        Finding("warning", f"this skill is not offered: {problem.message}", problem.source)
        for problem in project.skills.hidden
    )
    yield from grouped(
        Finding(
            "warning",
            f"the skill '{skill.name}' has no description, so a model cannot choose it.",
            f"{shown_name(skill.folder / SKILL_FILE, project.root)}:1",
        )
        for skill in project.skills
        if not (skill.description or skill.for_people)
    )
    for key, folders in (("skill_dirs", config.skill_dirs), ("agent_dirs", config.agent_dirs)):
        for index, folder in enumerate(folders[: len(config.data.get(key, ()))]):
            source = config.document.source(key, index)
            if not folder.is_dir():
                yield Finding(
                    "info", f"the folder '{config.data[key][index]}' does not exist.", source
                )
            elif key == "skill_dirs" and (folder / SKILL_FILE).exists():
                yield Finding(
                    "warning", "this folder is a skill. List the one that holds it.", source
                )
    for name, plugin in project.plugins.items():
        if plugin.facts.trust == "untrusted":
            message = f"the plugin '{name}' is untrusted, so it gives nothing. Set its trust."
            yield Finding("info", message, plugin.facts.source)
    if not project.agent_ids:
        yield Finding(
            "warning", "there are no agents. Add one under 'agents'.", config.profiles.source
        )


def check_servers(project: Project, pool: Pool | None, *, ci: bool = False) -> Iterator[Finding]:
    wanted = wanted_servers(project)
    for spec in defined_servers(project):
        if spec not in wanted:
            message = f"no agent can use the server '{spec.name}', so it is never started."
            yield Finding("info", message, spec.source)
        elif pool is None:
            yield from () if ci else _check_variables(spec)
        elif server := pool.find(spec):
            if server.state is State.FAILED:
                yield Finding("error", server.error, spec.source)
            for warning in server.catalog.warnings:
                yield Finding("warning", warning, spec.source)
    for agent in project.agent_ids:
        yield from _check_required(project, agent, pool)
    yield from _check_pins(project, pool)


def _check_variables(spec: ServerSpec) -> Iterator[Finding]:
    try:
        spec.expand(os.environ)
    except ConfigError as error:
        yield Finding("error", error.message, error.source)


def _check_required(project: Project, agent: str, pool: Pool | None) -> Iterator[Finding]:
    policy, defined = project.policy(agent), project.servers_of(agent)
    running = [
        name
        for name, spec in defined.items()
        if pool is None or ((server := pool.find(spec)) and server.state is not State.FAILED)
    ]
    outcome = "does not start" if policy.on_missing == "refuse" else "has no tools"
    for pattern in policy.missing_servers(running):
        matching = policy.required_matches(pattern, defined)
        if not matching:
            why = f"no such server is defined. {suggest(pattern, defined)}"
        elif any(map(policy.may_use_server, matching)):
            why = "it is not running."
        else:
            why = "its own limits leave it nothing of that server."
        message = f"agent '{agent}' {outcome}: it requires the server '{pattern}', but {why}"
        yield Finding("error", message, policy.required[pattern])


def _check_pins(project: Project, pool: Pool | None) -> Iterator[Finding]:
    source = f"{project.lock_file.name}:1"
    try:
        lock = pins.read_lock(project.lock_file)
    except GatelistError as error:
        yield Finding("error", str(error), source)
        return
    if not lock or pool is None:
        return
    for agent in project.agent_ids:
        for key in AgentView(project, project.policy(agent), pool, lock=lock).held:
            message = (
                f"{key} is held back: it is not as it was pinned. Review it with `gatelist pin`."
            )
            yield Finding("warning", message, source)
