"""Loosenings of what no verdict shows: the sandbox, the limits and redaction."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from gatelist.analysis.diff.changes import NotedChange
from gatelist.policy.confinement import block_of, granted, mode_of
from gatelist.policy.decision import STRICTNESS
from gatelist.policy.limits import PERIODS, Limit, limits_of
from gatelist.policy.paths import within
from gatelist.policy.patterns import is_literal
from gatelist.policy.policy import Policy
from gatelist.policy.profile import Profile
from gatelist.policy.sandbox_schema import SANDBOX_MODES

Layers = Sequence[Profile]


def loosened_controls(old: Policy, new: Policy) -> Iterator[NotedChange]:
    own = new.layers[-1]
    if any(map(block_of, old.layers)):
        source = next((e.locate("sandbox") for e in new.layers if block_of(e)), own.locate())
        yield from (NotedChange(each, source) for each in _sandbox(old.layers, new.layers))
    kept = [limit for layer in new.layers for limit in limits_of(layer)]
    for limit in (limit for layer in old.layers for limit in limits_of(layer)):
        if not any(_implies(each, limit) for each in kept):
            yield NotedChange(f"the limit of {limit} is loosened or gone", own.locate("limits"))
    yield from (NotedChange(each, own.locate("redact")) for each in _redaction(old, new))


def _sandbox(old: Layers, new: Layers) -> Iterator[str]:
    was, now = mode_of(old)[0], mode_of(new)[0]
    if SANDBOX_MODES.index(now) < SANDBOX_MODES.index(was):
        yield f"the sandbox loosens from {was} to {now}"
    # With no list, a box may write the project and the caches, which no list spells out.
    before, after = (
        [block_of(e)["write"] for e in side if "write" in block_of(e)] for side in (old, new)
    )
    for folders in before or ([["."]] if after else []):
        if not any(all(_is_inside(each, folders) for each in other) for other in after):
            yield f"the sandbox may write more than {', '.join(folders) or 'nothing'}"
    for key in ("hosts", "env"):
        yield from _lists(key, old, new)
    for what, entry, _ in sorted(_openings(new) - _openings(old)):
        yield f"the sandbox now {what} {entry}"


def _is_inside(folder: str, folders: Iterable[str]) -> bool:
    def placed(path: str) -> str:
        start = {"/": "/disk", "~": "/home/"}.get(path[:1], "/projects/this/")
        return posixpath.normpath(start + path.removesuffix("/**"))

    return any(within(placed(folder), placed(each)) is not None for each in folders)


def _lists(key: str, old: Layers, new: Layers) -> Iterator[str]:
    before, after = ([block_of(each).get(key, {}) for each in side] for side in (old, new))
    disabled = [glob for each in after for glob in each.get("disabled", ())]
    for lists in before:
        for glob in lists.get("disabled", ()):
            if not _is_covered(glob, disabled):
                yield f"sandbox.{key} no longer closes {glob}"
        if (allowed := lists.get("allowed")) and "*" not in disabled:
            others = filter(None, (each.get("allowed") for each in after))
            if not any(all(_is_covered(glob, allowed) for glob in other) for other in others):
                yield f"sandbox.{key} opens more than {', '.join(allowed)}"


def _is_covered(glob: str, by: Iterable[str]) -> bool:
    """Whether one of those globs surely matches all that this one does."""
    return any(
        each == glob
        # A star of `glob` is then matched only by a star.
        or (is_literal(each.replace("*", "")) and "[" not in glob and fnmatchcase(glob, each))
        or (is_literal(glob) and fnmatchcase(glob, each))
        for each in by
    )


def _openings(layers: Layers) -> set[tuple[str, str, str]]:
    found = set()
    for layer in layers:
        share = block_of(layer).get("share", {})
        for entry in (*share.get("read", ()), *share.get("write", ())):
            found.add(("shares", entry, layer.label))
            sharing = (
                e
                for e in layers
                if any(entry in each for each in block_of(e).get("share", {}).values())
            )
            # A socket is open only where every layer that requires a box shares it.
            found |= {("shares", entry, "")} if granted(layers, sharing) else set()
        found |= {("shares for writing", entry, layer.label) for entry in share.get("write", ())}
        for line in block_of(layer).get("outside", ()):
            if granted(layers, (e for e in layers if block_of(e).get("outside"))):
                found.add(("leaves outside", line, layer.label))
    return found


def _implies(new: Limit, old: Limit) -> bool:
    same_calls = new.rule.when in ({}, old.rule.when) and _is_covered(
        old.rule.pattern, [new.rule.pattern]
    )
    # A conversation may be shorter or longer than any other period.
    as_long = new.per == old.per or (
        "conversation" not in (new.per, old.per) and PERIODS[new.per] > PERIODS[old.per]
    )
    as_strict = STRICTNESS[new.rule.action] >= STRICTNESS[old.rule.action]
    return same_calls and as_long and as_strict and new.calls <= old.calls


def _redaction(old: Policy, new: Policy) -> Iterator[str]:
    before, after = ([each.data["redact"] for each in side.redacting] for side in (old, new))
    if any(each.get("known") for each in before) and not any(each.get("known") for each in after):
        yield "known token shapes are no longer redacted"
    files = {posixpath.normpath(name) for each in after for name in each.get("files", ())}
    names = [glob for each in after for glob in each.get("env", ())]
    for block in before:
        lost = [name for name in block.get("files", ()) if posixpath.normpath(name) not in files]
        lost += [glob for glob in block.get("env", ()) if not _is_covered(glob, names)]
        yield from (f"the values of {each} are no longer redacted" for each in lost)
