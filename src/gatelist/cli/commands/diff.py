"""Prove whether a change widens access. Exits with 1 unless it is proved not to.

OLD and NEW are each a policy file, its folder, a git revision, REVISION:PATH, or ':' for what is
staged. A revision stands for the whole project: its agent files, skills and plugins too.
"""

import argparse
from contextlib import ExitStack

from gatelist.analysis.diff.acceptance import digest_of
from gatelist.analysis.diff.compare import compare_agents, compare_versions
from gatelist.analysis.diff.render import as_markdown, as_text
from gatelist.analysis.diff.replay import replayed
from gatelist.analysis.diff.result import Report
from gatelist.analysis.diff.versions import Version, open_version
from gatelist.cli.exits import NO, OK
from gatelist.cli.state_folder import state_folder
from gatelist.cli.terminal.output import print_json, printable
from gatelist.policy.errors import GatelistError
from gatelist.project import Project
from gatelist.state.audit import open_log


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", nargs="?", help="default: HEAD")
    parser.add_argument("new", metavar="NEW", nargs="?", help="default: the working project")
    parser.add_argument(
        "--agents", nargs=2, metavar=("A", "B"), help="instead: has B anything that A lacks?"
    )
    parser.add_argument(
        "--replay",
        action="store_true",
        help="also list the logged calls whose verdict would change",
    )
    parser.add_argument(
        "--accept",
        metavar="DIGEST",
        action="append",
        default=[],
        help="a widening that a reviewer has accepted",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--markdown", action="store_true", help="print Markdown for a pull request")


def run(args: argparse.Namespace) -> int:
    report = _agents(args) if args.agents else _versions(args)
    if args.json:
        print_json(report.to_dict())
    else:
        print(printable(as_markdown(report) if args.markdown else as_text(report)))
    return OK if report.result in ("same", "narrower") or report.accepted else NO


def _agents(args: argparse.Namespace) -> Report:
    if args.old is not None:
        raise GatelistError("--agents compares two agents of one project. Name it with -c FILE.")
    return compare_agents(Project.load(args.config, alone=True), *args.agents)


def _versions(args: argparse.Namespace) -> Report:
    with ExitStack() as stack:
        name = "HEAD" if args.old is None else args.old
        old = stack.enter_context(open_version(name, args.config, may_lack=True))
        if args.new is None:
            new = Version(Project.load(args.config, alone=True))
        else:
            new = stack.enter_context(open_version(args.new, args.config))
        report = compare_versions(old, new)
        if report.result in ("unknown", "wider"):
            digest = digest_of(old, new)
            report = report._replace(digest=digest, accepted=digest in args.accept)
        if args.replay:
            rows = open_log(state_folder(args.config)).rows()
            report = report._replace(replayed=[] if old.is_before_any else replayed(old, new, rows))
        return report
