"""Real programs that tests run on loopback, where the machine has them."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest


def need(program):
    """The program's path. Without it the test is skipped, except in CI."""
    if path := shutil.which(program):
        return Path(path)
    reason = f"{program} is not on PATH; `source .ci/services` installs it"
    if os.environ.get("CI") == "true" and os.environ.get("SERVICES_INSTALLED"):
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(probe, seconds=60):
    """The first true value of something that another process changes."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@contextmanager
def running(command, stop=signal.SIGTERM, **options):
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)
            try:
                process.wait(30)
            finally:
                process.kill()


class Postgres:
    def __init__(self, port):
        self._server = f"postgresql://gatelist@127.0.0.1:{port}"

    def is_up(self):
        import psycopg

        try:
            psycopg.connect(f"{self._server}/postgres").close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self._server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._server}/{name}"


@contextmanager
def postgres_server():
    pytest.importorskip("psycopg")
    programs = need("initdb").resolve().parent
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
            programs = _readable_by_all(programs, Path(folder))
        initdb = [programs / "initdb", "-D", "data", "-U", "gatelist", "-A", "trust", "--no-sync"]
        subprocess.run([*initdb, "--no-locale", "-E", "UTF8"], check=True, **options)
        port = free_port()
        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port]
        with running([*command, "-k", ""], signal.SIGINT, **options):
            server = Postgres(port)
            eventually(server.is_up)
            yield server


def _readable_by_all(programs, folder):
    """The programs themselves, or a copy where the checkout is closed to other users."""
    if all(parent.stat().st_mode & 0o001 for parent in programs.parents):
        return programs
    for part in ("bin", "lib", "share"):
        shutil.copytree(programs.parent / part, folder / "programs" / part, symlinks=True)
    return folder / "programs" / "bin"
