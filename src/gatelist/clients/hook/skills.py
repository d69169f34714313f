"""The skills that a client may mean by a name. Every one of them must be allowed."""

import os
import re
from pathlib import Path

from gatelist.clients.hook.event import Json, Refusal, Subject
from gatelist.policy.policy import Policy
from gatelist.policy.surroundings import SkillFacts
from gatelist.project import Project


def skill_subjects(typed: str, arguments: Json, project: Project, policy: Policy) -> list[Subject]:
    """A skill that is not the project's own is judged by its name alone."""
    # Claude Code writes a plugin's skill, or a nested command, with a colon.
    typed = typed.strip().removeprefix("/")
    names = _installed(typed, project, policy) or [typed.replace(":", "/")]
    rest = {name: value for name, value in arguments.items() if name != "skill"}
    return [Subject(f"skills:{name}", {**rest, "name": typed}) for name in names]


def mentioned_skills(prompt: str, project: Project, policy: Policy) -> list[Subject]:
    """Codex loads a skill for each `$name` in a message. Most such words are no skill's."""
    words = {word.rstrip(":") for word in re.findall(r"\$([\w:-]+)", prompt)}
    names = (name for word in sorted(words) for name in _installed(word, project, policy))
    return [Subject(f"skills:{name}", {"name": name}) for name in dict.fromkeys(names)]


def _installed(typed: str, project: Project, policy: Policy) -> list[str]:
    names = [
        skill.name for skill in project.skills if _goes_by(typed, skill.name, skill.declared_name)
    ]
    # The client may well load a file that we cannot read, or the second of two with one name.
    for problem in (*project.skills.problems, *project.skills.hidden):
        file = project.root / problem.source.rpartition(":")[0]
        facts = project.skills.owner(os.path.realpath(file))
        if facts and _goes_by(typed, facts.name, facts.declared_name or _name_line(file)):
            _require(facts, policy, problem.source)
            names.append(facts.name)
    # A client names a linked skill after the link.
    for link in (os.path.join(folder, typed) for folder in project.config.skill_dirs):
        if os.path.islink(link) and (facts := project.skills.owner(os.path.realpath(link))):
            names.append(facts.name)
    return list(dict.fromkeys(names))


def _goes_by(typed: str, name: str, declared_name: str) -> bool:
    plugin, colon, short = typed.rpartition(":")
    if typed in (name, name.rpartition("/")[2]) or (typed and typed == declared_name):
        return True
    return (
        bool(colon)
        and name.startswith(f"{plugin.replace(':', '/')}/")
        and _goes_by(short, name, declared_name)
    )


def _name_line(file: Path) -> str:
    found = re.search(rb"(?m)^name:[ \t\"']*([^\s\"']+)", file.read_bytes())
    return found[1].decode(errors="replace") if found else ""


def _require(facts: SkillFacts, policy: Policy, source: str) -> None:
    key = f"skills:{facts.name}"
    if facts.problem:
        raise Refusal(key, f"the skill does not load: {facts.problem}", source)
    decision = policy.decide(key, skill=(facts.declared_name, facts.category))
    if decision.denied:
        raise Refusal(key, decision.reason, decision.source)
