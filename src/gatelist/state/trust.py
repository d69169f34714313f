"""Which projects' own commands a person has agreed to run.

The user's and the machine's hook meet strangers' repositories, and a policy can name commands.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

from gatelist.config.binding import outer_files
from gatelist.config.loader import Config
from gatelist.config.own_files import SCRIPT_ENDINGS, hook_scripts, state_dir
from gatelist.policy.surroundings import Hook
from gatelist.project import Project
from gatelist.saving import save

VERSION = 1


class OwnCommands(NamedTuple):
    """The hooks of one policy. They are trusted all together, or not at all."""

    root: Path  # the policy's folder
    folder: Path  # where they run: that, or its copy in a linked worktree
    policy_file: Path
    hooks: Sequence[Hook]

    @property
    def refusal(self) -> str:
        return (
            "this project's own commands are not trusted, or have changed. "
            f"A person must read them, and run `gatelist trust` in {self.folder}."
        )

    def are_trusted(self) -> bool:
        """Commands that are trusted in one checkout are trusted in its worktrees."""
        digests = set(self._digests())
        return any(digests <= set(trusted) for trusted in self._recorded().values())

    def trust(self) -> None:
        recorded = self._recorded()
        recorded[f"{self.policy_file} in {self.folder}"] = sorted(self._digests())
        record = {"version": VERSION, "project": os.fspath(self.root), "digests": recorded}
        self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
        save(self._file, json.dumps(record).encode() + b"\n", 0o600)

    @property
    def _file(self) -> Path:
        return _record_file(self.root)

    def _recorded(self) -> dict[str, list[str]]:
        """A record that is damaged, or from a newer gatelist, trusts nothing."""
        with suppress(FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
            record = json.loads(self._file.read_bytes())
            if record["version"] == VERSION:
                return {folder: list(each) for folder, each in record["digests"].items()}
        return {}

    def _digests(self) -> Iterator[str]:
        for hook in self.hooks:
            facts = [hook.command, hook.pattern, hook.matcher, *self._script_digests(hook)]
            yield sha256(json.dumps(facts).encode()).hexdigest()

    def _script_digests(self, hook: Hook) -> Iterator[str]:
        """Of the project's scripts that it names. Any other file may be a log that it writes."""
        command = hook.command
        for spelling in ("${CLAUDE_PLUGIN_ROOT}", "$CLAUDE_PLUGIN_ROOT"):
            command = command.replace(spelling, hook.plugin_root or spelling)
        for named in hook_scripts(command, self.folder):
            path = named.resolve()
            is_own = path.is_relative_to(self.folder) or path.is_relative_to(self.root)
            is_script = path.suffix in SCRIPT_ENDINGS or os.access(path, os.X_OK)
            if is_own and is_script and path.is_file():
                with path.open("rb") as file:
                    yield file_digest(file, "sha256").hexdigest()


def own_commands(project: Project) -> Iterator[OwnCommands]:
    """Of each policy that has any. The outer ceilings are the person's own, and need no trust."""
    outer, policies = outer_files(), (project.config, *project.config.further)
    for config in policies:
        hooks = [hook for _, hook in project.hooks_of(config)]
        if hooks and config.file not in outer:
            folder = project.hook_folder(hooks[0])
            root = next((each.root for each in policies if _has_worktree(each, folder)), folder)
            yield OwnCommands(root, folder, config.parts[0].path, hooks)


def _has_worktree(config: Config, folder: Path) -> bool:
    """Any folder can call itself a worktree. Only the repository's own list counts."""
    tops = (each.parent for each in config.pointers if each.name == ".git")
    return folder in config.checkouts and any(map(folder.is_relative_to, tops))


def revoke_trust(root: Path) -> bool:
    """False if the project had none."""
    had = _record_file(root).exists()
    _record_file(root).unlink(missing_ok=True)
    return had


def _record_file(root: Path) -> Path:
    return state_dir(root) / "trust.json"
