"""Changes to several files, which are made all or none."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from gatelist.policy.errors import ConfigError
from gatelist.saving import drafted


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
    with ExitStack() as folders, ExitStack() as drafts, ExitStack() as undo:
        staged = []
        try:
            for change in changes:
                # A link to a file that is kept elsewhere stays a link.
                target = Path(os.path.realpath(change.path))
                staged.append((change, target, _stage(change, target, drafts, folders)))
            for change, target, (old, new) in staged:  # noqa: B007 (the message names it)
                _put(new, target)
                undo.callback(_put, old, target)
        except OSError as error:
            message = f"cannot write the file: {error.strerror}. Nothing was changed."
            raise ConfigError(message, change.name) from None
        undo.pop_all()
        folders.pop_all()
    for folder in folders_to_drop:
        with suppress(OSError):
            folder.rmdir()


def _stage(
    change: FileChange, target: Path, drafts: ExitStack, folders: ExitStack
) -> list[str | None]:
    """Drafts of the old text and of the new."""
    if (target.read_bytes().decode() if target.exists() else None) != change.old:
        raise ConfigError("the file has just been changed by another program.", change.name)
    for folder in reversed(target.parents):
        if not folder.exists():
            folder.mkdir()
            folders.callback(folder.rmdir)
    return [
        None if text is None else drafts.enter_context(drafted(target, text.encode()))
        for text in (change.old, change.new)
    ]


def _put(draft: str | None, target: Path) -> None:
    if draft is None:
        target.unlink()
    else:
        os.replace(draft, target)
