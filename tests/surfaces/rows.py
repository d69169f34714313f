"""Holds a surface's audit rows to those that the library writes for the same calls."""

from gatelist import Project
from gatelist.adapters.gate import Gate
from gatelist.state.audit import open_log
from tests.surfaces.cases import AGENT


def library_gate(cases, **settings):
    return Gate(AGENT, keys={case.key: case.key for case in cases}, **settings)


def assert_rows_are_the_librarys(world, cases, apart=()):
    """`apart` are the fields that may differ, beside the time, the surface and the conversation."""
    project = Project.load(world.root)
    log, gate = open_log(project.state_dir), library_gate(cases, project=project, cwd=world.root)
    logged = list(log.rows())
    for case in cases:
        gate.check_blocking(gate.tool(case.key), case.arguments)
    expected = list(log.rows())[len(logged) :]
    assert [(row["key"], row["verdict"]) for row in expected] == [(c.key, c.verdict) for c in cases]

    apart = {"time", "surface", "conversation", *apart}
    differences = [
        (ours["key"], name, ours[name], theirs[name])
        for ours, theirs in zip(logged, expected, strict=True)
        for name in theirs.keys() - apart
        if ours[name] != theirs[name]
    ]
    assert not differences, differences
