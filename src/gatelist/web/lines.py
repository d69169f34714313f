"""The text of the policy's lines, without those that may hold a server's secret."""

import re
from pathlib import Path
from textwrap import dedent

from gatelist.config.documents import Document, is_json, parse_json, parse_yaml, read_text
from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import Place
from gatelist.project import Project
from gatelist.state.audit.redact import mask
from gatelist.web.secrecy import Secrets

MAX_LINE = 400
MAX_LINES = 30


class PolicyLines:
    """Read along with the project: after a later save the same numbers are other lines."""

    def __init__(self, project: Project, secrets: Secrets) -> None:
        self._secrets = secrets
        configs = (project.config, *project.config.further)
        documents = [part.document for config in configs for part in config.parts]
        documents += [each.document for config in configs for each in config.written.values()]
        self._files = {
            name: _PolicyFile(document, text)
            for name, document in {each.name: each for each in documents}.items()
            if (text := _text_of(document, project.root / name))
            # YAML counts these as line breaks, and JSON not.
            and not re.search("[\x85\u2028\u2029]", text)
        }

    def at(self, source: str) -> dict[str, object] | None:
        """The line, or all the lines of the rule or the list that begins on it.

        None for a source that is not a line of a profile or of the policy file.
        """
        name, _, number = source.rpartition(":")
        file = self._files.get(name)
        if file is None or not number.isdecimal() or int(number) not in file.places:
            return None
        span = file.span(int(number))
        if any(map(file.may_hold_a_server, span)):
            return {"withheld": True}
        text = dedent("\n".join(file.lines[span.start - 1 : span.stop - 1])).strip()
        # A hook's command is a shell line, with its secrets in any form.
        text = mask(text) if any(file.holds(each, "hooks") for each in span) else text
        lines = self._secrets.in_line(text).splitlines()
        shown = [line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]}…" for line in lines]
        return {"text": "\n".join(shown if len(shown) <= MAX_LINES else [*shown[:MAX_LINES], "…"])}


class _PolicyFile:
    def __init__(self, document: Document, text: str) -> None:
        self._document = document
        self.lines = text.split("\n")
        # What begins on each line, outermost first.
        self.places: dict[int, list[Place]] = {}
        for place, number in document.lines.items():
            self.places.setdefault(number, []).append(place)

    def span(self, first: int) -> range:
        place = self.places[first][0]
        is_entry = bool(place) and isinstance(place[-1], int)
        if not (is_entry or (*place, 0) in self._document.lines):
            return range(first, first + 1)
        later = (
            number
            for number, (other, *_) in self.places.items()
            if number > first and other[: len(place)] != place
        )
        stop = min(later, default=len(self.lines) + 1)
        while self.lines[stop - 2].strip()[:1] in ("", "#") and stop > first + 1:
            stop -= 1
        return range(first, stop)

    def holds(self, number: int, key: str) -> bool:
        return any(key in place for place in self.places.get(number, ()))

    def may_hold_a_server(self, number: int) -> bool:
        if self.holds(number, "servers"):
            return True
        # A server's last value can run on to the line on which the next thing begins.
        before = next((n for n in range(number - 1, 0, -1) if n in self.places), 0)
        return self.holds(before, "servers") and not self._begins_with_key(number)

    def _begins_with_key(self, number: int) -> bool:
        place = self.places.get(number, [()])[0]
        key = re.escape(str(place[-1])) if place else "(?!)"
        return bool(re.match(rf"""\s*["']?{key}["']?\s*:""", self.lines[number - 1]))


def _text_of(document: Document, path: Path) -> str | None:
    """None if the file is no longer the one that was loaded."""
    parse = parse_json if is_json(path) else parse_yaml
    try:
        text = read_text(path, document.name)
        return text if parse(text, document.name) == document else None
    except ConfigError:
        return None
