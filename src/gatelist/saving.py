"""Saves a file by renaming: a reader never sees half, and a hard link's other name is untouched."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def save(path: str | os.PathLike[str], data: bytes, mode: int = 0o666) -> None:
    """`mode` is for a new file. An old one keeps its own, and a link stays a link."""
    target = os.path.realpath(path)
    with drafted(target, data, mode) as draft:
        os.replace(draft, target)


@contextmanager
def drafted(target: str | os.PathLike[str], data: bytes, mode: int = 0o666) -> Iterator[str]:
    """A finished file beside `target`, to rename over it. It is removed if it is not used."""
    draft = os.path.join(os.path.dirname(target), f".gatelist-{os.urandom(8).hex()}")
    exists = os.path.exists(target)
    mode = os.stat(target).st_mode & 0o777 if exists else mode
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            if exists:
                os.chmod(draft, mode)  # The umask may have taken some of it away.
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
