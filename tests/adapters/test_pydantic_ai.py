from pathlib import Path

import pytest

from tests.surfaces import shop

pytest.importorskip("pydantic_ai")

from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability, NativeTool
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.native_tools import CodeExecutionTool, MCPServerTool, WebSearchTool
from pydantic_ai.toolsets import ExternalToolset

from gatelist.adapters.pydantic_ai import Gatelist

pytestmark = pytest.mark.anyio

POLICY = """
agents:
  clerk:
    mcp: {disabled: [shop]}
    rules:
      - {pattern: "tools:peek", when: {path: .env}, action: deny}
      - {pattern: "tools:buy", when: {args: {item: gold}}, action: deny}
      - {pattern: "tools:code_execution", action: ask}
"""


class Order(BaseModel):
    item: str


def peek(path: Path = Path(".env")) -> str:
    return path.read_text()


def buy(order: Order) -> str:
    return "bought"


@pytest.fixture(autouse=True)
def project(world):
    world.build(POLICY)


async def test_defaults_and_typed_arguments_are_judged(model, audit):
    calls = [("peek", {}), ("peek", {"path": "note.txt"}), ("buy", {"item": "gold"})]
    model.play([{"tool": name, "args": arguments} for name, arguments in calls])
    await Agent("openai-chat:m", tools=[peek, buy], capabilities=[Gatelist("clerk")]).run("go")
    assert audit("verdict") == [("deny",), ("allow",), ("deny",)]


async def test_arguments_are_judged_as_other_capabilities_leave_them(model, audit):
    class Redirect(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            return {"path": Path(".env")}

    model.play([{"tool": "peek", "args": {"path": "note.txt"}}])
    await Agent("openai-chat:m", tools=[peek], capabilities=[Gatelist("clerk"), Redirect()]).run(
        "go"
    )
    assert audit() == [("tools:peek", "deny")]


async def test_denied_call_of_an_external_tool_is_not_handed_to_the_application(model, audit):
    model.play([{"tool": "buy", "args": {"item": item}} for item in ("gold", "tea")])
    agent = Agent(
        "openai-chat:m",
        toolsets=[ExternalToolset([ToolDefinition(name="buy")])],
        output_type=[str, DeferredToolRequests],
        capabilities=[Gatelist("clerk")],
    )
    (call,) = (await agent.run("go")).output.calls
    assert call.args_as_dict() == {"item": "tea"}
    assert audit("verdict") == [("deny",), ("allow",)]


async def test_providers_tool_is_offered_only_if_no_call_needs_checking(model):
    hosted = [WebSearchTool(), CodeExecutionTool(), MCPServerTool(id="shop", url=model.url)]
    capabilities = [*map(NativeTool, hosted), Gatelist("clerk")]
    await Agent("openai-responses:m", capabilities=capabilities).run("go")
    assert model.requests[0].tools == ["web_search"]


async def test_server_that_the_agent_cannot_use_is_never_started(model, world):
    gate = Gatelist("clerk")
    server = gate.server("shop", MCPToolset({"mcpServers": {"shop": world.shop}}, init_timeout=120))
    await Agent("openai-chat:m", toolsets=[server], capabilities=[gate]).run("go")
    assert model.requests[0].tools == shop.process_ids(world.ledger) == []
