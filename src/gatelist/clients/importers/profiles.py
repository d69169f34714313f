"""A profile while it is being put together."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from gatelist.clients.importers.globs import may_overlap
from gatelist.clients.names import DELEGATE, SKILL
from gatelist.policy.patterns import is_literal

BLOCKS = ("tools", "skills", "mcp", "agents")
EDITING = ("edit", "write")


class DraftRule(NamedTuple):
    pattern: str
    action: str
    when: Mapping[str, Any] = {}
    reason: str = ""

    def to_dict(self) -> dict[str, Any]:
        when = {name: _lone(value) for name, value in self.when.items()}
        rule = {"pattern": self.pattern, "when": when, "action": self.action, "reason": self.reason}
        return {name: value for name, value in rule.items() if value}


class DraftProfile:
    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.blocks: dict[str, dict[str, Any]] = {block: {} for block in BLOCKS}
        self.rules: list[DraftRule] = []
        self.hooks: dict[str, list[dict[str, Any]]] = {}
        self.servers: dict[str, dict[str, Any]] = {}
        self.prompt = ""
        self._only: dict[str, list[str]] = {}

    def add(self, block: str, name: str, patterns: Iterable[str]) -> None:
        listed = [*self.blocks[block].get(name, ()), *patterns]
        if listed:
            self.blocks[block][name] = list(dict.fromkeys(listed))

    def disable(self, block: str, *patterns: str) -> None:
        self.add(block, "disabled", patterns)

    def limit(self, block: str, patterns: Sequence[str]) -> None:
        """Allow these and no others. Unlike `allowed: []`, none means none."""
        if earlier := self.blocks[block].pop("allowed", None):
            patterns = _common(earlier, patterns)
        if "*" in patterns and block != "mcp":
            return
        if patterns:
            self.add(block, "allowed", patterns)
        elif block == "tools":
            # `disabled: ["*"]` would take the MCP tools too.
            self.restrict(DraftRule("tools:*", "deny"))
        else:
            self.disable(block, "*")

    def limit_tools(self, names: Sequence[str]) -> None:
        """Allow these tools and no others. Elsewhere, skills and delegation count as tools."""
        self.limit("tools", [name for name in names if name not in (SKILL, DELEGATE)])
        for marker, block in ((SKILL, "skills"), (DELEGATE, "agents")):
            if marker not in names:
                self.limit(block, [])

    def limit_server(self, server: str, items: Sequence[str]) -> None:
        """Allow only these items of one server."""
        self._only[server] = _common(self._only.get(server, ["*"]), items)

    def restrict(self, rule: DraftRule) -> None:
        """Add a deny or an ask that has no exceptions, so that it loosens no other rule."""
        start = 0
        if rule.action == "ask":
            # It goes after the denies, and the allows that stand before those have to ask too.
            meets = [may_overlap(other.pattern, rule.pattern) for other in self.rules]
            denies = (
                n
                for n, other in enumerate(self.rules, 1)
                if other.action == "deny" and meets[n - 1]
            )
            start = max(denies, default=0)
            for index, other in enumerate(self.rules[:start]):
                if other.action == "allow" and meets[index]:
                    self.rules[index] = other._replace(action="ask")
        looser = ("allow", "ask") if rule.action == "deny" else ("allow",)
        places = (n for n in range(start, len(self.rules)) if self.rules[n].action in looser)
        self.rules.insert(next(places, len(self.rules)), rule)

    def to_dict(self, shared_servers: Iterable[str]) -> dict[str, Any]:
        self._apply_server_limits([*shared_servers, *self.servers])
        rules = _merged(self._without_plain_denies())
        if self.servers:
            self.blocks["mcp"]["servers"] = self.servers
        profile = {
            **self.fields,
            **{name: _tidy(block) for name, block in self.blocks.items()},
            "rules": [rule.to_dict() for rule in rules],
            "hooks": self.hooks,
            "prompt": self.prompt,
        }
        return {name: value for name, value in profile.items() if value}

    def _apply_server_limits(self, servers: Sequence[str]) -> None:
        if not self._only:
            return
        kept: list[str] = []
        for pattern in self.blocks["mcp"].pop("allowed", ["*"]):
            head, slash, item = pattern.partition("/")
            named = [head] if is_literal(head) else [s for s in servers if fnmatchcase(s, head)]
            for server in named:
                if server in self._only:
                    items = _common([item if slash else "*"], self._only[server])
                    kept += [f"{server}/{each}" for each in items]
                else:
                    kept.append(f"{server}{slash}{item}")
        self.limit("mcp", kept)

    def _without_plain_denies(self) -> list[DraftRule]:
        """Move each deny that has no exception to a `disabled` list, where it reads better."""
        rules: list[DraftRule] = []
        for rule in filter(None, map(_visible, self.rules)):
            excepted = any(
                other.action != "deny" and may_overlap(other.pattern, rule.pattern)
                for other in rules
            )
            if excepted or not self._disable_for(rule):
                rules.append(rule)
        return rules

    def _disable_for(self, rule: DraftRule) -> bool:
        if rule.action != "deny" or rule.when or rule.reason:
            return False
        block, _, name = rule.pattern.partition(":")
        if rule.pattern == "*":
            for each in BLOCKS:
                self.disable(each, "*")
        elif block == "mcp" and re.fullmatch(r"\*|[\w.*-]+/.+", name):
            self.disable(block, name.removesuffix("/*") if name.count("/") == 1 else name)
        elif block in ("skills", "agents") or (block == "tools" and is_literal(name)):
            self.disable(block, name)
        else:
            return False
        return True


def key_pattern(ours: str) -> str:
    """The keys that a tool stands for, given our name for it."""
    return {SKILL: "skills:*", DELEGATE: "agents:*"}.get(ours, f"tools:{ours}")


def _common(one: Sequence[str], other: Sequence[str]) -> list[str]:
    """Patterns that match nothing outside either list."""

    def within(pattern: str, wider: Sequence[str]) -> bool:
        covered = is_literal(pattern) and any(fnmatchcase(pattern, each) for each in wider)
        return covered or pattern in wider or "*" in wider

    kept = [each for each in one if within(each, other)]
    return list(dict.fromkeys(kept + [each for each in other if within(each, one)]))


def _visible(rule: DraftRule) -> DraftRule | None:
    """A policy refuses stray spaces and invisible characters. Only a restriction is mended."""

    def mend(glob: str) -> str:
        if glob == glob.strip() and glob.isprintable():
            return glob
        trimmed = re.sub(r"\\+$", "", glob.strip())
        return "".join(each if each.isprintable() else "?" for each in trimmed) or "?"

    when = {
        name: globs if name == "args" else [mend(glob) for glob in globs]
        for name, globs in rule.when.items()
    }
    mended = rule._replace(pattern=mend(rule.pattern), when=when)
    return mended if rule.action != "allow" or mended == rule else None


def _merged(rules: Iterable[DraftRule]) -> list[DraftRule]:
    """Join neighbours that differ only in the globs of their one condition."""
    merged: list[DraftRule] = []
    for rule in rules:
        last = merged[-1] if merged else None
        names = list(rule.when)
        if (
            last is not None
            and last._replace(when={}) == rule._replace(when={})
            and names in (["command"], ["path"], ["host"])
            and names == list(last.when)
            # An exclusion would also cut into the neighbour's paths, which only an allow can bear.
            and (rule.action == "allow" or not any(g[:1] == "!" for g in rule.when[names[0]]))
        ):
            globs = dict.fromkeys([*last.when[names[0]], *rule.when[names[0]]])
            merged[-1] = last._replace(when={names[0]: list(globs)})
        elif rule not in merged:
            merged.append(rule)
    return merged


def _tidy(block: Mapping[str, Any]) -> dict[str, Any]:
    if "*" in block.get("disabled", ()):
        return {**{name: block[name] for name in block if name != "allowed"}, "disabled": ["*"]}
    return dict(block)


def _lone(value: Any) -> Any:
    # A lone pattern with a comma would be taken for a list that lacks its brackets.
    is_lone = isinstance(value, list) and len(value) == 1 and "," not in value[0]
    return value[0] if is_lone else value
