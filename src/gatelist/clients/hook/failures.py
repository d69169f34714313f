"""The audit row for a call that was denied before the policy could judge it."""

from contextlib import suppress
from pathlib import Path

from gatelist.clients.hook.event import BadEvent, Event
from gatelist.clients.names import DELEGATE, SKILL, our_name
from gatelist.config.binding import primary_file
from gatelist.config.own_files import state_dir
from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.request import Caller, Request
from gatelist.state.audit import open_log
from gatelist.state.audit.rows import RowEncoder

UNKNOWN = "(unknown)"


def log_failure(policy_file: Path, agent: str | None, event: Event | None, reason: str) -> None:
    """The policy is not loaded, as it may be what failed."""
    tool = UNKNOWN
    with suppress(BadEvent):
        if event:
            agent = agent or event.text("agent_type")
            ours = our_name(event.client, event.tool)
            tool = event.tool if ours in (SKILL, DELEGATE) else ours
    conversation = (event and event.conversation) or None
    rows = RowEncoder(Caller(agent or UNKNOWN, (), None, "hook", conversation))
    refusal = Decision(f"tools:{tool}", Verdict.DENY, reason, policy_file.name)
    row = rows.encode(Request(refusal.key, {}, None, False), refusal, None)
    open_log(state_dir(primary_file(policy_file).parent)).append(row)
