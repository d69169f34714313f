"""The hook's side of the sandbox: it sends each shell call into its caller's box.

A command is never wrapped, because the client's own rules would then stop matching it.
"""

import shlex
import sys
from collections.abc import Sequence

from gatelist.clients.hook import tickets
from gatelist.clients.hook.event import SKILL_SHELL, Event, Json
from gatelist.clients.hook.judge import Calls
from gatelist.clients.hook.shell import KEY, is_typed_input, line_argument
from gatelist.clients.hook.whereabouts import Whereabouts
from gatelist.clients.names import LEAD_IN
from gatelist.guard.boxing import is_to_be_boxed
from gatelist.policy.box import Approved
from gatelist.policy.decision import Decision


def boxed_input(
    event: Event, calls: Calls, decisions: Sequence[Decision], where: Whereabouts
) -> Json | None:
    """The arguments with which the call is to run, if they differ."""
    lines = [(guard, each) for guard, requests in calls for each in requests if each.key == KEY]
    if not lines or is_typed_input(event):  # The process that takes it has its box.
        return None
    line = str((lines[0][1].arguments or {})["command"])
    is_boxed = any(is_to_be_boxed(guard.policy, line) for guard, _ in lines)
    hides_failure = event.client == "claude" and any(guard.policy.redacting for guard, _ in lines)
    if not (is_boxed or hides_failure):
        return None
    callers = {(*guard.caller.via, guard.caller.agent): None for guard, _ in lines if is_boxed}
    id = tickets.leave(
        tickets.Ticket(
            line,
            event.conversation,
            where.to_json(),
            list(map(list, callers)),
            list(Approved.by(decisions)),
            any(guard.needs_a_box(request) for guard, request in lines),
            hides_failure,
            tickets.settings(),
        )
    )
    if event.name == SKILL_SHELL:  # Its line cannot be changed, so the shell looks for its ticket.
        return None
    if event.client == "opencode":
        return {tickets.VARIABLE: id}
    start = f"{tickets.MARK}{id}\n"
    if event.client != "claude":
        # If these words cannot run, the shell ends.
        words = [*LEAD_IN, sys.executable, "-EPm", "gatelist", "--shell"]
        words += ["--ticket", tickets.ticket_folder(), id]
        start = f"{shlex.join(words)}; "
    return {**event.arguments, line_argument(event): start + line}
