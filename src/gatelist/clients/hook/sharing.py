"""One answer for a call that meets several of our hooks, such as the user's and the project's.

A client runs them side by side or in turn, and none knows of the others. So each locks a file
that is named after the call. The first judges and leaves its reply there, and the rest repeat it.
"""

import fcntl
import json
import os
import time
from _blake2 import blake2s
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from gatelist.clients.hook.event import Event, HookReply
from gatelist.clients.hook.judge import Calls
from gatelist.policy.decision import Verdict
from gatelist.project import Project

VERSION = 1
# How long after the first hook's reply another may start.
FRESH_SECONDS = 60
_KEPT_SECONDS = 600


def shared_reply(
    project: Project,
    event: Event,
    calls: Calls,
    hook: str,
    judge: Callable[[], HookReply],
    before_waiting: Callable[[], object],
) -> HookReply:
    """`hook` is who asks. Hooks with other policies or agents each judge for themselves."""
    # Gemini CLI has no id for a call, but gives all its hooks one time.
    if not (event.text("tool_use_id") or event.text("timestamp")):
        return judge()
    policies = sorted(
        {str(each.parts[0].path) for each in (project.config, *project.config.further)}
    )
    callers = [(guard.caller, [each.refusal for each in requests]) for guard, requests in calls]
    question = json.dumps(
        [event.fields, str(project.root), policies, callers], sort_keys=True, default=str
    )
    try:
        file = _opened(project.state_dir, blake2s(question.encode()).hexdigest())
    except OSError:
        return judge()
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            before_waiting()
            fcntl.flock(file, fcntl.LOCK_EX)
        reply, hooks = _left_for(hook, file) or (judge(), [])
        note = {"v": VERSION, "reply": reply, "hooks": [*hooks, hook], "time": time.time()}
        with suppress(OSError):
            file.truncate(0)
            file.write(json.dumps(note).encode())
        return reply


def _left_for(hook: str, file: BinaryIO) -> tuple[HookReply, list[str]] | None:
    """A hook that meets the same id again has met another call, since a model may choose ids."""
    with suppress(ValueError, LookupError, TypeError):
        file.seek(0)
        note = json.loads(file.read())
        verdict, message, changed = note["reply"]
        is_fresh = 0 <= time.time() - note["time"] < FRESH_SECONDS
        if note["v"] == VERSION and is_fresh and hook not in note["hooks"]:
            return HookReply(Verdict(verdict), str(message), changed), list(note["hooks"])
    return None


def _opened(state_dir: Path, name: str) -> BinaryIO:
    folder = os.path.join(state_dir, "client-calls")
    os.makedirs(state_dir, 0o700, exist_ok=True)
    os.makedirs(folder, 0o700, exist_ok=True)
    if name.startswith("0"):  # one call in sixteen tidies up
        oldest = time.time() - _KEPT_SECONDS
        for entry in os.scandir(folder):
            with suppress(FileNotFoundError):
                if entry.stat().st_mtime < oldest:
                    os.unlink(entry)
    return open(os.path.join(folder, name), "a+b", buffering=0)
