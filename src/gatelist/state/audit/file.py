"""The audit log as files: `audit.jsonl`, and before it `audit.000001.jsonl` and so on.

Writers in many processes share no lock: a row is one `write` to a file opened for appending.
A full file is renamed, so a writer that is a moment late still writes to a file that is kept.
"""

import errno
import os
import re
import time
from _thread import allocate_lock
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from time import monotonic
from typing import BinaryIO, NamedTuple

from gatelist.state.audit.rows import Row, decode_rows

FILE_NAME = "audit.jsonl"
MAX_FILE_SIZE = 50 * 1024 * 1024
KEPT_FILES = 20

_BLOCK = 256 * 1024
_FAILURE_SECONDS = 30


class FileCursor(NamedTuple):
    inode: int
    offset: int


class FileLog:
    blocks = False

    def __init__(self, folder: str, max_size: int = MAX_FILE_SIZE, kept: int = KEPT_FILES) -> None:
        self._folder = folder
        self._path = os.path.join(folder, FILE_NAME)
        self._max_size = max_size
        self._kept = kept
        self._lock = allocate_lock()
        self._descriptor = -1
        self._failure: tuple[str, float] | None = None
        self._inode = -1
        self._size = 0  # as our own last row left it

    def __del__(self) -> None:
        if os is not None:  # At exit the module may be gone, and the descriptor goes anyway.
            self._close()

    def append(self, line: str) -> None:
        data = line.encode()
        with self._lock:
            try:
                size = self._open_current()
                if size and size != self._size and self._is_torn(size):
                    data = b"\n" + data
                if os.write(self._descriptor, data) < len(data):
                    raise OSError(errno.ENOSPC, f"{self._path} has no room for the row")
            except OSError as error:
                self._failure = error.strerror or "an error", monotonic()
                raise
            self._size, self._failure = size + len(data), None

    def fault(self) -> str:
        """An old failure is forgotten, since a gateway that is called ill gets no call to try."""
        if self._failure and monotonic() < self._failure[1] + _FAILURE_SECONDS:
            return self._failure[0]
        if os.path.isdir(self._folder) and not os.statvfs(self._folder).f_bfree:
            return os.strerror(errno.ENOSPC)
        return ""

    def rows(self) -> Iterator[Row]:
        with self._files() as files:
            for file in files.values():
                yield from decode_rows(file)

    def newest(self, end: FileCursor | None = None) -> Iterator[Row]:
        with self._files() as files:
            end = end or _end_of(files)
            inodes = list(files)
            for inode in inodes[inodes.index(end.inode) :: -1] if end.inode in files else ():
                size = end.offset if inode == end.inode else files[inode].seek(0, os.SEEK_END)
                yield from decode_rows(_lines_backwards(files[inode], size))

    def end(self) -> FileCursor:
        with self._files() as files:
            return _end_of(files)

    def since(self, cursor: FileCursor) -> tuple[list[Row], FileCursor]:
        with self._files() as files:
            inodes = list(files)
            for inode in inodes[inodes.index(cursor.inode) if cursor.inode in files else 0 :]:
                file = files[inode]
                offset = cursor.offset if inode == cursor.inode else 0
                file.seek(offset if offset <= file.seek(0, os.SEEK_END) else 0)
                cursor = FileCursor(inode, file.tell())
                # A line without its end may still be being written.
                while lines := [line for line in file.readlines(_BLOCK) if line.endswith(b"\n")]:
                    cursor = FileCursor(inode, file.seek(cursor.offset + sum(map(len, lines))))
                    if rows := list(decode_rows(lines)):
                        return rows, cursor
        return [], cursor

    def _open_current(self) -> int:
        """Make the descriptor the file that now has the name, and give its size."""
        try:
            status = os.stat(self._path)
        except FileNotFoundError:
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
        else:
            if status.st_size >= self._max_size:
                self._rotate()
            elif status.st_ino == self._inode:
                return status.st_size
        self._close()
        self._descriptor = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        status = os.fstat(self._descriptor)
        self._inode, self._size = status.st_ino, 0
        return status.st_size

    def _close(self) -> None:
        descriptor, self._descriptor, self._inode = self._descriptor, -1, -1
        if descriptor >= 0:
            os.close(descriptor)

    def _is_torn(self, size: int) -> bool:
        if os.pread(self._descriptor, 1, size - 1) == b"\n":
            return False
        time.sleep(0.002)  # A row that another process is writing just now looks the same.
        return os.fstat(self._descriptor).st_size == size

    def _rotate(self) -> None:
        import fcntl

        folder = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            # Another writer may have rotated while this one waited for the lock.
            with suppress(FileNotFoundError):
                if os.stat(self._path).st_size >= self._max_size:
                    numbers = self._numbers()
                    numbers.append(max(numbers, default=0) + 1)
                    os.rename(self._path, self._numbered(numbers[-1]))
                    for number in numbers[: -self._kept]:
                        os.unlink(self._numbered(number))
        finally:
            os.close(folder)

    def _numbered(self, number: int) -> str:
        return os.path.join(self._folder, f"audit.{number:06}.jsonl")

    def _numbers(self) -> list[int]:
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        matches = (re.fullmatch(r"audit\.(\d{6,})\.jsonl", name) for name in names)
        return sorted(int(match[1]) for match in matches if match)

    @contextmanager
    def _files(self) -> Iterator[dict[int, BinaryIO]]:
        """The log's files by inode, oldest first, all open so that a rotation cannot hide one."""
        with ExitStack() as stack:

            def opened(paths: list[str]) -> dict[int, BinaryIO]:
                files: dict[int, BinaryIO] = {}
                for path in paths:
                    with suppress(FileNotFoundError):
                        file = stack.enter_context(open(path, "rb"))
                        files[os.fstat(file.fileno()).st_ino] = file
                return files

            current = opened([self._path])
            yield opened([self._numbered(number) for number in self._numbers()]) | current


# One descriptor for each process, however many guards it makes.
file_log = lru_cache(maxsize=16)(FileLog)


def _end_of(files: dict[int, BinaryIO]) -> FileCursor:
    if not files:
        return FileCursor(-1, 0)
    inode = next(reversed(files))
    return FileCursor(inode, files[inode].seek(0, os.SEEK_END))


def _lines_backwards(file: BinaryIO, end: int) -> Iterator[bytes]:
    rest = b""
    while end > 0:
        start = file.seek(max(0, end - _BLOCK))
        rest, *lines = (file.read(end - start) + rest).split(b"\n")
        yield from reversed(lines)
        end = start
    yield rest
