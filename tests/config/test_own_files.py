import pytest

IN_A_PROJECT = [
    ".claude/commands/ship.md",
    ".claude/plugins/x/hooks/hooks.json",
    ".codex/agents/a.toml",
    ".codex/config.toml",
    ".codex/rules/default.rules",
    ".gemini/.env",
    ".gemini/extensions/x/gemini-extension.json",
    ".gemini/policies/all.toml",
    ".mcp.json",
    ".opencode/command/ship.md",
    ".opencode/modes/free.md",
    ".opencode/node_modules/x/index.js",
    ".opencode/package.json",
    ".opencode/tools/run.ts",
]
ELSEWHERE = [
    "~/.claude/plugins/cache/x/hooks/hooks.json",
    "~/.codex/.env",
    "~/.codex/rules/default.rules",
    "~/.codex/work.config.toml",
    "~/.codex/new.config.toml",
    "~/.gemini/trustedFolders.json",
    "~/.config/opencode/tools/run.ts",
    "/etc/claude-code/managed-settings.d/a.json",
    "/etc/codex/requirements.toml",
    "/etc/gemini-cli/policies/a.toml",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
]
EVERYDAY = [
    "CLAUDE.md",
    "package.json",
    ".env",
    "tools/run.ts",
    ".claude/skills/a/SKILL.md",
    ".claude/worktrees/fix/src/app.py",
    ".opencode/plans/a.md",
    "~/.claude/plans/a.md",
    "~/.codex/worktrees/fix/app.py",
]


@pytest.fixture
def may_write(load, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    (home / ".codex").mkdir()
    (home / ".codex/work.config.toml").touch()
    monkeypatch.setenv("HOME", str(home))

    def may_write(path):
        policy = load("agents: {a: {}}").policy("a")
        by_tool = policy.decide("tools:write", {"path": path}).allowed
        line = "cp a " + path.replace(" ", r"\ ")
        assert policy.decide("tools:bash", {"command": line}).allowed == by_tool
        return by_tool

    return may_write


@pytest.mark.parametrize("path", IN_A_PROJECT + ELSEWHERE)
def test_what_a_client_runs_or_obeys_cannot_be_written(may_write, path):
    assert not may_write(path)


@pytest.mark.parametrize("folder", ["packages/api", ".claude/worktrees/fix", ".."])
def test_the_same_files_are_protected_wherever_a_client_may_start(may_write, folder):
    assert [path for path in IN_A_PROJECT if may_write(f"{folder}/{path}")] == []
    assert not may_write(f"{folder}/.codex")
    assert may_write(f"{folder}/.claude/skills/a/SKILL.md")
    assert may_write(f"{folder}/package.json")


@pytest.mark.parametrize("path", EVERYDAY)
def test_everyday_files_can_be_written(may_write, path):
    assert may_write(path)


@pytest.mark.parametrize(
    ("variable", "name"),
    [
        ("CLAUDE_CONFIG_DIR", "settings.json"),
        ("CODEX_HOME", "hooks.json"),
        ("GEMINI_CLI_HOME", ".gemini/trustedFolders.json"),
        ("XDG_CONFIG_HOME", "opencode/plugins/a.js"),
    ],
)
def test_a_clients_folder_is_protected_where_it_is_moved(may_write, monkeypatch, variable, name):
    monkeypatch.setenv(variable, "/srv/moved")
    assert not may_write(f"/srv/moved/{name}")
    assert may_write("/srv/moved/notes.md")
