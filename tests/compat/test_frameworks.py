"""Each adapter's line, as the release's docs/adapters.md shows it."""

import pytest

from gatelist.adapters.gate import Gate

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("space")]


def read(path: str) -> str:
    """Read a file."""
    return f"words of {path}"


def write(path: str) -> str:
    """Write a file."""
    return "written"


async def with_pydantic_ai(profile, **settings):
    framework = pytest.importorskip("pydantic_ai")
    from gatelist.adapters.pydantic_ai import Gatelist

    gate = Gatelist(profile, **settings)
    notes = gate.server("notes", framework.FunctionToolset())
    options = {"tools": [read, write], "toolsets": [notes], "capabilities": [gate]}
    await framework.Agent("openai-chat:scripted", **options).run("go")


async def with_langchain(profile, **settings):
    pytest.importorskip("langchain_openai")
    create_agent = pytest.importorskip("langchain.agents").create_agent
    from gatelist.adapters.langchain import Gatelist

    gate = Gatelist(profile, **settings)
    tools = [read, write, *gate.server("notes", [], prefix="notes_")]
    await create_agent("openai:scripted", tools, middleware=[gate]).ainvoke({"messages": ["go"]})


async def with_openai_agents(profile, **settings):
    agents = pytest.importorskip("agents")
    from gatelist.adapters.openai_agents import gated

    agent = agents.Agent("Builder", tools=list(map(agents.function_tool, (read, write))))
    config = agents.RunConfig(tracing_disabled=True)
    await agents.Runner.run(gated(agent, profile, **settings), "go", run_config=config)


@pytest.mark.parametrize("given", ["id", "gate"])
@pytest.mark.parametrize("run", [with_pydantic_ai, with_langchain, with_openai_agents])
async def test_agent_sees_and_runs_only_what_is_allowed(run, given, model):
    model.play([{"tool": "read", "args": {"path": path}} for path in ("note.txt", ".env")])
    await (run("builder", channel="slack") if given == "id" else run(Gate("builder")))
    assert model.requests[0].tools == ["read"]
    allowed, refused = model.requests[-1].results
    assert allowed == "words of note.txt"
    assert "No secrets." in refused


async def test_claude_options_hide_one_tool_and_check_the_other(space):
    sdk = pytest.importorskip("claude_agent_sdk")
    from gatelist.adapters.claude_agent_sdk import gated

    options = await gated(sdk.ClaudeAgentOptions(allowed_tools=["Read", "Write"]), "builder")
    assert "Write" in options.disallowed_tools
    assert options.strict_mcp_config

    async def is_refused(name):
        event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(space.root)}
        event |= {"tool_name": "Read", "tool_input": {"file_path": str(space.root / name)}}
        hooks = [hook for matcher in options.hooks["PreToolUse"] for hook in matcher.hooks]
        replies = [await hook(event, "id", {"signal": None}) for hook in hooks]
        # Claude Code takes a refusal in either of two forms.
        newer = [reply.get("hookSpecificOutput", {}).get("permissionDecision") for reply in replies]
        return "deny" in newer or "block" in [reply.get("decision") for reply in replies]

    assert not await is_refused("note.txt")
    assert await is_refused(".env")
