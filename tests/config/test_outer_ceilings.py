import json

import pytest

from gatelist import ConfigError, Project
from gatelist.config import binding

NO_VAULT = 'ceiling:\n  rules: [{pattern: "*", when: {path: /vault}, action: deny}]\n'
POLICY = """
default_agent: coder
ceiling: {permission_mode: bypass}
agents: {coder: {}}
tests: [{agent: coder, key: "tools:read", args: {path: vault/key}, expect: allow}]
"""
KEY = {"path": "vault/key"}


@pytest.fixture
def places(tmp_path_factory, monkeypatch):
    top = tmp_path_factory.mktemp("machine")
    monkeypatch.setenv("HOME", str(top / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(top / "moved"))
    monkeypatch.setattr(binding, "MACHINE_CEILING", top / "etc/gatelist/policy.yaml")
    folders = {"machine": "etc", "user": "home/.config", "moved": "moved"}
    files = {name: top / folder / "gatelist/policy.yaml" for name, folder in folders.items()}
    for file in files.values():
        file.parent.mkdir(parents=True)
    return files


every_place = pytest.mark.parametrize("place", ["machine", "user", "moved"])


@every_place
def test_it_binds_a_project_from_that_projects_root(places, place, load):
    places[place].write_text(NO_VAULT)
    decision = load(POLICY).policy("coder").decide("tools:read", KEY)
    assert (decision.verdict, decision.source) == ("deny", f"{places[place]}:2")


@every_place
def test_no_agent_may_make_one_and_a_reloader_watches_for_it(places, place, load):
    project = load(POLICY)
    assert project.policy("coder").decide("tools:write", {"path": str(places[place])}).denied
    assert places[place] in project.watched


def test_only_its_ceilings_count(places, load):
    places["user"].write_text("include: more.yaml\nagents: {admin: {}}\nservers: {s: {command: s}}")
    places["user"].with_name("more.yaml").write_text("ceiling: {extends: preset:secrets}")
    project = load(POLICY)
    assert (project.agent_ids, project.server_names) == (("coder",), ())
    assert project.policy("coder").decide("tools:read", {"path": ".env"}).denied


def test_one_with_no_ceiling_is_warned_of(places, load):
    places["user"].write_text("agents: {admin: {}}")
    assert "only 'ceiling' counts" in load(POLICY).warnings[0].message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "the file is empty. Write {} for no limits."),
        ("ceiling:\n  rulez: []", 2, "Did you mean 'rules'?"),
        ("ceiling:\n  extends: [preset:secret]", 2, "Did you mean 'secrets'?"),
        (None, 1, "is not a file. Mend that, or remove it."),
    ],
)
def test_a_broken_one_stops_the_project(places, load, text, line, words):
    places["machine"].mkdir() if text is None else places["machine"].write_text(text)
    with pytest.raises(ConfigError) as caught:
        load(POLICY)
    assert caught.value.source == f"{places['machine']}:{line}"
    assert words in caught.value.message


def test_explain_doctor_and_the_hook_have_it_and_test_and_diff_do_not(places, write, cli, tmp_path):
    places["user"].write_text(NO_VAULT)
    write("gatelist.yaml", POLICY)
    assert cli("explain", "coder", "tools:read", "--args", json.dumps(KEY)).returncode == 1
    assert str(places["user"]) in cli("doctor", "--offline").stdout
    event = {"cwd": str(tmp_path), "tool_name": "Read", "tool_input": {"file_path": "vault/key"}}
    answer = cli("hook", "claude", stdin=json.dumps(event))
    assert f"{places['user']}:2" in answer.stdout + answer.stderr
    assert cli("test").returncode == 0
    write("old/gatelist.yaml", POLICY.replace("ceiling: {permission_mode: bypass}\n", NO_VAULT))
    assert cli("diff", "./old").returncode == 1


def test_outside_any_project_it_is_all_that_binds(places, tmp_path):
    places["user"].write_text(NO_VAULT)
    project = Project.outside(tmp_path)
    policy = project.policy(project.default_agent)
    assert policy.decide("tools:read", KEY).denied
    assert policy.decide("tools:bash", {"command": "git push --force"}).allowed
    assert policy.decide("tools:write", {"path": str(places["user"])}).denied


def test_a_policy_that_is_met_later_only_adds_layers(load, write):
    first = load("agents: {coder: {tools: {disabled: [bash]}}}")
    later = write(
        "sub/gatelist.yaml", f"{NO_VAULT}default_agent: a\nagents: {{a: {{tools: [read]}}}}"
    )
    project = first.under(later)
    policy = project.policy("coder")
    assert project.agent_ids == ("coder",)
    assert policy.decide("tools:read", {"path": "sub/vault/key"}).source == "sub/gatelist.yaml:2"
    assert policy.decide("tools:read", KEY).allowed
    assert policy.decide("tools:write").source == "sub/gatelist.yaml:4"
    assert "gatelist.yaml:1" in [step.source for step in policy.decide("tools:bash").trail]
