"""The real web app on a real socket, and a client of its /ws."""

import json
import socket
import threading
from contextlib import contextmanager

import uvicorn
from websockets.sync.client import connect

from gatelist.web.app import create_app

TOKEN = "a-token-for-tests"
DEADLINE = 120


@contextmanager
def serving(file):
    """Gives the socket's address."""
    config = uvicorn.Config(create_app(file, TOKEN), log_config=None, ws="websockets-sansio")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"ws://127.0.0.1:{listener.getsockname()[1]}/ws?token={TOKEN}"
        finally:
            server.should_exit = True
            thread.join(DEADLINE)


@contextmanager
def connected(address):
    with connect(address, proxy=None, open_timeout=DEADLINE, max_size=None) as websocket:
        yield Client(websocket, address)


class Frames(list):
    def of(self, kind, **fields):
        wanted = {"type": kind, **fields}.items()
        return [frame for frame in self if wanted <= frame.items()]

    def texts(self, role):
        return [frame["text"] for frame in self.of("message", role=role)]

    @property
    def errors(self):
        return [frame["text"] for frame in self.of("error")]

    @property
    def verdicts(self):
        return [(frame["key"], frame["verdict"]) for frame in self.of("tool_result")]

    @property
    def session(self):
        return self.of("session")[0]["session_id"]


class Client:
    def __init__(self, websocket, address):
        self.websocket = websocket
        self.address = address

    def send(self, action, **fields):
        self.websocket.send(json.dumps({"action": action, **fields}))

    def until(self, *kinds):
        frames = Frames()
        while not frames or frames[-1]["type"] not in (*kinds, "done"):
            frames.append(json.loads(self.websocket.recv(DEADLINE)))
        return frames

    def chat(self, agent, text="go", *, answers=(), **fields):
        """One turn. Each ask takes the next of `answers`: True, False or "conversation"."""
        self.send("chat", agent_id=agent, text=text, can_answer=bool(answers), **fields)
        answers = iter(answers)
        frames = self.until("ask")
        while frames[-1]["type"] == "ask":
            answer = next(answers)
            scope = "conversation" if answer == "conversation" else "once"
            self.send("answer", id=frames[-1]["id"], approved=bool(answer), scope=scope)
            frames += self.until("ask")
        return frames
