"""Turns an ask into an allow or a deny. Every method may block on the database."""

import time
from typing import TYPE_CHECKING

from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.request import Caller, Request, Settled
from gatelist.state.approvals import Approvals, WaitingAsk, new_id
from gatelist.state.asks import Answer, Deadline, Unanswered, ask_timeout, asking_rules

if TYPE_CHECKING:
    from gatelist.project import Project


class Settler:
    def __init__(self, project: "Project", caller: Caller) -> None:
        self._project = project
        self._caller = caller
        self._approvals = Approvals(project.state_dir)

    def from_earlier(self, call: Request, decision: Decision) -> Settled:
        """Allowed if a grant or a standing approval covers the ask; else still an ask."""
        agent, conversation = self._caller.agent, self._caller.conversation
        if self._caller.surface == "gateway":
            approver = self._approvals.take_grant(self._granted(call), agent)
            if approver is not None:
                return _approved(decision, approver, "at the hook")
        if conversation and (rules := asking_rules(decision)):
            approver = self._approvals.standing(agent, conversation, rules)
            if approver is not None:
                return _approved(decision, approver, "for this conversation")
        return Settled(decision)

    def from_watchers(self, call: Request, decision: Decision, deadline: Deadline) -> Settled:
        now = time.time()
        ask = WaitingAsk(
            id=new_id(),
            created=now,
            deadline=now + min(ask_timeout(), deadline.remaining),
            agent=self._caller.agent,
            via=list(self._caller.via),
            channel=self._caller.channel,
            surface=self._caller.surface,
            key=call.key,
            arguments=dict(call.arguments),
            cwd=call.cwd,
            reason=decision.reason,
            source=decision.source,
            can_stand=bool(self._caller.conversation and asking_rules(decision)),
        )
        try:
            return self.from_answer(decision, self._approvals.wait(ask, deadline))
        except Unanswered as why:
            reason = f"This needs a person's approval, and {why} ({decision.reason})"
            return Settled(decision.overruled("approval", Verdict.DENY, reason))

    def from_answer(self, decision: Decision, answer: Answer) -> Settled:
        approver = answer.approver or "the user"
        if answer.approved is not True:
            reason = f"Denied by {approver}, whose approval it needed. ({decision.reason})"
            return Settled(decision.overruled("approval", Verdict.DENY, reason), approver)
        conversation, rules = self._caller.conversation, asking_rules(decision)
        if answer.scope == "conversation" and conversation and rules:
            self._approvals.stand(self._caller.agent, conversation, rules, approver)
            return _approved(decision, approver, "for this conversation")
        return _approved(decision, approver, "once")

    def grant(self, call: Request, approver: str, gateway_agent: str | None) -> None:
        """Spare the person the gateway's ask about a call that the hook has asked about."""
        # A client has one gateway for all its agents, run as its first agent or the default one.
        agents = {
            self._caller.agent,
            *self._caller.via,
            gateway_agent or self._project.default_agent,
        }
        self._approvals.grant(self._granted(call), filter(None, agents), approver)

    def _granted(self, call: Request) -> object:
        return [str(self._project.state_dir), call.key, dict(call.arguments)]


def _approved(decision: Decision, approver: str, how: str) -> Settled:
    reason = f"Approved {how} by {approver}."
    return Settled(decision.overruled("approval", Verdict.ALLOW, reason), approver)
