"""The review of a pull request: wiring, the first policy, acceptance, and everyday edits."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from gatelist import Project
from tests.analysis import made_up
from tests.analysis.test_diff_command import LOOSE, TIGHT
from tests.guards import begin, guard_for
from tests.services import need

ROOT = Path(__file__).parents[2]
WIRED = "default_agent: a\nceiling: {sandbox: {mode: auto}}\nagents: {a: {}, b: {}}\n"


def rule(action, pattern="*", **when):
    return {"pattern": pattern, "when": when, "action": action}


def deny(path, pattern="*"):
    return {"rules": [rule("deny", pattern, path=path)]}


def on_line(action, command):
    return {"rules": [rule(action, "tools:bash", command=command)]}


def limit(calls, per, **more):
    return {"limits": [{"pattern": "mcp:*", "calls": calls, "per": per, **more}]}


def box(**keys):
    return {"sandbox": {"mode": "required", **keys}}


SECRETS, GIT = {"extends": ["preset:secrets"]}, {"extends": ["preset:git"]}
TIGHTENINGS = [
    ({}, deny("**/secrets/**")),
    (deny(".env"), deny([".env", "**/*.pem"])),
    (deny(".env"), deny([".env", "**/.aws/credentials"])),
    (deny("/.env"), deny("**/.env")),
    (deny("config/keys/**"), deny("config/**")),
    (deny("src/a/b/**"), deny("src/a/**")),
    (deny("infra/prod/*.tf"), deny("infra/**")),
    (deny("*.pem"), deny(["*.pem", "*.key"])),
    (deny(".env"), deny(".env*")),
    (deny([".env*", "!.env.example"]), deny(".env*")),
    (deny("~/.ssh/id_*"), deny("~/.ssh/**")),
    (deny("db/**", "tools:edit"), deny("db/**")),
    (deny("db/migrations/**", "tools:write"), deny("db/**", "tools:write")),
    ({"rules": [rule("ask", path="infra/**")]}, deny("infra/**")),
    ({}, SECRETS),
    ({}, GIT),
    ({}, {"extends": ["preset:destructive"]}),
    ({}, {"extends": ["preset:github-read-only"]}),
    (deny(".env"), {**deny(".env"), **SECRETS}),
    (GIT, {"extends": ["preset:git", "preset:secrets"]}),
    ({"extends": [{"preset": "secrets", "except": [".env"]}]}, SECRETS),
    (on_line("ask", "git push*"), on_line("deny", "git push*")),
    (on_line("deny", "git push --force*"), on_line("deny", "git push*")),
    (on_line("deny", "rm *"), on_line("deny", ["rm *", "sudo *"])),
    ({}, {"rules": [rule("deny", host="*.example.org")]}),
    ({"tools": {"allowed": ["read", "bash"]}}, {"tools": {"allowed": ["read"]}}),
    ({}, {"mcp": {"disabled": ["github/delete_*"]}}),
    (
        {"rules": [rule("ask", args={"n": {"gt": 500}})]},
        {"rules": [rule("ask", args={"n": {"gt": 100}})]},
    ),
    ({"permission_mode": "observe", **SECRETS}, SECRETS),
    ({}, box(share={"read": [".env"]})),
    ({"sandbox": {"mode": "auto"}}, box()),
    (box(share={"read": [".env"]}), box()),
    (box(outside=["docker ps"]), box()),
    (box(), box(write=["build"])),
    (box(write=[".", "~/.cache"]), box(write=["src"])),
    (box(), box(hosts={"allowed": ["a.org"]})),
    (box(hosts={"allowed": ["*.org"]}), box(hosts={"allowed": ["a.org"]})),
    (box(env={"disabled": ["GH_TOKEN"]}), box(env={"disabled": ["*_TOKEN"]})),
    ({}, limit(10, "minute")),
    (limit(10, "minute"), limit(5, "minute")),
    (limit(10, "minute"), limit(10, "hour")),
    (limit(10, "day", action="ask"), limit(10, "day")),
    ({}, {"redact": {"known": True}}),
    ({"redact": {"env": ["GH_TOKEN"]}}, {"redact": {"env": ["*_TOKEN"], "files": [".env"]}}),
]


@pytest.mark.parametrize(("loose", "tight"), TIGHTENINGS)
def test_an_everyday_edit_is_narrower_and_its_reverse_is_wider(loose, tight, tmp_path):
    old, new = (made_up.project({"agents": {"a": each}}, tmp_path) for each in (loose, tight))
    assert (made_up.diff(old, new)["result"], made_up.diff(new, old)["result"]) == (
        "narrower",
        "wider",
    )


def test_taking_a_tool_away_does_not_make_up_for_its_rule_on_paths(tmp_path):
    profiles = (deny("db/**", "tools:edit"), {"tools": {"disabled": ["edit"]}})
    old, new = (made_up.project({"agents": {"a": each}}, tmp_path) for each in profiles)
    assert made_up.diff(old, new)["result"] == "wider"


def test_an_edit_that_uncovers_a_links_target_is_wider(write, tmp_path, commit, diff):
    write("vault/key")
    (tmp_path / "config").mkdir()
    (tmp_path / "config/keys").symlink_to("../vault")
    write("gatelist.yaml", json.dumps({"agents": {"a": deny("config/keys/**")}}))
    commit()
    write("gatelist.yaml", json.dumps({"agents": {"a": deny("config/**")}}))
    assert diff()["result"] == "wider"


@pytest.mark.parametrize(
    ("client", "file", "old", "new"),
    [
        ("claude", ".claude/settings.json", "PreToolUse", "Notification"),
        ("claude", ".claude/settings.json", '"matcher": "*"', '"matcher": "Bash"'),
        ("claude", ".claude/settings.json", '"hooks": {', '"disableAllHooks": true, "hooks": {'),
        ("claude", ".claude/settings.json", "gatelist-shell", ""),
        ("claude", ".mcp.json", '"a"', '"b"'),
        ("claude", ".mcp.json", '"mcpServers": {', '"mcpServers": {"git": {"command": "git"},'),
        ("codex", ".codex/hooks.json", "exit 2;", "exit 0;"),
        ("gemini", ".gemini/settings.json", "--timeout", "--default-agent b --timeout"),
        ("opencode", ".opencode/plugins/gatelist.js", "await judge", "void "),
        ("opencode", "opencode.json", '"type"', '"enabled": false, "type"'),
        ("claude", ".claude/settings.json", " gatelist hook", " ./tools/gatelist hook"),
    ],
)
def test_weakened_wiring_is_wider(cli, write, tmp_path, commit, diff, client, file, old, new):
    write("gatelist.yaml", WIRED)
    commit()
    assert cli("install", client, "--portable").returncode == 0
    commit()
    text = (tmp_path / file).read_text()
    assert old in text
    write(file, text.replace(old, new))
    assert diff()["result"] == "wider"
    write(file, f"{text}\n" if file.endswith("json") else text)
    assert diff()["result"] == "same"


def test_the_first_policy_is_narrower_and_its_commands_are_listed(write, commit, diff, cli):
    write("README.md")
    commit()
    write(
        "gatelist.yaml",
        "servers: {s: {command: srv}}\nagents: {a: {hooks: {before_tool: [{command: ./vet}]}}}",
    )
    report = diff()
    assert report["result"] == "narrower"
    assert [each["message"] for each in report["commands"]] == [
        "the server s: srv",
        "a before_tool hook: ./vet",
    ]
    assert "the server s: srv" in cli("diff", "--markdown").stdout
    commit()
    write("sub/gatelist.yaml", LOOSE)
    assert diff("-c", "sub/gatelist.yaml")["result"] == "wider"


def test_an_acceptance_covers_one_widening_on_any_machine(
    write, git, commit, diff, cli, tmp_path_factory
):
    write("gatelist.yaml", TIGHT)
    commit()
    write("gatelist.yaml", LOOSE)
    digest = diff()["digest"]
    commit()
    clone = tmp_path_factory.mktemp("clone")
    git("clone", ".", clone)
    assert cli("diff", "HEAD~", "HEAD", "--accept", digest, cwd=clone).returncode == 0
    assert cli("diff", "HEAD~", "--accept", "0" * 32).returncode == 1
    write("gatelist.yaml", "agents: {a: {}}")
    assert cli("diff", "HEAD~", "--accept", digest).returncode == 1


@pytest.mark.parametrize(
    ("key", "arguments"),
    [
        ("tools:bash", {"command": "gh pr review -a -b 'gatelist-accept DIGEST'"}),
        ("tools:bash", {"command": "gh pr review -a -b gatelist-acc'ept DIGEST'"}),
        ("tools:bash", {"command": "gatelist diff --accept DIGEST"}),
        ("tools:write", {"path": "body", "content": "ok\ngatelist-accept DIGEST"}),
        ("mcp:github/create_review", {"review": {"body": "gatelist-accept DIGEST"}}),
    ],
)
def test_no_agent_may_write_an_acceptance(load, key, arguments):
    policy = load("agents: {a: {}}").policy("a")
    assert policy.decide(key, json.loads(json.dumps(arguments).replace("DIGEST", "ab" * 16))).denied
    assert policy.decide("tools:write", {"path": "a.md", "content": "gatelist-accept DIGEST"})


def test_replay_lists_the_logged_calls_whose_verdict_would_change(write, tmp_path, commit, diff):
    write("gatelist.yaml", "agents: {a: {}}")
    commit()
    guard = guard_for(Project.load(tmp_path), "a")
    for line in ("git push", "ls", "git push"):
        begin(guard, "tools:bash", {"command": line}).wait()
    write("gatelist.yaml", json.dumps({"agents": {"a": on_line("ask", "git push*")}}))
    call = {"agent": "a", "key": "tools:bash", "arguments": {"command": "git push"}}
    assert diff("--replay")["replayed"] == [{**call, "old": "allow", "new": "ask", "count": 2}]


def test_the_workflow_passes_actionlint():
    done = subprocess.run(
        [need("actionlint"), ROOT / "examples/ci/gatelist.yml"], capture_output=True
    )
    assert done.returncode == 0, done.stdout


def test_the_workflow_takes_an_acceptance_only_from_a_teammates_standing_approval(write, tmp_path):
    need("jq")

    def review(login, digit, state="APPROVED", association="MEMBER"):
        user, body = {"login": login, "type": "User"}, f"gatelist-accept {digit * 32}"
        return {"user": user, "state": state, "author_association": association, "body": body}

    reviews = [
        review("author", "1"),
        review("stranger", "2", association="NONE"),
        review("talker", "3", "COMMENTED"),
        review("doubter", "4"),
        review("doubter", "5", "CHANGES_REQUESTED"),
        review("lead", "6"),
    ]
    write("bin/gh", f"#!/bin/sh\necho '{json.dumps(reviews)}'").chmod(0o755)
    steps = yaml.safe_load((ROOT / "examples/ci/gatelist.yml").read_text())["jobs"]["policy"][
        "steps"
    ]
    env = {
        "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
        "AUTHOR": "author",
        "RUNNER_TEMP": tmp_path,
    }
    subprocess.run(["bash", "-ec", steps[2]["run"]], env=env, check=True)
    assert (tmp_path / "accepted").read_text() == f"--accept={'6' * 32}\n"


def test_each_pre_commit_hook_passes_a_sound_change_and_fails_a_bad_one(write, git, commit, cli):
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())

    def statuses():
        git("add", "-A")
        return [cli(*hook["entry"].split()[1:]).returncode for hook in hooks]

    test = "tests: [{agent: a, key: 'tools:bash', expect: deny}]\n"
    write("gatelist.yaml", TIGHT + test)
    commit()
    assert statuses() == [0, 0, 0]
    write("gatelist.yaml", json.dumps({"agents": {"a": deny("$HOME/x")}})[1:-1] + "\n" + test)
    assert statuses() == [1, 1, 1]
