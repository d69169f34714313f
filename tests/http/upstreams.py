"""Servers on loopback for the gateway to stand in front of."""

import signal
import socket
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from tests.services import running

FIXTURE = Path(__file__).with_name("fixture_server.py")
STDIO_FIXTURE = {"command": sys.executable, "args": [str(FIXTURE)], "start_timeout": 120}


@contextmanager
def fixture_server(kind="http", port=0):
    """The base URL of the fixture in a process of its own. Connections queue while it starts."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        command = [sys.executable, FIXTURE, kind, listener.fileno()]
        with running(command, signal.SIGKILL, pass_fds=[listener.fileno()]):
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def serving(app):
    """The base URL of an ASGI app in a thread of the test."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
