"""The text of the policy's lines, without those that may hold a server's secret."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from gatelist.config.documents import Document, is_json, parse_json, parse_yaml, read_text
from gatelist.policy.errors import ConfigError
from gatelist.policy.lists import Place
from gatelist.project import Project
from gatelist.state.audit.redact import mask
from gatelist.web.secrecy import Secrets

MAX_LINE = 400


class PolicyLines:
    """Read along with the project: after a later save the same numbers are other lines."""

    def __init__(self, project: Project, secrets: Secrets) -> None:
        self._secrets = secrets
        configs = (project.config, *project.config.further)
        documents = [part.document for config in configs for part in config.parts]
        documents += [each.document for config in configs for each in config.written.values()]
        self._lines: dict[str, str | None] = {}
        for name, document in {each.name: each for each in documents}.items():
            if text := _text_of(document, project.root / name):
                self._lines.update(_showable(document, text))

    def at(self, source: str) -> dict[str, object] | None:
        """None for a source that is not a line of a profile or of the policy file."""
        if source not in self._lines:
            return None
        line = self._lines[source]
        if line is None:
            return {"withheld": True}
        line = mask(self._secrets.in_prose(line.strip()))
        return {"text": line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]}…"}


def _text_of(document: Document, path: Path) -> str | None:
    """None if the file is no longer the one that was loaded."""
    parse = parse_json if is_json(path) else parse_yaml
    try:
        text = read_text(path, document.name)
        return text if parse(text, document.name) == document else None
    except ConfigError:
        return None


def _showable(document: Document, text: str) -> Iterator[tuple[str, str | None]]:
    """Each line on which something begins, or None where a server's definition may be on it."""
    if re.search("[\x85\u2028\u2029]", text):  # YAML counts these as line breaks, and JSON not
        return
    lines = text.split("\n")
    places: dict[int, list[Place]] = defaultdict(list)
    for place, number in document.lines.items():
        places[number].append(place)
    after_server = False
    for number in sorted(places):
        line = "".join(lines[number - 1 : number])
        has_server = any("servers" in place for place in places[number])
        # A server's last value can run on to the line on which the next thing begins.
        runs_on = after_server and not _begins_with_key(line, places[number][0])
        yield f"{document.name}:{number}", None if has_server or runs_on else line
        after_server = has_server


def _begins_with_key(line: str, place: Place) -> bool:
    return bool(place and re.match(rf"""\s*["']?{re.escape(str(place[-1]))}["']?\s*:""", line))
