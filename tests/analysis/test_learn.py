import json
from random import Random

import pytest

from gatelist import Project
from gatelist.analysis.learn import learn
from gatelist.state.audit import open_log
from tests.analysis import made_up
from tests.guards import begin, guard_for

SKILL = "---\ndescription: d\n---\nBody\n"


def work(project, agent, *calls, via=()):
    """Real calls through the guard, which logs them."""
    guard = guard_for(project, agent, surface="hook", via=via)
    for key, arguments, traits in (
        call if isinstance(call, tuple) else (call, {}, {}) for call in calls
    ):
        begin(guard, key, arguments, client_prompts=True, **traits).wait()


def learned(project, agent="a"):
    return learn(project, agent, open_log(project.state_dir).rows())


def test_the_printed_profile_keeps_what_was_used_and_names_what_goes(cli, load, write):
    write(".agents/skills/haiku/SKILL.md", SKILL)
    write(".agents/skills/payroll/SKILL.md", SKILL)
    servers = "servers: {time: {command: mcp-server-time}}\n"
    project = load(servers + "agents: {a: {tools: {disabled: [edit]}}}")
    used = ["tools:read", "skills:haiku", "mcp:time/get_current_time"]
    work(project, "a", *used, "tools:edit")
    printed = cli("learn", "a").stdout
    assert {"#   tools:bash", "#   skills:payroll", "#   mcp:time/convert_time"} <= set(
        printed.splitlines()
    )
    write("least/gatelist.yaml", servers)
    policy = Project.load(write("least/.gatelist/agents/a.yaml", printed).parents[2]).policy("a")
    assert all(policy.decide(key, {}) for key in used)
    assert not any(policy.decide(key) for key in ("tools:edit", "tools:bash", "mcp:time/other"))
    assert cli("diff", ".", "least").stdout.startswith("narrower")
    context = json.loads(cli("learn", "a", "--json", "--offline").stdout)["context"]
    assert 0 < context["after"] < context["before"]


def test_an_empty_log_proposes_nothing(cli, load):
    load("agents: {a: {}}")
    done = cli("learn", "a")
    assert (done.returncode, done.stdout) == (2, "")
    assert "no allowed call of a" in done.stderr


def test_what_a_call_is_also_judged_as_is_kept(load, write):
    write(".agents/skills/haiku/SKILL.md", SKILL)
    project = load("agents: {a: {}}")
    work(project, "a", ("tools:bash", {"command": "cat .agents/skills/haiku/SKILL.md > out"}, {}))
    profile = learned(project).profile
    assert profile["tools"] == {"allowed": ["bash", "write"]}
    assert profile["skills"] == {"allowed": ["haiku"]}


def test_the_calls_of_those_it_binds_are_kept(load):
    project = load(
        "agents: {a: {agents: {independent: [free]}}, helper: {}, free: {}, heir: {extends: a}}"
    )
    work(project, "helper", "tools:grep", via=["a"])
    work(project, "free", "tools:bash", via=["a"])
    work(project, "heir", "tools:list")
    work(project, "helper", "tools:edit")
    profile = learned(project).profile
    assert profile["tools"] == {"allowed": ["grep", "list"]}
    assert profile["agents"]["allowed"] == ["free", "helper"]


def test_what_has_been_closed_since_stays_closed(load):
    work(load("agents: {a: {}}"), "a", "tools:bash", "tools:read")
    proposal = learned(load("agents: {a: {tools: {disabled: [bash]}}}"))
    assert proposal.profile["tools"]["allowed"] == ["read"]
    assert proposal.closed_since == ["tools:bash"]


@pytest.mark.parametrize("allowed", ["", "'git/git_diff*'"])
def test_a_required_server_that_was_not_used_stays_usable(load, allowed):
    mcp = f"{{required: [git], allowed: [{allowed}]}}"
    project = load(f"servers: {{git: {{command: run}}}}\nagents: {{a: {{mcp: {mcp}}}}}")
    work(project, "a", "tools:read")
    policy = learned(project).project.policy("a")
    assert policy.missing_servers(["git"]) == []
    assert policy.decide("mcp:git/git_reset").denied


def test_what_the_log_cannot_replay_in_full_is_still_kept(load):
    project = load("""
        agents:
          a:
            skills: {categories: [billing]}
            rules:
              - {pattern: "tools:sign", when: {args: {token: "test-*"}}, action: allow}
              - {pattern: "tools:sign", action: deny}
    """)
    served = ("skills:refunds", {}, {"skill": ("refunds", "billing")})
    begin(guard_for(project, "a", surface="gateway"), *served[:2], **served[2]).wait()
    work(project, "a", ("tools:sign", {"token": "test-1"}, {}))
    profile = learned(project).profile
    assert (profile["tools"]["allowed"], profile["skills"]["allowed"]) == (["sign"], ["refunds"])


def test_a_name_with_a_wildcard_in_it_allows_only_itself(load):
    project = load("agents: {a: {}}")
    work(project, "a", "tools:b*", "mcp:s/resources/x?y=[1]")
    policy = learned(project).project.policy("a")
    assert policy.decide("tools:b*")
    assert policy.decide("mcp:s/resources/x?y=[1]")
    assert not policy.decide("tools:bash")


def test_for_any_policy_the_log_still_passes_and_nothing_is_wider(tmp_path):
    calls = [call for call in made_up.named_calls() if not call[2].get("skill")]
    for seed in range(40):
        rng, root = Random(seed), tmp_path / str(seed)
        (root / "plugin").mkdir(parents=True)
        project = made_up.project(made_up.pair(rng, made_up.edit_names, root)[0], root)
        before = project.policy("a")
        passing = [each for each in calls if before.decide(each[0], {}, **each[2])]
        if not passing:
            continue
        used = rng.sample(passing, min(len(passing), rng.randint(1, 6)))
        work(
            project,
            "a",
            *((key, {}, {k: v for k, v in traits.items() if v}) for key, _, traits in used),
        )
        after = learned(project).project.policy("a")
        assert all(after.decide(key, {}, **traits) for key, _, traits in used), seed
        assert not made_up.looser(before, after, calls), seed


def test_an_observed_agent_gets_rules_as_a_person_would_write_them(load, write):
    write("src/a.py")
    rules = "[{pattern: '*', when: {command: 'curl *'}, action: deny}]"
    project = load(f"agents: {{a: {{permission_mode: observe, rules: {rules}}}}}")
    lines = [f"npm test -- -t case{n}" for n in range(40)]
    lines += [
        "CI=true npm run build",
        "git status -s && ls src",
        "python -m pytest -x",
        "rm -rf dist",
    ]
    calls = [("tools:bash", {"command": line}, {}) for line in [*lines, "curl example.org"]]
    calls += [
        ("tools:edit", {"path": path}, {}) for path in ("src/a.py", "src/b/c.py", "README.md")
    ]
    work(project, "a", *calls)
    proposal = learned(project)
    commands, _, paths, *_ = proposal.profile["rules"][1:]
    assert commands["when"]["command"] == [
        *("git status*", "ls *", "npm run build*", "npm test*", "python -m pytest*", "rm -rf dist")
    ]
    assert paths["when"]["path"] == ["/README.md", "/dist", "src/**"]
    policy = proposal.project.policy("a")
    assert all(policy.decide("tools:bash", {"command": line}) for line in lines)
    for line in ("curl example.org", "npm publish", "rm -rf src", "python -c 1"):
        assert policy.decide("tools:bash", {"command": line}).denied
    assert policy.decide("tools:edit", {"path": "infra/main.tf"}).denied


def test_an_agent_whose_programs_run_in_a_box_keeps_its_files(load):
    project = load("ceiling: {sandbox: {mode: auto}}\nagents: {a: {permission_mode: observe}}")
    calls = [("tools:bash", {"command": "npm test"}, {}), ("tools:read", {"path": "src/a"}, {})]
    work(project, "a", *calls)
    policy = learned(project).project.policy("a")
    assert not policy.closes(str(project.root / "package.json"))
    assert policy.decide("tools:edit", {"path": "dist/a"}).allowed
    assert policy.decide("tools:bash", {"command": "curl a.test"}).denied
