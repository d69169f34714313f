"""The few files that one call's box is handed: its git, and a way to ask for tracking."""

import json
import os
import shlex
from contextlib import suppress

from gatelist.sandbox.layout import Access, Layout
from gatelist.sandbox.programs import PYTHON, trusted_program

_FRONT = """#!/bin/sh
case "${{0##*/}}" in git-*) exec {git} "${{0##*/git-}}" "$@" ;; esac
exec {python} -IS {script} "$@"
"""


class Kit:
    SCRIPT = os.path.join(os.path.dirname(__file__), "boxed_git.py")

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.folder = os.path.join(layout.private, f"call-{os.urandom(8).hex()}")
        os.mkdir(self.folder, 0o700)
        self._write("closed", "", 0)
        os.mkfifo(self.path("requests"), 0o600)
        self.requests = os.open(self.path("requests"), os.O_RDWR)
        self.git = trusted_program("git", layout.writable) if layout.git_top else None

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def add_git(self, seen_at: str, real_git: str) -> None:
        """`seen_at` is this folder's path inside the box, and `real_git` is git's."""
        script = f"{seen_at}/boxed_git.py"
        words = {"git": real_git, "python": PYTHON, "script": script}
        self._write("git", _FRONT.format_map({k: shlex.quote(v) for k, v in words.items()}), 0o700)
        order = {
            "git": real_git,
            "common": self._layout.git_folder,
            "requests": f"{seen_at}/requests",
        }
        regions = {path: region.access for path, region in self._layout.regions.items()}
        self._write("order.json", json.dumps([order, regions]), 0o600)
        with open(self.SCRIPT, encoding="utf-8") as source:
            self._write("boxed_git.py", source.read(), 0o600)

    def on_request(self, request: bytes) -> None:
        from gatelist.sandbox.tracking import record

        folder = self._layout.git_folder
        if self.git and self._layout.region_of(folder)[1].access is Access.WRITE:
            record(request, os.path.join(folder, "config"), self.git, f"{self.folder}.config")

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            for name in os.listdir(self.folder):
                os.unlink(self.path(name))
            os.rmdir(self.folder)

    def _write(self, name: str, text: str, mode: int) -> None:
        with open(os.open(self.path(name), os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
            file.write(os.fsencode(text))
