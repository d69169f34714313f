"""Hermes: a profile's `config.yaml`, and plugin manifests."""

import re
from collections.abc import Sequence

from gatelist.clients.importers.conditions import command_condition
from gatelist.clients.importers.draft import Draft, identifier, server_id
from gatelist.clients.importers.files import File
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import DraftProfile, DraftRule, key_pattern
from gatelist.clients.importers.servers import add_servers
from gatelist.clients.names import DELEGATE, SKILL
from gatelist.policy.patterns import escape

_WEB = ("web_search", "web_fetch")
_TERMINAL = ("bash", "process", "process_manage")
_FILE = ("read", "write", "edit", "glob", "grep", "list")
# A toolset that is not listed has one tool, of its own name.
_TOOLSETS: dict[str, tuple[str, ...]] = {
    "web": _WEB,
    "search": ("web_search",),
    "terminal": _TERMINAL,
    "file": _FILE,
    "skills": (SKILL, "skill_manage"),
    "delegation": (DELEGATE,),
    "browser": ("browser_*",),
    "code_execution": ("execute_code",),
    "cronjob": ("cronjob", "cronjob_manage"),
    "homeassistant": ("ha_*",),
    "image_gen": ("image_generate",),
    "kanban": ("kanban_*",),
    "messaging": ("send_message",),
    "spotify": ("spotify_*",),
    "todo": ("todo", "todo_list"),
    "tts": ("text_to_speech",),
    "video": ("video_analyze",),
    "video_gen": ("video_generate",),
    "vision": ("vision_analyze",),
    "debugging": (*_TERMINAL, *_WEB, *_FILE),
    "coding": (*_TERMINAL, *_WEB, *_FILE, SKILL, DELEGATE, "todo", "browser_*", "vision_analyze"),
    "safe": (*_WEB, "vision_analyze", "image_generate"),
    "hermes-webhook": (*_WEB, "vision_analyze", "clarify"),
    # Not toolsets, so they give nothing there, and must not give our tools.
    **dict.fromkeys(("bash", "web_fetch", "web_search", *_FILE), ()),
}
_CONFIG_KEYS = (
    *("toolsets", "platform_toolsets", "agent", "skills", "mcp_servers"),
    *("approvals", "security", "hooks"),
)
_NESTED_KEYS = {
    "agent": ("disabled_toolsets",),
    "skills": ("disabled", "platform_disabled"),
    "approvals": ("deny", "mode"),
    "security": ("website_blocklist",),
    "hooks": ("pre_tool_call",),
}


def read(files: Sequence[File], draft: Draft) -> None:
    for file in filter(is_manifest, files):
        _read_manifest(file.root, draft)
    configs = [file for file in files if not is_manifest(file)]
    channels: dict[str, dict[str, DraftProfile]] = {}
    for file in configs:
        agent, profile = _add_agent(file, draft)
        # Profiles do not share servers, so several need private ones.
        owner = profile if len(configs) > 1 else None
        add_servers(draft, file.root.get("mcp_servers"), "hermes", owner)
        _read_profile(file.root, draft, profile)
        for platform, channel in _channels(file.root, draft).items():
            channels.setdefault(identifier(platform), {})[agent] = channel
    for platform, by_agent in channels.items():
        for agent, channel in by_agent.items():
            draft.channels[f"{agent}-{platform}" if len(configs) > 1 else platform] = channel
    if channels:
        named = "AGENT-PLATFORM" if len(configs) > 1 else "PLATFORM"
        message = f"a platform's limits are a channel. They hold only with --channel {named}."
        draft.note(configs[0].root.get("platform_toolsets"), message)


def is_manifest(file: File) -> bool:
    return "name" in file.keys and not file.keys & {"platform_toolsets", "mcp_servers", "agent"}


def _read_manifest(root: Node, draft: Draft) -> None:
    name, tools = root.get("name").text(), root.get("provides_tools").names()
    if tools:
        draft.toolsets[identifier(name)] = [escape(tool) for tool in tools]
    outcome = "its tools are a toolset" if tools else "it names no tools, so nothing is imported"
    draft.note(root, f"the manifest of plugin '{name}' grants and limits nothing; {outcome}.")
    if (permissions := root.get("permissions")).present:
        draft.note(permissions, "Hermes does not read a manifest's permissions.")


def _add_agent(file: File, draft: Draft) -> tuple[str, DraftProfile]:
    if file.path.parent.parent.name == "profiles":
        return draft.add_agent(file.path.parent.name, file.root)
    if file.path.stem == "config":
        return draft.add_main_agent()
    return draft.add_agent(file.path.stem, file.root)


def _read_profile(root: Node, draft: Draft, profile: DraftProfile) -> None:
    root.refuse_misspelt("toolsets", "platform_toolsets")
    root.get("agent").refuse_misspelt("disabled_toolsets", "enabled_toolsets")
    root.get("skills").refuse_misspelt("disabled", "platform_disabled")
    for key, read_keys in _NESTED_KEYS.items():
        draft.note_unread(root.get(key), read_keys)
    servers = list(root.get("mcp_servers").fields())
    for name in root.get("agent").get("disabled_toolsets").names():
        if server := _server(name, servers):
            profile.disable("mcp", server)
        for tool in _tools(name, draft) or [escape(name)]:
            profile.restrict(DraftRule(key_pattern(tool), "deny"))
        if _is_everything(name):
            profile.restrict(DraftRule("*", "deny"))
    profile.disable("skills", *map(escape, root.get("skills").get("disabled").names()))
    approvals, blocklist = root.get("approvals"), root.get("security").get("website_blocklist")
    for glob in approvals.get("deny").texts():
        profile.restrict(DraftRule("tools:bash", "deny", command_condition(glob, "deny")))
    if approvals.get("mode").text() not in ("", "off", "false"):
        draft.note(approvals, "Hermes's prompts for dangerous commands stay in Hermes alone.")
    if blocklist.get("enabled").flag(False):
        for domain in blocklist.get("domains").names():
            host = re.sub(r"^\w+://|[:/].*", "", domain.lower()) or "*"
            hosts = [host, f"*.{host}"]
            profile.restrict(DraftRule("tools:*", "deny", {"host": hosts}))
        draft.note_unread(blocklist, ("enabled", "domains"))
    if (hooks := root.get("hooks").get("pre_tool_call")).entries():
        draft.note(hooks, "a Hermes hook cannot be run here, so every call asks instead.")
        profile.restrict(DraftRule("*", "ask"))
    draft.note_unread(root, _CONFIG_KEYS)


def _channels(root: Node, draft: Draft) -> dict[str, DraftProfile]:
    toolsets = root.get("platform_toolsets").fields()
    if "cli" not in toolsets and root.get("toolsets").present:
        toolsets["cli"] = root.get("toolsets")
    skills = root.get("skills").get("platform_disabled").fields()
    channels = {platform: DraftProfile() for platform in (*toolsets, *skills)}
    for platform, node in toolsets.items():
        if isinstance(node.value, list):
            servers = list(root.get("mcp_servers").fields())
            _limit_channel(channels[platform], node.names(), servers, draft)
        else:
            draft.note(node, "this is not a list, so Hermes gives the platform every toolset.")
    for platform, node in skills.items():
        channels[platform].disable("skills", *map(escape, node.names()))
    return channels


def _limit_channel(
    channel: DraftProfile, names: list[str], servers: list[str], draft: Draft
) -> None:
    named = [server for name in names if (server := _server(name, servers))]
    toolsets = [
        name
        for name in names
        if name in _TOOLSETS or not (_server(name, servers) or name == "no_mcp")
    ]
    limited = not any(map(_is_everything, names))
    if limited:
        channel.limit_tools([tool for name in toolsets for tool in _tools(name, draft)])
    if "no_mcp" in names:
        channel.limit("mcp", [])
    elif named or limited:
        channel.limit("mcp", named or ["*"])


def _tools(toolset: str, draft: Draft) -> Sequence[str]:
    return _TOOLSETS.get(toolset, draft.toolsets.get(identifier(toolset), [escape(toolset)]))


def _server(name: str, servers: Sequence[str]) -> str:
    matching = (server for server in servers if name in (server, f"mcp-{server}"))
    return next(map(server_id, matching), "")


def _is_everything(toolset: str) -> bool:
    return toolset in ("all", "*") or (toolset.startswith("hermes-") and toolset not in _TOOLSETS)
