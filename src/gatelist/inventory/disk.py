"""The real file system, as the decision sees it."""

import os
import sys
from collections.abc import Sequence
from itertools import islice


class Disk:
    ignores_case = sys.platform in ("darwin", "win32")

    @property
    def home(self) -> str:
        return os.path.expanduser("~")

    def resolve(self, path: str) -> str:
        return os.path.realpath(path)

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_dir(self, path: str) -> bool:
        return os.path.isdir(path)

    def glob(self, pattern: str, limit: int) -> Sequence[str]:
        from glob import iglob

        return list(islice(iglob(pattern), limit))
