"""Real `gatelist web` and `gatelist serve` processes."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.chat.client import serving
from tests.services import running

GATELIST = [sys.executable, "-m", "gatelist"]
LISTING_SERVER = Path(__file__).with_name("listing_server.py")


class Console:
    def __init__(self, url, process=None):
        self.process = process
        self.url = url
        self.origin, _, self.token = self.url.partition("/?token=")

    def request(self, method, path, **options):
        return httpx2.request(method, self.origin + path, trust_env=False, timeout=60, **options)

    def get(self, name, **query):
        return self.request("GET", f"/api/{name}", params={**query, "token": self.token})

    def post(self, name, **body):
        return self.request("POST", f"/api/{name}", params={"token": self.token}, json=body)

    def socket_url(self, path):
        return f"{self.origin.replace('http', 'ws')}{path}?token={self.token}"


@contextmanager
def running_console(folder, port=0, **environment):
    command = [*GATELIST, "web", "--port", port]
    options = {"cwd": folder, "env": {**os.environ, **environment}}
    with running(command, stdout=subprocess.PIPE, text=True, **options) as process:
        yield Console(process.stdout.readline().split()[-1], process)


@contextmanager
def threaded_console(folder):
    """In this process, which spares each test the start of Python and its imports."""
    with serving(folder) as address:
        yield Console(address.replace("ws://", "http://").replace("/ws?", "/?"))


class Gateway:
    """The client of a stdio gateway. It cannot ask a person, so its asks go to a watcher."""

    def __init__(self, process):
        self.process = process
        self._ids = 0
        client = {"name": "test", "version": "1"}
        self._send("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.result()

    def start_call(self, name, **arguments):
        self._send("tools/call", name=name, arguments=arguments)

    def call(self, name, **arguments):
        self.start_call(name, **arguments)
        return self.result()

    def result(self):
        """The whole answer to the last request, as text."""
        return next(line for line in self.process.stdout if json.loads(line).get("id") == self._ids)

    def _send(self, method, **params):
        self._ids += 1
        request = {"jsonrpc": "2.0", "id": self._ids, "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)


@contextmanager
def running_gateway(folder, agent):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running([*GATELIST, "serve", "--agent", agent], cwd=folder, **pipes) as process:
        yield Gateway(process)


def listing_server(folder, name, tools, **settings):
    """A server's entry, as one line of JSON. `tools` maps names to descriptions."""
    listing = folder / f"{name}.json"
    listing.write_text(json.dumps([{"name": n, "description": d} for n, d in tools.items()]))
    args = ["-I", str(LISTING_SERVER), str(listing)]
    return json.dumps({"command": sys.executable, "args": args, **settings})
