"""Seeded random policies over a tiny alphabet, and every short call that they could tell apart."""

import copy
import json
from itertools import product

from gatelist import Project
from gatelist.analysis.diff.compare import compare_versions
from gatelist.analysis.diff.versions import Version
from gatelist.config.loader import parse_config
from gatelist.policy.decision import STRICTNESS
from gatelist.policy.errors import ConfigError

PIECES = ["a", "a", "b", "b", "*", "*", "?", "[ab]", "[!a]", "[a-b]"]
MODES = ["default", "plan", "accept_edits", "dont_ask", "bypass"]
ACTIONS = ["allow", "ask", "deny"]
CONDITIONS = {
    "command": ["git *", "git push*", "git status", "rm *", "*", "* -f", "cat *", "?it *"],
    "path": ["*", ".env", "*.py", "a.py", "src/**", "src/a/**", "src/*.py", "**/a.py", "src/"],
    "host": ["a.com", "*.a.com", "*", "*.com"],
    "args": ["1", "*", "?", "1*", "true", "t*"],
}
VALUE_TESTS = [
    {"gt": 1}, {"ge": 1}, {"gt": 2}, {"lt": 12}, {"le": 12}, {"ge": 1.5, "le": 2}, {"absent": True},
    {"absent": False}, {"any": "1"}, {"any": "1*"}, {"any": ["2", "true"]}, {"all": "1"},
    {"all": "2"}, {"all": ["1", "2"]}, {"all": "?", "any": "1"}, ["1"], ["1*"], ["*"],
]  # fmt: skip
LINES = [
    "git status", "git push", "git push -f", "git", "/bin/git push", "X=1 git status", "rm a", "ls",
    "git $x", "$x", 'eval "$x"', "cat .env", "ls; rm a", "ls > src/a.py", "ls > $x", "< .env",
    "{ ls; } < .env", "{ git status; } < src/a.py", "", "rm $x -f", 7,
    "rm a.py", "sed -i s/a/b/ src/a.py", "rm -r src", "cp .env src/a/", "ls src/a.py", "stat .env",
    "git -C a push", "git push origin -f", "CI=1 git status", "curl https://b.a.com/",
]  # fmt: skip
PATHS = [".env", "a.py", "src", "src/a.py", "src/a/a.py", "src/a/b", "b", "/b/a.py", "door/a.py", 7]
URLS = ["https://a.com/", "https://b.a.com/", "https://b.org/", 7]
VALUES = ["1", "12", "2", "", ["1"], "01", "true", "Yes"]
VALUES += [0, 1, 1.2, 1.5, 2.5, 12, 13, None, [], ["1", "2"], ["2", "12"], ["01"], [True], [{}], {}]


def words(letters, longest):
    lengths = range(1, longest + 1)
    return ["".join(each) for n in lengths for each in product(letters, repeat=n)]


def glob(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(1, 2)))


def pattern(rng, block):
    part = glob(rng)
    return rng.choice(
        {
            "tools": [part, f"{part}__{glob(rng)}", "*_?", "read", "write", "TodoWrite", "*"],
            "mcp": [part, part, f"{part}/{glob(rng)}", f"{part}/prompts/*", f"{part}/", "p:*"],
            "skills": [part, part, f"{part}/{glob(rng)}"],
            "agents": [part],
            "plugins": ["p", "*", "q"],
        }[block]
    )


def name_rule(rng):
    block = rng.choice(["tools", "mcp", "skills", "agents"])
    name = pattern(rng, block)
    name += "/*" if block == "mcp" and "/" not in name else ""
    key = rng.choice([f"{block}:{name}", f"{block}:{name}", f"*{glob(rng)}", f"*s:{name}"])
    return {"pattern": key, "action": rng.choice(ACTIONS)}


def call_rule(rng):
    when = {}
    for name in rng.choices(list(CONDITIONS), [5, 4, 1, 2], k=rng.choice([0, 1, 1, 1, 2])):
        globs = rng.sample(CONDITIONS[name], rng.choice([1, 1, 2]))
        if name == "path" and rng.random() < 0.2:
            globs.append("!" + rng.choice(CONDITIONS[name]))
        when[name] = {"n": globs} if name == "args" else globs
    key = rng.choice(["tools:bash", "tools:bash", "tools:write", "tools:edit", "*"])
    return {"pattern": key, "when": when, "action": rng.choice(ACTIONS)}


def edit_names(rng, profile):
    kind = rng.choice(["list"] * 6 + ["rule"] * 3 + ["toolset", "enabled", "categories", "mode"])
    if kind == "list":
        block = rng.choice(["tools", "tools", "mcp", "mcp", "skills", "agents", "plugins"])
        entries = profile.setdefault(block, {}).setdefault(rng.choice(["allowed", "disabled"]), [])
        edit_list(rng, entries, pattern(rng, block))
    elif kind == "rule":
        edit_list(rng, profile.setdefault("rules", []), name_rule(rng))
    elif kind == "toolset":
        profile.setdefault("tools", {})["toolset"] = rng.choice(["full", "read_only", "own"])
    elif kind == "enabled":
        if profile.setdefault("tools", {}).pop("enabled", None) is None:
            profile["tools"]["enabled"] = rng.sample(["a", "read", "a__b", "b__a", "*"], 2)
    elif kind == "categories":
        edit_list(rng, profile.setdefault("skills", {}).setdefault("categories", []), glob(rng))
    else:
        profile["permission_mode"] = rng.choice(MODES)


def edit_calls(rng, profile):
    if rng.random() < 0.12:
        profile["permission_mode"] = rng.choice(MODES)
    else:
        edit_list(rng, profile.setdefault("rules", []), call_rule(rng))


def edit_values(rng, profile):
    when = {"args": {"n": rng.choice(VALUE_TESTS)}} if rng.random() < 0.85 else {}
    rule = {"pattern": "tools:other", "when": when, "action": rng.choice(ACTIONS)}
    edit_list(rng, profile.setdefault("rules", []), rule)


def edit_delegation(rng, profile):
    block, lists = rng.choice(
        [("agents", ["independent", "allowed", "disabled"]), ("mcp", ["allowed", "disabled"])]
    )
    names = {"agents": ["a", "b", "c", "d", "*"], "mcp": ["own", "own/x", "*/y", "shared", "*"]}[
        block
    ]
    edit_list(
        rng, profile.setdefault(block, {}).setdefault(rng.choice(lists), []), rng.choice(names)
    )


def edit_list(rng, entries, fresh):
    if entries and rng.random() < 0.4:
        removed = entries.pop(rng.randrange(len(entries)))
        if rng.random() < 0.6:
            return
        fresh = rng.choice([removed, fresh])
    entries.insert(rng.randint(0, len(entries)), fresh)


def edited(rng, policy, edit, times, root):
    """Edits that would not load are passed over."""
    for _ in range(times):
        draft = copy.deepcopy(policy)
        profiles = [*draft["agents"].values(), *draft.get("channels", {}).values()]
        edit(rng, rng.choice([draft["agents"]["a"], *profiles, draft["ceiling"]]))
        try:
            project(draft, root)
        except ConfigError:
            continue
        policy = draft
    return policy


def pair(rng, edit, root):
    start = {
        "toolsets": {"own": ["a*", "read", "b__?"]},
        "plugins": {"p": {"path": "plugin", "trust": "verified"}},
        "ceiling": {},
        "agents": {"b": {}, "a": {"extends": ["b"]}},
    }
    old = edited(rng, start, edit, rng.randint(1, 9), root)
    return old, edited(rng, old, edit, rng.randint(1, 2), root)


def project(policy, root):
    return Project(parse_config(json.dumps(policy, indent=1), root))


def diff(old, new):
    return compare_versions(Version(old), Version(new)).to_dict()


def named_calls():
    """(key, arguments, traits)"""
    short = words("abc", 2)
    for name in [*words("abc_", 3), "a__b", "read", "write", "TodoWrite"]:
        yield f"tools:{name}", {}, {}
    yield "tools:TodoWrite", {}, {"bookkeeping": True}
    for name in short:
        yield f"agents:{name}", {}, {}
    for server in ["a", "b", "c", "ab", "ba", "a_", "p:a"]:
        for name in [*"abc_", "", "ab", "ba", "a/b", "prompts/a", "resources/b"]:
            yield from ((f"mcp:{server}/{name}", {}, {"read_only": hint}) for hint in (False, True))
    for name in [*short, *map("/".join, product("abcp", ["a", "b", "c", "ab", "b/a"]))]:
        for facts in [None, ("a", ""), ("c", "b"), ("", "a"), ("", "c")]:
            yield f"skills:{name}", {}, {"skill": facts}


def calls_with_arguments(rng):
    pools = {"command": LINES, "path": PATHS, "url": URLS, "n": VALUES}
    pools |= {"N": VALUES[:5], "PATH": PATHS[:4], "Command": LINES[:2], "cwd": ["src", "door"]}
    calls = [None, {}, *({name: value} for name, pool in pools.items() for value in pool)]
    for _ in range(40):
        names = rng.sample(list(pools), rng.randint(2, 4))
        calls.append({name: rng.choice(pools[name]) for name in names})
    return [(f"tools:{tool}", call, {}) for tool in ("bash", "write", "other") for call in calls]


def calls_with_values(_):
    calls = [None, {}, *({name: value} for name in "nN" for value in VALUES)]
    calls += [{"n": value, "N": twin} for value in (None, 1, ["1"]) for twin in (None, 13)]
    return [("tools:other", call, {}) for call in calls]


def looser(old, new, calls):
    """The calls that the real decision treats more loosely under the new policy."""
    return [
        (key, arguments, traits)
        for key, arguments, traits in calls
        if STRICTNESS[new.decide(key, arguments, **traits).verdict]
        < STRICTNESS[old.decide(key, arguments, **traits).verdict]
    ]


def all_witnesses(report):
    return report["witnesses"] + report["witnesses_with_traits"]


def assert_witnesses_replay(report, old, new):
    assert not any(witness["traits"] for witness in report["witnesses"])
    for witness in all_witnesses(report):
        caller = witness["agent"], witness["channel"], witness["via"]
        verdicts = [
            each.policy(*caller).decide(witness["key"], witness["arguments"], **witness["traits"])
            for each in (old, new)
        ]
        assert [each.verdict for each in verdicts] == [witness["old"], witness["new"]]
        assert STRICTNESS[witness["new"]] < STRICTNESS[witness["old"]]
