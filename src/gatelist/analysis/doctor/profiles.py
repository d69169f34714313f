"""Entries of a profile that do not do what they seem to."""

from collections.abc import Iterator

from gatelist.analysis.findings import Finding, grouped
from gatelist.config.loader import Written
from gatelist.policy.profile import Profile
from gatelist.project import Project

_LIMITING_LISTS = (
    ("tools", "allowed"),
    ("skills", "allowed"),
    ("skills", "categories"),
    ("mcp", "allowed"),
    ("agents", "allowed"),
    ("plugins", "allowed"),
)


def check_profiles(project: Project) -> Iterator[Finding]:
    written = project.config.written
    yield from grouped(each for pair in written.items() for each in _empty_lists(*pair))
    yield from grouped(each for profile in written for each in _ignored_lists(profile))
    for agent, profile in project.config.profiles.agents.items():
        for name in profile.data["mcp"].get("servers", {}):
            if name in project.servers:
                message = (
                    f"for {agent}, this private server takes the place of the shared '{name}'."
                )
                yield Finding("info", message, profile.locate("mcp", "servers", name))
    yield from grouped(each for profile in written for each in _observed(profile))
    for each in project.config.further:
        yield Finding("info", f"the policy {each.file} binds every agent too.", each.source())
    agents = project.config.profiles.agents.items()
    yield from grouped(each for pair in agents for each in _preloads(project, *pair))


def _observed(profile: Profile) -> Iterator[Finding]:
    if profile.mode == "observe":
        message = f"{profile.label} is in observe mode: what it would refuse is logged, and runs."
        yield Finding("info", message, profile.locate("permission_mode"))


def _empty_lists(profile: Profile, written: Written) -> Iterator[Finding]:
    for block, name in _LIMITING_LISTS:
        typed = written.value.get(block)
        if isinstance(typed, dict) and typed.get(name) == [] and "enabled" not in typed:
            message = (
                f'{block}.{name} is empty, which puts no limit. For none, write disabled: ["*"].'
            )
            yield Finding("warning", message, profile.locate(block, name))


def _ignored_lists(profile: Profile) -> Iterator[Finding]:
    tools = profile.data["tools"]
    for name in ("disabled", "allowed", "toolset") if "enabled" in tools else ():
        if tools.get(name):
            message = f"tools.{name} is ignored, because tools.enabled is the exact choice."
            yield Finding("warning", message, profile.locate("tools", name))


def _preloads(project: Project, agent: str, profile: Profile) -> Iterator[Finding]:
    for index, typed in enumerate(profile.data["skills"].get("preload", ())):
        policy = project.policy(agent)
        decisions = [policy.decide(skill.key) for skill in project.skills.candidates(typed)]
        open_keys = [decision.key for decision in decisions if not decision.denied]
        if not decisions:
            why = "there is no skill of that name"
        elif not open_keys:
            why = decisions[0].reason
        elif len(open_keys) > 1:
            why = f"it could be {' or '.join(open_keys)}"
        else:
            continue
        source = profile.locate("skills", "preload", index)
        yield Finding("warning", f"'{typed}' is not preloaded: {why}.", source)
