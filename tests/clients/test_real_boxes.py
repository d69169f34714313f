"""The sandbox, searches, redaction and unattended asks, in the four real clients."""

import json

import pytest

from tests.clients.real import CLIENTS, answering, git, step
from tests.sandbox.back_ends import require_back_end
from tests.scripted_model import ScriptedModel

pytestmark = pytest.mark.slow

SECRET = "s3cr3t-0f-the-project"
DONE = {"text": "done"}
BOXED = """
default_agent: dev
ceiling:
  rules: [{pattern: "*", when: {path: .env}, action: deny}]
  sandbox: {mode: %s}
agents:
  dev: {}
  reviewer: {tools: {allowed: [read, bash]}}
"""
LEAK = "python3 -c \"print(open('.e' + 'nv').read())\""
SEARCHES = {
    "claude": step("Grep", pattern="KEY", output_mode="content", **{"-C": 1}),
    "gemini": step("grep_search", pattern="KEY"),
    "opencode": step("grep", pattern="KEY"),
}


@pytest.fixture
def wired(name, write, cli, tmp_path_factory):
    with ScriptedModel(side_requests=True) as model:

        def wired(policy, *flags):
            root = write("project/gatelist.yaml", policy).parent
            write("project/.env", f"KEY={SECRET}\n")
            write("project/src/note", "KEY of the note\n")
            client = CLIENTS[name](root, tmp_path_factory.mktemp("home"), model)
            git(root, "init -q")
            done = cli("install", name, *flags, cwd=root, env={"HOME": str(client.home)})
            assert done.returncode == 0, done.stderr
            return client

        yield wired


@pytest.mark.parametrize("flags", [(), ("--portable",)])
@pytest.mark.parametrize("name", CLIENTS)
def test_a_program_cannot_read_a_denied_file_and_everyday_work_passes(wired, flags):
    require_back_end()
    client = wired(BOXED % "required", *flags).without_own_sandbox()
    lines = [LEAK, "cd src && tr a-z A-Z < note > loud; cat loud", 'f=.en; cat "${f}v$1"']
    seen = client.run([*map(client.shell, lines), DONE])
    assert SECRET not in seen
    assert "gatelist's sandbox" in seen
    assert "sandbox.share.read" in seen
    assert "KEY OF THE NOTE" in seen


@pytest.mark.parametrize("name", ["claude"])
def test_a_read_only_sub_agent_cannot_write_while_its_parent_can(wired):
    require_back_end()
    client = wired(BOXED % "required")
    client.define_agent("reviewer")
    write = "python3 -c \"open('%s', 'w')\""
    script = [
        client.shell("cd src"),
        client.shell(write % "parents"),
        client.delegate("go", "reviewer"),
    ]
    seen = client.run([*script, client.shell(write % "reviewers"), DONE, DONE])
    assert (client.root / "src/parents").exists()
    assert not [*client.root.rglob("reviewers")]
    assert "Read-only file system" in seen


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])
def test_the_clients_own_rules_still_match(name, wired):
    require_back_end()
    client = wired(BOXED % "required")
    if name == "claude":
        client.command = ("claude", "--allowedTools", "Bash(touch *)", "--disallowedTools")
        client.command += ("Bash(touch no*)", "--permission-mode", "default", "-p")
    elif name == "codex":
        client.without_own_sandbox()
        rule = "prefix_rule(pattern = ['%s', '%s'], decision = '%s')\n"
        rules = rule * 2 % ("touch", "no", "forbidden", "mkdir", "unlisted", "prompt")
        client.write_home(".codex/rules/own.rules", rules)
    elif name == "opencode":
        rules = {"bash": {"*": "deny", "touch *": "allow", "touch no*": "deny"}}
        client.environment["OPENCODE_PERMISSION"] = json.dumps(rules)
    else:
        client.command = ("gemini", "-m", "gemini-2.5-flash", "-p")
        rule = "[[rule]]\ntoolName='run_shell_command'\ncommandPrefix='%s'\ndecision='%s'\n"
        rules = f"{rule}priority=9\n{rule}priority=5" % ("touch no", "deny", "touch", "allow")
        client.write_home(".gemini/policies/own.toml", rules)
    client.run([*map(client.shell, ["touch yes", "touch no", "mkdir unlisted"]), DONE])
    assert {each.name for each in client.root.iterdir()} & {"yes", "no", "unlisted"} == {"yes"}


@pytest.mark.parametrize("name", ["codex"])
@pytest.mark.parametrize("mode", ["auto", "required"])
def test_inside_the_clients_own_sandbox_only_auto_goes_on(wired, mode):
    client = wired(BOXED % mode)
    client.command += ("-c", "sandbox_workspace_write={exclude_slash_tmp=true}")
    seen = client.run([client.shell("touch made"), DONE])
    assert (client.root / "made").exists() == (mode == "auto")
    assert "danger-full-access" in seen.rpartition("gatelist's sandbox")[2]


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_of_a_folder_shows_no_line_of_a_denied_file(name, wired, write):
    client = wired(BOXED.replace(".env", "[.env, '*.key']") % "off")
    write("project/src/a.key", f"above {SECRET}\nKEY={SECRET}\n")
    seen = client.run([SEARCHES[name], DONE])
    assert "KEY of the note" in seen
    assert SECRET not in seen


@pytest.mark.parametrize("name", CLIENTS)
def test_a_secret_in_a_result_never_reaches_the_model(wired):
    client = wired("{default_agent: dev, agents: {dev: {redact: {files: [.env]}}}}")
    lines = ["cat .env", "cat .env; exit 3", "echo 'KEY=[redacted:KEY]' > copy"]
    seen = client.run([*map(client.shell, lines), DONE])
    assert SECRET not in seen
    assert "KEY=[redacted:KEY]" in client.model.requests[-3].text
    assert not (client.root / "copy").exists()


@pytest.mark.parametrize("name", CLIENTS)
def test_an_ask_with_nobody_at_the_client_reaches_a_watcher(wired):
    rule = {"pattern": "tools:bash", "when": {"command": "touch *"}, "action": "ask"}
    client = wired(json.dumps({"default_agent": "dev", "agents": {"dev": {"rules": [rule]}}}))
    with answering(client.root, lambda ask: "yes" in str(ask.arguments)):
        client.run([client.shell("touch yes"), client.shell("touch no"), DONE])
    assert {each.name for each in client.root.iterdir()} & {"yes", "no"} == {"yes"}
