"""Everyday work passes in the box with no setting but `mode`, and the box harms no repository."""

import os
import pty
import signal
import subprocess

import pytest

from tests.sandbox.conftest import SECRET
from tests.services import need


@pytest.fixture
def clone(world, tmp_path):
    """A repository with a remote, which has one branch more. Both are in the temp folder."""
    world.write(".gitignore", ".env\n.venv\nnode_modules\n__pycache__\n.pytest_cache\n")
    world.bare(
        'git init -q; git add -A; git commit -qm start; git init -q --bare "$TMPDIR/origin"\n'
        'git remote add origin "$TMPDIR/origin"; git push -qu origin main main:far'
    )
    return world


def test_git_adds_commits_and_switches_and_nothing_is_left_behind(either):
    either.bare("git init -q; echo .env > .gitignore; git add -A; git commit -qm start")
    before = {path for path in either.files() if ".git" not in path.parts}
    either.passes(
        "git switch -qc work; echo x > a; git add .; git commit -qm a; git switch -q main\n"
        'test -z "$(git status --porcelain)"'
    )
    assert either.bare("git status --porcelain; git show --format= --name-only work") == "a\n"
    assert {path for path in either.files() if ".git" not in path.parts} == before


def test_git_works_in_a_linked_worktree(clone):
    clone.bare("git worktree add -q ../other; cp .env ../other")
    other = clone.root.parent / "other"
    clone.passes(
        "echo x > a; git add -A; git commit -qm a; git switch -qc next; ! cat .env", cwd=other
    )
    assert clone.bare("git status --porcelain; git log -1 --format=%s", cwd=other) == "a\n"


def test_a_hidden_file_that_git_tracks_is_not_taken_for_changed(clone):
    clone.write("site.pem", SECRET)
    clone.write("config/keys/deploy", SECRET)
    clone.bare("git add -A; git commit -qm keys")
    assert clone.passes("git status --porcelain; git add -A; git diff --cached --name-only") == ""
    assert clone.bare("git status --porcelain; git ls-files -v | grep -v ^H || true") == ""


def test_a_branch_can_be_set_to_track_another(clone):
    clone.passes("git switch -qc mine; git push -qu origin mine; git switch -q --track origin/far")
    tracked = clone.bare("git rev-parse --abbrev-ref mine@{u} far@{u}")
    assert tracked.split() == ["origin/mine", "origin/far"]


@pytest.mark.parametrize(
    "line", ["git switch far", "git switch -m far", "git pull origin far", "git merge far"]
)
def test_a_move_that_would_change_a_protected_file_is_left_to_a_person(clone, line):
    clone.bare(
        "git switch -q far; echo '#' >> gatelist.yaml; echo x > a; git add -A; git commit -qm far\n"
        "git push -q; git switch -q main"
    )
    done = clone.boxed(line)
    assert done.returncode
    assert "person must" in done.stderr
    assert clone.bare("git status --porcelain; git branch --show-current") == "main\n"


def test_a_venv_and_pytest_with_a_loopback_server(clone):
    clone.write(
        "test_it.py",
        """
        import socket
        def test_it():
            with socket.create_server(("127.0.0.1", 0)) as server:
                socket.create_connection(server.getsockname()).close()
        """,
    )
    clone.bare("git add -A; git commit -qm test")
    clone.passes("python -m venv --without-pip .venv; .venv/bin/python -V; python -m pytest -q")
    assert clone.bare("git status --porcelain") == ""


def test_uv_uses_its_cache(clone):
    need("uv")
    clone.passes('uv venv -q --python "$(command -v python)"; uv pip list -q')
    assert any((clone.home / ".cache/uv").iterdir())


def test_npm_uses_its_cache(clone):
    need("npm")
    clone.write("lib/package.json", '{"name": "lib", "version": "1.0.0"}')
    clone.passes("npm pack -s ./lib; npm install -s --offline --no-audit ./lib-1.0.0.tgz")
    assert (clone.root / "node_modules/lib").is_dir()
    assert any((clone.home / ".npm/_cacache").iterdir())


def test_a_job_outlives_its_call_and_only_its_own_conversation_can_stop_it(world):
    own, other = (["--conversation", name] for name in "ab")
    world.passes("mkfifo wake; (read < wake; echo > woke) >/dev/null 2>&1 &", options=own)
    pid = world.passes("sleep 600 >/dev/null 2>&1 & echo $!", options=own).strip()
    assert world.boxed(f"grep -q sleep /proc/{pid}/comm", options=other).returncode
    world.passes(f"kill {pid}; echo > wake; until test -e woke; do sleep 0.01; done", options=own)


def test_input_and_status_pass_through(either):
    done = either.boxed("cat; echo error >&2; exit 7", stdin="typed")
    assert (done.returncode, done.stdout, done.stderr) == (7, "typed", "error\n")


def test_a_program_that_is_missing_exits_as_in_a_shell(world):
    assert world.run(world.command("no-such-program")).returncode == 127


def test_a_signal_reaches_the_program_and_ends_exec_as_it_ends_the_program(world):
    command = world.command("bash", "-c", "echo ready; exec sleep 600")
    with subprocess.Popen(
        command, cwd=world.root, env=world.env, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def test_a_terminal_stays_a_terminal(world):
    ours, theirs = pty.openpty()
    command = world.command("bash", "-c", "test -t 0 -a -t 1 -a -t 2 && stty size")
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    done = subprocess.run(command, cwd=world.root, env=world.env, **streams)
    os.close(theirs)
    assert (done.returncode, os.read(ours, 99)) == (0, b"0 0\r\n")
    os.close(ours)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("cat .env", ".env cannot be read: denied by the rule on"),
        ("touch ~/new", "sandbox.write"),
        ("python -c \"open('gatelist.yaml', 'a')\"", "gatelist.yaml cannot be changed"),
    ],
)
def test_a_failure_names_the_sandbox_and_what_would_open_it(world, line, told):
    assert told in world.boxed(line).stderr.partition("gatelist's sandbox: ")[2]


def test_a_failure_of_the_programs_own_is_not_blamed_on_the_box(world):
    assert "gatelist" not in world.boxed("cat missing; false").stderr


def test_git_stashes_and_cleans_around_the_stand_ins(clone):
    clone.passes("echo x >> .gitignore; echo n > new; git stash -qu; test ! -e new; git stash pop")
    clone.passes("git clean -qfd; test ! -e new; touch new; git clean -qfdx; test ! -e new")
    assert clone.bare("git status --porcelain; git stash list") == " M .gitignore\n"
    assert SECRET in (clone.root / ".env").read_text()


def test_a_worktree_with_protected_files_is_not_half_removed(clone):
    clone.bare("git worktree add -q trees/other")
    assert "A person must run it" in clone.boxed("git worktree remove --force other").stderr
    assert clone.bare("git -C trees/other status --porcelain") == ""
