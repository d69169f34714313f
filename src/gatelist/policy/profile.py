"""One profile, compiled, and its verdict on a call: the lists, then the rules, then the mode."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from gatelist.policy.arguments import Unreadable
from gatelist.policy.blocks import Blocks, Toolsets
from gatelist.policy.call import WRITE, Call, Subject
from gatelist.policy.decision import STRICTNESS, Cause, Step, Verdict
from gatelist.policy.keys import EDIT_KEYS, Item, Kind
from gatelist.policy.lists import READ_ONLY_TOOLS, UNLIMITED, Ruling
from gatelist.policy.patterns import Patterns, is_literal, literal_prefix
from gatelist.policy.rules import Rule, by_path_alone
from gatelist.policy.schema import with_defaults
from gatelist.policy.surroundings import Hook, Traits

DEFAULT_HOOK_TIMEOUT = 10.0
PLAN_TOOLS = (*READ_ONLY_TOOLS, "web_fetch")
_REMEMBERED = 256
_IsHeld = Callable[[Rule, Call], bool]
# What `observe` lifts: these fields, and these lists of the other blocks. All else holds.
_LIMITING_FIELDS = ("tools", "plugins", "rules", "limits", "sandbox")
_LIMITING_LISTS = ("disabled", "allowed", "categories", "required", "on_missing")


class _Finding(NamedTuple):
    verdict: Verdict
    reason: str
    source: str
    cause: Cause
    rule: Rule | None = None  # None for an ask that no mode or standing approval may lift


class Profile:
    """`data` has passed `checked_profile`; `locate` turns a place in it into `file:line`.

    Path patterns start at each of `roots`, or with none at the project's root. A preset's `owner`
    is the profile that extends it. `origin` tells one policy's layers from a further policy's.
    """

    def __init__(
        self,
        label: str,
        data: Mapping[str, Any],
        toolsets: Toolsets,
        locate: Callable[..., str],
        *,
        roots: Sequence[str] = (),
        owner: "Profile | None" = None,
        origin: str = "",
    ) -> None:
        self.label = label
        self.roots = roots
        self.owner = owner
        self.origin = origin
        self.presets: tuple[Profile, ...] = ()
        self.stands_for: Profile | None = None  # see `enforced`
        self.data = data
        self.toolsets = toolsets
        self.locate = locate
        self.blocks = Blocks(data, toolsets)
        self.mode: str = data.get("permission_mode", "default")
        self.rules = [
            Rule(rule, locate("rules", index), roots)
            for index, rule in enumerate(data.get("rules", ()))
        ]
        self._rule_patterns = Patterns(rule.pattern for rule in self.rules)
        self._standings: dict[tuple[str, Traits], tuple[Step, Sequence[Rule]]] = {}
        self.independent = Patterns(data["agents"]["independent"])
        self.hooks: Mapping[str, tuple[Hook, ...]] = {
            event: tuple(
                Hook(
                    hook["command"],
                    hook.get("pattern", "*"),
                    hook.get("timeout", DEFAULT_HOOK_TIMEOUT),
                    locate("hooks", event, index),
                    label,
                    observed=self.mode == "observe",
                )
                for index, hook in enumerate(hooks)
            )
            for event, hooks in data["hooks"].items()
        }

    def with_data(self, data: Mapping[str, Any]) -> "Profile":
        """This profile in its place, with its presets, but saying something else."""
        other = Profile(
            self.label, data, self.toolsets, self.locate, roots=self.roots, origin=self.origin
        )
        other.presets = self.presets
        return other

    @cached_property
    def enforced(self) -> "Profile":
        """Itself or, in observe mode, a stand-in that has none of its limits and presets."""
        if self.mode != "observe":
            return self
        data = {key: value for key, value in self.data.items() if key not in _LIMITING_FIELDS}
        for block in ("skills", "mcp", "agents"):
            data[block] = {k: v for k, v in data[block].items() if k not in _LIMITING_LISTS}
        other = self.with_data(with_defaults(data))
        other.presets, other.stands_for = (), self
        return other

    @property
    def limits_skills(self) -> bool:
        lists = (self.blocks.skills, self.blocks.plugins)
        if any(
            each.disabled.written or each.allowed.written or each.categories.written
            for each in lists
        ):
            return True
        return any(
            rule.restricts
            and not rule.conditional
            and "skills:".startswith(literal_prefix(rule.pattern)[: len("skills:")])
            for rule in self.rules
        )

    def rules_on(self, key: str) -> list[Rule]:
        return [self.rules[index] for index in self._rule_patterns.matching(key)]

    def has(self, item: Item, traits: Traits) -> Ruling:
        """Whether the agent has the item at all. No rule can reopen what is closed here."""
        ruling = self.blocks.rule_on(item, traits)
        if ruling.passes and self.mode == "plan" and not _fits_a_plan(item, traits):
            reason = f"plan mode only reads, and '{item.name}' is not known to be read-only"
            return Ruling(False, reason, ("permission_mode",))
        return ruling

    def _standing(self, item: Item, traits: Traits) -> tuple[Step, Sequence[Rule]]:
        """What the lists say, and the rules that are left to ask. Neither depends on the call."""
        if known := self._standings.get((item.key, traits)):
            return known
        ruling = self.has(item, traits)
        verdict = Verdict.ALLOW if ruling.passes else Verdict.DENY
        cause = Cause.UNLIMITED if ruling is UNLIMITED else Cause.LIST
        source = self.locate(*ruling.place)
        step = Step(self.label, item.key, verdict, ruling.reason, source, cause=cause)
        if len(self._standings) >= _REMEMBERED:
            self._standings.clear()
        rules = self.rules_on(item.key) if ruling.passes and self.rules else ()
        self._standings[item.key, traits] = step, rules
        return step, rules

    def judge(self, item: Item, traits: Traits, call: Call | None) -> list[Step]:
        """One step for each subject of the call. With no call, the loosest verdict possible."""
        listed, rules = self._standing(item, traits)
        if not rules:
            return [listed]
        by_lists = _Finding(listed.verdict, listed.reason, listed.source, listed.cause)
        if call is not None:
            return self._by_rules(rules, item, call, by_lists)
        if listed.cause is Cause.UNLIMITED:
            reason = "a call passes unless a rule on it holds"
            by_lists = by_lists._replace(reason=reason, cause=Cause.RULE)
        steps = [self._step(item, item.key, each) for each in _possible(rules, by_lists)]
        return [min(reversed(steps), key=lambda step: STRICTNESS[step.verdict])]

    def path_limits(self, item: Item, call: Call, paths: Iterable[str]) -> Iterator[Step]:
        """What the item's rules hold against a call that reaches these paths by another tool."""
        rules = by_path_alone(self.rules_on(item.key), item.key)
        for path in paths if rules else ():
            first = next((r for r in rules if not r.paths or r.covers(path, call.around)), None)
            if first and first.restricts:
                yield self._step(item, f"path {call.shown(path)}", _by(first), path)

    def _by_rules(
        self, rules: Sequence[Rule], item: Item, call: Call, by_lists: _Finding
    ) -> list[Step]:
        subjects = call.subjects(
            by_path=any(rule.paths for rule in rules), by_host=any(rule.hosts for rule in rules)
        )
        steps = [
            self._step(item, call.describe(subject), finding, subject.path)
            for subject in subjects
            for finding in _findings(rules, call, subject, by_lists, self._box_holds)
        ]
        return list(dict.fromkeys(steps))

    def doubt_writes(self, call: Call) -> list[Step]:
        """An unreadable line may hold a redirection to any path."""
        for rule in self.rules_on(WRITE.key):
            if rule.restricts and rule.paths and not self._box_holds(rule, call):
                reason = (
                    f"the line cannot be checked, because {call.unreadable}; see the rule on {rule}"
                )
                doubt = _Finding(Verdict.ASK, reason, rule.source, Cause.DOUBT)
                return [self._step(WRITE, call.item.key, doubt)]
        return []

    def _box_holds(self, rule: Rule, call: Call) -> bool:
        """Whether the call's sandbox keeps its programs from all the paths of the rule."""
        if call.boxed and rule.commands and call.line is None:
            return True  # a redirection runs no command
        if not call.boxed or rule.when.keys() != {"path"}:
            return False
        share = (self.owner or self).data.get("sandbox", {}).get("share", {})
        return not any(
            not is_literal(entry) or rule.touches(entry, call.around)
            for entry in (*share.get("read", ()), *share.get("write", ()))
        )

    def lifts_asks(self, key: str) -> bool:
        """Whether its mode allows what its rules ask about."""
        return self.mode == "bypass" or (self.mode == "accept_edits" and key in EDIT_KEYS)

    def verdict_of(self, rule: Rule, key: str) -> Verdict:
        """One of its rules' action, under its mode."""
        if rule.action is not Verdict.ASK:
            return rule.action
        if self.lifts_asks(key):
            return Verdict.ALLOW
        return Verdict.DENY if self.mode == "dont_ask" else Verdict.ASK

    def rule_id(self, rule: Rule) -> str:
        return f"{self.label}: {rule}"

    def _step(self, item: Item, subject: str, finding: _Finding, path: str | None = None) -> Step:
        verdict, reason, source, cause, rule = finding
        rule_id = ""
        if verdict is Verdict.ASK and self.mode == "dont_ask":
            verdict, reason = Verdict.DENY, f"{reason} (dont_ask mode)"
        elif verdict is Verdict.ASK and rule:
            if self.lifts_asks(item.key):
                verdict, reason = Verdict.ALLOW, f"{self.mode} mode lifts the ask on {rule}"
                source = self.locate("permission_mode")
            else:
                rule_id = self.rule_id(rule)
        is_named = path and verdict is Verdict.ASK and cause is not Cause.DOUBT
        opens = (path, item.key in EDIT_KEYS) if path and is_named else None
        return Step(self.label, subject, verdict, reason, source, rule_id, cause, opens)


def _fits_a_plan(item: Item, traits: Traits) -> bool:
    if item.kind is Kind.TOOL:
        return item.name in PLAN_TOOLS or traits.bookkeeping
    if item.kind is Kind.MCP_TOOL:
        return traits.read_only
    return item.kind is not Kind.MCP_CONTENT


def _by(rule: Rule) -> _Finding:
    cause = Cause.PATH_RULE if rule.paths else Cause.RULE
    return _Finding(rule.action, rule.reason, rule.source, cause, rule)


def _possible(rules: Sequence[Rule], unmatched: _Finding) -> list[_Finding]:
    """What some call could meet: each rule up to the first that has no condition."""
    for count, rule in enumerate(rules, 1):
        if not rule.conditional:
            return [_by(each) for each in rules[:count]]
    return [*map(_by, rules), unmatched]


def _findings(
    rules: Sequence[Rule], call: Call, subject: Subject, unmatched: _Finding, is_held: _IsHeld
) -> list[_Finding]:
    """The first rule that holds and, if the shell line leaves that in doubt, the doubt."""
    doubt, cited = call.unreadable, None
    first = unmatched
    for rule in rules:
        try:
            if rule.holds(call, subject):
                first = _by(rule)
                break
            if not doubt and rule.could_hold(call, subject):
                doubt, cited = "a computed word could complete a restricted command", rule
        except Unreadable as error:
            reason = f"{error}, so the rule on {rule} denies"
            return [_by(rule)._replace(verdict=Verdict.DENY, reason=reason)]
    if doubt and first.verdict is not Verdict.DENY:
        open_to_doubt = [rule for rule in rules if not is_held(rule, call)]
        return [*_doubting(open_to_doubt, call, subject, doubt, cited), first]
    return [first]


def _doubting(
    rules: Sequence[Rule], call: Call, subject: Subject, why: str, cited: Rule | None
) -> list[_Finding]:
    """An unreadable line could be any command on any path."""
    reason = f"the line cannot be checked, because {why}"
    asks: list[_Finding] = []
    for rule in rules:
        if not rule.holds_for_host_and_args(call, subject):
            continue
        if rule.action is Verdict.DENY and rule.catches_every_command:
            return [_Finding(Verdict.DENY, f"{reason}; {rule.reason}", rule.source, Cause.DOUBT)]
        if rule.restricts and (rule.commands or rule.paths):
            shown = cited or rule
            why = f"{reason}; see the rule on {shown}"
            asks.append(_Finding(Verdict.ASK, why, shown.source, Cause.DOUBT))
        elif rule.catches_every_command:
            return asks[:1] or ([_by(rule)] if rule.restricts else [])
    return asks[:1]
