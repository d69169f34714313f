import pytest

from gatelist.analysis.lint import lint


@pytest.fixture
def findings(load):
    return lambda text: list(lint(load(text)))


def test_an_ordinary_policy_raises_no_alarm(findings):
    assert not findings("""
        servers: {git: {command: mcp-server-git}}
        toolsets: {research: [read, grep, "web_*"]}
        ceiling:
          rules: [{pattern: "*", when: {path: .env}, action: deny}]
        channels: {slack: {tools: {disabled: [bash]}}}
        agents:
          reviewer:
            tools: {allowed: [read, grep, glob]}
            skills: {categories: [review]}
            mcp: {allowed: ["git/git_diff*", git/git_log, git/git_status], required: [git]}
          devops:
            skills: {disabled: [prod-deploy], allowed: ["*deploy"]}
            mcp: {disabled: [git/git_reset]}
            rules: [{pattern: "tools:bash", when: {command: "git push*"}, action: ask}]
          tester:
            tools: {toolset: default, disabled: [write, edit]}
            rules:
              - {pattern: "tools:bash", when: {command: "git push*"}, action: deny}
              - {pattern: "tools:bash", when: {command: ["git *", "pytest *"]}, action: allow}
              - {pattern: "tools:bash", action: deny}
          scout: {tools: {toolset: research, allowed: ["*"], disabled: ["web_x"]}}
    """)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("pattern: 'tools:*'", "pattern: 'tools:bash'"),
        ("pattern: '*'", "pattern: 'mcp:git/*', when: {path: a}"),
        ("pattern: '*', when: {command: 'git *'}", "pattern: '*', when: {command: 'git push*'}"),
        ("pattern: '*', when: {path: 'src/**'}", "pattern: '*', when: {path: 'src/keys/*.pem'}"),
        ("pattern: '*', when: {path: '*.env'}", "pattern: '*', when: {path: .env}"),
        ("pattern: '*', when: {host: '*.com'}", "pattern: '*', when: {host: a.com, path: a}"),
    ],
)
def test_a_shadowed_rule_is_named_with_what_shadows_it(findings, first, second):
    text = "agents:\n  a:\n    rules:\n    - {%s, action: %s}\n    - {%s, action: %s}"
    (finding,) = findings(text % (first, "allow", second, "ask"))
    assert (finding.level, finding.source) == ("warning", "gatelist.yaml:5")
    assert "shadowed by the allow rule" in finding.message
    assert "(gatelist.yaml:4)" in finding.message
    assert not findings(text % (second, "ask", first, "allow"))


def test_rules_that_shadow_only_together_are_all_named(findings):
    (finding,) = findings("""
        ceiling:
          rules:
            - {pattern: "tools:a*", action: ask}
            - {pattern: "tools:c*", action: ask}
            - {pattern: "tools:b*", action: ask}
            - {pattern: "tools:[ab]x", action: deny}
    """)
    assert [f"yaml:{line})" in finding.message for line in (3, 4, 5)] == [True, False, True]


@pytest.mark.parametrize(("action", "level"), [("allow", "warning"), ("deny", "info")])
def test_a_rule_cannot_reopen_what_the_lists_closed(findings, action, level):
    rule = f"{{pattern: 'tools:bash', when: {{command: 'ls *'}}, action: {action}}}"
    (finding,) = findings(f"agents: {{a: {{tools: {{allowed: [read]}}, rules: [{rule}]}}}}")
    assert finding.level == level
    assert "settled by tools.allowed" in finding.message


@pytest.mark.parametrize(
    ("profile", "entry", "culprit"),
    [
        ("tools: {allowed: [read, grep], disabled: ['g*']}", "grep", "tools.disabled ("),
        ("tools: {allowed: [read, edit], toolset: read_only}", "edit", "tools.toolset ("),
        ("tools: {allowed: [read, edit]}, permission_mode: plan", "edit", "permission_mode ("),
        (
            "tools: {enabled: [read, git__log]}, mcp: {disabled: [git]}",
            "git__log",
            "mcp.disabled (",
        ),
        ("mcp: {allowed: [git/log]}, tools: {disabled: ['*']}", "git/log", "tools.disabled ("),
        ("mcp: {allowed: [git, 'pay/*']}", "pay/*", "mcp.disabled of the ceiling"),
        ("skills: {allowed: [ops/deploy], disabled: [deploy]}", "ops/deploy", "skills.disabled ("),
        ("skills: {categories: [ops]}, extends: base", "ops", "skills.categories of agent base"),
        ("agents: {allowed: ['root*']}", "root*", "the rules of the ceiling"),
    ],
)
def test_an_entry_that_another_list_cancels_is_named(findings, profile, entry, culprit):
    (finding,) = findings(f"""
        ceiling: {{mcp: {{disabled: [pay]}}, rules: [{{pattern: "agents:root*", action: deny}}]}}
        agents:
          base: {{skills: {{categories: [review]}}}}
          a: {{{profile}}}
    """)
    assert finding.message.startswith(f"'{entry}' in ")
    assert f"because of {culprit}" in finding.message
    assert finding.source == "gatelist.yaml:4"


def test_an_open_shell_is_a_way_round_a_disabled_tool(findings):
    (finding,) = findings("agents: {a: {tools: {disabled: [write]}}}")
    assert finding.message.startswith("a is denied write, but its bash may run 'tee file'")
    assert not findings("agents: {a: {tools: {disabled: [write, bash]}}}")


def test_only_an_independent_delegate_has_what_its_parent_lacks(findings):
    text = "agents: {lead: {tools: {disabled: [bash]}, agents: {%s: [builder]}}, builder: {}}"
    (finding,) = findings(text % "independent")
    assert finding.message == "lead can reach tools:bash through its independent delegate builder."
    assert not findings(text % "allowed")


def test_a_limit_of_a_channel_has_its_way_round_reported_once(findings):
    (finding,) = findings("channels: {s: {tools: {disabled: [write]}}}\nagents: {a: {}, b: {}}")
    assert finding.message.startswith("a on s is denied write, but its bash may run")


def test_delegates_that_extend_their_parent_do_not_hide_one_that_is_free(findings):
    heirs = ", ".join(f"heir{number}: {{extends: lead}}" for number in range(12))
    lead = "{tools: {disabled: [bash]}, agents: {independent: ['*']}}"
    (finding,) = findings(f"agents: {{lead: {lead}, {heirs}, free: {{}}}}")
    assert finding.message.endswith("independent delegate free.")


@pytest.mark.parametrize(
    "limit",
    [
        "tools: {disabled: [TodoWrite]}",
        "rules: [{pattern: 'tools:read', when: {path: 'src/**'}, action: allow}]",
    ],
)
def test_a_delegate_with_no_more_on_ordinary_calls_raises_no_alarm(findings, limit):
    lead = f"{{{limit}, agents: {{independent: [b]}}}}"
    assert not findings(f"agents: {{lead: {lead}, b: {{tools: {{allowed: [read]}}}}}}")
