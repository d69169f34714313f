"""The files that an `apply_patch` text touches."""

import re

from gatelist.clients.hook.event import BadEvent, Event, texts_in
from gatelist.policy.arguments import MAX_PATHS
from gatelist.policy.request import Request

# Looser than the clients' parsers, so that no line which they take for a header is missed.
_HEADER = re.compile(r"\*\*\* *(add file|update file|delete file|move to) *:(.*)", re.I | re.S)
_CREATES = ("add file", "move to")


def patch_of(event: Event) -> str:
    if isinstance(text := event.fields.get("tool_input"), str):
        return text
    names = ("command", "input", "patch", "patchText")
    return "\n".join(text for name in names for text in texts_in(event.arguments, name))


def patch_requests(patch: str, cwd: str | None) -> list[Request]:
    """An `edit` of each file, and a `write` too of each that the patch may create.

    Each has its own part of the patch, for a profile's hooks to read.
    """
    lines: dict[tuple[str, str], list[str]] = {}
    touched: list[tuple[str, str]] = []
    for line in patch.split("\n"):
        if header := _HEADER.match(_trimmed(line)):
            action, path = header[1].lower(), _trimmed(header[2])
            tools = ("write", "edit") if action in _CREATES else ("edit",)
            touched = [*(touched[:1] if action == "move to" else ()), *((t, path) for t in tools)]
        for each in touched:
            lines.setdefault(each, []).append(line)
    if not lines or not all(path for _, path in lines):
        raise BadEvent("the patch names no file")
    if len({path for _, path in lines}) > MAX_PATHS:
        raise BadEvent(f"a patch touches at most {MAX_PATHS} files")
    return [
        Request(
            f"tools:{tool}",
            {"path": path, "patch": "\n".join(section)},
            cwd,
            implied=tool == "edit" and ("write", path) in lines,
        )
        for (tool, path), section in lines.items()
    ]


def _trimmed(text: str) -> str:
    # JavaScript counts U+FEFF as white space.
    return text.strip().strip("\ufeff").strip()
