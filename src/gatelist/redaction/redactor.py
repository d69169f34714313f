"""Puts a mask in the place of each secret that one agent's layers name."""

import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from gatelist.config.documents import read_text
from gatelist.config.own_files import redact_files
from gatelist.policy.errors import GatelistError
from gatelist.policy.patterns import match_any
from gatelist.policy.policy import Policy
from gatelist.project import Project
from gatelist.redaction import shapes
from gatelist.redaction.finder import Finder
from gatelist.redaction.values import MIN_LENGTH, secrets_in, settings_in

_MASK_START = "[redacted:"
MASK = re.compile(r"\[redacted:([^\]\s]{1,200})\]")

_T = TypeVar("_T")
_Stamp = tuple[int, int, int] | None

# Each agent's secrets, with their names. A value that has left its file may still work, and a
# running server still has it, so it stays masked over every reload.
_SEEN: dict[tuple[Path, str], dict[str, str]] = {}


class Redactor:
    """It follows the files as they change. Raises GatelistError if one cannot be read."""

    def __init__(self, project: Project, policy: Policy) -> None:
        blocks = [layer.data["redact"] for layer in policy.redacting]
        self._known = any(block.get("known") for block in blocks)
        self._globs = [glob for block in blocks for glob in block.get("env", ())]
        roots = (project.root, project.config.root)  # they differ in a linked worktree
        paths = (p for each in policy.redacting for root in roots for p in redact_files(each, root))
        self._files = list(dict.fromkeys(map(os.fspath, paths)))
        self._servers = project.servers_of(policy.agent).values()
        self._stamps: list[_Stamp] | None = None
        self._owner = project.root, policy.agent
        self._sought: tuple[Mapping[str, str] | None, Finder] = None, Finder(())
        self._watched = [
            *self._files,
            *(os.fspath(p) for each in self._servers for p in each.env_paths()),
        ]

    @property
    def _names(self) -> Mapping[str, str]:
        return _SEEN.setdefault(self._owner, {})

    def scrubbed(self, value: _T) -> _T:
        """A copy of text or of JSON-like data. The very same object where nothing is masked."""
        self.refresh()
        clean: _T = self._walk(value)
        return clean

    def scrubbed_listing(self, value: _T) -> _T:
        """A file that cannot be read refuses each call, and leaves the lists as they are."""
        with suppress(GatelistError):
            self.refresh()
        clean: _T = self._walk(value)
        return clean

    def holds_mask(self, value: object) -> bool:
        if isinstance(value, str):
            return _MASK_START in value
        if isinstance(value, Mapping):
            return any(map(self.holds_mask, value.values()))
        return isinstance(value, list) and any(map(self.holds_mask, value))

    def could_make(self, name: str) -> bool:
        """Whether a mask of this name may stand for a secret."""
        self.refresh()
        is_known = self._known and name in shapes.NAMES
        return is_known or match_any(name, self._globs) or name in self._names.values()

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._masked(value) if len(value) >= MIN_LENGTH else value
        if isinstance(value, dict):
            clean = {self._walk(name): self._member(value, name) for name in value}
            return value if clean == value else clean
        if isinstance(value, list | tuple):
            items = list(map(self._walk, value))
            return value if items == list(value) else items
        if type(value) is int and (masked := self._walk(str(value))) != str(value):
            return masked
        return value

    def _member(self, holder: dict[Any, Any], name: object) -> Any:
        value = holder[name]
        if name == "data" and holder.get("type") in ("image", "audio"):
            return value  # a mask would only damage it
        if name == "blob" and "uri" in holder and isinstance(value, str):
            with suppress(ValueError):
                text = b64decode(value).decode(errors="surrogateescape")
                if (masked := self._masked(text)) is text:
                    return value
                return b64encode(masked.encode(errors="surrogateescape")).decode()
        return self._walk(value)

    def _masked(self, text: str) -> str:
        names, (sought, finder) = self._names, self._sought
        if sought is not names:
            finder = Finder([*names, *(shapes.LEADS if self._known else ())])
            self._sought = names, finder
        if not (places := [*finder.find(text)]):
            return text
        found = [(at, at + len(each), names[each]) for at, each in places if each in names]
        if self._known:
            found += shapes.tokens_at(text, places)
        return shapes.masked(text, found, lambda name: f"{_MASK_START}{name}]")

    def refresh(self) -> None:
        stamps = list(map(_stamp, self._watched))
        if stamps != self._stamps:
            _SEEN[self._owner] = {**self._names, **dict(self._read(stamps))}
            self._stamps = stamps

    def _read(self, stamps: list[_Stamp]) -> Iterator[tuple[str, str]]:
        for variables in self._environments() if self._globs else ():
            for name, value in variables.items():
                if match_any(name, self._globs):
                    yield from ((each, name) for each in secrets_in(name, value, is_named=True))
        for path, stamp in zip(self._files, stamps, strict=False):
            if stamp is None:
                continue
            from gatelist.config.dotenv import read_dotenv

            shown = os.path.basename(path)
            loose = settings_in(read_text(path, shown))
            for name, value in (*loose, *read_dotenv(path, shown).items()):
                is_named = match_any(name, self._globs)
                yield from ((each, name) for each in secrets_in(name, value, is_named=is_named))

    def _environments(self) -> Iterator[Mapping[str, str]]:
        """Our own, and those that the policy gives to the servers."""
        yield os.environ
        for spec in self._servers:
            with suppress(GatelistError):  # it does not start, so it has nothing to give away
                yield spec.expand(os.environ).env


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise GatelistError(f"{os.path.basename(path)} cannot be read: {error.strerror}.") from None
    return status.st_ctime_ns, status.st_ino, status.st_size
