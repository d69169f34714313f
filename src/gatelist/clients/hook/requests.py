"""Turns a client's event into our keys and arguments.

The modules for rarer calls are imported when such a call comes.
"""

from gatelist.catalog.requests import RequestBuilder
from gatelist.clients import names
from gatelist.clients.hook.event import (
    TYPED_COMMAND,
    TYPED_PROMPT,
    Event,
    Json,
    required_text,
    text_in,
    texts_in,
)
from gatelist.clients.hook.identity import agents_meant
from gatelist.clients.hook.shell import is_typed_input, shell_requests, typed_input_request
from gatelist.policy.request import Request
from gatelist.project import Project

_PATCHES = ("apply_patch", "patch")
# Codex puts these before a tool's name, with no separator.
_CODEX_NAMESPACES = ("multi_agent_v1", "collaboration", "message_user")


def requests_of(event: Event, builder: RequestBuilder) -> list[Request]:
    """All that the event needs of the policy. Raises BadEvent."""
    if event.name in (TYPED_PROMPT, TYPED_COMMAND):
        return [each._replace(by_person=True) for each in _typed(event, builder)]
    served: list[Request] = []
    if _may_be_served(event):
        from gatelist.clients.hook.mcp import McpCall

        call = McpCall(event, builder)
        served = call.tool_requests()
        if call.is_search:
            return served
    tables = (names.TOOLS, names.BOOKKEEPING, names.RESOURCE_TOOLS)
    # In opencode a server `plan` with a tool `exit` has the name of a tool of its own.
    is_own_too = event.client == "opencode" and any(event.tool in t[event.client] for t in tables)
    return [*served, *(_own_tool(event, builder) if is_own_too or not served else ())]


def _may_be_served(event: Event) -> bool:
    if event.client == "opencode":
        return "_" in event.tool
    return event.tool.startswith("mcp_") or bool(
        event.part("mcp_server") or event.part("mcp_context")
    )


def _typed(event: Event, builder: RequestBuilder) -> list[Request]:
    if event.name == TYPED_PROMPT:
        from gatelist.clients.hook.skills import mentioned_skills

        return mentioned_skills(event.text("prompt"), builder.project)
    name = required_text(event.fields, "command_name")
    if event.text("expansion_type") == "mcp_prompt" or name.startswith("mcp__"):
        from gatelist.clients.hook.mcp import McpCall

        return McpCall(event, builder).prompt_requests(name)
    from gatelist.clients.hook.skills import skill_requests

    request = event.text("command_args")
    return skill_requests(name, {"args": request} if request else {}, builder.project)


def _own_tool(event: Event, builder: RequestBuilder) -> list[Request]:
    tool = event.tool
    for namespace in _CODEX_NAMESPACES if event.client == "codex" else ():
        tool = tool.removeprefix(namespace).lstrip("_.") or tool
    ours = names.our_name(event.client, tool)
    if ours == "bash":
        return shell_requests(event)
    if ours == "edit" and tool in _PATCHES:
        from gatelist.clients.hook.patch import patch_of, patch_requests

        return patch_requests(patch_of(event), event.cwd)
    if ours == names.SKILL:
        from gatelist.clients.hook.skills import skill_requests

        return skill_requests(*_skill_call(event), builder.project)
    if ours == names.DELEGATE:
        return _delegation(event, builder.project)
    if tool in names.RESOURCE_TOOLS[event.client]:
        from gatelist.clients.hook.resources import resource_requests

        return resource_requests(event, builder)
    if is_typed_input(event):
        return [typed_input_request(event)]
    if tool in names.TOOLS[event.client]:
        return _native(event, ours)
    if (event.client, tool) in names.FILE_ARGUMENTS:
        return _with_files(event, tool)
    bookkeeping = tool in names.BOOKKEEPING[event.client]
    # A bookkeeping tool writes no file, whatever paths its arguments mention.
    return [
        Request(
            f"tools:{tool}",
            event.arguments,
            event.cwd,
            read_only=bookkeeping,
            bookkeeping=bookkeeping,
        )
    ]


def _with_files(event: Event, tool: str) -> list[Request]:
    from gatelist.clients.hook.paths import spellings

    # What it may write is judged as `write`, so the tool itself need not count as writing.
    requests = [Request(f"tools:{tool}", event.arguments, event.cwd, read_only=True)]
    for name, ours in names.FILE_ARGUMENTS[event.client, tool].items():
        given = texts_in(event.arguments, name)
        paths = [each for path in given for each in spellings(path, event.client)]
        if name.endswith("_dir"):
            paths = [f"{folder}/file" for folder in paths]
        if paths:
            requests.append(Request(f"tools:{ours}", {"paths": paths}, event.cwd, implied=True))
    return requests


def _skill_call(event: Event) -> tuple[str, Json]:
    arguments = dict(event.arguments)
    if event.client != "claude":
        return required_text(arguments, "name"), arguments
    if "skill" in arguments or "command" not in arguments:
        return required_text(arguments, "skill", "name"), arguments
    # Older versions of Claude Code give the line as a person would type it.
    name, *request = required_text(arguments, "command").split(None, 1) or [""]
    return name, {"args": request[0]} if request else {}


def _native(event: Event, ours: str) -> list[Request]:
    if event.client == "claude" and event.text("permission_mode") in ("plan", ""):
        from gatelist.clients.hook.paths import own_plan

        if ours in ("read", "write", "edit") and (plan := own_plan(event)):
            # Leaving plan mode hands in this file, so the two stand or fall together.
            return [Request("tools:ExitPlanMode", {"plan": plan}, event.cwd, bookkeeping=True)]
    requests = [Request(f"tools:{ours}", each, event.cwd) for each in _in_our_words(event, ours)]
    if ours == "edit":
        from gatelist.clients.hook.paths import creates_file

        if creates_file(requests[0].arguments or {}, event.cwd):
            return [requests[0]._replace(key="tools:write"), requests[0]._replace(implied=True)]
    return requests


def _delegation(event: Event, project: Project) -> list[Request]:
    built_in = names.BUILT_IN_AGENTS[event.client]
    field = {"codex": "agent_type", "gemini": "agent_name"}.get(event.client, "subagent_type")
    typed = text_in(event.arguments, field).strip() or built_in[0]
    meant = agents_meant(typed, (*project.agent_ids, *built_in))
    # opencode's `command` is a label here, and no shell line.
    arguments = {name: value for name, value in event.arguments.items() if name != "command"}
    return [Request(f"agents:{name}", arguments, event.cwd) for name in meant]


def _in_our_words(event: Event, ours: str) -> list[Json]:
    if (event.client, ours) != ("gemini", "web_fetch"):
        from gatelist.clients.hook.paths import with_our_paths

        return [with_our_paths(event, ours)]
    # It fetches every address that its prompt holds.
    words = text_in(event.arguments, "prompt").split()
    urls = [word.lstrip("([<\"'`") for word in words if "://" in word]
    urls += texts_in(event.arguments, "url")
    return [{**event.arguments, "url": url} for url in dict.fromkeys(urls)] or [event.arguments]
