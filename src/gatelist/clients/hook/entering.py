"""The shell's side of the sandbox: it takes the call's ticket, and runs the line in that box.

Its arguments are one of these:

    SCRIPT              from Claude Code, whose shell prefix it is
    --as-shell -c LINE  from opencode, whose shell it is
    --ticket FOLDER ID  from the lead-in to a line of Codex or Gemini CLI
    --stub              prints the path of a program that opencode can take for its shell
"""

import os
import re
import shlex
import signal
import sys
from _blake2 import blake2s
from collections.abc import Sequence
from copy import copy

from gatelist import saving
from gatelist.clients.hook import tickets
from gatelist.clients.hook.tickets import Ticket, ticket_folder
from gatelist.clients.names import SEAM_FLAG
from gatelist.config.own_files import state_home

_NOT_STARTED = 125


def enter(words: Sequence[str]) -> int:
    try:
        match words:
            case ["--stub"]:
                print(_stub())
                return 0
            case ["--ticket", folder, id]:
                ticket = tickets.redeem(id, folder)
                _run([ticket], ["-c", ticket.line])
            case [script] if found := re.search(rf"{tickets.MARK}(\w+)", script):
                _run([tickets.redeem(found[1], ticket_folder())], ["-c", script])
            case [script] if "CLAUDE_CODE_SESSION_ID" in os.environ:
                conversation = os.environ["CLAUDE_CODE_SESSION_ID"]
                _run(tickets.unredeemed(conversation, script), ["-c", script])
            case ["--as-shell", *arguments]:
                id = os.environ.pop(tickets.VARIABLE, "")
                _run([tickets.redeem(id, ticket_folder())] if id else [], arguments)
        reason = "it is started by a coding agent that `gatelist install` has wired."
    except Exception as error:  # noqa: BLE001
        reason = str(error)
    print(f"gatelist's sandbox: The command did not run: {reason}", file=sys.stderr)
    return _NOT_STARTED


def _run(found: Sequence[Ticket], arguments: Sequence[str]) -> None:
    """With no ticket, the line is a person's own, or its agent has no box."""
    shell = os.environ.get("SHELL", "")
    argv = [shell if os.path.basename(shell) in ("bash", "zsh") else "bash", *arguments]
    if any(each.hides_failure for each in found):
        argv = ["/bin/sh", "-c", '"$@" || echo "Exit code $?"', "sh", *argv]
    if not (found := [each for each in found if each.callers]):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execvp(argv[0], argv)
    from gatelist.clients.hook.parsed import load_project
    from gatelist.clients.hook.whereabouts import Whereabouts
    from gatelist.policy.box import Approved
    from gatelist.sandbox.entry import run_boxed

    variables, ticket = dict(os.environ), found[0]
    for name, value in ticket.settings.items():
        os.environ.pop(name, None)
        os.environ.update({} if value is None else {name: value})
    project = load_project(Whereabouts.from_json(ticket.where))
    policies = [
        project.policy(chain[-1], None, chain[:-1]) for each in found for chain in each.callers
    ]
    # Where the caller is not certain, the box is no looser than any of theirs.
    policy = copy(policies[0])
    policy.layers = tuple(dict.fromkeys(layer for each in policies[::-1] for layer in each.layers))
    approved = Approved(*map(tuple, ticket.approved)) if len(found) == 1 else Approved()
    insists = any(each.insists for each in found)
    run_boxed(
        project,
        policy,
        argv,
        conversation=ticket.conversation,
        approved=approved,
        insists=insists,
        variables=variables,
    )


def _stub() -> str:
    """It is named so that opencode takes it for bash."""
    command = shlex.join([sys.executable, SEAM_FLAG, "--as-shell"])
    folder = state_home() / "shells" / blake2s(os.fsencode(command), digest_size=8).hexdigest()
    os.makedirs(state_home(), 0o700, exist_ok=True)
    os.makedirs(folder, exist_ok=True)
    if not os.access(path := folder / "bash", os.X_OK):
        saving.save(path, os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
        path.chmod(0o700)
    return os.fspath(path)
