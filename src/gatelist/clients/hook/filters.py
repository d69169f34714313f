"""The files that a client's search singles out with its filter, such as `glob: .env`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import filter as matching
from itertools import islice

from gatelist.clients.hook.event import BadEvent, Json, texts_in

MAX_GLOBS = 200
MAX_FILTER_LENGTH = 4096

_FILTERS = ("glob", "include", "include_pattern")


def files_singled_out(arguments: Json, folder: str, cwd: str) -> list[str]:
    """What each glob spells out, and the hidden files in the folder that it matches.

    Not every file that it matches: `*.py` reaches no more than a search with no filter does.
    """
    filters = [each for name in _FILTERS for each in texts_in(arguments, name)]
    globs = list(islice((each for text in filters for each in _globs(text)), MAX_GLOBS + 1))
    if len(globs) > MAX_GLOBS:
        raise BadEvent(f"the search's filter has more than {MAX_GLOBS} patterns")
    if os.path.isfile(os.path.join(cwd, folder)):
        return []
    names = []
    for glob in filter(None, dict.fromkeys(globs)):
        # Of a set of characters, the first stands for the rest.
        plain = re.sub(r"\[([^]!^])[^][]*\]|\\(.)", r"\1\2", glob)
        names += [re.sub(r"\*+", filler, plain) for filler in ("", "x")]
        inner, name = os.path.split(glob)
        if not name.strip("*"):
            continue
        with suppress(OSError, ValueError):
            entries = os.scandir(os.path.join(cwd, folder, inner))
            files = [each.name for each in entries if each.name[0] == "." and each.is_file()]
            names += [os.path.join(inner, each) for each in matching(files, name)]
    return [os.path.join(folder, name.lstrip("/")) for name in names if name.strip("/")]


def _globs(text: str) -> Iterator[str]:
    """With braces expanded, and without those that only leave files out."""
    if len(text) > MAX_FILTER_LENGTH:
        raise BadEvent(f"the search's filter is longer than {MAX_FILTER_LENGTH} characters")
    pending = [text]
    while pending:
        text = pending.pop()
        if braces := re.search(r"\{([^{}]*)\}", text):
            before, after = text[: braces.start()], text[braces.end() :]
            pending += [before + each + after for each in braces[1].split(",")]
            continue
        # Claude Code parts several globs by spaces or commas, and the others take them as one.
        for glob in dict.fromkeys([text, *re.split(r"[\s,]+", text)]):
            # An empty one counts towards the limit, which so bounds the work.
            yield "" if glob.startswith("!") else glob.replace("**/", "").lstrip("/")
