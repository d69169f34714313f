"""Real programs that tests run on loopback, where the machine has them."""

import os
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
import textwrap
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest


def need(program):
    """The program's path. Without it the test is skipped, except in CI."""
    path = shutil.which(program)
    if path is None:
        cannot_run(f"{program} is not on PATH; `source .ci/services` installs it")
    return Path(path)


def cannot_run(reason):
    if os.environ.get("GATELIST_TEST_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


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
    def __init__(self, port, start):
        self.port = port
        self._server = f"postgresql://gatelist@127.0.0.1:{port}"
        self._start = start
        self._running = ExitStack()

    def start(self):
        self._process = self._running.enter_context(self._start())
        eventually(self.is_up)

    def stop(self):
        self._running.close()

    @contextmanager
    def frozen(self):
        """Its sockets stay open, and nothing answers on them."""
        listing = [need("ps"), "-A", "-o", "pid=,ppid="]
        self._process.send_signal(signal.SIGSTOP)
        pairs = [map(int, line.split()) for line in subprocess.check_output(listing).splitlines()]
        backends = [pid for pid, parent in pairs if parent == self._process.pid]
        try:
            for pid in backends:
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            for pid in (*backends, self._process.pid):
                os.kill(pid, signal.SIGCONT)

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
    def outage(self, url):
        """One database drops its connections, and takes no new ones."""
        import psycopg

        name = url.rpartition("/")[2]
        with psycopg.connect(f"{self._server}/postgres", autocommit=True) as connection:
            connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            drop = (
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = %s"
            )
            connection.execute(drop, [name])
            yield
            connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


@contextmanager
def postgres_server():
    pytest.importorskip("psycopg")
    programs = need("initdb").resolve().parent
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            if not all(parent.stat().st_mode & stat.S_IXOTH for parent in programs.parents):
                cannot_run(f"the user nobody cannot reach {programs}")
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        initdb = [programs / "initdb", "-D", "data", "-U", "gatelist", "-A", "trust", "--no-sync"]
        subprocess.run([*initdb, "--no-locale", "-E", "UTF8"], check=True, **options)
        port = free_port()
        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port]
        server = Postgres(port, lambda: running([*command, "-k", ""], signal.SIGINT, **options))
        try:
            server.start()
            yield server
        finally:
            server.stop()


@contextmanager
def pgbouncer(server):
    """Gives its port. It pools by transaction, which keeps the least of a session."""
    port = free_port()
    settings = f"""
        [databases]
        * = host=127.0.0.1 port={server.port} user=gatelist
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = {port}
        unix_socket_dir =
        auth_type = any
        pool_mode = transaction
        server_round_robin = 1
    """
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as file:
        os.chmod(file.name, 0o644)
        print(textwrap.dedent(settings), file=file, flush=True)
        as_user = ["--user", "nobody"] if os.geteuid() == 0 else []
        with running([need("pgbouncer"), "--quiet", *as_user, file.name]):
            eventually(lambda: is_listening(port))
            yield port
