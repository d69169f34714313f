"""One caller's asks and approvals. Every method may block on the database."""

from gatelist.policy.request import Caller, Request
from gatelist.project import Project
from gatelist.state.approvals import Approvals, WaitingAsk
from gatelist.state.asks import Answer, Ask, Deadline, Unanswered, ask_timeout


class Settler:
    def __init__(self, project: Project, caller: Caller) -> None:
        self._project = project
        self._caller = caller
        self._approvals = Approvals(project.state_dir)

    def earlier(self, request: Request, rules: frozenset[str]) -> tuple[str, str] | None:
        """Who gave a grant or a standing approval that covers the ask, and how."""
        agent, conversation = self._caller.agent, self._caller.conversation
        if self._caller.surface == "gateway":
            approver = self._approvals.take_grant(self._granted(request), agent)
            if approver is not None:
                return approver, "at the hook"
        approver = self._approvals.standing(agent, conversation, rules) if rules else None
        return None if approver is None else (approver, "earlier")

    def watched(self) -> bool:
        return self._approvals.watched()

    def ask_watchers(self, request: Request, ask: Ask, deadline: Deadline) -> Answer:
        patience = min(ask_timeout(), deadline.remaining)
        waiting = WaitingAsk.of(ask, self._caller.channel, self._caller.surface, patience)
        try:
            return self._approvals.wait(waiting._replace(cwd=request.cwd), deadline)
        except Unanswered as why:
            raise Unanswered(f"This needs a person's approval, and {why}") from None

    def keep(self, rules: frozenset[str], approver: str, seconds: float) -> None:
        if seconds:
            self._approvals.stand(self._caller.agent, None, rules, approver, seconds)
        else:
            self._approvals.stand(self._caller.agent, self._caller.conversation, rules, approver)

    def grant(self, request: Request, approver: str, gateway_agent: str | None) -> None:
        # A client has one gateway for all its agents, run as its first agent or the default one.
        agents = {
            self._caller.agent,
            *self._caller.via,
            gateway_agent or self._project.default_agent,
        }
        self._approvals.grant(self._granted(request), filter(None, agents), approver)

    def _granted(self, request: Request) -> object:
        return [str(self._project.state_dir), request.key, dict(request.arguments or {})]
