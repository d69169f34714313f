"""Notes from the hook to the gateway behind it: "this call has been counted in these limits"."""

import json
import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gatelist import saving
from gatelist.policy.request import Request
from gatelist.state.counters import digest

FOLDER = "handovers-v1"
# A client's own prompt may stand between the two. Past this, the call counts twice.
LIFETIME = 600.0


class Handovers:
    def __init__(self, state_dir: Path) -> None:
        self._folder = os.path.join(state_dir, FOLDER)

    def leave(self, request: Request, quotas: Collection[str]) -> None:
        os.makedirs(self._folder, 0o700, exist_ok=True)
        self._fresh()
        name = f"{_call(request)}-{os.urandom(6).hex()}"
        saving.save(os.path.join(self._folder, name), json.dumps(list(quotas)).encode(), 0o600)

    def take(self, request: Request) -> Collection[str]:
        """A note serves once."""
        notes = self._fresh() if os.access(self._folder, os.F_OK) else ()
        call = _call(request) if notes else ""
        for note in notes:
            with suppress(FileNotFoundError):
                if note.name.startswith(call):
                    quotas: list[str] = json.loads(Path(note).read_bytes())
                    os.unlink(note)
                    return quotas
        return ()

    def _fresh(self) -> list[os.DirEntry[str]]:
        """It removes the others."""
        fresh = []
        for note in os.scandir(self._folder):
            with suppress(FileNotFoundError):
                if note.stat().st_mtime > time.time() - LIFETIME:
                    fresh.append(note)
                else:
                    os.unlink(note)
        return fresh


def _call(request: Request) -> str:
    return digest(json.dumps([request.key, dict(request.arguments or {})], sort_keys=True))
