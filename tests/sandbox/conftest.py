import os
import shlex
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.sandbox.back_ends import require_back_end

SECRET = "s3cr3t-value"
POLICY = """
ceiling:
  rules:
    - {pattern: "*", when: {path: [.env, "*.pem", config/keys/**]}, action: deny}
    - {pattern: "tools:edit", when: {path: db/migrations/**}, action: deny}
  sandbox: {mode: required}
agents:
  dev: {}
  reviewer: {tools: {allowed: [read, bash]}}
"""


class World:
    """A project, a home folder and a temp folder of the test's own."""

    def __init__(self, folder, back_end):
        self.back_end = back_end
        self.root, self.home, self.temp = (folder / name for name in ("project", "home", "temp"))
        for each in (self.root, self.home, self.temp):
            each.mkdir()
        kept = ("PATH", "GATELIST_STATE_DIR", "LANG")
        self.env = {name: os.environ[name] for name in kept if name in os.environ}
        self.env |= {"HOME": str(self.home), "TMPDIR": str(self.temp)}
        identity = "[user]\nname = A\nemail = a@example.org\n[init]\ndefaultBranch = main\n"
        (self.home / ".gitconfig").write_text(identity)
        self.write("gatelist.yaml", POLICY)
        self.write(".env", f"KEY={SECRET}\n")

    def write(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def command(self, *argv, agent="dev", options=()):
        start = [sys.executable, "-m", "gatelist", "exec", "--back-end", self.back_end]
        return [*start, *options, agent, "--", *map(str, argv)]

    def run(self, argv, cwd=None, env=None, stdin=""):
        env = {**self.env, **(env or {})}
        return subprocess.run(
            argv, cwd=cwd or self.root, env=env, input=stdin, capture_output=True, text=True
        )

    def gatelist(self, *words, **more):
        return self.run([sys.executable, "-m", "gatelist", *words], **more)

    def boxed(self, line, agent="dev", options=(), **more):
        return self.run(self.command("bash", "-c", line, agent=agent, options=options), **more)

    def bare(self, line, **more):
        done = self.run(["bash", "-ec", line], **more)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def passes(self, line, **more):
        done = self.boxed(f"set -e; {line}", **more)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def working(self, lines, *, boxed, **more):
        """The names of the lines that succeed. One box runs them all, to save time."""
        script = "\n".join(
            f"bash -ec {shlex.quote(line)} >/dev/null 2>&1 && echo {shlex.quote(name)}"
            for name, line in lines.items()
        )
        *names, last = (self.boxed if boxed else self._plain)(
            f"{script}\necho ran", **more
        ).stdout.splitlines()
        assert last == "ran"
        return names

    def _plain(self, line, agent=None, **more):
        return self.run(["bash", "-c", line], **more)

    def stops(self, lines, **more):
        """Each line fails in the box, and then works outside it."""
        assert self.working(lines, boxed=True, **more) == []
        assert self.working(lines, boxed=False, **more) == list(lines)

    def files(self):
        tops = (self.root, self.home, self.temp)
        return {
            path: path.is_file() and path.read_bytes() for top in tops for path in top.rglob("*")
        }


def _world(tmp_path, back_end):
    require_back_end(back_end)
    return World(tmp_path, back_end)


@pytest.fixture
def world(tmp_path):
    return _world(tmp_path, "bubblewrap")


@pytest.fixture(params=["bubblewrap", "srt"])
def either(request, tmp_path):
    """The same test, on the Linux back end and on the one that macOS uses."""
    return _world(tmp_path, request.param)


@pytest.fixture
def site():
    """A loopback server outside the box. Gives its port."""

    class Hello(BaseHTTPRequestHandler):
        def do_GET(self):
            body = b"hello " + self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hello) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_port
        server.shutdown()
