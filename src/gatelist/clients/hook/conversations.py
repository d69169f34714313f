"""What the hook remembers of a client's conversation: its first agent, and who started whom.

Hooks run side by side, so a conversation is a file that is only appended to, a JSON object a
line. Where two lines settle the same thing, the earlier one holds.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from gatelist.policy.errors import GatelistError

VERSION = 1
KEPT_DAYS = 90

Record = dict[str, Any]


class ConversationNotes:
    """One with no id remembers nothing."""

    def __init__(self, state_dir: Path, client: str, identifier: str) -> None:
        self._state_dir = state_dir
        self._folder = os.path.join(state_dir, "client-conversations")
        self._path = identifier and os.path.join(self._folder, _file_name(client, identifier))
        self._records = self._read()

    def find(self, kind: str, **fields: object) -> list[Record]:
        wanted = {"kind": kind, **fields}.items()
        return [record for record in self._records if wanted <= record.items()]

    def add(self, kind: str, **fields: object) -> None:
        if not self._path or self.find(kind, **fields):
            return
        if not self._records:
            os.makedirs(self._state_dir, 0o700, exist_ok=True)
            os.makedirs(self._folder, 0o700, exist_ok=True)
            self._forget_old_ones()
        line = json.dumps({"v": VERSION, "kind": kind, **fields}) + "\n"
        with open(self._path, "ab", buffering=0) as file:
            file.write(line.encode())
        self._records = self._read()

    def _read(self) -> list[Record]:
        try:
            with open(self._path, "rb") as file:
                records = [json.loads(line) for line in file]
            versions = {record["v"] for record in records}
        except FileNotFoundError:
            return []
        except (ValueError, LookupError, TypeError):
            raise GatelistError(f"{self._path} is damaged. Start a new conversation.") from None
        if versions - {VERSION}:
            raise GatelistError(f"{self._path} was written by a newer gatelist. Upgrade this one.")
        return records

    def _forget_old_ones(self) -> None:
        oldest = time.time() - KEPT_DAYS * 86_400
        for entry in os.scandir(self._folder):
            with suppress(FileNotFoundError):
                if entry.stat().st_mtime < oldest:
                    os.unlink(entry)


def _file_name(client: str, identifier: str) -> str:
    letters = identifier.replace("-", "").replace("_", "")
    if not (letters.isascii() and letters.isalnum() and len(identifier) <= 100):
        from hashlib import sha256

        identifier = sha256(identifier.encode(errors="surrogatepass")).hexdigest()
    return f"{client}-{identifier}.jsonl"
