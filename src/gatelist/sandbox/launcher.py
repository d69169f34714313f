"""Runs one command in a box, as its parent. It takes over the process that calls it."""

import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn, Protocol

from gatelist.sandbox.attendant import Attendant
from gatelist.sandbox.kit import Kit
from gatelist.sandbox.layout import Layout, SandboxError

# As `env` and `docker run` have them.
NOT_STARTED, NOT_EXECUTABLE, NOT_FOUND = 125, 126, 127
BACK_ENDS = ("bubblewrap", "srt")
_FROM_A_TERMINAL = (signal.SIGINT, signal.SIGQUIT, signal.SIGWINCH)
_PASSED_ON = {*_FROM_A_TERMINAL, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
_SENT_BY_THE_KERNEL = 0x80


class BackEnd(Protocol):
    name: str
    is_begun: bool  # some part of a box has started, so the machine can have one

    def missing(self, private: str) -> str | None: ...

    def gaps(self, layout: Layout) -> Iterator[str]: ...

    def can_share_terminal(self) -> bool: ...

    def build(self, layout: Layout, kit: Kit, conversation: str, *, keeps_jobs: bool) -> None: ...

    def enter(
        self, argv: Sequence[str], variables: Mapping[str, str], cwd: str, *, on_terminal: bool
    ) -> tuple[Sequence[str], Mapping[str, str]]: ...

    def end(self) -> list[str]: ...


class Launch(NamedTuple):
    argv: Sequence[str]
    variables: Mapping[str, str]
    conversation: str = ""
    optional: bool = False  # `auto`: where the machine has no back end, warn and go on
    is_server: bool = False  # its children end with it, and its errors are not explained
    mutes_jobs: bool = False
    back_end: str = ""


def back_end_for(writable: Sequence[str], name: str = "") -> BackEnd:
    if (name or ("bubblewrap" if sys.platform == "linux" else "srt")) == "bubblewrap":
        from gatelist.sandbox.bubblewrap import Bubblewrap

        return Bubblewrap(writable)
    from gatelist.sandbox.srt import Srt

    return Srt(writable)


def launch(layout: Layout, order: Launch) -> NoReturn:
    """Ends this process as the command ends. The process must have one thread."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, {*_PASSED_ON, signal.SIGCHLD})
    cwd, back_end, kit = os.getcwd(), back_end_for(layout.writable, order.back_end), Kit(layout)
    attendant = Attendant(
        kit.requests, kit.on_request, listens=not order.is_server, mutes_jobs=order.mutes_jobs
    )
    os.close(kit.requests)
    try:
        back_end.build(layout, kit, order.conversation, keeps_jobs=not order.is_server)
    except (SandboxError, OSError) as error:
        kit.remove()
        attendant.finish()
        back_end.end()
        _without_a_box(order, error, back_end, layout.private, cwd, unblocked)
    on_terminal = any(map(os.isatty, range(3))) and back_end.can_share_terminal()
    if not (child := os.fork()):
        try:
            if not on_terminal:
                # Or it could signal the caller's whole process group.
                os.setsid()
            argv, variables = back_end.enter(
                order.argv, order.variables, cwd, on_terminal=on_terminal
            )
            for standard, inlet in attendant.redirected.items():
                os.dup2(inlet, standard)
            _become(argv, variables, unblocked)
        except BaseException as error:  # noqa: BLE001
            _leave(NOT_STARTED, f"The command did not run: {error}")
    attendant.watch(child if on_terminal else -child)
    status = _wait(child, on_terminal)
    printed = attendant.finish()
    kit.remove()
    refused = back_end.end()
    if not order.is_server:
        _tell([*refused, *_causes(layout, order, printed, cwd, failed=status != 0)])
    _end_as(status)


def _without_a_box(
    order: Launch, error: Exception, back_end: BackEnd, private: str, cwd: str, unblocked: set[int]
) -> NoReturn:
    missing = None if back_end.is_begun else back_end.missing(private)
    if not missing:
        _leave(NOT_STARTED, f"The command did not run: {error}")
    os.chdir(cwd)
    signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
    launch_without_a_box(order, missing)


def launch_without_a_box(order: Launch, missing: str) -> NoReturn:
    """Where the machine can have none. Only `auto` goes on."""
    if not order.optional:
        _leave(NOT_STARTED, f"The command did not run: {missing}")
    _tell([f"This command runs with NO sandbox, as sandbox.mode is auto and {missing}"])
    _become(order.argv, order.variables, set())


def _become(argv: Sequence[str], variables: Mapping[str, str], unblocked: set[int]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
    try:
        os.execvpe(argv[0], [*argv], dict(variables))
    except OSError as error:
        os.write(2, os.fsencode(f"gatelist: {argv[0]}: {error.strerror}\n"))
        os._exit(NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE)


def _wait(child: int, on_terminal: bool) -> int:
    awaited = {*_PASSED_ON, signal.SIGCHLD}
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if sys.platform == "linux":
            told = signal.sigwaitinfo(awaited)
            number, typed = told.si_signo, told.si_code == _SENT_BY_THE_KERNEL
        else:
            number, typed = signal.sigwait(awaited), True
        # A terminal sends its signals to the whole group, so the command has had this one.
        if number == signal.SIGCHLD or (on_terminal and typed and number in _FROM_A_TERMINAL):
            continue
        try:
            os.kill(child if on_terminal else -child, number)
        except ProcessLookupError:
            os.kill(child, number)  # It has no group of its own yet.
    return os.waitstatus_to_exitcode(ended[1])


def _causes(
    layout: Layout, order: Launch, printed: str | None, cwd: str, *, failed: bool
) -> list[str]:
    if not printed and not (printed is None and failed):
        return []
    from gatelist.sandbox.causes import causes, likely_causes

    if printed is None:
        return likely_causes(layout, order.argv, cwd)
    return causes(layout, printed, cwd, os.environ, failed=failed)


def _tell(lines: Sequence[str]) -> None:
    for line in lines:
        shown = "".join(each if each.isprintable() else "?" for each in line)
        with suppress(OSError):
            os.write(2, f"gatelist's sandbox: {shown}\n".encode())


def _leave(status: int, message: str) -> NoReturn:
    _tell([message])
    os._exit(status)


def _end_as(status: int) -> NoReturn:
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)


def main() -> NoReturn:
    """The child that `entry.boxed_command` describes."""
    import json

    with open(int(sys.argv[2]), "rb") as file:
        layout, order = json.load(file)
    launch(Layout.from_json(layout), Launch(*order))
