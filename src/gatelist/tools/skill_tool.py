"""One agent's skills: the `skill` tool, its catalogue, and the text that a skill expands to.

A surface calls `find`, asks its guard about the key, and only then calls `load` or `expand`.
"""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from gatelist.config.documents import read_text
from gatelist.inventory.skills import SKILL_FILE, Skill
from gatelist.policy.errors import GatelistError, nearest
from gatelist.policy.policy import Policy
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
        """The skills that this agent may see."""
        return list(filter(self._has, self._library))

    def catalogue(self) -> str:
        return "\n".join(map(catalogue_line, self.skills))

    def definition(self) -> dict[str, Any] | None:
        """The MCP tool, or None for an agent that has no skills."""
        if not self.skills:
            return None
        return {
            "name": TOOL_NAME,
            "description": _PREAMBLE + self.catalogue(),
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

    def find(self, typed: str) -> tuple[str, Skill | None]:
        """The key to ask about, and the skill if one is installed under that name.

        Raises SkillError where the name fits several skills that the agent has.
        """
        candidates = self._library.candidates(typed)
        visible = list(filter(self._has, candidates))
        if len(visible) > 1:
            names = ", ".join(skill.name for skill in visible)
            raise SkillError(f"the name is ambiguous; choose one of {names}")
        if found := visible or candidates:
            return found[0].key, found[0]
        return f"skills:{typed}", None

    def unknown(self, typed: str) -> str:
        """What to say when `find` gave no skill. It names none that the agent lacks."""
        close = nearest(typed, (skill.name for skill in self.skills))
        return "there is no such skill" + (f"; did you mean '{close}'?" if close else "")

    def load(self, skill: Skill, file: str | None = None) -> str:
        """The skill's instructions, or one of its files. Raises SkillError."""
        if not self._has(skill):
            raise SkillError(self._policy.decide(skill.key).reason)
        if file:
            return self._read(skill, file)
        listing = "".join(f"\n- {name}" for name in self._files(skill))
        if not listing:
            return skill.body
        return f"{skill.body}\n\nThe skill's other files, which the skill tool reads:{listing}"

    def expand(self, skill: Skill, request: str = "") -> str:
        """The user's turn for `/skill NAME REQUEST`."""
        text = f'<skill name="{skill.name}">\n{self.load(skill)}\n</skill>'
        return f"{text}\n\n{request}" if request else text

    def _refusal(self, skill: Skill, file: str) -> str | None:
        """The file must be this skill's own, and not one that a path rule keeps out."""
        if "\0" in file or len(file) > 1024:
            return "that is not a file's name"
        path = os.path.realpath(skill.folder / file)
        owner = self._library.owner(path)
        if (
            not Path(path).is_relative_to(skill.folder.resolve())
            or not owner
            or owner.name != skill.name
        ):
            return f"'{file}' is outside the skill's folder"
        reading = self._policy.decide("tools:read", {"path": str(skill.folder / file)})
        loading = self._policy.decide(
            skill.key, {"name": skill.name, "file": str(skill.folder / file)}
        )
        # Only path rules count: the agent need not have `read`, and the skill itself has passed.
        rules = self._policy.argument_rules("tools:read") + self._policy.argument_rules(skill.key)
        on_paths = {rule.reason for rule in rules if rule.paths}
        for step in loading.trail + reading.trail:
            if step.verdict != "allow" and step.reason.removesuffix(" (dont_ask mode)") in on_paths:
                return step.reason
        return None if os.path.isfile(path) else f"the skill has no file '{file}'"

    def _read(self, skill: Skill, file: str) -> str:
        if refusal := self._refusal(skill, file):
            raise SkillError(refusal)
        if (skill.folder / file).stat().st_size > MAX_FILE_BYTES:
            raise SkillError(f"'{file}' is larger than {MAX_FILE_BYTES >> 20} MiB")
        try:
            return read_text(skill.folder / file, file)
        except GatelistError as error:
            raise SkillError(str(error)) from None

    def _files(self, skill: Skill) -> list[str]:
        names: list[str] = []
        for folder, subfolders, files in os.walk(skill.folder):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            for file in sorted(files):
                name = os.path.relpath(os.path.join(folder, file), skill.folder)
                if name != SKILL_FILE and not self._refusal(skill, name):
                    names.append(name)
                if len(names) == MAX_FILES_LISTED:
                    return names
        return names


def catalogue_line(skill: Skill) -> str:
    return f"- {skill.name}: {' '.join(skill.description.split())}"
