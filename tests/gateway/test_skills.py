"""The project's skills, and those that a server serves, go through the one `skills` gate."""

import json

import pytest

from tests.gateway.client import refusal, text


@pytest.fixture
def skills(write):
    write(".agents/skills/haiku/SKILL.md", "---\ndescription: Short poems\n---\nFive, seven, five.")
    write(".agents/skills/haiku/seasons.txt", "Snow.")
    write(".agents/skills/payroll/SKILL.md", "---\ndescription: Salaries\n---\nThe secret sums.")


def served(path, **frontmatter):
    frontmatter = {"name": path.rpartition("/")[2], "description": path, **frontmatter}
    return {"uri": f"skill://{path}/SKILL.md", "frontmatter": frontmatter, "resources": "dynamic"}


def test_denied_skill_is_in_no_list_and_refused_by_every_loader(skills, policy, connect, era):
    policy(skills={"disabled": ["payroll"]})
    client = connect(era)

    lists = json.dumps([client.request("tools/list"), client.request("prompts/list")])
    assert "haiku: Short poems" in lists
    assert "payroll" not in lists
    for response in (
        client.call("skill", name="payroll"),
        client.call("skill", name="payroll", file="SKILL.md"),
        client.call("skill", name="haiku", file="../payroll/SKILL.md"),
        client.call("skill", name="haiku/../payroll"),
        client.request("prompts/get", name="payroll"),
    ):
        assert "secret" not in refusal(response)


def test_allowed_skill_loads_as_a_tool_result_or_a_prompt(skills, policy, connect, audit, era):
    policy()
    client = connect(era)

    prompt = client.request("prompts/get", name="haiku", arguments={"request": "On rain"})["result"]

    assert "Five, seven, five." in prompt["messages"][0]["content"]["text"]
    assert prompt["messages"][0]["content"]["text"].endswith("On rain")
    assert text(client.call("skill", name="haiku")).startswith("Five, seven, five.")
    assert text(client.call("skill", name="haiku", file="seasons.txt")) == "Snow."
    assert audit() == [("skills:haiku", "allow")] * 3
    assert "did you mean 'haiku'" in refusal(client.call("skill", name="hiaku"))
    assert "'name'" in refusal(client.call("skill"))


def test_agent_without_skills_has_no_skill_tool(skills, policy, connect):
    policy(skills={"disabled": ["*"]})
    client = connect()

    assert client.names() == client.names("prompts") == []
    assert "Denied" in refusal(client.call("skill", name="haiku"))


def test_skill_that_a_server_serves_is_gated_in_every_spelling(server, policy, connect, era):
    listed = [served("haiku"), served("hr/payroll")]
    files = [skill["uri"] for skill in listed] + ["skill://hr/payroll/rates.csv"]
    library = server("library", era, skills=listed, resources=files)
    policy(library, skills={"disabled": ["payroll", "unlisted"]})
    client = connect(era)

    assert client.names("skills") == client.names("resources") == ["skill://haiku/SKILL.md"]
    for method, uri in (
        ("skills/get", "skill://hr/payroll/SKILL.md"),
        ("resources/directory/read", "skill://hr/payroll"),
        ("resources/read", "skill://hr/payroll/SKILL.md"),
        ("resources/read", "skill://hr/payroll/rates.csv"),
        ("resources/read", "skill://hr/payroll/never/listed.txt"),
        ("resources/read", "skill://HR/Pay%72oll/SKILL.md"),
        ("resources/read", "skill://haiku/../hr/payroll/SKILL.md"),
        ("resources/read", "skill://unlisted/SKILL.md"),
        ("resources/read", "skill://team/unlisted/notes/a.txt"),
    ):
        assert "skills.disabled" in refusal(client.request(method, uri=uri)), uri
    assert not library.seen("resources/read")
    assert "result" in client.request("resources/read", uri="skill://haiku/seasons.txt")


def test_served_skill_has_the_category_of_its_own_frontmatter(server, policy, connect):
    listed = [
        served("lint", metadata={"category": ["review"]}),
        served("review/ship", category=["ops"]),
        served("review/odd", category=["ops", "review"]),
    ]
    policy(server("library", skills=[*listed, served("plain")]), skills={"categories": ["review"]})
    client = connect()

    assert client.names("skills") == ["skill://lint/SKILL.md"]
    assert "result" in client.request("resources/read", uri="skill://lint/SKILL.md")
    assert "Denied" in refusal(client.request("resources/read", uri="skill://review/ship/SKILL.md"))


def test_call_judges_a_served_skill_as_the_gateway_does(server, policy, cli):
    listed = [served("lint", category="review"), served("review/ship", category="ops")]
    policy(server("library", skills=listed), skills={"categories": ["review"]})

    assert cli("call", "a", "mcp:library/resources/skill://lint/SKILL.md").returncode == 0
    refused = cli("call", "a", "mcp:library/resources/skill://review/ship/SKILL.md")
    assert "skills.categories" in refused.stderr


def test_a_skill_for_people_is_a_prompt_and_no_choice_of_the_models(policy, write, connect, audit):
    policy()
    write(".agents/skills/launch/SKILL.md", "---\ndisable-model-invocation: true\n---\nCount down.")
    write(".agents/skills/launch/steps.md", "Ten.")
    write(".agents/skills/tidy/SKILL.md", "---\ndescription: Tidies.\n---\nSweep.")
    client = connect()

    (tool,) = client.request("tools/list")["result"]["tools"]
    assert "launch" not in tool["description"]
    assert "tidy" in tool["description"]
    for arguments in ({"name": "launch"}, {"name": "launch", "file": "SKILL.md"}):
        assert "only a person" in refusal(client.call("skill", **arguments))
    assert "launch" in client.names("prompts")
    assert "Count down." in str(client.request("prompts/get", name="launch")["result"])
    assert [verdict for _, verdict in audit()] == ["deny", "deny", "allow"]
