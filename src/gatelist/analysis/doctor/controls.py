"""Stops that are in force, and `redact` blocks that cannot do what they say."""

from collections.abc import Iterator

from gatelist.analysis.findings import Finding
from gatelist.config.dotenv import read_dotenv
from gatelist.config.own_files import redact_files
from gatelist.policy.errors import GatelistError
from gatelist.project import Project
from gatelist.state.stops import open_stops


def check_controls(project: Project, *, ci: bool) -> Iterator[Finding]:
    for profile in (each for each in project.config.written if "redact" in each.data):
        source = profile.locate("redact")
        if not any(profile.data["redact"].values()):
            yield Finding("warning", "this redact block names nothing to mask.", source)
        for file in () if ci else redact_files(profile, project.root):
            if not file.exists():
                yield Finding(
                    "info", f"redact has nothing from {file.name}: it is missing.", source
                )
                continue
            try:
                read_dotenv(str(file), file.name)
            except GatelistError as error:
                yield Finding("error", f"every call is refused: {error}", source)
    try:
        stops = [] if ci else open_stops(project.state_dir).current()
    except GatelistError as error:
        yield Finding("error", f"every call is refused: {error}", project.config.source())
    else:
        yield from (Finding("warning", stop.reason, project.config.source()) for stop in stops)
