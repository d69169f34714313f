"""The formulas for path patterns against the real matcher, on every short path."""

import posixpath
from random import Random

import pytest

from gatelist.analysis.proof.paths import KnownLinks
from gatelist.analysis.proof.verdicts import Model
from gatelist.inventory.disk import Disk
from gatelist.policy.paths import PathPatterns, folded, within
from gatelist.policy.rules import Rule
from tests.analysis.test_against_brute_force import ROUNDS

STARTS = ["", "", "", "/", "./", "../", "~/", "//", "**/"]
PARTS = ["a", "a", "b", "A", "door", "*", "**", "a*", "*b", "?", "[ab]", "..", "[!a]", "a b"]
NAMES = ["a", "a", "b", "A", "ab", "door", "c", "a b"]


def pattern(rng):
    parts = "/".join(rng.choices(PARTS, k=rng.randint(1, 3)))
    return rng.choice(["", "", "", "!"]) + rng.choice(STARTS) + parts + rng.choice(["", "", "/"])


def known_of(model, path, root, files):
    """The atoms that are true of the path, and those that are false. The rest are left open."""
    formulas, true = model.formulas, 0
    inside = within(path, root) is not None
    flags = {
        "a path": True,
        "in the project": inside,
        "a folder": files.is_dir(path),
        "the disk ignores case": files.ignores_case,
    }
    known = sum(formulas.texts.values())
    for name, holds in flags.items():
        atom = formulas.clauses[formulas.flag(name)].atoms
        known, true = known | atom, true | atom * holds
    for text in (each for each in formulas.texts if "path" in each.role):
        start = posixpath.join(root, text.name.replace("~", files.home))
        start = "/" if text.name == "." and not inside else posixpath.normpath(start)
        if (rest := within(path, start.replace("//", "/"))) is not None:
            word = f"/{rest}/" if rest else "/"
            true |= formulas.words(text).matched_by(folded(word) if "folded" in text.role else word)
    return true, known & ~true


@pytest.mark.parametrize("ignores_case", [False, True])
def test_the_formulas_never_contradict_the_matcher(tmp_path, monkeypatch, ignores_case):
    root = tmp_path / "project"
    (root / "a/b").mkdir(parents=True)
    (root / "door").symlink_to("a/b")
    (root / "a/door").symlink_to("../../c")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(Disk, "ignores_case", ignores_case)
    files, matched = Disk(), 0
    for seed in range(2 * ROUNDS):
        rng, model = Random(seed), Model()
        written = [pattern(rng) for _ in range(rng.randint(1, 3))]
        action = rng.choice(["allow", "deny"])
        rule = Rule({"pattern": "*", "when": {"path": written}, "action": action}, "")
        holds = model.conditions.of(rule, KnownLinks(str(root), files)).whole.holds
        matcher = PathPatterns(written, restricts=rule.restricts)
        for _ in range(30):
            start = rng.choice([root, root, root, tmp_path, files.home, "/"])
            path = posixpath.join(start, *rng.choices(NAMES, k=rng.randint(0, 4)))
            left = model.solver.given(holds, *known_of(model, path, str(root), files))
            expected = matcher.match(path, str(root), files)
            assert model.solver.solve(left if expected else -left), (written, action, path)
            matched += expected
    assert matched > 3 * ROUNDS
