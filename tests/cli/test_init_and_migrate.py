import json

import pytest

from gatelist import Project


def test_init_starts_from_the_servers_and_skills_that_are_there(cli, write, tmp_path):
    entry = {"command": "mcp-server-time", "env": {"API_TOKEN": "sk-1234567890abcdefghij"}}
    write(".mcp.json", json.dumps({"mcpServers": {"time": entry}}))
    write(".claude/skills/haiku/SKILL.md", "---\ndescription: Poems.\n---\n")
    assert cli("init").returncode == 0
    project = Project.load(tmp_path)
    assert list(project.servers) == ["time"]
    assert [skill.name for skill in project.skills] == ["haiku"]
    assert "sk-123" not in project.file.read_text()
    assert project.policy("reviewer").decide("tools:write").denied
    assert project.policy("developer").decide("mcp:time/convert_time").allowed


def test_init_gives_a_healthy_policy_and_never_overwrites_one(cli, tmp_path):
    cli("init")
    assert "Errors: 0. Warnings: 0." in cli("doctor").stdout
    (tmp_path / "gatelist.yaml").write_text("# mine")
    assert cli("init").returncode == 2
    assert (tmp_path / "gatelist.yaml").read_text() == "# mine"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (
            "gatelist.yaml",
            "# Ours.\nagents:\n  a:\n    tools: [read, grep]  # few\n"
            "    skills: []\n    mcp:\n      - git  # why\n",
            [
                "# Ours.",
                "tools: {enabled: [read, grep]}  # few\n",
                "# few",
                "allowed:\n        - git",
                "# why",
            ],
        ),
        (
            "gatelist.yaml",
            "agents:\n  a: &base\n    skills:\n    - x\n    - y\n"
            "  b: {<<: *base, name: Zoë, mcp: [m]}",
            ["skills:\n      allowed:\n      - x\n      - y\n", "mcp: {allowed: [m]}}"],
        ),
        (
            ".gatelist/agents/a.yaml",
            "tools: read\r\nmcp: []\r\n",
            ['tools: {enabled: ["read"]}\r\n'],
        ),
        (
            ".gatelist/agents/a/agent.json",
            '{\n  // Ours.\n  "name": "tools: [x]",\n  "tools": [],\n'
            '  "skills": ["a]",],\n  "mcp": []\n}',
            ["// Ours.", '"tools": {"enabled": []}', '"mcp": {"disabled": ["*"]}'],
        ),
    ],
)
def test_migrate_keeps_the_meaning_the_comments_and_a_backup(cli, write, tmp_path, name, old, new):
    write("gatelist.yaml")
    file = write(name)
    file.write_bytes(old.encode())
    before = Project.load(tmp_path).agents
    assert cli("migrate", "--dry-run").returncode == 0
    assert file.read_bytes() == old.encode()
    assert cli("migrate").returncode == 0
    after = Project.load(tmp_path)
    assert (after.agents, after.warnings) == (before, [])
    assert [part for part in new if part not in file.read_bytes().decode()] == []
    assert "already" in cli("migrate").stdout
    assert [each.read_bytes() for each in file.parent.glob("*.bak*")] == [old.encode()]
