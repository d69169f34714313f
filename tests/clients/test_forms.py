"""Portable wiring, the user's and the machine's: what is written, and what is reported of it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gatelist
from gatelist import Project
from gatelist.cli.main import main
from gatelist.clients.checks import wiring_findings
from gatelist.clients.install import layout
from gatelist.clients.install.enforcement import HookStrength, enforcement, settings_files
from gatelist.clients.install.settings import Settings
from gatelist.clients.names import CLIENTS, HOOK_FILES
from tests.clients.test_install import snapshot

POLICY = "default_agent: dev\nagents: {dev: {}}\n"
AFTER = "ceiling: {hooks: {after_tool: [{command: 'true'}]}}\n"
every_client = pytest.mark.parametrize("client", CLIENTS)


@pytest.fixture(autouse=True)
def policy(write, home, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(layout, "MACHINE_SETTINGS", str(home / "etc"))
    return write("gatelist.yaml", POLICY)


@pytest.fixture
def run(capsys):
    def run(line):
        capsys.readouterr()
        return main(line.split()), "".join(capsys.readouterr())

    return run


def enforced(client):
    paths = {name: Path(name) for name in settings_files(client)}
    return enforcement(client, {name: p.read_text() for name, p in paths.items() if p.exists()})


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@every_client
def test_local_wiring_becomes_portable_and_stays_so(client, run, tmp_path):
    before = snapshot(tmp_path)
    assert run(f"install {client}")[0] == 0
    code, said = run("doctor --ci")
    assert (code, "holds a path of one machine" in said) == (1, True)
    assert run(f"install {client} --portable")[0] == 0
    assert "wired already" in run(f"install {client}")[1]
    written = b"".join(each[0] for each in snapshot(tmp_path).values() if each).decode()
    assert str(tmp_path) not in written
    assert sys.prefix not in written
    assert enforced(client).hook_for().strength is HookStrength.FAILS_CLOSED
    assert run("doctor --ci")[0] == run(f"uninstall {client}")[0] == 0
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_portable_hook_says_how_to_install_gatelist(client, run, tmp_path):
    run(f"install {client} --portable")
    line = enforced(client).hook_for().command
    done = subprocess.run(line, shell=True, env={"PATH": "/none"}, capture_output=True, text=True)
    assert (done.returncode, "pip install" in done.stderr) == (2, True)


def test_gemini_is_kept_from_taking_any_of_our_settings_from_a_dotenv_file(run, tmp_path):
    run("install gemini --portable")
    sources = (each.read_text() for each in Path(gatelist.__file__).parent.rglob("*.py"))
    read = {name for text in sources for name in re.findall(r'get(?:env)?\("(GATELIST_\w+)', text)}
    settings = Settings.read(tmp_path, HOOK_FILES["gemini"])
    assert {"GATELIST_AGENT"} <= read <= set(settings.items("advanced", "excludedEnvVars"))


@pytest.mark.parametrize("form", ["user", "managed"])
def test_outer_wiring_has_no_gateway_and_is_taken_out_whole(form, run, home, policy, tmp_path):
    put(home / ".claude/settings.json", '{"model": "m"}\n')
    put(home / "etc/codex/requirements.toml", "# Ours.\n[features]\napps = false\n")
    policy.write_text("agents: [")
    before, project, clients = snapshot(home), snapshot(tmp_path), " ".join(CLIENTS)
    assert run(f"install {clients} --{form}")[0] == 0
    after = snapshot(home)
    written = [
        each[0].decode() for path, each in after.items() if each and each != before.get(path)
    ]
    assert sum("--scope" in text for text in written) == len(CLIENTS)
    assert not any('"serve"' in text for text in written)
    assert run(f"install {clients} --{form}")[0] == 0
    assert snapshot(home) == after
    assert run(f"uninstall {clients} --{form}")[0] == 0
    assert (snapshot(home), snapshot(tmp_path)) == (before, project)


@pytest.mark.parametrize("flag", ["", "--user"])
@pytest.mark.parametrize(
    ("file", "key"),
    [
        (".claude/settings.json", "disableAllHooks"),
        ("etc/claude-code/managed-settings.json", "disableAllHooks"),
        ("etc/claude-code/managed-settings.json", "allowManagedHooksOnly"),
        ("etc/claude-code/managed-settings.d/10.json", "allowManagedHooksOnly"),
    ],
)
def test_setting_that_defeats_the_hook_is_an_error_but_not_in_ci(flag, file, key, run, home):
    put(home / file, json.dumps({key: True}))
    for line in (f"install claude {flag or '--portable'}", "doctor --offline"):
        code, said = run(line)
        assert (code, key in said) == (1, True)
    assert run("doctor --ci")[0] == 0


def test_managed_hook_is_what_allow_managed_hooks_only_asks_for(run, home):
    put(home / "etc/claude-code/managed-settings.json", '{"allowManagedHooksOnly": true}')
    assert run("install claude --managed")[0] == run("doctor --offline")[0] == 0


def test_ci_does_not_fail_on_what_only_this_machine_lacks(run, policy, monkeypatch):
    policy.write_text(POLICY + "servers: {s: {command: not-installed, args: ['${NOT_SET}']}}\n")
    run("install claude --portable")
    monkeypatch.setenv("PATH", "/none")
    assert (run("doctor --offline")[0], run("doctor --ci")[0]) == (1, 0)


@pytest.mark.parametrize(
    ("line", "code"), [("gatelist hook codex", 1), ("gatelist hook codex || exit 2", 0)]
)
def test_ci_fails_on_wiring_that_fails_open(line, code, run, write):
    group = {"hooks": [{"type": "command", "command": line}]}
    write(HOOK_FILES["codex"], json.dumps({"hooks": {"PreToolUse": [group]}}))
    assert run("doctor --ci")[0] == code


@every_client
def test_hook_runs_after_calls_only_where_the_policy_needs_it(client, run, policy, tmp_path):
    run(f"install {client} --portable")
    plain, text = snapshot(tmp_path), policy.read_text()
    assert not enforced(client).sees_results
    policy.write_text(text + AFTER)
    code, said = run("doctor --ci")
    assert (code, "needs each call's result" in said) == (1, True)
    run(f"install {client}")
    assert enforced(client).sees_results
    assert run("doctor --ci")[0] == 0
    policy.write_text(text)
    run(f"install {client}")
    assert snapshot(tmp_path) == plain


def test_users_hook_gives_no_trust_and_doctor_says_what_is_missing(run, policy, tmp_path):
    policy.write_text(POLICY + AFTER)
    run("install claude --user")
    ((level, message, _),) = wiring_findings(Project.load(tmp_path))
    assert (level, "gatelist trust" in message) == ("warning", True)
    assert "Not trusted" in run("trust --dry-run")[1]
    assert "gatelist.yaml:3: true" in run("trust")[1]
    assert list(wiring_findings(Project.load(tmp_path))) == []
