"""Ways round a limit: another tool, or another agent, that does what this one may not."""

from collections.abc import Iterator
from functools import cache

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
    "write": ("tee file", "cp file copy", *_INTERPRETERS),
    "edit": ("sed -i s/a/b/ file", *_INTERPRETERS),
    "read": ("cat file", "head file", *_INTERPRETERS),
    "web_fetch": ("curl https://example.com", "wget https://example.com", *_INTERPRETERS),
}


def through_the_shell(policy: Policy) -> Iterator[Finding]:
    shell = policy.decide("tools:bash")
    if not shell.allowed:
        return
    detours, sources = [], []
    for tool, lines in _SHELL_EQUIVALENTS.items():
        if not (refusal := policy.decide(f"tools:{tool}")).denied:
            continue
        # An agent that may write whole files was not meant to be kept from changing them.
        if tool == "edit" and not policy.decide("tools:write").denied:
            continue
        open_lines = (each for each in lines if policy.decide("tools:bash", {"command": each}))
        if line := next(open_lines, None):
            detours.append((tool, f"'{line}'"))
            sources.append(refusal.source)
    if detours:
        tools, examples = (", ".join(dict.fromkeys(each)) for each in zip(*detours, strict=True))
        message = (
            f"{policy.agent} is denied {tools}, but its bash may run {examples}. "
            "Disable bash, or allow only the commands that it needs."
        )
        yield Finding("warning", message, sources[0])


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
                message = f"{parent} can reach {keys} through its independent delegate {delegate}."
                yield Finding("warning", message, source)
                break


def _delegates(parent: Policy, pattern: str) -> list[str]:
    named = [each for each in parent.profiles.agents if match_any(each, pattern)]
    tried = [each for each in named if each != parent.agent][:MAX_DELEGATES_TRIED]
    return [each for each in tried if not parent.decide(f"agents:{each}").denied]


def _extra_keys(model: Model, parent: Policy, delegate: Policy, known: Installed) -> str:
    comparison = Comparison(model, parent, delegate, known, limit=MAX_KEYS_SHOWN)
    widenings = sorted(comparison.outcome().widenings, key=lambda each: not each.installed)
    keys = [each.item.key for each in widenings if not each.item.key.startswith("agents:")]
    return ", ".join(keys[:MAX_KEYS_SHOWN])
