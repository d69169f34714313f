"""Rules that can never decide a call."""

from collections.abc import Iterator, Sequence

from gatelist.analysis.findings import Finding
from gatelist.analysis.lint.blame import ByNamespace, culprits, described, lists_of, never
from gatelist.analysis.proof.formulas import FALSE, Formula
from gatelist.analysis.proof.names import Names
from gatelist.analysis.proof.verdicts import Model, RuleFormulas
from gatelist.policy.decision import Verdict
from gatelist.policy.profile import Profile
from gatelist.policy.rules import Rule


class Rules:
    def __init__(self, model: Model, profile: Profile, outer: Sequence[Profile]) -> None:
        self._model = model
        self._matches: dict[Rule, dict[Names, Formula]] = {rule: {} for rule in profile.rules}
        self._earlier: dict[Rule, dict[Names, Formula]] = {rule: {} for rule in profile.rules}
        touched = []
        for names in model.namespaces:
            if rules := model.rules(profile, names):
                self._record(names, rules)
                touched.append(names)
        self._closed: dict[str, ByNamespace] = {**lists_of(model, (profile, *outer), touched)}
        for layer in outer:
            name = f"the rules of {described(layer)} ({layer.locate('rules')})"
            self._closed[name] = {names: model.by_rules(layer, names).denies for names in touched}

    def _record(self, names: Names, rules: Sequence[RuleFormulas]) -> None:
        any_of, all_of = self._model.formulas.any_of, self._model.formulas.all_of
        # Grouped by key, the conditions of a long list merge into one mask.
        conditions: dict[Formula, Formula] = {}
        unconditional = FALSE
        for rule, key, when, _ in rules:
            holds = when.whole.holds
            self._matches[rule][names] = all_of(key, holds)
            grouped = (all_of(*pair) for pair in conditions.items())
            self._earlier[rule][names] = any_of(unconditional, *grouped)
            if rule.conditional:
                conditions[key] = any_of(conditions.get(key, FALSE), holds)
            else:
                unconditional = any_of(unconditional, key)

    def findings(self) -> Iterator[Finding]:
        model = self._model
        usual = -model.conditions.unusual()
        for rule, anywhere in self._matches.items():
            matches = {
                names: model.formulas.all_of(each, usual) for names, each in anywhere.items()
            }
            if not never(model, matches, self._earlier[rule], *self._closed.values()):
                continue
            start = f"the rule on {rule} never fires"
            if never(model, matches):
                yield Finding("warning", f"{start}: no call can match it.", rule.source)
            elif never(model, matches, self._earlier[rule]):
                # Behind an allow, it still sees what that does not: `/bin/rm` for `rm`.
                start += " on a plain call" if self._behind_an_allow(rule) else ""
                shadow = culprits(model, matches, self._before(rule))
                yield Finding("warning", f"{start}: it is shadowed by {shadow}.", rule.source)
            else:
                why = culprits(model, matches, self._closed | self._before(rule))
                message = f"{start}: what it matches is already settled by {why}."
                # A second deny is only a belt beside the braces.
                harmless = rule.action is Verdict.DENY
                yield Finding("info" if harmless else "warning", message, rule.source)

    def _rules_before(self, rule: Rule) -> list[Rule]:
        rules = list(self._matches)
        return rules[: rules.index(rule)]

    def _before(self, rule: Rule) -> dict[str, ByNamespace]:
        return {
            f"the {each.action} rule on {each} ({each.source})": self._matches[each]
            for each in self._rules_before(rule)
        }

    def _behind_an_allow(self, rule: Rule) -> bool:
        sees_more = rule.restricts and bool(rule.commands or rule.paths)
        return sees_more and any(
            each.conditional and not each.restricts for each in self._rules_before(rule)
        )
