"""Real `gatelist chat` processes."""

import os
import pty
import select
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.chat.client import DEADLINE


@contextmanager
def chatting(folder, *arguments, **streams):
    command = [sys.executable, "-m", "gatelist", "chat", *arguments]
    environment = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    with subprocess.Popen(command, cwd=folder, env=environment, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def terminal(folder, agent):
    """Gives a way to type, and all that has been shown. The chat must then end well."""
    pytest.importorskip("prompt_toolkit")
    ours, theirs = pty.openpty()
    shown = bytearray()

    def type_after(sight, keys):
        start = len(shown)
        while not all(word.encode() in shown[start:] for word in sight):
            assert select.select([ours], [], [], DEADLINE)[0], shown
            shown.extend(os.read(ours, 65536))
        os.write(ours, keys.encode())

    with chatting(folder, agent, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        yield type_after, shown
        assert process.wait(DEADLINE) == 0
    os.close(ours)
    os.close(theirs)
