import pytest

from gatelist import GatelistError
from tests.surfaces import drivers

pytest.importorskip("agents")

from agents import Agent, AgentHooks, LocalShellTool, Runner, WebSearchTool, function_tool, handoff

from gatelist.adapters.openai_agents import gated

pytestmark = pytest.mark.anyio

POLICY = """
agents:
  planner:
    tools: {disabled: [write]}
    agents: {disabled: [admin]}
    rules: [{pattern: "agents:cashier", action: ask}]
  helper: {}
  admin: {}
  cashier: {}
"""
WRITE = {"tool": "write", "args": {"path": "out.txt", "content": "scribble"}}


@pytest.fixture
def run(model, world):
    world.build(POLICY)
    return lambda agent: Runner.run(agent, "go", run_config=drivers.openai_run_config(model))


def worker(name):
    return Agent(name, tools=[function_tool(drivers.read), function_tool(drivers.write)])


@pytest.mark.parametrize(
    "target",
    [
        lambda: worker("helper"),
        lambda: handoff(worker("helper")),
        lambda: gated(worker("helper"), "helper"),
    ],
)
async def test_agent_that_takes_over_stays_under_the_one_that_handed_off(run, model, audit, target):
    model.play([{"tool": "transfer_to_helper"}, WRITE])
    planner = gated(Agent("any", handoffs=[worker("admin"), worker("stranger")]), "planner")
    planner.handoffs.append(target())
    await run(planner)
    assert [request.tools for request in model.requests[:2]] == [["transfer_to_helper"], ["read"]]
    assert audit("key", "verdict", "via") == [
        ("agents:helper", "allow", []),
        ("tools:write", "deny", ["planner"]),
    ]


async def test_refused_handoff_ends_the_run(run, model):
    model.play([{"tool": "transfer_to_cashier"}])
    with pytest.raises(GatelistError, match="agents:cashier"):
        await run(gated(Agent("any", handoffs=[worker("cashier")]), "planner"))
    assert len(model.requests) == 1


async def test_agent_used_as_a_tool_stays_under_its_caller_or_is_withheld(run, model, world):
    model.play([{"tool": "help", "args": {"input": "write it"}}, WRITE])
    tools = [
        gated(worker("any"), "helper").as_tool("help", "Helps."),
        gated(worker("any"), "admin").as_tool("administer", "Denied."),
        worker("helper").as_tool("ungated", "Would escape."),
    ]
    await run(gated(Agent("any", tools=tools), "planner"))
    assert [request.tools for request in model.requests[:2]] == [["help"], ["read"]]
    assert "scribble" not in world.traces()


async def test_agent_used_as_a_tool_keeps_its_own_need_for_approval(run, model):
    model.play([{"tool": "help", "args": {"input": "write it"}}])
    tool = gated(worker("any"), "helper").as_tool("help", "Helps.")
    tool.needs_approval = True
    result = await run(gated(Agent("any", tools=[tool]), "planner"))
    assert [each.tool_name for each in result.interruptions] == ["help"]


async def test_clone_stays_gated_and_the_original_is_untouched(run, model):
    original = worker("any")
    await run(gated(original, "planner").clone(name="other"))
    await run(original)
    assert [request.tools for request in model.requests] == [["read"], ["read", "write"]]


async def test_local_tool_whose_calls_cannot_be_checked_is_withheld(run, model):
    await run(gated(Agent("any", tools=[WebSearchTool(), LocalShellTool(print)]), "helper"))
    assert model.requests[0].tools == ["web_search"]


async def test_agents_own_hooks_still_run(run):
    heard = []

    class Listening(AgentHooks):
        async def on_llm_end(self, *arguments):
            heard.append("llm_end")

        async def on_end(self, *arguments):
            heard.append("end")

    await run(gated(Agent("any", hooks=Listening()), "helper"))
    assert heard == ["llm_end", "end"]
