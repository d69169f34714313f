"""What is proved to do nothing, and ways round a limit. Starts no server."""

from collections.abc import Iterator

from gatelist.analysis.findings import Finding, grouped
from gatelist.analysis.lint.detours import freed_delegates, through_the_shell
from gatelist.analysis.lint.entries import Entries
from gatelist.analysis.lint.rules import Rules
from gatelist.analysis.proof.verdicts import Model
from gatelist.policy.profile import Profile
from gatelist.project import Project


def lint(project: Project) -> Iterator[Finding]:
    model = Model()
    checks: list[Rules | Entries] = [
        check(model, profile, outer)
        for profile, outer in _profiles(project)
        for check in (Rules, Entries)
    ]
    for kind in (Rules, Entries):
        yield from grouped(
            finding for each in checks if isinstance(each, kind) for finding in each.findings()
        )
    yield from grouped(through_the_shell(project))
    yield from grouped(freed_delegates(model, project))


def _profiles(project: Project) -> Iterator[tuple[Profile, tuple[Profile, ...]]]:
    """Each profile, with the others that bind wherever it does."""
    profiles = project.config.profiles
    ceiling = profiles.ceilings
    yield from ((profile, ()) for profile in ceiling)
    ceiling = tuple(each.enforced for each in ceiling)
    yield from ((profile, ceiling) for profile in profiles.channels.values())
    for agent, own in profiles.agents.items():
        bases = profiles.lineage(agent)[:-1]
        yield own, (*bases, *ceiling)
