"""Puts two versions in one place, so that their verdicts differ only by what they say."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property

from gatelist.analysis.diff.changes import NotedChange
from gatelist.analysis.diff.versions import Version
from gatelist.analysis.installed import installed
from gatelist.analysis.proof.examples import ExampleItem
from gatelist.analysis.proof.widenings import Widening, replay
from gatelist.clients.install.enforcement import enforcement
from gatelist.clients.names import CLIENTS
from gatelist.inventory.disk import Disk
from gatelist.inventory.skills import Skill, SkillLibrary
from gatelist.policy.decision import STRICTNESS, Step, Verdict
from gatelist.policy.policy import Policy
from gatelist.policy.surroundings import OwnFiles, SkillFacts


class _Skills:
    """A skill that only one side has installed is judged as that skill on both."""

    def __init__(self, own: SkillLibrary, other: SkillLibrary, new: Version) -> None:
        self._own, self._other, self._new = own, other, new

    def facts(self, name: str) -> SkillFacts:
        facts = self._own.facts(name)
        return facts if facts.problem or self._own.get(name) else self._other.facts(name)

    def owner(self, real_path: str) -> SkillFacts | None:
        found = self._new.project.skills.owner(self._new.mirror + real_path)
        return found and self.facts(found.name)

    def beneath(self, real_path: str) -> list[SkillFacts]:
        found = self._new.project.skills.beneath(self._new.mirror + real_path)
        return [self.facts(each.name) for each in found]


class Stage:
    def __init__(self, old: Version, new: Version) -> None:
        self.old, self.new = old, new
        self._files = Disk()
        self._root = new.real(new.project.root)
        roots = dict.fromkeys(each.real(each.project.root) for each in (new, old))
        self.installed = installed([new.project, old.project], list(roots))

    def policy(
        self, version: Version, agent: str, channel: str | None, via: Sequence[str] = ()
    ) -> Policy:
        """A channel that the version lacks puts no limit."""
        project = version.project
        other = (self.old if version is self.new else self.new).project
        policy = project.policy(agent, channel if channel in project.channels else None, via)
        policy.around = policy.around._replace(
            root=self._root,
            files=self._files,
            own_files=lambda: self._own_files,
            skills=_Skills(project.skills, other.skills, self.new),
        )
        return policy

    @cached_property
    def _own_files(self) -> OwnFiles:
        project = self.new.project
        own = project.policy(project.agent_ids[0]).around.own_files()
        return own._replace(paths=tuple(map(self.new.real, own.paths)))

    @cached_property
    def hooked_clients(self) -> list[str]:
        """The coding agents that the new version wires."""
        return [each for each in CLIENTS if enforcement(each, self.new.wiring_texts(each)).hooks]

    @cached_property
    def _edited_skills(self) -> list[ExampleItem]:
        old, new = self.old.project.skills, self.new.project.skills
        names = dict.fromkeys(skill.name for skill in (*new, *old))
        before, after = _Skills(old, new, self.new), _Skills(new, old, self.new)
        return [
            ExampleItem(f"skills:{name}")
            for name in names
            if before.facts(name) != after.facts(name)
        ]

    @cached_property
    def _moved_skills(self) -> list[tuple[Skill, Skill]]:
        old, new = self.old.project.skills, self.new.project.skills
        gone = [skill for skill in old if not new.get(skill.name)]
        return [
            (before, after)
            for after in new
            if not old.get(after.name)
            for before in gone
            if (after.body and after.body == before.body)
            or (after.declared_name and after.declared_name == before.declared_name)
            or after.folder.name == before.folder.name
        ]

    def skills_let_in(self, old: Policy, new: Policy) -> Iterator[Widening]:
        """By a change to a skill's own frontmatter, which no comparison of the lists can see."""
        for item in self._edited_skills:
            widening = replay(old, new, item, {}, installed=True)
            if widening := widening or replay(old, new, item, None, installed=True):
                yield widening

    def skills_moved_in(self, old: Policy, new: Policy) -> Iterator[NotedChange]:
        for before, after in self._moved_skills:
            was, now = old.decide(before.key), new.decide(after.key)
            if STRICTNESS[now.verdict] < STRICTNESS[was.verdict]:
                message = f"the skill {before.name} moves to {after.name}"
                yield NotedChange(
                    f"{message}, and goes from {was.verdict} to {now.verdict}", now.source
                )


def refusing(policy: Policy, reason: str) -> Policy:
    """The policy of an agent that does not exist."""
    nothing = copy(policy)
    nothing.barred = Step("project", policy.agent, Verdict.DENY, reason, policy.around.source)
    return nothing
