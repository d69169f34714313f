"""Give one verdict, and its trail through every layer. No server is started.

Without --args, the verdict is the loosest that any call could get.
"""

import argparse
from itertools import groupby
from textwrap import fill

from gatelist.catalog.requests import RequestBuilder
from gatelist.cli.exits import FOR_VERDICT
from gatelist.cli.questions import Question, add_question, read_question
from gatelist.cli.terminal.output import (
    add_json_flag,
    coloured,
    print_json,
    printable,
    terminal_width,
)
from gatelist.policy.confinement import mode_of
from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.errors import nearest
from gatelist.policy.keys import Kind
from gatelist.policy.lists import DEFAULT_TOOLS
from gatelist.policy.request import Request


def configure(parser: argparse.ArgumentParser) -> None:
    add_question(parser)
    parser.add_argument(
        "--read-only", action="store_true", help="take the MCP tool to say readOnlyHint"
    )
    parser.add_argument(
        "--boxed", action="store_true", help="take a shell line to run in the sandbox"
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    question = read_question(args)
    request = Request(question.item.key, question.arguments, args.cwd, args.read_only or None)
    request = request._replace(boxed=args.boxed)
    decision = RequestBuilder(question.project, question.policy).decide(request)
    if args.json:
        print_json(decision.to_dict())
    else:
        _print(decision)
        for note in _notes(question, decision):
            print(f"\n{_wrapped(note, 0)}")
    return FOR_VERDICT[decision.verdict]


def _print(decision: Decision) -> None:
    print(f"{coloured(decision.verdict, decision.verdict)}  {printable(decision.key)}")
    print(_wrapped(f"{decision.reason} ({decision.source})", 2))
    subjects = list(dict.fromkeys(step.subject for step in decision.trail))
    ordered = sorted(decision.trail, key=lambda step: subjects.index(step.subject))
    for subject, steps in groupby(ordered, lambda step: step.subject):
        print(f"\n{printable(subject)}")
        for step in steps:
            verdict = coloured(f"{step.verdict:<5}", step.verdict)
            print(f"  {verdict}  {step.layer}, {printable(step.source)}")
            print(_wrapped(step.reason, 9))


def _wrapped(text: str, indent: int) -> str:
    margin = " " * indent
    return fill(
        printable(text),
        terminal_width(),
        initial_indent=margin,
        subsequent_indent=margin,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _notes(question: Question, decision: Decision) -> list[str]:
    """A verdict on a misspelt name, or on no call in particular, is easy to misread."""
    project, policy, item, arguments = question
    notes = []
    if item.kind is Kind.SKILL:
        name, known = item.name, [skill.name for skill in project.skills]
    elif item.server:
        name, known = item.server, list(project.server_names)
    else:
        name, known = (
            item.name,
            list(DEFAULT_TOOLS if item.kind is Kind.TOOL else project.agent_ids),
        )
    if name not in known:
        close = nearest(name, known)
        notes.append(
            f"This project has no '{name}'." + (f" Did you mean '{close}'?" if close else "")
        )
    spec = project.servers_of(policy.agent).get(item.server or "")
    if spec and spec.lazy and not decision.denied:
        notes.append(f"The server '{spec.name}' is lazy: the first such call starts it.")
    if spec and spec.env_file and not decision.denied:
        notes.append(f"The server '{spec.name}' gets the variables of {', '.join(spec.env_file)}.")
    if not decision.denied:
        notes += _controls(question)
    if (
        arguments is None
        and decision.verdict is not Verdict.DENY
        and policy.argument_rules(item.key)
    ):
        notes.append("Rules on the arguments apply too. Try a call with --args.")
    return notes


def _controls(question: Question) -> list[str]:
    """What else meets a call that the rules let by."""
    _, policy, item, arguments = question
    quotas = policy.quotas_of(Request(item.key, arguments or {}))
    notes = [f"It counts towards the limit of {q.limit} ({q.limit.rule.source})." for q in quotas]
    notes += [f"Its result is redacted ({each.locate('redact')})." for each in policy.redacting[:1]]
    if item.kind is Kind.MCP_TOOL and policy.is_on_demand(item.server, item.name):
        notes.append("It is on demand: the agent finds it with search_tools.")
    mode, source = mode_of(policy.layers)
    if item.key == "tools:bash" and mode != "off":
        notes.append(
            f"The sandbox is {mode} ({source}). See `gatelist exec {policy.agent} --explain`."
        )
    return notes
