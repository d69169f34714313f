"""The examples of docs/adapters.md, run as they are written."""

import ast
import inspect
import re
from pathlib import Path

import pytest

from gatelist.adapters.gate import Gate
from tests.adapters.claude import alone
from tests.surfaces import drivers

pytestmark = pytest.mark.anyio

MANUAL = (Path(__file__).parents[2] / "docs/adapters.md").read_text()
EXAMPLES = {
    re.findall(r"(?m)^#+ (.*)", MANUAL[: match.start()])[-1]: match[1]
    for match in re.finditer(r"(?ms)^```python\n(.*?)^```", MANUAL)
}
FRAMEWORKS = {
    "pydantic-ai": "pydantic_ai",
    "LangChain": "langchain_openai",
    "OpenAI Agents SDK": "agents",
    "Claude Agent SDK": "claude_agent_sdk",
}
POLICY = """
agents:
  reviewer:
    tools: {disabled: [write]}
    rules: [{pattern: "tools:bash", action: ask}]
"""


@pytest.fixture(autouse=True)
def project(world):
    world.build(POLICY)


async def run(heading, **names):
    names |= {"read": drivers.read, "write": drivers.write}
    code = compile(EXAMPLES[heading], heading, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if inspect.isawaitable(running := eval(code, names)):
        await running
    return names


def test_no_example_is_left_out():
    assert EXAMPLES.keys() == {*FRAMEWORKS, "Settings", "Your own loop"}


@pytest.mark.parametrize("heading", FRAMEWORKS)
async def test_frameworks_example_hides_one_tool_and_runs_the_other(heading, model, world, audit):
    framework = pytest.importorskip(FRAMEWORKS[heading])
    if heading == "OpenAI Agents SDK":
        framework.set_tracing_disabled(True)
    if heading == "Claude Agent SDK":
        model.play([{"tool": "Read", "args": {"file_path": str(world.root / "note.txt")}}])
        with alone(model):
            await run(heading)
    else:
        model.play([{"tool": "read", "args": {"path": "note.txt"}}])
        await run(heading)
    assert {"read", "write"} & set(map(str.lower, model.requests[0].tools)) == {"read"}
    assert "words of the note" in model.requests[-1].results[0]
    assert audit() == [("tools:read", "allow")]


@pytest.mark.parametrize(("typed", "verdict"), [("y", "allow"), ("", "deny")])
async def test_asker_passes_on_what_is_typed(typed, verdict):
    gate = Gate("reviewer", asker=(await run("Settings", input=lambda _: typed))["asker"])
    assert (await gate.check(gate.tool("bash"), {"command": "ls"})).verdict == verdict


async def test_own_loop_hides_and_blocks(world):
    names = await run("Your own loop")
    assert names["offered"] == ["read"]
    assert await names["call"]("read", {"path": "note.txt"}) == "words of the note"
    assert "Refused" in await names["call"]("write", {"path": "out.txt", "content": "scribble"})
    assert "no such tool" in await names["call"]("made_up", {})
    assert "scribble" not in world.traces()
