from hypothesis import given, settings
from hypothesis import strategies as st

from tests.clients.importers.opencode_model import STRICTNESS, calls, evaluate


def config(permission, **more):
    return {"opencode.json": {"permission": permission, **more}}


def test_last_match_wins(imported):
    ask = imported(config({"bash": {"*": "deny", "git *": "allow", "git push*": "ask"}}))
    assert [ask.bash(line) for line in ("ls", "git", "git push")] == ["deny", "allow", "ask"]
    assert imported(config({"bash": "deny", "*": "allow"})).bash("ls") == "allow"


def test_agent_can_allow_again_what_the_top_level_denies(imported):
    ask = imported(config({"bash": "deny"}, agent={"ops": {"permission": {"bash": "allow"}}}))
    assert (ask.bash("ls", "ops"), ask.bash("ls", "build")) == ("allow", "deny")


def test_legacy_tools_are_switches_and_no_allow_list(imported):
    ask = imported(
        {"a.md": "---\ntools: {read: true, write: no, bash: false}\npermission: {bash: ask}\n---"}
    )
    keys = ("tools:grep", "tools:edit", "tools:write", "tools:bash")
    assert [ask(key) for key in keys] == ["allow", "deny", "deny", "ask"]


def test_what_opencode_ignores_is_reported_and_changes_nothing(imported):
    ask = imported(
        {"a.md": "---\npermission: {edit: deny, write: allow}\npermissions: {bash: deny}\n---"}
    )
    assert (ask("tools:write"), ask.bash("ls")) == ("deny", "allow")
    assert "a.md:2: opencode never asks for the permission 'write'" in ask.notes
    assert "a.md:3: opencode ignores a mapping under 'permissions'" in ask.notes


def test_defaults_and_built_in_agents_are_carried(imported):
    ask = imported(config({}))
    paths = ("a.py", "app/.env", ".env.example", "../other/a.py")
    assert [ask("tools:read", path=path) for path in paths] == ["allow", "ask", "allow", "ask"]
    assert ask("tools:edit", "plan", path="a.py") == ask("mcp:a/b", "explore") == "deny"


def test_paths_outside_the_project_keep_both_their_permissions(imported):
    outside = {"*": "deny", "/srv/docs/*": "allow"}
    agents = {"free": {"permission": {"external_directory": "allow"}}}
    ask = imported(config({"external_directory": outside, "edit": "ask"}, agent=agents))
    assert [ask("tools:edit", path=p) for p in ("a", "/srv/docs/x/a", "/srv/a")] == [
        "ask",
        "ask",
        "deny",
    ]
    assert (ask.bash("cat /etc/passwd"), ask.bash("cat /etc/passwd", "free")) == ("deny", "allow")


def test_path_from_any_folder_is_also_denied_at_the_top(imported):
    ask = imported(config({"read": {"**/conf/keys.yml": "deny"}}))
    assert (
        ask("tools:read", path="conf/keys.yml")
        == ask("tools:read", path="a/conf/keys.yml")
        == "deny"
    )


def test_mcp_names_resolve_whether_or_not_the_server_is_known(imported):
    servers = {"git": {"type": "local", "command": ["serve-git", "--all"]}}
    ask = imported(config({"git_git_reset": "deny", "my_db_*": "deny"}, mcp=servers))
    assert ask("mcp:git/git_reset") == ask("mcp:my_db/x") == ask("mcp:my/db_x") == "deny"
    assert (ask("mcp:git/git.reset"), ask("mcp:git/git_log")) == ("deny", "allow")
    assert ask.policy["servers"] == {"git": {"command": "serve-git", "args": ["--all"]}}


def test_sub_agent_keeps_its_own_permissions(imported):
    agents = {
        "lead": {"mode": "primary", "permission": {"edit": "deny"}},
        "coder": {},
        "old": {"disable": True},
    }
    ask = imported(config({}, agent=agents))
    assert ask("tools:edit", "coder", via=["lead"], path="a") == "allow"
    assert ask("agents:old", "lead") == "deny"
    assert "old" not in ask.project.agent_ids


def test_markdown_agent_is_merged_over_the_config(imported):
    ask = imported(
        {
            **config({}, agent={"team/x": {"permission": {"bash": {"*": "deny", "ls": "allow"}}}}),
            ".opencode/agents/team/x.md": "---\npermission: {bash: {pwd: allow}}\n---\n",
        }
    )
    assert [ask.bash(line, "team-x") for line in ("ls", "pwd", "rm x")] == [
        "allow",
        "allow",
        "deny",
    ]


def test_second_format(imported):
    def rule(action, resource, effect):
        return {"action": action, "resource": resource, "effect": effect}

    own = [rule("shell", "git *", "allow"), rule("subagent", "*", "deny")]
    file = {
        "permissions": [rule("shell", "*", "ask")],
        "agents": {"ops": {"system": "Be careful.", "permissions": own}},
        "mcp": {"servers": {"db": {"type": "local", "command": ["db"], "disabled": True}}},
        "experimental": {"policies": [rule("permission", "shell:git push *", "deny")]},
    }
    ask = imported({"opencode.jsonc": file})
    assert [ask.bash(line, "ops") for line in ("ls", "git log", "git push")] == [
        "ask",
        "allow",
        "deny",
    ]
    assert ask("agents:general", "ops") == ask("mcp:db/x") == "deny"
    assert ask("tools:read", path="/srv/a") == "allow"


ACTIONS = st.sampled_from(["allow", "ask", "deny"])
PATHS = ["a", "a.md", "src/a.md", "src/x/a.md", "src/a.py", "x/src/a.py", "a.md/b", "sx/y/c", "[a]"]
COMMANDS = ["git", "git log", "git push x", "gitk", "ls -l", "rm -rf x"]
PATH_PATTERNS = ["*", "*.md", "src/*", "src/*.md", "src/**/a.md", "s*a.py", "*src/*", "a.m?", "[a]"]


def table(patterns):
    return ACTIONS | st.dictionaries(st.sampled_from(patterns), ACTIONS, min_size=1, max_size=4)


ENTRIES = st.one_of(
    st.tuples(st.sampled_from(["read", "edit"]), table(PATH_PATTERNS)),
    st.tuples(st.just("bash"), table(["*", "git *", "git push*", "git*", "ls -?", "*-rf*"])),
    st.tuples(st.sampled_from(["skill", "task"]), table(["*", "db", "d*", "*b"])),
    st.tuples(
        st.sampled_from(["*", "w*", "write", "db_*", "db_run", "*_run", "g*", "webfetch"]), ACTIONS
    ),
)


@settings(max_examples=60)
@given(entries=st.lists(ENTRIES, max_size=6))
def test_verdicts_are_those_of_last_match_evaluation(imported, entries):
    permission = {"question": "deny", **dict(entries)}
    rules = [("*", "*", "allow"), ("question", "*", "deny")] + [
        (name, pattern, action)
        for name, value in permission.items()
        for pattern, action in (value if isinstance(value, dict) else {"*": value}).items()
    ]
    ask = imported({"opencode.json": {"agent": {"a": {"permission": permission}}}})
    for theirs, (key, arguments) in calls(PATHS, COMMANDS, ["db", "docs", "web"]):
        ours, expected = ask(key, "a", **arguments), evaluate(rules, *theirs)
        # To gitignore, a deny on `*.md` also covers what is in a folder of such a name.
        may_be_stricter = arguments.get("path") == "a.md/b"
        accepted = STRICTNESS[STRICTNESS.index(expected) :] if may_be_stricter else [expected]
        assert ours in accepted, (key, arguments)
