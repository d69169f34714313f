import json

import pytest

from gatelist.analysis.diff.versions import open_version
from gatelist.policy.errors import GatelistError

TIGHT = "agents: {a: {tools: {allowed: [read]}}}\n"
LOOSE = "agents: {a: {tools: {allowed: [read, bash]}}}\n"


def test_two_files_give_a_witness_in_each_form(cli, diff, write):
    write("old.yaml", TIGHT)
    write("new.yaml", LOOSE)
    (witness,) = diff("old.yaml", "new.yaml")["witnesses"]
    expected = {"agent": "a", "key": "tools:bash", "arguments": {}, "old": "deny", "new": "allow"}
    assert witness.items() >= expected.items()
    assert "a: tools:bash: deny -> allow" in cli("diff", "old.yaml", "new.yaml").stdout
    markdown = cli("diff", "--markdown", "old.yaml", "new.yaml").stdout
    assert "| `a` | `tools:bash` |  | deny | allow |" in markdown
    assert diff("new.yaml", "old.yaml")["result"] == "narrower"


def test_a_name_stays_text_in_markdown(cli, write):
    write("old.yaml", 'agents: {a: {tools: {disabled: ["`|<b>"]}}}')
    write("new.yaml", "agents: {a: {}}")
    markdown = cli("diff", "--markdown", "old.yaml", "new.yaml").stdout
    assert "| `` tools:`\\|<b> `` |" in markdown


def test_a_secret_in_a_new_server_is_not_printed(cli, write):
    write("old.yaml", "{}")
    write("new.yaml", "servers: {s: {command: run, args: [--token, hunter2], env: {K: hunter2}}}")
    done = cli("diff", "old.yaml", "new.yaml")
    assert "the server s is new" in done.stdout
    assert "hunter2" not in done.stdout


def test_two_agents(cli, diff, write):
    write("gatelist.yaml", "agents: {a: {tools: {disabled: [bash]}}, b: {}}")
    assert diff("--agents", "a", "b")["witnesses"][0]["key"] == "tools:bash"
    assert cli("diff", "--agents", "a", "nobody").returncode == 2


def test_revisions_the_index_and_the_working_folder(diff, write, git, commit, tmp_path):
    write("team/gatelist.yaml", TIGHT)
    commit()
    write("team/gatelist.yaml", LOOSE)
    team = tmp_path / "team"
    assert diff(cwd=team)["result"] == "wider"
    assert diff("HEAD", ":", cwd=team)["result"] == "same"
    git("add", "-A")
    assert diff("HEAD", ":", cwd=team)["result"] == "wider"
    commit()
    assert diff("main~1:team/gatelist.yaml", "main:team")["result"] == "wider"
    assert diff("HEAD", "HEAD~1:./gatelist.yaml", cwd=team)["result"] == "narrower"
    assert diff("-c", "team/gatelist.yaml", "HEAD~1", "HEAD")["result"] == "wider"


def test_a_revision_is_the_whole_project(diff, write, commit, tmp_path):
    write("team/gatelist.yaml", "plugins: {p: {path: ../vendor, trust: verified}}")
    write(".gitattributes", "* export-ignore")
    write(
        "profiles/a.yaml",
        "{skills: {categories: [review]}, hooks: {before_tool: [{command: sh check.sh}]}}",
    )
    write("team/.gatelist/agents/.keep")
    (tmp_path / "team/.gatelist/agents/a.yaml").symlink_to("../../../profiles/a.yaml")
    hook = {"command": '"${CLAUDE_PLUGIN_ROOT}"/guard'}
    write("vendor/hooks/hooks.json", json.dumps({"PreToolUse": [{"hooks": [hook]}]}))
    skill = "---\ndescription: d\ncategory: %s\n---\nBody\n"
    server = '{"s": {"command": "${CLAUDE_PLUGIN_ROOT}/%s"}}'
    lock = '{"version": 1, "servers": {"p:s": {"mcp:p:s/t": {"description": "%s"}}}}'
    for category, text in (("ops", "one"), ("review", "two")):
        write("team/.agents/skills/deploy/SKILL.md", skill % category)
        write("team/check.sh", text)
        write("vendor/guard", text)
        write("team/gatelist.lock", lock % text)
        write("vendor/.mcp.json", server % text)
        commit()
    team = tmp_path / "team"
    assert diff(cwd=team)["result"] == "same"
    report = diff("HEAD~1", "HEAD", cwd=team)
    assert [each["key"] for each in report["witnesses"]] == ["skills:deploy"]
    assert [each["message"] for each in report["changes"]] == [
        f"the server p:s changes its command: {tmp_path}/vendor/two",
        "new definitions are pinned for mcp:p:s/t",
        "the before_tool hook 'sh check.sh' runs check.sh, which has changed",
        f"the before_tool hook '{hook['command']}' runs ../vendor/guard, which has changed",
    ]


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("./bin/guard", "bin/guard"),
        ("sh bin/guard --strict", "bin/guard"),
        ("python -m checks", "checks/rules.py"),
        ("sh {root}/guard.sh", "guard.sh"),
    ],
)
def test_a_hook_script_is_compared_though_the_working_folder_lacks_it(
    diff, write, commit, tmp_path, command, script
):
    hook = {"command": command.format(root=tmp_path)}
    write("gatelist.yaml", json.dumps({"agents": {"a": {"hooks": {"before_tool": [hook]}}}}))
    commit()
    for text in ("one", "two"):
        file = write(script, text)
        commit()
    assert diff()["result"] == "same"
    file.unlink()
    for old, new in (("HEAD~1", "HEAD"), ("HEAD~2", "HEAD~1")):
        assert f"runs {script}, which has changed" in diff(old, new)["changes"][0]["message"]


def test_a_hook_script_that_git_does_not_track_is_no_change(diff, write, commit):
    write("gatelist.yaml", "agents: {a: {hooks: {before_tool: [{command: /bin/sh local.sh}]}}}")
    commit()
    write("local.sh")
    assert diff()["result"] == "same"


def test_removing_the_profile_of_a_clients_sub_agent_is_wider(cli, diff, write, commit):
    main = "default_agent: a\nagents:\n  a: {}\n"
    for wired, result in ((False, "narrower"), (True, "wider")):
        write("gatelist.yaml", main + "  Explore: {tools: {allowed: [read]}}")
        if wired:
            cli("install", "claude", "--portable")
        commit()
        write("gatelist.yaml", main)
        commit()
        assert diff("HEAD~1", "HEAD")["result"] == result
    assert "the profile Explore is gone" in str(diff("HEAD~1", "HEAD")["changes"])


def test_a_submodule_is_read_at_its_recorded_commit(diff, write, git, commit, tmp_path):
    write("gatelist.yaml", "agent_dirs: [shared]")
    shared = write("shared/a.yaml").parent
    git("init", cwd=shared)
    for allowed in ("read", "read, bash"):
        write("shared/a.yaml", f"tools: {{allowed: [{allowed}]}}")
        git("add", "-A", cwd=shared)
        git("commit", "-m", "change", cwd=shared)
        commit()
    assert diff("HEAD~1", "HEAD")["witnesses"][0]["key"] == "tools:bash"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing.yaml", "neither a policy file nor a git revision"),
        ("", "neither a policy file nor a git revision"),
        ("HEAD:missing.yaml", "git has no such file"),
        ("HEAD:broken.yaml", "broken.yaml:1: unknown key 'agent'"),
        ("main", "both a path and a git revision"),
    ],
)
def test_a_side_that_cannot_be_read_is_bad_input(cli, write, commit, name, message):
    write("gatelist.yaml", TIGHT)
    write("broken.yaml", "agent: {}")
    write("main/gatelist.yaml", LOOSE)
    commit()
    done = cli("diff", name, "gatelist.yaml")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize("name", ["--all", "--output=made", "-h:gatelist.yaml", "^HEAD"])
def test_a_name_is_never_an_option_of_git(write, commit, tmp_path, monkeypatch, name):
    write("gatelist.yaml", TIGHT)
    commit()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GatelistError, match="neither"), open_version(name):
        pass
