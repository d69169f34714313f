"""OpenProgram's `agent.json`, whose lists mean what ours do."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from gatelist.clients.importers.draft import Draft, identifier
from gatelist.clients.importers.files import File
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import DraftProfile, DraftRule
from gatelist.policy.errors import suggest

_LISTS = {
    "skills": ("disabled", "allowed", "categories"),
    "mcp": ("disabled", "allowed", "required"),
}
_TOOL_KEYS = ("mode", "disabled", "allowed", "enabled", "toolset", "preset", "web_search")
_KEYS = ("id", "name", "system_prompt", "default", "tools", *_LISTS)


def read(files: Sequence[File], draft: Draft) -> None:
    indexes = [file for file in files if "default_id" in file.keys]
    for file in (file for file in files if file not in indexes):
        _read_agent(file, draft)
    for index in indexes:
        if (agent := identifier(index.root.get("default_id").text())) in draft.agents:
            draft.default_agent = agent
        elif not draft.agents:
            raise index.root.error("is only the index of the agents. Import its folder.")


def _read_agent(file: File, draft: Draft) -> None:
    root, folder = file.root, file.path.parent
    root.refuse_misspelt("tools", *_LISTS)
    # In its own place, an agent is named by its folder.
    fallback = folder.name if file.path.name == "agent.json" else file.path.stem
    in_place = file.path.name == "agent.json" and folder.parent.name == "agents"
    agent, profile = draft.add_agent(
        fallback if in_place else root.get("id").text() or fallback, root
    )
    profile.fields["name"] = root.get("name").text()
    profile.prompt = root.get("system_prompt").text()
    if root.get("default").flag(False):
        draft.default_agent = agent
    for block, lists in _LISTS.items():
        node = root.get(block)
        if isinstance(node.value, list):
            profile.limit(block, node.texts())
            continue
        _refuse_unknown(node, lists)
        for name in lists:
            profile.add(block, name, node.get(name).texts())
    _read_tools(root.get("tools"), draft, profile)
    draft.note_unread(root, _KEYS)


def _read_tools(node: Node, draft: Draft, profile: DraftProfile) -> None:
    if isinstance(node.value, list):
        _choose(profile, node.texts())
        return
    _refuse_unknown(node, _TOOL_KEYS)
    mode = node.get("mode").choice(("automatic", "selected", "none"), "")
    disabled, allowed = node.get("disabled").texts(), node.get("allowed").texts()
    if not node.get("web_search").flag(True):
        disabled.append("web_search")
    saved = node.get("preset") if node.get("preset").text() else node.get("toolset")
    if isinstance(node.get("enabled").value, bool):
        raise node.get("enabled").error("must be a list of tools.")
    if mode == "automatic" and node.get("enabled").present:
        draft.note(node.get("enabled"), "this list is the exact choice of tools, in any mode.")
    if mode == "none":
        _choose(profile, [])
    elif mode == "selected" or node.get("enabled").present:
        names = allowed if mode == "selected" else node.get("enabled").texts()
        _choose(profile, [n for n in names if not any(fnmatchcase(n, off) for off in disabled)])
    elif saved.text() not in ("", "full", "default"):
        draft.note(
            saved, f"the list '{saved.text()}' is not in this file, so the agent has no tools."
        )
        _choose(profile, [])
    else:
        profile.disable("tools", *disabled)
        if saved.text() == "default":
            profile.blocks["tools"]["toolset"] = "default"
        if allowed and mode == "automatic":
            draft.note(node.get("allowed"), "mode automatic ignores this list, so it is left out.")
        elif allowed:
            _allow(profile, allowed)


def _choose(profile: DraftProfile, names: list[str]) -> None:
    profile.blocks["tools"]["enabled"] = names
    profile.disable("agents", "*")  # there, delegating is a tool like any other


def _allow(profile: DraftProfile, patterns: list[str]) -> None:
    mcp_tools = [pattern for pattern in patterns if "__" in pattern]
    if not (mcp_tools and profile.blocks["mcp"].get("allowed")):
        profile.limit("tools", patterns)
        return
    # Both lists must admit an MCP tool, and here `mcp.allowed` alone would choose.
    profile.limit("tools", [pattern for pattern in patterns if pattern not in mcp_tools])
    profile.rules += [DraftRule("mcp:" + each.replace("__", "/", 1), "allow") for each in mcp_tools]
    profile.rules.append(DraftRule("mcp:*", "deny"))


def _refuse_unknown(block: Node, known: Sequence[str]) -> None:
    for key, node in block.fields().items():
        if key not in known:
            raise node.error(f"is an unknown key. {suggest(key, known)}")
