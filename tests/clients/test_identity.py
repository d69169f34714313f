"""Whose call it is. Each profile here lacks one tool, so the tools left tell the layers."""

import json
import os

import pytest

from gatelist import GatelistError
from gatelist.state.audit import open_log

AGENTS = """
agents:
  a: {tools: {disabled: [A]}}
  b: {tools: {disabled: [B]}}
  c: {tools: {disabled: [C]}, agents: {disabled: [secret]}}
  lead: {tools: {disabled: [L]}, agents: {independent: [b]}}
"""


@pytest.fixture(autouse=True)
def project(load):
    return load(f"default_agent: a{AGENTS}")


@pytest.fixture
def layers(hook):
    def layers(client="claude", **fields):
        answers = {tool: hook(client, tool, **{"session_id": "s", **fields}) for tool in "ABCL"}
        return "".join(tool for tool, answer in answers.items() if answer.verdict == "deny")

    return layers


@pytest.fixture
def delegate(hook):
    def delegate(to, **fields):
        answer = hook("claude", "Agent", {"subagent_type": to}, session_id="s", **fields)
        assert answer.verdict == "allow"

    return delegate


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"agent": "c", "agent_type": "b", "default": "lead"}, "C"),
        ({"agent_type": "b", "default": "lead"}, "B"),
        ({"default": "lead"}, "L"),
        ({}, "A"),
        ({"client": "opencode", "agent_type": "build", "ancestors": []}, "A"),
    ],
)
def test_the_person_then_the_client_then_the_default_names_the_agent(fields, expected, layers):
    assert layers(**fields) == expected


def test_with_no_agent_the_error_says_how_to_name_one(load, layers):
    load(AGENTS)
    with pytest.raises(GatelistError, match=r"default_agent.*GATELIST_AGENT.*--agent"):
        layers()
    assert layers(agent_type="b") == "B"


@pytest.mark.parametrize("field", ["agent", "agent_type", "default"])
def test_unknown_main_agent_is_refused_and_not_remembered(field, layers):
    with pytest.raises(GatelistError, match="Did you mean 'lead'"):
        layers(**{field: "laed"})
    assert layers() == "A"


def test_sub_agent_stays_under_the_conversations_first_agent(layers, project):
    assert layers(agent_type="b") == "B"
    assert layers(agent_type="general-purpose", agent_id="1") == "B"
    assert layers(agent_type="general-purpose") == "B"
    assert layers(agent_type="c", agent_id="2") == "BC"
    last = list(open_log(project.state_dir).rows())[-1]
    assert (last["agent"], last["via"], last["conversation"]) == ("c", ["b"], "s")
    assert layers(agent_type="c", agent_id="2", session_id="another") == "AC"


def test_independent_sub_agent_leaves_its_parents_layer(layers, delegate):
    delegate("b", agent_type="lead")
    assert layers(agent_type="b", agent_id="1") == "B"


def test_nested_sub_agent_stays_under_every_ancestor(layers, delegate):
    delegate("b")
    delegate("Explore", agent_type="b", agent_id="1")
    delegate("c", agent_type="Explore", agent_id="2")
    assert layers(agent_type="c", agent_id="3") == "ABC"


def test_sub_agent_of_unknown_parentage_is_under_all_who_may_have_started_it(layers, delegate):
    delegate("Explore")
    assert layers(agent_type="Explore", agent_id="early") == "A"
    for name in "bc":
        delegate(name)
        delegate("Explore", agent_type=name, agent_id=name)
    assert layers(agent_type="Explore", agent_id="late") == "ABC"
    assert layers(agent_type="Explore", agent_id="early") == "A"


def test_codex_transcript_tells_which_agent_started_a_sub_agent(hook, layers, write):
    for name in "bc":
        hook("codex", "spawn_agent", {"agent_type": name}, session_id="s")
        hook("codex", "spawn_agent", session_id="s", agent_type=name, agent_id=name)
    notes = write("rollout.jsonl", json.dumps({"payload": {"parent_thread_id": "c"}}))
    assert layers("codex", agent_type="default", agent_id="x", transcript_path=str(notes)) == "AC"


def test_sub_agent_that_could_not_have_been_delegated_to_has_nothing(layers):
    with pytest.raises(GatelistError, match="c may not delegate to secret"):
        layers(agent="c", agent_type="secret", agent_id="1")


def test_opencode_chain_is_taken_as_the_plugin_gives_it(layers):
    assert layers("opencode", agent_type="c", ancestors=["b", "general"]) == "BC"
    assert layers("opencode", agent_type="lead", ancestors=[]) == "L"


def test_conversation_id_cannot_name_a_file(layers, project):
    assert layers(agent_type="b", session_id="../../x\ud800") == "B"
    assert len(list(project.state_dir.glob("client-conversations/claude-*.jsonl"))) == 1


@pytest.mark.parametrize(("line", "words"), [('{"v": 2}\n', "newer"), ("{", "damaged")])
def test_conversation_that_cannot_be_read_is_refused(line, words, layers, project):
    layers()
    (project.state_dir / "client-conversations/claude-s.jsonl").write_text(line)
    with pytest.raises(GatelistError, match=words):
        layers()


def test_old_conversations_are_forgotten(layers, project):
    layers(session_id="old")
    os.utime(project.state_dir / "client-conversations/claude-old.jsonl", (0, 0))
    layers(session_id="new")
    assert os.listdir(project.state_dir / "client-conversations") == ["claude-new.jsonl"]


def test_sub_agent_id_that_comes_back_under_another_name_gets_that_profile(layers):
    assert layers(agent_type="Explore", agent_id="1") == "A"
    assert layers(agent_type="b", agent_id="1") == "AB"
    assert layers(agent_type="Explore", agent_id="1") == "A"


def test_agent_that_codex_names_is_a_delegate_of_the_chosen_one(layers):
    assert layers("codex", agent="c", agent_type="b") == "BC"


def test_sub_agent_whose_parent_has_no_name_needs_a_profile_of_its_own(load, layers):
    load(AGENTS)
    assert layers(agent_type="b", agent_id="1") == "B"
    with pytest.raises(GatelistError, match="no agent is named"):
        layers(agent_type="Explore", agent_id="2")


def test_agent_whose_name_can_be_no_id_has_the_profile_that_an_import_gives_it(load, layers):
    load(f"default_agent: a{AGENTS}  team-x: {{tools: {{disabled: [C]}}}}")
    assert layers("opencode", agent_type="team/x", ancestors=["b"]) == "BC"
    assert layers("opencode", agent_type="team/x", ancestors=[]) == "C"
