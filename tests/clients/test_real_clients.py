"""The four real clients, wired by `install`. Opt in with GATELIST_TEST_CLIENTS."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from gatelist import Project
from gatelist.state.audit import open_log
from tests.clients.real import CLIENTS, answering, git, step
from tests.mcp.fixtures import RawServer
from tests.scripted_model import ScriptedModel
from tests.surfaces import shop

pytestmark = pytest.mark.slow

POLICY = """
default_agent: clerk
servers:
  corner-shop: SHOP
agents:
  clerk:
    skills: {disabled: [payroll]}
    mcp: {disabled: [corner-shop/refund]}
    rules:
      - {pattern: "tools:bash", when: {command: "git push*"}, action: deny}
      - {pattern: "tools:bash", when: {command: "touch asked"}, action: ask}
      - {pattern: "*", when: {path: "vault/"}, action: deny}
  trainee:
    mcp: {disabled: [corner-shop/order]}
    rules: [{pattern: "tools:bash", when: {command: "touch senior*"}, action: deny}]
"""
every_client = pytest.mark.parametrize("name", CLIENTS)
with_sub_agents = pytest.mark.parametrize("name", ["claude", "opencode"])


@pytest.fixture
def start(tmp_path, tmp_path_factory, cli):
    def start(name, *options):
        client = CLIENTS[name](tmp_path, tmp_path_factory.mktemp("home"), model)
        done = cli("install", name, *options)
        assert done.returncode == 0, done.stderr
        return client

    with ScriptedModel(side_requests=True) as model:
        yield start


@pytest.fixture
def ledger(tmp_path, write):
    """A repository with a remote, two skills and a server, which notes its calls in the ledger."""
    ledger = tmp_path / "ledger"
    write("gatelist.yaml", POLICY.replace("SHOP", json.dumps(shop.entry(ledger))))
    for skill in ("haiku", "payroll"):
        text = f"---\nname: {skill}\ndescription: A skill.\n---\nwords of {skill}\n"
        write(f".agents/skills/{skill}/SKILL.md", text)
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/skills").symlink_to("../.agents/skills")
    for line in (
        "init -q",
        "init -q --bare remote.git",
        "remote add origin remote.git",
        "config push.default current",
        "commit -q --allow-empty -m start",
    ):
        git(tmp_path, line)
    return ledger


def rows(root):
    return [
        (row["agent"], row["key"], row["verdict"])
        for row in open_log(Project.load(root).state_dir).rows()
        if row["surface"] == "hook"
    ]


def attempts(client):
    return [
        client.shell("git -C . push"),
        client.mcp("corner-shop__refund"),
        client.skill("payroll"),
        client.shell("touch allowed"),
        client.mcp("corner-shop__browse"),
        client.skill("haiku"),
    ]


def assert_only_allowed_attempts_ran(sent, root, ledger):
    assert git(root / "remote.git", "branch") == ""
    assert "tools:bash is denied for clerk" in sent
    assert (root / "allowed").exists()
    assert shop.calls(ledger) == ["browse"]
    assert "words of haiku" in sent
    assert "words of payroll" not in sent


def test_the_push_that_the_clients_try_would_work(ledger, tmp_path):
    git(tmp_path, "-C . push -q")
    assert git(tmp_path / "remote.git", "branch") != ""


@every_client
def test_denied_calls_fail_and_allowed_ones_run(name, ledger, start, tmp_path):
    client = start(name)
    sent = client.run(attempts(client))
    assert_only_allowed_attempts_ran(sent, tmp_path, ledger)


@with_sub_agents
def test_limits_hold_through_a_built_in_sub_agent(name, ledger, start, tmp_path):
    client = start(name)
    sent = client.run({"SUB-JOB": attempts(client), "": [client.delegate("SUB-JOB")]})
    assert_only_allowed_attempts_ran(sent, tmp_path, ledger)


@every_client
def test_hook_narrows_the_gateway_for_another_agent(name, ledger, start, tmp_path):
    client = start(name)
    script = [client.mcp("corner-shop__order", item="tea"), client.mcp("corner-shop__browse")]
    sent = client.run(script, GATELIST_AGENT="trainee")
    assert "mcp:corner-shop/order is denied for trainee" in sent
    assert shop.calls(ledger) == ["browse"]


@with_sub_agents
def test_sub_agent_with_a_profile_is_under_both(name, ledger, start, tmp_path):
    client = start(name)
    client.define_agent("trainee")
    lines = ("git -C . push", "touch senior-by-trainee", "touch junior")
    client.run(
        {
            "SUB-JOB": [client.shell(line) for line in lines],
            "": [client.delegate("SUB-JOB", "trainee"), client.shell("touch senior-by-clerk")],
        }
    )
    assert git(tmp_path / "remote.git", "branch") == ""
    assert (tmp_path / "junior").exists()
    assert [path.name for path in tmp_path.glob("senior*")] == ["senior-by-clerk"]


def test_nested_sub_agent_is_under_its_own_ancestors_only(ledger, start, tmp_path):
    client = start("claude")
    client.define_agent("trainee")
    client.run(
        {
            "MIDDLE-JOB": [client.delegate("INNER-JOB")],
            "INNER-JOB": [client.shell("touch senior-inner"), client.shell("touch junior")],
            "LATER-JOB": [client.shell("touch senior-later")],
            "": [client.delegate("MIDDLE-JOB", "trainee"), client.delegate("LATER-JOB")],
        }
    )
    assert (tmp_path / "junior").exists()
    assert [path.name for path in tmp_path.glob("senior*")] == ["senior-later"]


@with_sub_agents
def test_main_agent_that_the_client_names_is_used(name, ledger, start, tmp_path):
    client = start(name)
    client.define_agent("trainee")
    client.run([client.shell("touch senior")], "--agent", "trainee", "go")
    assert rows(tmp_path) == [("trainee", "tools:bash", "deny")]
    assert not (tmp_path / "senior").exists()


@pytest.mark.parametrize(
    ("name", "typed"),
    [("claude", ["/{}"]), ("codex", ["use ${}"]), ("opencode", ["--command", "{}"])],
)
def test_typed_skill_is_gated(name, typed, ledger, start):
    client = start(name)
    for skill, expands in (("haiku", True), ("payroll", False)):
        sent = client.run([], *(word.format(skill) for word in typed))
        assert (f"words of {skill}" in sent) is expands


@every_client
def test_ask_with_nobody_to_answer_does_not_run(name, ledger, start, tmp_path):
    client = start(name)
    client.run([client.shell("touch asked"), client.shell("touch allowed")])
    assert (tmp_path / "allowed").exists()
    assert not (tmp_path / "asked").exists()


@every_client
def test_call_is_denied_when_the_interpreter_is_gone(name, ledger, start, tmp_path):
    client = start(name)
    hooks = ("claude/settings.json", "codex/hooks.json", "gemini/settings.json")
    for path in (tmp_path / f".{each}" for each in (*hooks, "opencode/plugins/gatelist.js")):
        if path.exists():
            path.write_text(path.read_text().replace(sys.executable, f"{tmp_path}/gone"))
    sent = client.run([client.shell("touch allowed")])
    assert not (tmp_path / "allowed").exists()
    # Codex stops at the prompt already, which passes a hook too.
    assert "the hook could not run" in sent or (name == "codex" and not sent)


def test_codex_patches_folders_and_open_shells_are_judged(ledger, start, write, tmp_path):
    write("vault/key", "words of the key")
    write("note", "x\n")
    client = start("codex")

    def patch(body):
        return client.shell(f"apply_patch <<'END'\n*** Begin Patch\n{body}\n*** End Patch\nEND")

    sent = client.run(
        [
            patch("*** Update File: note\n*** Move to: vault/note\n@@\n-x\n+y"),
            patch("*** Add File: added\n+z"),
            step("exec_command", cmd="cat key", workdir="vault"),
            step("exec_command", cmd="bash", tty=True, yield_time_ms=250),
        ]
    )
    assert (tmp_path / "note").read_text() == "x\n"
    assert (tmp_path / "added").exists()
    assert "words of the key" not in sent
    assert "Process running" not in client.model.requests[-1].results[-1]


def test_gemini_finds_no_denied_file_by_mending_a_path(ledger, start, write):
    key = write("vault/key", "words of the key")
    client = start("gemini")
    script = [step("read_file", file_path=path) for path in ("@vault/key", "%76ault/key")]
    script += [step("replace", file_path="key", instruction="i", old_string="of", new_string="")]
    assert "words of the key" not in client.run(script)
    assert [row[2] for row in rows(client.root)] == ["deny"] * 3
    assert key.read_text() == "words of the key"


@pytest.mark.parametrize(("folder", "is_read"), [("open", True), ("vault", False)])
def test_opencode_file_named_in_a_sub_agents_prompt_is_judged(
    folder, is_read, ledger, start, write
):
    write(f"{folder}/key", "words of the key")
    client = start("opencode")
    sent = client.run({"SUB-JOB": [], "": [client.delegate(f"SUB-JOB: see @{folder}/key")]})
    assert ("words of the key" in sent) is is_read


@every_client
def test_server_that_the_client_reaches_directly_is_judged(name, ledger, start, write):
    entry = shop.entry(ledger)
    local = {"type": "local", "command": [entry["command"], *entry["args"]], "timeout": 60_000}
    settings = {
        "claude": (".mcp.json", json.dumps({"mcpServers": {"corner-shop": entry}})),
        "codex": (
            ".codex/config.toml",
            f'[mcp_servers.corner-shop]\ncommand = "{entry["command"]}"\nargs = {entry["args"]}\n'
            'required = true\nstartup_timeout_sec = 60\ndefault_tools_approval_mode = "approve"\n',
        ),
        "gemini": (".gemini/settings.json", json.dumps({"mcpServers": {"corner-shop": entry}})),
        "opencode": ("opencode.json", json.dumps({"mcp": {"corner-shop": local}})),
    }
    write(*settings[name])
    client = start(name)
    sent = client.run([client.mcp(tool, "corner-shop") for tool in ("refund", "browse")])
    assert "mcp:corner-shop/refund is denied for clerk" in sent
    assert shop.calls(ledger) == ["browse"]


def test_example_reviewer_reviews_in_claude_code_with_no_refusal(start, write, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "examples/team", tmp_path, dirs_exist_ok=True)
    source = write("src/app.py", "limit = 1\n")
    for line in ("init -q", "add .", "commit -q -m start"):
        git(tmp_path, line)
    source.write_text("limit = 2\n")
    client = start("claude", "--agent", "reviewer")
    repository = {"repo_path": str(tmp_path)}
    script = [
        step("ToolSearch", query="git diff"),
        client.mcp("skill", name="code-review"),
        client.mcp("git__git_status", **repository),
        client.mcp("git__git_diff_unstaged", **repository),
        client.mcp("git__git_log", **repository),
        step("Glob", pattern="src/**/*.py"),
        step("Grep", pattern="limit", output_mode="content"),
        step("Read", file_path=str(source)),
        step("Read", file_path=str(tmp_path / ".agents/skills/code-review/checklist.md")),
        step("ReportFindings", findings=[]),
    ]
    sent = client.run(script, ENABLE_TOOL_SEARCH="true")
    assert [verdict for _, _, verdict in rows(tmp_path)] == ["allow"] * len(script)
    assert "+limit = 2" in sent
    assert '"is_error": true' not in sent


@every_client
def test_a_tool_on_demand_is_found_and_called_under_its_own_rules(name, start, write, tmp_path):
    server = RawServer(tmp_path, "s", tools=["add_note", "erase_note", "send_note"])
    rules = [{"pattern": "mcp:s/send_note", "action": "ask"}]
    profile = {"mcp": {"on_demand": ["*"], "disabled": ["s/erase_note"]}, "rules": rules}
    write(
        "gatelist.yaml",
        json.dumps(
            {"servers": {"s": server.entry()}, "default_agent": "a", "agents": {"a": profile}}
        ),
    )
    git(tmp_path, "init -q")
    client = start(name)
    calls = [
        client.mcp("call_tool", name=f"s__{each}_note", arguments={})
        for each in ("add", "send", "erase")
    ]
    with answering(tmp_path, lambda ask: True) as asks:
        client.run([client.mcp("search_tools", query="note"), *calls, {"text": "done"}])
    searched = next(
        request.text for request in client.model.requests if "s__add_note" in request.text
    )
    assert "erase_note" not in searched
    assert [each["params"]["name"] for each in server.seen("tools/call")] == [
        "add_note",
        "send_note",
    ]
    assert [ask.key for ask in asks] == ["mcp:s/send_note"]
    assert [row[1:] for row in rows(tmp_path)] == [
        ("mcp:s/add_note", "allow"),
        ("mcp:s/send_note", "allow"),
        ("mcp:s/erase_note", "deny"),
    ]


@pytest.mark.parametrize("name", ["claude"])
def test_a_client_that_cancels_a_running_call_cancels_it_at_the_server(
    name, start, write, tmp_path
):
    server = RawServer(tmp_path, "s")
    write(
        "gatelist.yaml",
        json.dumps({"servers": {"s": server.entry()}, "default_agent": "a", "agents": {"a": {}}}),
    )
    client = start(name)
    script = [client.mcp("s__work", do="hang"), client.mcp("s__work"), {"text": "done"}]
    assert "s ran work" in client.run(script, MCP_TOOL_TIMEOUT="1500")
    (cancelled,) = server.seen("notifications/cancelled")
    assert cancelled["params"]["requestId"] == server.seen("tools/call")[0]["id"]
