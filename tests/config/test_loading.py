import json
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gatelist import ConfigError, Project
from gatelist.config.loader import parse_config
from gatelist.config.schema import json_schema

EXAMPLE = Path(__file__).parents[2] / "examples/team/gatelist.yaml"
AGENT = "agents:\n  a:\n    "


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (
            AGENT + "tools: {alowed: [peek]}",
            3,
            "unknown key 'alowed' in agents.a.tools. Did you mean 'allowed'?",
        ),
        (
            AGENT + "tools:\n      disabled: [a]\n      disabled: [b]",
            5,
            "duplicate key 'disabled' (first on line 4)",
        ),
        (AGENT + "tools:\n      disabled: [*_delete]", 4, 'Quote the pattern: "*_delete"'),
        (AGENT + "tools: {disabled: [*]}", 3, "must be in quotes"),
        (AGENT + "tools:\n      disabled:\n        - *.x", 5, "must be in quotes"),
        (AGENT + "tools: {disabled: [!bash ]}", 3, "must be in quotes"),
        (AGENT + "tools:\n      allowed:", 4, "agents.a.tools.allowed is empty"),
        (AGENT + "tools:\n    name: x", 3, "agents.a.tools is empty"),
        (AGENT + "tools:\n      disabled: bash, write", 4, "Write a list: [bash, write]"),
        (AGENT + "tools: {disabled: [7]}", 3, "must be text, not 7"),
        (AGENT + "tools: {disabled: {bash: true}}", 3, "must be a list, not a mapping"),
        (AGENT + "tools: {disabled: [' bash']}", 3, "stray space"),
        (AGENT + "tools: {disabled: [bash\u200b]}", 3, "invisible character"),
        (AGENT + "tools:\xa0x\n      a: b", 4, "Line 3 has a non-breaking space"),
        ("```yaml\nagents: {}\n```", 1, "Markdown fence"),
        (AGENT + "tools: false", 3, "must be a mapping"),
        (AGENT + "tools: {toolset: readonly}", 3, "Did you mean 'read_only'?"),
        (AGENT + "tools: {allowed: [git__log]}\n    mcp: {allowed: [git]}", 3, "as 'git/log'"),
        (AGENT + "mcp: {on_missing: refues}", 3, "Did you mean 'refuse'?"),
        (AGENT + "rules: [{pattern: bash, action: deny}]", 3, "Did you mean 'tools:bash'?"),
        (AGENT + "rules: [{pattern: 'mcp:git', action: deny}]", 3, "Did you mean 'mcp:git/*'?"),
        (AGENT + "rules: [{pattern: 'tool:b*', action: deny}]", 3, "Did you mean 'tools:b*'?"),
        (AGENT + "rules: [{pattern: '*'}]", 3, "needs 'action'"),
        (AGENT + "rules: [{pattern: '*', action: deny, when: {path: []}}]", 3, "is empty"),
        (
            AGENT + "rules: [{pattern: '*', action: deny, when: {host: 'https://a.test'}}]",
            3,
            "not a host",
        ),
        (AGENT + "extends: b\n  b: {extends: a}", 4, "cycle: a -> b -> a"),
        (AGENT + "extends: bse\n  base: {}", 3, "Did you mean 'base'?"),
        (AGENT + "id: b", 3, "must be 'a'"),
        (AGENT + "name: x\n\ttools: {}", 4, "Indent with spaces"),
        (AGENT + "tools: {disabled: [bash\n", 3, "Close the bracket"),
        (AGENT + "name: x\n---\nagents: {}", 4, "second document"),
        ("agents:\n  reviewer:\n", 2, "agents.reviewer is empty"),
        ("default_agent: reveiwer\nagents: {reviewer: {}}", 1, "Did you mean 'reviewer'?"),
        ("agents: {'a/b': {}}", 1, "cannot be a name"),
        ("version: 2", 1, "reads version 1"),
        ("- a", 1, "must be a mapping"),
        ("toolsets: {full: [read]}", 1, "built in"),
        ("ceiling: {extends: a}", 1, "only an agent extends other agents"),
        ("servers:\n  s: {args: [x]}", 2, "either 'command' or 'url'"),
        ("servers:\n  s: {command: x, includeTools: [a]}", 2, "unknown key 'includeTools'"),
        ("servers:\n  s: {command: x, disabled: maybe}", 2, "true or false"),
        ("a: " + "[" * 70 + "]" * 70, 1, "more than 64 levels"),
        (
            "a: &a [x, x]\n" + "".join(f"{n}: &a [*a, *a]\n" for n in range(60)),
            18,
            "aliases expand",
        ),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_mistake_is_an_error_with_its_line_and_the_way_to_mend_it(load, text, line, words):
    with pytest.raises(ConfigError) as caught:
        load(text)
    assert caught.value.source == f"gatelist.yaml:{line}"
    assert words in caught.value.message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('{\n"tools": {\n"disabled": ["a"],\n"disabled": []}}', 4, "duplicate key"),
        ('{\n// "x": [\n"tools": {"alowed": []}}', 3, "Did you mean 'allowed'?"),
        (
            '{"rules": [\n{"pattern": "*", "action": "deny"},\n{"pattern": "*", "action": "no"}]}',
            3,
            "unknown value",
        ),
        ('{\n"tools": {"disabled": ["a"\n"b"]}}', 3, "not valid JSON"),
        ("null", 1, "is empty"),
        ("[" * 100_000, 1, "levels"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_in_a_json_profile_names_its_line(load, write, text, line, words):
    write(".gatelist/agents/a.json", text)
    with pytest.raises(ConfigError, match=rf"^\.gatelist/agents/a.json:{line}: .*{words[:-1]}"):
        load("")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", b"tools: {disabled: bash}"),
        ("a.yml", b"\xef\xbb\xbf---\r\nversion: 1\r\ntools:\r\n  disabled:\r\n  - bash\r\n"),
        ("a.json", b'\xef\xbb\xbf{\r\n// why\r\n"tools": {"disabled": ["bash",], /* x */},}'),
        ("a/agent.json", b'{"id": "a", "tools": {"disabled": ["bash"]}}'),
    ],
)
def test_a_profile_loads_however_it_was_saved(load, write, name, content):
    write(f".gatelist/agents/{name}").write_bytes(content)
    decision = load("").policy("a").decide("tools:bash")
    assert decision.denied
    assert decision.source.startswith(f".gatelist/agents/{name}:")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_as_the_cause(write, encoding):
    file = write("gatelist.yaml")
    file.write_bytes("agents: {a: {name: Zoë}}".encode(encoding))
    with pytest.raises(ConfigError, match="Save it as UTF-8"):
        Project.load(file)


def test_an_agent_that_is_defined_twice_is_an_error(load, write):
    write(".gatelist/agents/a.yaml", "{}")
    with pytest.raises(ConfigError, match=r"also defined at gatelist.yaml:1"):
        load("agents: {a: {tools: []}}")


def test_anchors_and_merges_work(load):
    project = load("agents:\n  a: &a {tools: {disabled: [bash]}}\n  b: {<<: *a, name: B}")
    assert project.policy("b").decide("tools:bash").denied


def test_scalars_stay_as_they_were_typed(load):
    server = load(
        "servers: {s: {command: x, args: [no, 010, 1.10, 80, 1:30], env: {ON: off}}}"
    ).servers["s"]
    assert (server.args, server.env) == (("no", "010", "1.10", "80", "1:30"), {"ON": "off"})


@pytest.mark.parametrize("switch", ["disabled: true", "enabled: false"])
def test_a_server_that_is_switched_off_is_not_started_and_is_denied(load, switch):
    project = load(f"servers: {{s: {{command: x, {switch}}}}}\nagents: {{a: {{}}}}")
    assert project.usable_servers(project.policy("a")) == {}
    assert project.policy("a").decide("mcp:s/tool").denied


def test_variables_expand_when_a_server_starts(load, tmp_path):
    server = load("servers:\n  s: {command: ./run, args: ['${A}', '${B:-b}']}").servers["s"]
    expanded = server.expand({"A": "${B}"})
    assert (expanded.command, expanded.args) == (str(tmp_path / "run"), ("${B}", "b"))
    with pytest.raises(ConfigError, match=r"gatelist.yaml:2: .* variable A"):
        server.expand({})


def test_bare_lists_load_with_a_warning(load, caplog):
    project = load("agents:\n  a:\n    tools: [read]\n    skills: []\n    mcp: [git]")
    spec = project.agents["a"]
    assert (spec.tools["enabled"], spec.skills["disabled"], spec.mcp["allowed"]) == (
        ["read"],
        ["*"],
        ["git"],
    )
    assert [warning.source for warning in project.warnings] == [
        f"gatelist.yaml:{n}" for n in (3, 4, 5)
    ]
    assert "gatelist migrate" in caplog.text


def test_the_policy_is_found_by_argument_then_variable_then_folder(write, tmp_path, monkeypatch):
    near, named = write("gatelist.yaml", "{}"), write("other/team.yaml", "{}")
    monkeypatch.chdir(write("deep/er/file").parent)
    assert Project.load().file == near
    monkeypatch.setenv("GATELIST_CONFIG", str(named))
    assert Project.load().file == named
    assert Project.load(tmp_path).file == near


def test_the_shipped_schema_is_current():
    shipped = json.loads(files("gatelist").joinpath("gatelist.schema.json").read_text())
    assert shipped == json_schema(), "run: gatelist schema > src/gatelist/gatelist.schema.json"


def test_the_schema_accepts_the_example_and_rejects_mistakes():
    validator = jsonschema.Draft7Validator(json_schema())
    validator.check_schema(json_schema(agent_file=True))
    validator.validate(yaml.safe_load(EXAMPLE.read_text()))
    for profile in ({"tools": {"alowed": []}}, {"tools": None}, {"rules": [{"pattern": "*"}]}):
        assert not validator.is_valid({"agents": {"a": profile}})


@settings(max_examples=300)
@given(
    st.integers(0, 1400), st.integers(0, 20), st.text("*&!|>-:{}[],#'\"\t\n \\%@`?~1a", max_size=4)
)
def test_a_damaged_file_loads_or_gives_a_located_error(tmp_path_factory, start, length, inserted):
    text = EXAMPLE.read_text()
    try:
        parse_config(
            text[:start] + inserted + text[start + length :], tmp_path_factory.getbasetemp()
        )
    except ConfigError as error:
        assert error.source.partition(":")[2].isdigit()  # noqa: PT017
