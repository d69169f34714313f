"""The hook's own work: from the client's JSON on stdin to a reply."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from gatelist.catalog.requests import RequestBuilder
from gatelist.clients.hook import whereabouts
from gatelist.clients.hook.event import TOOL_EVENTS, BadEvent, Event, HookReply
from gatelist.clients.hook.identity import Choice, Identity
from gatelist.clients.hook.judge import (
    calls_of,
    judge,
    reads_result,
    report,
    with_untrusted_refused,
)
from gatelist.clients.hook.parsed import load_project
from gatelist.clients.hook.sharing import shared_reply
from gatelist.clients.names import DELEGATE, SHELL_PREFIX, SHELL_PROGRAM, SKILL, our_name
from gatelist.config.binding import OUTSIDE_AGENT
from gatelist.config.loader import POLICY_FILE
from gatelist.guard.drivers import Passage
from gatelist.guard.guard import Guard
from gatelist.guard.pipeline import ClientPrompts
from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.policy import Policy
from gatelist.policy.request import Caller, Request
from gatelist.project import Project
from gatelist.state.asks import Deadline
from gatelist.state.audit import open_log
from gatelist.state.audit.rows import RowEncoder

MAX_INPUT_BYTES = 32 * 2**20
UNKNOWN = "(unknown)"
SCOPES = ("user", "managed")


class Worker:
    """`options` are the command's flags."""

    def __init__(self, client: str, options: Mapping[str, str | None]) -> None:
        self._client = client
        self._options = options
        self._agent = options.get("agent") or os.environ.get("GATELIST_AGENT") or None
        self._event: Event | None = None

    def answer(self, timeout: float, before_waiting: Callable[[], object]) -> HookReply:
        # Waiting ends a little early, so that it can be logged and explained.
        deadline = Deadline(timeout - min(2, timeout / 4))
        event = self._event = Event(self._client, _read_input())
        if "" in map(self._options.get, ("agent", "default_agent", "config")):
            raise ValueError("one of the hook's options is empty")
        scope = self._options.get("scope")
        if scope is not None and (scope not in SCOPES or self._options.get("config")):
            raise ValueError(f"--scope is {' or '.join(SCOPES)}, and does not go with -c")
        where = whereabouts.with_those_met(self._home(), event)
        choice = Choice(self._agent, self._options.get("default_agent"))
        if choice.agent and not self._options.get("agent") and self._client in ("codex", "gemini"):
            from gatelist.clients.hook.dotenv import is_in_dotenv

            if is_in_dotenv("GATELIST_AGENT", event):
                choice = choice._replace(agent=None, doubted=choice.agent)
        if not where.policy_file:
            choice = Choice(OUTSIDE_AGENT)  # any other name is that of some project's agent
        elif scope and not choice.default:
            installed = whereabouts.installed_agent(event.client, where.policy_file.parent)
            choice = choice._replace(default=installed)
        load = partial(load_project, where)
        return reply_to(event, load, choice, deadline, before_waiting, self._options, where)

    def output_of(self, reply: HookReply) -> str:
        assert self._event is not None
        return reply.output(self._event)

    def _home(self) -> whereabouts.Whereabouts:
        if self._options.get("scope"):
            return whereabouts.of_outer_hook(self._event or Event(self._client, {}))
        return whereabouts.of_project_hook(self._client, self._options.get("config"))

    def log_failure(self, reason: str) -> None:
        """The row of a call that the policy could not judge. That may be what failed to load."""
        event, agent, tool = self._event, self._agent, UNKNOWN
        with suppress(BadEvent):
            if event:
                agent = agent or event.text("agent_type")
                ours = our_name(event.client, event.tool)
                tool = event.tool if ours in (SKILL, DELEGATE) else ours
        conversation = (event and event.conversation) or None
        rows = RowEncoder(Caller(agent or UNKNOWN, (), None, "hook", conversation))
        # There may be no project to log to. The call is denied all the same.
        with suppress(Exception):
            where = self._home()
            source = where.policy_file.name if where.policy_file else POLICY_FILE
            refusal = Decision(f"tools:{tool}", Verdict.DENY, reason, source)
            row = rows.encode(Request(refusal.key), refusal, None)
            open_log(where.state_dir).append(row)


def reply_to(
    event: Event,
    load: Callable[[], Project],
    choice: Choice,
    deadline: Deadline,
    before_waiting: Callable[[], object] = tuple,
    options: Mapping[str, str | None] | None = None,
    where: whereabouts.Whereabouts | None = None,
) -> HookReply:
    """`options` tell this hook from any other of ours that meets the same call.

    With `where`, the client's shell can find the policy again, and so can be put in a box.
    """
    project = load()
    identity = Identity(project, event, choice)
    guards = [
        Guard(
            RequestBuilder(project, policy, running=_servers_set_up(project, policy, event)),
            "hook",
            event.conversation or None,
            latest=load,
            gateway_agent=choice.default,
        )
        for policy in identity.policies
    ]
    # A project's own hook runs that project's commands: the client trusts it, or it would not run.
    is_outer = bool(options and options.get("scope"))
    can_box = where is not None and _has_a_seam(event)
    calls = calls_of(event, guards, can_box=can_box)
    calls = with_untrusted_refused(calls, None if is_outer else project.root)

    def finish(passage: Passage) -> Decision:
        if passage.decision is None:
            before_waiting()
        return passage.wait(deadline=deadline)

    def work() -> HookReply:
        if event.is_result:
            before_waiting()
            return HookReply(Verdict.ALLOW, changed=report(event, calls))
        decisions = judge(calls, identity, finish, _who_prompts(event))
        reply = _reply([(guard, each) for guard, each in decisions if not each.allowed])
        keys = {key for each in guards for layer in each.policy.layers for key in layer.data}
        if where and can_box and keys & {"sandbox", "redact"} and reply.verdict is not Verdict.DENY:
            from gatelist.clients.hook.seams import boxed_input

            return reply._replace(
                changed=boxed_input(event, calls, [d for _, d in decisions], where)
            )
        return reply

    if event.is_result and not reads_result(calls):
        return HookReply(Verdict.ALLOW)
    return shared_reply(project, event, calls, json.dumps(options), work, before_waiting)


def _has_a_seam(event: Event) -> bool:
    """For Codex and Gemini CLI the hook itself makes one, by changing the line."""
    if event.client == "claude":
        return os.path.basename(os.environ.get(SHELL_PREFIX, "")) == SHELL_PROGRAM
    return event.client != "opencode" or event.fields.get("seam") is True


def _who_prompts(event: Event) -> ClientPrompts:
    # Gemini CLI takes an `ask` too, but then waits for ever where nobody is at the terminal.
    if event.client != "claude" or event.name not in TOOL_EVENTS:
        return ClientPrompts.NEVER
    is_headless = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    if is_headless or event.text("permission_mode") == "dontAsk":
        return ClientPrompts.UNLESS_WATCHED
    return ClientPrompts.ALWAYS


def _read_input() -> object:
    data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise ValueError(f"the input is larger than {MAX_INPUT_BYTES >> 20} MiB")
    try:
        return json.loads(data)
    except ValueError as error:
        raise ValueError(f"the input is not JSON ({error})") from None


def _servers_set_up(project: Project, policy: Policy, event: Event) -> list[str] | None:
    """The hook cannot see which servers run, but one that nobody has set up does not."""
    if not policy.required:
        return None
    servers = [*project.servers_of(policy.agent), *event.texts("mcp_servers")]
    if policy.missing_servers(servers):
        from gatelist.clients.importers.discovery import find_servers

        servers += find_servers(project.root).servers
    return servers


def _reply(objections: list[tuple[Guard, Decision]]) -> HookReply:
    messages = [
        f"{decision.key} {'is denied' if decision.denied else 'needs approval'}"
        f" for {guard.caller.agent}: {decision.reason} ({decision.source})"
        for guard, decision in objections
    ]
    if not objections:
        return HookReply(Verdict.ALLOW)
    if objections[-1][1].denied:
        return HookReply(Verdict.DENY, messages[-1])
    return HookReply(Verdict.ASK, "\n".join(dict.fromkeys(messages)))
