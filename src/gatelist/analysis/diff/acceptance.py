"""The digest by which a reviewer accepts one widening, and no other."""

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from gatelist.analysis.diff.versions import Version
from gatelist.clients.names import CLIENTS
from gatelist.config.own_files import hook_scripts
from gatelist.inventory.skills import SKILL_FILE

_DIGITS = 32


def digest_of(old: Version, new: Version) -> str:
    """Of the files that decide and that differ, as they were and are. Any clone gives the same."""
    before, after = dict(_deciding_files(old)), dict(_deciding_files(new))
    pairs = ((name, before.get(name), after.get(name)) for name in sorted({*before, *after}))
    changed = [pair for pair in pairs if pair[1] != pair[2]]
    return sha256(ascii(changed).encode()).hexdigest()[:_DIGITS]


def _deciding_files(version: Version) -> Iterator[tuple[str, bytes]]:
    project = version.project
    config, root = project.config, project.root
    hooks = [hook for each in config.written for hooks in each.hooks.values() for hook in hooks]
    places = [
        *(part.path for part in config.parts),
        *config.agent_dirs,
        project.lock_file,
        *(plugin.folder for plugin in project.plugins.values()),
        *(skill.folder / SKILL_FILE for skill in project.skills),
        *(script for hook in hooks for script in hook_scripts(hook.command, root)),
    ]
    for file in (each for place in places for each in _files_at(place)):
        yield os.path.relpath(file, root), _hashed(file.read_bytes())
    for client in CLIENTS:
        for name, text in version.wiring_texts(client).items():
            yield name, _hashed(text.encode(errors="surrogatepass"))


def _files_at(place: Path) -> Iterator[Path]:
    found = place.rglob("*") if place.is_dir() else [place]
    return (each for each in found if each.is_file() and "__pycache__" not in each.parts)


def _hashed(content: bytes) -> bytes:
    """Git may give a checkout other line ends."""
    return sha256(content.replace(b"\r\n", b"\n")).digest()
