"""One profile, one call and its verdict, for the corners where a slip would let a call by."""

import json
import os
from types import SimpleNamespace

import pytest

from gatelist import Project
from gatelist.inventory.disk import Disk
from gatelist.policy.files import entries_beneath
from gatelist.policy.request import Request
from gatelist.policy.rules import Rule
from gatelist.policy.surroundings import NOWHERE
from tests.policy.profiles import rule, rules, sandbox

ACCEPTS = f"gatelist-accept {'0' * 32}"
UNREADABLE = {"command": "cat next | sh"}


@pytest.fixture
def policy(load):
    return lambda agent, **top: load(json.dumps({"agents": {"a": agent}, **top})).policy("a")


def denying(**when):
    return rules(rule("*", "deny", **when))


def only(**when):
    return rules(rule("*", "allow", **when), rule("*", "deny"))


@pytest.mark.parametrize(
    ("pattern", "matched", "unmatched"),
    [
        ("k[0-9]", "k0 k5 k9", "ka k"),
        ("k[abc]d[e]", "kade", "kad"),
        ("k[ab]", "ka kb", "kc"),
        ("k[!a]", "kb k!", "ka"),
        ("k[^0-9x]", "ka", "k5 kx"),
        ("a*b*c", "abc a1b2c", "ac a1c"),
        ("*/a/**/b/c", "x/a/b/c x/a/y/z/b/c", "b/c x/b/c"),
        ("*/a/**", "x/a/b", "x/b"),
        ("a/b", "a/b a/b/c", "A/b a/bc"),
    ],
)
def test_a_pattern_covers_the_same_paths_in_an_allow_and_a_deny(
    policy, pattern, matched, unmatched
):
    for agent, meets in ((denying(path=pattern), "deny"), (only(path=pattern), "allow")):
        made, paths = policy(agent), [*matched.split(), *unmatched.split()]
        met = [p for p in paths if made.decide("tools:read", {"path": p}).verdict == meets]
        assert met == matched.split()


def test_where_the_disk_ignores_case_a_deny_does_and_an_allow_does_not(policy, monkeypatch):
    monkeypatch.setattr(Disk, "ignores_case", True)
    shut, listed = policy(denying(path="Café/key")), policy(only(path="docs/"))
    assert shut.decide("tools:read", {"path": "CAFE\u0301/Key"}).denied
    assert shut.decide("tools:read", {"path": "Café/other"}).allowed
    assert listed.decide("tools:read", {"path": "DOCS/a"}).denied
    assert listed.decide("tools:read", {"path": "docs/a"}).allowed


def test_a_link_is_judged_by_its_own_name_under_another_name_of_the_project(write, tmp_path):
    write("real/gatelist.yaml", json.dumps({"agents": {"a": denying(path="/li*")}}))
    (tmp_path / "real/link").symlink_to(write("real/target"))
    (tmp_path / "alias").symlink_to("real")
    decide = Project.load(tmp_path / "real").policy("a").decide
    assert decide("tools:read", {"path": f"{tmp_path}/alias/link"}).denied
    assert decide("tools:read", {"path": f"{tmp_path}/alias/target"}).allowed


@pytest.mark.parametrize(
    ("agent", "key", "arguments", "verdict"),
    [
        (denying(host="x.example"), "mcp:s/t", {"note": "https://x.example/a"}, "deny"),
        (denying(host="x.example"), "mcp:s/t", {"url": "view-source:http://x.example"}, "deny"),
        (denying(host="x.example"), "mcp:s/t", {"url": "https://y.example/a@b"}, "allow"),
        (
            denying(host="x.example"),
            "mcp:s/t",
            {"url": f"https://y.example/{'a' * 70_000}"},
            "deny",
        ),
        (denying(host="x.example"), "tools:bash", {"command": "curl http://x%2eexample/"}, "deny"),
        (denying(host="xn--caf-dma.example"), "mcp:s/t", {"url": "https://café.example"}, "deny"),
        (denying(host="xn--caf-dma.example"), "mcp:s/t", {"url": "https://thé.example"}, "allow"),
        (denying(host="10.0.0.1"), "mcp:s/t", {"url": "http://[::ffff:10.0.0.1]/"}, "deny"),
        (denying(host="10.0.0.1"), "mcp:s/t", {"url": "http://10.0.0.2/"}, "allow"),
        (denying(host="A*.1"), "mcp:s/t", {"url": "http://10.0.0.2/"}, "allow"),
        (only(host="x.example"), "tools:bash", {"command": "curl https://x.example"}, "deny"),
        (denying(path=".env"), "mcp:s/t", {"uri": "file:///a/.%65nv"}, "deny"),
        (denying(path=".env"), "mcp:s/t", {"uri": "file:///a/b"}, "allow"),
        (denying(path=".env"), "mcp:s/t", {"path": True}, "deny"),
        (denying(path=".env"), "mcp:s/t", {"file_path": 7}, "deny"),
        (denying(args={"a.b": "x"}), "mcp:s/t", {"A": {"b": "x"}}, "deny"),
        (denying(args={"a.b": "x"}), "mcp:s/t", {"a": {"B": "x"}}, "deny"),
        (denying(args={"force": "true"}), "mcp:s/t", {"force": True}, "deny"),
        (denying(args={"n": ["1", "no"]}), "mcp:s/t", {"n": "1"}, "deny"),
        (denying(args={"n": "Y*"}), "mcp:s/t", {"n": "YES"}, "deny"),
        (only(args={"force": "false"}), "mcp:s/t", {"force": False}, "allow"),
        (only(args={"n": "A"}), "mcp:s/t", {"n": "a"}, "deny"),
        (only(args={"n": "1.50"}), "mcp:s/t", {"n": "1.5"}, "deny"),
        (only(args={"n": {"lt": 5}}), "mcp:s/t", {"n": "many"}, "deny"),
        (rules(rule("*", "allow", args={"n": {"lt": 5}})), "mcp:s/t", {"n": "many"}, "deny"),
        (only(path="src/"), "mcp:s/t", {"path": "src/a", "workdir": "src"}, "allow"),
        (only(path="src/"), "mcp:s/t", {"workdir": "src"}, "deny"),
        (denying(path="app/[id]/**"), "tools:read", {"path": "app/[id]/a"}, "deny"),
        (denying(path="a[1]"), "tools:read", {"path": "a[1]"}, "deny"),
        (denying(path="app/[id]/**"), "tools:read", {"path": "app/other/a"}, "allow"),
        (only(path="a[1]"), "tools:read", {"path": "a[1]"}, "deny"),
        (only(path="*.d/"), "tools:read", {"path": "no-folder.d"}, "deny"),
        (denying(path="*.d/"), "tools:write", {"path": "no-folder.d"}, "deny"),
        (denying(path="v*/"), "tools:read", {"path": "/var/a"}, "deny"),
        (denying(path="~/*.pem"), "tools:read", {"path": "~/a.pem"}, "deny"),
        (
            only(path="src/") | {"permission_mode": "dont_ask"},
            "tools:read",
            {"path": "src/a"},
            "allow",
        ),
        (rules(rule("*", "ask"), permission_mode="dont_ask"), "tools:read", {}, "deny"),
        (
            rules(rule("tools:edit", "allow", path="a"), rule("tools:edit", "ask")),
            "tools:bash",
            {"command": "touch b"},
            "ask",
        ),
        ({}, "mcp:s/move", {"source": ".", "destination": "../b"}, "deny"),
        ({}, "mcp:s/t", {"source": ".", "n": "1"}, "allow"),
        ({}, "mcp:s/t", {"path": ".gatelist"}, "deny"),
        (denying(path=".env"), "mcp:s/t", {"path": "file:x#/../.env"}, "deny"),
        (denying(path=".env"), "mcp:s/t", {"path": "file:///x#/../.env"}, "deny"),
        (denying(path=".env"), "mcp:s/t", {"path": "file:x#/.env"}, "deny"),
        (denying(path=".env"), "mcp:s/t", {"files": {"new": [".env"]}}, "deny"),
        (only(path="src/"), "mcp:s/t", {"files": {"src/a": 7}}, "deny"),
        (denying(path="/a"), "mcp:s/t", {"path": "a", "cwd": "sub"}, "deny"),
        (denying(path="/sub/a"), "mcp:s/t", {"path": "a", "cwd": "sub"}, "deny"),
        (denying(path="//etc/a"), "mcp:s/read", {"path": "a", "repo_path": "/etc"}, "deny"),
        (denying(path="//etc/a"), "tools:other", {"path": "a", "repo_path": "/etc"}, "deny"),
        (denying(path="*/a/**"), "tools:read", {"path": "x/a/\nb"}, "deny"),
        (denying(path="/a/*/"), "tools:read", {"path": "a/b/c"}, "deny"),
        (denying(path="x[1]\\*"), "tools:read", {"path": "x[1]*"}, "deny"),
        (denying(host="X.*.1"), "mcp:s/t", {"url": "http://y.example"}, "allow"),
        (denying(args={"force": "1"}), "mcp:s/t", {"force": "1.0"}, "deny"),
        ({"skills": {"disabled": ["wages"]}}, "skills:team/hr/wages", {}, "deny"),
        ({"mcp": {"disabled": ["s"]}}, "mcp:s/a/b", {}, "deny"),
        ({"mcp": {"allowed": ["s/a"]}}, "mcp:s/prompts/a", {}, "deny"),
        ({"tools": {"allowed": ["s__*"]}}, "mcp:s/prompts/p", {}, "deny"),
        ({"tools": {"allowed": ["a*b*c"]}}, "tools:a-c", {}, "deny"),
        ({"tools": {"allowed": ["a?c*"]}}, "tools:abd", {}, "deny"),
        ({"tools": {"disabled": ["*[ab]xyz[c]", "q*", "*r", "*mid*"]}}, "tools:axyzc", {}, "deny"),
        (
            {"tools": {"disabled": ["abc*", "*xyz[1]", "*xyz", "*mid*"]}},
            "tools:abc-mi-xyy",
            {},
            "deny",
        ),
        (
            rules(rule("*", "ask", path="a"), rule("*", "deny", path="b")),
            "mcp:s/t",
            {"paths": ["a", "b"]},
            "deny",
        ),
        (
            rules(rule("tools:write", "deny", path="a")),
            "tools:bash",
            {"command": 'ls > "$X"'},
            "ask",
        ),
        ({}, "mcp:s/post", {"body": [{"text": ACCEPTS}]}, "deny"),
        ({}, "tools:bash", {"command": f"post {ACCEPTS[:4]}''{ACCEPTS[4:]}"}, "deny"),
        ({}, "tools:grep", {"pattern": ACCEPTS}, "allow"),
        (denying(args={"n": "0"}), "mcp:s/t", {"n": "0"}, "deny"),
        (denying(host="FE80::*"), "mcp:s/t", {"url": "http://[fe80::1]/"}, "deny"),
        ({"tools": {"disabled": ["s__a/b"]}}, "mcp:s/a/b", {}, "deny"),
        ({"tools": {"toolset": "read_only"}}, "mcp:s/prompts/p", {}, "deny"),
        (
            {"tools": {"allowed": ["read"]}, "mcp": {"allowed": ["s"]}},
            "mcp:s/prompts/p",
            {},
            "allow",
        ),
        ({}, "mcp:s/prompts/p", {}, "allow"),
        ({"tools": {"disabled": ["s__t"]}}, "mcp:s/t", {}, "deny"),
        ({"mcp": {"disabled": ["s"]}}, "mcp:s/resources/a/b", {}, "deny"),
        ({"permission_mode": "plan"}, "mcp:s/prompts/p", {}, "deny"),
        ({"permission_mode": "plan"}, "tools:read", {}, "allow"),
        ({"skills": {"categories": ["ops"]}}, "skills:ops/x/y", {}, "allow"),
        ({"skills": {"categories": ["ops"]}}, "skills:ops", {}, "deny"),
        ({"skills": {"categories": ["ops"]}}, "skills:x/ops", {}, "deny"),
        (rules(rule("tools:edit", "deny")), "tools:bash", {"command": "touch a"}, "deny"),
        (rules(rule("tools:edit", "ask")), "tools:bash", {"command": "touch a"}, "allow"),
        (
            rules(rule("*", "deny", host="x.example"), rule("*", "deny", command="rm *")),
            "tools:bash",
            UNREADABLE,
            "ask",
        ),
        (
            rules(rule("*", "allow", args={"n": "1"}), rule("*", "deny", command="rm *")),
            "tools:bash",
            UNREADABLE,
            "ask",
        ),
        (
            rules(rule("*", "allow", command=["cat *", "sh"]), rule("*", "ask")),
            "tools:bash",
            UNREADABLE,
            "ask",
        ),
        (
            rules(rule("*", "deny", command="rm *"), rule("*", "allow")),
            "tools:bash",
            UNREADABLE,
            "ask",
        ),
        (rules(rule("*", "allow", command="ls *")), "tools:bash", UNREADABLE, "allow"),
    ],
)
def test_verdict(policy, agent, key, arguments, verdict):
    assert policy(agent).decide(key, arguments).verdict == verdict


@pytest.mark.parametrize(
    ("agent", "boxed", "verdict"),
    [
        (denying(path=".env"), True, "allow"),
        (denying(path=".env"), False, "ask"),
        (denying(command="rm *"), True, "ask"),
        (denying(command="rm *", path=".env"), True, "ask"),
        (denying(path=".env") | sandbox(share={"read": ["other"]}), True, "allow"),
        (denying(path=".env") | sandbox(share={"read": [".env"]}), True, "ask"),
        (denying(path=".env") | sandbox(share={"write": [".e*"]}), True, "ask"),
        (denying(path=".env") | sandbox(share={"write": ["sub"]}), True, "ask"),
        ({"extends": ["preset:secrets"]} | sandbox(share={"read": [".env"]}), True, "ask"),
        (rules(rule("tools:write", "deny", path=".env")), True, "allow"),
        (rules(rule("tools:write", "deny", path=".env")), False, "ask"),
    ],
)
def test_an_unreadable_line_passes_only_where_its_box_holds_the_rule(
    policy, write, agent, boxed, verdict
):
    write("sub/.env")
    assert policy(agent).answer(Request("tools:bash", UNREADABLE, boxed=boxed)).verdict == verdict


@pytest.mark.parametrize(
    ("when", "arguments", "counted"),
    [
        ({"path": "sub/a"}, {"path": "a"}, True),
        ({"path": "sub/a"}, {"path": "b"}, False),
        ({"path": "sub/a"}, {"path": 7}, True),
        ({"host": "x.example"}, {"url": "https://x.example"}, True),
        ({"command": "git push*"}, {"command": "git $VERB"}, True),
        ({"path": "sub/a"}, UNREADABLE, True),
        ({"command": "git push*", "args": {"n": "1"}}, UNREADABLE, False),
    ],
)
def test_a_limit_counts_every_call_that_it_may_cover(policy, when, arguments, counted):
    limited = policy({"limits": [{"pattern": "*", "when": when, "calls": 1, "per": "day"}]})
    assert bool(limited.quotas_of(Request("tools:host_tool", arguments, "sub"))) is counted


def test_a_served_skill_is_judged_by_its_own_name_and_category(policy):
    decide = policy({"skills": {"disabled": ["wages"], "categories": ["ops"]}}).decide
    assert decide("skills:x/a", {}, skill=("a", "ops")).allowed
    assert decide("skills:ops/a", {}, skill=("a", "")).allowed
    assert decide("skills:ops/a", {}, skill=("a", "other")).denied
    assert decide("skills:ops/a", {}, skill=("wages", "ops")).denied


def test_a_denied_skill_is_not_reached_through_an_inner_skill_or_a_move(policy, write):
    for name in ("team/wages", "team/wages/inner"):
        write(f".agents/skills/{name}/SKILL.md", "---\ndescription: d\n---\n")
    decide = policy({"skills": {"disabled": ["team/wages"]}}).decide
    inner = ".agents/skills/team/wages/inner/SKILL.md"
    assert decide("tools:read", {"path": inner}).denied
    assert decide("mcp:s/move", {"source": ".agents/skills/team", "destination": "b"}).denied
    assert decide("tools:list", {"path": ".agents/skills/team"}).allowed


def test_a_search_leaves_out_what_read_may_not_open(policy, tmp_path):
    for action in ("ask", "deny"):
        made = policy(rules(rule("tools:read", action, path=".env")))
        assert made.closes_paths
        assert [made.closes(os.fspath(tmp_path / name)) for name in (".env", "a")] == [True, False]
    assert policy({"skills": {"disabled": ["x"]}}).closes_paths
    assert not policy({}).closes_paths


@pytest.mark.parametrize(
    ("agent", "started"),
    [
        ({}, True),
        ({"mcp": {"disabled": ["s/*"]}}, False),
        ({"mcp": {"disabled": ["s/t*"]}}, True),
        ({"mcp": {"allowed": ["other"]}}, False),
        ({"mcp": {"allowed": ["other/*"]}}, False),
        ({"mcp": {"allowed": ["s/t"], "disabled": ["s/t"]}}, False),
        ({"mcp": {"allowed": ["s/t"]}, "permission_mode": "plan"}, True),
        ({"tools": {"enabled": ["read"]}}, False),
        ({"tools": {"enabled": ["s__t"]}}, True),
        (rules(rule("mcp:s/*", "deny")), False),
        (rules(rule("mcp:s/*", "deny", path="a")), True),
    ],
)
def test_a_server_of_which_nothing_can_pass_is_not_started(policy, agent, started):
    assert policy(agent).may_use_server("s") is started


def test_no_server_starts_for_a_refused_delegate_or_from_a_plugin_that_may_give_none(load, write):
    for name in ("stranger", "unwanted", "wanted"):
        write(f"{name}/.mcp.json", '{"mcpServers": {"s": {"command": "x"}}}')
    project = load("""
        plugins:
          stranger: {path: stranger, trust: untrusted}
          unwanted: {path: unwanted, trust: verified}
          wanted: {path: wanted, trust: verified}
        agents:
          a: {agents: {disabled: [b]}, plugins: {disabled: [unwanted]}}
          b: {mcp: {servers: {own: {command: x}}}}
    """)
    names = ("stranger:s", "unwanted:s", "wanted:s", "own")
    assert [*filter(project.policy("a").may_use_server, names)] == ["wanted:s"]
    assert not project.policy("b", via=["a"]).may_use_server("own")
    assert project.policy("a").decide("skills:unwanted/x/y").denied


def test_another_tools_block_keeps_the_presets_and_takes_no_tool_for_read_only(policy):
    made = policy({"extends": ["preset:secrets"], "permission_mode": "plan"})
    assert made.with_tools({}).decide("tools:read", {"path": ".env"}).denied
    assert made.resolve_tools(["read", "grep", "s__t"], {"allowed": ["read", "s__*"]}) == ["read"]


@pytest.mark.parametrize("agents", [{}, {"a": {}, "boss": {"tools": {"disabled": ["edit"]}}}])
def test_a_further_policys_channel_and_delegators_bind(load, write, agents):
    channels = {"mail": {"tools": {"disabled": ["bash"]}}}
    other = write("other/gatelist.yaml", json.dumps({"channels": channels, "agents": agents}))
    project = load("{channels: {mail: {}, web: {}}, agents: {a: {}, boss: {}, top: {}}}").under(
        other
    )
    assert project.policy("a", "mail").decide("tools:bash").denied
    assert project.policy("a", "web").decide("tools:bash").allowed
    assert project.policy("a", via=["a", "boss"]).decide("tools:edit").denied is bool(agents)


def test_a_further_policys_paths_start_at_its_own_folder(load, write, tmp_path):
    limit = {"pattern": "*", "when": {"path": "/a"}, "calls": 1, "per": "day"}
    ceiling = denying(path=["/b", "../c"]) | {"limits": [limit]}
    other = write("other/gatelist.yaml", json.dumps({"ceiling": ceiling}))
    made = load("agents: {a: {}}").under(other).policy("a")
    assert [made.decide("tools:read", {"path": p}).denied for p in ("other/b", "c")] == [True] * 2
    assert made.quotas_of(Request("tools:read", {"path": "other/a"}))


def test_links_widen_a_deny_and_never_an_allow(policy, write, tmp_path):
    write("vault/deep/key")
    (tmp_path / "keys").symlink_to("vault")
    (tmp_path / "away").symlink_to("vault/deep")
    (tmp_path / "open").mkdir()
    (tmp_path / "open/out").symlink_to("../other/deep")

    def verdict(agent, path):
        return policy(agent).decide("tools:read", {"path": path}).verdict

    assert verdict(denying(path="/keys"), "vault/deep/key") == "deny"
    assert verdict(denying(path="keys"), "vault/deep/key") == "deny"
    assert verdict(denying(path="/aw*"), "away/key") == "deny"
    # A tool that tidies the path first opens `keys`, and so the vault.
    assert verdict(denying(path="/vault"), "open/out/../../keys/deep") == "deny"
    assert verdict(only(path="/keys"), "vault/deep/key") == "deny"


def test_only_a_path_that_is_asked_about_is_opened_by_an_approval(policy):
    made = policy(rules(rule("*", "allow", path="a"), rule("*", "ask", path="b")))

    def opened(line):
        trail = made.decide("tools:bash", {"command": line}).trail
        return {(os.path.basename(step.opens[0]), step.opens[1]) for step in trail if step.opens}

    assert opened("cat a b c") == {("b", False)}
    assert ("b", True) in opened("touch b")
    assert opened("cat c | sh") == set()


@pytest.mark.parametrize("wrap", [lambda inner: [inner], lambda inner: {"a": inner}])
def test_arguments_nested_past_the_limit_are_refused(policy, wrap):
    value = "text"
    for _ in range(40):
        value = wrap(value)
    assert policy({}).decide("mcp:s/t", {"a": value}).denied


def test_each_of_the_patterns_that_match_a_key_counts(policy):
    for pattern in ("tools:abc*", "*:abcdef", "*:*cde*"):
        decoys = [rule(each, "allow", path="a") for each in ("tools:abc*", "*def", "*bcd*")]
        made = policy(rules(*decoys, rule(pattern, "deny", path="b")))
        assert made.decide("tools:abcdef", {"path": "b"}).denied


def test_a_path_that_a_tool_may_tidy_is_judged_where_it_then_leads(policy, write, tmp_path):
    write("vault/key")
    (tmp_path / "keys").symlink_to("vault")
    (tmp_path / "out").symlink_to("far/deep")
    assert policy(denying(path="/vau*")).decide("tools:read", {"path": "out/../keys/key"}).denied


def test_a_line_that_changes_a_file_and_clears_a_folder_is_judged_on_both(policy, write):
    write("build/deep/a")
    line = {"command": "touch b.key; rm -r build"}
    for pattern in ("*.key", "a"):
        assert (
            policy(rules(rule("tools:edit", "deny", path=pattern)))
            .decide("tools:bash", line)
            .denied
        )


def test_a_skills_files_start_at_its_folder_and_keep_to_the_rules_of_read(policy, write):
    write(".agents/skills/notes/SKILL.md", "---\ndescription: d\ncategory: ops\n---\n")
    write(".agents/skills/broken/SKILL.md", "---\ncategory: [a, b]\n---\n")
    decide = policy(rules(rule("tools:read", "deny", path=".agents/skills/notes/key"))).decide
    assert decide("skills:notes", {"file": "key"}).denied
    assert decide("skills:notes", {"file": "other"}).allowed
    assert decide("skills:broken").denied
    asking = policy(
        rules(rule("skills:notes", "ask"), rule("tools:read", "allow", path="x"))
    ).decide
    assert asking("tools:read", {"path": ".agents/skills/notes/key"}).verdict == "ask"
    denied = policy(rules(rule("skills:notes", "deny"))).decide
    assert denied("skills:notes", {"file": "other"}).denied
    assert denied("tools:bash", {"command": "cp -r .agents/skills/ b; cat c"}).denied
    assert denied("mcp:s/t", {"command": "cp -r .agents/skills b", "from": "c", "to": "d"}).denied
    write("docs/a")
    assert denied("tools:bash", {"command": "cp -r docs b; cat .agents/skills/notes/key"}).denied


def test_a_servers_paths_start_at_its_own_folder(policy, write):
    write("sub/a")
    made = policy(denying(path="/sub/a"), servers={"s": {"command": "x", "cwd": "sub"}})
    assert made.decide("mcp:s/t", {"path": "a"}).denied
    assert made.decide("mcp:other/t", {"path": "a"}, "sub").denied


def test_a_channel_binds_delegation_and_limits_and_each_link_of_a_chain_counts(load):
    project = load("""
        channels:
          mail: {agents: {disabled: [c]}, limits: [{pattern: "*", calls: 1, per: day}]}
        agents: {a: {agents: {disabled: [b]}}, b: {}, c: {}, d: {}}
    """)
    assert project.policy("c", "mail", ["d"]).decide("tools:read").denied
    assert project.policy("d", None, ["a", "b"]).decide("tools:read").denied
    assert [each.agent for each in project.policy("d", "mail", ["b"]).quotas] == ["b", "d"]


def test_a_further_policy_binds_an_agent_by_its_own_name(load, write):
    other = write("other/gatelist.yaml", "agents: {a: {tools: {disabled: [bash]}}}")
    assert load("agents: {a: {}}").under(other).policy("a").decide("tools:bash").denied


def test_a_hosts_tool_is_named_by_its_server_whatever_its_own_name_holds(policy):
    made = policy({"mcp": {"disabled": ["s", "t/erase"]}})
    erase = SimpleNamespace(name="t__erase", server="t")
    assert made.resolve_tools(["s__a__b", erase, "t__list"]) == ["t__list"]


def test_a_working_folder_that_only_looks_like_the_root_is_followed(policy, write, tmp_path):
    write("vault/deep/a")
    (tmp_path / "link").symlink_to("vault/deep")
    shut = policy(denying(path="/vault/key"))
    assert shut.decide("mcp:s/t", {"path": "key", "cwd": "link/.."}).denied


def test_a_folders_entries_are_counted_once(write, tmp_path):
    for name in ("a/x", "b/y"):
        write(name)
    assert len(entries_beneath(str(tmp_path), Disk())) == 4


def test_a_skills_files_are_closed_under_its_declared_name(policy, write):
    write(".agents/skills/a/SKILL.md", "---\nname: wages\ndescription: d\n---\n")
    made = policy({"skills": {"disabled": ["wages"]}})
    assert made.decide("tools:read", {"path": ".agents/skills/a/SKILL.md"}).denied


def test_a_server_is_not_started_where_two_lists_have_nothing_in_common(policy):
    made = policy({"mcp": {"allowed": ["s/a*"]}}, ceiling={"mcp": {"allowed": ["s/b*"]}})
    assert not made.may_use_server("s")


def test_a_pattern_starts_at_the_checkout_that_holds_the_path():
    checkouts = ["/main", "/main/trees/here", "/third"]
    around = NOWHERE._replace(root="/main/trees/here")
    assert Rule(rule("*", "deny", path=["/a", "../b"]), "", checkouts).covers("/third/a", around)
    allowing = Rule(rule("*", "allow", path=["/trees"]), "", checkouts)
    assert not allowing.covers("/main/trees/here/a", around)
