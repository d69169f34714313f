"""Setting up `raw_server.py`, and reading what it has seen."""

import json
import subprocess
import sys
import time
from pathlib import Path

ERAS = ["legacy", "modern"]
DEADLINE = 60


def eventually(condition):
    """Wait for something that another process does, and give the condition's value."""
    give_up = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return value


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def tool(name, **more):
    return {"name": name, "inputSchema": {"type": "object"}, **more}


class RawServer:
    """A bare string in one of the lists stands for the simplest definition with that name."""

    def __init__(self, folder, name, era="legacy", **settings):
        self.name = name
        self.file = folder / f"{name}.server"
        self._settings = {"name": name, "era": era}
        self.configure(**{"tools": ["work"], **settings})

    def configure(self, **settings):
        shapes = {
            "tools": tool,
            "prompts": lambda name: {"name": name},
            "resources": lambda uri: {"uri": uri, "name": uri},
            "templates": lambda uri: {"uriTemplate": uri, "name": uri},
        }
        for key in shapes.keys() & settings.keys():
            settings[key] = [shapes[key](i) if isinstance(i, str) else i for i in settings[key]]
        self._settings.update(settings)
        self.file.write_text(json.dumps(self._settings))

    def entry(self, **more):
        script = Path(__file__).with_name("raw_server.py")
        return {"command": sys.executable, "args": ["-IS", str(script), str(self.file)], **more}

    def record(self, suffix):
        path = Path(f"{self.file}.{suffix}")
        return path.read_text() if path.exists() else ""

    @property
    def starts(self):
        """The process id and the time of each start."""
        rows = map(str.split, self.record("starts").splitlines())
        return [(int(pid), float(at)) for pid, at in rows]

    @property
    def messages(self):
        return [json.loads(line) for line in self.record("log").split("\n")[:-1]]

    def seen(self, method):
        return [message for message in self.messages if message.get("method") == method]
