import json

import pytest

from gatelist import Project
from gatelist.analysis.diff.compare import compare_agents
from gatelist.catalog import alias_table
from tests.analysis.made_up import all_witnesses, assert_witnesses_replay, diff

SKILL = "---\ndescription: d\n{}\n---\nBody of {}.\n"


@pytest.fixture
def compare(write):
    """Two policies in folders of their own."""

    def compare(old, new):
        pair = [
            Project.load(write(f"{side}/gatelist.yaml", text))
            for side, text in (("old", old), ("new", new))
        ]
        report = diff(*pair)
        if pair[0].agent_ids == pair[1].agent_ids and pair[0].channels == pair[1].channels:
            assert_witnesses_replay(report, *pair)
        return report

    return compare


def agent(profile):
    return f"agents: {{a: {{{profile}}}}}"


def rules(*lines):
    """Each line is `ACTION KEY [CONDITION]`."""
    written = []
    for line in lines:
        action, key, *when = line.split(" ", 2)
        written.append(f"{{pattern: '{key}', action: {action}, when: {{{''.join(when)}}}}}")
    return agent(f"rules: [{', '.join(written)}]")


def calls(report):
    return [(each["key"], each["arguments"]) for each in report["witnesses"]]


def messages(report):
    return [each["message"] for each in report["changes"]]


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ("tools: {allowed: [read, grep]}", "tools: {allowed: [grep, read]}", "same"),
        ("tools: {allowed: ['a*', 'ab*']}", "tools: {allowed: ['a', 'a?*']}", "same"),
        ("tools: {toolset: read_only}", "tools: {enabled: [read, glob, grep, list]}", "same"),
        ("mcp: {disabled: [slack]}", "mcp: {disabled: ['slack/*']}", "same"),
        ("tools: {disabled: [bash]}", "rules: [{pattern: 'tools:bash', action: deny}]", "same"),
        ("mcp: {required: [git]}", "mcp: {required: ['git/*']}", "same"),
        ("name: One", "name: Two, prompt: Be brief.", "same"),
        ("tools: {disabled: [bash]}", "tools: {allowed: [read]}", "narrower"),
        ("mcp: {allowed: [git]}", "mcp: {allowed: ['git/git_*']}", "narrower"),
        ("skills: {allowed: [deploy]}", "skills: {allowed: [ops/deploy]}", "narrower"),
        ("", "permission_mode: plan", "narrower"),
        ("", "mcp: {required: [git]}", "narrower"),
        ("tools: {disabled: ['git__*']}, mcp: {allowed: [git]}", "mcp: {allowed: [git]}", "wider"),
        ("mcp: {disabled: [git]}", "tools: {disabled: ['git__*']}", "wider"),
        ("tools: {allowed: [read]}", "tools: {allowed: [read]}, mcp: {allowed: [x]}", "wider"),
        ("tools: {disabled: [TodoWrite]}", "tools: {allowed: [read]}", "wider"),
        ("skills: {allowed: [ops/deploy]}", "skills: {allowed: [deploy]}", "wider"),
        ("skills: {allowed: [a], disabled: [b]}", "skills: {allowed: [a]}", "wider"),
        ("skills: {categories: ['*']}", "", "wider"),
        ("permission_mode: plan", "permission_mode: dont_ask", "wider"),
    ],
)
def test_names_are_compared_exactly(compare, old, new, result):
    report = compare(agent(old), agent(new))
    assert report["result"] == result
    assert bool(all_witnesses(report)) == (result == "wider")


GIT, PUSH, LS = ("tools:bash command: " + each for each in ("'git *'", "'git push*'", "'ls *'"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([], [f"deny {PUSH}"]),
        ([f"ask {GIT}"], [f"deny {PUSH}", f"ask {GIT}"]),
        ([f"ask {PUSH}"], [f"deny {PUSH}"]),
        ([f"deny {PUSH}"], [f"deny {GIT}"]),
        ([f"deny {PUSH}"], ["deny * path: .env", f"deny {PUSH}"]),
        (["ask * host: a.com"], ["ask * host: a.com", f"deny {PUSH}"]),
        ([f"allow {GIT}", f"allow {LS}", "deny tools:bash"], [f"allow {LS}", "deny tools:bash"]),
        ([f"allow {GIT}", "deny tools:bash"], [f"allow {PUSH}", "deny tools:bash"]),
        (["allow tools:write path: 'src/**'", "deny tools:write"], ["deny tools:write"]),
        (["allow * path: 'src/**'", "deny *"], ["allow * path: 'src/app/**'", "deny *"]),
        (["allow * path: /src", "deny *"], ["allow * path: src/app/a.py", "deny *"]),
        (["allow * path: '*.md'", "deny *"], ["allow * path: 'docs/README.md'", "deny *"]),
        (["allow * host: '*.a.com'", "deny *"], ["allow * host: docs.a.com", "deny *"]),
        (["deny * args: {env: prod}"], ["deny * args: {env: 'prod*'}"]),
    ],
)
def test_tighter_conditions_are_proved_narrower(compare, old, new):
    assert compare(rules(*old), rules(*new))["result"] == "narrower"


@pytest.mark.parametrize(
    ("old", "new", "key", "arguments"),
    [
        ([f"deny {PUSH}"], [], "tools:bash", {"command": "git push"}),
        ([f"deny {GIT}"], [f"ask {PUSH}", f"deny {GIT}"], "tools:bash", {"command": "git push"}),
        (
            [f"deny {PUSH}", f"allow {GIT}"],
            [f"allow {GIT}", f"deny {PUSH}"],
            "tools:bash",
            {"command": "git push"},
        ),
        (["deny * path: .env"], [], "tools:read", {"path": ".env"}),
        (
            ["deny * path: 'x/**'"],
            ["deny * path: ['x/**', '!*.md']"],
            "tools:read",
            {"path": "x/x.md"},
        ),
        (["deny * host: '*.a.com'"], [], "tools:web_fetch", {"url": "https://x.a.com/"}),
        (["deny * host: '*'"], ["deny * host: a.com"], "tools:web_fetch", {"url": "https://x/"}),
        (
            ["deny * path: build/", "allow * path: 'src/**'"],
            ["allow * path: 'src/**'", "deny * path: build/"],
            "tools:read",
            {"path": "src/build/x"},
        ),
        (["deny mcp:db/run args: {to.env: prod}"], [], "mcp:db/run", {"to": {"env": "prod"}}),
        # The allow rule denied what it could not read.
        (
            ["allow tools:read path: 'a/**'", "ask tools:read"],
            ["ask tools:read"],
            "tools:read",
            {"path": 0},
        ),
        # A deny that matches nothing new still made an unreadable line an ask.
        (["deny tools:bash command: '[b-a]'"], [], "tools:bash", {"command": 'eval "$x"'}),
        # No call gets through, but the tool is listed.
        (["deny tools:x"], ["allow tools:x host: '[b-a]'", "deny tools:x"], "tools:x", None),
    ],
)
def test_a_looser_condition_has_a_concrete_witness(compare, old, new, key, arguments):
    assert (key, arguments) in calls(compare(rules(*old), rules(*new)))


@pytest.mark.parametrize("value", ["true", "12"])
def test_a_deny_on_an_argument_also_stopped_its_other_readings(compare, value):
    allow, deny = (f"{action} tools:x args: {{n: '{value}'}}" for action in ("allow", "deny"))
    ((key, arguments),) = calls(compare(rules(allow, deny), rules(allow)))
    assert key == "tools:x"
    assert arguments != {"n": value}


def test_a_rule_on_writes_also_held_back_the_shell(compare):
    rule = "rules: [{pattern: 'tools:write', when: {path: .env}, action: deny}]"
    closed = "tools: {allowed: [bash]}"
    report = compare(agent(f"{closed}, {rule}"), agent(closed))
    assert calls(report)[0] == ("tools:bash", {"command": "rm .env"})


def test_a_deny_behind_an_allow_still_stopped_other_spellings(compare):
    report = compare(rules(f"allow {GIT}", f"deny {PUSH}"), rules(f"allow {GIT}"))
    assert report["result"] == "wider"


def test_what_is_neither_proved_nor_witnessed_is_unknown(compare):
    # The project may lie in that folder on some machine.
    deny = "deny * path: '~/work/**'"
    report = compare(rules(deny), rules("ask * path: 'docs/**'", deny))
    assert (report["result"], report["witnesses"]) == ("unknown", [])
    assert report["unknown"][0]["agent"] == "a"


def test_patterns_past_the_budget_are_unknown(compare):
    tail = "?" * 18
    old = agent(f"agents: {{allowed: ['*a{tail}', '*[!a]{tail}']}}")
    report = compare(old, agent(f"agents: {{allowed: ['?{tail}*']}}"))
    assert report["result"] == "unknown"
    assert "too intricate" in report["unknown"][0]["reason"]


def test_an_emptied_list_shows_the_installed_items_that_it_lets_in(compare, write, tmp_path):
    servers = "servers: {git: {command: absent}}\n"
    write("new/.agents/skills/payroll/SKILL.md", SKILL.format("", "payroll"))
    state = Project.load(write("new/gatelist.yaml", "{}")).state_dir
    tools = {f"git__{name}": alias_table.AliasEntry(f"mcp:git/{name}") for name in ("log", "reset")}
    alias_table.save(state, "a", {"tools": tools, "prompts": {}, "resources": {}})
    report = compare(
        servers + agent("skills: {allowed: [haiku]}, mcp: {allowed: [git/log]}"),
        servers + agent("skills: {allowed: []}, mcp: {allowed: []}"),
    )
    assert calls(report) == [("skills:payroll", {}), ("mcp:git/reset", {})]
    assert all(each["installed"] for each in report["witnesses"])


def test_a_made_up_name_is_a_tool_of_a_real_server_and_needs_no_traits(compare):
    servers = "servers: {git: {command: absent}}\n"
    old = agent("mcp: {disabled: ['*/*_delete']}, skills: {categories: [review]}")
    report = compare(servers + old, servers + agent("skills: {categories: [review, ops]}"))
    assert calls(report) == [("skills:ops/x", {}), ("mcp:git/x_delete", {})]
    assert not any(each["traits"] or each["installed"] for each in report["witnesses"])


def test_a_layer_that_still_refuses_hides_a_looser_agent(compare):
    ceiling = "ceiling: {tools: {disabled: [bash]}}\n"
    assert (
        compare(ceiling + agent("tools: {disabled: [bash]}"), ceiling + agent(""))["result"]
        == "same"
    )


def test_a_base_and_a_toolset_widen_whoever_uses_them(compare):
    text = (
        "toolsets: {few: [%s]}\nagents: {base: {tools: {toolset: few}}, a: {extends: base}, b: {}}"
    )
    report = compare(text % "read", text % "read, bash")
    assert {each["agent"]: each["result"] for each in report["agents"]} == {
        "base": "wider",
        "a": "wider",
        "b": "same",
    }


def test_channels_are_compared_one_by_one(compare):
    strict, loose = (
        f"channels: {{slack: {each}}}\n{agent('')}" for each in ("{tools: {disabled: bash}}", "{}")
    )
    assert compare(agent(""), strict)["result"] == "narrower"
    (witness,) = compare(strict, loose)["witnesses"]
    assert (witness["key"], witness["channel"]) == ("tools:bash", "slack")


def test_no_witness_names_a_channel_that_one_side_lacks(compare):
    channel = "channels: {slack: {tools: {disabled: bash}}}\n"
    gone = compare(channel + agent(""), agent(""))
    assert (gone["result"], gone["witnesses"]) == ("wider", [])
    assert messages(gone) == ["the channel slack is gone, and with it a limit on tools:bash"]
    added = compare(agent("tools: {disabled: [bash, x]}"), channel + agent(""))
    assert [each["channel"] for each in added["witnesses"]] == [None]


def test_a_witness_that_needs_traits_is_listed_apart(compare):
    report = compare(agent("tools: {disabled: ['*']}"), agent("tools: {enabled: []}"))
    assert (report["result"], report["witnesses"]) == ("wider", [])
    assert report["witnesses_with_traits"][0]["traits"] == {"bookkeeping": True}


def test_an_installed_read_only_tool_is_a_plain_witness_where_it_can_be(compare, write):
    servers = "servers: {git: {command: absent}}\n"
    state = Project.load(write("new/gatelist.yaml", "{}")).state_dir
    tools = {"git__log": alias_table.AliasEntry("mcp:git/log", True)}
    alias_table.save(state, "a", {"tools": tools, "prompts": {}, "resources": {}})
    report = compare(servers + agent("mcp: {disabled: [git]}"), servers + agent(""))
    assert calls(report) == [("mcp:git/log", {})]


def test_a_witness_carries_the_frontmatter_of_a_skill_that_one_side_lacks(compare, write):
    write("new/.agents/skills/deploy/SKILL.md", SKILL.format("name: ship", "deploy"))
    report = compare(agent("skills: {disabled: [ship]}"), agent(""))
    assert report["witnesses_with_traits"][0]["traits"] == {"skill": ("ship", "")}


def test_the_input_of_a_block_is_judged_whatever_other_rules_exist(compare):
    rest = f"allow {GIT}", "deny tools:bash"
    report = compare(rules(*rest, "allow tools:bash path: a"), rules(*rest))
    assert report["result"] == "same"


def test_a_new_agent_is_wider_and_a_removed_one_narrower(compare):
    one, two = "agents: {a: {}}", "agents: {a: {}, b: {tools: {allowed: [read]}}}"
    report = compare(one, two)
    assert messages(report) == ["the agent b is new"]
    assert calls(report)[0] == ("tools:read", {})
    assert compare(two, one)["result"] == "narrower"


HOOK = "hooks: {%s: [{command: %s}]}"
SERVER = "servers: {git: {command: run, %s}}\n" + agent("")
PRIVATE = "mcp: {servers: {db: {command: run}}}"


@pytest.mark.parametrize(
    ("old", "new", "message", "back"),
    [
        (agent(""), agent("permission_mode: bypass"), "loosens from default to bypass", "narrower"),
        (agent(""), agent("agents: {independent: ['b*']}"), "new independent delegate", "narrower"),
        (agent(""), agent(HOOK % ("after_tool", "x")), "hook 'x' on * is new", "narrower"),
        (agent(HOOK % ("before_tool", "x")), agent(""), "hook 'x' on * is gone", "wider"),
        (agent("mcp: {required: [git]}"), agent(""), "no longer required", "narrower"),
        (
            agent("mcp: {required: [git], on_missing: refuse}"),
            agent("mcp: {required: [git]}"),
            "no longer stops",
            "narrower",
        ),
        (agent(""), SERVER % "args: [a]", "the server git is new: run a", "narrower"),
        (agent(""), agent(PRIVATE), "the server db is new", "narrower"),
        (SERVER % "args: [a]", SERVER % "args: [b]", "changes its args: run b", "wider"),
        (SERVER % "env: {K: a}", SERVER % "env: {K: b}", "changes its env: run", "wider"),
        (SERVER % "disabled: true", SERVER % "", "the server git is new", "narrower"),
        (agent(""), "default_agent: a\n" + agent(""), "from nobody to a", "narrower"),
        (agent(""), "skill_dirs: [more]\n" + agent(""), "skill_dirs changes to [more]", "wider"),
        (
            "plugins: {p: {path: .}}",
            "plugins: {p: {path: ., trust: community}}",
            "rises from untrusted",
            "narrower",
        ),
    ],
)
def test_what_loosens_without_changing_a_verdict_is_wider(compare, old, new, message, back):
    report = compare(old, new)
    assert report["result"] == "wider"
    assert any(message in each for each in messages(report)), messages(report)
    assert compare(new, old)["result"] == back


def test_a_new_independent_delegate_has_a_witness(compare):
    text = "agents: {lead: {tools: {disabled: [write]}, agents: {independent: [%s]}}, builder: {}}"
    (witness,) = compare(text % "", text % "builder")["witnesses"]
    assert (witness["agent"], witness["via"], witness["key"]) == (
        "builder",
        ("lead",),
        "tools:write",
    )


def test_a_delegator_widens_on_a_server_that_only_its_delegate_has(compare):
    text = """
        agents:
          lead: {mcp: {disabled: [%s]}, agents: {%s}}
          middle: {}
          worker: {mcp: {servers: {db: {command: run}}}}
    """

    def loosened(agents):
        return compare(text % ("db/drop", agents), text % ("", agents))

    for agents, via in (("", ("lead",)), ("independent: [worker]", ("lead", "middle"))):
        (witness,) = loosened(agents)["witnesses"]
        assert (witness["via"], witness["key"]) == (via, "mcp:db/drop")
    assert loosened("disabled: [worker]")["result"] == "same"


def test_policies_in_different_folders_do_not_differ_by_their_root(compare, write):
    text = """
        servers: {git: {command: ./run, cwd: sub}}
        plugins: {p: {path: vendor, trust: verified}}
        agents:
          a:
            skills: {categories: [review]}
            hooks: {before_tool: [{command: ./check.sh}]}
            rules: [{pattern: "*", when: {path: .env}, action: deny}]
    """
    server = {"mcpServers": {"s": {"command": "${CLAUDE_PLUGIN_ROOT}/run"}}}
    for side in ("old", "new"):
        write(f"{side}/vendor/.mcp.json", json.dumps(server))
    write("old/.env")
    write("new/check.sh")
    write("new/.agents/skills/lint/SKILL.md", SKILL.format("category: review", "lint"))
    assert compare(text, text)["result"] == "same"


def test_a_skill_that_changes_category_or_moves_is_wider(compare, write):
    text = agent("skills: {categories: [review]}")
    for side, category, folder in (("old", "ops", "ops"), ("new", "review", "review")):
        write(f"{side}/.agents/skills/one/SKILL.md", SKILL.format(f"category: {category}", "one"))
        write(f"{side}/.agents/skills/{folder}/two/SKILL.md", SKILL.format("", "two"))
    report = compare(text, text)
    assert calls(report) == [("skills:one", {})]
    assert messages(report) == [
        "the skill ops/two moves to review/two, and goes from deny to allow"
    ]


def test_two_agents_are_compared(load):
    project = load(
        "agents: {reader: {tools: {allowed: [read]}}, coder: {tools: {allowed: [read, edit]}}}"
    )
    assert compare_agents(project, "coder", "reader").result == "narrower"
    assert calls(compare_agents(project, "reader", "coder").to_dict()) == [("tools:edit", {})]
