"""A copy of the files that the release wrote, and the ways in which a user reaches gatelist."""

import io
import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from hashlib import blake2s
from pathlib import Path
from typing import NamedTuple

from gatelist.cli.main import main

RELEASED = Path(__file__).with_name("released")
CLIENTS = ("claude", "codex", "gemini", "opencode")


def recorded(name):
    return json.loads((RELEASED / f"{name}.json").read_text())


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def documents(self):
        """The one JSON document, or that of each line."""
        try:
            return [json.loads(self.out)]
        except ValueError:
            return [json.loads(line) for line in self.out.splitlines()]


def gatelist(*words):
    """The real entry point, in this process."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            code = main(list(words))
        except SystemExit as stop:
            code = stop.code
    return Outcome(code, out.getvalue(), err.getvalue())


def report(*words):
    outcome = gatelist(*words, "--json")
    assert outcome.code == 0, outcome
    return json.loads(outcome.out)


def process(*argv, stdin=""):
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True)
    return Outcome(done.returncode, done.stdout, done.stderr)


def hook(client, **event):
    return process(sys.executable, "-m", "gatelist", "hook", client, stdin=json.dumps(event))


@contextmanager
def started(*words):
    command = [sys.executable, "-m", "gatelist", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.terminate()


class Workspace:
    def __init__(self, root):
        self.root = root.resolve()
        # Spelt out, because state that is looked for in another folder is lost to its owner.
        digest = blake2s(os.fsencode(self.root), digest_size=8).hexdigest()
        self.state = Path(os.environ["GATELIST_STATE_DIR"], f"{self.root.name}-{digest}")
        self.places = {"@PYTHON@": sys.executable, "@ROOT@": str(self.root)}

    def filled(self, file):
        text = file.read_text()
        for placeholder, place in self.places.items():
            text = text.replace(placeholder, place)
        return text

    def restore(self, folder, target=None):
        for name in files_in(RELEASED / folder):
            path = (target or self.root) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.filled(RELEASED / folder / name))

    def restore_state(self):
        self.restore("state", self.state)
        with closing(sqlite3.connect(self.state / "state.db")) as database, database:
            database.executescript(self.filled(RELEASED / "state.sql"))
            # These last seconds or hours, and would have lapsed since they were recorded.
            for table in ("gatelist_asks", "gatelist_approvals"):
                database.execute(f"UPDATE {table} SET expires = ?", [time.time() + 3600])


def files_in(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return sorted(path.relative_to(folder) for path in paths if path.is_file())
