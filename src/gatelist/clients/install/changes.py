"""Changes to several files, which are made all or none."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from gatelist.policy.errors import ConfigError


class FileChange(NamedTuple):
    """None stands for no file."""

    path: Path
    name: str
    old: str | None
    new: str | None

    def diff(self) -> str:
        """With no lines of context, which may hold a person's secrets."""
        old, new = (re.findall(r"[^\r\n]+", text or "") for text in (self.old, self.new))
        was, now = ("/dev/null" if text is None else self.name for text in (self.old, self.new))
        return "\n".join(unified_diff(old, new, was, now, n=0, lineterm=""))


def apply(changes: Sequence[FileChange], folders_to_drop: Iterable[Path] = ()) -> None:
    """Everything is written beside its place first, so that only renames are left to fail."""
    with ExitStack() as drafts, ExitStack() as undo:
        # A link to a file that is kept elsewhere stays a link.
        staged = [(change, Path(os.path.realpath(change.path))) for change in changes]
        try:
            for change, target in staged:
                _stage(change, target, drafts, undo)
            for change, target in staged:
                _commit(change, target, undo)
        except OSError as error:
            message = f"cannot write the file: {error.strerror}. Nothing was changed."
            undo.close()
            raise ConfigError(message, change.name) from None
        undo.pop_all()
    for folder in folders_to_drop:
        with suppress(OSError):
            folder.rmdir()


def _stage(change: FileChange, target: Path, drafts: ExitStack, undo: ExitStack) -> None:
    if (target.read_bytes().decode() if target.exists() else None) != change.old:
        raise ConfigError("the file has just been changed by another program.", change.name)
    for folder in reversed(target.parents):
        if not folder.exists():
            folder.mkdir()
            undo.callback(folder.rmdir)
    for ending, text in (("old", change.old), ("new", change.new)):
        if text is None:
            continue
        draft = _beside(target, ending)
        for stack in (drafts, undo):
            stack.callback(draft.unlink, missing_ok=True)
        draft.touch(0o666 if change.old is None else 0o600, exist_ok=False)
        with open(draft, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if change.old is not None:
            shutil.copymode(target, draft)


def _commit(change: FileChange, target: Path, undo: ExitStack) -> None:
    if change.new is None:
        target.unlink()
    else:
        os.replace(_beside(target, "new"), target)
    if change.old is None:
        undo.callback(target.unlink)
    else:
        undo.callback(os.replace, _beside(target, "old"), target)


def _beside(target: Path, ending: str) -> Path:
    return target.with_name(f".{target.name}.{os.getpid()}.{ending}")
