"""What a command's redirections read, write and feed to it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gatelist.policy.shell.command import HOLE
from gatelist.policy.shell.effects import Effects
from gatelist.policy.shell.expansion import STREAM, Expander
from gatelist.policy.shell.outputs import is_stamp
from gatelist.policy.shell.syntax import Part, Redirect, Word
from gatelist.policy.shell.wrappers import is_stream

_NO_FILE = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2")


class Streams(NamedTuple):
    writes: Sequence[str | None] = ()
    # Here-documents and here-strings on standard input.
    texts: Sequence[str] = ()
    # Some input is another command's output, or cannot be told.
    piped: bool = False


def read_redirects(redirects: Sequence[Redirect], expander: Expander, effects: Effects) -> Streams:
    """What they read is added to `effects`."""
    place = expander.place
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
        for target in expander.fields([_unstamped(redirect.target)]):
            if target.startswith(("/dev/tcp/", "/dev/udp/")):
                effects.addresses.append(target.split("/")[3])
            copies = operator.endswith("&") and bool(re.fullmatch(r"[0-9]+-?|-", target))
            if operator.startswith("<"):
                piped = piped or copies or HOLE in target or is_stream(target)
                if not copies:
                    effects.read(target)
            is_file = not copies and target not in _NO_FILE
            if ">" in operator and is_file and not _is_process(redirect, target):
                unknown = HOLE in target or (place.lost and not target.startswith("/"))
                # A descriptor that was opened for reading can be reopened for writing by name.
                writes += [None] * (unknown or is_stream(target))
                writes += [] if HOLE in target else [place.path(target)]
    return Streams(writes, texts, piped)


def _unstamped(word: Word) -> Word:
    """`log-$$.txt` is judged as `log-0.txt`."""
    if len(word.parts) < 2:
        return word
    parts = (Part("text", "0", True) if is_stamp(part) else part for part in word.parts)
    return word._replace(parts=tuple(parts))


def _is_process(redirect: Redirect, target: str) -> bool:
    return target == STREAM and redirect.target.parts[0].kind == "stream"
