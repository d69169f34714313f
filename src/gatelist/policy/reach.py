"""Finds names that a server might offer, to ask the decision about before it is started."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gatelist.policy.automaton import Automaton
from gatelist.policy.lists import FULL_TOOLSET
from gatelist.policy.patterns import escape, literal_prefix, match_any, tokens
from gatelist.policy.profile import Profile


class _Limit(NamedTuple):
    """Globs on `prefix + name`, one of which must match, or none, or that rules tell apart."""

    prefix: str
    globs: Sequence[str]
    must_match: bool | None


def telling_names(layers: Sequence[Profile], server: str, start: str) -> Iterator[str]:
    """One item name, beginning with `start`, for each way that the patterns can treat a name.

    `start` is "prompts/", "resources/", or "" for tools. Names that a list is sure to refuse are
    left out, which is what makes the search end soon for a server that is closed.
    """
    limits = [limit for layer in layers for limit in _limits(layer, server, start)]
    automaton = Automaton([glob for limit in limits for glob in limit.globs])
    bits = iter(zip(automaton.spans, automaton.ends, strict=True))
    state = refused = 0
    needed: list[int] = []
    for limit in limits:
        mine = [next(bits) for _ in limit.globs]
        span = sum(span for span, _ in mine)
        state |= automaton.run(limit.prefix + start) & span
        if limit.must_match:
            needed.append(span)
        elif limit.must_match is False:
            refused |= sum(end >> 1 for _, end in mine) & span & automaton.stars

    alphabet = [*automaton.alphabet(), *"/promptsresources"]
    pending, seen = deque([(state, start)]), set()
    while pending:
        state, name = pending.popleft()
        if state & refused or not all(state & span for span in needed):
            continue
        yield name
        for character in alphabet:
            after, longer = automaton.step(state, character), name + character
            if (mark := (after, _kind_mark(longer))) not in seen:
                seen.add(mark)
                pending.append((after, longer))


def likely_names(layers: Sequence[Profile], server: str) -> Iterator[str]:
    """Names that usually settle the question with no search."""
    yield from ("tool", "", "prompts/prompt", "resources/resource")
    for layer in layers:
        for limit in _limits(layer, server, ""):
            for glob in limit.globs if limit.must_match is not False else ():
                example = "".join("x" if token in "*?" else token for token in tokens(glob))
                if example.startswith(limit.prefix):
                    yield example.removeprefix(limit.prefix)


def _kind_mark(name: str) -> str:
    """What of a name bears on whether it is a tool's or a prompt's or resource's."""
    for start in ("prompts/", "resources/"):
        if start.startswith(name) or name.startswith(start):
            return name[: len(start)]
    return "tool"


def _limits(layer: Profile, server: str, start: str) -> Iterator[_Limit]:
    mcp, tools = layer.blocks.mcp, layer.blocks.tools

    def limit(prefix: str, globs: Sequence[str], must_match: bool | None) -> _Limit:
        starts = [literal_prefix(glob) for glob in globs]
        relevant = [
            glob
            for glob, literal in zip(globs, starts, strict=True)
            if literal.startswith(prefix) or prefix.startswith(literal)
        ]
        return _Limit(prefix, relevant, must_match)

    def on_items(globs: Sequence[str]) -> list[str]:
        return [
            glob if "/" in glob else "*" for glob in globs if "/" in glob or match_any(server, glob)
        ]

    yield limit(f"{server}/", on_items(mcp.disabled.written), False)
    if mcp.allowed.written:
        yield limit(f"{server}/", on_items(mcp.allowed.written), True)
    for index, rule in enumerate(layer.rules):
        only_denies = all(each.action == "deny" for each in layer.rules[: index + 1])
        closes = only_denies and not rule.conditional
        yield limit(f"mcp:{server}/", [rule.pattern], False if closes else None)
    if start:
        if tools.closes_content and not mcp.allowed.written:
            yield _Limit("", [], True)
    elif tools.enabled is not None:
        yield limit(f"{server}__", [escape(name) for name in tools.enabled], True)
    else:
        yield limit(f"{server}__", tools.lists.disabled.written, False)
        if not mcp.allowed.written and tools.lists.allowed.written:
            yield limit(f"{server}__", tools.lists.allowed.written, True)
        if not mcp.allowed.written and tools.toolset_name != FULL_TOOLSET:
            yield limit(f"{server}__", tools.toolset.written, True)
