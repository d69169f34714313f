"""Starts each kind of box for real, and says what it cannot hold."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from gatelist.analysis.findings import Finding, Level
from gatelist.clients.checks import installed_clients
from gatelist.clients.install.commands import Form
from gatelist.clients.install.layout import settings_folder
from gatelist.clients.install.settings import Settings
from gatelist.policy.confinement import mode_of
from gatelist.policy.errors import GatelistError
from gatelist.policy.policy import Policy
from gatelist.project import Project

_TRIAL_SECONDS = 60


def check_sandbox(project: Project, *, gaps: bool = True) -> Iterator[Finding]:
    policies = (project.policy(agent) for agent in project.agent_ids)
    boxed = [each for each in policies if mode_of(each.layers)[0] != "off"]
    if not boxed:
        return
    from gatelist.sandbox.entry import missing_back_end

    missing = missing_back_end(project)
    for policy in boxed:
        mode, source = mode_of(policy.layers)
        if missing and mode == "auto":
            yield Finding("warning", f"commands run with no sandbox here, as {missing}", source)
        elif missing:
            yield Finding("error", f"every command is refused here, as {missing}", source)
        elif fault := _trial(project, policy):
            yield Finding("error", f"the sandbox of {policy.agent} does not start: {fault}", source)
        elif gaps:
            yield from _gaps(project, policy, source)
    if not missing and "codex" in installed_clients(project) and _codex_has_its_own(project):
        message = (
            "inside Codex's own sandbox, gatelist's cannot start. For ours to hold there, set "
            'sandbox_mode = "danger-full-access" in Codex\'s config.toml.'
        )
        yield Finding("warning", message, mode_of(boxed[0].layers)[1])


def _trial(project: Project, policy: Policy) -> str:
    from gatelist.sandbox.entry import boxed_command

    try:
        with boxed_command(project, policy, ["true"], os.environ, insists=True) as boxed:
            done = subprocess.run(
                boxed.argv,
                pass_fds=[boxed.descriptor],
                cwd=project.root,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TRIAL_SECONDS,
            )
    except (GatelistError, OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = done.stderr.decode(errors="replace").strip()
    return (said or f"it ended with status {done.returncode}") if done.returncode else ""


def _gaps(project: Project, policy: Policy, source: str) -> Iterator[Finding]:
    from gatelist.sandbox.description import described

    box = described(project, policy)
    for gap in box["not_held"]:
        level: Level = "warning" if gap == box["installation"] else "info"
        yield Finding(level, f"not held by the sandbox: {gap}", source)


def _codex_has_its_own(project: Project) -> bool:
    modes = []
    for form in (Form.LOCAL, Form.USER):
        with suppress(GatelistError):
            name = f"{settings_folder('codex', form)}/config.toml"
            modes.append(Settings.read(project.root, name).get("sandbox_mode"))
    return next(filter(None, modes), None) != "danger-full-access"
