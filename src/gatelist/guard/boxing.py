"""Settles whether a shell line will run in its agent's sandbox."""

from gatelist.catalog.requests import RequestBuilder
from gatelist.policy.confinement import mode_of, runs_outside
from gatelist.policy.decision import Cause, Verdict
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request


def is_to_be_boxed(policy: Policy, line: object) -> bool:
    is_outside = isinstance(line, str) and runs_outside(policy.layers, line)
    return mode_of(policy.layers)[0] != "off" and not is_outside


def placed(request: Request, builder: RequestBuilder) -> Request:
    """A surface says that it can box a line. After this, `boxed` says that nothing else will do."""
    policy = builder.policy
    if not is_to_be_boxed(policy, (request.arguments or {}).get("command")):
        return request._replace(boxed=False)
    mode, source = mode_of(policy.layers)
    if mode == "auto":
        return request._replace(boxed=request.boxed and _counts_on_a_box(request, builder))
    if request.boxed or request.arguments is None:
        return request
    advice = "Run `gatelist install` again." if request.caller.surface == "hook" else ""
    reason = f"a sandbox is required, and this shell cannot be put in one. {advice}"
    return request.refused(reason.strip(), source, Cause.SANDBOX)


def _counts_on_a_box(request: Request, builder: RequestBuilder) -> bool:
    """The machine is probed only for a line that a box would spare a question."""
    trail = builder.policy.answer(request._replace(boxed=False)).trail
    if not any(step.cause is Cause.DOUBT and step.verdict is Verdict.ASK for step in trail):
        return False
    from gatelist.sandbox.entry import missing_back_end

    return missing_back_end(builder.project) is None
