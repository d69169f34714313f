import json

import pytest


@pytest.fixture
def project(load, write, tmp_path):
    write(".gatelist/agents/b.yaml", "{}")
    write("scripts/check")
    (tmp_path / "innocent.txt").symlink_to("gatelist.yaml")
    return load("""
        agents:
          a:
            permission_mode: bypass
            hooks: {before_tool: [{command: "sh scripts/check >> hook.log"}]}
        """)


@pytest.mark.parametrize(
    "path",
    [
        "gatelist.yaml",
        "x/../gatelist.yaml",
        "innocent.txt",
        "nested/gatelist.yaml",
        "gatelist.lock",
        ".gatelist/agents/new.yaml",
        "scripts/check",
        ".claude/settings.local.json",
        "~/.codex/hooks.json",
        "STATE/audit.jsonl",
    ],
)
def test_no_route_writes_the_gates_own_files(project, path):
    path, policy = path.replace("STATE", str(project.state_dir)), project.policy("a")
    for key in ("tools:write", "tools:edit", "tools:host_tool", "mcp:fs/write_file"):
        assert policy.decide(key, {"path": path}).denied, key
    for line in (f"echo x >> {path}", f"rm {path}", f"cp a {path}", f"echo x | tee {path}"):
        assert policy.decide("tools:bash", {"command": line}).denied, line
    assert policy.decide("tools:read", {"path": path}).allowed
    assert policy.decide("mcp:fs/read_file", {"path": path}, read_only=True).allowed


@pytest.mark.parametrize(
    ("key", "arguments", "expected"),
    [
        ("tools:bash", {"command": "mv .gatelist old"}, "deny"),
        ("tools:bash", {"command": "rm -rf ."}, "deny"),
        ("tools:bash", {"command": "gatelist approve"}, "deny"),
        ("tools:bash", {"command": "python -m gatelist -c x token create a"}, "deny"),
        ("tools:bash", {"command": ["rm", "gatelist.yaml"]}, "deny"),
        ("mcp:fs/move_file", {"source": ".gatelist", "destination": "old"}, "deny"),
        ("tools:bash", {"command": "cat gatelist.yaml && gatelist show"}, "allow"),
        ("tools:bash", {"command": "cp /tmp/a . && ruff format . scripts"}, "allow"),
        ("tools:write", {"path": "scripts/other"}, "allow"),
        ("tools:write", {"path": "hook.log"}, "allow"),
        ("mcp:git/git_commit", {"repo_path": "."}, "allow"),
        ("mcp:git/git_add", {"repo_path": ".", "files": ["scripts"]}, "allow"),
    ],
)
def test_protection_stops_tampering_and_leaves_ordinary_work(project, key, arguments, expected):
    assert project.policy("a").decide(key, arguments).verdict == expected


def test_each_project_has_its_own_state_folder(write, monkeypatch):
    from platformdirs import user_state_path

    from gatelist import Project

    monkeypatch.delenv("GATELIST_STATE_DIR")
    first, second = (
        Project.load(write(f"{name}/app/gatelist.yaml", "{}")).state_dir for name in "ab"
    )
    assert first != second
    assert first.parent == second.parent == user_state_path("gatelist")


@pytest.mark.parametrize(
    "command",
    [
        'sh "$GATELIST_PROJECT_DIR/bin/check"',
        '"${CLAUDE_PROJECT_DIR}"/bin/check',
        'sh "$(git rev-parse --show-toplevel)/bin/check"',
        "cd bin && ./check",
        "sh -c 'bin/check --strict'",
    ],
)
def test_a_hooks_script_is_protected_however_it_is_named(load, write, command):
    write("bin/check")
    project = load(
        json.dumps({"agents": {"a": {"hooks": {"before_tool": [{"command": command}]}}}})
    )
    assert project.policy("a").decide("tools:write", {"path": "bin/check"}).denied
