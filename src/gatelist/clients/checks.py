"""Whether each client's wiring is there and holds, for `doctor`, `install` and `show`."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from gatelist.clients.hook.event import SKILL_SHELL
from gatelist.clients.install.commands import PROGRAM, Binding, Form, binding_of_line
from gatelist.clients.install.enforcement import (
    Enforcement,
    HookStrength,
    WiredHook,
    direct_servers,
    enforcement,
    settings_files,
)
from gatelist.clients.install.layout import LAYOUTS, hooks_file, outer_settings, settings_folder
from gatelist.clients.install.parts import further_pieces, result_readers, seam_users
from gatelist.clients.install.receipt import Receipt
from gatelist.clients.install.settings import Settings, exact_text
from gatelist.clients.install.trial import why_it_does_not_deny
from gatelist.clients.names import CLIENTS
from gatelist.config.clones import IN_REPOSITORY, file_in_this_clone
from gatelist.config.documents import Problem
from gatelist.config.loader import POLICY_FILE
from gatelist.policy.errors import ConfigError
from gatelist.project import Project
from gatelist.state.trust import own_commands

# A level, a message and a source.
WiringFinding = tuple[Literal["error", "warning", "info"], str, str]

_OUTER_FORMS = (Form.USER, Form.MANAGED)
_ONLY_MANAGED_HOOKS = ("allowManagedHooksOnly", "allow_managed_hooks_only")


def installed_clients(project: Project) -> list[str]:
    """The clients whose project settings have a hook for this policy. Nothing is run."""
    hooks = {client: _read(client, Form.LOCAL, project.root).hook_for() for client in CLIENTS}
    return [
        client
        for client, hook in hooks.items()
        if hook and (not hook.binding or _is_this_policy(project, hook.policy_file))
    ]


def wiring_findings(
    project: Project, clients: Sequence[str] = CLIENTS, *, ci: bool = False
) -> Iterator[WiringFinding]:
    """With `ci`, only the project's files count, and they must work on any machine."""
    is_wired = has_outer_hook = False
    for client in clients:
        own = _read(client, Form.LOCAL, project.root)
        try:
            is_expected = _mentions_us(project, client) or (
                not ci and client in Receipt(project.state_dir).found
            )
            if is_expected:
                yield from _project_findings(project, own, ci)
            outer = [] if ci else [_read(client, form, project.root) for form in _OUTER_FORMS]
            has_outer_hook |= any(each.hooks for each in outer)
            if is_expected or any(each.hooks for each in outer):
                is_wired = True
                yield from _settings_findings(own, *outer)
                yield from _result_findings(project, [own, *outer], ci)
                yield from () if ci else _machine_findings(project.root, own, *outer)
        except ConfigError as error:
            title = LAYOUTS[client].title
            yield "error", f"{title}'s wiring cannot be read: {error.message}", error.source
    yield from _trust_findings(project) if has_outer_hook else ()
    if not is_wired:
        message = (
            "no client has the hook, so verdicts on a client's own tools are not enforced. "
            f"Run `gatelist install CLIENT` ({', '.join(clients)})."
        )
        yield "info", message, project.config.document.source()


def outer_findings(client: str) -> Iterator[WiringFinding]:
    """Of the user's and the machine's wiring, apart from any project."""
    outer = [_read(client, form, Path.home()) for form in _OUTER_FORMS]
    yield from (("error", *problem) for each in outer for problem in each.hooks_off)
    yield from _machine_findings(Path.home(), enforcement(client, {}), *outer)


def _read(client: str, form: Form, root: Path) -> Enforcement:
    names: Iterable[str] = settings_files(client)
    if not form.is_in_project:
        further = (piece.file for piece in further_pieces(Binding(client, form)))
        names = (hooks_file(client, form), *outer_settings(client, form), *further)
    texts, unreadable = {}, []
    for name in names:
        try:
            if (text := exact_text(root / name, name)) is not None:
                texts[name] = text
        except ConfigError as error:
            unreadable.append(Problem(error.message, error.source))
    found = enforcement(client, texts, form)
    return found._replace(unreadable=(*unreadable, *found.unreadable))


def _mentions_us(project: Project, client: str) -> bool:
    """A client that was never wired is no concern of ours, however its files look."""
    names = (LAYOUTS[client].hooks_file, *LAYOUTS[client].server_files)
    paths = [path for name in names if (path := project.root / name).is_file()]
    ours = rb"(?s)gatelist\W+(hook|serve)\b|gatelist\W+args\W+serve\b"
    return any(re.search(ours, path.read_bytes()) for path in paths)


def _is_this_policy(project: Project, name: str | None) -> bool:
    name = re.sub(r"^\$\{?\w+_PROJECT_DIR\}?", ".", name or POLICY_FILE)
    is_in_clone = name.startswith(IN_REPOSITORY)
    file = file_in_this_clone(name, project.root) if is_in_clone else project.root / name
    file = file / POLICY_FILE if file.is_dir() else file
    return os.path.realpath(file) == os.path.realpath(project.file)


def _mend(wiring: Enforcement, *, portable: bool = False) -> str:
    binding = (hook := wiring.hook_for()) and hook.binding
    flags = Form.PORTABLE.flag if portable else binding.form.flag if binding else ""
    flags += f" --agent {binding.agent}" if binding and binding.agent else ""
    return f"Run `gatelist install {wiring.client}{flags}`."


def _project_findings(project: Project, wiring: Enforcement, ci: bool) -> Iterator[WiringFinding]:
    layout, hook, mend = LAYOUTS[wiring.client], wiring.hook_for(), _mend(wiring, portable=ci)
    for problem in wiring.unreadable:
        if problem.source.rpartition(":")[0] in (layout.hooks_file, *layout.server_files):
            raise ConfigError(*problem)
    what = f"{layout.title}'s hook"
    if hook is None:
        message = f"{what} is missing, so its own tools are not gated. {mend}"
        yield "error", message, f"{layout.hooks_file}:1"
    elif ci and (path := _machine_path(hook.command.split())):
        yield "error", f"{what} holds a path of one machine, {path}. {mend}", hook.source
    elif not _is_this_policy(project, hook.policy_file):
        message = f"{what} is bound to another policy, {hook.policy_file or POLICY_FILE}. {mend}"
        yield "error", message, hook.source
    elif not (hook.agent or hook.default_agent or project.default_agent) and ci and hook.binding:
        yield "error", f"{what} has no agent. Set default_agent in the policy.", hook.source
    elif (agent := hook.agent or hook.default_agent) and agent not in project.agent_ids:
        yield "error", f"{what} runs as '{agent}', which is no agent. {mend}", hook.source
    else:
        yield from _hook_findings(wiring, hook, project.root, ci)
    yield from _gateway_findings(project, wiring, ci)
    for variable, source in wiring.variables.items():
        name = variable.partition("=")[0]
        yield "warning", f"{layout.title}'s settings set {name}, which steers gatelist.", source


def _machine_path(words: Iterable[str]) -> str | None:
    paths = (word.strip("'\"") for word in words)
    return next((p for p in paths if re.match(r"~?/(?!dev/|(usr/)?bin/(env|sh)$)", p)), None)


def _hook_findings(
    wiring: Enforcement, hook: WiredHook, root: Path | None, ci: bool
) -> Iterator[WiringFinding]:
    what, mend = f"{LAYOUTS[wiring.client].title}'s hook", _mend(wiring, portable=ci)
    level: Literal["error", "warning"] = "error" if ci else "warning"
    if not (binding := hook.binding):
        if hook.strength is not HookStrength.FAILS_CLOSED or hook.matcher:
            fault = "fails open, or may let calls by"
            fault += "" if ci else ". It is written by hand, so it is not tried"
            yield level, f"{what} {fault}. {mend}", hook.source
        else:
            yield "warning", f"{what} was written by hand, so it is not tried. {mend}", hook.source
        return
    for event, other in zip(wiring.events, map(wiring.hook_for, wiring.events), strict=True):
        if not other and event == SKILL_SHELL:
            yield level, f"{what} does not see the lines that a skill runs. {mend}", hook.source
        elif not other or other.matcher or (other.strength, other.binding) != _sound(binding):
            message = f"{what} is not as gatelist wrote it, and may let calls by. {mend}"
            yield "error", message, (other or hook).source
            return
    for label, source in wiring.missing.items():
        yield level, f"{LAYOUTS[wiring.client].title}'s wiring lacks {label}. {mend}", source
    if not ci:
        yield from ((*each, hook.source) for each in _run_findings(what, binding, root, mend))


def _result_findings(
    project: Project, wirings: Sequence[Enforcement], ci: bool
) -> Iterator[WiringFinding]:
    wired = [each for each in wirings if each.hook_for()]
    if wired and not any(each.sees_results for each in wired):
        for what, source in islice(result_readers(project), 1):
            message = (
                f"{what} needs each call's result, but {LAYOUTS[wired[0].client].title}'s hook "
                f"is not wired to run after a call. {_mend(wired[0], portable=ci)}"
            )
            yield "error" if ci or what == "redact" else "warning", message, source
    if wired and not any(each.sees_searches for each in wired):
        rules = (rule for each in project.config.written for rule in each.rules_on("tools:read"))
        for rule in islice((rule for rule in rules if rule.restricts and rule.paths), 1):
            title, mend = LAYOUTS[wired[0].client].title, _mend(wired[0], portable=ci)
            message = f"{title}'s search of a folder still shows this rule's files. {mend}"
            yield "warning", message, rule.source
    if wired and not any(each.has_seam for each in wired):
        for source in islice(seam_users(project, wired[0].client), 1):
            title, mend = LAYOUTS[wired[0].client].title, _mend(wired[0], portable=ci)
            yield (
                "error",
                f"{title}'s shell is not wired to start through gatelist, which this needs. {mend}",
                source,
            )


def _trust_findings(project: Project) -> Iterator[WiringFinding]:
    for commands in own_commands(project):
        if not commands.are_trusted():
            yield "warning", commands.refusal, commands.hooks[0].source


def _sound(binding: Binding) -> tuple[HookStrength, Binding]:
    return HookStrength.FAILS_CLOSED, binding


def _run_findings(
    what: str, binding: Binding, root: Path | None, mend: str
) -> Iterator[tuple[Literal["error", "warning"], str]]:
    if binding.form is Form.PORTABLE:
        if not shutil.which(PROGRAM):
            yield "warning", f"{what} denies every call here, as gatelist is not on PATH."
    elif not os.access(binding.python, os.X_OK):
        yield "error", f"{what} denies every call, as {binding.python} is gone. {mend}"
        return
    elif not binding.is_this_installation:
        message = f"{what} runs {binding.python}, not this gatelist, so it is not tried. {mend}"
        yield "warning", message
        return
    if why := why_it_does_not_deny(binding, root):
        yield "error", f"{what} fails its trial run: {why}"


def _gateway_findings(project: Project, wiring: Enforcement, ci: bool) -> Iterator[WiringFinding]:
    layout, gateway, mend = LAYOUTS[wiring.client], wiring.gateway, _mend(wiring, portable=ci)
    what = f"{layout.title}'s gateway"
    binding = (hook := wiring.hook_for()) and hook.binding
    wanted = (binding and binding.agent) or project.default_agent
    if gateway is None:
        yield "warning", f"{what} is missing. {mend}", f"{layout.server_files[-1]}:1"
        return
    agent, source = gateway.agent, gateway.source
    if ci and (path := _machine_path(gateway.argv)):
        yield "error", f"{what} holds a path of one machine, {path}. {mend}", source
    elif not _is_this_policy(project, gateway.policy_file):
        bound = gateway.policy_file or POLICY_FILE
        yield "error", f"{what} is bound to another policy, {bound}. {mend}", source
    elif agent and agent not in project.agent_ids:
        yield "error", f"{what} runs as '{agent}', which is no agent. {mend}", source
    elif binding and agent != wanted:
        message = f"{what} runs as '{agent}', but the default agent is '{wanted}'. {mend}"
        yield "warning", message, source


def _settings_findings(*wirings: Enforcement) -> Iterator[WiringFinding]:
    for wiring in wirings:
        title = LAYOUTS[wiring.client].title
        for message, source in wiring.unreadable:
            yield "warning", f"{title} reads this too: {message}", source
        yield from (("error", *problem) for problem in wiring.hooks_off)
        yield from (("warning", *problem) for problem in wiring.gateway_off)
        yield from _direct_server_findings(wiring.client, wiring.direct_servers.items())


def _direct_server_findings(
    client: str, servers: Iterable[tuple[str, str]]
) -> Iterator[WiringFinding]:
    for name, source in servers:
        message = (
            f"{LAYOUTS[client].title} reaches the server '{name}' directly. The hook judges its "
            "calls, but cannot hide its tools. Move it under `servers` in the policy."
        )
        yield "warning", message, source


def _machine_findings(
    root: Path, own: Enforcement, user: Enforcement, managed: Enforcement
) -> Iterator[WiringFinding]:
    client = own.client
    for wiring in (user, managed):
        if hook := wiring.hook_for():
            yield from _hook_findings(wiring, hook, None, ci=False)
    for settings in _readable(root, client, Form.USER):
        servers = direct_servers(client, settings, "projects", os.fspath(root))
        yield from _direct_server_findings(client, servers)
    for settings in () if managed.hooks else _readable(root, client, Form.MANAGED):
        for key in (key for key in _ONLY_MANAGED_HOOKS if settings.get(key) is True):
            message = (
                f"{LAYOUTS[client].title} runs only the machine's hooks, because of '{key}'. "
                f"An administrator must run `gatelist install {client} --managed`."
            )
            yield "error", message, settings.source(key)
    for wiring, form in ((own, Form.LOCAL), (user, Form.USER)):
        if client == "codex" and (hook := wiring.hook_for()) and hook.binding:
            yield from _codex_trust(root, hooks_file(client, form))


def _readable(root: Path, client: str, form: Form) -> Iterator[Settings]:
    for name in (hooks_file(client, form), *outer_settings(client, form)):
        with suppress(ConfigError):
            yield Settings.read(root, name)


def _codex_trust(root: Path, file: str) -> Iterator[WiringFinding]:
    hooks = Settings.read(root, file)
    settings = Settings.read(root, f"{settings_folder('codex', Form.USER)}/config.toml")
    group, index = next(
        (place[2], place[4])
        for place, handler in hooks.handlers("PreToolUse")
        if binding_of_line(handler.get("command"))
    )
    state = ("hooks", "state", f"{root / file}:pre_tool_use:{group}:{index}")
    if settings.get(*state, "enabled") is False:
        yield "error", "Codex's hook is switched off under /hooks.", settings.source(*state)
    elif not settings.get(*state, "trusted_hash"):
        message = "Codex skips the hook until you trust it: start Codex and open /hooks."
        yield "warning", message, hooks.source("hooks", "PreToolUse")
