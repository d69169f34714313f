"""What loosens a policy without changing a verdict: new code that runs, and guards that go."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gatelist.analysis.diff.versions import Version
from gatelist.analysis.proof.names import has_plugin
from gatelist.catalog.pins import read_lock
from gatelist.config.loader import DEFAULT_SKILL_DIR
from gatelist.config.locations import anchored
from gatelist.config.own_files import hook_scripts
from gatelist.config.servers import ServerSpec
from gatelist.policy.patterns import is_literal
from gatelist.policy.policy import Policy
from gatelist.policy.surroundings import PLUGIN_SERVER_SEPARATOR, Hook
from gatelist.state.audit.redact import mask

_MODES = ("plan", "dont_ask", "default", "accept_edits", "bypass", "observe")
_TRUST = ("untrusted", "community", "verified")
# By exclusion, so that a field that is added later counts.
_HARMLESS_FIELDS = (
    "name",
    "root",
    "source",
    "start_timeout",
    "call_timeout",
    "protocol",
    "lazy",
    "owner",
)
_SERVER_FIELDS = [field for field in ServerSpec._fields if field not in _HARMLESS_FIELDS]


class NotedChange(NamedTuple):
    message: str
    source: str


class Side(NamedTuple):
    version: Version
    policy: Policy


def of_project(old: Version, new: Version) -> Iterator[NotedChange]:
    before, after = old.project, new.project
    source = after.config.source
    # With no default, a client that names no agent is refused.
    if after.default_agent not in (None, before.default_agent):
        was, now = before.default_agent or "nobody", after.default_agent
        yield NotedChange(f"default_agent changes from {was} to {now}", source("default_agent"))
    if (folders := _skill_dirs(new)) != _skill_dirs(old):
        yield NotedChange(f"skill_dirs changes to [{', '.join(folders)}]", source("skill_dirs"))
    yield from _plugins(old, new)
    for name, spec in after.servers.items():
        yield from _server(old, before.servers.get(name), new, spec)
    yield from _pins(old, new)


def of_agent(old: Side, new: Side) -> Iterator[NotedChange]:
    yield from _modes(old.policy, new.policy)
    yield from _requirements(old.policy, new.policy)
    yield from _hooks(old, new)
    before = old.version.project.servers_of(old.policy.agent)
    after = new.version.project
    for name, spec in after.servers_of(new.policy.agent).items():
        for change in _server(old.version, before.get(name), new.version, spec):
            if spec is not after.servers.get(name) or new.policy.may_use_server(name):
                yield change


def commands_of(version: Version) -> Iterator[NotedChange]:
    """Each command that the policy would run, and each address that it would connect to."""
    project = version.project
    private = (each for agent in project.agent_ids for each in project.servers_of(agent).values())
    for spec in {each.source: each for each in (*project.servers.values(), *private)}.values():
        yield NotedChange(f"the server {spec.name}: {_runs(version, spec)}", spec.source)
    for event, hook in project.hooks_of(project.config):
        yield NotedChange(f"a {event} hook: {mask(version.real(hook.command))}", hook.source)


def _runs(version: Version, spec: ServerSpec) -> str:
    return mask(version.real(spec.url or " ".join((spec.command, *spec.args))))


def _skill_dirs(version: Version) -> list[str]:
    written = version.project.config.merged.folders("skill_dirs", DEFAULT_SKILL_DIR)
    return list(dict.fromkeys(map(os.path.normpath, written)))


def _plugins(old: Version, new: Version) -> Iterator[NotedChange]:
    for name, plugin in new.project.plugins.items():
        facts, before = plugin.facts, old.project.plugins.get(name)
        trust = before.facts.trust if before else "untrusted"
        if _TRUST.index(facts.trust) > _TRUST.index(trust):
            message = f"the plugin {name} rises from {trust} to {facts.trust}"
        elif before and (gained := facts.gives - before.facts.gives):
            message = f"the plugin {name} may now give {' and '.join(sorted(gained))}"
        elif before and facts.gives and _plugin_path(old, name) != _plugin_path(new, name):
            message = f"the plugin {name} now comes from {_plugin_path(new, name)}"
        else:
            continue
        yield NotedChange(message, facts.source)


def _plugin_path(version: Version, name: str) -> str:
    path: str = version.project.config.data["plugins"][name]["path"]
    return os.path.normpath(path)


def _server(
    old: Version, before: ServerSpec | None, new: Version, after: ServerSpec
) -> Iterator[NotedChange]:
    runs = _runs(new, after)
    if before is None:
        yield NotedChange(f"the server {after.name} is new: {runs}", after.source)
        return
    was, now = _definition(old, before), _definition(new, after)
    if after.sandbox:
        was["sandbox"] = now["sandbox"]
    if changed := [field for field in _SERVER_FIELDS if was[field] != now[field]]:
        # Names only: the values of `env` and `headers` may be secrets.
        message = f"the server {after.name} changes its {' and '.join(changed)}: {runs}"
        yield NotedChange(message, after.source)


def _definition(version: Version, spec: ServerSpec) -> dict[str, str]:
    plugin = version.project.plugins.get(spec.name.partition(PLUGIN_SERVER_SEPARATOR)[0])
    fields = {}
    for field in _SERVER_FIELDS:
        value = getattr(spec, field)
        text = str(sorted(value.items()) if isinstance(value, dict) else value)
        if plugin and PLUGIN_SERVER_SEPARATOR in spec.name:
            text = version.real(text).replace(version.real(plugin.folder), "${PLUGIN}")
        fields[field] = text
    return fields


def _pins(old: Version, new: Version) -> Iterator[NotedChange]:
    project = new.project
    # A loose copy of the policy file says nothing about the lock.
    if not (old.mirror or new.mirror or project.lock_file.exists()):
        return
    after = read_lock(project.lock_file)
    for name, pinned in read_lock(old.project.lock_file).items():
        agent, _, server = name.rpartition("/")
        servers = project.servers_of(agent) if agent in project.agent_ids else project.servers
        source = f"{project.lock_file.name}:1"
        if name not in after:
            if server in servers:
                yield NotedChange(f"the server {name} is no longer pinned", source)
        elif keys := [key for key, each in after[name].items() if pinned.get(key) != each]:
            yield NotedChange(f"new definitions are pinned for {', '.join(keys)}", source)


def _modes(old: Policy, new: Policy) -> Iterator[NotedChange]:
    before = {layer.label: layer for layer in old.layers}
    before[new.layers[-1].label] = old.layers[-1]
    for layer in new.layers:
        was = before.get(layer.label, layer).mode
        if _MODES.index(layer.mode) > _MODES.index(was):
            message = f"the mode of {layer.label} loosens from {was} to {layer.mode}"
            yield NotedChange(message, layer.locate("permission_mode"))


def _requirements(old: Policy, new: Policy) -> Iterator[NotedChange]:
    before, after = (dict.fromkeys(map(_server_pattern, each.required)) for each in (old, new))
    source = new.layers[-1].locate("mcp")
    for pattern in before:
        if pattern not in after:
            yield NotedChange(f"the server {pattern} is no longer required", source)
    if before and after and (old.on_missing, new.on_missing) == ("refuse", "no_tools"):
        yield NotedChange("a missing server no longer stops the turn", source)


def _server_pattern(pattern: str) -> str:
    server = pattern.removesuffix("/*")
    return server if is_literal(server) else pattern


def _hooks(old: Side, new: Side) -> Iterator[NotedChange]:
    for event in ("before_tool", "after_tool"):
        before, after = _hooks_on(old.policy, event), _hooks_on(new.policy, event)
        for identity, hook in after.items():
            name = f"the {event} hook '{mask(hook.command)}'"
            if identity not in before:
                yield NotedChange(f"{name} on {hook.matcher or hook.pattern} is new", hook.source)
            elif edited := _edited(old.version, new.version, hook):
                yield NotedChange(f"{name} runs {edited}, which has changed", hook.source)
        for identity, hook in before.items():
            if event == "before_tool" and identity not in after:
                name = f"the {event} hook '{mask(hook.command)}' on {hook.matcher or hook.pattern}"
                yield NotedChange(f"{name} is gone", new.policy.layers[-1].locate("hooks"))


def _hooks_on(policy: Policy, event: str) -> dict[tuple[str, ...], Hook]:
    owners = [layer.hooks for layer in policy.layers]
    owners += [
        each.hooks for name, each in policy.around.plugins.items() if has_plugin(policy, name)
    ]
    return {
        (hook.command, hook.pattern, hook.matcher, hook.plugin_root and hook.layer): hook
        for hooks in owners
        for hook in hooks.get(event, ())
    }


def _edited(old: Version, new: Version, hook: Hook) -> str:
    """A script of the hook's that has other contents, or that a revision lacked."""
    root = new.project.root
    plugin = os.path.relpath(hook.plugin_root or root, root)
    command = re.sub(r"\$\{?CLAUDE_PLUGIN_ROOT\b\}?", lambda _: plugin, hook.command)
    for name in _script_names(new, command):
        before, after = (anchored(name, each.project.root) for each in (old, new))
        if not after.is_file():
            continue
        # A loose copy of the policy file says nothing about a script that is not beside it.
        if not before.is_file():
            if old.mirror and not hook.plugin_root:
                return name
        elif before.read_bytes().splitlines() != after.read_bytes().splitlines():
            return name
    return ""


def _script_names(version: Version, command: str) -> Iterator[str]:
    """From the project's root. A package that is run with `-m` stands for its modules."""
    root = version.real(version.project.root)
    for script in hook_scripts(command, version.project.root):
        placed = Path(version.mirror + version.real(script))
        for file in sorted(placed.rglob("*.py")) if placed.is_dir() else [placed]:
            yield os.path.relpath(version.real(file), root)
