import json
import shutil

import pytest

from gatelist import Project
from tests.repositories import commit, git

POLICY = """
default_agent: coder
servers: {git: {command: mcp-server-git, args: [--repository, .]}}
ceiling:
  rules: [{pattern: "*", when: {path: /vault}, action: deny}]
agents:
  coder: {skills: {disabled: [payroll]}}
"""


@pytest.fixture
def main(write, tmp_path):
    write("main/gatelist.yaml", POLICY)
    write("main/src/app.py")
    write("main/.agents/skills/payroll/SKILL.md", "---\ndescription: Pays.\n---\nPay.")
    git(tmp_path / "main", "init -q")
    commit(tmp_path / "main")
    return tmp_path / "main"


@pytest.fixture(params=["../linked", ".claude/worktrees/linked"])
def linked(request, main, monkeypatch):
    git(main, f"worktree add -q -b linked {request.param}")
    monkeypatch.chdir(main / request.param / "src")
    return (main / request.param).resolve()


def verdict(key, path, project=None):
    return (project or Project.load()).policy("coder").decide(key, {"path": str(path)}).verdict


@pytest.mark.parametrize("own", [POLICY, "agents: {coder: {}}", None])
def test_the_main_policy_binds_whatever_the_worktree_holds(main, linked, own):
    (linked / "gatelist.yaml").unlink()
    if own:
        (linked / "gatelist.yaml").write_text(own)
    project = Project.load()
    assert (project.root, project.state_dir) == (linked, Project.load(main, alone=True).state_dir)
    assert verdict("tools:read", "vault/key") == verdict("tools:read", main / "vault/key") == "deny"
    assert verdict("tools:read", ".agents/skills/payroll/SKILL.md") == "deny"
    assert verdict("tools:write", "src/vault/app.py") == "allow"


def test_a_worktrees_own_policy_adds_layers_and_nothing_else(linked):
    own = (
        "servers: {more: {command: more}}\nagents: {coder: {tools: {disabled: [bash]}}, admin: {}}"
    )
    (linked / "gatelist.yaml").write_text(own)
    project = Project.load()
    assert project.policy("coder").decide("tools:bash").source == "gatelist.yaml:2"
    assert (project.agent_ids, project.server_names) == (("coder",), ("git",))


def test_an_agent_in_the_main_checkout_is_held_in_the_worktrees_too(main, linked, monkeypatch):
    monkeypatch.chdir(main)
    for path in ("vault/key", ".agents/skills/payroll/SKILL.md"):
        assert verdict("tools:read", linked / path) == "deny"
    assert verdict("tools:write", linked / "src/app.py") == "allow"
    policy = Project.load().policy("coder")
    assert policy.decide("tools:bash", {"command": f"git worktree remove {linked}"}).allowed


@pytest.mark.parametrize("here", ["main", "linked"])
def test_the_gates_files_are_protected_in_every_checkout(main, linked, here, monkeypatch):
    monkeypatch.chdir(main if here == "main" else linked)
    project = Project.load()
    own = ("gatelist.yaml", "gatelist.lock", ".claude/settings.json", ".gatelist/agents/a.yaml")
    ties = (linked / ".git", main / ".git/worktrees/linked/gitdir")
    for path in (*(top / name for top in (main, linked) for name in own), *ties):
        assert verdict("tools:write", path, project) == "deny", path


def test_a_git_file_in_a_subfolder_does_not_move_the_patterns(main, linked):
    shutil.copy(linked / ".git", linked / "src/.git")
    assert verdict("tools:read", linked / "vault/key") == "deny"


@pytest.mark.parametrize("linked", ["../linked"], indirect=True)
def test_a_servers_commit_lands_in_the_worktree_and_in_the_one_log(main, linked, cli):
    (linked / "new.txt").touch()
    git(linked, "add new.txt")
    arguments = json.dumps({"repo_path": ".", "message": "From the server"})
    done = cli("call", "-c", main, "coder", "mcp:git/git_commit", "--args", arguments, cwd=linked)
    assert done.returncode == 0, done.stderr
    assert "From the server" in git(linked, "log -1")
    assert "From the server" not in git(main, "log -1")
    assert "mcp:git/git_commit" in cli("log", cwd=main).stdout


def test_a_reloader_learns_of_a_new_worktree(main, monkeypatch):
    from gatelist.reloading import Reloader

    monkeypatch.chdir(main)
    reloader = Reloader(main)
    reloader.latest()
    git(main, "worktree add -q ../later")
    assert verdict("tools:read", main.parent / "later/vault/key", reloader.latest()) == "deny"
