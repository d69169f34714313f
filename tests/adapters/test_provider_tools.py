"""A provider's tool is held by the limits on the native one that it stands for."""

import pytest

from gatelist import GatelistError
from tests.surfaces import drivers

pytestmark = pytest.mark.anyio

POLICY = """
agents:
  free: {}
  offline: {tools: {disabled: [web_search, web_fetch, bash, write, read]}}
  careful:
    rules:
      - {pattern: "tools:bash", when: {command: "touch *"}, action: deny}
      - {pattern: "tools:web_*", action: ask}
      - {pattern: "tools:edit", when: {path: .env}, action: deny}
  unskilled: {skills: {disabled: ["*"]}}
"""


@pytest.fixture(autouse=True)
def policy(world):
    world.build(POLICY)


def passed_on(agent, tools, model=None):
    pytest.importorskip("langchain_openai")
    from langchain.agents.middleware import ModelRequest

    from gatelist.adapters.langchain import Gatelist

    request = ModelRequest(model=model, messages=[], tools=tools)
    return Gatelist(agent).wrap_model_call(request, lambda screened: screened.tools)


@pytest.mark.parametrize(
    "tool",
    [
        {"type": "web_search_preview"},
        {"type": "web_search_2025_08_26"},
        {"type": "web_fetch_20250910", "name": "web_fetch"},
        {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"},
        {"type": "local_shell"},
        {"type": "apply_patch"},
        {"code_execution": {}, "google_search": {}},
        {"urlContext": {}},
    ],
    ids=str,
)
def test_langchain_withholds_a_providers_tool_under_any_of_its_names(tool):
    drawing = {"type": "image_generation"}
    assert passed_on("free", [tool, drawing]) == [tool, drawing]
    for agent in ("offline", "careful"):
        assert passed_on(agent, [tool, drawing]) == [drawing]


def test_langchain_refuses_a_denied_tool_that_is_bound_to_the_model(model):
    chat = pytest.importorskip("langchain_openai").ChatOpenAI
    search = [{"type": "web_search_preview"}]
    for bound in (
        chat(model="m").bind_tools(search),
        chat(model="m", model_kwargs={"tools": search}),
        chat(model="m").bind(web_search_options={}),
    ):
        assert passed_on("free", [], bound) == []
        with pytest.raises(GatelistError, match="bound to the model"):
            passed_on("offline", [], bound)


@pytest.fixture
def run_in_sandbox(model):
    pytest.importorskip("agents")
    from agents import Runner
    from agents.sandbox import SandboxAgent, SandboxRunConfig
    from agents.sandbox.capabilities import Filesystem, Shell
    from agents.sandbox.sandboxes import UnixLocalSandboxClient

    from gatelist.adapters.openai_agents import gated

    def run(profile, *more):
        config = drivers.openai_run_config(model)
        config.sandbox = SandboxRunConfig(client=UnixLocalSandboxClient())
        agent = SandboxAgent("worker", capabilities=[Shell(), Filesystem(), *more])
        return Runner.run(gated(agent, profile), "go", run_config=config)

    return run


@pytest.mark.parametrize(
    ("profile", "offered"),
    [
        ("free", ["exec_command", "view_image", "write_stdin"]),
        ("careful", ["view_image"]),
        ("offline", []),
    ],
)
async def test_a_sandbox_agents_shell_is_held_as_bash(
    run_in_sandbox, model, tmp_path, audit, profile, offered
):
    marker = tmp_path / "ran"
    model.play([{"tool": "exec_command", "args": {"cmd": f"touch {marker}", "login": False}}])
    await run_in_sandbox(profile)
    assert sorted(model.requests[0].tools) == offered
    assert marker.exists() == (profile == "free")
    assert (("tools:exec_command", "allow") in audit()) == (profile == "free")


async def test_a_capability_that_goes_round_the_gate_is_refused(run_in_sandbox, model):
    from agents.sandbox.capabilities import Memory, Skill, Skills

    skills = Skills(skills=[Skill(name="ship", description="Ships.", content="Ship.")])
    for capability, words in ((skills, "Skills capability"), (Memory(), "generate=None")):
        with pytest.raises(GatelistError, match=words):
            await run_in_sandbox("unskilled", capability)
    assert not model.requests
