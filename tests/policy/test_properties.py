"""Seeded random policies, judged by the engine and by the reference model."""

import json
import random
from collections import Counter
from fnmatch import fnmatchcase
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatelist import AgentSpec, Project, Verdict, match_any, resolve_tools
from gatelist.analysis.proof.automaton import Automaton
from gatelist.config.loader import parse_config
from gatelist.policy.patterns import Patterns
from tests.policy import reference

SKILLS = {
    "haiku": ("poem", "fun"),
    "ops/deploy": ("ship", "ops"),
    "ops/logs": ("logs", "x"),
    "plain": ("plain", ""),
}
SERVERS = ["git", "git2", "team_db"]
ITEMS = ["log", "reset", "a__b", "prompts/p", "resources/file:///a", ""]
AGENTS = ["a", "b", "c"]
KEYS = [
    *(f"tools:{name}" for name in [*reference.NATIVE, "host_tool"]),
    *(f"mcp:{server}/{item}" for server in SERVERS for item in ITEMS),
    *(f"skills:{name}" for name in SKILLS),
    *(f"agents:{name}" for name in AGENTS),
]
CALLS = [None, {}, {"mode": "x"}, {"command": "make all && ls"}, {"command": "make", "mode": "y"}]
CALLS += [{"n": 5, "to": ["a", "b"]}, {"n": "5.5", "to": []}, {"n": "x", "to": "a"}, {"to": [{}]}]
TOOL_PATTERNS = ["*", "read", "w*", "g???", "[bg]*", "[!r]*", "bash", "git*", "*log"]
MCP_PATTERNS = [
    "*",
    "git",
    "git*",
    "git/*",
    "*/log",
    "git/re*",
    "*/prompts/*",
    "team_db/a__b",
    "*log",
]
SKILL_PATTERNS = ["*", "ops/*", "deploy", "ship", "poem", "h*", "l?gs"]
RULE_PATTERNS = [
    "*",
    "tools:*",
    "tools:bash",
    "tools:write",
    "mcp:git/*",
    "mcp:*/reset",
    "skills:ops/*",
    "agents:b",
]
CONDITIONS = [
    {"command": ["make *"]},
    {"command": ["ls"]},
    {"args": {"mode": ["x"]}},
    {"command": ["m*"], "args": {"mode": ["?"]}},
    {"args": {"n": {"gt": 5}}},
    {"args": {"n": {"ge": 5, "lt": 5.5}}},
    {"args": {"n": {"absent": True}, "to": {"any": ["b"]}}},
    {"args": {"to": {"all": ["a"]}}},
]


def random_profile(rng, *, rules=True):
    def lists(chance, **pools):
        return {
            name: rng.sample(pool, rng.randint(0, 2))
            for name, pool in pools.items()
            if rng.random() < chance
        }

    mcp = lists(0.3, disabled=MCP_PATTERNS, allowed=MCP_PATTERNS)
    aliases = [] if mcp.get("allowed") else ["git__*", "git__log"]
    tools = lists(0.25, disabled=[*TOOL_PATTERNS, "git__reset"], allowed=TOOL_PATTERNS + aliases)
    tools |= lists(0.08, enabled=["read", "bash", "git__log", "w*"])
    if rng.random() < 0.15:
        tools["toolset"] = rng.choice(["full", "default", "read_only", "mine"])
    profile = {
        "tools": tools,
        "mcp": mcp,
        "skills": lists(
            0.3, disabled=SKILL_PATTERNS, allowed=SKILL_PATTERNS, categories=["*", "ops", "f*"]
        ),
        "agents": lists(0.15, disabled=AGENTS, allowed=AGENTS),
    }
    if rules:
        profile["permission_mode"] = rng.choice(
            ["default"] * 6 + ["plan", "accept_edits", "dont_ask", "bypass"]
        )
        profile["rules"] = [
            {
                "pattern": rng.choice(RULE_PATTERNS),
                "action": rng.choice(reference.ORDER),
                **({"when": rng.choice(CONDITIONS)} if rng.random() < 0.6 else {}),
            }
            for _ in range(rng.randint(0, 3))
        ]
    return profile


def random_policy(rng):
    agents = {name: random_profile(rng) for name in AGENTS}
    for index, name in enumerate(AGENTS):
        agents[name]["extends"] = [base for base in AGENTS[:index] if rng.random() < 0.25]
        agents[name]["agents"]["independent"] = [each for each in AGENTS if rng.random() < 0.3]
    return {
        "toolsets": {"mine": ["read", "git__*"]},
        "ceiling": random_profile(rng) if rng.random() < 0.3 else {},
        "channels": {"chat": random_profile(rng)},
        "agents": agents,
    }


@pytest.fixture
def build(tmp_path, write):
    for name, (declared, category) in SKILLS.items():
        field = f"category: {category}\n" if category else ""
        write(f".agents/skills/{name}/SKILL.md", f"---\nname: {declared}\n{field}---\n")
    return lambda policy: Project(parse_config(json.dumps(policy), tmp_path))


def some_calls(seed):
    return random.Random(seed).sample(list(product(KEYS, CALLS)), 80)


def strictness(policy, key, arguments):
    return reference.ORDER.index(policy.decide(key, arguments).verdict)


def test_decide_agrees_with_the_reference_model(build):
    seen = Counter()
    for seed in range(200):
        rng = random.Random(seed)
        written = random_policy(rng)
        agent, channel = rng.choice(AGENTS), rng.choice([None, None, "chat"])
        via = rng.choices(AGENTS, k=rng.choice([0, 0, 1, 2]))
        policy = build(written).policy(agent, channel, via)
        for key, arguments in some_calls(seed):
            decision = policy.decide(key, arguments)
            expected = reference.verdict(written, agent, key, arguments, SKILLS, channel, via)
            assert decision.verdict == expected, (seed, key, arguments, decision)
            assert decision.reason
            assert decision.source == "gatelist.yaml:1"
            seen[expected] += 1
    assert min(seen[verdict] for verdict in reference.ORDER) > 200


def test_resolve_tools_agrees_with_the_reference_model():
    tools = [*reference.NATIVE, *(f"{server}__{item}" for server in SERVERS for item in ITEMS[:3])]
    toolsets = {**reference.TOOLSETS, "mine": ["read", "git__*"]}

    def kept(profile, names):
        keys = {
            name: f"mcp:{name.replace('__', '/', 1)}" if "__" in name else f"tools:{name}"
            for name in names
        }
        return [name for name in names if reference.has(profile, keys[name], toolsets, {})]

    for seed in range(400):
        rng = random.Random(seed)
        profile, offered = random_profile(rng, rules=False), rng.sample(tools, len(tools))
        spec, chosen = AgentSpec.from_dict(profile), rng.sample(tools, 6)
        other = {"disabled": rng.sample(TOOL_PATTERNS, 1), "allowed": rng.sample(TOOL_PATTERNS, 2)}
        for wanted, expected in (
            (None, kept(profile, offered)),
            (other, kept({**profile, "tools": other}, offered)),
            (chosen, kept({**profile, "tools": {}}, [name for name in offered if name in chosen])),
        ):
            assert resolve_tools(spec, offered, wanted, toolsets=toolsets) == expected, seed


def test_adding_a_layer_never_widens(build):
    for seed in range(60):
        written = {**random_policy(random.Random(seed)), "ceiling": {}}
        written["agents"]["c"]["extends"] = []
        project, extra = build(written), random_profile(random.Random(-seed))
        extended = {**written["agents"], "c": {**written["agents"]["c"], "extends": ["a"]}}
        narrowed = [
            project.policy("c", "chat"),
            project.policy("c", via=["a"]),
            build({**written, "ceiling": extra}).policy("c"),
            build({**written, "agents": extended}).policy("c"),
        ]
        alone = project.policy("c")
        for key, arguments in some_calls(seed):
            before = strictness(alone, key, arguments)
            assert all(strictness(each, key, arguments) >= before for each in narrowed), (seed, key)


def test_no_mode_or_approval_lifts_a_deny(build):
    denies = 0
    for seed in range(60):
        profile = {**random_profile(random.Random(seed)), "permission_mode": "default"}
        modes = ["default", "plan", "accept_edits", "dont_ask", "bypass"]
        agents = {mode: {**profile, "permission_mode": mode} for mode in modes}
        project = build({"toolsets": {"mine": ["read"]}, "agents": agents})
        default, *others = map(project.policy, modes)
        for key, arguments in some_calls(seed):
            if (decision := default.decide(key, arguments)).denied:
                denies += 1
                assert all(each.decide(key, arguments).denied for each in others), (seed, key)
                assert decision.overruled("person", Verdict.ALLOW, "approved").denied
    assert denies > 200


def test_no_call_is_looser_than_the_listing(build):
    for seed in range(60):
        policy = build(random_policy(random.Random(seed))).policy("c")
        for key, arguments in some_calls(seed):
            assert strictness(policy, key, arguments) >= strictness(policy, key, None), (seed, key)


def test_a_server_is_usable_exactly_when_some_item_of_it_passes(build):
    stems = ["".join(parts) for parts in product(["", "log", "re", "reset", "a__b", "x"], repeat=2)]
    names = [start + stem for start in ("", "prompts/", "resources/") for stem in stems]
    names += [
        "re/prompts/log",
        "re/log",
        "re/prompts/x/log",
        "x/prompts/x",
        "x/log",
        "resources/prompts/x",
    ]
    answers = Counter()
    for seed in range(150):
        policy = build(random_policy(random.Random(seed))).policy("c", "chat")
        for server in SERVERS:
            passes = any(
                not policy.decide(f"mcp:{server}/{name}", read_only=True).denied for name in names
            )
            assert policy.may_use_server(server) or not passes, (seed, server)
            answers[policy.may_use_server(server)] += 1
    assert min(answers[True], answers[False]) > 50


GLOBS = st.lists(st.text("ab/*?[]!-", max_size=6), max_size=6)


@settings(max_examples=600)
@given(GLOBS, st.text("ab/[]!-\n", max_size=5))
def test_the_index_and_the_automaton_match_as_fnmatchcase_does(patterns, name):
    expected = [index for index, pattern in enumerate(patterns) if fnmatchcase(name, pattern)]
    automaton = Automaton(patterns)
    state = automaton.run(name)
    assert Patterns(patterns).matching(name) == expected
    assert [index for index, end in enumerate(automaton.ends) if state & end] == expected
    assert match_any(name, patterns) is bool(expected)
