"""The ways in: whether a line is to be boxed, and running a command in an agent's box."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NoReturn

from gatelist.config.own_files import state_home
from gatelist.policy.box import Approved
from gatelist.policy.confinement import mode_of, variable_sieves
from gatelist.policy.policy import Policy
from gatelist.project import Project
from gatelist.sandbox.environment import sifted_variables
from gatelist.sandbox.launcher import Launch, back_end_for, launch, launch_without_a_box
from gatelist.sandbox.laying import Laying
from gatelist.sandbox.layout import BoxedCommand, Layout
from gatelist.sandbox.places import temp_folder

NOTHING_APPROVED = Approved()
# Isolated, so that no file of the folder that it starts in is imported.
_START = "import sys; sys.path.append(sys.argv[1]); import gatelist.sandbox.launcher as m; m.main()"


def missing_back_end(project: Project) -> str | None:
    """Why this machine can have no box, with the fix; None if it can."""
    back_end = back_end_for([os.fspath(project.root), temp_folder()])
    return _nowhere_to_work() or back_end.missing(os.path.join(state_home(), "sandbox"))


def _nowhere_to_work() -> str | None:
    """A client's own sandbox shows the state folder read-only."""
    home = state_home()
    if os.statvfs(next(filter(os.path.exists, (home, *home.parents)))).f_flag & os.ST_RDONLY:
        return (
            f"{home} is read-only, as it is inside another sandbox. Switch that one off: in "
            'Codex, set sandbox_mode = "danger-full-access".'
        )
    return None


def _sifted(policy: Policy, variables: Mapping[str, str]) -> dict[str, str]:
    return sifted_variables(variables, variable_sieves(policy.layers))


def run_boxed(
    project: Project,
    policy: Policy,
    argv: Sequence[str],
    *,
    conversation: str | None = None,
    approved: Approved = NOTHING_APPROVED,
    back_end: str = "",
    insists: bool = False,
    variables: Mapping[str, str] = os.environ,
) -> NoReturn:
    """Runs the command in this process's folder, and ends this process as the command ends.

    With `insists` it never runs unboxed, even under `auto`. The process must have one thread.
    Raises GatelistError or OSError if the box cannot be laid out.
    """
    order = _order(policy, argv, variables, conversation, insists)._replace(back_end=back_end)
    if missing := _nowhere_to_work():
        launch_without_a_box(order._replace(variables=_sifted(policy, variables)), missing)
    layout = Laying(project, policy, approved).layout()
    sys.stdout.flush()
    launch(layout, order._replace(variables=_sifted(policy, variables)))


@contextmanager
def boxed_command(
    project: Project,
    policy: Policy,
    argv: Sequence[str],
    variables: Mapping[str, str],
    *,
    conversation: str | None = None,
    approved: Approved = NOTHING_APPROVED,
    server_variables: Mapping[str, str] | None = None,
    insists: bool = False,
) -> Iterator[BoxedCommand]:
    """For a long-lived process, which starts the command as a child. This call blocks.

    `server_variables` says that it is a server, and gives those that its definition names.
    """
    layout = Laying(project, policy, approved).layout()
    variables = {**_sifted(policy, variables), **(server_variables or {})}
    order = _order(policy, argv, variables, conversation, insists)
    order = order._replace(mutes_jobs=True, is_server=server_variables is not None)
    with _handed_over(layout, order) as command:
        yield command


def _order(
    policy: Policy,
    argv: Sequence[str],
    variables: Mapping[str, str],
    conversation: str | None,
    insists: bool,
) -> Launch:
    optional = mode_of(policy.layers)[0] == "auto" and not insists
    return Launch(argv, variables, conversation or "", optional)


@contextmanager
def _handed_over(layout: Layout, order: Launch) -> Iterator[BoxedCommand]:
    from tempfile import TemporaryFile

    package_home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    with TemporaryFile("w+", encoding="ascii", dir=layout.private) as file:
        json.dump([layout.to_json(), order], file)
        file.seek(0)
        argv = [sys.executable, "-Ic", _START, package_home, str(file.fileno())]
        yield BoxedCommand(argv, file.fileno())
