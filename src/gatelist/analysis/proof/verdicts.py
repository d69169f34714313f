"""The decision as formulas. It restates `policy.profile` and `policy.policy`.

A call's verdict is the strictest over its subjects, its redirections (each a call of `write`) and
the skills whose files it opens. So a policy that is no looser on any one subject of any key is no
looser on any call, and the formulas need only speak of one subject.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple
from zlib import crc32

from gatelist.analysis.proof.conditions import COMMAND, Conditions, When
from gatelist.analysis.proof.formulas import FALSE, TRUE, Case, Formula, constant
from gatelist.analysis.proof.names import McpNames, Names, SkillNames, ToolNames
from gatelist.analysis.proof.paths import KnownLinks
from gatelist.analysis.proof.solver import Solver
from gatelist.policy.call import READ, WRITE
from gatelist.policy.decision import Verdict
from gatelist.policy.keys import EDIT_KEYS
from gatelist.policy.policy import Policy
from gatelist.policy.profile import Profile
from gatelist.policy.rules import Rule, by_path_alone


class Restrictions(NamedTuple):
    """When a layer denies, and when it does not allow: on a call, and in a listing."""

    denies: Formula
    holds_back: Formula
    hides: Formula
    lists_as_held: Formula


class RuleFormulas(NamedTuple):
    rule: Rule
    key: Formula
    when: When
    rank: int


class Model:
    """All the formulas of one analysis, and their solver.

    With `known_links`, the symbolic links of each policy's files are taken to be the only ones.
    """

    def __init__(self, *, known_links: bool = False) -> None:
        self._known_links = known_links
        self.solver = Solver()
        self.formulas = formulas = self.solver.formulas
        self.conditions = Conditions(self.solver)
        self.tools, self.skills = ToolNames(formulas), SkillNames(formulas)
        self.mcp, self.agents = McpNames(formulas), Names(formulas)
        self.namespaces: tuple[Names, ...] = (self.tools, self.skills, self.mcp, self.agents)
        self.skill_file = formulas.flag("a file of the skill")
        self.changed_file = formulas.flag("a file that the line changes")
        self.limits = cache(self._limits)
        self.by_rules = cache(self._by_rules)

    def limits_of(self, policy: Policy, names: Names) -> list[Restrictions]:
        """The policy denies, or holds back, where any of these does."""
        withheld = TRUE if policy.barred else names.unavailable(policy)
        garbled = self.formulas.all_of(
            names.keyed("tools:bash"), self.conditions.wrong_type(COMMAND)
        )
        return [
            Restrictions(withheld, withheld, withheld, withheld),
            Restrictions(garbled, garbled, FALSE, FALSE),
            *(self.limits(layer, names, self.links(policy)) for layer in policy.layers),
        ]

    def links(self, policy: Policy) -> KnownLinks | None:
        return KnownLinks(policy.around.root, policy.around.files) if self._known_links else None

    def prepare(self, policy: Policy) -> None:
        """Makes its formulas now, so that the automata need not be built again later."""
        for names in self.namespaces:
            self.limits_of(policy, names)

    def _limits(
        self, profile: Profile, names: Names, links: KnownLinks | None = None
    ) -> Restrictions:
        any_of = self.formulas.any_of
        closed = any_of(*(refusal.formula for refusal in names.refusals(profile)))
        denies, holds_back, *listed = self.by_rules(profile, names, links)
        # A file that a line changes is a subject that the tool's own conditions never see.
        own = -self.changed_file
        in_calls = (self.formulas.all_of(own, each) for each in (denies, holds_back))
        by_rules = (*map(any_of, in_calls, listed), *listed)
        limits = Restrictions(*(any_of(closed, formula) for formula in by_rules))
        if names is self.skills:
            on_file = self._on_a_path(profile, READ.key, self.skill_file, links)
            limits = Restrictions(*map(any_of, limits, (*on_file, FALSE, FALSE)))
        if changes := [key for key in EDIT_KEYS if by_path_alone(profile.rules_on(key), key)]:
            runs = self.formulas.all_of(self.changed_file, self._runs_commands(names))
            on_files = [self._on_a_path(profile, key, runs, links) for key in changes]
            limits = Restrictions(
                *map(any_of, limits, *((*each, FALSE, FALSE) for each in on_files))
            )
        if not any(rule.restricts and rule.paths for rule in profile.rules_on(WRITE.key)):
            return limits
        # Whatever the tool, a line that cannot be read may hold a redirection to any path.
        doubt = self.formulas.all_of(
            self.conditions.unreadable_line,
            -self.conditions.computed_write,
            self._runs_commands(names),
        )
        return limits._replace(
            denies=any_of(limits.denies, doubt if profile.mode == "dont_ask" else FALSE),
            holds_back=any_of(limits.holds_back, doubt),
        )

    def _runs_commands(self, names: Names) -> Formula:
        return -self.mcp.read_only if names is self.mcp else TRUE

    def _on_a_path(
        self, profile: Profile, key: str, reached: Formula, links: KnownLinks | None
    ) -> tuple[Formula, Formula]:
        """The key's rules on paths hold where another tool reaches one, with or without the key."""
        rules = [
            RuleFormulas(rule, TRUE, self.conditions.of(rule, links), _rank(rule))
            for rule in by_path_alone(profile.rules_on(key), key)
        ]

        def stops(counts: Callable[[Rule], bool]) -> Formula:
            def decides(rule: Rule, when: When) -> tuple[Formula, Formula]:
                return (when.whole.holds, FALSE) if counts(rule) else (FALSE, when.whole.holds)

            return self.formulas.all_of(reached, self._first(rules, decides))

        lifts = profile.lifts_asks(key)
        return self._in_mode(profile, constant(lifts), stops(_denies), FALSE, stops(_restricts))

    def rules(
        self, profile: Profile, names: Names, links: KnownLinks | None = None
    ) -> list[RuleFormulas]:
        """The profile's rules that can match a key of the namespace, in order."""
        keyed = [(rule, names.keyed(rule.pattern)) for rule in profile.rules]
        return [
            RuleFormulas(rule, key, self.conditions.of(rule, links), _rank(rule))
            for rule, key in keyed
            if key != FALSE
        ]

    def _by_rules(
        self, profile: Profile, names: Names, links: KnownLinks | None = None
    ) -> Restrictions:
        formulas = self.formulas
        # A rule that is written again can never be reached again.
        distinct: dict[str, RuleFormulas] = {}
        for each in self.rules(profile, names, links):
            distinct.setdefault(_identity(each.rule), each)
        rules = list(distinct.values())
        lifted = constant(profile.mode == "bypass")
        if profile.mode == "accept_edits":
            lifted = formulas.any_of(*map(names.keyed, EDIT_KEYS))
        hides, asks = self._listing(rules, _denies), self._listing(rules, _restricts)
        listed = self._in_mode(profile, lifted, hides, FALSE, asks)
        if not any(each.rule.conditional for each in rules):
            return Restrictions(*listed, *listed)
        return Restrictions(*self._in_mode(profile, lifted, *self._calling(rules)), *listed)

    def _in_mode(
        self, profile: Profile, lifted: Formula, denies: Formula, insists: Formula, asks: Formula
    ) -> tuple[Formula, Formula]:
        """`insists` is an ask that no mode lifts. `asks` holds wherever a rule denies, too."""
        formulas = self.formulas
        if lifted == insists == FALSE and denies == asks:
            return denies, denies
        held = formulas.any_of(denies, insists, formulas.all_of(-lifted, asks))
        return held if profile.mode == "dont_ask" else denies, held

    def _first(
        self,
        rules: Sequence[RuleFormulas],
        decides: Callable[[Rule, When], tuple[Formula, Formula]],
    ) -> Formula:
        all_of, cases = self.formulas.all_of, []
        for rule, key, when, rank in rules:
            yes, no = decides(rule, when)
            cases.append(Case(all_of(key, yes), all_of(key, no), rank))
        return self.formulas.first_says_yes(cases)

    def _listing(self, rules: Sequence[RuleFormulas], counts: Callable[[Rule], bool]) -> Formula:
        """Every rule counts, up to and including one that has no condition."""
        return self._first(
            rules,
            lambda rule, _: (
                constant(counts(rule) and not rule.conditional),
                constant(not counts(rule)),
            ),
        )

    def _first_match(
        self, rules: Sequence[RuleFormulas], counts: Callable[[Rule], bool]
    ) -> Formula:
        def decides(rule: Rule, when: When) -> tuple[Formula, Formula]:
            holds, fails = when.whole
            return (self.formulas.any_of(fails, holds), FALSE) if counts(rule) else (fails, holds)

        return self._first(rules, decides)

    def _calling(self, rules: Sequence[RuleFormulas]) -> tuple[Formula, Formula, Formula]:
        """When a call is denied, when it is an ask that stays, and when it is at least an ask."""
        any_of, all_of = self.formulas.any_of, self.formulas.all_of
        computed = self._first(rules, lambda _, when: (when.could_hold, when.whole.holds))
        doubt = any_of(self.conditions.unreadable_line, computed)

        def in_doubt(counts: Callable[[Rule], bool], *, or_fails: bool = False) -> Formula:
            def decides(rule: Rule, when: When) -> tuple[Formula, Formula]:
                holds, fails = when.host_and_args
                yes = any_of(holds if counts(rule) else FALSE, fails if or_fails else FALSE)
                ends = rule.catches_every_command and not _insists(rule) and not counts(rule)
                return yes, holds if ends else FALSE

            return all_of(doubt, self._first(rules, decides))

        return (
            any_of(self._first_match(rules, _denies), in_doubt(_denies_all, or_fails=True)),
            in_doubt(_insists),
            any_of(self._first_match(rules, _restricts), in_doubt(_restricts_all)),
        )


def _denies(rule: Rule) -> bool:
    return rule.action is Verdict.DENY


def _restricts(rule: Rule) -> bool:
    return rule.restricts


def _denies_all(rule: Rule) -> bool:
    return _denies(rule) and rule.catches_every_command


def _restricts_all(rule: Rule) -> bool:
    return rule.restricts and rule.catches_every_command


def _insists(rule: Rule) -> bool:
    """Whether the rule makes a line that cannot be read an ask."""
    return rule.restricts and bool(rule.commands or rule.paths)


def _identity(rule: Rule) -> str:
    return ascii((rule.pattern, rule.when, rule.action.value))


def _rank(rule: Rule) -> int:
    return crc32(_identity(rule).encode())
