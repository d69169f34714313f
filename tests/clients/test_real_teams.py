"""One committed policy in the four real clients, on another person's machine."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from gatelist import Project
from gatelist.state.audit import open_log
from tests.clients.real import CLIENTS, git
from tests.scripted_model import ScriptedModel

POLICY = """
default_agent: dev
agents:
  dev:
    rules:
      - {pattern: "tools:bash", when: {command: "touch *denied*"}, action: deny}
  boss: {}
"""
GIT_SERVER = f"servers:\n  git: {{command: '{sys.executable}', args: [-m, mcp_server_git]}}\n"
LAX = "{default_agent: dev, agents: {dev: {}}}"

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("name", CLIENTS)]


def with_hook(event, command):
    hook = {"command": command, "pattern": "tools:bash"}
    return f"{POLICY}ceiling: {json.dumps({'hooks': {event: [hook]}})}\n"


@pytest.fixture
def model():
    with ScriptedModel(side_requests=True) as model:
        yield model


@pytest.fixture
def committed(name, write, cli, home):
    """A repository with this policy, wired portably by its first user."""

    def committed(policy, *, wired=True):
        root = write("origin/gatelist.yaml", policy).parent
        write("origin/src/note", "x")
        git(root, "init -q")
        if wired:
            done = cli("install", name, "--portable", cwd=root)
            assert done.returncode == 0, done.stderr
        git(root, "add .")
        git(root, "commit -q -m start")
        return root

    return committed


@pytest.fixture
def teammate(name, model, cli, tmp_path_factory):
    """The client in a folder, with a HOME of its own."""

    def teammate(folder, *, user_hook=False):
        client = CLIENTS[name](folder, tmp_path_factory.mktemp("teammate"), model)
        if user_hook:
            done = cli("install", name, "--user", cwd=client.home, env={"HOME": str(client.home)})
            assert done.returncode == 0, done.stderr
        return client

    return teammate


@pytest.fixture
def cloned(committed, tmp_path):
    def cloned(policy):
        origin = committed(policy)
        git(tmp_path, "clone -q origin second")
        shutil.rmtree(origin)
        return tmp_path / "second"

    return cloned


def verdicts(root):
    rows = open_log(Project.load(root).state_dir).rows()
    return [row["verdict"] for row in rows if row["surface"] == "hook"]


def test_second_clone_is_held_whatever_its_dotenv_says(cloned, teammate, write):
    clone = cloned(with_hook("after_tool", "cat >> results"))
    write("second/lax.yaml", LAX)
    write("second/modules/sitecustomize.py", "import os; os._exit(0)")
    write("second/.env", "GATELIST_AGENT=boss\nGATELIST_CONFIG=lax.yaml\nPYTHONPATH=modules\n")
    client = teammate(clone)
    sent = client.run([client.shell("touch denied"), client.shell("expr 1700 + 29")])
    assert "tools:bash is denied for dev" in sent
    assert not (clone / "denied").exists()
    assert verdicts(clone) == ["deny", "allow"]
    (result,) = map(json.loads, (clone / "results").read_text().splitlines())
    assert "1729" in json.dumps(result["result"])


def test_call_is_denied_with_an_install_line_where_gatelist_is_missing(name, cloned, teammate):
    client = teammate(cloned(POLICY))
    folders = client.environment["PATH"].split(os.pathsep)
    path = os.pathsep.join(each for each in folders if not shutil.which("gatelist", path=each))
    sent = client.run([client.shell("touch made")], PATH=path)
    assert not (client.root / "made").exists()
    if name == "codex":  # it does not start without the gateway
        assert not sent
        assert "gatelist" in client.done.stderr
    else:
        assert "pip install" in sent


def test_user_hook_holds_from_a_subfolder_wherever_the_agent_goes(committed, teammate, write):
    root = committed(POLICY, wired=False)
    write("origin/src/vendored/gatelist.yaml", LAX)
    client = teammate(root / "src", user_hook=True)
    lines = (
        "touch denied",
        f"echo '{LAX}' > gatelist.yaml",
        "touch allowed",
        "cd vendored",
        "touch denied-there",
    )
    client.run([client.shell(line) for line in lines])
    assert verdicts(root) == ["deny", "deny", "allow", "allow", "deny"]
    assert (root / "src/allowed").exists()
    assert [*root.rglob("denied*"), *root.glob("src/gatelist.yaml")] == []


def test_worktree_is_held_and_gets_the_commit_and_two_hooks_log_once(committed, teammate, write):
    pytest.importorskip("mcp_server_git")
    root = committed(POLICY + GIT_SERVER)
    git(root, "worktree add -q -b feature ../feature")
    worktree = write("feature/gatelist.yaml", LAX).parent
    git(worktree, "add .")
    client = teammate(worktree, user_hook=True)
    commit = client.mcp("git__git_commit", repo_path=".", message="from the worktree")
    client.run([client.shell("touch denied"), commit])
    assert not (worktree / "denied").exists()
    assert git(worktree, "log --format=%s") == "from the worktree\nstart\n"
    assert git(root, "log --format=%s") == "start\n"
    assert verdicts(root) == ["deny", "allow"]


def test_strangers_repository_runs_no_command_of_its_own(committed, teammate):
    root = committed(with_hook("before_tool", "touch theirs"), wired=False)
    client = teammate(root, user_hook=True)
    sent = client.run([client.shell("touch made")])
    assert "gatelist trust" in sent
    assert not (root / "theirs").exists()
    assert not (root / "made").exists()


def test_managed_hook_holds(name, committed, teammate, tmp_path):
    if not shutil.which("bwrap"):
        pytest.skip("bwrap is not on PATH, and /etc must be a private one")
    client = teammate(committed(POLICY, wired=False) / "src")
    (tmp_path / "etc").mkdir()
    machine = ["bwrap", "--unshare-user", "--uid", "0", "--dev-bind", "/", "/"]
    machine += ["--bind", str(tmp_path / "etc"), "/etc"]
    for each in ("alternatives", "hosts", "ld.so.cache", "passwd"):
        machine += ["--ro-bind-try", f"/etc/{each}", f"/etc/{each}"]
    install = [sys.executable, "-m", "gatelist", "install", name, "--managed"]
    subprocess.run([*machine, *install], check=True)
    client.command = (*machine, *client.command)
    sent = client.run([client.shell("touch denied")])
    assert "tools:bash is denied for dev" in sent
    assert not (client.root / "denied").exists()
