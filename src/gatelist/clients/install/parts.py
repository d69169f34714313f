"""The pieces that each client's wiring is made of, in each form."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gatelist.clients.install.commands import CLIENT_TIMEOUT, Binding, Form
from gatelist.clients.install.layout import LAYOUTS, hooks_file, settings_folder
from gatelist.clients.install.pieces import (
    MARK,
    HookGroup,
    ListItems,
    OwnFile,
    Piece,
    TomlBlock,
    Value,
)
from gatelist.clients.names import GATEWAY, LEAD_IN, SHELL_PREFIX
from gatelist.policy.confinement import mode_of
from gatelist.project import Project

_START_TIMEOUT = 60
_GATEWAY_VARIABLES = (
    "GATELIST_ASK_TIMEOUT",
    "GATELIST_DATABASE_URL",
    "GATELIST_STATE_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
)
# Gemini CLI hands a project's `.env` to the hook, and an agent may be able to write that file.
_NOT_FROM_DOTENV = (
    *("GATELIST_AGENT", "GATELIST_CONFIG", *_GATEWAY_VARIABLES),
    *("BASH_ENV", "SHELLOPTS", "LD_AUDIT", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONUSERBASE"),
)


def hook_pieces(binding: Binding) -> Iterator[Piece]:
    """What makes the client ask the hook."""
    file, layout = hooks_file(binding.client, binding.form), LAYOUTS[binding.client]
    events = layout.matchers if binding.sees_results else layout.events
    if binding.client == "opencode":
        yield OwnFile(file, binding.plugin)
    elif file.endswith(".toml"):
        yield TomlBlock(file, "".join(_hook_table(binding, event) for event in events))
    else:
        for event in layout.matchers:
            group = _hook_group(binding, event) if event in events else None
            if group is None and layout.searches and event == next(iter(layout.result_events)):
                group = {**_hook_group(binding, event), "matcher": layout.searches}
            yield HookGroup(file, event, group)


def result_readers(project: Project) -> Iterator[tuple[str, str]]:
    """What in the policy needs the hook to run after each call too, with its source."""
    for config in (project.config, *project.config.further):
        for event, hook in project.hooks_of(config):
            if event == "after_tool":
                yield "an after_tool hook", hook.source
        yield from (
            ("redact", each.locate("redact")) for each in config.written if "redact" in each.data
        )


def seam_users(project: Project, client: str) -> Iterator[str]:
    """Where the policy needs the client's shell to start through gatelist."""
    for config in (project.config, *project.config.further):
        for profile in config.written:
            mode, source = mode_of([profile])
            if mode != "off":
                yield source
            elif client == "claude" and "redact" in profile.data:
                yield profile.locate("redact")


def seam_pieces(binding: Binding) -> Iterator[Piece]:
    """What puts the client's shell in the box, or keeps its own rules working there."""
    file = hooks_file(binding.client, binding.form)
    folder = settings_folder(binding.client, binding.form)
    heading = f"# {MARK} {binding.client}`. It lets a line enter its sandbox.\n"
    if binding.client == "claude":
        yield Value(file, ("env", SHELL_PREFIX), binding.shell)
    if binding.client == "codex":
        rule = f'prefix_rule(pattern = {json.dumps(LEAD_IN)}, decision = "allow")'
        yield OwnFile(f"{folder}/rules/gatelist.rules", f"{heading}{rule}\n")
    if binding.client == "gemini":
        name = f"{folder}/policies/gatelist.toml"
        table = f'toolName = "run_shell_command"\ncommandPrefix = "{" ".join(LEAD_IN)}"\n'
        # In `yolo` mode it needs no rule, and one would have it ask at every redirection.
        table += 'modes = ["default", "autoEdit", "plan"]\n'
        yield OwnFile(name, f'{heading}[[rule]]\n{table}decision = "allow"\npriority = 999\n')
        if binding.form.is_in_project:
            # It reads a project's policies only from this list, which takes the user's place.
            yield ListItems(file, ("policyPaths",), ("~/.gemini/policies", name))


def further_pieces(binding: Binding) -> Iterator[ListItems]:
    """The rest of the wiring, but for the gateway. `doctor` and `diff` miss each that is absent."""
    file = hooks_file(binding.client, binding.form)
    folder = settings_folder(binding.client, binding.form)
    if binding.client == "gemini":
        yield ListItems(file, ("advanced", "excludedEnvVars"), _NOT_FROM_DOTENV)
    if binding.client == "opencode" and binding.form is Form.MANAGED:
        # It looks for no plugins in the machine's folder.
        yield ListItems(f"{folder}/opencode.json", ("plugin",), (Path(file).as_uri(),))


def hook_handler(binding: Binding) -> dict[str, Any]:
    handler = {"type": "command", "command": binding.hook_line, "timeout": CLIENT_TIMEOUT}
    if binding.client == "claude":
        return {**handler, "onFailure": "block"}
    if binding.client == "gemini":
        return {"name": GATEWAY, **handler, "timeout": CLIENT_TIMEOUT * 1000}
    return handler


def gateway_entry(binding: Binding, agent: str, project: Project) -> dict[str, Any]:
    argv, variables = binding.gateway_argv(agent), binding.variables
    if binding.client == "opencode":
        entry = {"type": "local", "command": argv, "timeout": _START_TIMEOUT * 1000}
        return entry | ({"environment": variables} if variables else {})
    entry = {"command": argv[0], "args": argv[1:]}
    needed = _server_variables(project, agent)
    # Codex starts a server with a bare environment, and Gemini CLI drops what looks secret.
    if binding.client == "codex":
        entry["env_vars"] = sorted({*needed, *_GATEWAY_VARIABLES})
        return entry | {"required": True, "startup_timeout_sec": _START_TIMEOUT}
    if binding.client == "gemini":
        variables = {name: f"${{{name}}}" for name in needed} | variables
        if binding.form is Form.PORTABLE or "GATELIST_DATABASE_URL" in os.environ:
            variables["GATELIST_DATABASE_URL"] = "${GATELIST_DATABASE_URL:-}"
    return entry | ({"env": variables} if variables else {})


def _hook_group(binding: Binding, event: str) -> dict[str, Any]:
    matcher = LAYOUTS[binding.client].matchers[event]
    return {**({"matcher": matcher} if matcher else {}), "hooks": [hook_handler(binding)]}


def _hook_table(binding: Binding, event: str) -> str:
    group = _hook_group(binding, event)
    tables = {f"hooks.{event}": group, f"hooks.{event}.hooks": group.pop("hooks")[0]}
    # For text and numbers, JSON is TOML.
    return "".join(
        f"[[{name}]]\n"
        + "".join(
            f"{key} = {json.dumps(each, ensure_ascii=False)}\n" for key, each in table.items()
        )
        for name, table in tables.items()
    )


def _server_variables(project: Project, agent: str) -> list[str]:
    specs = project.servers_of(agent).values()
    return sorted({name for spec in specs for name in re.findall(r"\$\{(\w+)", repr(spec))})
