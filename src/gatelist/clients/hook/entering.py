"""The shell's side of the sandbox: it takes the call's ticket, and runs the line in that box.

Its arguments are one of these:

    SCRIPT              from Claude Code, whose shell prefix it is
    -c LINE             from opencode, whose shell it is
    --ticket FOLDER ID  from the lead-in to a line of Codex or Gemini CLI
"""

import os
import re
import signal
import sys
from collections.abc import Sequence
from copy import copy

from gatelist.clients.hook import tickets
from gatelist.clients.hook.tickets import Ticket, ticket_folder

_NOT_STARTED = 125
# Before the name of a variable that `gatelist-shell` has kept from this interpreter.
_KEPT = "GATELIST_KEPT_"


def enter(words: Sequence[str]) -> int:
    for name in [name for name in os.environ if name.startswith(_KEPT)]:
        os.environ[name.removeprefix(_KEPT)] = os.environ.pop(name)
    try:
        match words:
            case ["--ticket", folder, id]:
                ticket = tickets.redeem(id, folder)
                _run([ticket], ["-c", ticket.line])
            case [script] if found := re.search(rf"{tickets.MARK}(\w+)", script):
                _run([tickets.redeem(found[1], ticket_folder())], ["-c", script])
            case [script] if script[:1] != "-" and "CLAUDE_CODE_SESSION_ID" in os.environ:
                conversation = os.environ["CLAUDE_CODE_SESSION_ID"]
                _run(tickets.unredeemed(conversation, script), ["-c", script])
            case [*arguments] if all(first[:1] == "-" for first in arguments[:1]):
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
