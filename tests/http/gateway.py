"""The real `gatelist serve --http`, and a client that shows the HTTP of it."""

import itertools
import json
import os
import sys
from contextlib import contextmanager
from subprocess import PIPE
from typing import NamedTuple

import httpx2

from gatelist.mcp import wire
from tests.services import running


class Served(NamedTuple):
    url: str
    process: object


@contextmanager
def served(root, *flags, env=None):
    command = [sys.executable, "-m", "gatelist", "serve", "--http", "127.0.0.1:0", *flags]
    environment = {**os.environ, **(env or {})}
    with running(command, cwd=root, env=environment, stdout=PIPE, text=True) as process:
        yield Served(process.stdout.readline().split()[-1], process)


def messages(response):
    """What a response carries, as it arrives."""
    if response.headers.get("content-type") == "text/event-stream":
        yield from (json.loads(event.data) for event in httpx2.EventSource(response))
    elif body := response.read():
        yield json.loads(body)


class Client:
    """Stateless, until `initialize` makes it a legacy client."""

    def __init__(self, url, token=None, **capabilities):
        self.url = url
        self.capabilities = capabilities
        self.headers = {"Accept": "application/json, text/event-stream"}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        self._ids = itertools.count(1)

    def initialize(self, version="2025-11-25"):
        params = {"protocolVersion": version, "capabilities": self.capabilities}
        response = self.post({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
        self.headers["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
        self.headers["MCP-Protocol-Version"] = version
        self.post({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return self

    @contextmanager
    def http(self, method, headers=None, **options):
        headers = {**self.headers, **(headers or {})}
        headers = {name: value for name, value in headers.items() if value is not None}
        with (
            httpx2.Client(verify=False, trust_env=False, timeout=120) as client,
            client.stream(method, self.url, headers=headers, **options) as response,
        ):
            yield response

    def post(self, body, headers=None):
        with self.http("POST", headers, json=body) as response:
            response.read()
            return response

    def prepare(self, method, params=None):
        """A request's body and headers."""
        params, headers = dict(params or {}), {}
        if "Mcp-Session-Id" not in self.headers:
            meta = {wire.VERSION_KEY: wire.MODERN_VERSION, wire.CAPABILITIES_KEY: self.capabilities}
            params["_meta"] = {**meta, **params.get("_meta", {})}
            headers = {"MCP-Protocol-Version": wire.MODERN_VERSION, "Mcp-Method": method}
            headers["Mcp-Name"] = params.get("name")
        return {
            "jsonrpc": "2.0",
            "id": next(self._ids),
            "method": method,
            "params": params,
        }, headers

    def send(self, method, params=None, headers=None):
        body, own = self.prepare(method, params)
        return self.post(body, {**own, **(headers or {})})

    def open(self, method, params=None):
        body, headers = self.prepare(method, params)
        return self.http("POST", headers, json=body)

    def listen(self):
        """The stream on which changes to the tool list come."""
        if "Mcp-Session-Id" in self.headers:
            return self.http("GET")
        return self.open("subscriptions/listen", {"notifications": {"toolsListChanged": True}})

    def result(self, method, params=None):
        *_, answer = messages(self.send(method, params))
        assert "result" in answer, answer
        return answer["result"]

    def call(self, name, **arguments):
        return self.result("tools/call", {"name": name, "arguments": arguments})

    def tools(self):
        return [tool["name"] for tool in self.result("tools/list")["tools"]]


def echoed(result):
    return json.loads(result["content"][0]["text"])
