"""Runs a profile's or a plugin's own commands around a call."""

import json
import os
import re
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from gatelist.config.claude_tools import CLAUDE_TOOLS
from gatelist.policy.decision import STRICTNESS, Verdict
from gatelist.policy.keys import Item, Kind, parse_key
from gatelist.policy.surroundings import Hook
from gatelist.state.asks import Deadline

MAX_OUTPUT = 1024 * 1024
_MAX_REASON = 2000
_POLL = 0.1

_VERDICTS = {
    **{verdict.value: verdict for verdict in Verdict},
    "approve": Verdict.ALLOW,
    "block": Verdict.DENY,
}
_OBJECTIONS = ("deny", "denied", "block", "blocked", "ask")
# A brace that starts a line, or that a quoted name follows.
_REPLY_START = re.compile(r"""^\{|\{(?=\s*["'])""", re.MULTILINE)
# As a shell leaves a reply whose quotes it has eaten, or the bare word.
_LOOSE_OBJECTION = (
    rf"(?im)(?:^|(?:verdict|decision)\W{{1,4}})(?:{'|'.join(_OBJECTIONS)})(?:[,}}\"']|\s*$)"
)
_CLAUDE_EVENTS = {"before_tool": "PreToolUse", "after_tool": "PostToolUse"}


class Opinion(NamedTuple):
    """What a hook said. `allow` means no objection: it lifts nothing."""

    verdict: Verdict
    reason: str = ""


class _Failure(Exception):
    """The hook gave no opinion. The message completes "The hook ..."."""


def run_hook(hook: Hook, event: Mapping[str, Any], root: Path, deadline: Deadline) -> Opinion:
    """Give the event to the hook on stdin. Whatever goes wrong is a deny."""
    # Hooks imported from Claude Code would pass everything if they missed its fields.
    event = {**event, **_as_claude_code(event)}
    if not _matches(hook.matcher, event["tool_name"]):
        return Opinion(Verdict.ALLOW)
    environment = {**os.environ, "GATELIST_PROJECT_DIR": str(root), "CLAUDE_PROJECT_DIR": str(root)}
    if hook.plugin_root:
        environment["CLAUDE_PLUGIN_ROOT"] = hook.plugin_root
    try:
        # Files, not pipes: a hook need not read its input, and its children may outlive it.
        with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            stdin.write(json.dumps(event, default=repr).encode() + b"\n")
            stdin.seek(0)
            process = subprocess.Popen(
                hook.command,
                shell=True,
                cwd=root,
                env=environment,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            status = _wait(process, min(hook.timeout, deadline.remaining), deadline, stdout, stderr)
            return _opinion(status, _text(stdout), _text(stderr))
    except _Failure as failure:
        return Opinion(Verdict.DENY, f"The hook {failure}")
    except (OSError, ValueError, TypeError, RecursionError) as error:
        return Opinion(Verdict.DENY, f"The hook could not be run: {error}")


def applies(hook: Hook, key: str) -> bool:
    """Whether a hook whose pattern fits the key would be run. A plugin's has a matcher too."""
    return _matches(hook.matcher, _claude_name(parse_key(key)))


def _wait(
    process: subprocess.Popen[bytes], seconds: float, deadline: Deadline, *outputs: IO[bytes]
) -> int:
    own_deadline = Deadline(seconds)
    try:
        while pause := min(_POLL, own_deadline.remaining, deadline.remaining):
            with suppress(subprocess.TimeoutExpired):
                process.wait(pause)
            if any(os.fstat(output.fileno()).st_size > MAX_OUTPUT for output in outputs):
                raise _Failure(f"printed more than {MAX_OUTPUT} bytes.")
            if process.returncode is not None:
                return process.returncode
        raise _Failure(f"timed out after {seconds:.3g} s.")
    finally:
        if process.returncode != 0:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _text(output: IO[bytes]) -> str:
    output.seek(0)
    return output.read(MAX_OUTPUT).decode("utf-8-sig", errors="replace").strip()


def _opinion(status: int, stdout: str, stderr: str) -> Opinion:
    said = (stderr or stdout)[:_MAX_REASON]
    if status == 2:
        return Opinion(Verdict.DENY, said or "The hook refused the call.")
    if status != 0:
        raise _Failure(f"failed with status {status}{': ' + said if said else '.'}")
    # A script may chatter around its answer, and that must not hide a deny.
    opinions, decoder, end = [Opinion(Verdict.ALLOW)], json.JSONDecoder(), 0
    unreadable = _Failure(f"printed a reply that cannot be read: {stdout[:200]}")
    while opening := _REPLY_START.search(stdout, end):
        try:
            reply, end = decoder.raw_decode(stdout, opening.end() - 1)
            opinions.append(_read_reply(reply))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise unreadable from None
    strictest = max(opinions, key=lambda opinion: STRICTNESS[opinion.verdict])
    if strictest.verdict is Verdict.ALLOW and re.search(_LOOSE_OBJECTION, stdout):
        raise unreadable
    return strictest


def _read_reply(reply: dict[str, Any]) -> Opinion:
    """The strictest of what the reply says, in our form and in Claude Code's."""
    reply = dict(reply)
    specific = dict(reply.pop("hookSpecificOutput", None) or {})
    words = [reply.pop(name, None) for name in ("verdict", "decision", "action")]
    words.append(specific.pop("permissionDecision", None))
    if reply.get("continue") is False:
        words.append("deny")
    verdicts = [_VERDICTS[word] for word in words if word is not None]
    verdict = max(verdicts, key=STRICTNESS.__getitem__, default=Verdict.ALLOW)
    reasons = [specific.pop("permissionDecisionReason", None)]
    reasons += [reply.pop(name, None) for name in ("reason", "stopReason")]
    reason = next(filter(None, reasons), None)
    if verdict is not Verdict.DENY and _objects([reply, specific]):
        raise ValueError("a field that we do not know objects")
    return Opinion(verdict, str(reason or f"The hook says {verdict}.")[:_MAX_REASON])


def _objects(value: object) -> bool:
    """Whether a value, or the name of a flag that is on, is a word that refuses or asks."""
    if isinstance(value, dict):
        # A rewritten call is the agent's text, not the hook's.
        said = (
            name if each is True else each for name, each in value.items() if name != "updatedInput"
        )
        return any(map(_objects, said))
    if isinstance(value, list):
        return any(map(_objects, value))
    return isinstance(value, str) and value.strip().lower() in _OBJECTIONS


def _matches(matcher: str, tool_name: str) -> bool:
    """As in Claude Code: plain names match exactly, and anything else is a regular expression."""
    if re.fullmatch(r"[\w|, -]+", matcher):
        return tool_name in re.split(r"[|, ]+", matcher)
    try:
        return matcher == "*" or re.search(matcher, tool_name) is not None
    except re.error:
        return True  # Skipping the hook would be the open way to fail.


def _claude_name(item: Item) -> str:
    if item.kind in (Kind.SKILL, Kind.AGENT):
        return "Skill" if item.kind is Kind.SKILL else "Agent"
    if item.server:
        return f"mcp__{item.server}__{item.name}"
    return CLAUDE_TOOLS.get(item.name, [item.name])[0]


def _as_claude_code(event: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that a hook written for Claude Code reads."""
    item = parse_key(event["key"])
    arguments = dict(event["arguments"])
    name = _claude_name(item)
    if item.kind is Kind.SKILL:
        arguments["skill"] = item.name
    elif item.kind is Kind.AGENT:
        arguments["subagent_type"] = item.name
    if name in ("Read", "Write", "Edit") and isinstance(arguments.get("path"), str):
        arguments["file_path"] = os.path.join(event["cwd"], os.path.expanduser(arguments["path"]))
    fields = {
        "hook_event_name": _CLAUDE_EVENTS[event["event"]],
        "session_id": event["conversation"] or "",
        "tool_name": name,
        "tool_input": arguments,
    }
    return {**fields, "tool_response": event["result"]} if "result" in event else fields
