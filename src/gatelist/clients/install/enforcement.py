"""What the texts of a client's settings files enforce. It reads no file and runs nothing.

`doctor` gives it the files on disk, and `diff` those of two revisions.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from enum import IntEnum
from hashlib import sha256
from typing import Any, NamedTuple

from gatelist.clients.install.commands import (
    MODULE_VARIABLES,
    Binding,
    Form,
    binding_of_line,
    binding_of_plugin,
    is_gateway,
    option,
)
from gatelist.clients.install.layout import LAYOUTS, hooks_file, server_argv, why_it_is_skipped
from gatelist.clients.install.parts import further_pieces, hook_handler
from gatelist.clients.install.settings import Settings
from gatelist.clients.names import GATEWAY, SHELL_PREFIX
from gatelist.config.documents import Problem
from gatelist.config.servers import is_switched_on
from gatelist.policy.errors import ConfigError

Texts = Mapping[str, str]

# For each client, the settings that switch its hooks off, and the value that does it.
_HOOK_SWITCHES: dict[str, list[tuple[tuple[str, ...], bool]]] = {
    "claude": [(("disableAllHooks",), True)],
    "codex": [(("features", "hooks"), False), (("features", "codex_hooks"), False)],
    "gemini": [(("hooksConfig", "enabled"), False)],
}
_SERVER_DENY_LISTS = (("disabledMcpjsonServers",), ("mcp", "excluded"))
_STEERING = re.compile(
    "|".join(("GATELIST_.*", "XDG_.*", "HOME", "PATH", "BASH_ENV", "LD_.*", *MODULE_VARIABLES))
)
# The plugins that earlier releases wrote, by the digest of all but their COMMAND line.
_EARLIER_PLUGINS = ("0e08b138d385e50400ec95acfcc19a2135e15bcc054583531cb71c99ffb5149f",)
_PLAIN_HOOK = re.compile(
    r"(?:[\w./-]*/)?(?:python[\d.]* +(?:-[EIP]+ +)?-m +)?gatelist +hook +(?P<client>\w+)"
    r"""(?: +(?:-c|--config|--agent|--default-agent|--timeout)[ =] *[\w.:/"'${}][\w.:/"'${}-]*)*"""
    r"(?P<or_deny> *\|\| *exit +2)? *"
)


class HookStrength(IntEnum):
    UNKNOWN = 0  # it may let a denied call by
    FAILS_OPEN = 1  # it denies, but the call runs where gatelist is missing or crashes
    FAILS_CLOSED = 2


class WiredHook(NamedTuple):
    event: str
    matcher: str | None  # None for all of the event
    strength: HookStrength
    agent: str | None  # whatever the client says
    default_agent: str | None
    policy_file: str | None  # as written; None for the nearest
    command: str
    binding: Binding | None  # None for one that was written by hand
    source: str


class WiredGateway(NamedTuple):
    agent: str | None
    channel: str | None
    policy_file: str | None
    argv: tuple[str, ...]
    source: str


class Enforcement(NamedTuple):
    client: str
    hooks: tuple[WiredHook, ...]
    # Why the client runs none of these hooks.
    hooks_off: tuple[Problem, ...]
    gateway: WiredGateway | None
    gateway_off: tuple[Problem, ...]
    # The servers that the client reaches past the gateway, each with its source.
    direct_servers: Mapping[str, str]
    # What `install` writes beside the hook and these files lack, each with its file.
    missing: Mapping[str, str]
    # The variables that the settings give the hook or the gateway, and that can steer it:
    # each as NAME=VALUE, with its source.
    variables: Mapping[str, str]
    unreadable: tuple[Problem, ...]
    # Whether the client's shell can be put in a box.
    has_seam: bool = False

    @property
    def events(self) -> tuple[str, ...]:
        """All that need a hook. The first is the one for tool calls."""
        return _events(self.client)

    @property
    def result_events(self) -> tuple[str, ...]:
        """Those that follow a call. Only some policies need a hook for them."""
        return _result_events(self.client)

    @property
    def sees_results(self) -> bool:
        hooks = map(self.hook_for, self.result_events)
        return all(hook and hook.strength and not hook.matcher for hook in hooks)

    @property
    def sees_searches(self) -> bool:
        """Codex has no search tool of its own."""
        return self.client == "codex" or bool(self.hook_for(self.result_events[0]))

    def hook_for(self, event: str | None = None) -> WiredHook | None:
        """The event's best hook; by default, that for tool calls."""
        hooks = [hook for hook in self.hooks if hook.event == (event or self.events[0])]
        return max(hooks, key=lambda hook: (hook.matcher is None, hook.strength), default=None)


def settings_files(client: str) -> tuple[str, ...]:
    """The files of a project that `enforcement` wants, relative to the policy's folder."""
    layout = LAYOUTS[client]
    further = (piece.file for piece in further_pieces(Binding(client, Form.PORTABLE)))
    names = (layout.hooks_file, *layout.server_files, *layout.other_settings, *further)
    return tuple(dict.fromkeys(names))


def enforcement(client: str, texts: Texts, form: Form = Form.PORTABLE) -> Enforcement:
    """`texts` has each file that exists, by name. `form` says only whose files they are."""
    files, unreadable = _parsed(texts)
    name = hooks_file(client, form)
    hooks = tuple(_hooks(client, name, texts.get(name, ""), files.get(name)))
    binding = next((hook.binding for hook in hooks if hook.binding), None)
    hooks_off = [each for one in files.values() for each in _hook_switches(client, one, hooks)]
    if hooks and name in files and (skip := why_it_is_skipped(client, files[name])):
        hooks_off.append(skip)
    gateway = _gateway(client, files)
    return Enforcement(
        client,
        hooks,
        tuple(hooks_off),
        gateway,
        tuple(each for one in files.values() for each in _gateway_switches(client, one, gateway)),
        dict(each for one in files.values() for each in direct_servers(client, one)),
        dict(_missing(binding, texts)) if binding else {},
        dict(each for one in files.values() for each in _variables(client, one)),
        tuple(unreadable),
        _has_seam(client, binding, files),
    )


def _has_seam(client: str, binding: Binding | None, files: Mapping[str, Settings]) -> bool:
    if client == "claude":
        prefixes = {str(one.get("env", SHELL_PREFIX)) for one in files.values()} - {"None"}
        return binding is not None and prefixes == {binding.shell}
    return binding is not None and (client != "opencode" or binding.boxes)


def binding_in(client: str, name: str, text: str | None) -> Binding | None:
    """Of the hook that `install` wrote into this file."""
    hooks = _hooks(client, name, text or "", _parsed({name: text or ""})[0].get(name))
    return next((hook.binding for hook in hooks if hook.binding), None)


def direct_servers(client: str, settings: Settings, *within: str) -> Iterator[tuple[str, str]]:
    table = (*within, LAYOUTS[client].servers_key)
    for name in settings.items(*table):
        entry = settings.get(*table, name) if isinstance(name, str) else None
        is_ours = name == GATEWAY and is_gateway(server_argv(entry))
        if isinstance(entry, dict) and is_switched_on(entry) and not is_ours:
            yield name, settings.source(*table, name)


def _events(client: str) -> tuple[str, ...]:
    return tuple(LAYOUTS[client].events) or ("tool.execute.before",)


def _result_events(client: str) -> tuple[str, ...]:
    return tuple(LAYOUTS[client].result_events) or ("tool.execute.after",)


def _parsed(texts: Texts) -> tuple[dict[str, Settings], list[Problem]]:
    files, unreadable = {}, []
    for name, text in texts.items():
        try:
            if name.endswith((".json", ".jsonc", ".toml")):
                files[name] = Settings(name, text)
        except ConfigError as error:
            unreadable.append(Problem(error.message, error.source))
    return files, unreadable


def _hooks(client: str, name: str, text: str, settings: Settings | None) -> Iterator[WiredHook]:
    if client == "opencode":
        yield from _plugin_hook(name, text.replace("\r\n", "\n"))
        return
    for event, widest in LAYOUTS[client].matchers.items() if settings else ():
        assert settings
        for place, handler in settings.handlers(event):
            line = str(handler.get("command"))
            if not re.search(rf"gatelist\b.*\bhook\b.*\b{client}\b", line):
                continue
            matcher = settings.get(*place[:-2], "matcher")
            argv, binding = _words(line), binding_of_line(line)
            yield WiredHook(
                event,
                None if matcher in (widest, None, "", "*", ".*") else str(matcher),
                _strength(client, handler, binding),
                option(argv, "--agent"),
                option(argv, "--default-agent"),
                option(argv, "-c", "--config"),
                line,
                binding,
                settings.source(*place),
            )


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def _strength(client: str, handler: dict[str, Any], binding: Binding | None) -> HookStrength:
    if binding:
        is_as_written = handler == hook_handler(binding._replace(client=client))
        return HookStrength.FAILS_CLOSED if is_as_written else HookStrength.UNKNOWN
    plain = _PLAIN_HOOK.fullmatch(str(handler["command"]))
    is_usual = handler.keys() <= {"type", "command", "name", "timeout", "onFailure"}
    if not (plain and plain["client"] == client and is_usual and handler.get("type") == "command"):
        return HookStrength.UNKNOWN
    if client == "claude" and handler.get("onFailure") == "block":
        return HookStrength.FAILS_CLOSED
    # A client that gives up before the hook does runs the call.
    patience = handler.get("timeout", 60_000 if client == "gemini" else 60)
    own = option(_words(plain[0]), "--timeout") or "50"
    waits = (
        own.isdecimal()
        and isinstance(patience, int | float)
        and patience > int(own) * (1000 if client == "gemini" else 1)
    )
    return HookStrength.FAILS_CLOSED if plain["or_deny"] and waits else HookStrength.FAILS_OPEN


def _plugin_hook(name: str, text: str) -> Iterator[WiredHook]:
    if not (binding := binding_of_plugin(text)):
        return
    own = binding._replace(client="opencode")
    command = next(line for line in own.plugin.splitlines(True) if line.startswith("const COMMAND"))
    rest = sha256(text.replace(command, "", 1).encode(errors="replace")).hexdigest()
    is_sound = text == own.plugin or (command in text and rest in _EARLIER_PLUGINS)
    hook = WiredHook(
        _events("opencode")[0],
        None,
        HookStrength.FAILS_CLOSED if is_sound else HookStrength.UNKNOWN,
        None,
        binding.agent,
        binding.policy_file or None,
        shlex.join(binding.hook_argv),
        binding,
        f"{name}:1",
    )
    yield hook
    if text == own.plugin:
        matcher = None if binding.sees_results else "grep"
        yield hook._replace(event=_result_events("opencode")[0], matcher=matcher)


def _hook_switches(
    client: str, settings: Settings, hooks: tuple[WiredHook, ...]
) -> Iterator[Problem]:
    off = [
        place for place, value in _HOOK_SWITCHES.get(client, ()) if settings.get(*place) is value
    ]
    names = (GATEWAY, *(hook.command for hook in hooks))
    if any(name in names for name in settings.items("hooksConfig", "disabled")):
        off.append(("hooksConfig", "disabled"))
    for place in off:
        message = f"{LAYOUTS[client].title}'s hook is switched off by '{'.'.join(place)}'."
        yield Problem(message, settings.source(*place))


def _gateway(client: str, files: Mapping[str, Settings]) -> WiredGateway | None:
    place = (LAYOUTS[client].servers_key, GATEWAY)
    for settings in (files[name] for name in LAYOUTS[client].server_files if name in files):
        if is_gateway(argv := server_argv(settings.get(*place))):
            agent, channel = option(argv, "--agent"), option(argv, "--channel")
            policy_file = option(argv, "-c", "--config")
            return WiredGateway(agent, channel, policy_file, tuple(argv), settings.source(*place))
    return None


def _gateway_switches(
    client: str, settings: Settings, gateway: WiredGateway | None
) -> Iterator[Problem]:
    what = f"{LAYOUTS[client].title}'s gateway"
    for place in _SERVER_DENY_LISTS:
        if GATEWAY in settings.items(*place):
            message = f"{what} is switched off by '{'.'.join(place)}'."
            yield Problem(message, settings.source(*place))
    place = (LAYOUTS[client].servers_key, GATEWAY)
    if gateway and isinstance(entry := settings.get(*place), dict):
        if not is_switched_on(entry):
            yield Problem(f"{what} is switched off.", settings.source(*place))
        elif tuple(server_argv(entry)) not in ((), gateway.argv):
            yield Problem(f"{what} has a second, different command.", settings.source(*place))


def _missing(binding: Binding, texts: Texts) -> Iterator[tuple[str, str]]:
    for piece in further_pieces(binding):
        try:
            if piece.holds(texts.get(piece.file)):
                continue
        except ConfigError:
            pass
        yield piece.label, f"{piece.file}:1"


def _variables(client: str, settings: Settings) -> Iterator[tuple[str, str]]:
    entry = (LAYOUTS[client].servers_key, GATEWAY)
    for table in (("env",), (*entry, "env"), (*entry, "environment")):
        for name in settings.items(*table):
            value = settings.get(*table, name) if isinstance(name, str) else None
            is_passed_on = value in (f"${{{name}}}", f"${{{name}:-}}")
            if value and not is_passed_on and _STEERING.fullmatch(name):
                yield f"{name}={value}", settings.source(*table, name)
