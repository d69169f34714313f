"""Gives the client an answer, whatever becomes of the hook's work.

Three of the clients run the call when their hook crashes or stalls. So the work is done in a child
process, and this one, which imports next to nothing, only waits for it.
"""

import os
import select
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

DENY = 2
# Under 60 s, the shortest time that a client gives a hook by default.
DEFAULT_TIMEOUT = 50.0
# For reading the input and deciding. Only a person or a profile's hook may take longer.
DECIDING_TIMEOUT = 10.0
# For the audit row of a call whose judging stalled or crashed.
LOGGING_TIMEOUT = 2.0

# What the child sends: any number of WAITING, then ALLOWED or DENIED, a text, and END.
_WAITING, _ALLOWED, _DENIED, _END = b".", b"+", b"-", b"\0"
_SIGKILL = 9


def supervise(client: str, options: "Mapping[str, str | None]") -> int:
    try:
        timeout = _seconds(options.get("timeout"))
        reply = _from_child(lambda send: _work(client, options, timeout, send), timeout)
        if reply.startswith(_ALLOWED):
            if reply[1:]:
                os.write(1, reply[1:])
            return 0
        message = reply[1:]
    except (TimeoutError, ChildProcessError) as error:
        message = _failure(error)
        _log_apart(client, options, message)
    except BaseException as error:  # noqa: BLE001
        message = _failure(error)
    try:
        os.write(2, b"gatelist: " + message + b"\n")
        if client == "claude" and "CLAUDE_PROJECT_DIR" in os.environ:
            # Given only stderr, Claude Code puts the hook's whole command before the reason.
            os.write(1, b'{"decision": "block", "reason": "gatelist: %s"}\n' % _in_json(message))
    except OSError:
        pass
    return DENY


def _log_apart(client: str, options: "Mapping[str, str | None]", message: bytes) -> None:
    """In a new process, because what stopped the first may stop this too."""

    def log(_: object) -> bytes:
        from gatelist.clients.hook.worker import Worker

        Worker(client, options).log_failure(message.decode())
        return _DENIED

    try:  # noqa: SIM105
        _from_child(log, LOGGING_TIMEOUT)
    except BaseException:  # noqa: BLE001
        pass


def _seconds(text: str | None) -> float:
    try:
        if 0 < (seconds := DEFAULT_TIMEOUT if text is None else float(text)) < 86_400:
            return seconds
    except ValueError:
        pass
    raise ValueError(f"--timeout is '{text}', not a number of seconds")


def _failure(error: BaseException) -> bytes:
    cause = str(error) or type(error).__name__
    return _encoded(f"the call is denied, because it could not be checked: {cause}")


def _encoded(text: str) -> bytes:
    return text[:4000].replace("\0", "").encode(errors="backslashreplace")


def _in_json(text: bytes) -> bytes:
    """The json module would cost this process more than all its other imports."""
    return b"".join(b"\\u%04x" % c if c < 32 or c in b'"\\' else b"%c" % c for c in text)


def _from_child(work: "Callable[[Callable[[bytes], object]], bytes]", timeout: float) -> bytes:
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            # A warning must not reach the client, which reads both streams.
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            os.write(writer, work(lambda note: os.write(writer, note)) + _END)
        except BaseException as error:  # noqa: BLE001
            os.write(writer, _DENIED + _failure(error) + _END)
        finally:
            os._exit(0)
    os.close(writer)
    try:
        return _await_reply(reader, timeout)
    finally:
        os.close(reader)
        os.kill(child, _SIGKILL)
        # A process that is stuck in the kernel would hold up a plain wait.
        patience = time.monotonic() + 0.5
        while not os.waitpid(child, os.WNOHANG)[0] and time.monotonic() < patience:
            time.sleep(0.0002)


def _await_reply(reader: int, timeout: float) -> bytes:
    start, received = time.monotonic(), b""
    while not received.endswith(_END):
        limit = timeout if received.startswith(_WAITING) else min(timeout, DECIDING_TIMEOUT)
        if not select.select([reader], [], [], max(0, start + limit - time.monotonic()))[0]:
            raise TimeoutError(f"the input or the decision took more than {limit:g} s")
        if not (more := os.read(reader, 65_536)):
            raise ChildProcessError("the process that judges it crashed")
        received += more
    return received.lstrip(_WAITING)[:-1]


def _work(
    client: str,
    options: "Mapping[str, str | None]",
    timeout: float,
    send: "Callable[[bytes], object]",
) -> bytes:
    import gc

    # The process ends in a moment, so collecting would only slow its imports.
    gc.disable()

    from gatelist.clients.hook.worker import Worker

    worker = Worker(client, options)
    try:
        reply = worker.answer(timeout, lambda: send(_WAITING))
    except Exception as error:  # noqa: BLE001
        worker.log_failure(_failure(error).decode())
        return _DENIED + _failure(error)
    if reply.verdict == "deny":
        return _DENIED + _encoded(reply.message)
    return _ALLOWED + worker.output_of(reply).encode()
