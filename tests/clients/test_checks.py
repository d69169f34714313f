import sys

import pytest

from gatelist import Project
from gatelist.clients.checks import installed_clients, wiring_findings
from gatelist.clients.install.layout import LAYOUTS
from gatelist.clients.install.plan import plan_install
from gatelist.clients.names import CLIENTS
from gatelist.state.audit import open_log

CLAUDE, PLUGIN = LAYOUTS["claude"].hooks_file, LAYOUTS["opencode"].hooks_file


@pytest.fixture(autouse=True)
def project(load, home):
    return load("default_agent: dev\nagents: {dev: {}, other: {}}\n")


@pytest.fixture
def install(tmp_path):
    return lambda client: plan_install(Project.load(tmp_path), [client]).carry_out()


@pytest.fixture
def findings(tmp_path):
    return lambda: [" ".join(each) for each in wiring_findings(Project.load(tmp_path))]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_unwired_project_is_told_that_native_tools_are_not_gated(findings, project, write):
    write(".claude/settings.json", "{broken")
    assert installed_clients(project) == []
    (only,) = findings()
    assert only.startswith("info no client has the hook")


def test_sound_wiring_has_no_findings_and_its_trial_is_not_logged(install, findings, home, project):
    for client in CLIENTS:
        install(client)
    assert installed_clients(project) == list(CLIENTS)
    (only,) = findings()
    assert "until you trust it" in only
    key = f"{project.root}/.codex/hooks.json:pre_tool_use:0:0"
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(f'[hooks.state."{key}"]\ntrusted_hash = "sha256:0"')
    assert findings() == []
    assert list(open_log(project.state_dir).rows()) == []


@pytest.mark.parametrize(
    ("client", "name", "old", "new", "words"),
    [
        ("claude", CLAUDE, '"PreToolUse"', '"Stop"', "error Claude Code's hook is missing"),
        ("claude", CLAUDE, "gatelist.yaml", "other.yaml", "bound to another policy"),
        ("claude", CLAUDE, '"*"', '"Bash"', "may let calls by"),
        ("claude", CLAUDE, "exit 2", "exit 0", "may let calls by"),
        ("claude", CLAUDE, '"timeout"', '"async": true, "timeout"', "may let calls by"),
        ("claude", CLAUDE, sys.executable, "/gone/python", "/gone/python is gone"),
        ("claude", CLAUDE, '{\n  "hooks"', '{"disableAllHooks": true, "hooks"', "switched off"),
        ("claude", CLAUDE, '{\n  "hooks"', '{"hooks" "', "cannot be read"),
        ("claude", CLAUDE, '"hooks": {', '"hooks": { // Mine', "skips this file"),
        ("claude", ".mcp.json", '"dev"', '"gone"', "'gone', which is no agent"),
        ("claude", ".mcp.json", '"serve"', '"x"', "gateway is missing"),
        ("claude", "gatelist.yaml", "agent: dev", "agent: other", "the default agent is 'other'"),
        ("codex", ".codex/config.toml", "[mcp", "features.hooks = false\n[mcp", "switched off"),
        ("codex", ".codex/config.toml", "required = true", "enabled = false", "switched off"),
        (
            "gemini",
            ".gemini/settings.json",
            '{\n  "hooks"',
            '{"hooksConfig": {"disabled": ["gatelist"]}, "hooks"',
            "switched off",
        ),
        ("opencode", PLUGIN, "await judge", "judge", "may let calls by"),
    ],
)
def test_broken_wiring_is_reported(client, name, old, new, words, install, findings, tmp_path):
    install(client)
    edit(tmp_path / name, old, new)
    assert words in "\n".join(findings())


def test_a_steering_variable_is_reported_with_no_gateway(install, findings, tmp_path):
    install("claude")
    edit(tmp_path / CLAUDE, '{\n  "hooks"', '{"env": {"GATELIST_AGENT": "x"}, "hooks"')
    (tmp_path / ".mcp.json").unlink()
    assert "GATELIST_AGENT, which steers" in "\n".join(findings())


def test_deleted_wiring_is_an_error(install, findings, tmp_path):
    install("gemini")
    (tmp_path / ".gemini/settings.json").unlink()
    assert findings()[0].startswith("error Gemini CLI's hook is missing")


def test_hook_that_denies_for_the_wrong_reason_fails_its_trial(install, findings, tmp_path):
    install("claude")
    edit(tmp_path / "gatelist.yaml", "default_agent: dev\n", "")
    assert "fails its trial run" in findings()[0]


@pytest.mark.parametrize("is_hand_written", [False, True])
def test_no_program_from_the_settings_is_run(is_hand_written, install, findings, write, tmp_path):
    install("claude")
    program = write("program", f"#!/bin/sh\ntouch {tmp_path}/ran")
    program.chmod(0o755)
    edit(tmp_path / CLAUDE, sys.executable + " -EP -m" * is_hand_written, str(program))
    assert "so it is not tried" in findings()[0]
    assert not (tmp_path / "ran").exists()


def test_servers_that_a_client_reaches_directly_are_named(install, findings, write, home):
    write(".mcp.json", '{"mcpServers": {\n"git": {"command": "g"},\n"off": {"disabled": true}}}')
    (home / ".claude.json").write_text('{"mcpServers": {"mail": {"command": "m"}}}')
    install("claude")
    git, mail = findings()
    assert "'git' directly" in git
    assert git.endswith(".mcp.json:2")
    assert "'mail' directly" in mail
