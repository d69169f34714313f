"""Whether a change takes a client out of the policy's hold."""

import re
from collections.abc import Iterator

from gatelist.analysis.diff.changes import NotedChange
from gatelist.analysis.diff.versions import Version
from gatelist.clients.install.enforcement import Enforcement, HookStrength, WiredHook, enforcement
from gatelist.clients.install.layout import LAYOUTS
from gatelist.clients.names import CLIENTS
from gatelist.config.clones import IN_REPOSITORY
from gatelist.config.loader import POLICY_FILE


def weakened_wiring(old: Version, new: Version) -> Iterator[NotedChange]:
    # A loose copy of the policy file says nothing about the wiring.
    if not (new.mirror or new.project.file.name == old.project.file.name):
        return
    for client in CLIENTS:
        before, after = (enforcement(client, each.wiring_texts(client)) for each in (old, new))
        if before.hooks or before.gateway:
            title = LAYOUTS[client].title
            for message, source in _weakenings(before, after, old, new):
                yield NotedChange(f"{title}: {message}", source)


def _weakenings(
    before: Enforcement, after: Enforcement, old: Version, new: Version
) -> Iterator[tuple[str, str]]:
    file = f"{LAYOUTS[before.client].hooks_file}:1"
    for event in (*before.events, *before.result_events):
        was, now = before.hook_for(event), after.hook_for(event)
        if was and not now:
            yield f"the hook for {event} is removed", file
        elif was and now and (how := _how_weakened(was, now, old, new)):
            yield f"the hook for {event} {how}", now.source
    if before.has_seam and not after.has_seam:
        yield "its shell no longer starts in the sandbox", file
    if before.gateway and not after.gateway:
        yield "the gateway is removed", before.gateway.source
    elif before.gateway and after.gateway and before.gateway.argv != after.gateway.argv:
        meant = [
            (g.agent, g.channel, _policy_of(g.policy_file, v))
            for g, v in ((before.gateway, old), (after.gateway, new))
        ]
        if meant[0] != meant[1] or after.gateway.argv[:2] not in (
            before.gateway.argv[:2],
            ("gatelist", "serve"),
        ):
            yield "the gateway runs as another agent, policy or program", after.gateway.source
    known = {each.message for each in (*before.hooks_off, *before.gateway_off, *before.unreadable)}
    for problem in (*after.hooks_off, *after.gateway_off, *after.unreadable):
        if problem.message not in known:
            yield problem.message.rstrip("."), problem.source
    for found, earlier, words in (
        (after.direct_servers, before.direct_servers, "it now reaches the server {} directly"),
        (after.missing, before.missing, "its wiring now lacks {}"),
        (after.variables, before.variables, "its settings now set {}, which steers gatelist"),
    ):
        for name in (each for each in found if each not in earlier):
            yield words.format(name.partition("=")[0]), found[name]


def _how_weakened(was: WiredHook, now: WiredHook, old: Version, new: Version) -> str:
    if now.strength < was.strength or (
        now.strength is HookStrength.UNKNOWN and now.command != was.command
    ):
        return "may now let a denied call by"
    if now.matcher not in (None, was.matcher):
        return f"now sees only {now.matcher}"
    if (was.agent, was.default_agent) != (now.agent, now.default_agent):
        return "runs as another agent"
    if _policy_of(was.policy_file, old) != _policy_of(now.policy_file, new):
        return "is bound to another policy"
    if now.binding and now.binding.python not in ("", was.binding and was.binding.python):
        return "runs another program"
    if not now.binding and now.command != was.command:
        return "is rewritten by hand, and may run another program"
    return ""


def _policy_of(written: str | None, version: Version) -> str:
    """Empty for the version's own policy, however a clone or a machine names it."""
    name = re.sub(r"^\$\{?\w+_PROJECT_DIR\}?/|^\./", "", written or POLICY_FILE)
    own = version.real(version.project.file)
    in_clone = name.startswith(IN_REPOSITORY) and version.name_in_clone == name
    return "" if in_clone or name in (own, version.project.file.name) else name
