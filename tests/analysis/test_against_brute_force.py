"""The engine against the real decision, asked about every short name."""

import os
from collections import Counter
from fnmatch import fnmatchcase
from itertools import permutations, product
from random import Random

import pytest

from gatelist.analysis.lint import lint
from gatelist.analysis.proof.names import CATEGORY, DECLARED_NAME
from gatelist.analysis.proof.solver import Solution
from gatelist.analysis.proof.verdicts import Model
from gatelist.analysis.proof.words import Budget, Glob, Words
from gatelist.policy.surroundings import SkillFacts
from tests.analysis import made_up

# For a longer run: PROOF_ROUNDS=5000 pytest tests/analysis/test_against_brute_force.py
ROUNDS = int(os.environ.get("PROOF_ROUNDS", "50"))


@pytest.fixture
def root(write, tmp_path):
    write(".env")
    write("plugin/README")
    write("src/a.py")
    (tmp_path / "door").symlink_to("src")
    return tmp_path


def test_a_text_is_found_in_the_globs_exactly_where_one_exists():
    texts = ["", *made_up.words("abc/", 4)]
    pieces = [*made_up.PIECES, "/", "[", "]", "[]a]", "[b-a]", "[!/]"]
    for seed in range(3 * ROUNDS):
        rng = Random(seed)
        patterns = ["".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(5)]
        wanted = rng.randint(1, 2)

        def fits(text, patterns=patterns, wanted=wanted):
            return all(fnmatchcase(text, each) == (n < wanted) for n, each in enumerate(patterns))

        mask = (1 << wanted) - 1
        words = Words(dict(enumerate(map(Glob, patterns))))
        found = words.find(mask, 0b11111 ^ mask, Budget(10**6))
        assert fits(found[0]) if found else not any(map(fits, texts)), patterns


def verdict_by_formulas(model, policy, key, traits):
    namespace, _, name = key.partition(":")
    (names,) = (each for each in model.namespaces if each.namespace == namespace)
    limits, formulas = model.limits_of(policy, names), model.formulas
    declared, category = traits.get("skill") or ("", "")
    texts = {names.text: name, DECLARED_NAME: declared}
    texts[CATEGORY] = category or SkillFacts.from_name(name).category
    flags = {"read_only": model.mcp.read_only, "bookkeeping": model.tools.bookkeeping}
    true = sum(formulas.clauses[flag].atoms for trait, flag in flags.items() if traits.get(trait))
    true += sum(
        formulas.words(text).matched_by(word)
        for text, word in texts.items()
        if word and text in formulas.texts
    )
    solution = Solution(true, {})
    if any(model.solver.holds(each.denies, solution) for each in limits):
        return "deny"
    return (
        "ask" if any(model.solver.holds(each.holds_back, solution) for each in limits) else "allow"
    )


def test_on_names_the_formulas_give_the_verdict_of_decide(root):
    calls = list(made_up.named_calls())
    for seed in range(ROUNDS):
        _, written = made_up.pair(Random(-seed), made_up.edit_names, root)
        model, policy = Model(), made_up.project(written, root).policy("a")
        for key, arguments, traits in calls:
            expected = policy.decide(key, arguments, **traits).verdict
            assert verdict_by_formulas(model, policy, key, traits) == expected, (
                written,
                key,
                traits,
            )


def test_on_names_no_widening_is_missed_and_no_witness_is_false(root):
    calls = list(made_up.named_calls())
    results = Counter()
    for seed in range(ROUNDS):
        policies = made_up.pair(Random(seed), made_up.edit_names, root)
        old, new = (made_up.project(each, root) for each in policies)
        report, back = made_up.diff(old, new), made_up.diff(new, old)
        made_up.assert_witnesses_replay(report, old, new)
        witnesses = [each for each in made_up.all_witnesses(report) if each["agent"] == "a"]
        shown = {each["key"].partition(":")[0] for each in witnesses}
        found = made_up.looser(old.policy("a"), new.policy("a"), calls)
        assert {key.partition(":")[0] for key, _, _ in found} <= shown, policies
        assert not report["unknown"], policies
        if report["result"] != "wider":
            assert back["result"] == {"same": "same", "narrower": "wider"}[report["result"]], (
                policies
            )
        results[report["result"]] += 1
    assert min(results[each] for each in ("same", "narrower", "wider")) > ROUNDS / 10


@pytest.mark.parametrize(
    ("edit", "calls_of"),
    [
        (made_up.edit_calls, made_up.calls_with_arguments),
        (made_up.edit_values, made_up.calls_with_values),
    ],
    ids=["calls", "values"],
)
def test_on_conditions_a_widening_is_never_called_narrower(root, edit, calls_of):
    results = Counter()
    for seed in range(ROUNDS):
        rng = Random(seed)
        policies = made_up.pair(rng, edit, root)
        old, new = (made_up.project(each, root) for each in policies)
        report = made_up.diff(old, new)
        made_up.assert_witnesses_replay(report, old, new)
        result = next(each["result"] for each in report["agents"] if each["agent"] == "a")
        results[result] += 1
        if result in ("same", "narrower"):
            calls = calls_of(rng)
            assert not made_up.looser(old.policy("a"), new.policy("a"), calls), policies
            if result == "same":
                assert not made_up.looser(new.policy("a"), old.policy("a"), calls), policies
    assert min(results[each] for each in ("same", "narrower", "wider")) > ROUNDS / 10
    assert results["unknown"] < ROUNDS / 8


def test_no_chain_of_delegates_on_any_channel_widens_unseen(root):
    private = {"mcp": {"servers": {"own": {"command": "run"}}}}
    start = {
        "ceiling": {},
        "channels": {"chat": {}},
        "agents": {"a": {"extends": ["b"]}, "b": {}, "c": {}, "d": private},
    }
    keys = [f"mcp:{server}/{name}" for server in ("own", "shared") for name in "xyz"]
    calls = [(key, {}, {}) for key in keys]
    chains = [chain for length in (1, 2, 3) for chain in permutations("abcd", length)]
    results = Counter()
    for seed in range(ROUNDS):
        rng = Random(seed)
        first = made_up.edited(rng, start, made_up.edit_delegation, 6, root)
        policies = first, made_up.edited(rng, first, made_up.edit_delegation, 1, root)
        old, new = (made_up.project(each, root) for each in policies)
        report = made_up.diff(old, new)
        made_up.assert_witnesses_replay(report, old, new)
        results[report["result"]] += 1
        if report["result"] in ("same", "narrower"):
            for (*via, agent), channel in product(chains, (None, "chat")):
                pair = (each.policy(agent, channel, via) for each in (old, new))
                assert not made_up.looser(*pair, calls), (policies, via, agent)
    assert min(results[each] for each in ("same", "narrower", "wider")) > ROUNDS / 10


def test_taking_out_a_rule_that_never_fires_changes_no_verdict(root):
    calls, removed = list(made_up.named_calls()), 0
    for seed in range(ROUNDS):
        rng = Random(seed)
        policy, _ = made_up.pair(rng, made_up.edit_names, root)
        rules = policy["agents"]["a"]["rules"] = [made_up.name_rule(rng) for _ in range(4)]
        before = made_up.project(policy, root)
        sources = [rule.source for rule in before.policy("a").layers[-1].rules]
        dead = {each.source for each in lint(before) if "never fires" in each.message}
        rules[:] = [rule for rule, source in zip(rules, sources, strict=True) if source not in dead]
        if len(rules) < len(sources):
            removed += 1
            old, new = before.policy("a"), made_up.project(policy, root).policy("a")
            assert not made_up.looser(old, new, calls) + made_up.looser(new, old, calls), policy
    assert removed > ROUNDS / 10
