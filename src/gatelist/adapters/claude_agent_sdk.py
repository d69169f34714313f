"""For the Claude Agent SDK: `query(prompt="...", options=await gated(options, "reviewer"))`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from claude_agent_sdk import ClaudeAgentOptions

from gatelist.adapters.claude_hooks import Hooks, require_hooks
from gatelist.adapters.gate import Gate, Settings, Tool
from gatelist.catalog.pins import pinned_form
from gatelist.catalog.requests import says_read_only
from gatelist.clients import names
from gatelist.clients.hook.skills import skill_requests
from gatelist.clients.hook.spellings import TOOL_STYLES
from gatelist.config.servers import ServerSpec
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import State
from gatelist.mcp.wire import Json
from gatelist.policy.errors import GatelistError
from gatelist.policy.keys import mcp_tool_key
from gatelist.policy.patterns import as_list, literal_prefix

__all__ = ["gated"]

_OUR_NAMES = names.TOOLS["claude"]
_BOOKKEEPING = names.BOOKKEEPING["claude"]
_RESOURCE_TOOLS = names.RESOURCE_TOOLS["claude"]


async def gated(
    options: ClaudeAgentOptions, agent: str | Gate, **settings: Unpack[Settings]
) -> ClaudeAgentOptions:
    """A copy of the options that hides what the agent may not use, and checks each call.

    Each usable server of `mcp_servers` is started once here, to learn its tools.
    """
    gate = Gate.of(agent, "claude-agent-sdk", settings)
    if "keys" in settings or not isinstance(options.mcp_servers, dict):
        raise GatelistError("Name the servers in a dict `mcp_servers`. `keys` does not apply here.")
    require_hooks(options)
    servers = {
        name: entry
        for name, entry in options.mcp_servers.items()
        if name == names.GATEWAY or gate.policy.may_use_server(name)
    }
    direct = {name: entry for name, entry in servers.items() if name != names.GATEWAY}
    catalogs = await _catalogs(gate, direct, str(options.cwd or "."))
    served = [_served(gate, server, tool) for server, tools in catalogs.items() for tool in tools]
    # The gateway sees to the required servers that are behind it.
    behind = gate.project.servers_of(gate.policy.agent) if names.GATEWAY in servers else ()
    running = [*catalogs, *behind]
    served, notice = gate.screen(served, running)
    offered = {
        mcp_tool_key(server, tool["name"]): pinned_form(tool)
        for server, tools in catalogs.items()
        for tool in tools
    }
    hooks = Hooks(gate, offered, running).added_to(options.hooks or {})
    options = replace(options, hooks=hooks, mcp_servers=servers, strict_mcp_config=True)
    if notice:
        prompt = _with_notice(options.system_prompt, notice)
        return replace(options, tools=[], mcp_servers={}, skills=[], system_prompt=prompt)
    hidden = [tool.name for tool in served if tool.refusal]
    return _without_own_tools(gate, replace(options, skills=_skills(gate, options)), hidden)


async def _catalogs(gate: Gate, servers: Mapping[str, Any], cwd: str) -> dict[str, list[Json]]:
    """The tools of each server that answers."""
    catalogs = {
        name: await _tools_in_process(entry["instance"])
        for name, entry in servers.items()
        if entry.get("type") == "sdk"
    }
    specs = [
        ServerSpec.from_entry(name, entry, cwd, "mcp_servers")
        for name, entry in servers.items()
        if name not in catalogs
    ]
    async with Pool(specs, gate.project.state_dir) as pool:
        await pool.settled()
        running = [server for server in pool.servers if server.state is State.RUNNING]
        return catalogs | {server.name: list(server.catalog.tools) for server in running}


async def _tools_in_process(server: Any) -> list[Json]:
    from mcp import Client

    async with Client(server) as client:
        return [tool.model_dump(by_alias=True) for tool in (await client.list_tools()).tools]


def _served(gate: Gate, server: str, tool: Json) -> Tool:
    spell = TOOL_STYLES["claude"].spell
    name = f"mcp__{spell(server)}__{spell(tool['name'])}"
    return gate.mcp_tool(name, server, tool["name"], says_read_only(tool))


def _skills(gate: Gate, options: ClaudeAgentOptions) -> Any:
    if not any(layer.limits_skills for layer in gate.policy.layers):
        return options.skills

    def passes(name: str) -> bool:
        meant = skill_requests(name, {}, gate.project)
        return not any(gate.policy.answer(each._replace(arguments=None)).denied for each in meant)

    installed = (skill.folder.name for skill in gate.project.skills)
    wanted = options.skills if isinstance(options.skills, list) else dict.fromkeys(installed)
    return list(filter(passes, wanted))


def _without_own_tools(
    gate: Gate, options: ClaudeAgentOptions, hidden: list[str]
) -> ClaudeAgentOptions:
    agents = (*gate.project.agent_ids, *names.BUILT_IN_AGENTS["claude"], *(options.agents or ()))
    barred = {agent for agent in agents if gate.policy.decide(f"agents:{agent}").denied}

    def passes(name: str) -> bool:
        ours = _OUR_NAMES.get(name, name)
        if ours == names.SKILL:
            return options.skills != []
        if ours == names.DELEGATE:
            return barred != set(agents)
        if name in _RESOURCE_TOOLS:
            return bool(options.mcp_servers)
        return not gate.policy.decide(f"tools:{ours}", bookkeeping=name in _BOOKKEEPING).denied

    chosen = options.tools if isinstance(options.tools, list) else None
    known = sorted({*_OUR_NAMES, *_BOOKKEEPING, *_RESOURCE_TOOLS, *_named(gate), *(chosen or ())})
    hidden += [name for name in known if not passes(name)]
    hidden += [f"Agent({agent})" for agent in sorted(barred)]
    # Under an allow-list, the tools of a newer Claude Code must go too.
    if chosen is None and not passes("AnyOtherTool"):
        options = replace(options, tools=list(filter(passes, known)))
    return replace(options, disallowed_tools=[*options.disallowed_tools, *hidden])


def _named(gate: Gate) -> list[str]:
    """Claude Code's own names, such as CronCreate, that the policy writes out."""
    written: list[str] = []
    for layer in gate.policy.layers:
        block = layer.data["tools"]
        for field in ("allowed", "disabled", "enabled"):
            written += as_list(block.get(field) or ())
        written += [rule.pattern.removeprefix("tools:") for rule in layer.rules]
        written += layer.toolsets.get(block.get("toolset")) or ()
    return [name for name in written if name[:1].isupper() and literal_prefix(name) == name]


def _with_notice(prompt: Any, notice: str) -> Any:
    if not isinstance(prompt, dict):
        return f"{prompt or ''}\n\n{notice}".strip()
    if prompt["type"] == "preset":
        return {**prompt, "append": f"{prompt.get('append', '')}\n\n{notice}".strip()}
    raise GatelistError(notice)
