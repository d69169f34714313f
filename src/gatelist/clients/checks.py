"""Whether each client's wiring is there and holds, for `doctor` and `show`."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from gatelist.clients.install.commands import (
    Binding,
    binding_of_line,
    binding_of_plugin,
    is_gateway,
    option,
    why_it_does_not_deny,
)
from gatelist.clients.install.layout import LAYOUTS, hook_handler, server_argv, why_it_is_skipped
from gatelist.clients.install.receipt import Receipt
from gatelist.clients.install.settings import Settings, exact_text
from gatelist.clients.names import CLIENTS, GATEWAY
from gatelist.config.servers import is_switched_on
from gatelist.policy.errors import ConfigError
from gatelist.project import Project

# A level, a message and a source.
Finding = tuple[Literal["error", "warning", "info"], str, str]

# For each client, the settings that switch its hooks off, and the value that does it.
_HOOK_SWITCHES: dict[str, list[tuple[tuple[str, ...], bool]]] = {
    "claude": [(("disableAllHooks",), True)],
    "codex": [(("features", "hooks"), False), (("features", "codex_hooks"), False)],
    "gemini": [(("hooksConfig", "enabled"), False)],
}
_SERVER_DENY_LISTS = (("disabledMcpjsonServers",), ("mcp", "excluded"))


def installed_clients(project: Project) -> list[str]:
    """The clients whose project settings have a hook for this policy. Nothing is run."""
    return [client for client in CLIENTS if _Wiring(project, client).has_hook]


def wiring_findings(project: Project, clients: tuple[str, ...] = CLIENTS) -> Iterator[Finding]:
    wired = False
    for client in clients:
        wiring = _Wiring(project, client)
        try:
            if wiring.is_expected:
                wired = True
                yield from wiring.findings()
        except ConfigError as error:
            yield "error", f"{wiring.title}'s wiring cannot be read: {error.message}", error.source
    if not wired:
        message = (
            "no client has the hook, so verdicts on a client's own tools are not enforced. "
            f"Run `gatelist install CLIENT` ({', '.join(clients)})."
        )
        yield "info", message, project.config.document.source()


class _Wiring:
    def __init__(self, project: Project, client: str) -> None:
        self._project = project
        self._client = client
        self._layout = LAYOUTS[client]
        self.title = self._layout.title
        self._mend = f"Run `gatelist install {client}`."

    @property
    def has_hook(self) -> bool:
        try:
            if self._binding is None:
                return self._has_hand_written_hook
            return self._is_this_policy(self._binding.policy_file)
        except ConfigError:
            return False

    @property
    def is_expected(self) -> bool:
        """A client that was never wired is no concern of ours, however its files look."""
        if self._client in Receipt(self._project.state_dir).found:
            return True
        names = (self._layout.hooks_file, *self._layout.server_files)
        paths = [path for name in names if (path := self._project.root / name).is_file()]
        ours = rb"(?s)gatelist\W+(hook|serve)\b|gatelist\W+args\W+serve\b"
        return any(re.search(ours, path.read_bytes()) for path in paths)

    def findings(self) -> Iterator[Finding]:
        yield from self._hook_findings()
        yield from self._gateway_findings()
        for name in dict.fromkeys(
            (*self._layout.server_files, *self._own_hook_files, *self._layout.other_settings)
        ):
            try:
                settings = Settings.read(self._project.root, name)
            except ConfigError as error:
                yield "warning", f"{self.title} reads this too: {error.message}", error.source
            else:
                yield from self._switches(settings)
                yield from self._direct_servers(settings)
        if self._client == "codex" and self._binding:
            yield from self._codex_trust()

    @property
    def _own_hook_files(self) -> tuple[str, ...]:
        return (self._layout.hooks_file,) if self._layout.events else ()

    @cached_property
    def _hooks(self) -> Settings:
        return Settings.read(self._project.root, self._layout.hooks_file)

    @cached_property
    def _plugin(self) -> str:
        name = self._layout.hooks_file
        return (exact_text(self._project.root / name, name) or "").replace("\r\n", "\n")

    @property
    def _tool_hook_lines(self) -> list[object]:
        events = list(self._layout.events)[:1]
        return [each.get("command") for event in events for _, each in self._hooks.handlers(event)]

    @cached_property
    def _binding(self) -> Binding | None:
        if not self._layout.events:
            return binding_of_plugin(self._plugin)
        return next(filter(None, map(binding_of_line, self._tool_hook_lines)), None)

    @property
    def _has_hand_written_hook(self) -> bool:
        ours = rf"gatelist\b.*\bhook\b.*\b{self._client}\b"
        return any(re.search(ours, str(line)) for line in self._tool_hook_lines)

    def _is_this_policy(self, path: str) -> bool:
        return os.path.realpath(self._project.root / path) == os.path.realpath(self._project.file)

    def _hook_findings(self) -> Iterator[Finding]:
        binding, name = self._binding, self._layout.hooks_file
        source = self._hooks.source("hooks") if self._layout.events else f"{name}:1"
        hook = f"{self.title}'s hook"
        if binding is None and self._has_hand_written_hook:
            yield "warning", f"{hook} was written by hand, so it is not tried. {self._mend}", source
        elif binding is None:
            yield (
                "error",
                f"{hook} is missing, so its own tools are not gated. {self._mend}",
                source,
            )
        elif not self._is_this_policy(binding.policy_file):
            message = f"{hook} is bound to another policy, {binding.policy_file}. {self._mend}"
            yield "error", message, source
        elif changed := self._changed_part(binding._replace(client=self._client)):
            yield (
                "error",
                f"{hook} is not as gatelist wrote it, and may let calls by. {self._mend}",
                changed,
            )
        elif not os.access(binding.python, os.X_OK):
            message = f"{hook} denies every call, as {binding.python} is gone. {self._mend}"
            yield "error", message, source
        elif not binding.is_this_installation:
            message = f"{hook} runs {binding.python}, not this gatelist, so it is not tried."
            yield "warning", f"{message} {self._mend}", source
        elif why := why_it_does_not_deny(binding):
            yield "error", f"{hook} fails its trial run: {why}", source
        if (
            binding
            and self._layout.events
            and (skip := why_it_is_skipped(self._client, self._hooks))
        ):
            yield "error", skip.message, skip.source

    def _changed_part(self, binding: Binding) -> str | None:
        if not self._layout.events:
            return None if self._plugin == binding.plugin else f"{self._layout.hooks_file}:1"
        for event, matcher in self._layout.events.items():
            if not any(
                handler == hook_handler(binding)
                and self._hooks.get(*place[:-2], "matcher") in (matcher, None, "")
                for place, handler in self._hooks.handlers(event)
            ):
                return self._hooks.source("hooks", event)
        return None

    def _gateway_findings(self) -> Iterator[Finding]:
        place = (self._layout.servers_key, GATEWAY)
        files = [Settings.read(self._project.root, name) for name in self._layout.server_files]
        settings = next((each for each in files if each.get(*place)), files[-1])
        argv, source = server_argv(settings.get(*place)), settings.source(*place)
        gateway = f"{self.title}'s gateway"
        agent = option(argv, "--agent")
        wanted = (self._binding and self._binding.agent) or self._project.default_agent
        if not is_gateway(argv):
            yield "warning", f"{gateway} is missing. {self._mend}", source
        elif not self._is_this_policy(bound := option(argv, "-c", "--config") or "gatelist.yaml"):
            yield "error", f"{gateway} is bound to another policy, {bound}. {self._mend}", source
        elif agent and agent not in self._project.agent_ids:
            yield "error", f"{gateway} runs as '{agent}', which is no agent. {self._mend}", source
        elif not is_switched_on(settings.get(*place)):
            yield "warning", f"{gateway} is switched off. {self._mend}", source
        elif self._binding and agent != wanted:
            message = f"{gateway} runs as '{agent}', but the default agent is '{wanted}'."
            yield "warning", f"{message} {self._mend}", source

    def _switches(self, settings: Settings) -> Iterator[Finding]:
        off = [
            place
            for place, value in _HOOK_SWITCHES.get(self._client, ())
            if settings.get(*place) is value
        ]
        names = (GATEWAY, self._binding and self._binding.hook_line)
        if any(name in names for name in settings.items("hooksConfig", "disabled")):
            off.append(("hooksConfig", "disabled"))
        for place in off:
            message = f"{self.title}'s hook is switched off by '{'.'.join(place)}'."
            yield "error", message, settings.source(*place)
        for place in _SERVER_DENY_LISTS:
            if GATEWAY in settings.items(*place):
                message = f"{self.title}'s gateway is switched off by '{'.'.join(place)}'."
                yield "warning", message, settings.source(*place)

    def _direct_servers(self, settings: Settings) -> Iterator[Finding]:
        key = self._layout.servers_key
        for table in ((key,), ("projects", os.fspath(self._project.root), key)):
            for name in settings.items(*table):
                entry = settings.get(*table, name) if isinstance(name, str) else None
                if name != GATEWAY and isinstance(entry, dict) and is_switched_on(entry):
                    message = (
                        f"{self.title} reaches the server '{name}' directly. The hook judges its "
                        "calls, but cannot hide its tools. Move it under `servers` in the policy."
                    )
                    yield "warning", message, settings.source(*table, name)

    def _codex_trust(self) -> Iterator[Finding]:
        name = self._layout.other_settings[0]
        if home := os.environ.get("CODEX_HOME"):
            name = os.path.join(home, "config.toml")
        settings = Settings.read(self._project.root, name)
        prefix = f"{self._project.root / self._layout.hooks_file}:pre_tool_use:"
        group, index = next(
            (place[2], place[4])
            for place, handler in self._hooks.handlers("PreToolUse")
            if binding_of_line(handler.get("command"))
        )
        state = ("hooks", "state", f"{prefix}{group}:{index}")
        if settings.get(*state, "enabled") is False:
            yield "error", "Codex's hook is switched off under /hooks.", settings.source(*state)
        elif not settings.get(*state, "trusted_hash"):
            message = "Codex skips the hook until you trust it: start Codex and open /hooks."
            yield "warning", message, self._hooks.source("hooks", "PreToolUse")
