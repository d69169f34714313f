"""A client of `gatelist serve` that speaks raw JSON-RPC, in either era."""

import json
import queue
import subprocess
import sys
import threading

from tests.mcp.fixtures import DEADLINE, eventually

KEY = "io.modelcontextprotocol/"
ACCEPT = {"action": "accept", "content": {}}
ELICITATION = {"elicitation": {}}


def text(response):
    return response["result"]["content"][0]["text"]


def refusal(response):
    """The reason of a refusal, in either of its forms. Fails for a success."""
    if "error" in response:
        return response["error"]["message"]
    assert response["result"].get("isError"), response
    return text(response)


class Client:
    def __init__(self, folder, arguments, era, capabilities):
        self.modern = era == "modern"
        self.version = {"legacy": "2025-11-25", "modern": "2026-07-28"}.get(era, era)
        self.capabilities = capabilities
        self.questions = []
        self.reading = threading.Event()
        self._stderr = folder / f"stderr-{id(self)}"
        with self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "gatelist", "serve", *arguments],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        self.unclaimed = []
        self._arrivals = queue.Queue()
        self._last_id = 0
        self.reading.set()
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def stderr(self):
        return self._stderr.read_text()

    def logs(self, words):
        eventually(lambda: words in self.stderr)

    def open(self):
        if self.modern:
            return self.request("server/discover")
        response = self.request(
            "initialize",
            protocolVersion=self.version,
            capabilities=self.capabilities,
            clientInfo={"name": "test", "version": "1"},
        )
        self.send(method="notifications/initialized")
        return response

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def envelope(self):
        meta = {
            KEY + "protocolVersion": self.version,
            KEY + "clientCapabilities": self.capabilities,
        }
        return meta if self.modern else {}

    def begin(self, method, /, **params):
        self._last_id += 1
        if meta := {**self.envelope(), **params.get("_meta", {})}:
            params["_meta"] = meta
        self.send(id=self._last_id, method=method, params=params)
        return self._last_id

    def wait(self, wanted):
        """The first message, old or new, that `wanted` holds for."""
        index = 0
        while True:
            if index == len(self.unclaimed):
                self.unclaimed.append(self._arrivals.get(timeout=DEADLINE))
            assert self.unclaimed[index] is not None, f"the gateway has gone:\n{self.stderr}"
            if wanted(self.unclaimed[index]):
                return self.unclaimed.pop(index)
            index += 1

    def response(self, id):
        return self.wait(lambda message: "method" not in message and message["id"] == id)

    def notification(self, name):
        return self.wait(lambda message: message.get("method") == f"notifications/{name}")

    def request(self, method, /, **params):
        return self.response(self.begin(method, **params))

    def call(self, name, /, **arguments):
        return self.request("tools/call", name=name, arguments=arguments)

    def converse(self, name, answer, /, **arguments):
        """Call a tool, and give `answer(question)` whenever the gateway asks, as this era does."""
        retry = {}
        id = self.begin("tools/call", name=name, arguments=arguments)
        while True:
            message = self.wait(lambda m, id=id: "id" in m and ("method" in m or m["id"] == id))
            if "method" in message:
                assert not self.modern
                self.questions.append(message)
                self.send(id=message["id"], result=answer(message))
            elif message.get("result", {}).get("resultType") == "input_required":
                assert self.modern
                questions = message["result"]["inputRequests"]
                self.questions += questions.values()
                retry["inputResponses"] = {key: answer(each) for key, each in questions.items()}
                retry["requestState"] = message["result"]["requestState"]
                id = self.begin("tools/call", name=name, arguments=arguments, **retry)
            else:
                return message

    def names(self, kind="tools"):
        items = self.request(f"{kind}/list")["result"][kind]
        return [item.get("uri", item.get("name")) for item in items]

    def listen(self, *uris):
        """Ask for changes to the lists and to these resources. Gives the URIs that are watched."""
        if not self.modern:
            return [uri for uri in uris if "result" in self.request("resources/subscribe", uri=uri)]
        lists = {f"{kind}ListChanged": True for kind in ("tools", "prompts", "resources")}
        self.begin("subscriptions/listen", notifications={**lists, "resourceSubscriptions": uris})
        honoured = self.notification("subscriptions/acknowledged")["params"]["notifications"]
        return honoured.get("resourceSubscriptions", [])

    def close(self):
        self.reading.set()
        self.process.terminate()
        self.process.wait(DEADLINE)
        self.process.stdin.close()

    def _read(self):
        with self.process.stdout as output:
            while self.reading.wait() and (line := output.readline()):
                self._arrivals.put(json.loads(line))
        self._arrivals.put(None)
