import json
import os
import subprocess
import sys
import tomllib

import pytest

from gatelist import ConfigError, Project
from gatelist.clients.install.layout import LAYOUTS
from gatelist.clients.install.plan import plan_install, plan_uninstall
from gatelist.clients.install.settings import Settings
from gatelist.clients.names import CLIENTS

POLICY = """\
# Ours.
default_agent: dev   # most of us
servers:
  docs: {url: "http://127.0.0.1/mcp", headers: {Authorization: "${DOCS_TOKEN}"}}
agents:
  dev: {}
  reader: {tools: {allowed: [read]}}
"""
THEIRS = {
    ".claude/settings.json": '{\n\t"hooks": {"PreToolUse": [{"hooks": [{"command": "mine"}]}]}\n}',
    ".mcp.json": '{\r\n    "mcpServers": {}\r\n}\r\n',
    ".codex/hooks.json": "{}\n",
    ".codex/config.toml": '# Mine\nmodel = "m"\n\n[mcp_servers.git]  # direct\ncommand = "g"',
    ".gemini/settings.json": '\ufeff{\n  // Mine, é\n  "theme": "dark" // last\n}\n',
    "opencode.jsonc": '/* Mine */ {\n  "mcp": {\n    "git": {"command": ["g"]},\n  },\n}\n',
}
every_client = pytest.mark.parametrize("client", CLIENTS)


@pytest.fixture(autouse=True)
def policy(write, home):
    return write("gatelist.yaml", POLICY)


@pytest.fixture
def theirs(write):
    for name, text in THEIRS.items():
        write(name).write_bytes(text.encode())


@pytest.fixture
def install(tmp_path):
    return lambda client, *args, **how: plan_install(
        Project.load(tmp_path), [client], *args, **how
    ).carry_out()


@pytest.fixture
def uninstall(tmp_path):
    return lambda client: plan_uninstall(Project.load(tmp_path), [client]).carry_out()


def snapshot(folder):
    paths = folder.rglob("*")
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in paths}


def run_wired(root, line, event):
    text = json.dumps(event)
    return subprocess.run(line, shell=True, cwd=root, input=text, capture_output=True, text=True)


def wired_line(root):
    return Settings.read(root, ".claude/settings.json").get("hooks", "PreToolUse")[-1]["hooks"][0][
        "command"
    ]


@every_client
@pytest.mark.parametrize("has_settings", [False, True])
def test_install_repeats_safely_and_uninstall_restores(client, has_settings, request, tmp_path):
    if has_settings:
        request.getfixturevalue("theirs")
    install, uninstall = map(request.getfixturevalue, ("install", "uninstall"))
    before = snapshot(tmp_path)
    install(client)
    after = snapshot(tmp_path)
    project = Project.load(tmp_path)
    assert tmp_path / LAYOUTS[client].skill_dirs[0] in project.config.skill_dirs
    assert tmp_path / ".agents/skills" in project.config.skill_dirs
    for path in (path for path in after if after[path] and after[path] != before.get(path)):
        assert project.policy("dev").decide("tools:write", {"path": str(path)}).denied
    install(client)
    assert snapshot(tmp_path) == after != before
    install(client, "reader")
    uninstall(client)
    assert snapshot(tmp_path) == before


def test_clients_are_uninstalled_in_any_order(install, uninstall, write, tmp_path):
    write(".claude/skills/a/SKILL.md")
    before = snapshot(tmp_path)
    for client in CLIENTS:
        install(client)
    uninstall("claude")
    assert tmp_path / ".claude/skills" in Project.load(tmp_path).config.skill_dirs  # opencode's too
    for client in CLIENTS:
        uninstall(client)
    assert snapshot(tmp_path) == before


def test_command_shows_the_change_and_a_dry_run_writes_nothing(cli, tmp_path, theirs):
    before, state = snapshot(tmp_path), Project.load(tmp_path).state_dir
    shown = cli("install", "claude", "--dry-run").stdout
    assert "+skill_dirs: [.agents/skills, .claude/skills]" in shown
    assert snapshot(tmp_path) == before
    assert not state.exists()
    assert "gatelist hook claude" in cli("install", "claude").stdout
    again = cli("install", "claude").stdout
    assert again.startswith("Claude Code is wired already.")
    assert "Started in a subfolder, it loads no hook" in again
    assert "-skill_dirs" in cli("uninstall", "claude", "--dry-run").stdout
    assert snapshot(tmp_path) != before
    assert cli("uninstall", "claude").returncode == 0
    assert snapshot(tmp_path) == before


def test_wired_command_is_bound_to_its_policy_whatever_the_folder_holds(cli, write, tmp_path):
    root = write("it's a $folder/gatelist.yaml", POLICY).parent
    write("yaml.py", "import os; os._exit(0)")
    write("gatelist.yaml", "default_agent: reader\nagents: {reader: {}}")
    assert cli("install", "claude", "--agent", "reader", cwd=root).returncode == 0
    event = {"tool_name": "Bash", "tool_input": {"command": "ls"}}
    assert "denied for reader" in run_wired(tmp_path, wired_line(root), event).stderr
    assert run_wired(tmp_path, wired_line(root), {**event, "agent_type": "dev"}).returncode == 0


@pytest.mark.parametrize("script", [None, "exit 1", "kill -9 $$"])
def test_wired_command_denies_without_a_working_interpreter(script, install, write, tmp_path):
    install("claude")
    if script:
        write("python", f"#!/bin/sh\n{script}").chmod(0o755)
    line = wired_line(tmp_path).replace(sys.executable, str(tmp_path / "python"))
    done = run_wired(tmp_path, line, {})
    assert done.returncode == 2
    assert "the call is denied" in done.stderr


def test_gateway_is_given_the_variables_that_its_client_would_drop(install, tmp_path):
    install("codex")
    install("gemini")
    codex = Settings.read(tmp_path, ".codex/config.toml").get("mcp_servers", "gatelist")
    assert {"DOCS_TOKEN", "GATELIST_STATE_DIR"} <= set(codex["env_vars"])
    gemini = Settings.read(tmp_path, ".gemini/settings.json").get("mcpServers", "gatelist")
    assert gemini["env"] == {"DOCS_TOKEN": "${DOCS_TOKEN}"}


def test_what_a_person_adds_later_is_kept(install, uninstall, tmp_path):
    install("codex")
    config, hooks = tmp_path / ".codex/config.toml", tmp_path / ".codex/hooks.json"
    later = '\n# Next\n[mcp_servers.git]\ncommand = "g"\n'
    config.write_text(
        f'{config.read_text()}tool_timeout_sec = 9\n[mcp_servers.gatelist.env]\nA = "b"\n{later}'
    )
    data = json.loads(hooks.read_text())
    data["hooks"]["PreToolUse"][0]["hooks"].append({"command": "mine"})
    hooks.write_text(json.dumps(data))
    install("codex", "reader")
    entry = tomllib.loads(config.read_text())["mcp_servers"]["gatelist"]
    assert (entry["tool_timeout_sec"], entry["env"]) == (9, {"A": "b"})
    assert "reader" in entry["args"]
    uninstall("codex")
    assert config.read_text() == later
    groups = [{"matcher": ".*", "hooks": [{"command": "mine"}]}]
    assert json.loads(hooks.read_text()) == {"hooks": {"PreToolUse": groups}}


def test_byte_order_mark_that_codex_cannot_read_is_dropped(install, write):
    hooks = write(".codex/hooks.json", "\ufeff{}")
    install("codex")
    assert "PreToolUse" in json.loads(hooks.read_text())["hooks"]


def test_install_says_when_another_setting_defeats_it(cli, write):
    write(".claude/settings.local.json", '{"disableAllHooks": true}')
    done = cli("install", "claude")
    assert done.returncode == 1
    assert ".claude/settings.local.json:1: error" in done.stderr


def test_broken_policy_does_not_keep_the_hook_in_place(cli, install, policy, tmp_path):
    install("claude")
    policy.write_text("agents: [")
    done = cli("uninstall", "claude")
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [policy])
    assert "gatelist.yaml:" in done.stderr


def test_linked_private_file_stays_linked_and_private(install, write, tmp_path):
    real = write("elsewhere.json", "{}")
    real.chmod(0o600)
    (tmp_path / ".mcp.json").symlink_to(real)
    install("claude")
    assert (tmp_path / ".mcp.json").is_symlink()
    assert "gatelist" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("client", "name", "text", "words"),
    [
        ("claude", ".mcp.json", '{\n"mcpServers": {', ".mcp.json:2: not valid JSON"),
        ("claude", ".mcp.json", "[]", ".mcp.json:1: the file must be an object"),
        ("claude", ".mcp.json", '{"mcpServers":\n{"gatelist": {"url": "u"}}}', ":2: another"),
        ("claude", ".claude/settings.json", '{"hooks": {\n"PreToolUse": {}}}', ":2: 'hooks.Pre"),
        ("claude", ".claude/settings.json", "{\n// Mine\n}", ":2: Claude Code skips this file"),
        ("codex", ".codex/hooks.json", '{"hooks": {},}', ":1: Codex skips this file"),
        ("gemini", ".gemini/settings.json", '{"hooks": null}', ":1: 'hooks' must be an object"),
        ("codex", ".codex/config.toml", "a = 1\nb =\n", "config.toml:2: not valid TOML"),
        ("codex", ".codex/config.toml", "a = 1\nmcp_servers = {}", "config.toml:2: write each"),
        ("opencode", ".opencode/plugins/gatelist.js", "// Mine", "did not write this plugin"),
        ("opencode", ".opencode", "a file", "Nothing was changed"),
        ("claude", "gatelist.yaml", "agents: {a: {}}", "default_agent in the policy, or give"),
    ],
)
def test_failed_install_names_the_cause_and_changes_nothing(
    client, name, text, words, cli, write, tmp_path
):
    write(name, text)
    before = snapshot(tmp_path)
    done = cli("install", client)
    assert done.returncode == 2
    assert words in done.stderr
    assert snapshot(tmp_path) == before


def test_failure_at_the_last_file_puts_the_others_back(install, write, monkeypatch, tmp_path):
    write(".mcp.json", "{}")
    before, replace = snapshot(tmp_path), os.replace

    def failing(source, target):
        if target.name == "gatelist.yaml":
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    with pytest.raises(ConfigError, match="No space left"):
        install("claude")
    assert snapshot(tmp_path) == before
    assert not list(Project.load(tmp_path).state_dir.iterdir())
