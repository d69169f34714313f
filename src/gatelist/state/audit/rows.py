"""An audit row's stored form: one line of ASCII JSON."""

import json
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from json.encoder import encode_basestring_ascii as quote
from typing import Any, NotRequired, TypedDict

from gatelist.policy.decision import Decision
from gatelist.policy.errors import GatelistError
from gatelist.policy.request import Caller, Request
from gatelist.state.audit.redact import encode_arguments, mask

VERSION = 1

_START = f'{{"v":{VERSION},"time":"'
_MAX_TEXT = 4096


class Row(TypedDict):
    v: int
    time: str
    agent: str
    via: list[str]
    channel: str | None
    surface: str
    conversation: str | None
    key: str
    verdict: str
    would: NotRequired[str | None]
    reason: str
    source: str
    approver: str | None
    cwd: str | None
    read_only: bool
    arguments: dict[str, Any]
    omitted: list[str]


class RowEncoder:
    """Encodes one caller's rows. It is on every call's path, so what repeats is encoded once."""

    def __init__(self, caller: Caller) -> None:
        agent, via, channel, surface, conversation = caller
        self._caller = (
            f'"agent":{quote(agent)},"via":[{",".join(map(quote, via))}],'
            f'"channel":{_optional(channel)},"surface":{quote(surface)},'
            f'"conversation":{_optional(conversation and conversation[:_MAX_TEXT])}'
        )

    def encode(self, request: Request, decision: Decision, approver: str | None) -> str:
        second, millisecond = divmod(time.time_ns() // 1_000_000, 1000)
        outcome = _outcome(
            decision.key[:_MAX_TEXT],
            decision.verdict,
            decision.would,
            decision.reason[:_MAX_TEXT],
            decision.source,
            approver,
            request.cwd,
            bool(request.read_only),
        )
        kept, omitted = encode_arguments(request.arguments or {})
        return (
            f'{_START}{_timestamp(second)}.{millisecond:03}Z",{self._caller},{outcome},'
            f'"arguments":{kept},"omitted":[{",".join(map(quote, omitted))}]}}\n'
        )


@lru_cache(maxsize=1)
def _timestamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


@lru_cache(maxsize=512)
def _outcome(
    key: str,
    verdict: str,
    would: str | None,
    reason: str,
    source: str,
    approver: str | None,
    cwd: str | None,
    read_only: bool,
) -> str:
    # A resource's key holds a URI and a reason may quote a command. Other keys must stay exact.
    key = mask(key) if "/resources/" in key else key
    return (
        f'"key":{quote(key)},"verdict":"{verdict}","would":{_optional(would)},'
        f'"reason":{quote(mask(reason))},'
        f'"source":{quote(source)},"approver":{_optional(approver)},"cwd":{_optional(cwd)},'
        f'"read_only":{"true" if read_only else "false"}'
    )


def _optional(text: str | None) -> str:
    return "null" if text is None else quote(text)


def decode_rows(lines: Iterable[bytes]) -> Iterator[Row]:
    for line in lines:
        # A row that was appended straight onto a torn one is still whole.
        row = _parse(line) or _parse(line[line.rfind(_START.encode()) :])
        if row is None:
            continue
        if row["v"] > VERSION:
            raise GatelistError(
                f"The audit log has a row of version {row['v']}, and this gatelist reads"
                f" {VERSION}. Upgrade gatelist."
            )
        if row.keys() >= Row.__required_keys__:
            yield row


def _parse(line: bytes) -> Any:
    try:
        row = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) and isinstance(row.get("v"), int) else None
