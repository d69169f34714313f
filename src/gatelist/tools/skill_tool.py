"""One agent's skills: the `skill` tool, its catalogue, and the text that a skill expands to.

A surface takes `request` through its guard, and only then calls `load` or `expand`.
"""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from gatelist.config.documents import read_text
from gatelist.inventory.skills import SKILL_FILE, Skill
from gatelist.policy.arguments import Arguments
from gatelist.policy.decision import Cause
from gatelist.policy.errors import GatelistError, nearest
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request
from gatelist.project import Project

TOOL_NAME = "skill"
MAX_FILE_BYTES = 2**20
MAX_FILES_LISTED = 100

_PREAMBLE = (
    "Load a skill: instructions for one kind of task. When a skill below fits the task, "
    "load it before you start. With `file`, read one of the skill's other files.\n\nSkills:\n"
)


class SkillError(GatelistError):
    """A skill or a file of it that cannot be given. The message is safe to show the agent."""


class SkillTool:
    def __init__(self, project: Project, policy: Policy) -> None:
        self._library = project.skills
        self._policy = policy

    def _has(self, skill: Skill) -> bool:
        return not self._policy.decide(skill.key).denied

    @cached_property
    def skills(self) -> list[Skill]:
        """The skills that a person may choose for this agent."""
        return list(filter(self._has, self._library))

    @cached_property
    def for_model(self) -> list[Skill]:
        return [skill for skill in self.skills if not skill.for_people]

    def catalogue(self) -> str:
        return "\n".join(map(catalogue_line, self.skills))

    def definition(self) -> dict[str, Any] | None:
        """The MCP tool, or None for an agent that has no skills."""
        if not self.for_model:
            return None
        return {
            "name": TOOL_NAME,
            "description": _PREAMBLE + "\n".join(map(catalogue_line, self.for_model)),
            "inputSchema": {
                "type": "object",
                "properties": {
                    "name": {"type": "string", "description": "A skill from the list."},
                    "file": {"type": "string", "description": "A path inside the skill's folder."},
                },
                "required": ["name"],
            },
            "annotations": {"readOnlyHint": True},
        }

    def find(self, typed: str) -> Skill | None:
        """Raises SkillError where the name fits several skills that the agent has."""
        candidates = self._library.candidates(typed)
        visible = list(filter(self._has, candidates))
        if len(visible) > 1:
            names = ", ".join(skill.name for skill in visible)
            raise SkillError(f"the name is ambiguous; choose one of {names}")
        return next(iter(visible or candidates), None)

    def request(self, arguments: Arguments) -> Request:
        """What a call of the tool asks of the policy. No refusal names a skill that is hidden."""
        typed, file = arguments.get("name"), arguments.get("file")
        if not (isinstance(typed, str) and typed and isinstance(file, str | None)):
            usage = "give the skill's 'name', and perhaps one of its files as 'file', as text"
            return Request(f"tools:{TOOL_NAME}", arguments).refused(usage)
        request = Request(f"skills:{typed}", arguments)
        try:
            skill = self.find(typed)
        except SkillError as error:
            return request.refused(str(error))
        if skill is None:
            close = nearest(typed, (skill.name for skill in self.for_model))
            mistake = "there is no such skill" + (f"; did you mean '{close}'?" if close else "")
        else:
            request, mistake = (
                Request(skill.key, arguments),
                self._mistake(skill, file) if file else "",
            )
        return request.refused(mistake, cause=Cause.MISTAKE) if mistake else request

    def load(self, allowed: Request) -> str:
        """The skill's instructions, or one of its files. Raises SkillError."""
        skill = self._library.get(allowed.key.removeprefix("skills:"))
        if skill is None:
            raise SkillError("the skill has been removed")
        if file := (allowed.arguments or {}).get("file"):
            try:
                return read_text(skill.folder / file, file)
            except GatelistError as error:
                raise SkillError(str(error)) from None
        listing = "".join(f"\n- {name}" for name in self._files(skill))
        if not listing:
            return skill.body
        # The tool cannot know that a person has chosen the skill.
        where = f"in {skill.folder}" if skill.for_people else "which the skill tool reads"
        return f"{skill.body}\n\nThe skill's other files, {where}:{listing}"

    def expand(self, key: str, task: str = "") -> str:
        """The user's turn for `/skill NAME TASK`."""
        text = f'<skill name="{key.removeprefix("skills:")}">\n{self.load(Request(key))}\n</skill>'
        return f"{text}\n\n{task}" if task else text

    def _mistake(self, skill: Skill, file: str) -> str:
        if "\0" in file or len(file) > 1024:
            return "that is not a file's name"
        path = os.path.realpath(skill.folder / file)
        owner = self._library.owner(path)
        is_inside = Path(path).is_relative_to(skill.folder.resolve())
        if not (is_inside and owner and owner.name == skill.name):
            return f"'{file}' is outside the skill's folder"
        if not os.path.isfile(path):
            return f"the skill has no file '{file}'"
        is_large = os.path.getsize(path) > MAX_FILE_BYTES
        return f"'{file}' is larger than {MAX_FILE_BYTES >> 20} MiB" if is_large else ""

    def _files(self, skill: Skill) -> list[str]:
        names: list[str] = []
        for folder, subfolders, files in os.walk(skill.folder):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            for file in sorted(files):
                name = os.path.relpath(os.path.join(folder, file), skill.folder)
                request = self.request({"name": skill.name, "file": name})
                if name != SKILL_FILE and not self._policy.answer(request).denied:
                    names.append(name)
                if len(names) == MAX_FILES_LISTED:
                    return names
        return names


def catalogue_line(skill: Skill) -> str:
    return f"- {skill.name}: {' '.join(skill.description.split())}"
