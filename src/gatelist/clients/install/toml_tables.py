"""Adds and removes one table in TOML text. All other text stays as it is."""

import json
import re
from collections.abc import Mapping


def append_table(text: str, parent: str, name: str, table: Mapping[str, object]) -> str:
    # For text, numbers, flags and lists of them, JSON is TOML.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()]
    newline = "\r\n" if "\r\n" in text else "\n"
    block = newline.join([f"[{parent}.{name}]", *lines])
    if text and not text.endswith("\n"):
        return text + newline * 2 + block
    return text + newline * bool(text) + block + newline


def remove_table(text: str, parent: str, name: str, *, with_subtables: bool) -> str:
    """Comments that follow the table's last value belong to what comes next, and stay."""
    rest = r"(\..*?)?" if with_subtables else ""
    header = rf"""\ufeff?\s*\[\s*{parent}\s*\.\s*["']?{name}["']?\s*{rest}\]\s*(#.*\s*)?"""
    kept: list[str] = []
    pending: list[str] = []
    inside = False
    for line in re.findall(r".*\n|.+", text):
        if re.fullmatch(header, line):
            kept += pending
            if kept and not kept[-1].strip():
                kept.pop()
            inside, pending = True, []
        elif not inside or re.match(r"\s*\[[^,]*\]\s*(#.*)?$", line):
            kept += [*pending, line]
            inside, pending = False, []
        elif line.strip()[:1] in ("", "#"):
            pending.append(line)
        else:
            pending = []
    result = "".join(kept + pending)
    return result if text.endswith("\n") else result.removesuffix("\n").removesuffix("\r")
