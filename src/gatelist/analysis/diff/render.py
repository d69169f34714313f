"""A report as text for a terminal, or as Markdown for a pull request."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gatelist.analysis.diff.result import RESULTS, Report, Viewpoint
from gatelist.analysis.proof.widenings import Widening
from gatelist.policy.protection import ACCEPTANCE

MAX_ROWS = 60
MAX_NAMES = 8
_HEADLINES = {
    "same": "proved to give the same access",
    "narrower": "proved to give nothing more",
    "unknown": "it could not be proved that nothing more is allowed",
    "wider": "access widens",
}


class _TableLine(NamedTuple):
    call: str
    note: str
    old: str
    new: str
    why: str


def as_text(report: Report) -> str:
    lines = [f"{report.result}: {_HEADLINES[report.result]}"]
    for change, scopes in report.changes.items():
        whom = f"; for {_some(scopes)}" if scopes else ""
        lines += ["", change.message, f"    {change.source}{whom}"]
    rows, more = _rows(report)
    for row, scopes in rows:
        call = f"{row.call} ({row.note})" if row.note else row.call
        lines += ["", f"{_some(scopes)}: {call}: {row.old} -> {row.new}", f"    was: {row.why}"]
    lines += ["", more] if more else []
    for doubt, scopes in _doubts(report).items():
        lines += ["", f"{_some(scopes)}: {doubt}"]
    if report.commands:
        lines += ["", "It would run:", *(f"    {each} ({at})" for each, at in report.commands)]
    if report.replayed is not None:
        lines += ["", "Logged calls whose verdict would change:" + " none" * (not report.replayed)]
        lines += [
            f"    {who}: {call}: {was} -> {now} ({n}x)"
            for who, call, was, now, n in _replays(report)
        ]
    if report.result != "same":
        lines += ["", *(f"{result + ':':<10}{whom}" for result, whom in _summary(report))]
    lines += _acceptance(report, "{}")
    return "\n".join(line.replace("\n", "\\n") for line in lines)


def as_markdown(report: Report) -> str:
    lines = [f"### gatelist: {report.result}", "", f"{_HEADLINES[report.result].capitalize()}."]
    changes = [
        [_code(change.message), _code(_some(scopes)), _code(change.source)]
        for change, scopes in report.changes.items()
    ]
    lines += _table(("Change", "For", "Where"), changes)
    rows, more = _rows(report)
    calls = [
        [_code(_some(scopes)), _code(row.call), _code(row.note), row.old, row.new, _code(row.why)]
        for row, scopes in rows
    ]
    lines += _table(("Agent", "Call", "Note", "Was", "Now", "What stopped it"), calls)
    lines += ["", more] if more else []
    doubts = [[_code(_some(scopes)), _code(doubt)] for doubt, scopes in _doubts(report).items()]
    lines += _table(("Agent", "Not proved"), doubts)
    lines += _table(("It would run", "Where"), [map(_code, each) for each in report.commands])
    replays = [[_code(who), _code(call), *rest] for who, call, *rest in _replays(report)]
    lines += _table(("Agent", "Logged call", "Was", "Now", "Times"), replays)
    summary = [[result, _code(whom)] for result, whom in _summary(report)]
    return "\n".join(lines + _table(("Result", "Agents"), summary) + _acceptance(report, "`{}`"))


def _acceptance(report: Report, form: str) -> list[str]:
    if report.accepted:
        return ["", "A reviewer has accepted this change."]
    line = form.format(f"{ACCEPTANCE} {report.digest}")
    return ["", f"If it is meant, a reviewer approves with: {line}"] if report.digest else []


def _replays(report: Report) -> Iterator[tuple[str, str, str, str, str]]:
    for agent, key, arguments, old, new, count in (report.replayed or ())[:MAX_ROWS]:
        yield agent, f"{key} {json.dumps(arguments, ensure_ascii=False)}", old, new, str(count)


def _rows(report: Report) -> tuple[list[tuple[_TableLine, list[Viewpoint]]], str]:
    """Each widening once, with whom it affects, and a note on those that are left out."""
    rows: dict[_TableLine, list[Viewpoint]] = {}
    for answer in report.answers:
        for widening in answer.widenings:
            rows.setdefault(_row(widening), []).append(answer.scope)
    more = f"{len(rows) - MAX_ROWS} more are in the --json output." if len(rows) > MAX_ROWS else ""
    return list(rows.items())[:MAX_ROWS], more


def _row(widening: Widening) -> _TableLine:
    item, arguments, old, new, installed = widening
    notes = [
        "" if installed else "for example",
        "in a listing" if arguments is None else "",
        "if it says readOnlyHint" if item.read_only and not installed else "",
        "as a bookkeeping tool" if item.bookkeeping else "",
        f"if its frontmatter name is {item.skill[0]}" if item.skill and item.skill[0] else "",
        f"if its category is {item.skill[1]}" if item.skill and item.skill[1] else "",
    ]
    call = f"{item.key} {json.dumps(arguments, ensure_ascii=False)}" if arguments else item.key
    why = f"{old.reason} ({old.source})"
    return _TableLine(call, ", ".join(filter(None, notes)), old.verdict, new.verdict, why)


def _doubts(report: Report) -> dict[str, list[Viewpoint]]:
    doubts: dict[str, list[Viewpoint]] = {}
    for answer in report.answers:
        for doubt in answer.doubts:
            doubts.setdefault(doubt, []).append(answer.scope)
    return doubts


def _summary(report: Report) -> Iterator[tuple[str, str]]:
    """A channel is named only where it makes a difference."""
    results = {answer.scope: answer.result for answer in report.answers}
    for result in reversed(RESULTS):
        scopes = [
            scope
            for scope, own in results.items()
            if own == result
            and (scope.channel is None or results.get(scope._replace(channel=None)) != own)
        ]
        if scopes:
            yield result, _some(scopes)


def _some(scopes: Sequence[Viewpoint]) -> str:
    more = f" and {len(scopes) - MAX_NAMES} more" if len(scopes) > MAX_NAMES else ""
    return ", ".join(map(str, scopes[:MAX_NAMES])) + more


def _table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> list[str]:
    body = [f"| {' | '.join(row)} |" for row in rows]
    return ["", f"| {' | '.join(header)} |", "|---" * len(header) + "|", *body] if body else []


def _code(text: str) -> str:
    """A policy's own words stay text: no link, mention, tag or cell can come of them."""
    if not text:
        return ""
    text = re.sub(r"\\*\|", lambda found: found[0][:-1] * 2 + "\\|", re.sub(r"[\r\n]", " ", text))
    fence = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"
