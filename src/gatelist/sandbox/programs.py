"""Finds the programs that run outside the box, where no agent can have put one."""

import os
import sys
from collections.abc import Iterable

from gatelist.policy.paths import within

_SYSTEM_PATH = ("/usr/bin", "/usr/local/bin", "/bin", "/opt/homebrew/bin")
# A virtual environment's link to it may lie in the project.
PYTHON = os.path.realpath(sys.executable)


def trusted_program(name: str, writable: Iterable[str]) -> str | None:
    """The system's own comes first, and then one on PATH that is in no writable folder."""
    unsafe = list(writable)
    for folder in (*_SYSTEM_PATH, *filter(os.path.isabs, os.get_exec_path())):
        path = os.path.join(folder, name)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            spellings = (os.path.realpath(folder), os.path.realpath(path))
            planted = any(within(each, top) is not None for each in spellings for top in unsafe)
            if folder in _SYSTEM_PATH or not planted:
                return path
    return None
