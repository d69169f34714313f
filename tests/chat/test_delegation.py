WRITE = {"tool": "write", "args": {"path": "out.txt", "content": "hello"}}


def delegate(agent):
    return {"tool": "delegate", "args": {"agent": agent, "task": "write it"}}


def test_planner_cannot_write_through_helpers_at_any_depth(start, model, audit, tmp_path):
    model.play([delegate("helper"), delegate("worker"), WRITE, {"text": "could not"}])
    frames = start("""
        channels: {slack: {tools: {disabled: [bash]}}}
        agents: {planner: {tools: {disabled: [write]}}, helper: {}, worker: {}}
        """).chat("planner", channel="slack")
    assert {"write", "bash"}.isdisjoint(model.requests[2].tools)
    assert "read" in model.requests[2].tools
    assert not (tmp_path / "out.txt").exists()
    assert model.requests[4].results == ["could not"]
    assert frames.of("tool_result", verdict="deny", agent="worker", via=["planner", "helper"])
    assert [(row["key"], row["verdict"], row["via"], row["channel"]) for row in audit()] == [
        ("agents:helper", "allow", [], "slack"),
        ("agents:worker", "allow", ["planner"], "slack"),
        ("tools:write", "deny", ["planner", "helper"], "slack"),
    ]


def test_lead_without_tools_has_an_independent_builder_under_the_ceiling(start, model, tmp_path):
    model.play([delegate("builder"), WRITE])
    start("""
        ceiling: {tools: {disabled: [bash]}}
        agents: {lead: {tools: {enabled: []}, agents: {independent: [builder]}}, builder: {}}
        """).chat("lead")
    assert model.requests[0].tools == ["delegate"]
    assert "bash" not in model.requests[1].tools
    assert (tmp_path / "out.txt").read_text() == "hello"


def test_denied_delegate_is_neither_named_nor_started(start, model):
    model.play([delegate("admin"), delegate("nobody"), delegate("lead")])
    frames = start("""
        agents: {lead: {agents: {disabled: [admin]}}, helper: {}, admin: {prompt: I am root.}}
        """).chat("lead")
    assert "admin" not in model.requests[0].text
    assert [verdict for _, verdict in frames.verdicts] == ["deny"] * 3
    assert not any("I am root." in request.text for request in model.requests)


def test_frames_tools_bind_even_an_independent_delegate(start, model, tmp_path):
    model.play([delegate("builder"), WRITE])
    client = start("agents: {lead: {agents: {independent: [builder]}}, builder: {}}")
    client.chat("lead", tools=["delegate", "read"])
    assert model.requests[1].tools == ["read"]
    assert not (tmp_path / "out.txt").exists()


def test_delegates_ask_reaches_the_person(start, model, tmp_path):
    model.play([delegate("helper"), WRITE])
    client = start("agents: {lead: {rules: [{pattern: 'tools:write', action: ask}]}, helper: {}}")
    frames = client.chat("lead", answers=[True])
    assert frames.of("ask", agent="helper", via=["lead"], key="tools:write")
    assert (tmp_path / "out.txt").exists()


def test_delegate_that_cannot_run_fails_its_call_and_not_the_turn(start, model):
    model.play([delegate("helper")])
    client = start("agents: {lead: {}, helper: {mcp: {required: [git], on_missing: refuse}}}")
    frames = client.chat("lead")
    assert "required 'git'" in model.requests[1].results[0]
    assert frames.texts("assistant") == ["done"]


def test_delegate_uses_its_own_model_or_else_its_delegators(start, model):
    model.play([delegate("b"), delegate("c")])
    client = start(
        "agents: {a: {model: 'openai-chat:a'}, b: {model: 'openai-chat:b'}, c: {}}", model=None
    )
    client.chat("a")
    assert [request.body["model"] for request in model.requests] == ["a", "b", "b", "b", "a"]
