"""A client's shell call as one line, and the folder that it runs in."""

import os
import re
from collections.abc import Sequence

from gatelist.clients.hook.event import BadEvent, Event, Json, text_in, texts_in
from gatelist.clients.names import our_name
from gatelist.policy.request import Request

KEY = "tools:bash"

_FOLDER_ARGUMENTS = {
    "codex": ("workdir", "working_directory"),
    "gemini": ("dir_path", "directory"),
    "opencode": ("workdir",),
}
_PLAIN_SHELLS = {folder + name for folder in ("", "/bin/") for name in ("bash", "sh", "zsh")}
_MAY_OPEN_A_SHELL = r"(?<![\w.])((r?ba|da|a|z|m?k|fi|t?c)?sh|su|sudo|doas|source)\b|[\\\"']|/dev/"
_MOVES = r"\b(?:cd|pushd)\s|\s(?:-C|--chdir|--directory|--cwd|--prefix)\b"


def shell_requests(event: Event) -> list[Request]:
    arguments = dict(event.arguments)
    if event.tool == "Monitor" and "ws" in arguments:
        socket = Request("tools:web_fetch", _socket(arguments.pop("ws")), event.cwd)
        return [socket, *([Request(KEY, arguments, event.cwd)] if "command" in arguments else [])]
    cwd, *others = _folders(event)
    for name in _FOLDER_ARGUMENTS.get(event.client, ()):
        arguments.pop(name, None)
    if (name := line_argument(event)) != "command":
        arguments["command"] = arguments.pop(name)
    line = arguments["command"] = _line(arguments)
    requests = [Request(KEY, arguments, cwd)]
    requests += [Request(KEY, arguments, other, implied=True) for other in others]
    if event.client == "codex":
        requests += _codex_extras(event, line, cwd)
    return requests


def line_argument(event: Event) -> str:
    return "cmd" if "cmd" in event.arguments and "command" not in event.arguments else "command"


def shell_folders(event: Event) -> Sequence[str | None]:
    """Where a shell call runs, and where its line moves to. Any other event has none."""
    if our_name(event.client, event.text("tool_name")) != "bash":
        return ()
    starts = _folders(event)
    line = " ".join(each for name in ("command", "cmd") for each in texts_in(event.arguments, name))
    if not re.search(_MOVES, line):
        return starts
    from gatelist.inventory.disk import Disk
    from gatelist.policy.shell import read_line

    first, *others = (os.path.abspath(each or ".") for each in starts)
    commands = read_line(
        _line({"command": line, **event.arguments}), first, Disk(), others
    ).commands
    moving = (each for each in commands if re.search(_MOVES, each.written))
    return [*starts, *(path for each in moving for path in each.reads if os.path.isdir(path))]


def is_typed_input(event: Event) -> bool:
    return (event.client, event.text("tool_name")) == ("codex", "write_stdin")


def typed_input_request(event: Event) -> Request:
    """What is written to a running process may be read by a shell."""
    typed = text_in(event.arguments, "chars")
    if not typed.strip("\x03\x04"):
        return Request("tools:write_stdin", event.arguments, event.cwd, bookkeeping=True)
    line = typed.replace("\r", "\n")
    if re.search(r"[\x00-\x09\x0b-\x1f\x7f]", line):
        # Keys that complete, erase or recall text can make any line of it.
        line = f"$edited_line\n{line}"
    elif not line.endswith("\n") or line.endswith("\\\n"):
        line += "$rest_of_the_line"
    return Request(KEY, {**event.arguments, "command": line}, event.cwd)


def _folders(event: Event) -> Sequence[str | None]:
    """Where the line runs, in each way that the client may read its argument for that."""
    given = [text_in(event.arguments, name) for name in _FOLDER_ARGUMENTS.get(event.client, ())]
    if not any(given):
        return [event.cwd]
    from gatelist.clients.hook.paths import spellings

    readings = (each for folder in given for each in spellings(folder, event.client))
    return [os.path.join(event.cwd or "", each) for each in readings]


def _socket(value: object) -> Json:
    return value if isinstance(value, dict) else {"url": value}


def _line(arguments: Json) -> str:
    if isinstance(command := arguments.get("command"), str):
        return command
    if not (argv := texts_in(arguments, "command")):
        raise BadEvent("'command' is missing")
    # The client's own wrapping is not the agent's command, and no allow rule would name it.
    if len(argv) == 3 and argv[0] in _PLAIN_SHELLS and argv[1] in ("-c", "-lc"):
        return argv[2]
    from shlex import join

    return join(argv)


def _codex_extras(event: Event, line: str, cwd: str | None) -> list[Request]:
    """Codex has `apply_patch` as a command too, and shows no hook what is typed into a process."""
    requests: list[Request] = []
    if "*** Begin Patch" in line and re.search(r"apply_?patch(?![\w.])", line):
        from gatelist.clients.hook.patch import patch_requests

        for folder in dict.fromkeys((cwd, *shell_folders(event))):
            requests += [each._replace(implied=True) for each in patch_requests(line, folder)]
    if re.search(_MAY_OPEN_A_SHELL, line) and (fed := _with_open_input(line, cwd)):
        requests.append(Request(KEY, {"command": fed}, cwd, implied=True))
    return requests


def _with_open_input(line: str, cwd: str | None) -> str | None:
    """The line as it is with unknown text on its stdin, if a shell in it would run that text."""
    from gatelist.inventory.disk import Disk
    from gatelist.policy.shell import read_line

    fed = f": | {{ {line}\n}}"
    doubts = [
        read_line(each, os.path.abspath(cwd or "."), Disk()).unreadable for each in (line, fed)
    ]
    return fed if doubts[1] and not doubts[0] else None
