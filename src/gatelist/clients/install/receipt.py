"""What `install` found and added, kept in the state folder so that `uninstall` can restore it."""

import json
from pathlib import Path
from typing import Any

from gatelist.clients.install.changes import FileChange
from gatelist.clients.install.settings import exact_text
from gatelist.config.documents import parse_json
from gatelist.policy.errors import ConfigError

VERSION = 1


class Receipt:
    """Without one, `uninstall` drops whatever it leaves empty, and lets `skill_dirs` be."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "wiring.json"
        self._text = exact_text(self._path, str(self._path))
        data: dict[str, Any] = {"version": VERSION}
        if self._text is not None:
            data = parse_json(self._text, str(self._path)).value
        if not isinstance(data, dict) or data.get("version") != VERSION:
            message = "it is damaged, or from a newer gatelist. Upgrade this one, or delete it."
            raise ConfigError(message, f"{self._path}:1")
        # For each installed client: the folders, files and keys that were there before it.
        self.found: dict[str, list[str]] = data.get("found", {})
        self.added_skill_dirs: list[str] = data.get("added_skill_dirs", [])
        self.added_skill_dirs_key: bool = data.get("added_skill_dirs_key", False)
        # For each file, the servers that were moved from it into the policy.
        self.moved: dict[str, dict[str, Any]] = data.get("moved", {})

    def change(self) -> FileChange:
        data = {
            "version": VERSION,
            "found": self.found,
            "added_skill_dirs": self.added_skill_dirs,
            "added_skill_dirs_key": self.added_skill_dirs_key,
            **({"moved": self.moved} if self.moved else {}),
        }
        text = json.dumps(data) + "\n" if self.found else None
        return FileChange(self._path, str(self._path), self._text, text)
