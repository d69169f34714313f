"""The least profile that still allows all that the audit log shows an agent to have used."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from gatelist.analysis.diff.compare import compare_versions
from gatelist.analysis.diff.versions import Version
from gatelist.analysis.habits import command_rules, reading_rules, writing_rules
from gatelist.analysis.proof import examples
from gatelist.analysis.proof.names import BOOKKEEPING_TOOLS
from gatelist.analysis.proof.verdicts import Model
from gatelist.analysis.proof.words import OutOfWork
from gatelist.policy.arguments import Arguments
from gatelist.policy.call import Call
from gatelist.policy.confinement import BASH, mode_of
from gatelist.policy.decision import Verdict
from gatelist.policy.errors import ConfigError, GatelistError
from gatelist.policy.keys import EDIT_KEYS, Item, Kind, instructions_key, parse_key
from gatelist.policy.patterns import escape, match_any
from gatelist.policy.policy import Policy
from gatelist.policy.profile import Profile
from gatelist.policy.schema import checked_profile
from gatelist.policy.skill_folders import skills_reached
from gatelist.policy.surroundings import SkillFacts, Traits
from gatelist.project import Project
from gatelist.state.audit import Row


class Proposal(NamedTuple):
    profile: dict[str, Any]  # as it would be written
    project: Project  # with the proposal in the agent's place
    calls: int  # distinct ones
    closed_since: list[str]  # keys that were used, and that today's policy refuses


class _Use(NamedTuple):
    row: Row
    policy: Policy
    still_has_it: bool


def learn(project: Project, agent: str, rows: Iterable[Row]) -> Proposal:
    """The calls of its delegates, and of agents that extend it, count too: its lists bind them."""
    written = project.config.profiles.agents.get(agent)
    if written and written.mode == "observe":
        # The proposal is to be enforced, so what the profile would have stopped stays out of it.
        data = {key: value for key, value in written.data.items() if key != "permission_mode"}
        project = _with_profile(project, agent, data)
    policy = project.policy(agent)
    own = policy.layers[-1]
    uses = list(_uses(project, own, rows))
    if not uses:
        raise GatelistError(f"The audit log has no allowed call of {agent}. Let it work first.")
    kept = [use for use in uses if use.still_has_it]
    used = {key for use in kept for key in _needs(use, own)} | set(_preloaded(project, policy))
    for each in dict.fromkeys([policy, *(use.policy for use in kept)]):
        if own in each.layers:
            used |= set(_to_keep_required(project, each, used))
    # The log does not show what programs open, and a box would close all that is not listed.
    runs_boxed = BASH in used and mode_of(policy.layers)[0] != "off"
    if runs_boxed:
        used |= set([key for key in EDIT_KEYS if not policy.decide(key).denied][-1:])
    profile = _narrowed(own, [parse_key(key) for key in sorted(used)])
    proposed = _with_profile(project, agent, profile)
    _check(project, proposed, kept)
    calls = list(_calls(kept, own))
    on_paths = () if runs_boxed else (reading_rules(calls), writing_rules(calls))
    for rules in (command_rules(calls), *on_paths):
        if not rules:
            continue
        tighter = {**profile, "rules": [*profile.get("rules", ()), *rules]}
        with suppress(GatelistError):  # Those rules would stop a logged call, and are left out.
            _check(project, attempt := _with_profile(project, agent, tighter), kept, asks_too=True)
            profile, proposed = tighter, attempt
    closed = {use.row["key"] for use in uses} - {use.row["key"] for use in kept}
    return Proposal(profile, proposed, len(kept), sorted(closed))


def _calls(uses: Iterable[_Use], own: Profile) -> Iterator[Call]:
    """Those that the profile still lets by, and whose arguments can be read."""
    for row, policy, _ in uses:
        with suppress(ValueError):
            if own in policy.layers and Verdict.DENY not in _verdicts(
                policy, row, row["arguments"]
            ):
                yield policy.call_of(parse_key(row["key"]), row["arguments"], row["cwd"])


def _caller(row: Row) -> tuple[str, str | None, tuple[str, ...]]:
    return row["agent"], row["channel"], tuple(row["via"])


def _verdicts(policy: Policy, row: Row, arguments: Arguments | None) -> list[Verdict]:
    """One for each category that the item could have had, which the log does not record."""
    namespace, _, name = row["key"].partition(":")
    item = examples.ExampleItem(
        row["key"], row["read_only"], namespace == "tools" and name in BOOKKEEPING_TOOLS
    )
    guesses = [item]
    if namespace == "skills" and policy.around.skills.facts(name) == SkillFacts.from_name(name):
        categories = (
            each for layer in policy.layers for each in layer.data["skills"]["categories"]
        )
        guesses += [item._replace(skill=("", examples.example(each))) for each in categories]
    return [guess.decide(policy, arguments, row["cwd"]).verdict for guess in guesses]


def _uses(project: Project, own: Profile, rows: Iterable[Row]) -> Iterator[_Use]:
    """Each distinct call that the profile had a say in."""
    policy_of = cache(project.policy)
    seen: set[str] = set()
    # An ask in the log went to a client's own prompt, and may have been approved there.
    for row in (row for row in rows if row["verdict"] != Verdict.DENY):
        call = repr((_caller(row), row["key"], row["arguments"], row["cwd"], row["read_only"]))
        if call in seen:
            continue
        seen.add(call)
        # An agent or a channel that is gone has no calls left to keep.
        with suppress(ConfigError):
            policy = policy_of(*_caller(row))
            if own in policy.layers or any(_delegations(policy, own)):
                # By the listing, since the log masks and cuts the arguments that a rule may need.
                yield _Use(row, policy, set(_verdicts(policy, row, None)) != {Verdict.DENY})


def _delegations(policy: Policy, own: Profile) -> Iterator[str]:
    """The links of the chain that the profile had to allow."""
    for depth, delegate in enumerate([*policy.via[1:], policy.agent][: len(policy.via)]):
        if own in policy.profiles.stack(policy.via[depth], None, policy.via[:depth]).layers:
            yield f"agents:{delegate}"


def _needs(use: _Use, own: Profile) -> Iterator[str]:
    """The call's own key, and those that it is judged as besides."""
    row, policy, _ = use
    yield from _delegations(policy, own)
    if own not in policy.layers:
        return
    yield row["key"]
    with suppress(ValueError):
        yield from (key for key in _judged_as(policy, row) if not policy.decide(key).denied)


def _judged_as(policy: Policy, row: Row) -> Iterator[str]:
    """`write` for a redirection, and each skill whose files it opens. Raises on bad arguments."""
    around = policy.around
    cwd = posixpath.join(around.root, row["cwd"] or "")
    call = Call(parse_key(row["key"]), row["arguments"], cwd, around)
    writes = list(call.redirections())
    yield from (write.item.key for write in writes)
    for each in (call, *writes):
        yield from (f"skills:{skill.name}" for skill in skills_reached(each))


def _preloaded(project: Project, policy: Policy) -> Iterator[str]:
    for typed in policy.layers[-1].data["skills"].get("preload", ()):
        skills = project.skills.candidates(typed)
        yield from (skill.key for skill in skills if not policy.decide(skill.key).denied)


def _to_keep_required(project: Project, policy: Policy, used: Collection[str]) -> list[str]:
    """An agent that could use nothing of a required server would have no tools at all."""
    defined = project.servers_of(policy.agent)
    servers = [
        server
        for pattern in policy.required
        for server in policy.required_matches(pattern, defined)
        if not any(
            key.startswith(instructions_key(server))
            and not policy.decide(key, read_only=True).denied
            for key in used
        )
    ]
    return [key for server in servers if (key := _one_item(policy, server))]


def _one_item(policy: Policy, server: str) -> str | None:
    """The server's instructions if the agent has those, else some name that it has."""
    if not policy.decide(instructions_key(server)).denied:
        return instructions_key(server)
    model = Model()
    mcp = model.mcp
    visible = [-limits.hides for limits in model.limits_of(policy, mcp)]
    with suppress(OutOfWork):
        goal = model.formulas.all_of(mcp.valid, mcp.listed([escape(server)]), *visible)
        if solution := model.solver.solve(goal):
            return examples.items(model, mcp, solution)[0].key
    return None


def _narrowed(own: Profile, used: Sequence[Item]) -> dict[str, Any]:
    """Only the lists change here. The rules, the mode, the hooks and the servers stay."""

    def choosing(block: str, names: list[str]) -> dict[str, Any]:
        if names:
            return {**own.data[block], "allowed": list(map(escape, names))}
        return {**own.data[block], "disabled": ["*"], "allowed": []}

    def named(kind: Kind) -> list[str]:
        return [item.name for item in used if item.kind is kind]

    profile = {
        **own.data,
        "tools": _tools(own, used),
        "skills": choosing("skills", named(Kind.SKILL)),
        "mcp": choosing("mcp", [f"{item.server}/{item.name}" for item in used if item.server]),
        "agents": choosing("agents", named(Kind.AGENT)),
    }
    del profile["id"]
    written = {name: _without_defaults(value) for name, value in profile.items()}
    return {name: value for name, value in written.items() if value}


def _tools(own: Profile, used: Sequence[Item]) -> dict[str, Any]:
    block = own.data["tools"]
    # A bookkeeping tool passes without being listed, and listing it could give more than that.
    native = [
        item.name for item in used if item.kind is Kind.TOOL and own.has(item, Traits()).passes
    ]
    aliases = [f"{item.server}__{item.name}" for item in used if item.kind is Kind.MCP_TOOL]
    if native and "enabled" not in block and not any("__" in name for name in native):
        return {**block, "allowed": list(map(escape, native))}
    # An empty `allowed` would put no limit. Beside `enabled`, `disabled` binds bookkeeping tools.
    disabled = [
        each for each in block["disabled"] if any(match_any(t, each) for t in BOOKKEEPING_TOOLS)
    ]
    return {"enabled": native + aliases, "disabled": disabled}


def _without_defaults(block: object) -> object:
    if not isinstance(block, Mapping):
        return block
    return {name: value for name, value in block.items() if value or name == "enabled"}


def _with_profile(project: Project, agent: str, written: Mapping[str, Any]) -> Project:
    config = project.config
    own = config.profiles.agents[agent]
    data = checked_profile({**written, "id": agent})
    agents = {**config.profiles.agents, agent: own.with_data(data)}
    return Project(config._replace(profiles=config.profiles._replace(agents=agents)))


def _is_unreadable(policy: Policy, row: Row) -> bool:
    return bool(policy.call_of(parse_key(row["key"]), row["arguments"], row["cwd"]).unreadable)


def _check(
    project: Project, proposed: Project, kept: Sequence[_Use], *, asks_too: bool = False
) -> None:
    """Both promises are tested on every run, so that a broken one is never printed."""
    policy_of = cache(proposed.policy)
    for row, policy, _ in kept:
        before, after = (
            _verdicts(each, row, row["arguments"]) for each in (policy, policy_of(*_caller(row)))
        )
        if before != after and not (
            asks_too and _is_unreadable(policy, row) and Verdict.DENY not in after
        ):
            raise GatelistError(f"No narrower profile was found that still allows {row['key']}.")
    result = compare_versions(Version(project), Version(proposed)).result
    if result not in ("same", "narrower"):
        raise GatelistError("No profile was found that is proved to give nothing more.")
