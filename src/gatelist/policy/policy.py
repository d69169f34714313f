"""An agent's policy, and the one decision that every surface asks."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from gatelist.policy.arguments import Arguments
from gatelist.policy.call import EDIT, READ, WRITE, Call
from gatelist.policy.decision import STRICTNESS, Cause, Decision, Step, Verdict, deciding_step
from gatelist.policy.keys import Item, Kind, mcp_tool_key, parse_key
from gatelist.policy.layers import Profiles, Stack
from gatelist.policy.lists import BUILT_IN_TOOLSETS, check_required
from gatelist.policy.paths import within
from gatelist.policy.patterns import Patterns, as_list, match_any
from gatelist.policy.profile import Profile
from gatelist.policy.protection import Protection, acceptance_refusal, may_change, runs_commands
from gatelist.policy.request import Request
from gatelist.policy.resolve import Tool, Wanted, split_tool, tool_key
from gatelist.policy.rules import Rule
from gatelist.policy.schema import checked_profile
from gatelist.policy.skill_folders import skills_reached
from gatelist.policy.surroundings import NOWHERE, Hook, SkillFacts, Surroundings, Traits

if TYPE_CHECKING:
    from gatelist.policy.limits import Quota
    from gatelist.policy.spec import AgentSpec


class Policy:
    """The layers that bind one agent, on one channel, under the agents that delegated to it."""

    def __init__(
        self,
        profiles: Profiles,
        around: Surroundings,
        agent: str,
        channel: str | None = None,
        via: Sequence[str] = (),
        *,
        of_observed: bool = False,
    ) -> None:
        self.agent = agent
        self.channel = channel
        self.via = tuple(as_list(via))
        self.profiles = profiles
        self.around = around
        self.stack: Stack = profiles.stack(agent, channel, self.via)
        self.layers = self.stack.observed if of_observed else self.stack.layers
        self.barred = self._refused_delegation(of_observed)

    @cached_property
    def _observed(self) -> "Policy | None":
        """The layers in observe mode alone, as if they were applied."""
        twin = Policy(
            self.profiles, self.around, self.agent, self.channel, self.via, of_observed=True
        )
        return twin if twin.layers or twin.barred else None

    def _refused_delegation(self, of_observed: bool) -> Step | None:
        """An agent that could not have been delegated to has nothing."""
        for depth, delegate in enumerate([*self.via[1:], self.agent] if self.via else []):
            item = parse_key(f"agents:{delegate}")
            parent = self.profiles.stack(self.via[depth], self.channel, self.via[:depth])
            for layer in parent.observed if of_observed else parent.layers:
                (step,) = layer.judge(item, Traits(), None)
                if step.verdict is Verdict.DENY:
                    reason = f"{self.via[depth]} may not delegate to {delegate}: {step.reason}"
                    return step._replace(reason=reason)
        return None

    @cached_property
    def spec(self) -> "AgentSpec":
        """A copy of the agent's own profile."""
        from gatelist.policy.spec import AgentSpec

        own = self.layers[-1]
        return AgentSpec.from_dict((own.stands_for or own).data)

    def decide(
        self,
        key: str,
        arguments: Arguments | None = None,
        cwd: str | PathLike[str] | None = None,
        *,
        read_only: bool = False,
        bookkeeping: bool = False,
        skill: tuple[str, str] | None = None,
    ) -> Decision:
        """The verdict on a call or, with `arguments=None`, the loosest that any call could get.

        `cwd` is where relative paths start. `read_only` says that an MCP tool has `readOnlyHint`,
        and `bookkeeping` that a client's tool passes allow-lists. `skill` is the frontmatter name
        and the category of a skill that is not the project's own. It never raises: an error denies.
        """
        folder = fspath(cwd) if isinstance(cwd, PathLike) else cwd
        return self.answer(Request(key, arguments, folder, read_only, bookkeeping, skill))

    def answer(self, request: Request) -> Decision:
        """The one decision. It never raises: an error denies."""
        decision = _strictest(request.key, self._trail(request))
        if twin := self._observed:
            steps = twin._trail(request._replace(refusal=None))
            # The gate's own steps are in both trails.
            return decision.noting(step for step in steps if step not in decision.trail)
        return decision

    def _trail(self, request: Request) -> list[Step]:
        key, source = request.key, self.around.source
        try:
            item = parse_key(key)
            facts = self._skill_facts(item.name, request.skill) if item.kind is Kind.SKILL else None
            traits = Traits(read_only=bool(request.read_only), bookkeeping=request.bookkeeping)
            if request.boxed:
                traits = traits._replace(boxed=True)
            trail = self.judge(item, traits, facts, request.arguments, request.cwd)
        except Exception as error:  # noqa: BLE001
            reason = f"the call cannot be checked: {error}"
            trail = [Step("gate", str(key)[:200], Verdict.DENY, reason, source, cause=Cause.ERROR)]
        if refusal := request.refusal:
            # Of a hidden item, the caller learns that it is hidden and no more.
            place = 0 if refusal.cause in (Cause.SURFACE, Cause.ERROR) else len(trail)
            trail.insert(place, refusal._replace(source=refusal.source or source))
        return trail

    def _skill_facts(self, name: str, given: tuple[str, str] | None) -> SkillFacts:
        if given is None:
            return self.around.skills.facts(name)
        declared_name, category = given
        return SkillFacts(name, category or SkillFacts.from_name(name).category, declared_name)

    def judge(
        self,
        item: Item,
        traits: Traits,
        skill: SkillFacts | None = None,
        arguments: Arguments | None = None,
        cwd: str | PathLike[str] | None = None,
    ) -> list[Step]:
        """The trail of `decide`, for a caller that brings its own facts of a skill."""
        if skill:
            traits = traits._replace(category=skill.category, declared_name=skill.declared_name)
        if self.around.plugins:
            traits = traits._replace(plugin=self.around.plugin_of(item))
        if refusal := self.barred or self._unavailable(item, traits, skill):
            return [refusal]
        if arguments is None:
            return [step for layer in self.layers for step in layer.judge(item, traits, None)]
        call = self.call_of(item, arguments, cwd)
        call.boxed = traits.boxed
        trail = self._judge_whole(call, traits)
        if _worst(trail) and (looking := call.with_looks_as_paths()):
            trail = min(trail, self._judge_whole(looking, traits), key=_worst)
        return trail

    def _judge_whole(self, call: Call, traits: Traits) -> list[Step]:
        trail = self._judge_call(call, traits)
        if call.item.kind is Kind.SKILL and call.arguments.get("file"):
            # A skill's file needs no `read` tool, but what `read` may not open is shut.
            call.require_readable_paths()
            files = [each for path in call.paths for each in call.spellings(path)]
            trail += [step for each in self.layers for step in each.path_limits(READ, call, files)]
        return [*trail, *self._judge_writes(call)] if runs_commands(call, traits) else trail

    def call_of(self, item: Item, arguments: Arguments, cwd: str | PathLike[str] | None) -> Call:
        if not isinstance(arguments, Mapping):
            raise TypeError("its arguments are not a mapping")
        if cwd is None and (item.server or "file" in arguments):
            cwd = self.around.folder_of(item)
        start = self.around.root if cwd is None else posixpath.join(self.around.root, fspath(cwd))
        return Call(item, arguments, start, self.around)

    @property
    def closes_paths(self) -> bool:
        """Whether a search of a folder may meet a file that it is not to show."""
        keys = (READ.key, "tools:grep")
        rules = (rule for layer in self.layers for key in keys for rule in layer.rules_on(key))
        return any(rule.paths for rule in rules) or self._limits_skills

    def closes(self, path: str) -> bool:
        """Whether the rules of `read` keep the agent from an absolute path, with or without it."""
        call = self.call_of(READ, {"path": path}, None)
        steps = (
            s for each in self.layers for s in each.path_limits(READ, call, call.spellings(path))
        )
        return any(step.verdict is not Verdict.ALLOW for step in steps)

    def _judge_writes(self, call: Call) -> Iterator[Step]:
        for write in call.redirections():
            target = write.shown(write.paths[0]) if write.paths else "a computed path"
            for step in self._judge_call(write, Traits()):
                yield step._replace(
                    subject=f"> {target}", reason=f"it writes {target}: {step.reason}"
                )
        for layer in self.layers if call.changed else ():
            for item in (WRITE, EDIT):
                changed = [*call.changed, *self._named_beneath(call, item)]
                for step in layer.path_limits(item, call, changed):
                    yield step._replace(reason=f"it changes the {step.subject}: {step.reason}")
        for layer in self.layers if call.unreadable else ():
            yield from layer.doubt_writes(call)

    def _named_beneath(self, call: Call, item: Item) -> list[str]:
        """What a rule names in a folder that goes whole, however deep and whether it exists."""
        rules = (rule for layer in self.layers for rule in layer.rules_on(item.key))
        starts = (each for rule in rules if call.cleared for each in rule.starts(call.around))
        return [each for each in starts if any(within(each, top) for top in call.cleared)]

    def _unavailable(self, item: Item, traits: Traits, skill: SkillFacts | None) -> Step | None:
        """Refuses what the project does not give to this agent, whatever its profiles say."""
        reason, source = self.around.closed_servers.get(item.server, ("", self.around.source))
        if skill and skill.problem:
            reason = f"the skill does not load: {skill.problem}"
        if traits.plugin:
            plugin = self.around.plugins[traits.plugin]
            part = "skills" if item.kind is Kind.SKILL else "servers"
            if part not in plugin.gives:
                reason = f"the plugin '{traits.plugin}' ({plugin.trust}) may not give {part}"
                source = plugin.source
        if not reason:
            return None
        return Step("project", item.key, Verdict.DENY, reason, source, cause=Cause.PROJECT)

    def _judge_call(self, call: Call, traits: Traits) -> list[Step]:
        trail = [step for layer in self.layers for step in layer.judge(call.item, traits, call)]
        if call.arguments and (acceptance := acceptance_refusal(call, traits)):
            trail.append(acceptance)
        if call.paths or call.line:
            # Finding the gate's own files is slow, and most calls only read.
            if may_change(call, traits) and (refusal := self._protection.refusal(call, traits)):
                trail.append(refusal)
            trail += self._skill_folders(call)
        return trail

    @cached_property
    def _protection(self) -> Protection:
        return Protection(self.around)

    @cached_property
    def _limits_skills(self) -> bool:
        """False spares a call the walk through the skill folders."""
        withheld = any("skills" not in plugin.gives for plugin in self.around.plugins.values())
        return withheld or any(layer.limits_skills for layer in self.layers)

    def _skill_folders(self, call: Call) -> Iterator[Step]:
        # The skill tool keeps to one skill's own files by itself.
        if not self._limits_skills or call.item.kind is Kind.SKILL:
            return
        for skill in skills_reached(call):
            item = parse_key(f"skills:{skill.name}")
            for step in self.judge(item, Traits(), skill._replace(problem=""), {}):
                if step.verdict is not Verdict.ALLOW:
                    yield step._replace(reason=f"it opens the skill {skill.name}: {step.reason}")

    def may_use_server(self, server: str) -> bool:
        """False for a server of which nothing can pass. Such a one is never started."""
        from gatelist.policy.reach import is_closed

        def passes(name: str) -> bool:
            return not self.decide(mcp_tool_key(server, name), read_only=True).denied

        item = parse_key(mcp_tool_key(server, ""))
        plugin = self.around.plugin_of(item)
        if self.barred or self._unavailable(item, Traits(plugin=plugin), None):
            return False
        if plugin and not self._has_plugin(plugin):
            return False
        return not is_closed(self.layers, server, passes)

    def _has_plugin(self, plugin: str) -> bool:
        return all(layer.blocks.plugins.rule_on(plugin).passes for layer in self.layers)

    @cached_property
    def _requiring(self) -> tuple[Profile, ...]:
        # A delegator's requirements are for its own turn.
        return self.stack.shared + self.stack.own

    @property
    def on_missing(self) -> str:
        settings = [layer.data["mcp"].get("on_missing") for layer in self._requiring]
        return "refuse" if "refuse" in settings else "no_tools"

    @cached_property
    def required(self) -> Mapping[str, str]:
        """The patterns of `mcp.required`, each with its source."""
        return {
            pattern: layer.locate("mcp", "required", index)
            for layer in self._requiring
            for index, pattern in enumerate(layer.data["mcp"]["required"])
        }

    @cached_property
    def on_demand(self) -> Patterns:
        """Of servers, and of SERVER/TOOL. They change how a tool is offered, and no verdict."""
        return Patterns(
            p for layer in self._requiring for p in layer.data["mcp"].get("on_demand", ())
        )

    def is_on_demand(self, server: str, tool: str) -> bool:
        return self.on_demand.first(server, f"{server}/{tool}") is not None

    @staticmethod
    def required_matches(pattern: str, servers: Iterable[str]) -> list[str]:
        # In the mcp lists `git/*` is the whole server, like `git`.
        return [name for name in servers if not check_required([name, f"{name}/"], pattern)]

    def missing_servers(self, running: Iterable[str]) -> list[str]:
        """The `required` patterns that match no server that runs and that this agent may use."""
        servers = list(running)
        return [
            pattern
            for pattern in self.required
            if not any(map(self.may_use_server, self.required_matches(pattern, servers)))
        ]

    def argument_rules(self, key: str) -> list[Rule]:
        """The rules that may give two calls of this item different verdicts."""
        return [
            rule
            for rules in (layer.rules_on(key) for layer in self.layers)
            if any(rule.restricts for rule in rules)
            for rule in takewhile(lambda rule: rule.conditional, rules)
        ]

    @cached_property
    def quotas(self) -> "Sequence[Quota]":
        """This agent's, and those of each agent above it, for which its calls count too."""
        chain = (*self.via, self.agent)
        limited = [
            (agent, layer, layer in stack.observed)
            for depth, agent in enumerate(chain)
            for stack in [self.profiles.stack(agent, self.channel, chain[:depth])]
            for layer in (*stack.layers, *stack.observed)
            if layer.data.get("limits")
        ]
        if not limited:
            return ()
        from gatelist.policy.limits import Quota, limits_of

        limits = {layer: limits_of(layer) for _, layer, _ in limited}
        return [
            Quota.of(agent, limit, observed)
            for agent, layer, observed in limited
            for limit in limits[layer]
        ]

    def quotas_of(self, request: Request) -> "list[Quota]":
        """Those in which the call counts."""
        key = request.key
        quotas = [each for each in self.quotas if fnmatchcase(key, each.limit.rule.pattern)]
        if not any(each.limit.rule.conditional for each in quotas):
            return quotas
        call = self.call_of(parse_key(key), request.arguments or {}, request.cwd)
        return [each for each in quotas if each.limit.covers(call)]

    @cached_property
    def redacting(self) -> Sequence[Profile]:
        """The layers that name secrets. A delegate's results may reach any agent above it."""
        above = (layer for agent in self.via for layer in self.profiles.lineage(agent))
        layers = dict.fromkeys((*above, *self.layers))
        return [layer for layer in layers if any(layer.data.get("redact", {}).values())]

    def hooks(self, event: str, key: str) -> tuple[Hook, ...]:
        """The `before_tool` or `after_tool` commands for the key, of every layer and plugin."""
        if not (hooks := self._hooks[event]):
            return ()
        return tuple(hook for hook in hooks if match_any(key, hook.pattern))

    @cached_property
    def _hooks(self) -> dict[str, list[Hook]]:
        owners = [layer.hooks for layer in self.layers]
        owners += [
            facts.hooks for name, facts in self.around.plugins.items() if self._has_plugin(name)
        ]
        return {
            event: [hook for hooks in owners for hook in hooks.get(event, ())]
            for event in ("before_tool", "after_tool")
        }

    def resolve_tools(self, tools: Iterable[Tool], wanted: Wanted = None) -> list[Tool] | None:
        """`gatelist.resolve_tools` under every layer. `wanted` replaces the agent's block alone."""
        offered: list[Any] = [tools] if isinstance(tools, str) else list(tools)
        running = dict.fromkeys(server for server, _ in map(split_tool, offered) if server)
        policy = self
        if isinstance(wanted, Mapping):
            policy = self.with_tools(wanted)
        elif wanted is not None:
            policy, names = self.with_tools({}), set(as_list(wanted))
            offered = [
                tool
                for tool in offered
                if getattr(tool, "name", tool) in names or "__".join(split_tool(tool)) in names
            ]
        if missing := policy.missing_servers(running):
            from logging import getLogger

            message = "agent '%s' has no tools, because required MCP servers are missing: %s"
            getLogger("gatelist").warning(message, self.agent, ", ".join(missing))
            return None

        def passes(tool: Any) -> bool:
            key, read_only = tool_key(tool), getattr(tool, "read_only", False) is True
            return key is not None and not policy.decide(key, read_only=read_only).denied

        return list(filter(passes, offered))

    def with_tools(self, block: Mapping[str, Any]) -> "Policy":
        """This policy with another `tools` block in the agent's own profile."""
        own = self.layers[-1]
        data = checked_profile({**own.data, "tools": block})
        changed = copy(self)
        changed.layers = (*self.layers[:-1], own.with_data(data))
        if own in self.stack.delegators:
            changed.layers = (own, *changed.layers)
        return changed


def resolve_tools(
    spec: "AgentSpec",
    tools: Iterable[Tool],
    wanted: Wanted = None,
    *,
    toolsets: Mapping[str, Sequence[str]] | None = None,
) -> list[Tool] | None:
    """The tools that one profile leaves, in their order; None if a required server is missing.

    A tool is a name, or an object with `.name` and perhaps `.server`. `wanted` is the calling
    program's own choice: a dict replaces the `tools` block, and a list names the tools exactly.
    The `mcp` block holds in every case. A project's other layers are not known here: for those,
    use `Policy.resolve_tools`.
    """
    data = {**spec.to_dict(), "extends": []}
    known = {**(toolsets or {}), **BUILT_IN_TOOLSETS}
    profile = Profile(f"agent {spec.id}", data, known, lambda *place: NOWHERE.source)
    profiles = Profiles(None, {}, {spec.id: profile}, NOWHERE.source)
    return Policy(profiles, NOWHERE, spec.id).resolve_tools(tools, wanted)


def _worst(trail: Iterable[Step]) -> int:
    return max(STRICTNESS[step.verdict] for step in trail)


def _strictest(key: str, trail: Sequence[Step]) -> Decision:
    deciding = deciding_step(trail)
    return Decision(key, deciding.verdict, deciding.reason, deciding.source, tuple(trail))
