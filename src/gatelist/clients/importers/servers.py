"""An MCP server's entry, in any client's dialect, as ours."""

import math
import re
from typing import Any

from gatelist.clients.importers.draft import Draft, server_id
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import DraftProfile, DraftRule
from gatelist.clients.importers.variables import Scrubber, from_project
from gatelist.mcp.process import BASE_ENVIRONMENT
from gatelist.policy.patterns import escape

ADDRESS_KEYS = ("command", "url", "httpUrl", "serverUrl")

_TRANSPORT_KEYS = ("type", "transport", "transportType")
_INCLUDE_KEYS = (
    *("includeTools", "enabledTools", "allowedTools"),
    *("include_tools", "enabled_tools", "allowed_tools"),
)
_EXCLUDE_KEYS = (
    *("excludeTools", "disabledTools", "disallowedTools"),
    *("exclude_tools", "disabled_tools", "disallowed_tools"),
)
_TIMEOUT_KEYS = {
    "startup_timeout_sec": ("start_timeout", 1),
    "startup_timeout_ms": ("start_timeout", 1000),
    "connect_timeout": ("start_timeout", 1),
    "tool_timeout_sec": ("call_timeout", 1),
}
_OAUTH_KEYS = {"clientId": "client_id", "clientSecret": "client_secret", "scope": "scope"}
_READ_KEYS = {
    *ADDRESS_KEYS,
    *_TRANSPORT_KEYS,
    *_INCLUDE_KEYS,
    *_EXCLUDE_KEYS,
    *_TIMEOUT_KEYS,
    *(
        "args",
        "env",
        "environment",
        "env_vars",
        "envFile",
        "cwd",
        "description",
        "enabled",
        "disabled",
    ),
    *("headers", "http_headers", "env_http_headers", "bearer_token_env_var", "bearer_token"),
    *("timeout", "oauth", "tools", "required", "default_tools_approval_mode"),
}
_CONTAINER = re.compile(r"\b(docker|podman|nerdctl|finch|container)\b")
_BARE_ENV_FLAG = re.compile(r"(?<!\S)(?:--env[ =]|-[it]*e[ =]?)([A-Za-z_]\w*)(?![^\s;\"'])")
_HERMES_FILTERS = ("include", "exclude", "prompts", "resources")
_APPROVAL_ASKS = {"auto": False, "approve": False, "prompt": True, "writes": True}


def add_servers(draft: Draft, table: Node, dialect: str, owner: DraftProfile | None = None) -> None:
    """Add shared servers, whose filters go to the ceiling, or the private ones of `owner`."""
    for name, node in table.fields().items():
        add_server(draft, name, node, dialect, owner)


def add_server(
    draft: Draft, name: str, node: Node, dialect: str, owner: DraftProfile | None
) -> None:
    if _is_our_gateway(node):
        return
    server = server_id(name)
    _filter(draft, owner or draft.ceiling, server, node, dialect)
    if not node.get(*ADDRESS_KEYS).present:
        if _is_off(node):
            (owner or draft.ceiling).disable("mcp", server)
        elif server not in draft.servers:
            draft.note(node, f"server '{name}' has no command or url, so it is left out.")
        return
    if (entry := _entry(draft, server, node, dialect)) is None:
        return
    if server != name:
        draft.note(node, f"server '{name}' is named '{server}' here.")
    defined = owner.servers if owner else draft.servers
    if defined.setdefault(server, entry) != entry:
        first = draft.origins[server]
        draft.note(node, f"server '{name}' is defined differently at {first}, which is kept.")
        if _is_off(node):
            (owner or draft.ceiling).disable("mcp", server)
    draft.origins.setdefault(server, node.source)


def _entry(draft: Draft, server: str, node: Node, dialect: str) -> dict[str, Any] | None:
    transport = node.get(*_TRANSPORT_KEYS).text().lower()
    address = node.get(*ADDRESS_KEYS)
    if transport in ("ws", "websocket") or not any(address.texts()):
        problem = "needs WebSocket" if transport.startswith("w") else "has an empty address"
        draft.note(node, f"server '{server}' {problem}, so it is left out.")
        return None
    scrub = Scrubber(draft, server, bare_dollars=dialect in ("gemini", "copilot"))
    if node.get("command").present:
        entry = _local(node, scrub)
    else:
        # To Gemini CLI a plain `url` is SSE, and `httpUrl` is streamable HTTP.
        plain = dialect == "gemini" and not transport and not node.get("httpUrl").present
        entry = {"type": "sse" if transport == "sse" or plain else "", **_remote(node, scrub)}
        entry["oauth"] = _oauth(draft, node.get("oauth"), scrub)
    entry["env_file"] = from_project(scrub.text(node.get("envFile")))
    entry |= _timeouts(node, dialect)
    entry |= {"description": node.get("description").text(), "disabled": _is_off(node)}
    draft.note_unread(node, _READ_KEYS)
    return {key: value for key, value in entry.items() if value}


def _local(node: Node, scrub: Scrubber) -> dict[str, Any]:
    command, arguments = node.get("command"), node.get("args").entries()
    # Cursor takes a whole line here. A program's path may hold spaces, but its bare name does not.
    is_line = isinstance(command.value, str) and re.fullmatch(r"[\w.-]+ [^\"'\\]+", command.value)
    if is_line and not arguments:
        command = command._replace(value=command.value.split())
    words = scrub.arguments([*command.entries(), *arguments])
    passed_on = [
        (each.get("name") if isinstance(each.value, dict) else each).text()
        for each in node.get("env_vars").entries()
    ]
    passed_on += _inherited(" ".join(words))
    env = {name: f"${{{name}:-}}" for name in passed_on}
    for name, value in node.get("env", "environment").fields().items():
        env[name] = scrub.named(name, value, is_env=True)
    cwd = from_project(scrub.text(node.get("cwd")))
    if cwd in ("", "."):
        cwd, words = "", list(map(from_project, words))
    return {"command": words[0], "args": words[1:], "env": env, "cwd": cwd}


def _inherited(line: str) -> list[str]:
    """The variables that a command takes from its client. Our servers get only those listed."""
    names = re.findall(r"\$([A-Za-z_]\w*)", line) if re.search(r"sh -\w*c ", line) else []
    if container := _CONTAINER.search(line):
        names += _BARE_ENV_FLAG.findall(line, container.end())
    return [name for name in names if name not in BASE_ENVIRONMENT]


def _remote(node: Node, scrub: Scrubber) -> dict[str, Any]:
    headers = {
        name: scrub.named(name, value)
        for name, value in node.get("headers", "http_headers").fields().items()
    }
    for name, variable in node.get("env_http_headers").fields().items():
        headers[name] = f"${{{variable.text()}}}"
    if (token := node.get("bearer_token")).present:
        headers["Authorization"] = f"Bearer {scrub.named('token', token)}"
    if token_variable := node.get("bearer_token_env_var").text():
        headers["Authorization"] = f"Bearer ${{{token_variable}}}"
    return {"url": scrub.text(node.get("httpUrl", "url", "serverUrl")), "headers": headers}


def _oauth(draft: Draft, node: Node, scrub: Scrubber) -> dict[str, str]:
    if not isinstance(node.value, dict):
        return {}
    draft.note_unread(node, [*_OAUTH_KEYS, *_OAUTH_KEYS.values(), "scopes", "enabled"])
    oauth = {
        ours: scrub.named(ours, value)
        for theirs, ours in _OAUTH_KEYS.items()
        if (value := node.get(theirs, ours)).present
    }
    if scopes := node.get("scopes").texts():
        oauth["scope"] = " ".join(scopes)
    return oauth


def _timeouts(node: Node, dialect: str) -> dict[str, float]:
    seconds = {ours: 0.0 for ours, _ in _TIMEOUT_KEYS.values()}
    for theirs, (ours, per_second) in _TIMEOUT_KEYS.items():
        seconds[ours] = node.get(theirs).number() / per_second or seconds[ours]
    timeout = node.get("timeout")
    if isinstance(timeout.value, dict):
        seconds["start_timeout"] = timeout.get("catalog").number() / 1000
        seconds["call_timeout"] = timeout.get("execution").number() / 1000
    elif number := timeout.number():
        # Clients that share the `mcpServers` shape disagree on the unit.
        in_milliseconds = dialect in ("opencode", "gemini") or (dialect == "mcp" and number >= 1000)
        seconds["call_timeout"] = number / 1000 if in_milliseconds else number
        if dialect == "opencode":
            seconds["start_timeout"] = seconds["call_timeout"]
    return {name: math.ceil(value) for name, value in seconds.items() if 0 < value < math.inf}


def _filter(draft: Draft, profile: DraftProfile, server: str, node: Node, dialect: str) -> None:
    def globs(names: Node) -> list[str]:
        return [escape(name) for name in names.names()]

    node.refuse_misspelt(*_INCLUDE_KEYS, *_EXCLUDE_KEYS, "enabled", "disabled", "tools")
    tools = node.get("tools")
    if dialect == "hermes":
        _hermes_filter(draft, profile, server, tools)
    elif dialect == "codex":
        _codex_tools(draft, profile, server, node)
    elif tools.present and "*" not in tools.names():
        _include(profile, server, globs(tools))
    for include in node.each(*_INCLUDE_KEYS):
        _include(profile, server, globs(include))
    # An excluded `write_*` matches nothing in these clients. As a glob it is only stricter.
    for exclude in node.each(*_EXCLUDE_KEYS):
        profile.disable("mcp", *(f"{server}/{name}" for name in exclude.names()))
    if node.get("required").flag(False) and not _is_off(node):
        profile.add("mcp", "required", [server])
        profile.blocks["mcp"]["on_missing"] = "refuse"


def _include(profile: DraftProfile, server: str, tools: list[str]) -> None:
    # The clients' filters choose among the tools alone.
    profile.limit_server(server, [*tools, "prompts/*", "resources/*"] if tools else [])


def _hermes_filter(draft: Draft, profile: DraftProfile, server: str, tools: Node) -> None:
    tools.refuse_misspelt(*_HERMES_FILTERS)
    draft.note_unread(tools, _HERMES_FILTERS)
    if include := tools.get("include").names():
        _include(profile, server, include)
    else:
        profile.disable("mcp", *(f"{server}/{name}" for name in tools.get("exclude").names()))
    if tools.get("include").value == []:
        draft.note(
            tools.get("include"),
            "an empty include admits every tool, as in Hermes 0.19. "
            f"If it should admit none, add {server} to mcp.disabled.",
        )
    for kind in ("prompts", "resources"):
        if not tools.get(kind).flag(True):
            profile.disable("mcp", f"{server}/{kind}/*")


def _codex_tools(draft: Draft, profile: DraftProfile, server: str, node: Node) -> None:
    modes = {"*": node.get("default_tools_approval_mode")}
    for name, tool in node.get("tools").fields().items():
        modes[escape(name)] = tool.get("approval_mode")
        if _is_off(tool):
            profile.disable("mcp", f"{server}/{escape(name)}")
        draft.note_unread(tool, ("approval_mode", "enabled", "disabled"))
    asked = [name for name in modes if _APPROVAL_ASKS[modes[name].choice(_APPROVAL_ASKS, "auto")]]
    exempt = [name for name, mode in modes.items() if mode.value == "approve"]
    if "*" in asked and exempt:
        profile.rules += [DraftRule(f"mcp:{server}/{name}", "allow") for name in exempt]
        profile.rules.append(DraftRule(f"mcp:{server}/*", "ask"))
    else:
        for name in asked:
            profile.restrict(DraftRule(f"mcp:{server}/{name}", "ask"))


def _is_off(node: Node) -> bool:
    return node.get("disabled").flag(False) or not node.get("enabled").flag(True)


def _is_our_gateway(node: Node) -> bool:
    """Importing it would make the gateway start itself."""
    words = [*node.get("command").texts(), *node.get("args").texts()]
    named = any(re.search(r"(^|[/\\])gatelist(\.exe)?$", word) for word in words)
    return named and "serve" in words
