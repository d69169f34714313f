"""Ways round a limit: another tool, or another agent, that does what this one may not."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from gatelist.analysis.findings import Finding
from gatelist.analysis.installed import installed
from gatelist.analysis.proof.verdicts import Model
from gatelist.analysis.proof.widenings import Comparison, Installed
from gatelist.policy.patterns import match_any
from gatelist.policy.policy import Policy
from gatelist.project import Project

MAX_DELEGATES_TRIED = 10
MAX_KEYS_SHOWN = 3
_INTERPRETERS = ("python x.py", "python3 x.py", "node x.js")
_SHELL_EQUIVALENTS = {
    "write": ("tee file", "cp file copy", "sed -i s/a/b/ file", *_INTERPRETERS),
    "edit": ("sed -i s/a/b/ file", *_INTERPRETERS),
    "read": ("cat file", "head file", *_INTERPRETERS),
    "web_fetch": ("curl https://example.com", "wget https://example.com", *_INTERPRETERS),
}


class _Detour(NamedTuple):
    tool: str
    line: str
    source: str
    named: bool


def through_the_shell(project: Project) -> Iterator[Finding]:
    """Once for each agent, and once for each channel that adds a limit of its own."""
    reported: set[str] = set()
    for agent in project.agent_ids:
        alone = list(_shell_detours(project.policy(agent)))
        if alone:
            yield _shell_finding(agent, alone)
        known = {each.tool for each in alone}
        for channel in (each for each in project.channels if each not in reported):
            detours = _shell_detours(project.policy(agent, channel))
            if added := [each for each in detours if each.tool not in known]:
                reported.add(channel)
                yield _shell_finding(f"{agent} on {channel}", added)


def _shell_detours(policy: Policy) -> Iterator[_Detour]:
    if not policy.decide("tools:bash").allowed:
        return
    for tool, lines in _SHELL_EQUIVALENTS.items():
        if not (refusal := policy.decide(f"tools:{tool}")).denied:
            continue
        # An agent that may write whole files was not meant to be kept from changing them.
        if tool == "edit" and not policy.decide("tools:write").denied:
            continue
        open_lines = (each for each in lines if policy.decide("tools:bash", {"command": each}))
        if line := next(open_lines, None):
            yield _Detour(tool, line, refusal.source, _is_denied_by_name(policy, tool))


def _is_denied_by_name(policy: Policy, tool: str) -> bool:
    """To give bash and leave a tool off the list is usual. To deny that tool shows another aim."""
    return any(
        tool in layer.data["tools"]["disabled"]
        or any(rule.restricts and rule.pattern == f"tools:{tool}" for rule in layer.rules)
        for layer in policy.layers
    )


def _shell_finding(whom: str, detours: Sequence[_Detour]) -> Finding:
    tools = ", ".join(each.tool for each in detours)
    lines = ", ".join(dict.fromkeys(f"'{each.line}'" for each in detours))
    message = (
        f"{whom} is denied {tools}, but its bash may run {lines}. "
        "Disable bash, or allow only the commands that it needs."
    )
    named = [each for each in detours if each.named]
    return Finding("warning" if named else "info", message, (named or detours)[0].source)


def freed_delegates(model: Model, project: Project) -> Iterator[Finding]:
    """For each `independent` entry, one delegate that has what its parent lacks."""
    policy_of = cache(project.policy)
    known = cache(lambda: installed([project], [str(project.root)]))
    pairs = [
        (parent, profile.locate("agents", "independent", index), delegates)
        for parent, profile in project.config.profiles.agents.items()
        for index, pattern in enumerate(profile.independent.written)
        if (delegates := _delegates(policy_of(parent), pattern))
    ]
    for parent, _, delegates in pairs:
        for agent in (parent, *delegates):
            model.prepare(policy_of(agent))
    for parent, source, delegates in pairs:
        for delegate in delegates:
            if keys := _extra_keys(model, policy_of(parent), policy_of(delegate), known()):
                shown = ", ".join(keys)
                message = f"{parent} can reach {shown} through its independent delegate {delegate}."
                # Two agents that both have a tool nearly always differ in some rule on it.
                lacks = any(policy_of(parent).decide(key).denied for key in keys)
                yield Finding("warning" if lacks else "info", message, source)
                break


def _delegates(parent: Policy, pattern: str) -> list[str]:
    named = [each for each in parent.profiles.agents if match_any(each, pattern)]
    own = parent.layers[-1]
    # One that extends the parent stays under its limits.
    free = (each for each in named if own not in parent.profiles.lineage(each))
    usable = (each for each in free if not parent.decide(f"agents:{each}").denied)
    return list(islice(usable, MAX_DELEGATES_TRIED))


def _extra_keys(model: Model, parent: Policy, delegate: Policy, known: Installed) -> list[str]:
    comparison = Comparison(model, parent, delegate, known, limit=MAX_KEYS_SHOWN)
    widenings = sorted(
        comparison.on_usual_calls().outcome().widenings, key=lambda w: not w.installed
    )
    items = (each.item for each in widenings if not (each.item.bookkeeping or each.item.skill))
    keys = dict.fromkeys(item.key for item in items if not item.key.startswith("agents:"))
    return list(islice(keys, MAX_KEYS_SHOWN))
