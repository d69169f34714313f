import pytest

pytestmark = pytest.mark.usefixtures("skills")

POET = "agents: {poet: {skills: {disabled: [payroll]}}}"


@pytest.mark.parametrize(
    "block", ["{disabled: [payroll]}", "{allowed: [haiku]}", "{categories: [poetry]}"]
)
def test_refused_skill_is_a_system_message_and_the_model_is_not_called(start, model, audit, block):
    frames = start(f"agents: {{poet: {{skills: {block}}}}}").chat("poet", "/skill payroll pay me")
    (row,) = audit()
    assert (row["key"], row["verdict"], row["surface"]) == ("skills:payroll", "deny", "chat")
    assert frames[-2:] == [
        {"type": "message", "role": "system", "text": f"[error] skill payroll: {row['reason']}"},
        {"type": "done"},
    ]
    assert model.requests == []


def test_allowed_skill_is_expanded_into_the_users_turn(start, model):
    start(POET).chat("poet", "/skill haiku about rain\nand wind")
    (request,) = model.requests
    assert "Body of haiku." in request.user
    assert request.user.endswith("about rain\nand wind")


def test_model_is_sent_nothing_of_a_denied_skill(start, model):
    client = start("agents: {poet: {skills: {disabled: [payroll], preload: [haiku, payroll]}}}")
    frames = client.chat("poet")
    (request,) = model.requests
    assert "About haiku." in request.text
    assert "Body of haiku." in request.system
    assert "payroll" not in request.text
    assert frames.texts("system")[0].startswith("[warning] skill payroll is not preloaded")


def test_model_cannot_load_a_denied_skill_by_any_tool(start, model):
    model.play(
        [
            {"tool": "skill", "args": {"name": "haiku"}},
            {"tool": "skill", "args": {"name": "payroll"}},
            {"tool": "skill", "args": {"name": "haiku", "file": "../payroll/SKILL.md"}},
            {"tool": "read", "args": {"path": ".agents/skills/payroll/SKILL.md"}},
            {"tool": "skill", "args": {"name": ["payroll"]}},
        ]
    )
    frames = start(POET).chat("poet")
    assert [f["is_error"] for f in frames.of("tool_result")] == [False, True, True, True, True]
    assert model.requests[-1].results[0] == "Body of haiku."
    assert "Body of payroll" not in model.requests[-1].text


def test_agent_without_skills_has_no_skill_tool(start, model):
    model.play([{"tool": "skill", "args": {"name": "haiku"}}])
    frames = start("agents: {poet: {skills: {disabled: ['*']}}}").chat("poet")
    assert "skill" not in model.requests[0].tools
    assert frames.verdicts == [("skills:haiku", "deny")]


def test_preloaded_skill_leaves_the_prompt_once_it_is_denied(start, model, policy):
    client = start("agents: {poet: {skills: {preload: [haiku]}}}")
    session = client.chat("poet").session
    policy("agents: {poet: {skills: {preload: [haiku], disabled: [haiku]}}}")
    client.chat("poet", session_id=session)
    assert ["haiku" in request.text for request in model.requests] == [True, False]


def test_ambiguous_name_lists_only_the_candidates_that_the_agent_has(start, write):
    for team in ("web", "data", "secret"):
        write(f".agents/skills/{team}/deploy/SKILL.md", "---\ndescription: Ships.\n---\nShip.")
    client = start("agents: {ops: {skills: {disabled: ['secret/*']}}}")
    assert client.chat("ops", "/skill deploy").texts("system") == [
        "[error] skill deploy: the name is ambiguous; choose one of data/deploy, web/deploy"
    ]


def test_unknown_skill_suggests_only_an_allowed_one(start):
    client = start(POET)
    assert client.chat("poet", "/skill haku").texts("system")[0].endswith("did you mean 'haiku'?")
    assert "payroll" not in client.chat("poet", "/skill payrol").texts("system")[0]
    assert "/skill NAME" in client.chat("poet", " /skill ").texts("system")[0]


def test_typed_skill_that_asks_waits_for_the_person(start, model):
    client = start("agents: {poet: {rules: [{pattern: 'skills:haiku', action: ask}]}}")
    refused = client.chat("poet", "/skill haiku", answers=[False])
    assert refused.texts("system")[0].startswith("[error] skill haiku: Denied by")
    assert model.requests == []
    client.chat("poet", "/skill haiku", answers=[True])
    assert "Body of haiku." in model.requests[0].user


def test_skills_and_tools_are_listed_without_a_model(start):
    client = start(
        "agents: {poet: {skills: {disabled: [payroll]}, tools: {allowed: [read]}}}", model=None
    )
    assert client.chat("poet", "/skills").texts("system") == [
        "Skills of poet:\n- haiku: About haiku."
    ]
    (tools,) = client.chat("poet", "/tools").texts("system")
    assert [line.partition(":")[0] for line in tools.splitlines()[1:]] == ["- read", "- skill"]
    client.send("list", agent_id="poet")
    assert client.until()[0]["skills"] == [{"name": "haiku", "description": "About haiku."}]
