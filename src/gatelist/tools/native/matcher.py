"""The program that grep starts. A regular expression can only be stopped by ending its process.

It reads one JSON request, and prints each matching line, with a NUL after one that is cut. It
imports nothing of gatelist's.
"""

import json
import math
import re
import signal
import sys
from collections.abc import Iterator
from itertools import islice

_LONGEST_LINE = 500


def _hits(regex: re.Pattern[str], files: list[list[str]], largest: int) -> Iterator[str]:
    for path, name in files:
        try:
            with open(path, "rb") as file:
                data = file.read(largest + 1)
        except OSError as error:
            yield f"[{name} was not searched: {error.strerror}.]"
            continue
        if b"\0" in data:
            continue
        if len(data) > largest:
            yield f"[{name} was not searched: it has more than {largest} bytes.]"
            continue
        for number, raw in enumerate(data.splitlines(), start=1):
            line = raw.decode("utf-8-sig" if number == 1 else "utf-8", errors="replace")
            if regex.search(line):
                yield f"{name}:{number}:{line[:_LONGEST_LINE]}" + "\0" * (len(line) > _LONGEST_LINE)


def _main() -> int:
    request = json.load(sys.stdin)
    # It must end even if the process that started it is killed.
    signal.alarm(math.ceil(request["seconds"]) + 5)
    try:
        regex = re.compile(request["pattern"], re.IGNORECASE if request["ignore_case"] else 0)
    except (re.error, OverflowError, RecursionError) as error:
        print(f"The pattern is not a regular expression: {error}.")
        return 1
    for hit in islice(_hits(regex, request["files"], request["largest"]), request["most"]):
        print(hit, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(_main())
