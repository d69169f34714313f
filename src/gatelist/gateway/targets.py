"""What a request is aimed at: the keys to judge, and what to do once they pass."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from gatelist.catalog import apps, on_demand, uris
from gatelist.catalog.resources import ResourceGate
from gatelist.catalog.view import Offer
from gatelist.gateway.offering import SKILL_PROMPT_ARGUMENT, Offering
from gatelist.gateway.protocol.exchange import Exchange
from gatelist.guard.guard import Guard
from gatelist.mcp import wire
from gatelist.mcp.server import Server
from gatelist.mcp.wire import Json, RpcError
from gatelist.policy.decision import Decision
from gatelist.policy.keys import MAX_KEY_LENGTH, prompt_key, resource_key
from gatelist.policy.request import Request
from gatelist.tools.skill_tool import TOOL_NAME, SkillError

_NO_SERVER = "?"
_PARAMETERS = {"name", "arguments", "uri", "ref", "argument", "context", "_meta"}
# A retry's are added once they are checked, and the gateway offers no tasks.
_WITHHELD = ("inputResponses", "requestState", "task")


class Target(NamedTuple):
    """Either a `server` is sent `params`, or the gateway itself gives the `result`."""

    requests: Sequence[Request]
    server: Server | None
    params: Json
    # Gives the gateway's own result.
    result: Callable[[], Json] | None = None
    # Takes from a server's result what the agent may not see.
    trim: Callable[[Json], Json] | None = None


Resolver = Callable[[Offering, Guard, Exchange], Target]


class Unknown(RpcError):
    """The request names nothing that the gateway has. `key` is what the log calls it."""

    def __init__(self, key: str, message: str, code: int, data: object = None) -> None:
        super().__init__(message, code, data)
        self.key = key


class Refused(RpcError):
    """A logged denial."""

    def __init__(self, decision: Decision) -> None:
        source = f" ({decision.source})" if decision.source else ""
        super().__init__(f"Denied by gatelist: {decision.reason}{source}", wire.INVALID_PARAMS)


def tool_error(text: str) -> Json:
    """A failure as a result, which a client shows to its model."""
    return {"content": [{"type": "text", "text": text}], "isError": True}


def tool(offering: Offering, guard: Guard, request: Exchange) -> Target:
    name, arguments = request.text("name"), request.mapping("arguments")
    if name == TOOL_NAME and name not in offering.view.all_tools:
        return _skill_tool(offering, arguments)
    if name in (on_demand.SEARCH, on_demand.CALL) and offering.view.policy.on_demand.written:
        try:
            return (_search if name == on_demand.SEARCH else _call)(offering, request, arguments)
        except on_demand.Misuse as misuse:
            return Target((), None, {}, partial(tool_error, str(misuse)))
    offer = offering.view.find_tool(name, with_apps=apps.shows_apps(request.capabilities))
    if offer is None:
        raise _unknown("tool", name, offering)
    return _named(request, offer, arguments)


def prompt(offering: Offering, guard: Guard, request: Exchange) -> Target:
    name, arguments = request.text("name"), request.mapping("arguments")
    if offer := offering.view.all_prompts.get(name):
        return _named(request, offer, arguments)
    skill = offering.view.project.skills.get(name)
    if skill is None:
        raise _unknown("prompt", name, offering)

    def expand() -> Json:
        text = offering.skills.expand(skill.key, str(arguments.get(SKILL_PROMPT_ARGUMENT) or ""))
        message = {"role": "user", "content": {"type": "text", "text": text}}
        return {"description": skill.description, "messages": [message]}

    return Target([Request(skill.key, arguments, by_person=True)], None, {}, expand)


def resource(offering: Offering, guard: Guard, request: Exchange) -> Target:
    return _located(offering, request, "contents")


def directory(offering: Offering, guard: Guard, request: Exchange) -> Target:
    return _located(offering, request, "resources")


def served_skill(offering: Offering, guard: Guard, request: Exchange) -> Target:
    return _located(offering, request, None)


def completion(offering: Offering, guard: Guard, request: Exchange) -> Target:
    """Completing is a kind of listing: it needs a visible item, and nobody is asked."""
    ref, view = request.mapping("ref"), offering.view
    params, trim = _forwarded(request), None
    if ref.get("type") == "ref/prompt" and isinstance(name := ref.get("name"), str):
        offer = view.all_prompts.get(name)
        if offer is None:
            if any(skill.name == name for skill in offering.skills.skills):
                return Target((), None, {}, _no_completions)
            raise _unknown("prompt", name, offering)
        _require_visible(guard, offer.decision)
        server, params["ref"] = offer.server, {"type": "ref/prompt", "name": offer.name}
    elif ref.get("type") == "ref/resource" and isinstance(uri := ref.get("uri"), str):
        gate = _gate(offering, request, uri)
        is_template = any(t["uriTemplate"] == uri for t in gate.catalog.templates)
        _require_visible(guard, gate.decide_template(uri) if is_template else gate.decide(uri))
        server, params["ref"] = gate.server, {"type": "ref/resource", "uri": uri}
        trim = partial(_visible_completions, gate, uri, request.params)
    else:
        raise RpcError("'ref' must name a prompt or a resource.", wire.INVALID_PARAMS)
    if "completions" not in server.greeting.capabilities and server.version > "2024-11-05":
        return Target((), None, {}, _no_completions)
    return Target((), server, params, trim=trim)


def check_watchable(offering: Offering, guard: Guard, request: Exchange, uri: str) -> None:
    gate = _gate(offering, request, uri)
    _require_visible(guard, gate.decide(uri), {"uri": uri})


def _named(request: Exchange, offer: Offer, arguments: Json) -> Target:
    params = _forwarded(request)
    params["name"] = offer.name
    return Target((offer.request(arguments),), offer.server, params)


def _search(offering: Offering, request: Exchange, arguments: Json) -> Target:
    """A search is a listing, so nobody is asked."""
    found = offering.view.search(*on_demand.searched_for(arguments))
    structured = {"tools": [offering.tool(offer, request.modern) for offer in found]}
    text = wire.encode(structured).decode() if found else on_demand.NOTHING_FOUND
    result = {"content": [{"type": "text", "text": text}], "structuredContent": structured}
    return Target((), None, {}, result.copy)


def _call(offering: Offering, request: Exchange, arguments: Json) -> Target:
    name, own = on_demand.called(arguments)
    if (offer := offering.view.find_tool(name, with_apps=False)) is None:
        raise _unknown("tool", name, offering)
    target = _named(request, offer, own)
    target.params["arguments"] = own
    return target


def _skill_tool(offering: Offering, arguments: Json) -> Target:
    wanted = offering.skills.request(arguments)

    def load() -> Json:
        try:
            return {"content": [{"type": "text", "text": offering.skills.load(wanted)}]}
        except SkillError as error:
            return tool_error(f"Skill '{arguments['name']}': {error}.")

    return Target([wanted], None, {}, load)


def _located(offering: Offering, request: Exchange, member: str | None) -> Target:
    uri = request.text("uri")
    gate = _gate(offering, request, uri)
    trim = partial(gate.trimmed, uri, member) if member else None
    return Target(gate.requests(uri), gate.server, _forwarded(request), trim=trim)


def _gate(offering: Offering, request: Exchange, uri: str) -> ResourceGate:
    if len(uri) > MAX_KEY_LENGTH:
        raise RpcError(f"A URI has at most {MAX_KEY_LENGTH} characters.", wire.INVALID_PARAMS)
    gate = offering.view.gate_for(uri)
    if gate is None:
        code = wire.INVALID_PARAMS if request.modern else wire.LEGACY_RESOURCE_NOT_FOUND
        raise Unknown(resource_key(_NO_SERVER, uri), "Resource not found", code, {"uri": uri})
    return gate


def _forwarded(request: Exchange) -> Json:
    """The request's own parameters, unknown ones too."""
    params = dict(request.params)
    if not params.keys() <= _PARAMETERS:
        if mistake := wire.miscased(params, _PARAMETERS.union(_WITHHELD)):
            raise RpcError(mistake, wire.INVALID_PARAMS)
        for name in _WITHHELD:
            params.pop(name, None)
    return params


def _require_visible(guard: Guard, decision: Decision, arguments: Json | None = None) -> None:
    if decision.denied:
        hidden = Request(decision.key, arguments).refused(decision.reason, decision.source)
        raise Refused(guard.refuse(hidden))


def _unknown(kind: str, name: str, offering: Offering) -> Unknown:
    message = f"Unknown {kind}: {name[:200]}."
    if offering.view.missing:
        message += f" {offering.view.missing_notice}"
    if absent := offering.absent_servers():
        message += f" These servers are not running: {', '.join(absent)}."
    key = f"tools:{name[:200]}" if kind == "tool" else prompt_key(_NO_SERVER, name[:200])
    return Unknown(key, message, wire.INVALID_PARAMS)


def _no_completions() -> Json:
    return {"completion": {"values": []}}


def _visible_completions(gate: ResourceGate, template: str, params: Json, result: Json) -> Json:
    completion = wire.object_at(result, "completion")
    values = completion.get("values")
    if not isinstance(values, list):
        return result
    given = wire.object_at(params, "context", "arguments")
    variable = str(wire.object_at(params, "argument").get("name"))
    kept = [
        value
        for value in values
        if not gate.decide(uris.fill(template, {**given, variable: value})).denied
    ]
    if len(kept) == len(values):
        return result
    return {**result, "completion": {"values": kept, "hasMore": bool(completion.get("hasMore"))}}
