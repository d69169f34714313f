import json
import os

import pytest

from gatelist import ConfigError, Project
from tests.repositories import commit, git

COMPANY = """
ceiling:
  rules: [{pattern: "*", when: {path: /vault}, action: deny}]
servers: {notes: {command: notes}}
agents:
  auditor: {tools: {toolset: read_only}}
tests:
  - {agent: auditor, key: "tools:bash", expect: allow}
"""
POLICY = """
include: [policies/company.yaml]
ceiling:
  rules: [{pattern: "*", action: allow}]
agents: {coder: {}}
"""


@pytest.fixture
def project(write, load):
    write("policies/company.yaml", COMPANY)
    return load(POLICY)


def test_an_included_ceiling_is_a_layer_that_the_projects_own_cannot_lift(project):
    decision = project.policy("coder").decide("tools:read", {"path": "vault/key"})
    assert (decision.verdict, decision.source) == ("deny", "policies/company.yaml:2")
    layers = [step.layer for step in decision.trail]
    assert layers == ["ceiling of policies/company.yaml", "ceiling", "agent coder"]


def test_its_agents_and_servers_join_the_projects(project):
    assert project.policy("auditor").decide("tools:bash").source == "policies/company.yaml:5"
    assert project.servers["notes"].source == "policies/company.yaml:3"


def test_its_tests_run_and_name_their_own_file(project, cli):
    (test,) = json.loads(cli("test", "--json").stdout)["tests"]
    assert (test["passed"], test["test_source"]) == (False, "policies/company.yaml:7")


def test_no_agent_may_change_it_and_a_reloader_watches_it(project, tmp_path):
    policy = project.policy("coder")
    assert policy.decide("tools:write", {"path": "policies/company.yaml"}).denied
    assert policy.decide("tools:bash", {"command": "rm -r policies"}).denied
    assert policy.decide("tools:write", {"path": "policies/README.md"}).allowed
    assert tmp_path / "policies/company.yaml" in project.watched


def test_a_path_starts_at_the_file_that_names_it_and_a_file_counts_once(write, load):
    write("a/one.yaml", "include: ../base.yaml")
    write("base.yaml", "agents: {base: {}}")
    assert load("include: [a/one.yaml, base.yaml]").agent_ids == ("base",)


@pytest.mark.parametrize(
    ("other", "source", "words"),
    [
        (None, "gatelist.yaml:2", "'other.yaml' does not exist. Mend that, or remove it"),
        ("", "other.yaml:1", "the file is empty"),
        (
            "include: [gatelist.yaml]",
            "other.yaml:1",
            "gatelist.yaml -> other.yaml -> gatelist.yaml",
        ),
        ("version: 1\nceilling: {}", "other.yaml:2", "Did you mean 'ceiling'?"),
        ("agents: {coder: {}}", "other.yaml:1", "'coder' is also defined at gatelist.yaml:3"),
        ("default_agent: coder", "other.yaml:1", "also defined at gatelist.yaml:1"),
        ("ceiling: {extends: preset:gti}", "other.yaml:1", "Did you mean 'git'?"),
    ],
)
def test_a_mistake_names_its_file_its_line_and_the_way_to_mend_it(
    write, load, other, source, words
):
    if other is not None:
        write("other.yaml", other)
    with pytest.raises(ConfigError) as caught:
        load("default_agent: coder\ninclude: [other.yaml]\nagents: {coder: {}}")
    assert caught.value.source == source
    assert words in caught.value.message


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink("gone", path)])
def test_what_is_no_file_is_refused_at_the_line_that_includes_it(load, tmp_path, make):
    make(tmp_path / "other.yaml")
    with pytest.raises(ConfigError, match=r"gatelist.yaml:1: the included file 'other.yaml' is"):
        load("include: other.yaml")


@pytest.mark.parametrize(
    ("name", "text"),
    [("policies/company.yaml", COMPANY.replace("/vault", "/vault/old")), ("gatelist.yaml", None)],
)
def test_diff_reads_it_from_the_revision(project, write, tmp_path, cli, name, text):
    git(tmp_path, "init -q")
    commit(tmp_path)
    write(name, text or POLICY.replace("include: [policies/company.yaml]", ""))
    assert Project.load(tmp_path).policy("coder").decide("tools:read", {"path": "vault/a"}).allowed
    done = cli("diff", "HEAD")
    assert done.returncode == 1, done.stderr
    assert "wider" in done.stdout.lower()
