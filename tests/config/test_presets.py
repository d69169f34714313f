import json

import pytest

from gatelist import ConfigError, Project
from gatelist.config.loader import parse_config
from gatelist.config.presets import PRESETS, preset_text


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


def shell(policy, line):
    return policy.decide("tools:bash", {"command": line})


@pytest.mark.parametrize("name", PRESETS)
def test_each_passes_its_own_tests_as_a_layer(name, load, tmp_path):
    policy = load(f"agents: {{a: {{extends: [preset:{name}]}}}}").policy("a")
    tests = parse_config(preset_text(name), tmp_path).data["tests"]
    verdicts = [(test, policy.decide(test["key"], test["args"]).verdict) for test in tests]
    assert [(t["key"], t["args"], got.value) for t, got in verdicts if got != t["expect"]] == []


@pytest.mark.parametrize(
    "text",
    [
        "ceiling: {extends: [preset:git]}\nchannels: {c: {}}\nagents: {a: {}}",
        "channels: {c: {extends: preset:git}}\nagents: {a: {}}",
        "channels: {c: {}}\nagents: {a: {extends: [b]}, b: {extends: {preset: git}}}",
    ],
)
def test_it_binds_from_the_ceiling_a_channel_or_an_agent(load, text):
    assert shell(load(text).policy("a", "c"), "git push -f").denied


def test_neither_an_allow_nor_a_mode_of_its_owner_lifts_it(load):
    text = """
    agents:
      a: {extends: [preset:git], permission_mode: bypass, rules: [{pattern: "*", action: allow}]}
    """
    assert shell(load(text).policy("a"), "git reset --hard").verdict == "ask"


def test_except_leaves_out_what_it_names_and_no_more(load):
    policy = load("""
        ceiling:
          extends:
            - {preset: secrets, except: [fixtures, .env.test]}
            - {preset: git, except: "git push --force-with-lease*"}
            - {preset: github-read-only, except: [mcp:github/create_issue, gh pr create *]}
        agents: {a: {}}
    """).policy("a")
    for line in ("cat fixtures/a.key .env.test", "git push --force-with-lease", "gh pr create -f"):
        assert shell(policy, line).allowed, line
    for line in (
        "cat .env.test ./.env",
        "cat fixtures/../a.key",
        "git push --force-with-lease; git push -f",
        "gh pr create -F ./.env",
    ):
        assert shell(policy, line).denied, line
    assert policy.decide("mcp:github/create_issue", {}).allowed
    assert policy.decide("mcp:github/push_files").denied
    for line in ("gh pr view 1", "gh pr create -f"):
        assert policy.decide("mcp:github/push_files", {"command": line}).denied


def test_a_verdicts_source_is_a_line_that_the_command_prints(load, cli):
    source = shell(load("agents: {a: {extends: preset:git}}").policy("a"), "git push -f").source
    name, line = source.removeprefix("preset:").split(":")
    printed = cli("presets", name).stdout.splitlines()
    assert "action: deny" in printed[int(line)]
    assert [each["name"] for each in json.loads(cli("presets", "--json").stdout)] == list(PRESETS)


def test_an_unknown_one_is_refused_with_its_line(load):
    with pytest.raises(ConfigError, match=r"yaml:4: unknown preset 'secret'. Did you mean"):
        load("ceiling:\n  extends:\n    - preset:git\n    - {preset: secret}")


def test_an_agents_spec_keeps_them(tmp_path):
    extends = ["preset:git", {"preset": "secrets", "except": [".env"]}]
    project = Project(parse_config(json.dumps({"agents": {"a": {"extends": extends}}}), tmp_path))
    assert project.agents["a"].to_dict()["extends"] == extends


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("[]", "[preset:secrets, preset:git, preset:destructive, preset:github-read-only]", 0),
        ("[preset:secrets, preset:git]", "[preset:secrets]", 1),
        ("[preset:secrets]", "[{preset: secrets, except: [.env]}]", 1),
    ],
)
def test_diff_sees_them(write, cli, old, new, code):
    for name, extends in (("old", old), ("new", new)):
        write(f"{name}.yaml", f"ceiling: {{extends: {extends}}}\nagents: {{a: {{}}}}")
    done = cli("diff", "old.yaml", "new.yaml")
    assert done.returncode == code, done.stdout + done.stderr
    assert ("narrower", "wider")[code] in done.stdout.lower()
