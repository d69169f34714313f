"""Profiles as Claude Code and opencode agent files.

These files only take things away, so that the client's own prompts and settings still hold.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gatelist.clients.exporters.exposure import Catalogs, Exposure, McpTool
from gatelist.clients.importers.discovery import find_servers
from gatelist.clients.importers.opencode_rules import PERMISSIONS
from gatelist.clients.importers.render import render_mapping
from gatelist.clients.names import BOOKKEEPING, DELEGATE, GATEWAY, RESOURCE_TOOLS, SKILL, TOOLS
from gatelist.config.documents import Problem
from gatelist.policy.errors import ConfigError
from gatelist.policy.keys import resource_key
from gatelist.project import Project
from gatelist.saving import save

MARK = "# Written by gatelist export. To change it, change gatelist.yaml and export again."

# A list of what an agent has needs only the current name of each tool.
_CLAUDE_ALIASES = ("NotebookRead", "MultiEdit", "PowerShell", "Monitor", "SlashCommand", "Task")

Frontmatter = tuple[dict[str, Any], list[Problem]]


class AgentFile(NamedTuple):
    """`hook_only` are the limits that the file cannot express."""

    agent: str
    path: Path
    text: str
    hook_only: list[Problem]


def agent_files(
    project: Project, client: str, agents: Sequence[str], catalogs: Catalogs, folder: Path | None
) -> list[AgentFile]:
    direct = find_servers(project.root).servers
    files = []
    for agent in agents:
        exposure = Exposure(project, agent, catalogs, direct)
        spec = exposure.policy.spec
        fields, notes = WRITERS[client](exposure)
        header = {"name": agent, "description": spec.description or spec.name or agent}
        prompt = f"\n{spec.prompt.strip()}\n" if spec.prompt else ""
        text = f"---\n{MARK}\n{render_mapping(header | fields)}---\n{prompt}"
        notes += [
            exposure.note(f"the limits on {server}, whose tools were not listed", "mcp")
            for server in exposure.unlisted
        ]
        if not exposure.hides_all("agents"):
            notes.append(exposure.note("keeping its delegates under its own limits", "agents"))
        path = (folder or project.root / f".{client}" / "agents") / f"{agent}.md"
        files.append(AgentFile(agent, path, text, [*exposure.rule_notes(), *notes]))
    return files


def write_files(files: Sequence[AgentFile], *, force: bool) -> None:
    """Writes none of them if one would replace a file that somebody else wrote."""
    for file in files:
        if not force and file.path.exists() and MARK.encode() not in file.path.read_bytes():
            message = "gatelist did not write this file. Move it, or replace it with --force."
            raise ConfigError(message, str(file.path))
    for file in files:
        file.path.parent.mkdir(parents=True, exist_ok=True)
        save(file.path, file.text.encode())


def _claude(exposure: Exposure) -> Frontmatter:
    hidden = _claude_tools(exposure)
    fields: dict[str, Any] = {}
    notes = []
    mcp_denied = _claude_mcp_names(exposure, (tool for tool in exposure.mcp_tools if tool.hidden))
    mcp_denied += [f"mcp__{_safe(s)}" for s in exposure.servers if s not in exposure.usable]
    if exposure.hides_unnamed("tools"):
        shown = [name for name in hidden if not hidden[name] and name not in _CLAUDE_ALIASES]
        fields["tools"] = ", ".join(shown + _claude_mcp_choice(exposure)) or []
        denied = mcp_denied if exposure.unlisted else []
    else:
        denied = [name for name in hidden if hidden[name]]
        denied += ["mcp__*"] if _hides_all_mcp(exposure) else mcp_denied
    if denied:
        fields["disallowedTools"] = ", ".join(denied)
    spec = exposure.policy.spec
    if preloaded := [
        s for s in spec.skills.get("preload", ()) if not exposure.hides(f"skills:{s}")
    ]:
        fields["skills"] = [name.rpartition("/")[2] for name in preloaded]
    for block, what in (("skills", "which skills it may load"), ("agents", "whom it may start")):
        if _hides_some(exposure, block):
            notes.append(exposure.note(what, block))
    return fields, notes


def _claude_tools(exposure: Exposure) -> dict[str, bool]:
    """Whether each of Claude Code's tools is hidden."""
    whole = {SKILL: exposure.hides_all("skills"), DELEGATE: exposure.hides_all("agents")}
    hidden = {
        theirs: whole[ours] if ours in whole else exposure.hides(f"tools:{ours}")
        for theirs, ours in TOOLS["claude"].items()
    }
    for name in sorted(BOOKKEEPING["claude"]):
        hidden[name] = exposure.hides(f"tools:{name}", bookkeeping=True)
    if not all(exposure.hides(resource_key(server, "")) for server in exposure.usable):
        hidden |= dict.fromkeys(sorted(RESOURCE_TOOLS["claude"]), False)
    for name in exposure.named("tools"):
        if re.fullmatch(r"[A-Z]\w*", name) and "__" not in name:
            hidden.setdefault(name, exposure.hides(f"tools:{name}"))
    return hidden


def _claude_mcp_choice(exposure: Exposure) -> list[str]:
    if exposure.unlisted:
        direct = (server for server in exposure.usable if server in exposure.direct)
        return [f"mcp__{_safe(server)}" for server in (GATEWAY, *direct)]
    return _claude_mcp_names(exposure, (tool for tool in exposure.mcp_tools if not tool.hidden))


def _claude_mcp_names(exposure: Exposure, tools: Iterable[McpTool]) -> list[str]:
    return [f"mcp__{server}__{name}" for server, name in _routes(exposure, tools)]


def _opencode(exposure: Exposure) -> Frontmatter:
    hidden: dict[str, list[bool]] = {}
    for key, permission in PERMISSIONS.items():
        block, _, name = key.partition(":")
        verdict = exposure.hides_all(block) if name == "*" else exposure.hides(key)
        hidden.setdefault(permission, []).append(verdict)
    denied = [permission for permission, verdicts in hidden.items() if all(verdicts)]
    denied += [
        name
        for name in dict.fromkeys([*sorted(BOOKKEEPING["opencode"]), *exposure.named("tools")])
        if name not in (*TOOLS["opencode"], *TOOLS["opencode"].values(), "invalid")
        and "__" not in name
        and exposure.hides(f"tools:{name}", bookkeeping=name in BOOKKEEPING["opencode"])
    ]
    permissions: dict[str, Any] = dict.fromkeys(denied + _opencode_mcp_names(exposure), "deny")
    for permission, names in (("skill", _hidden_skills(exposure)), ("task", _barred(exposure))):
        if names:
            permissions.setdefault(permission, dict.fromkeys(names, "deny"))
    notes = []
    if len(set(hidden["edit"])) > 1:
        notes.append(exposure.note("one of edit and write, as opencode has one switch", "tools"))
    for block in ("tools", "skills", "agents"):
        if exposure.hides_unnamed(block) and (block == "tools" or not exposure.hides_all(block)):
            notes.append(exposure.note(f"refusing {block} that the project does not know", block))
    return {"mode": "all", **({"permission": permissions} if permissions else {})}, notes


def _opencode_mcp_names(exposure: Exposure) -> list[str]:
    closed = [server for server in exposure.servers if server not in exposure.usable]
    names = [f"{_safe(server)}_*" for server in closed if server in exposure.direct]
    if _hides_all_mcp(exposure):
        return [f"{GATEWAY}_*", *names]
    # A wildcard must not reach a server whose name starts with the closed one's.
    whole = [s for s in closed if not any(u.startswith(f"{s}_") for u in exposure.usable)]
    names += [f"{GATEWAY}_{_safe(server)}__*" for server in whole]
    single = (tool for tool in exposure.mcp_tools if tool.hidden and tool.server not in whole)
    return names + [f"{server}_{name}" for server, name in _routes(exposure, single)]


def _routes(exposure: Exposure, tools: Iterable[McpTool]) -> Iterable[tuple[str, str]]:
    """The server and the name under which a client sees each tool."""
    for tool in tools:
        yield GATEWAY, tool.alias
        if tool.server in exposure.direct:
            yield _safe(tool.server), _safe(tool.name)


def _hides_all_mcp(exposure: Exposure) -> bool:
    return not exposure.usable and not exposure.policy.may_use_server("any-other-server")


def _hides_some(exposure: Exposure, block: str) -> bool:
    named = _hidden_skills(exposure) if block == "skills" else _barred(exposure)
    return not exposure.hides_all(block) and (bool(named) or exposure.hides_unnamed(block))


def _hidden_skills(exposure: Exposure) -> list[str]:
    names = [*(skill.name for skill in exposure.project.skills), *exposure.named("skills")]
    return [name.rpartition("/")[2] for name in names if exposure.hides(f"skills:{name}")]


def _barred(exposure: Exposure) -> list[str]:
    names = [*exposure.project.agent_ids, *exposure.named("agents")]
    return [name for name in names if exposure.hides(f"agents:{name}")]


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


WRITERS: dict[str, Callable[[Exposure], Frontmatter]] = {"claude": _claude, "opencode": _opencode}
