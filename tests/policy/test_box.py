"""What a box closes, asked of the policy alone. tests/sandbox puts real programs in one."""

import json

import pytest

from gatelist.policy.box import Approved, Box, Places
from gatelist.policy.confinement import (
    host_sieves,
    mode_of,
    runs_outside,
    sifted,
    variable_sieves,
)
from gatelist.policy.surroundings import SkillFacts
from tests.policy.profiles import rule, rules, sandbox


@pytest.fixture
def policy(load):
    return lambda agent, ceiling=None: load(
        json.dumps({"ceiling": ceiling or {}, "agents": {"a": agent}})
    ).policy("a")


@pytest.fixture
def box(policy, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/people/pat")

    def box(agent, ceiling=None, approved=None, **changed):
        places = Places(
            checkouts=(str(tmp_path),),
            git_folders=("/repository.git",),
            temp="/scratch",
            caches=("/cache",),
            system=("/system",),
            state="/state",
            skills={f"{tmp_path}/skills/wages": SkillFacts.from_name("wages")},
            ssh_agent="/ssh/agent",
        )
        return Box(policy(agent, ceiling), places._replace(**changed), approved or Approved())

    return box


def access(box, path):
    path = path if path.startswith("/") else f"{box.around.root}/{path}"
    return "none" if box.unreadable(path) else "read" if box.unwritable(path) else "write"


NO_ENV = rule("*", "deny", path=".env")
ONLY_SRC = (rule("tools:read", "allow", path="src/"), rule("tools:read", "deny"))
READER = {"tools": {"disabled": ["write", "edit"]}}
# The agent, its ceiling, and the paths that its programs may write, only read, and not read.
CASES = {
    "nothing said": (
        {},
        {},
        "a /scratch/a /cache/a /repository.git/a",
        "/else /system/a",
        "/state/a",
    ),
    "a deny": (rules(NO_ENV), {}, "a", "", ".env sub/.env /cache/.env /system/.env /scratch/.env"),
    "a deny after an allow": (
        rules(rule("*", "allow", path="sub/")),
        rules(rule("*", "allow", path="a"), NO_ENV),
        "a",
        "",
        "sub/.env",
    ),
    "two layers' denies": (rules(NO_ENV), rules(rule("*", "deny", path="b")), "a", "", ".env b"),
    "a deny on the shell": (rules(rule("tools:bash", "deny", path="b")), {}, "a", "", "b"),
    "a deny on one edit": (rules(rule("tools:edit", "deny", path="b")), {}, "a", "b", ""),
    "a deny of some lines": (
        rules(rule("tools:bash", "deny", path="b", command="rm *")),
        {},
        "b",
        "",
        "",
    ),
    "a deny behind one of some lines": (
        rules(
            rule("tools:bash", "allow", path="b", command="ls *"),
            rule("tools:bash", "deny", path="b"),
        ),
        {},
        "a",
        "",
        "b",
    ),
    "a deny behind one of some hosts": (
        rules(rule("*", "allow", path="b", host="x.example"), rule("*", "deny", path="b")),
        {},
        "a",
        "",
        "b",
    ),
    "a deny behind one of some values": (
        rules(rule("*", "allow", path="b", args={"n": "1"}), rule("*", "deny", path="b")),
        {},
        "a",
        "",
        "b",
    ),
    "an allow-list": (rules(*ONLY_SRC), {}, "src/a /cache/a", "/system/a", "a /else"),
    "an allow-list over a deny": (rules(NO_ENV), rules(*ONLY_SRC), "src/a", "", "/system/.env"),
    "an allow-list of edits": (
        rules(rule("tools:edit", "allow", path="src/"), rule("tools:edit", "deny")),
        {},
        "src/a /scratch/a /cache/a",
        "a",
        "",
    ),
    "a deny behind a spared allow-list": (
        rules(*ONLY_SRC),
        rules(rule("tools:read", "deny", path="b")),
        "",
        "",
        "/system/b",
    ),
    "shared in another case of a pattern": (
        rules(NO_ENV) | sandbox(share={"read": ["**/.env"]}),
        {},
        "",
        "sub/.env",
        "/else/.env",
    ),
    "an ask": (rules(rule("*", "ask", path="b")), {}, "a", "", "b"),
    "an ask on every edit": (rules(rule("tools:edit", "ask")), {}, "/scratch/a", "a", ""),
    "an ask on every line": (rules(rule("tools:bash", "ask")), {}, "a", "", ""),
    "an ask that is lifted": (
        rules(rule("*", "ask", path="b"), permission_mode="bypass"),
        {},
        "b",
        "",
        "",
    ),
    "an ask on edits that is lifted": (
        rules(
            rule("*", "ask", path="b"),
            rule("tools:edit", "ask", path="c"),
            permission_mode="accept_edits",
        ),
        {},
        "c",
        "",
        "b",
    ),
    "no edits": (READER, {}, "/scratch/a /cache/a", "a /repository.git/a", ""),
    "one edit left": ({"tools": {"disabled": ["write"]}}, {}, "a", "", ""),
    "plan mode": ({"permission_mode": "plan"}, {}, "", "a", ""),
    "no edits but to a shared folder": (
        READER | sandbox(share={"write": ["out/"], "read": ["in/"]}),
        {},
        "out/a",
        "a in/a",
        "",
    ),
    "shared for reading": (rules(NO_ENV) | sandbox(share={"read": [".env"]}), {}, "", ".env", ""),
    "shared for writing": (
        rules(NO_ENV) | sandbox(share={"write": ["/.env", "x/.env"]}),
        {},
        "x/.env",
        "",
        "y/.env",
    ),
    "shared by another layer": (sandbox(share={"write": [".env"]}), rules(NO_ENV), "", "", ".env"),
    "shared by one of two layers": (
        rules(NO_ENV),
        rules(NO_ENV) | sandbox(share={"write": [".env"]}),
        "",
        "",
        ".env",
    ),
    "shared by a preset's profile": (
        {"extends": ["preset:secrets"]} | sandbox(share={"read": [".env"]}),
        {},
        "",
        ".env",
        ".env.local",
    ),
    "the ssh agent": (
        rules(rule("*", "deny", path="//ssh/")) | sandbox(share={"read": ["$SSH_AUTH_SOCK"]}),
        {},
        "",
        "/ssh/agent",
        "/ssh/key",
    ),
    "a write list": (
        sandbox(write=["out/**", "~/notes"]),
        {},
        "out/a /people/pat/notes/a /scratch/a",
        "a /cache/a /people/pat/a",
        "",
    ),
    "two write lists": (
        sandbox(write=["out", "/else"]),
        sandbox(write=["."]),
        "out/a",
        "a /else/a",
        "",
    ),
    "a denied skill": ({"skills": {"disabled": ["wages"]}}, {}, "skills/a", "", "skills/wages/a"),
    "a skill that is asked about": (
        rules(rule("skills:wages", "ask")),
        {},
        "",
        "",
        "skills/wages/a",
    ),
    "a denied skill that is shared": (
        {"skills": {"disabled": ["wages"]}} | sandbox(share={"read": ["skills/wages/a"]}),
        {},
        "skills/wages/a",
        "",
        "skills/wages/b",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_programs_may_do_with_each_path(box, case):
    agent, ceiling, *paths = CASES[case]
    levels = zip(("write", "read", "none"), paths, strict=True)
    expected = {path: level for level, listed in levels for path in listed.split()}
    made = box(agent, ceiling)
    assert {path: access(made, path) for path in expected} == expected


def test_a_project_inside_a_spared_folder_is_not_spared(box, tmp_path):
    around = str(tmp_path.parent)
    assert access(box(rules(*ONLY_SRC), system=(around,)), "a") == "none"
    edits = rules(rule("tools:edit", "allow", path="src/"), rule("tools:edit", "deny"))
    for places in ({"caches": (around,)}, {"temp": around}, {"temp": str(tmp_path)}):
        assert access(box(edits, **places), "a") == "read"
    assert access(box({}, temp="/people"), "/people/pat/a") == "read"
    in_state = box({}, state=around)
    assert (access(in_state, "a"), access(in_state, f"{around}/other")) == ("write", "none")


def test_an_approval_opens_what_was_asked_about_and_no_deny(box, policy):
    agent = rules(NO_ENV, rule("*", "ask", path=["b", "c", "sub/"]))

    def after(line):
        decision = policy(agent).decide("tools:bash", {"command": line})
        made = box(agent, approved=Approved.by([decision]))
        return [access(made, path) for path in ("b", "c", "sub/.env")]

    assert after("cat b") == ["read", "none", "none"]
    assert after("echo > b") == ["write", "none", "none"]
    assert after("ls a") == after("ls sub") == ["none", "none", "none"]


def test_an_approved_ask_on_every_path_lifts_that_rule_alone(box, policy):
    agent, ceiling = rules(rule("tools:write", "ask")), rules(rule("*", "ask", path="b"))
    approved = Approved.by([policy(agent, ceiling).decide("tools:bash", {"command": "echo > a"})])
    made = box(agent, ceiling, approved)
    assert (access(made, "a"), access(made, "b")) == ("write", "none")


@pytest.mark.parametrize(
    ("ceiling", "agent", "opens"),
    [
        ("required", None, False),
        ("auto", None, True),
        (None, "required", True),
        ("required", "required", False),
    ],
)
def test_a_way_out_must_stand_in_each_layer_that_requires_a_box(box, ceiling, agent, opens):
    ways = {"outside": ["docker ps*"], "share": {"write": ["/run/docker.sock"]}}
    modes = [{"mode": mode} if mode else {} for mode in (agent, ceiling)]
    made = box(sandbox(**ways, **modes[0]), sandbox(**modes[1]))
    assert runs_outside(made.layers, " docker ps -a ") is opens
    assert made.sockets == [made.around.files.resolve("/run/docker.sock")] * opens
    assert mode_of(made.layers)[0] == max(ceiling or "", agent or "")
    for line in (
        "docker run x",
        "docker ps; id",
        "docker ps $(id)",
        'docker ps "$X"',
        "docker ps >a",
    ):
        assert not runs_outside(made.layers, line)


@pytest.mark.parametrize(
    ("agent", "reached"),
    [
        ({}, "abc"),
        (sandbox(hosts={"allowed": ["A.example", "b.*"], "disabled": ["B.example"]}), "a"),
        (rules(rule("*", "deny", host="b.example"), rule("*", "deny", host="c.example")), "a"),
        (rules(rule("*", "allow", host="a.example"), rule("tools:bash", "deny")), "a"),
        (rules(rule("*", "allow", host="a.example"), rule("*", "deny", host="*.example")), "a"),
        (rules(rule("*", "ask", host="b.example"), permission_mode="dont_ask"), "ac"),
        (rules(rule("*", "ask", host="b.example")), "abc"),
        (rules(rule("*", "deny", host="b.example", command="curl *")), "abc"),
        (rules(rule("*", "deny", path="a"), rule("*", "deny", host="b.example")), "ac"),
    ],
)
def test_which_hosts_programs_reach(policy, agent, reached):
    sieves = host_sieves(policy(agent).layers)
    assert "".join(name for name in "abc" if not sifted(f"{name}.example", sieves)) == reached


def test_which_variables_programs_get(policy):
    layers = policy(sandbox(env={"allowed": ["A*"]}), sandbox(env={"disabled": ["AB"]})).layers
    kept = [name for name in ("A", "AB", "B", "PATH") if not sifted(name, variable_sieves(layers))]
    assert kept == ["A", "PATH"]


def test_a_write_folder_in_the_project_is_not_followed_as_a_link(box, tmp_path):
    (tmp_path / "out").symlink_to("/else")
    assert access(box(sandbox(write=["out"])), "/else/a") == "read"


def test_the_temp_folder_around_the_home_folder_is_no_scratch(box, monkeypatch):
    monkeypatch.setenv("HOME", "/scratch/people/staff/pat")
    assert access(box({}), "/scratch/people/other") == "read"
    assert access(box({}), "/scratch/other") == "write"


def test_an_approved_ask_on_one_path_lifts_no_rule(policy):
    asking = policy(rules(rule("*", "ask", path="b")))
    assert Approved.by([asking.decide("tools:bash", {"command": "cat b"})]).rules == ()


def test_a_further_policy_opens_no_way_out_and_shares_only_its_own_files(load, write, tmp_path):
    opening = rules(NO_ENV) | sandbox(mode="auto", outside=["*"], share={"read": ["/.env"]})
    other = write("other/gatelist.yaml", json.dumps({"ceiling": opening}))
    policy = load("agents: {a: {sandbox: {mode: auto}}}").under(other).policy("a")
    made = Box(policy, Places((str(tmp_path),), (), "/scratch", (), (), "/state", {}))
    assert not runs_outside(policy.layers, "ls")
    assert (access(made, "other/.env"), access(made, ".env")) == ("read", "none")


def test_the_strictest_mode_holds(policy):
    assert mode_of(policy(sandbox(mode="off"), sandbox(mode="auto")).layers)[0] == "auto"


def test_the_basic_variables_are_no_hosts(policy):
    assert sifted("HOME", host_sieves(policy(sandbox(hosts={"allowed": ["a"]})).layers))


def test_a_deny_holds_behind_an_ask_that_was_approved(box):
    made = box(rules(NO_ENV), rules(rule("*", "ask", path="sub/")))
    made.approved = Approved(read=(f"{made.around.root}/sub",))
    assert (access(made, "sub/a"), access(made, "sub/.env")) == ("read", "none")


def test_a_skill_is_closed_by_its_declared_name_too(box):
    skills = {"/skills/a": SkillFacts("a", "ops"), "/skills/b": SkillFacts("b", "other", "wages")}
    made = box({"skills": {"disabled": ["wages"]}}, skills=skills)
    assert (access(made, "/skills/a/x"), access(made, "/skills/b/x")) == ("read", "none")
