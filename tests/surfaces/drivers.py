"""How each surface is made to list its items and to try each case, in order.

A surface joins the table with one function here: `async def driver(world, cases, model) -> Seen`,
under `@surface(...)` with the kinds of key that it serves. `world.root` is the working folder.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.surfaces.cases import AGENT, Seen
from tests.surfaces.rows import library_gate

SURFACES = {}
EVERY_KIND = ("tools", "mcp", "skills", "files")


def surface(*kinds, runs=True, logs_hidden=True, apart=()):
    """`runs` is off for a surface that only judges; `logs_hidden`, if another refuses first."""

    def register(driver):
        SURFACES[driver.__name__] = (driver, kinds, runs, logs_hidden, apart)
        return driver

    return register


def read(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


def write(path: str, content: str) -> str:
    """Write a file."""
    return str(Path(path).write_text(content))


def bash(command: str) -> str:
    """Run a shell line."""
    return subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout


OWN_TOOLS = [read, write, bash]


def alias(case):
    return {
        "tools": case.name,
        "mcp": f"shop__{case.name}",
    }.get(case.kind, "skill")


def bare(case):
    return case.name


def play(model, cases, name_of, arguments_of=lambda case: case.arguments):
    model.play([{"tool": name_of(case), "args": arguments_of(case)} for case in cases])


def listed(cases, name_of, names, text):
    """A skill is listed by its line in a catalogue."""
    return {
        case.key
        for case in cases
        if name_of(case) in names
        and (not case.key.startswith("skills:") or f"- {case.name}" in text)
    }


def seen_by(model, cases, name_of):
    first, *_, last = model.requests
    return Seen(listed(cases, name_of, first.tools, first.text), last.text)


@surface(*EVERY_KIND, runs=False)
async def library(world, cases, model):
    gate = library_gate(cases)
    for case in cases:
        await gate.check(gate.tool(case.key), case.arguments)
    return Seen({case.key for case in cases if not gate.policy.decide(case.key).denied}, "")


@surface(*EVERY_KIND)
async def call(world, cases, model):
    answers = [run_command("call", AGENT, c.key, "--args", json.dumps(c.arguments)) for c in cases]
    return Seen(None, "\n".join(answers))


def run_command(*words):
    command = [sys.executable, "-m", "gatelist", *words]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout


@surface("mcp", "skills", "files")
async def gateway(world, cases, model):
    from mcp import Client, StdioServerParameters

    arguments = ["-m", "gatelist", "serve", "--agent", AGENT]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with Client(command) as client:
        return await through_mcp_client(client, cases)


@surface("mcp", "skills", "files")
async def http_gateway(world, cases, model):
    from mcp import Client

    from tests.http.gateway import served

    with served(world.root, "--agent", AGENT) as running:
        async with Client(running.url) as client:
            return await through_mcp_client(client, cases)


async def through_mcp_client(client, cases):
    from mcp import MCPError

    tools = (await client.list_tools()).tools
    results = []
    for case in cases:
        try:
            results.append(await client.call_tool(alias(case), case.arguments))
        except MCPError as error:
            results.append(error)
    return Seen(listed(cases, alias, [tool.name for tool in tools], str(tools)), str(results))


@surface(*EVERY_KIND)
async def chat(world, cases, model):
    pytest.importorskip("pydantic_ai")
    from tests.chat.client import connected, serving

    play(model, cases, alias)
    with serving(world.root) as address, connected(address) as client:
        assert client.chat(AGENT).errors == []
    return seen_by(model, cases, alias)


@surface("tools", "mcp")
async def pydantic_ai(world, cases, model):
    pytest.importorskip("pydantic_ai")
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset

    from gatelist.adapters.pydantic_ai import Gatelist

    def prefixed(case):
        return f"any_{case.name}" if case.kind == "mcp" else case.name

    play(model, cases, prefixed)
    gate = Gatelist(AGENT)
    shop = gate.server(
        "shop", MCPToolset({"mcpServers": {"shop": world.shop}}, init_timeout=120)
    ).prefixed("any")
    await Agent("openai-chat:m", tools=OWN_TOOLS, toolsets=[shop], capabilities=[gate]).run("go")
    return seen_by(model, cases, prefixed)


def openai_run_config(model):
    from agents import OpenAIProvider, RunConfig

    return RunConfig(
        model_provider=OpenAIProvider(base_url=f"{model.url}/v1", api_key="dummy"),
        tracing_disabled=True,
        tool_not_found_behavior="return_error_to_model",
    )


@surface("tools", "mcp")
async def openai_agents(world, cases, model):
    pytest.importorskip("agents")
    from agents import Agent, Runner, function_tool
    from agents.mcp import MCPServerStdio

    from gatelist.adapters.openai_agents import gated

    play(model, cases, bare)
    async with MCPServerStdio(world.shop, name="shop", client_session_timeout_seconds=120) as shop:
        agent = Agent("any", tools=list(map(function_tool, OWN_TOOLS)), mcp_servers=[shop])
        await Runner.run(
            gated(agent, AGENT), "go", max_turns=50, run_config=openai_run_config(model)
        )
    return seen_by(model, cases, bare)


@surface("tools", "mcp")
async def langchain(world, cases, model):
    pytest.importorskip("langchain_openai")
    from langchain.agents import create_agent
    from langchain.mcp import MCPAdapter

    from gatelist.adapters.langchain import Gatelist

    play(model, cases, bare)
    gate = Gatelist(AGENT)
    async with MCPAdapter({"mcpServers": {"shop": world.shop}}) as shop:
        tools = [*OWN_TOOLS, *gate.server("shop", await shop.list_tools())]
        await create_agent("openai:m", tools, middleware=[gate]).ainvoke({"messages": ["go"]})
    return seen_by(model, cases, bare)


def claude_name(case):
    names = {"tools": case.name.title(), "mcp": f"mcp__shop__{case.name}", "skills": "Skill"}
    return names[case.kind]


def claude_arguments(case):
    renamed = {} if case.kind == "mcp" else {"path": "file_path", "name": "skill"}
    return {renamed.get(name, name): value for name, value in case.arguments.items()}


# Claude Code turns down a tool or a skill that it was told to hide before it calls any hook.
# It also makes a path absolute.
@surface("tools", "mcp", "skills", logs_hidden=False, apart=["arguments"])
async def claude_agent_sdk(world, cases, model):
    from tests.adapters.claude import run_claude

    play(model, cases, claude_name, claude_arguments)
    await run_claude(model, AGENT, mcp_servers={"shop": world.shop})
    return seen_by(model, cases, claude_name)
