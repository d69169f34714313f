"""What every adapter promises, on its real framework."""

import asyncio
import json

import pytest

from gatelist import GatelistError, Policy
from gatelist.adapters.gate import Answer
from tests.adapters.claude import run_claude
from tests.surfaces import drivers, shop

pytestmark = pytest.mark.anyio

TOUCH = {"command": "echo ran > out.txt"}
ASKING = "agents: {clerk: {rules: [{pattern: 'tools:bash', action: ask}]}}"


async def pydantic_ai(model, **settings):
    agent = pytest.importorskip("pydantic_ai").Agent
    from gatelist.adapters.pydantic_ai import Gatelist

    gate = Gatelist("clerk", **settings)
    await agent("openai-chat:m", tools=[drivers.bash], capabilities=[gate]).run("go")


async def openai_agents(model, **settings):
    agents = pytest.importorskip("agents")
    from gatelist.adapters.openai_agents import gated

    agent = gated(
        agents.Agent("a", tools=[agents.function_tool(drivers.bash)]), "clerk", **settings
    )
    await agents.Runner.run(agent, "go", run_config=drivers.openai_run_config(model))


def langchain_agent(settings, tools=(drivers.bash,)):
    pytest.importorskip("langchain_openai")
    from langchain.agents import create_agent

    from gatelist.adapters.langchain import Gatelist

    return create_agent("openai:m", tools, middleware=[Gatelist("clerk", **settings)])


async def langchain(model, **settings):
    await langchain_agent(settings).ainvoke({"messages": ["go"]})


async def langchain_blocking(model, **settings):
    await asyncio.to_thread(langchain_agent(settings).invoke, {"messages": ["go"]})


async def claude(model, **settings):
    await run_claude(model, "clerk", settings=settings)


@pytest.fixture(params=[pydantic_ai, openai_agents, langchain, langchain_blocking, claude])
def run(request, model, world):
    """Have the model call the shell so many times, and say whether it ever ran."""

    async def run(policy, times=1, **settings):
        world.build(policy)
        name = "Bash" if request.param is claude else "bash"
        model.play([{"tool": name, "args": TOUCH}] * times)
        await request.param(model, **settings)
        return (world.root / "out.txt").exists()

    return run


async def test_each_ask_goes_to_the_asker_and_after_hooks_see_what_ran(run, audit, world):
    answers, asks = [Answer(False), Answer(True, approver="Kim")], []

    async def asker(ask):
        asks.append((ask.key, ask.arguments))
        return answers.pop(0)

    hooked = ASKING.replace("]}}", "], hooks: {after_tool: [{command: 'cat >> after.json'}]}}}")
    assert await run(hooked, times=2, asker=asker)
    assert asks == [("tools:bash", TOUCH)] * 2
    assert audit("verdict", "approver") == [("deny", "the user"), ("allow", "Kim")]
    assert json.loads((world.root / "after.json").read_text())["arguments"] == TOUCH


async def test_error_inside_the_check_denies(run, audit, monkeypatch):
    judge = Policy.judge

    def failing(self, item, traits, skill=None, arguments=None, cwd=None):
        if arguments is not None:
            raise RuntimeError("a fault")
        return judge(self, item, traits, skill)

    monkeypatch.setattr(Policy, "judge", failing)
    assert not await run("agents: {clerk: {}}")
    assert audit() == [("tools:bash", "deny")]


async def test_channel_and_delegator_bind_the_calls(run, model, audit):
    rule = "{rules: [{pattern: '*', when: {command: 'echo *'}, action: deny, reason: Hush.}]}"
    policy = f"channels: {{slack: {rule}}}\nagents: {{clerk: {{}}, lead: {{}}}}"
    assert not await run(policy, channel="slack", via=["lead"])
    assert audit("verdict", "channel", "via") == [("deny", "slack", ["lead"])]
    assert "Hush." in model.requests[-1].results[0]


async def test_missing_required_server_leaves_no_tools_and_the_model_is_told(run, model):
    assert not await run("agents: {clerk: {mcp: {required: [git]}}}")
    assert model.requests[0].tools == []
    assert "required MCP servers: 'git'" in model.requests[0].system


async def test_missing_required_server_can_refuse_the_run(run, model):
    with pytest.raises(GatelistError, match="'git'"):
        await run("agents: {clerk: {mcp: {required: [git], on_missing: refuse}}}")
    assert model.requests == []


async def unnamed_in_pydantic_ai(model, entry):
    agent = pytest.importorskip("pydantic_ai").Agent
    from pydantic_ai.mcp import MCPToolset

    from gatelist.adapters.pydantic_ai import Gatelist

    toolsets = [MCPToolset({"mcpServers": {"shop": entry}}, init_timeout=120)]
    await agent(
        "openai-chat:m", toolsets=toolsets, capabilities=[Gatelist("clerk", keys=KEYS)]
    ).run("go")


async def unnamed_in_openai_agents(model, entry):
    agents = pytest.importorskip("agents")
    from agents.mcp import MCPServerStdio

    from gatelist.adapters.openai_agents import gated

    async with MCPServerStdio(entry, client_session_timeout_seconds=120) as server:
        agent = gated(agents.Agent("a", mcp_servers=[server]), "clerk", keys=KEYS)
        await agents.Runner.run(agent, "go", run_config=drivers.openai_run_config(model))


async def unnamed_in_langchain(model, entry):
    async with pytest.importorskip("langchain.mcp").MCPAdapter(
        {"mcpServers": {"shop": entry}}
    ) as server:
        agent = langchain_agent({"keys": KEYS}, await server.list_tools())
        await agent.ainvoke({"messages": ["go"]})


KEYS = {"browse": "mcp:shop/browse"}


@pytest.mark.parametrize(
    "framework", [unnamed_in_pydantic_ai, unnamed_in_openai_agents, unnamed_in_langchain]
)
async def test_mcp_tool_of_an_unnamed_server_is_withheld_unless_keys_places_it(
    framework, model, world, caplog
):
    # Plan mode lets `browse` through only if its read-only hint has been understood.
    world.build("agents: {clerk: {permission_mode: plan}}")
    model.play([{"tool": "refund"}, {"tool": "browse"}])
    await framework(model, world.shop)
    assert model.requests[0].tools == ["browse"]
    assert shop.calls(world.ledger) == ["browse"]
    assert "'refund' is withheld" in caplog.text


def test_langchain_prefix_does_not_claim_the_tools_of_a_longer_named_server(world):
    tools = pytest.importorskip("langchain_core.tools")
    from gatelist.adapters.langchain import Gatelist

    world.build("agents: {clerk: {mcp: {servers: {git_hub: {command: x}}, disabled: [git_hub]}}}")
    served = [tools.tool(name)(drivers.read) for name in ("git_log", "git_hub_erase")]
    assert [tool.name for tool in Gatelist("clerk").server("git", served, "git_")] == ["git_log"]


async def test_a_limit_holds(run, audit):
    limited = "agents: {clerk: {limits: [{pattern: 'tools:bash', calls: 1, per: day}]}}"
    assert await run(limited, times=2)
    assert [row[-1] for row in audit()] == ["allow", "deny"]


async def test_a_secret_in_a_result_does_not_reach_the_model(run, model, write, monkeypatch):
    write("keys", "MY_TOKEN=value-of-the-token")
    monkeypatch.setitem(TOUCH, "command", "cat keys | tee out.txt")
    assert await run("agents: {clerk: {redact: {files: [keys]}}}")
    assert "[redacted:MY_TOKEN]" in model.requests[-1].text
    assert "value-of-the-token" not in model.requests[-1].text


def test_langchain_masks_the_messages_of_every_command(world, write):
    tools = pytest.importorskip("langchain_core.tools")
    from langchain.agents.middleware import ToolCallRequest
    from langgraph.types import Command

    from gatelist.adapters.langchain import Gatelist

    write("keys", "MY_TOKEN=value-of-the-token")
    world.build("agents: {clerk: {redact: {files: [keys]}}}")
    message = {"role": "tool", "content": "value-of-the-token", "tool_call_id": "1"}
    commands = [Command(update={"messages": [{**message}]}) for _ in range(2)]
    call = {"name": "read", "args": {"path": "a"}, "id": "1"}
    request = ToolCallRequest(call, tools.tool("read")(drivers.read), {}, None)

    result = Gatelist("clerk").wrap_tool_call(request, lambda _: commands)

    assert [each.update["messages"][0]["content"] for each in result] == ["[redacted:MY_TOKEN]"] * 2
