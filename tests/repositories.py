"""Real git repositories, which take no settings from the machine."""

import os
import shlex
import subprocess

ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def git(folder, line):
    return subprocess.run(
        ["git", *shlex.split(line)],
        cwd=folder,
        env={**os.environ, **ENVIRONMENT},
        check=True,
        capture_output=True,
        text=True,
    ).stdout


def commit(folder):
    git(folder, "add -A")
    git(folder, "commit -q --allow-empty -m Save")
