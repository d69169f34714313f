"""Whether the lists or an unconditional deny close a server, whose items are not known yet.

Where that is not certain the server is started, and its items are gated one by one.
"""

from collections.abc import Callable, Iterable, Sequence

from gatelist.policy.decision import Verdict
from gatelist.policy.patterns import is_literal, literal_prefix, match_any
from gatelist.policy.profile import Profile

_CONTENT = ("prompts/", "resources/")


def is_closed(layers: Sequence[Profile], server: str, passes: Callable[[str], bool]) -> bool:
    """`passes` is the decision on one item of the server, by the item's name."""
    prefix = f"{server}/"

    def lets_in(glob: str) -> bool:
        if not _may_match([glob], prefix):
            return False
        start = literal_prefix(glob)[len(prefix) :]
        if is_literal(glob):
            return passes(start)
        if any(_closes(layer, server, start) for layer in layers):
            return False
        if any(kind.startswith(start) or start.startswith(kind) for kind in _CONTENT):
            blocks = (layer.blocks for layer in layers)
            if all(each.mcp.allowed.written or not each.tools.closes_content for each in blocks):
                return True
        return not any(_closes_tools(layer, f"{server}__{start}") for layer in layers)

    allowed = [layer.blocks.mcp.allowed.written or ["*"] for layer in layers]
    return not all(any(map(lets_in, _on_items(globs, server))) for globs in allowed)


def _closes(layer: Profile, server: str, start: str) -> bool:
    """Whether the `mcp` lists or the rules refuse every item whose name has this start."""
    lists, name = layer.blocks.mcp, f"{server}/{start}"
    if _covers(_on_items(lists.disabled.written, server), name):
        return True
    if not _may_match(_on_items(lists.allowed.written or ["*"], server), name):
        return True
    for rule in layer.rules:
        if rule.action is not Verdict.DENY and _may_match([rule.pattern], f"mcp:{name}"):
            return False
        if not rule.conditional and _covers([rule.pattern], f"mcp:{name}"):
            return True
    return False


def _closes_tools(layer: Profile, start: str) -> bool:
    tools = layer.blocks.tools
    if tools.enabled is not None:
        return not any(name.startswith(start) for name in tools.enabled)
    lists = [tools.lists.allowed.written or ["*"], tools.toolset.written]
    is_left_out = not all(_may_match(globs, start) for globs in lists)
    return _covers(tools.lists.disabled.written, start) or (
        is_left_out and not layer.blocks.mcp.allowed.written
    )


def _on_items(globs: Iterable[str], server: str) -> list[str]:
    """In the `mcp` lists, a pattern with no slash stands for whole servers."""
    return [
        each if "/" in each else "*" for each in globs if "/" in each or match_any(server, each)
    ]


def _covers(globs: Iterable[str], start: str) -> bool:
    return any(glob.endswith("*") and match_any(start, glob) for glob in globs)


def _may_match(globs: Iterable[str], start: str) -> bool:
    literals = ((literal_prefix(glob), is_literal(glob)) for glob in globs)
    return any(
        literal.startswith(start) or (start.startswith(literal) and not is_whole)
        for literal, is_whole in literals
    )
