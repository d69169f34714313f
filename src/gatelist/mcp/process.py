"""Starting a server's process. It imports little, so that this can come before the rest loads."""

import os
import signal
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gatelist.config.servers import ServerSpec
from gatelist.policy.errors import GatelistError

_LOCALE = ("LANG", "LC_ALL", "LC_CTYPE", "TZ")
_USER = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER")
_PROXIES = ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
# Behind a company's proxy, a program reaches nothing without the one that its runtime reads.
_CERTIFICATES = (
    "AWS_CA_BUNDLE", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", "CURL_CA_BUNDLE", "DENO_CERT",
    "DENO_TLS_CA_STORE", "GIT_SSL_CAINFO", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "HTTPLIB2_CA_CERTS",
    "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "NODE_USE_ENV_PROXY", "NODE_USE_SYSTEM_CA",
    "PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR", "SSL_CERT_FILE", "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
)  # fmt: skip
BASE_ENVIRONMENT = (*_USER, *_LOCALE, *_PROXIES, *map(str.lower, _PROXIES), *_CERTIFICATES)

# Reads a pipe that only we hold, and so ends the server's group even if we are killed outright.
_WATCHDOG = 'read _ || { kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"; }'


class Launched(NamedTuple):
    process: "subprocess.Popen[bytes]"
    watchdog: "subprocess.Popen[bytes]"


_ahead: dict[str, tuple[ServerSpec, Launched]] = {}


def find_command(command: str, search_path: str) -> str | None:
    """A bare name is looked up on the path, then among the scripts installed beside gatelist."""
    from shutil import which

    if found := which(command, path=search_path):
        return os.path.abspath(found)
    import sysconfig

    return which(command, path=sysconfig.get_path("scripts"))


def launch(spec: ServerSpec) -> Launched:
    """`spec` has its variables expanded. Raises GatelistError."""
    if spec.name in _ahead and _ahead[spec.name][0].same_as(spec):
        return _ahead.pop(spec.name)[1]
    process = _spawn(spec)
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, str(process.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.environ.get("PATH", os.defpath)},
        start_new_session=True,
    )
    return Launched(process, watchdog)


@contextmanager
def head_start(specs: Iterable[ServerSpec]) -> Iterator[None]:
    """Start these now, for `launch` to hand out. Those that nobody takes end with the block."""
    try:
        for spec in specs:
            if spec.transport == "stdio" and not spec.lazy:
                with suppress(GatelistError):  # it fails again when it is wanted, and is reported
                    expanded = spec.expand(os.environ)
                    _ahead[spec.name] = expanded, launch(expanded)
        yield
    finally:
        while _ahead:
            _, (_, (process, watchdog)) = _ahead.popitem()
            with process, watchdog, suppress(OSError):
                watchdog.kill()
                os.killpg(process.pid, signal.SIGKILL)  # it was never spoken to


def _spawn(spec: ServerSpec) -> "subprocess.Popen[bytes]":
    environment = {name: os.environ[name] for name in BASE_ENVIRONMENT if name in os.environ}
    environment.update(spec.env)
    program = find_command(spec.command, environment.get("PATH", os.defpath))
    if program is None:
        fault = "is not executable" if os.path.isfile(spec.command) else "was not found"
        raise GatelistError(
            f"server '{spec.name}' did not start: command '{spec.command}' {fault}."
        )
    try:
        with _starting(spec, [program, *spec.args], environment) as (argv, descriptors, variables):
            return subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                cwd=spec.cwd,
                env=variables,
                start_new_session=True,
                pass_fds=descriptors,
            )
    except (OSError, ValueError) as error:
        raise GatelistError(f"server '{spec.name}' did not start: {error}.") from error


@contextmanager
def _starting(
    spec: ServerSpec, argv: list[str], variables: dict[str, str]
) -> Iterator[tuple[list[str], list[int], dict[str, str] | None]]:
    if not spec.sandbox:
        yield argv, [], variables
        return
    if spec.owner is None:
        raise ValueError("it has sandbox: true, and no agent may use it")
    from gatelist.sandbox.entry import boxed_command

    project, policy = spec.owner.project, spec.owner.policy
    with boxed_command(project, policy, argv, variables, server_variables=spec.env) as boxed:
        yield boxed.argv, [boxed.descriptor], None
