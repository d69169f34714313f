import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gatelist.clients.importers.importing import import_path
from gatelist.clients.importers.render import render_policy
from gatelist.config.documents import parse_yaml
from gatelist.policy.errors import ConfigError

AGENT = (
    "---\nname: a\ndescription: Two jobs: sort and merge\ntools: Read\nmodel: x\n---\nOne.\nTwo.\n"
)


def test_policy_goes_to_stdout_and_losses_to_stderr(write, cli):
    write("a.md", AGENT)
    done = cli("import", "a.md")
    assert (done.returncode, done.stderr) == (0, "a.md:5: not carried over: model.\n")
    write("gatelist.yaml", done.stdout)
    assert (
        yaml.safe_load(done.stdout) == json.loads(cli("import", "a.md", "--json").stdout)["policy"]
    )


def test_bad_file_prints_no_policy(write, cli):
    write(".claude/agents/a.md", AGENT)
    write(".claude/settings.json", '{\n"permissions": {"deny": ["Bash"}}')
    done = cli("import", ".")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(".claude/settings.json:2: ")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.md", "# Notes", "a.md:1: this is not an agent file"),
        ("SKILL.md", "---\nname: a\ndescription: d\n---", "this is a skill"),
        ("package.json", '{"name": "a", "version": "1"}', "not an agent or config file"),
        ("a.md", "---\nname: a\ntools: [Read\n---", "a.md:3: "),
        ("a.md", "---\nname: a\ntools: Read\ntools: Bash\n---", "a.md:4: duplicate key"),
        ("a.md", "---\nname: a\ndisallowedTools: Bash(rm\n---", "a.md:3: .* not Tool or"),
        ("a.md", "---\npermission:\n  bash: denny\n---", "a.md:3: .* Did you mean 'deny'"),
        ("settings.json", '{"permissions":\n{"deny": [{"a": 1}]}}', "settings.json:2: "),
        ("settings.json", '{"permissions":\n{"denny": ["Bash"]}}', ":2: .* Did you mean 'deny'"),
        ("a.md", "---\nname: a\ndisalowedTools: Bash\n---", ":3: .* mean 'disallowedTools'"),
        ("a.md", "---\nname: a\nTOOLS: Read\n---", ":3: .* Did you mean 'tools'"),
        ("settings.json", '{"hooks": {},\n"permisions": {}}', ":2: .* mean 'permissions'"),
        ("settings.json", '{"coreTools": [],\n"mcp": {"exclude": []}}', ":2: .* mean 'excluded'"),
        ("config.toml", '[mcp_servers.a]\ndisabled_tool = ["x"]', ":2: .* mean 'disabled_tools'"),
        ("config.toml", 'model = "a"\nsandbox-mode = "read-only"', ":2: .* mean 'sandbox_mode'"),
        ("config.yaml", "model: a\nagent: {disabled_toolset: [web]}", ":2: .*'disabled_toolsets'"),
        ("config.yaml", "mcp_servers:\n a: {tools: {exlude: [x]}}", ":2: .* mean 'exclude'"),
        ("agent.json", '{"id": "a",\n"tool": {}}', ":2: .* Did you mean 'tools'"),
        ("agent.json", '{"id": "a",\n"tools": {"enabled": true}}', ":2: .* must be a list"),
        ("a.md", "---\nname: a\npermissionMode: Plan\n---", ":3: .* Did you mean 'plan'"),
        ("config.toml", 'model = "a"\n[mcp_servers', "config.toml:2: not valid TOML"),
        ("config.toml", 'a = 1\nmodel =\xa0"a"', "Line 2 has a non-breaking space"),
        ("config.toml", 'model\xa0= "a"', "Line 1 has a non-breaking space"),
        ("config.toml", '```toml\nmodel = "a"\n```', "Remove the Markdown fence"),
        ("config.toml", "[a]\n\xa0\xa0b = 1", "Line 2 has a non-breaking space"),
        ("config.toml", 'a = "Note:\xa0x"\nb =\n', ":2: .* Check the quotes"),
        ("opencode.json", '{\n\xa0"a": 1\n"b": 2}', ":3: .* Check the commas"),
        ("a.rules", "\nfor x in y: prefix_rule(pattern=[x])", "a.rules:2: only prefix_rule"),
    ],
)
def test_file_that_cannot_be_understood_is_named_with_its_line(write, name, text, message):
    path = write(name)
    path.write_text(text)
    with pytest.raises(ConfigError, match=message):
        import_path(path)


def test_file_of_another_format_is_not_misread(write):
    with pytest.raises(ConfigError, match="in the format 'opencode', not 'claude'"):
        import_path(write("a.md", "---\npermission: {bash: deny}\n---"), "claude")


def test_bom_and_crlf_change_nothing(write):
    path = write("a.md", AGENT)
    clean = import_path(path)
    path.write_bytes(AGENT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert import_path(path) == clean


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("CONFIG.YAML", "platform_toolsets: {cli: [web]}", "hermes"),
        ("CONFIG.TOML", 'sandbox_mode = "read-only"', "codex"),
        (".gemini/settings.json", '{"tools": {"useRipgrep": true}}', "gemini"),
        ("settings.json", '{"statusLine": {"command": "x"}}', "claude"),
        ("settings.json", '{"mcp": {"servers": {"a": {"command": "x"}}}}', "mcp"),
        ("x.json", '{"hooks": {"command": "x"}}', "mcp"),
        ("claude/x/y/z/a.md", "---\ndescription: d\nmode: subagent\n---", "opencode"),
    ],
)
def test_format_is_told_from_content_and_place(write, name, text, expected):
    assert import_path(write(name, text)).formats == [expected]


def test_project_is_read_only_where_clients_look(imported):
    files = {
        ".claude/agents/team/a.md": AGENT,
        ".claude/commands/c.md": AGENT.replace("name: a", "name: c"),
        ".claude/settings.json": {"permissions": {"deny": ["mcp__git__reset"]}},
        ".mcp.json": {"mcpServers": {"git": {"command": "git-server"}}},
        "docs/b.md": AGENT.replace("name: a", "name: b"),
        "broken.json": "{",
        "opencode.json": {"permission": {"bash": "deny"}},
    }
    result = imported(files, "claude")
    assert (result.project.agent_ids, list(result.project.servers)) == (("a", "default"), ["git"])
    result = imported(files)
    assert result("mcp:git/reset", "build") == result.bash("ls", "build") == "deny"
    assert "To take one, use --from" in result.notes


def test_every_corpus_file_imports_and_loads(corpus, load_import):
    files = [
        path
        for kind in corpus.iterdir()
        if kind.name not in ("skills", "catalogs")
        for path in kind.rglob("*")
        if path.is_file()
    ]
    assert files
    for path in files:
        if path.suffix == ".md" and not path.read_text("utf-8-sig").startswith("---"):
            with pytest.raises(ConfigError, match="no frontmatter"):
                load_import(path)
            continue
        result, kind = load_import(path), path.relative_to(corpus).parts[0].partition("-")[0]
        assert result.project.servers or result.notes if kind == "mcp" else result.formats == [kind]


FIELDS = """
    name description prompt tools disallowedTools skills mcpServers permissions permission allow ask
    deny hooks PreToolUse matcher command args env url headers type timeout agent agents mcp servers
    mcp_servers platform_toolsets disabled enabled include exclude mode bash read edit task skill *
    external_directory action resource effect core id allowed provides_tools oauth defaultMode
"""
KEYS = st.sampled_from(FIELDS.split())
PIECES = [
    *"*?[]()!#/\\~.,:|$ \n'\"{}é",
    "**",
    "..",
    "__",
    "mcp__",
    "Bash",
    "Read",
    "Skill",
    "a",
    "${",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
WORDS = st.sampled_from(["allow", "ask", "deny", "Read", "dontAsk", "web"]) | TEXTS
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(-1, 10**20),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS | TEXTS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=300)
@given(
    name=st.sampled_from(["a.md", "settings.json", "opencode.json", "config.yaml", "agent.json"]),
    wanted=st.sampled_from([None, "claude", "opencode", "hermes", "gemini", "openprogram", "mcp"]),
    fields=st.dictionaries(KEYS, VALUES, max_size=4),
)
def test_any_file_imports_or_is_refused_with_a_message(tmp_path, name, wanted, fields):
    text = json.dumps(fields)
    (tmp_path / name).write_text(f"---\n{text}\n---\n" if name == "a.md" else text)
    with suppress(ConfigError):
        assert import_path(tmp_path / name, wanted).text.startswith("version: 1\n")


@settings(max_examples=60)
@given(pattern=TEXTS.filter(str.strip), action=st.sampled_from(["allow", "ask", "deny"]))
def test_any_pattern_gives_rules_that_can_be_judged(imported, pattern, action):
    tools = ("read", "bash", "skill", "task", "grep", "external_directory")
    permission = {pattern: action} | {tool: {"*": "ask", pattern: action} for tool in tools}
    rules = [f"{tool}({pattern})" for tool in ("Read", "Bash", "Skill", "Agent")]
    for files in (
        {"opencode.json": {"permission": permission}},
        {"settings.json": {"permissions": {action: [*rules, f"WebFetch(domain:{pattern})"]}}},
    ):
        project = imported(files).project
        decision = project.policy(project.default_agent).decide("tools:read", {"path": "a/a"})
        assert "gitignore" not in decision.reason


@given(st.lists(st.text() | st.sampled_from(["no", "010", "1e3", "~", "*", "a: b", "x\n y\n"])))
def test_rendered_text_reads_back_the_same(texts):
    policy = {"agents": {"a": {"list": texts, **{f"k{n}": text for n, text in enumerate(texts)}}}}
    text = render_policy(policy)
    assert parse_yaml(text, "x").value == yaml.safe_load(text) == policy


@pytest.mark.parametrize(
    ("name", "text", "lost"),
    [
        ("config.toml", 'model = "a"\n[tools]\nview_image = false', "view_image"),
        ("config.toml", 'model = "a"\nprofile = "safe"', "'safe' is not among these files"),
        ("config.yaml", "model: a\nskills: {guard_agent_created: true}", "guard_agent_created"),
        ("settings.json", '{"coreTools": [], "hooks": {"BeforeAgent": []}}', "BeforeAgent"),
        ("p.toml", '[[rule]]\ndecision = "deny"\n[[safety_checker]]', "safety_checker"),
        ("opencode.json", '{"permission": {}}', "take it out of agents.independent"),
    ],
)
def test_limit_that_does_not_hold_here_is_reported(imported, name, text, lost):
    assert lost in imported({name: text}).notes


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "---\ndescription: d\nrequiredMcpServers: [a]\n---", "claude"),
        ("a.md", "---\nname: a\ntools: [mcp_git_*]\n---", "gemini"),
        ("agent.json", '{"id": "a", "name": "A"}', "openprogram"),
    ],
)
def test_file_with_few_fields_is_known_by_them(imported, name, text, expected):
    assert imported({name: text}).formats == [expected]
