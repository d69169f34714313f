"""Holds the place of a missing file while a box lives, since a mount needs something to cover.

A stand-in means what its absence meant, and git does not see it. The sticky bit marks it. Each box
that needs it holds a shared lock on it, and the last one takes it away.
"""

import fcntl
import os
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from gatelist.sandbox.layout import ancestors

_TEXTS = {
    ".mcp.json": '{"mcpServers": {}}\n',
    "gatelist.lock": '{"version": 1, "servers": {}}\n',
    "commondir": "./\n",
    ".bash_profile": "if [ -r ~/.bash_login ]; then . ~/.bash_login; fi\n",
    ".bash_login": "if [ -r ~/.profile ]; then . ~/.profile; fi\n",
}
_FILES = (
    r".+\.\w+|config|gitdir|rc|authorized_keys|\.(\w*(rc|profile|login|logout|env|aliases|config))"
)
_FILE_MODE, _FOLDER_MODE = stat.S_ISVTX | 0o644, stat.S_ISVTX | 0o755
_IGNORED = "# gatelist's sandbox holds this place for now\n{}\n"


def stand_in_text(path: str) -> str | None:
    """None for a folder."""
    name = os.path.basename(path)
    if name.endswith((".json", ".jsonc")):
        return _TEXTS.get(name, "{}\n")
    is_file = re.fullmatch(_FILES, name) and not name.endswith(".d") and name != ".config"
    return _TEXTS.get(name, "" if is_file else None)


def is_stand_in(path: str) -> bool:
    """False once somebody has put something into it."""
    try:
        status = os.lstat(path)
        if not status.st_mode & stat.S_ISVTX:
            return False
        if status.st_mode == stat.S_IFDIR | _FOLDER_MODE:
            return all(is_stand_in(os.path.join(path, name)) for name in os.listdir(path))
        if status.st_mode != stat.S_IFREG | _FILE_MODE:
            return False
        with open(path, "rb") as file:
            return file.read(256) in (b"", (stand_in_text(path) or "").encode())
    except OSError:
        return False


class StandIns:
    """Those that one conversation's boxes hold."""

    def __init__(self, git_folder: str, top: str) -> None:
        self._held: dict[str, int] = {}
        self._exclude = os.path.join(git_folder, "info", "exclude") if git_folder else ""
        self._git_folder, self._top = git_folder, top

    def hold(self, wanted: Mapping[str, str | None]) -> None:
        above = (each for path in wanted for each in ancestors(path) if not os.path.lexists(each))
        for path, text in sorted({**dict.fromkeys(above), **wanted}.items()):
            while not (path in self._held and _is_at(self._held[path], path)):
                if path in self._held:
                    os.close(self._held.pop(path))
                self._make(path, text)
                with suppress(FileNotFoundError):
                    self._held[path] = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                    fcntl.flock(self._held[path], fcntl.LOCK_SH)

    def release(self) -> None:
        for path, held in sorted(self._held.items(), reverse=True):
            with suppress(OSError):
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._remove(path, held)
            os.close(held)
        self._held.clear()

    def _make(self, path: str, text: str | None) -> None:
        with suppress(FileExistsError):
            if text is None:
                os.mkdir(path, _FOLDER_MODE)
                os.chmod(path, _FOLDER_MODE)
            elif not os.path.lexists(path):
                with self._ignoring(path, True), open(path, "x") as file:
                    os.chmod(file.fileno(), _FILE_MODE)
                    file.write(text)

    def _remove(self, path: str, held: int) -> None:
        mode = os.stat(held).st_mode
        unused = _is_at(held, path) and is_stand_in(path)
        if not unused and mode & stat.S_ISVTX:
            os.chmod(held, stat.S_IMODE(mode) & ~stat.S_ISVTX)
        if stat.S_ISDIR(mode):
            if unused:
                os.rmdir(path)
            return
        with self._ignoring(path, False):
            if unused:
                os.unlink(path)

    @contextmanager
    def _ignoring(self, path: str, ignored: bool) -> Iterator[None]:
        """git sees no empty folder, but must be told about a file."""
        inside = path.startswith(f"{self._top}/") and "/.git/" not in path[len(self._top) :]
        if not inside or not self._exclude or os.path.realpath(self._exclude) != self._exclude:
            yield
            return
        lines = os.fsencode(
            _IGNORED.format(re.sub(r"[*?\[\\ ]", r"\\\g<0>", path[len(self._top) :]))
        )
        os.makedirs(os.path.dirname(self._exclude), exist_ok=True)
        opened = os.open(self._exclude, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        with open(opened, "r+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            text = (lines if ignored else b"") + file.read().replace(lines, b"")
            os.pwrite(opened, text, 0)
            file.truncate(len(text))
            yield


def _is_at(held: int, path: str) -> bool:
    try:
        return os.path.samestat(os.stat(held), os.lstat(path))
    except FileNotFoundError:
        return False
