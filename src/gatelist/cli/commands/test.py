"""Run the policy's own `tests:`. Starts no server and runs no hook."""

import argparse
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gatelist.analysis.doctor.unmatched import check_tests
from gatelist.catalog.requests import RequestBuilder
from gatelist.cli.exits import NO, OK
from gatelist.cli.terminal.output import add_json_flag, print_json, printable, warn
from gatelist.policy.decision import Decision
from gatelist.policy.request import Request
from gatelist.project import Project
from gatelist.reloading import load_saved


class _TestResult(NamedTuple):
    test: Mapping[str, Any]
    source: str
    decision: Decision

    @property
    def passed(self) -> bool:
        return bool(self.decision.verdict == self.test["expect"])


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    project = load_saved(args.config, alone=True)
    outcomes = list(_outcomes(project))
    failures = [outcome for outcome in outcomes if not outcome.passed]
    passed = len(outcomes) - len(failures)
    warnings = [f"{each.source}: {each.message}" for each in check_tests(project, None)]
    if not outcomes:
        advice = "Write them as tests: [{agent, key, expect}]."
        warnings.append(f"{project.file.name} has no tests. {advice}")
    if args.json:
        tests = list(map(_as_json, outcomes))
        print_json(
            {"passed": passed, "failed": len(failures), "tests": tests, "warnings": warnings}
        )
    else:
        for failure in failures:
            print(printable(_as_text(failure)))
        print(f"{passed} passed, {len(failures)} failed")
    for warning in warnings:
        warn(warning)
    return NO if failures else OK


def _outcomes(project: Project) -> Iterator[_TestResult]:
    for index, test in enumerate(project.config.data.get("tests", ())):
        policy = project.policy(test["agent"], test.get("channel"), test.get("via", ()))
        builder = RequestBuilder(project, policy, portable=True)
        decision = builder.decide(Request(test["key"], test.get("args")))
        yield _TestResult(test, project.config.source("tests", index), decision)


def _as_json(outcome: _TestResult) -> dict[str, Any]:
    test, source, decision = outcome
    return {
        **test,
        "passed": outcome.passed,
        "verdict": decision.verdict,
        "reason": decision.reason,
        "source": decision.source,
        "test_source": source,
    }


def _as_text(outcome: _TestResult) -> str:
    test, source, decision = outcome
    call = [
        " > ".join([*test.get("via", ()), test["agent"]]),
        f"on {test['channel']}" if "channel" in test else "",
        test["key"],
        json.dumps(test["args"], ensure_ascii=False) if "args" in test else "",
    ]
    return (
        f"{source}: {' '.join(filter(None, call))}: expected {test['expect']}, "
        f"got {decision.verdict}\n    {decision.source}: {decision.reason}"
    )
