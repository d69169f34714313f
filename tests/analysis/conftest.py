import json
import subprocess

import pytest


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")

    def git(*args, cwd=tmp_path):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", *identity, *args], cwd=cwd, check=True, capture_output=True)

    git("init", "-b", "main")
    return git


@pytest.fixture
def commit(git):
    def commit():
        git("add", "-A")
        git("commit", "-m", "change")

    return commit


@pytest.fixture
def diff(cli):
    def diff(*args, **options):
        done = cli("diff", "--json", *args, **options)
        assert done.stdout, done.stderr
        report = json.loads(done.stdout)
        assert done.returncode == (report["result"] not in ("same", "narrower"))
        return report

    return diff
