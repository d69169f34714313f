import json

import pytest

from gatelist import ConfigError


@pytest.fixture
def plugin(load, write):
    def plugin(trust, manifest=None, agent="{}"):
        hook = {"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}
        write(
            "office/.claude-plugin/plugin.json", json.dumps({"name": "other", **(manifest or {})})
        )
        write("office/skills/report/SKILL.md", "---\ndescription: Reports.\n---\n")
        write(
            "office/.mcp.json",
            '{"mcpServers": {"sheets": {"command": "${CLAUDE_PLUGIN_ROOT}/run"}}}',
        )
        write("office/hooks/hooks.json", json.dumps({"hooks": {"PreToolUse": [hook]}}))
        entry = json.dumps({"path": "office", **({"trust": trust} if trust else {})})
        return load(f"plugins: {{office: {entry}}}\nagents: {{a: {agent}}}")

    return plugin


def given(project):
    policy = project.policy("a")
    parts = {
        "skills": policy.decide("skills:office/report").allowed,
        "servers": policy.decide("mcp:office:sheets/sum").allowed,
        "hooks": bool(policy.hooks("before_tool", "tools:bash")),
    }
    assert bool(project.usable_servers(policy)) == parts["servers"]
    assert (
        policy.decide("tools:read", {"path": "office/skills/report/SKILL.md"}).allowed
        == parts["skills"]
    )
    return [part for part, has in parts.items() if has]


@pytest.mark.parametrize(
    ("trust", "manifest", "expected"),
    [
        (None, {"trust": "verified"}, []),
        ("community", {"permissions": ["skills", "servers", "hooks"]}, ["skills"]),
        ("verified", {}, ["skills", "servers", "hooks"]),
        ("verified", {"permissions": ["mcp"]}, ["servers"]),
        ("verified", {"permissions": {"skills": True, "hooks": False}}, ["skills"]),
        ("verified", {"permissions": []}, []),
    ],
)
def test_a_plugin_gives_what_both_trust_and_manifest_allow(plugin, trust, manifest, expected):
    assert given(plugin(trust, manifest)) == expected


@pytest.mark.parametrize("lists", ["{disabled: [office]}", "{allowed: [another]}"])
def test_a_profile_can_drop_a_whole_plugin(plugin, lists):
    assert given(plugin("verified", agent=f"{{plugins: {lists}}}")) == []


def test_a_plugins_items_are_named_under_it_and_its_files_are_protected(plugin, tmp_path):
    project = plugin("verified")
    assert [skill.name for skill in project.skills] == ["office/report"]
    assert project.servers["office:sheets"].command == f"{tmp_path}/office/run"
    assert project.policy("a").decide("tools:write", {"path": "office/hooks/hooks.json"}).denied


@pytest.mark.parametrize(
    ("manifest", "words"),
    [({"permissions": ["skils"]}, "Did you mean 'skills'"), ({"skills": "../"}, "leads out")],
)
def test_a_mistaken_manifest_is_an_error(plugin, manifest, words):
    with pytest.raises(ConfigError, match=rf"plugin.json:1: .*{words}"):
        plugin("community", manifest)
