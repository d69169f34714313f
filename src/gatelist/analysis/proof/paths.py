"""Path patterns as formulas. It restates `policy.paths`.

A path is read as the text `/one/two/` from each folder that a pattern starts at. Nothing relates
those folders to each other, so a proof holds wherever the project and the home folder are.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product, takewhile
from typing import NamedTuple

from gatelist.analysis.proof.formulas import FALSE, TRUE, Formula, Formulas, Text
from gatelist.analysis.proof.words import Glob
from gatelist.policy.files import Files
from gatelist.policy.gitignore import compile_gitignore
from gatelist.policy.paths import folded, normalise, within
from gatelist.policy.patterns import escape, is_literal, tokens

_TYPED, _FOLDED = "path", "folded path"
# From the project's root for a path in the project, else from `/`.
_NEAREST = "."
_ANY_DEPTH = "**"
_MAX_ANY_DEPTHS = 3
# A part that gitignore and fnmatch read alike.
_SIMPLE_PART = re.compile(r"(?!\.\.?$| )(?:[^\\\[\]\s]| (?=.)|\[\w[\w-]*\])+")
_NO_PATH = [Glob(each) for each in ("*//*", "*/./*", "*/../*")]


@dataclass(frozen=True)
class KnownLinks:
    """The symbolic links that a proof takes to be the only ones."""

    root: str
    files: Files


class _Anchored(NamedTuple):
    """A pattern as the folder that it starts at, the plain names after that, and the rest."""

    base: str
    names: tuple[str, ...]
    rest: tuple[str, ...]
    floats: bool = False


class Paths:
    def __init__(self, formulas: Formulas, odd_flag: Callable[..., Formula]) -> None:
        self._formulas, self._odd_flag = formulas, odd_flag
        self._given = formulas.flag("a path")
        self._ignores_case = odd_flag("the disk ignores case")

    def match(self, patterns: Sequence[str], restricts: bool, links: KnownLinks | None) -> Formula:
        formulas, holds = self._formulas, FALSE
        for excludes, run in groupby(patterns, lambda pattern: pattern.startswith("!")):
            plain = [pattern.removeprefix("!") for pattern in run]
            if any(pattern in ("*", _ANY_DEPTH) for pattern in plain):
                covers = self._given
            elif restricts != excludes:
                covers = self._generously(plain, links)
            else:
                covers = formulas.any_of(*map(self._exactly, plain))
            holds = formulas.all_of(holds, -covers) if excludes else formulas.any_of(holds, covers)
        return holds

    def _exactly(self, pattern: str) -> Formula:
        formulas, anchored = self._formulas, [_anchored(pattern, generous=False)]
        covers = self._covers(_TYPED, anchored, generous=False)
        # Once case is folded, `[!a]` no longer matches `A`, nor `?` a letter that becomes two.
        if "[" in pattern or "?" in pattern:
            return covers
        also_folded = self._covers(_FOLDED, anchored, generous=False)
        return formulas.all_of(covers, formulas.any_of(-self._ignores_case, also_folded))

    def _generously(self, patterns: Sequence[str], links: KnownLinks | None) -> Formula:
        """A restricting pattern also covers where it links to, and other cases of its letters."""
        formulas = self._formulas
        anchored = [_anchored(pattern, generous=True) for pattern in patterns]
        if links:
            anchored += [target for pattern in patterns for target in _linked(pattern, links)]
        unknown = [] if links else [self._odd_flag("linked", pattern) for pattern in patterns]
        return formulas.any_of(
            formulas.choose(
                self._ignores_case,
                self._covers(_FOLDED, anchored, generous=True),
                self._covers(_TYPED, anchored, generous=True),
            ),
            formulas.all_of(self._given, formulas.any_of(*unknown)),
        )

    def _covers(self, role: str, patterns: Iterable[_Anchored], *, generous: bool) -> Formula:
        """Grouped by where they start, the patterns of a long list merge into one mask."""
        formulas = self._formulas
        groups: dict[Formula, list[Formula]] = {}
        for pattern in map(_in_folded_case, patterns) if role == _FOLDED else patterns:
            text = Text(role, pattern.base)
            inside = pattern.base == _NEAREST and not pattern.floats
            context = formulas.all_of(
                self._given,
                formulas.flag("in the project") if inside else TRUE,
                formulas.matches(text, [Glob("/*/"), Glob("/")]),
                -formulas.matches(text, _NO_PATH),
            )
            groups.setdefault(context, []).append(self._matches(text, pattern, generous))
        return formulas.any_of(
            *(formulas.all_of(context, formulas.any_of(*each)) for context, each in groups.items())
        )

    def _matches(self, text: Text, pattern: _Anchored, generous: bool) -> Formula:
        formulas, names, rest = self._formulas, list(map(escape, pattern.names)), pattern.rest
        if rest in ((), (_ANY_DEPTH,)):
            return formulas.matches(text, _globs(names))
        only_folders = rest[-1] in ("", _ANY_DEPTH)
        parts = rest[:-1] if only_folders else rest
        if not _is_simple(parts):
            opaque = formulas.flag(text, pattern, generous and only_folders)
            return formulas.all_of(formulas.matches(text, _globs(names)), opaque)
        matches = formulas.matches(text, _globs((*names, *parts)))
        if generous or not only_folders:
            return matches
        beneath = formulas.matches(text, _globs((*names, *parts, "*")))
        return formulas.any_of(beneath, formulas.all_of(matches, formulas.flag("a folder")))


def paths_in(texts: Iterable[tuple[Text, str]]) -> Iterator[str]:
    """The paths that a solution's texts stand for, as a call would give them."""
    for text, word in texts:
        if text.role == _TYPED:
            yield posixpath.normpath(posixpath.join(text.name, word.strip("/")))


def is_broken(pattern: str) -> bool:
    if not re.search(r"[\\\[\s]", pattern):
        return False
    try:
        compile_gitignore(pattern)
    except (ValueError, re.error):
        return True
    return False


def _is_plain(part: str) -> bool:
    return is_literal(part) and "\\" not in part and part == part.rstrip()


def _is_simple(parts: Sequence[str]) -> bool:
    glob = "/".join(parts)
    return (
        all(map(_SIMPLE_PART.fullmatch, parts))
        and parts[-1] != _ANY_DEPTH
        and parts.count(_ANY_DEPTH) <= _MAX_ANY_DEPTHS
        and not is_broken(glob)
    )


def _floats(pattern: str) -> bool:
    name = pattern.rstrip("/")
    return "/" not in name and name not in ("", ".", "..", "~")


def _split(pattern: str) -> tuple[str, list[str], tuple[str, ...]]:
    """Where a pattern that is anchored starts, its plain parts, and the rest."""
    base = "/" if pattern.startswith("//") else "~" if f"{pattern}/"[:2] == "~/" else _NEAREST
    parts = pattern.removeprefix("~" if base == "~" else "").lstrip("/").split("/")
    plain = list(takewhile(_is_plain, parts))
    return base, plain, tuple(parts[len(plain) :])


def _anchored(pattern: str, *, generous: bool) -> _Anchored:
    if _floats(pattern):
        return _Anchored(_NEAREST, (), (_ANY_DEPTH, *pattern.split("/")), floats=True)
    base, plain, rest = _split(pattern)
    return _from(base, plain, rest)._replace(floats=generous and pattern.startswith("**/"))


def _from(base: str, plain: Sequence[str], rest: tuple[str, ...]) -> _Anchored:
    names = [part for part in posixpath.normpath("/".join([".", *plain])).split("/") if part != "."]
    above = names.count("..")
    return _Anchored("/".join([base, *names[:above]]), tuple(names[above:]), rest)


def _linked(pattern: str, links: KnownLinks) -> Iterator[_Anchored]:
    """The pattern from where its plain parts lead, if a link is among them."""
    if _floats(pattern) and not _is_plain(pattern):
        return
    base, plain, rest = _split(pattern)
    root, files = links.root, links.files
    typed = posixpath.join({"/": "/", "~": files.home}.get(base, root), *plain)
    target = normalise(files.resolve(typed))
    if target == normalise(typed):
        return
    if within(target, root) is None and posixpath.commonpath([target, root]) == "/":
        yield _from("/", target.split("/"), rest)
    else:
        yield _from(_NEAREST, posixpath.relpath(target, root).split("/"), rest)


def _in_folded_case(pattern: _Anchored) -> _Anchored:
    names, rest = (tuple(map(folded, parts)) for parts in (pattern.names, pattern.rest))
    return pattern._replace(names=names, rest=rest)


def _globs(parts: Sequence[str]) -> Iterator[Glob]:
    """For the path that the parts name, and all that is in it. `**` is no folders, or some."""
    choices = [[(), (part,)] if part == _ANY_DEPTH else [(part,)] for part in parts]
    for chosen in product(*choices):
        written, crossing = "/", []
        for part in (each for choice in chosen for each in choice):
            crossing += [len(tokens(written))] * (part == _ANY_DEPTH)
            written += f"{part}/"
        yield Glob(f"{written}*", crossing=(*crossing, len(tokens(written))))
