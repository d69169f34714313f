"""Records which remote branch a branch follows, for a git that may not write its own config.

Only settings that can start no program are taken, since the box wrote the request.
"""

import json
import os
import re
import subprocess
from contextlib import suppress

_VALUES = {"remote": r"[\w./-]+", "merge": r"refs/[^\s\"\\]+", "rebase": "true|false"}


def record(request: bytes, config: str, git: str, draft: str) -> None:
    """Each line is a key and its value, which is null to remove the key."""
    # git's own lock. The file is written in place, as a new one would not be under the box's mount.
    with suppress(OSError, ValueError, TypeError), open(f"{config}.lock", "x"):
        try:
            with open(config, "r+b") as real:
                with open(draft, "wb") as copy:
                    copy.write(real.read())
                for line in request.splitlines():
                    _set(git, draft, *json.loads(line))
                with open(draft, "rb") as copy:
                    os.truncate(real.fileno(), os.pwrite(real.fileno(), copy.read(), 0))
        finally:
            os.unlink(f"{config}.lock")
            os.unlink(draft)


def _set(git: str, file: str, key: str, value: str | None) -> None:
    def config(*words: str) -> bool:
        command = [git, "config", "--file", file, *words]
        return subprocess.run(command, capture_output=True, env={}).returncode == 0

    if not (named := re.fullmatch(r"branch\.[^\s\"\\]+\.(remote|merge|rebase)", key)):
        return
    if value is None:
        config("--unset-all", "--", key)
    elif re.fullmatch(_VALUES[named[1]], value) and (
        # Any other name would be read as a folder, whose hooks a later push would run.
        named[1] != "remote" or value == "." or config("--get", f"remote.{value}.url")
    ):
        config("--replace-all", "--", key, value)
