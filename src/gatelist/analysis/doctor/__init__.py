"""What is wrong with a project that loads."""

from gatelist.analysis.doctor.conditions import check_conditions
from gatelist.analysis.doctor.controls import check_controls
from gatelist.analysis.doctor.installed import check_files, check_servers
from gatelist.analysis.doctor.profiles import check_profiles
from gatelist.analysis.doctor.sandbox import check_sandbox
from gatelist.analysis.doctor.sizes import check_sizes
from gatelist.analysis.doctor.unmatched import check_patterns, check_tests
from gatelist.analysis.findings import LEVELS, Finding
from gatelist.analysis.lint import lint
from gatelist.clients.checks import wiring_findings
from gatelist.mcp.pool import Pool
from gatelist.project import Project


def diagnose(project: Project, pool: Pool | None, *, ci: bool = False) -> list[Finding]:
    """The gravest first. With no pool, what only a running server can tell is left out.

    With `ci`, so is all that depends on this machine.
    """
    findings = [
        *check_files(project),
        *check_servers(project, pool, ci=ci),
        *check_patterns(project, pool),
        *check_tests(project, pool),
        *check_conditions(project),
        *check_profiles(project),
        *lint(project),
        *check_sizes(project, pool),
        *check_controls(project, ci=ci),
        *(() if ci else check_sandbox(project)),
        *(Finding(*each) for each in wiring_findings(project, ci=ci)),
    ]
    return sorted(dict.fromkeys(findings), key=lambda finding: LEVELS.index(finding.level))
