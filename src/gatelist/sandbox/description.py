"""An agent's box as data, for `exec --explain`, `doctor` and the console."""

from collections.abc import Sequence
from typing import Any

from gatelist.policy.confinement import Sieve, mode_of
from gatelist.policy.policy import Policy
from gatelist.project import Project
from gatelist.sandbox.gaps import constant_gaps, installation_gap, policy_gaps
from gatelist.sandbox.launcher import back_end_for
from gatelist.sandbox.laying import Laying
from gatelist.sandbox.layout import Access

_HEADINGS = {"hidden": Access.NONE, "read_only": Access.READ, "writable": Access.WRITE}


def described(project: Project, policy: Policy, name: str = "") -> dict[str, Any]:
    laying = Laying(project, policy)
    layout = laying.layout()
    back_end = back_end_for(layout.writable, name)
    installation = installation_gap(layout)
    gaps = [*policy_gaps(laying, layout), installation, *back_end.gaps(layout), *constant_gaps()]
    paths = {
        heading: [
            {"path": path, **(closure._asdict() if closure else {})}
            for path, (access, closure) in layout.regions.items()
            if access is wanted
        ]
        for heading, wanted in _HEADINGS.items()
    }
    return {
        "agent": policy.agent,
        "mode": mode_of(policy.layers)[0],
        "root": layout.root,
        "back_end": back_end.name,
        "unavailable": back_end.missing(layout.private),
        **paths,
        "sockets": layout.sockets,
        "hosts": _steps(layout.hosts),
        "env": _steps(layout.variables),
        "not_held": list(filter(None, gaps)),
        "installation": installation,
    }


def _steps(sieves: Sequence[Sieve]) -> list[list[dict[str, Any]]]:
    return [
        [
            {"patterns": globs, "open": closure is None, "source": closure and closure.source}
            for globs, closure in sieve.entries
        ]
        for sieve in sieves
    ]
