"""What a command's redirections read, write and feed to it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gatelist.policy.shell.command import HOLE
from gatelist.policy.shell.expansion import STREAM, Expander
from gatelist.policy.shell.operands import files_read
from gatelist.policy.shell.syntax import Redirect
from gatelist.policy.shell.wrappers import is_stream

_NO_FILE = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2")


class Streams(NamedTuple):
    reads: Sequence[str] = ()
    writes: Sequence[str | None] = ()
    # Here-documents and here-strings on standard input.
    texts: Sequence[str] = ()
    # Some input is another command's output, or cannot be told.
    piped: bool = False


def read_redirects(redirects: Sequence[Redirect], expander: Expander) -> Streams:
    place = expander.place
    reads: list[str] = []
    writes: list[str | None] = []
    texts: list[str] = []
    piped = False
    for redirect in redirects:
        operator = redirect.operator
        if operator.startswith("<<"):
            if redirect.descriptor in ("", "0"):
                texts.append(expander.text(redirect.target))
            else:
                piped = True
            continue
        for target in expander.fields([redirect.target]):
            copies = operator.endswith("&") and bool(re.fullmatch(r"[0-9]+-?|-", target))
            if operator.startswith("<"):
                piped = piped or copies or HOLE in target or is_stream(target)
                reads += () if copies else files_read([target], place)
            is_file = not copies and target not in _NO_FILE
            if ">" in operator and is_file and not _is_process(redirect, target):
                unknown = HOLE in target or (place.lost and not target.startswith("/"))
                # A descriptor that was opened for reading can be reopened for writing by name.
                writes += [None] * (unknown or is_stream(target))
                writes += [] if HOLE in target else [place.path(target)]
    return Streams(reads, writes, texts, piped)


def _is_process(redirect: Redirect, target: str) -> bool:
    return target == STREAM and redirect.target.parts[0].kind == "stream"
