"""Keeps the parsed policy between runs, because the YAML parser is the hook's slowest import.

Each file is still read and checked on every run, and its entry is used only for the very same
text. The entries are in the state folder, which no agent may write.
"""

import json
from contextlib import suppress
from pathlib import Path

from gatelist import __version__
from gatelist.clients.hook.whereabouts import Whereabouts
from gatelist.config import documents
from gatelist.config.documents import Document, parse_yaml, read_document, read_text
from gatelist.config.writers import once_saved
from gatelist.project import Project
from gatelist.saving import save

VERSION = 1
MAX_BYTES = 4 * 2**20


def load_project(where: Whereabouts) -> Project:
    path = where.state_dir / "parsed.json"
    old = _entries(path)
    # Only what this run reads is kept, so nothing piles up.
    new: dict[str, str] = {}

    def read(source: Path, name: str) -> Document:
        if not name.endswith((".yaml", ".yml")):
            return read_document(source, name)
        text = read_text(source, name)
        if document := _decoded(old.get(text), name):
            new[text] = old[text]
            return document
        document = parse_yaml(text, name)
        entry = json.dumps([document.value, list(document.lines.items())])
        if _decoded(entry, name) == document:
            new[text] = entry
        return document

    project = where.project(once_saved(read))
    if new != old:
        with suppress(OSError):
            _save(path, new)
    return project


def _stamp() -> list[object]:
    """Another parser, also one of the same release number, may read the same text otherwise."""
    parser = Path(documents.__file__).with_name("yaml_reader.py")
    return [VERSION, __version__, parser.stat().st_mtime_ns]


def _entries(path: Path) -> dict[str, str]:
    try:
        stored = json.loads(path.read_bytes())
        return dict(stored["entries"]) if stored["version"] == _stamp() else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _decoded(entry: str | None, name: str) -> Document | None:
    try:
        value, lines = json.loads(entry or "")
        return Document(value, name, {tuple(place): line for place, line in lines})
    except (ValueError, TypeError):
        return None


def _save(path: Path, entries: dict[str, str]) -> None:
    data = json.dumps({"version": _stamp(), "entries": entries}).encode()
    if len(data) > MAX_BYTES:
        return
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    save(path, data, 0o600)
