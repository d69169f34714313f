"""Judge one call of a coding agent, given as JSON on stdin. `gatelist install` sets this up.

An allowed call prints nothing. A denied one, and any failure, is exit 2 with the reason on stderr.
"""

# Three of the clients run the call when their hook crashes or stalls. So the work is done in a
# child process, and this one, which imports next to nothing, only waits for its answer.

import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Callable, Mapping, Sequence

    from gatelist.clients.hook.event import Event
    from gatelist.clients.hook.judge import Reply

DENY = 2
# Under 60 s, the shortest time that a client gives a hook by default.
DEFAULT_TIMEOUT = 50.0
# For reading the input and deciding. Only a person or a profile's hook may take longer.
DECIDING_TIMEOUT = 10.0
# For the audit row of a call whose judging stalled or crashed.
LOGGING_TIMEOUT = 2.0
MAX_INPUT_BYTES = 32 * 2**20

_CLIENTS = ("claude", "codex", "gemini", "opencode")
_FLAGS = {
    "-c": "config",
    "--config": "config",
    "--agent": "agent",
    "--default-agent": "default_agent",
    "--timeout": "timeout",
}
# What the child sends: any number of WAITING, then ALLOWED or DENIED, a text, and END.
_WAITING, _ALLOWED, _DENIED, _END = b".", b"+", b"-", b"\0"
_SIGKILL = 9


def configure(parser: "ArgumentParser") -> None:
    parser.add_argument("client", choices=_CLIENTS)
    parser.add_argument("--agent", help="the agent, whatever the client or GATELIST_AGENT says")
    parser.add_argument(
        "--default-agent", metavar="AGENT", help="takes the place of the policy's default_agent"
    )
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        help=f"deny after this long; keep it under the client's own (default {DEFAULT_TIMEOUT:g})",
    )


def run(args: "Namespace") -> int:
    return _supervise(args.client, {name: getattr(args, name) for name in _FLAGS.values()})


def run_hook(argv: "Sequence[str]") -> int:
    """`gatelist hook ARGV`. The usual forms are read without argparse, which is slow to import."""
    flags, values = argv[1::2], argv[2::2]
    is_usual = all(flag in _FLAGS for flag in flags) and not any(v.startswith("-") for v in values)
    if len(argv) % 2 and argv[0] in _CLIENTS and is_usual:
        return _supervise(argv[0], {_FLAGS[f]: v for f, v in zip(flags, values, strict=True)})
    from gatelist.cli.dispatch import command_parser

    return run(command_parser("hook").parse_args(argv))


def _supervise(client: str, options: "Mapping[str, str | None]") -> int:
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
        _log_apart(options, message)
    except BaseException as error:  # noqa: BLE001
        message = _failure(error)
    try:  # noqa: SIM105
        os.write(2, b"gatelist: " + message + b"\n")
    except OSError:
        pass
    return DENY


def _log_apart(options: "Mapping[str, str | None]", message: bytes) -> None:
    """In a new process, because what stopped the first may stop this too."""
    try:  # noqa: SIM105
        _from_child(lambda _: _logged(options, None, message), LOGGING_TIMEOUT)
    except BaseException:  # noqa: BLE001
        pass


def _logged(options: "Mapping[str, str | None]", event: "Event | None", message: bytes) -> bytes:
    from contextlib import suppress

    # There may be no project to log to. The call is denied all the same.
    with suppress(Exception):
        from gatelist.clients.hook.failures import log_failure
        from gatelist.config.loader import find_policy_file

        file = find_policy_file(options.get("config"))
        log_failure(file, _chosen_agent(options), event, message.decode())
    return _DENIED + message


def _chosen_agent(options: "Mapping[str, str | None]") -> str | None:
    return options.get("agent") or os.environ.get("GATELIST_AGENT") or None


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

    from gatelist.clients.hook.event import Event
    from gatelist.clients.hook.identity import Choice
    from gatelist.clients.hook.judge import judge
    from gatelist.clients.hook.parsed import load_project
    from gatelist.config.loader import find_policy_file
    from gatelist.state.asks import Deadline

    # Waiting ends a little early, so that it can be logged and explained.
    deadline = Deadline(timeout - min(2, timeout / 4))
    event = None
    try:
        event = Event(client, _read_input())
        if "" in (options.get("agent"), options.get("default_agent"), options.get("config")):
            raise ValueError("one of the hook's options is empty")
        project = load_project(find_policy_file(options.get("config")))
        choice = Choice(_chosen_agent(options), options.get("default_agent"))
        return _reply(judge(project, event, choice, deadline, lambda: send(_WAITING)))
    except Exception as error:  # noqa: BLE001
        return _logged(options, event, _failure(error))


def _read_input() -> object:
    import json

    data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise ValueError(f"the input is larger than {MAX_INPUT_BYTES >> 20} MiB")
    try:
        return json.loads(data)
    except ValueError as error:
        raise ValueError(f"the input is not JSON ({error})") from None


def _reply(answer: "Reply") -> bytes:
    import json

    if answer.verdict == "allow":
        return _ALLOWED
    if answer.verdict == "deny":
        return _DENIED + _encoded(answer.message)
    output = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "ask",
        "permissionDecisionReason": f"gatelist: {answer.message[:2000]}",
    }
    return _ALLOWED + json.dumps({"hookSpecificOutput": output}).encode() + b"\n"
