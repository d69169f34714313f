"""The skills that a client may mean by a name. Every one of them must be allowed."""

import os
import re
from pathlib import Path

from gatelist.clients.hook.event import Json
from gatelist.policy.request import Request
from gatelist.project import Project


def skill_requests(typed: str, arguments: Json, project: Project) -> list[Request]:
    """A skill that is not the project's own is judged by its name alone."""
    # Claude Code writes a plugin's skill, or a nested command, with a colon.
    typed = typed.strip().removeprefix("/")
    meant = _installed(typed, project) or [Request(f"skills:{typed.replace(':', '/')}")]
    rest = {name: value for name, value in arguments.items() if name != "skill"}
    return [each._replace(arguments={**rest, "name": typed}) for each in meant]


def mentioned_skills(prompt: str, project: Project) -> list[Request]:
    """Codex loads a skill for each `$name` in a message. Most such words are no skill's."""
    words = {word.rstrip(":") for word in re.findall(r"\$([\w:-]+)", prompt)}
    meant = dict.fromkeys(each for word in sorted(words) for each in _installed(word, project))
    return [each._replace(arguments={"name": each.key.removeprefix("skills:")}) for each in meant]


def _installed(typed: str, project: Project) -> list[Request]:
    meant = [Request(s.key) for s in project.skills if _goes_by(typed, s.name, s.declared_name)]
    # The client may well load a file that we cannot read, or the second of two with one name.
    for problem in (*project.skills.problems, *project.skills.hidden):
        file = project.root / problem.source.rpartition(":")[0]
        facts = project.skills.owner(os.path.realpath(file))
        if facts and _goes_by(typed, facts.name, facts.declared_name or _name_line(file)):
            twin = Request(f"skills:{facts.name}", skill=(facts.declared_name, facts.category))
            if facts.problem:
                twin = twin.refused(f"the skill does not load: {facts.problem}", problem.source)
            meant.append(twin._replace(implied=Request(twin.key) in meant))
    # A client names a linked skill after the link.
    for link in (os.path.join(folder, typed) for folder in project.config.skill_dirs):
        if os.path.islink(link) and (facts := project.skills.owner(os.path.realpath(link))):
            meant.append(Request(f"skills:{facts.name}"))
    return list(dict.fromkeys(meant))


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
    if not file.is_file():
        return ""
    found = re.search(rb"(?m)^name:[ \t\"']*([^\s\"']+)", file.read_bytes())
    return found[1].decode(errors="replace") if found else ""
