"""A client's own tools for listing and reading MCP resources."""

from gatelist.catalog import alias_table, uris
from gatelist.catalog.requests import RequestBuilder
from gatelist.clients.hook.event import Event, required_text, text_in
from gatelist.clients.hook.mcp import McpCall, our_server
from gatelist.clients.names import GATEWAY
from gatelist.policy.keys import parse_key, resource_key
from gatelist.policy.policy import Policy
from gatelist.policy.request import Request
from gatelist.project import Project

# Stands for a server of the client's that the policy does not name. `*` reaches it.
UNNAMED_SERVER = "(any)"


def resource_requests(event: Event, builder: RequestBuilder) -> list[Request]:
    """The resource's key governs the call, though `tools.disabled` can still remove the tool."""
    server = text_in(event.arguments, "server") or text_in(event.arguments, "serverName")
    known = McpCall(event, builder).known_servers
    if event.tool.lower().startswith("list"):
        requests = _listing(server, known, builder.policy)
    else:
        requests = _reading(server, required_text(event.arguments, "uri"), known, builder.project)
    return [*requests, Request(f"tools:{event.tool}", {}, bookkeeping=True, implied=True)]


def _listing(server: str, known: list[str], policy: Policy) -> list[Request]:
    if server == GATEWAY:
        # The gateway lists what its own agent has, as it does with tools. One open server will do.
        keys = [resource_key(our_server(name), "") for name in known or [GATEWAY]]
        return [Request(next((key for key in keys if not policy.decide(key).denied), keys[0]), {})]
    servers = [server] if server else [*known, UNNAMED_SERVER]
    return [Request(resource_key(our_server(name), ""), {}) for name in servers]


def _reading(server: str, uri: str, known: list[str], project: Project) -> list[Request]:
    head, _, rest = uri.partition(":")
    named = [(server, uri)] if server else []
    # Gemini CLI takes `SERVER:URI`, and else looks for the URI on every server.
    if not server and head in (GATEWAY, *known):
        named = [(head, rest)]
    if not server and (not named or rest.startswith("//")):
        owners = _owners(uri, project)
        named += [(GATEWAY, uri)] if owners else [(name, uri) for name in (*known, UNNAMED_SERVER)]
    requests: list[Request] = []
    for name, each in named:
        keys = _owners(each, project) if name == GATEWAY else []
        servers = [parse_key(key).server for key in keys] or (name == GATEWAY and known) or [name]
        keys += [resource_key(our_server(s), u) for s in servers for u in uris.spellings(each)]
        keys += _skill_keys(each)
        requests += [
            Request(key, {"uri": each}, to_gateway=name == GATEWAY) for key in dict.fromkeys(keys)
        ]
    return requests


def _owners(uri: str, project: Project) -> list[str]:
    """The keys of the resources that a gateway has listed under this URI, else of its templates."""
    table = alias_table.entries(project.state_dir, "resources")
    plain = uris.plain_form(uri)
    listed = [entry.key for each, entry in table if uris.plain_form(each) == plain]
    return listed or [
        entry.key for each, entry in table if uris.fit(each, uri) or uris.fit(each, plain)
    ]


def _skill_keys(uri: str) -> list[str]:
    """A served skill's files are that skill. For any but SKILL.md, each folder above may be it."""
    scheme, _, path = uris.plain_form(uri).partition(":")
    if scheme != "skill":
        return []
    *folders, file = path.strip("/").split("/")
    names = ["/".join(folders[:end]) for end in range(1, len(folders) + 1)] or [file]
    return [f"skills:{name}" for name in (names[-1:] if file == "SKILL.md" else names) if name]
