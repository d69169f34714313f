"""What a profile's lists say of every name, as formulas. It restates `policy.blocks`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gatelist.analysis.proof.formulas import FALSE, TRUE, Formula, Formulas, Text
from gatelist.analysis.proof.words import Glob
from gatelist.clients.names import BOOKKEEPING
from gatelist.policy.lists import FULL_TOOLSET, Place
from gatelist.policy.patterns import escape, literal_prefix, matches_everything
from gatelist.policy.policy import Policy
from gatelist.policy.profile import PLAN_TOOLS, Profile
from gatelist.policy.surroundings import PLUGIN_SERVER_SEPARATOR

BOOKKEEPING_TOOLS = sorted(frozenset().union(*BOOKKEEPING.values()))
CATEGORY = Text("category")
DECLARED_NAME = Text("declared name")


class RefusedNames(NamedTuple):
    """The names that one list of a profile refuses."""

    place: Place
    formula: Formula


class Names:
    """Formulas on what follows `namespace:` in a key."""

    namespace = "agents"

    def __init__(self, formulas: Formulas) -> None:
        self.formulas = formulas
        self.text = Text("name", self.namespace)
        self.valid = self.named(["?*"])

    def named(self, patterns: Iterable[str]) -> Formula:
        return self._matches(map(Glob, patterns))

    def exactly(self, names: Iterable[str]) -> Formula:
        return self.named(map(escape, names))

    def listed(self, patterns: Sequence[str]) -> Formula:
        """As the `allowed` list of this namespace reads its patterns."""
        return self.named(patterns)

    def keyed(self, pattern: str) -> Formula:
        """As a rule reads its pattern."""
        prefix, start = f"{self.namespace}:", literal_prefix(pattern)
        if start.startswith(prefix):
            return self.named([pattern.removeprefix(prefix)])
        return self._matches([Glob(pattern, prefix=prefix)]) if prefix.startswith(start) else FALSE

    def refusals(self, profile: Profile) -> Iterator[RefusedNames]:
        block = profile.data[self.namespace]
        yield RefusedNames((self.namespace, "disabled"), self.listed(block["disabled"]))
        if block["allowed"]:
            yield RefusedNames((self.namespace, "allowed"), -self.listed(block["allowed"]))

    def unavailable(self, policy: Policy) -> Formula:
        """What the project withholds: another agent's server, or a plugin's items."""
        return FALSE

    def unusual(self) -> Formula:
        """Whether the item has a trait that `decide` must be told of."""
        return FALSE

    def _matches(self, globs: Iterable[Glob]) -> Formula:
        globs = list(globs)
        if any(matches_everything(glob.pattern) and glob.after in ("", "/*") for glob in globs):
            return TRUE
        return self.formulas.matches(self.text, globs)


class ToolNames(Names):
    namespace = "tools"

    def __init__(self, formulas: Formulas) -> None:
        super().__init__(formulas)
        self.bookkeeping = formulas.flag("bookkeeping")
        known = formulas.any_of(-self.bookkeeping, self.exactly(BOOKKEEPING_TOOLS))
        self.valid = formulas.all_of(self.valid, known)

    def refusals(self, profile: Profile) -> Iterator[RefusedNames]:
        all_of = self.formulas.all_of
        for list_name, refuses, patterns in _tool_lists(profile, chosen_elsewhere=False):
            listed = self.named(patterns)
            formula = listed if refuses else all_of(-self.bookkeeping, -listed)
            yield RefusedNames(("tools", list_name), formula)
        if profile.blocks.tools.enabled is not None:
            disabled = self.named(profile.data["tools"]["disabled"])
            yield RefusedNames(("tools", "disabled"), all_of(self.bookkeeping, disabled))
        if profile.mode == "plan":
            yield RefusedNames(
                ("permission_mode",), all_of(-self.bookkeeping, -self.named(PLAN_TOOLS))
            )

    def unusual(self) -> Formula:
        return self.bookkeeping


class SkillNames(Names):
    namespace = "skills"

    def __init__(self, formulas: Formulas) -> None:
        super().__init__(formulas)
        # A nested skill always has a category, since its first folder stands in for one.
        categorised = formulas.any_of(self.categorised(["*"]), -self.named(["[!/]*/*"]))
        self.valid = formulas.all_of(self.valid, categorised)

    def listed(self, patterns: Sequence[str]) -> Formula:
        last_parts = self._matches(Glob(pattern, before="*/") for pattern in patterns)
        return self.formulas.any_of(self.named(patterns), last_parts)

    def categorised(self, patterns: Sequence[str]) -> Formula:
        return self.formulas.matches(CATEGORY, _never_empty(patterns))

    def refusals(self, profile: Profile) -> Iterator[RefusedNames]:
        block = profile.data["skills"]
        declared = self.formulas.matches(DECLARED_NAME, _never_empty(block["disabled"]))
        yield RefusedNames(
            ("skills", "disabled"), self.formulas.any_of(self.listed(block["disabled"]), declared)
        )
        if block["allowed"]:
            yield RefusedNames(("skills", "allowed"), -self.listed(block["allowed"]))
        if block["categories"]:
            yield RefusedNames(("skills", "categories"), -self.categorised(block["categories"]))

    def unavailable(self, policy: Policy) -> Formula:
        return self.named(f"{escape(plugin)}/*" for plugin in _withheld(policy, "skills"))

    def unusual(self) -> Formula:
        return self.formulas.clause(self.formulas.texts.get(DECLARED_NAME, 0))


class McpNames(Names):
    """A name here is `server/item`."""

    namespace = "mcp"

    def __init__(self, formulas: Formulas) -> None:
        super().__init__(formulas)
        self.read_only = formulas.flag("read only")
        self.valid = self.listed(["?*"])
        self.content = self._matches(
            Glob("*", after=rest) for rest in ("/", "/prompts/*", "/resources/*")
        )

    def listed(self, patterns: Sequence[str]) -> Formula:
        return self._matches(
            Glob(pattern) if "/" in pattern else Glob(pattern, after="/*") for pattern in patterns
        )

    def aliased(self, patterns: Iterable[str]) -> Formula:
        """As the `tools` block reads its patterns."""
        return self._matches(
            Glob(pattern, as_alias=True) for pattern in patterns if _could_be_alias(pattern)
        )

    def refusals(self, profile: Profile) -> Iterator[RefusedNames]:
        yield from super().refusals(profile)
        formulas, chosen = self.formulas, bool(profile.data["mcp"]["allowed"])
        for list_name, refuses, patterns in _tool_lists(profile, chosen_elsewhere=chosen):
            listed = self.aliased(patterns)
            refused = formulas.all_of(-self.content, listed if refuses else -listed)
            yield RefusedNames(("tools", list_name), refused)
        if profile.blocks.tools.closes_content and not chosen:
            yield RefusedNames(("tools",), self.content)
        if profile.mode == "plan":
            yield RefusedNames(("permission_mode",), formulas.any_of(self.content, -self.read_only))

    def unavailable(self, policy: Policy) -> Formula:
        plugins = _withheld(policy, "servers")
        of_plugins = [f"{escape(plugin)}{PLUGIN_SERVER_SEPARATOR}*" for plugin in plugins]
        return self.listed([*map(escape, policy.around.closed_servers), *of_plugins])

    def unusual(self) -> Formula:
        return self.read_only


def _tool_lists(
    profile: Profile, *, chosen_elsewhere: bool
) -> Iterator[tuple[str, bool, Sequence[str]]]:
    """Each list in force, whether it refuses what it matches or all else, and its patterns."""
    block = profile.blocks.tools
    if block.enabled is not None:
        yield "enabled", False, [escape(name) for name in block.enabled]
        return
    yield "disabled", True, block.lists.disabled.written
    if block.lists.allowed.written and not chosen_elsewhere:
        yield "allowed", False, block.lists.allowed.written
    if block.toolset_name != FULL_TOOLSET and not chosen_elsewhere:
        yield "toolset", False, block.toolset.written


def _could_be_alias(pattern: str) -> bool:
    return "__" in pattern or literal_prefix(pattern) != pattern


def _never_empty(patterns: Sequence[str]) -> list[Glob]:
    return [Glob("?*" if matches_everything(pattern) else pattern) for pattern in patterns]


def _withheld(policy: Policy, part: str) -> list[str]:
    return [
        name
        for name, plugin in policy.around.plugins.items()
        if part not in plugin.gives or not has_plugin(policy, name)
    ]


def has_plugin(policy: Policy, plugin: str) -> bool:
    return all(layer.blocks.plugins.rule_on(plugin).passes for layer in policy.layers)
