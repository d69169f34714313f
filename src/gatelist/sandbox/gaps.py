"""What a box cannot hold. Nothing is dropped in silence."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from itertools import islice

import gatelist
from gatelist.policy.paths import within
from gatelist.policy.patterns import is_literal
from gatelist.sandbox.laying import MAX_LINKS_SOUGHT, Laying
from gatelist.sandbox.layout import Access, Layout
from gatelist.sandbox.programs import trusted_program

_SHOWN = 6


def policy_gaps(laying: Laying, layout: Layout) -> Iterator[str]:
    """What follows from the policy's own rules and from the project's files."""
    box = laying.box
    written = [
        pattern
        for rule in box.path_rules()
        if rule.restricts and rule.paths
        for pattern in rule.paths.written
        if not pattern.startswith("!")
    ]
    if beyond := [each for each in written if each in laying.search.beyond]:
        yield (
            "Name patterns are held only in the project and its worktrees, not elsewhere: "
            f"{_some(beyond)}."
        )
    if later := [each for each in written if not _is_whole_folder(each, laying, layout)]:
        yield (
            "A file that is made later, while a command runs, is closed only from the next "
            f"command on: {_some(later)}."
        )
    for rule in box.rules_not_held():
        yield (
            f"The rule on {rule} ({rule.source}) holds for some calls only, so the box leaves it "
            "to the gate."
        )
    if laying.has_unsought_links:
        yield (
            f"Hard links are closed only for the first {MAX_LINKS_SOUGHT:,} closed files. A later "
            "one can be reached by another name, if it has one."
        )
    if in_history := _in_history(layout):
        yield (
            "git's history or index holds hidden files, and 'git show' prints them: "
            f"{_some(in_history)}."
        )


def installation_gap(layout: Layout) -> str | None:
    changeable = _installation_in_reach(layout)
    return changeable and (
        f"The box can still change gatelist's installation, through {changeable}. Install "
        "gatelist outside the project: uv tool install --link-mode copy, or pipx install."
    )


def constant_gaps() -> Iterator[str]:
    yield "A gatelist.yaml, a client's settings or a git repository can be made in a subfolder."
    yield (
        "What programs write in the project and the package caches may be run later, outside the "
        "box."
    )


def _installation_in_reach(layout: Layout) -> str | None:
    """A folder from which gatelist loads code, and which the box may write to."""
    package = os.path.dirname(os.path.realpath(gatelist.__file__))
    loaded = [sysconfig.get_path("purelib"), sys.prefix, sys.base_prefix, os.path.dirname(package)]
    for folder in map(os.path.realpath, loaded):
        if layout.region_of(folder)[1].access is Access.WRITE:
            return folder
    cache = os.environ.get("UV_CACHE_DIR") or os.path.expanduser("~/.cache/uv")
    is_linked = os.stat(gatelist.__file__).st_nlink > 1 and os.path.isdir(cache)
    if is_linked and layout.region_of(os.path.realpath(cache))[1].access is Access.WRITE:
        return f"its hard links in {cache}"
    return None


def _is_whole_folder(pattern: str, laying: Laying, layout: Layout) -> bool:
    """A closed folder that exists also closes what is made in it."""
    name = pattern.removesuffix("/**").rstrip("/")
    anchored = "/" in pattern.rstrip("/")
    return anchored and is_literal(name) and laying.anchor_of(name) in layout.regions


def _in_history(layout: Layout) -> list[str]:
    git = trusted_program("git", layout.writable)
    if (
        not git
        or not layout.git_top
        or layout.region_of(layout.git_folder)[1].access is Access.NONE
    ):
        return []
    hidden = [path for path, region in layout.regions.items() if region.access is Access.NONE]
    inside = [each or "." for path in hidden if (each := within(path, layout.git_top)) is not None]
    if not inside:
        return []
    start = [git, "-C", layout.git_top, "-c", "core.fsmonitor=", "--literal-pathspecs"]
    found: list[str] = []
    for asked in (
        ["ls-files"],
        ["log", "--all", "--no-show-signature", "--format=", "--name-only"],
    ):
        listed = subprocess.run([*start, *asked, "-z", "--", *inside], capture_output=True).stdout
        found += filter(None, os.fsdecode(listed).split("\0"))
    paths = (os.path.join(layout.git_top, each) for each in found)
    return [
        within(p, layout.root) or p for p in paths if layout.region_of(p)[1].access is Access.NONE
    ]


def _some(names: list[str]) -> str:
    unique = dict.fromkeys(names)
    more = f", and {len(unique) - _SHOWN} more" if len(unique) > _SHOWN else ""
    return ", ".join(islice(unique, _SHOWN)) + more
