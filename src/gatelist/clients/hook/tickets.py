"""What the hook tells a client's shell about one call: whose box it runs in.

The two are different processes, and only the hook knows the caller. So it leaves a ticket in the
state folder, which no agent can reach, and puts the ticket's id where the shell will find it.
"""

import json
import os
import re
import time
from _blake2 import blake2s
from contextlib import suppress
from typing import Any, NamedTuple

from gatelist.config.own_files import state_home
from gatelist.policy.errors import GatelistError

VERSION = 1
MARK = "# gatelist-ticket "
VARIABLE = "GATELIST_TICKET"
# They say where the policy's other parts are, and a client may keep them from its shell.
_SETTINGS = ("HOME", "GATELIST_STATE_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
_KEPT_SECONDS = 7 * 86_400
# How long a call that has not run is taken to be the one that comes without its id.
_RECENT_SECONDS = 600


class Ticket(NamedTuple):
    line: str
    conversation: str
    where: list[Any]  # Whereabouts, as JSON
    # Each agent that the caller may be, after those that delegated to it. With none, no box.
    callers: list[list[str]]
    approved: list[Any]
    insists: bool
    # Claude Code lets no hook change the output of a line that fails, so it must seem to succeed.
    hides_failure: bool
    settings: dict[str, str | None]


def ticket_folder() -> str:
    return os.path.join(state_home(), "shell-tickets")


def settings() -> dict[str, str | None]:
    return {name: os.environ.get(name) for name in _SETTINGS}


def leave(ticket: Ticket) -> str:
    """Gives its id."""
    id = _start_of(ticket.conversation) + os.urandom(12).hex()
    os.makedirs(os.path.dirname(ticket_folder()), 0o700, exist_ok=True)
    os.makedirs(ticket_folder(), 0o700, exist_ok=True)
    for entry in os.scandir(ticket_folder()) if id.endswith("0") else ():
        with suppress(FileNotFoundError):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry)
    with open(os.path.join(ticket_folder(), id), "x", encoding="ascii") as file:
        json.dump([VERSION, *ticket], file)
    return id


def redeem(id: str, place: str) -> Ticket:
    path = os.path.join(place, id)
    if not re.fullmatch("[0-9a-f]{40}", id) or not os.path.exists(path):
        raise GatelistError("its ticket is unknown, or has been used.")
    ticket = _read(path)
    with suppress(OSError):  # a client's own sandbox shows it read-only
        os.unlink(path)
    return ticket


def unredeemed(conversation: str, script: str) -> list[Ticket]:
    """Those that a script with no id may belong to, as when another hook has rewritten it."""
    words, found = set(re.findall(r"\w+", script)), []
    for entry in os.scandir(ticket_folder()) if os.path.isdir(ticket_folder()) else ():
        with suppress(FileNotFoundError):
            if entry.name.startswith(_start_of(conversation)):
                ticket = _read(entry.path)
                is_recent = entry.stat().st_mtime > time.time() - _RECENT_SECONDS
                if is_recent or words.issuperset(re.findall(r"\w+", ticket.line)):
                    found.append(ticket)
    return found


def _read(path: str) -> Ticket:
    with open(path, encoding="ascii") as file:
        version, *fields = json.load(file)
    if version != VERSION:
        raise GatelistError("its ticket was written by another version of gatelist.")
    return Ticket(*fields)


def _start_of(conversation: str) -> str:
    return blake2s(conversation.encode(errors="surrogatepass"), digest_size=8).hexdigest()
