"""An import means what its source meant, and leaves `doctor` little to say."""

import json

import pytest

from gatelist import Project
from gatelist.analysis.doctor import diagnose
from gatelist.cli.main import main
from gatelist.clients.importers.importing import import_path

SKILL = "---\ndescription: Ships.\n---\n"


def started(result, **environ):
    return result.project.servers["s"].expand(environ)


def server(imported, **entry):
    return imported({"mcp.json": {"mcpServers": {"s": entry}}})


@pytest.mark.parametrize(
    ("entry", "path"),
    [
        ("Read(./keys/**)", "keys/a.pem"),
        ("Read(.env)", "api/.env"),
        ("Read(~/.ssh/**)", "~/.ssh/id_rsa"),
        ("Read(//etc/shadow)", "/etc/shadow"),
    ],
)
@pytest.mark.parametrize("verdict", ["deny", "ask"])
def test_a_limit_on_reading_covers_mcp_tools(imported, entry, path, verdict):
    result = imported(
        {
            ".claude/settings.json": {"permissions": {verdict: [entry]}},
            ".mcp.json": {"mcpServers": {"fs": {"command": "x"}}},
        }
    )
    assert result("mcp:fs/read_file", path=path) == result("tools:read", path=path) == verdict
    assert result("mcp:fs/read_file", path="README.md") == result("mcp:fs/roots") == "allow"


@pytest.mark.parametrize(
    "line",
    [
        ["docker", "run", "-i", "-e", "REGION", "-e", "MODE=fast", "image"],
        ["/usr/bin/podman", "run", "--env", "REGION", "image"],
        ["docker", "run", "--env=REGION", "image"],
        ["docker", "compose", "run", "-eREGION", "service"],
        ["sh", "-c", "docker run -ie REGION image"],
        ["bash", "-lc", 'serve --region "$REGION"'],
    ],
)
def test_a_variable_that_the_command_takes_from_its_client_still_arrives(imported, line):
    result = server(imported, command=line[0], args=line[1:])
    assert dict(started(result, REGION="eu", OTHER="x").env) == {"REGION": "eu"}


def test_a_flag_of_another_program_passes_no_variable(imported):
    assert not started(server(imported, command="node", args=["-e", "main"]), main="x").env


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("file://${workspaceFolder}/a", "file://ROOT/a"),
        ("sqlite:///${workspaceRoot}/a.db", "sqlite:///ROOT/a.db"),
        ("--root=${CLAUDE_PROJECT_DIR}", "--root=ROOT"),
        ("type=bind,src=${workspaceFolder},dst=/w", "type=bind,src=ROOT,dst=/w"),
        ("${workspaceFolder}:/work", "ROOT:/work"),
        ("${workspaceFolder}/a", "./a"),
    ],
)
def test_the_workspace_folder_is_the_project_root(imported, written, meant):
    result = server(imported, command="x", args=[written])
    assert list(started(result).args) == [meant.replace("ROOT", str(result.project.root))]
    assert not result.notes


@pytest.mark.parametrize(
    "name", ["workspaceFolderBasename", "fileDirname", "config:python.path", "workspaceFolder:api"]
)
def test_another_variable_of_the_editor_gets_a_note(imported, name):
    assert f"fills in ${{{name}}}" in server(imported, command="x", args=[f"${{{name}}}"]).notes


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse"])
@pytest.mark.parametrize("condition", ["Bash(git *)", "Edit(*.ts)"])
def test_a_hooks_condition_gets_a_note(imported, event, condition):
    def notes(**more):
        groups = [{"hooks": [{"type": "command", "command": "./check", **more}]}]
        return imported({".claude/settings.json": {"hooks": {event: groups}}}).notes

    assert f"'if: {condition}' is left out" in notes(**{"if": condition})
    assert "left out" not in notes()


@pytest.mark.parametrize(
    ("tools", "allowed"),
    [
        ("['read', 'search']", "tools:read tools:grep"),
        ("['codebase', 'editFiles', 'git/log']", "tools:grep tools:write mcp:git/log"),
        ("['execute/runInTerminal', 'git/*']", "tools:bash mcp:git/log mcp:git/reset"),
        ("read, Shell", "tools:read tools:bash"),
        ("[]", ""),
        ("['*']", "tools:read tools:grep tools:write tools:bash mcp:git/log mcp:git/reset"),
    ],
)
def test_a_copilot_agent_has_the_tools_that_it_lists(imported, tools, allowed):
    text = f"---\nname: The planner\ndescription: Plans.\ntools: {tools}\n---\nPlan well.\n"
    files = {".github/agents/planner.agent.md": text}
    result = imported({**files, ".vscode/mcp.json": {"servers": {"git": {"command": "x"}}}})
    keys = ("tools:read", "tools:grep", "tools:write", "tools:bash", "mcp:git/log", "mcp:git/reset")
    assert [key for key in keys if result(key, "planner") == "allow"] == allowed.split()
    assert imported(files).formats == ["copilot"]


@pytest.mark.parametrize(
    "name", ["claude_desktop_config.json", ".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json"]
)
def test_init_takes_the_servers_of_each_clients_file(write, tmp_path, monkeypatch, name):
    write(name, json.dumps({"mcpServers": {"git": {"command": "x"}}, "globalShortcut": ""}))
    monkeypatch.chdir(tmp_path)
    assert main(["init"]) == 0
    assert list(Project.load(tmp_path).servers) == ["git"]


SOUND = {
    "claude": {
        ".claude/settings.json": {
            "permissions": {
                "deny": ["Read(./.env)", "Bash(rm -rf *)", "mcp__github__delete_repo", "KillShell"],
                "ask": ["Bash(git push *)", "Agent(Explore)"],
            }
        },
        ".claude/agents/a.md": "---\nname: a\ntools: Read, Bash, BashOutput\nskills: ship\n---\n",
        ".claude/skills/ship/SKILL.md": SKILL,
    },
    "opencode": {
        "opencode.json": {
            "permission": {"skill": {"ship": "deny"}, "github_*": "ask", "lsp": "deny"},
        },
        ".opencode/skills/ship/SKILL.md": SKILL,
    },
    "copilot": {".github/agents/a.agent.md": "---\ntools: [read, shell, 'github/*']\n---\n"},
    "gemini": {".gemini/settings.json": {"tools": {"exclude": ["save_memory", "web_fetch"]}}},
}


@pytest.mark.parametrize("client", SOUND)
def test_doctor_is_quiet_on_the_import_of_a_sound_project(write, tmp_path, client):
    for name, content in SOUND[client].items():
        write(name, content if isinstance(content, str) else json.dumps(content))
    findings = diagnose(Project.load(write("gatelist.yaml", import_path(tmp_path).text)), None)
    # That bash can do what a denied tool does is true, and worth a warning.
    assert [
        each for each in findings if each.level != "info" and "its bash" not in each.message
    ] == []
