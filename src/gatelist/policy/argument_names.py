"""What an argument's name says of its value."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple


class PathName(Enum):
    ALWAYS = auto()  # any other type of value is a fault
    IF_TEXT = auto()  # `max_files` is a number
    IF_PATH_LIKE = auto()  # `target` may be anything


class Meaning(NamedTuple):
    path: PathName | None
    url: bool
    # The folder that the call runs in.
    folder: bool
    # Some servers ignore the case of names, so deny and ask rules do. Allow rules need this.
    usual_spelling: bool


# Each is matched against the name in lower case, with no `_` or `-`.
_PATHS = {
    PathName.ALWAYS: r"(?!(x|json|jmes)paths?$).*paths?|files?|filename|directory"
    r"|source|destination",
    PathName.IF_TEXT: r"(?!.*profiles?$).*(files?|filenames?|dirs?|directory|directories|folders?)"
    r"|pathnames?|dirname|dest|dst",
    PathName.IF_PATH_LIKE: r"(source|destination|target|input|output)s?|src|out|from|to|location",
}
_URLS = r"(?!curl).*ur[li]s?"
_FOLDERS = (
    r"cwd|pwd|wd|chdir|(work|working|current|currentworking|base|root|run|exec|start|project)?"
    r"(dir|directory|folder)(path)?|(project|workspace)?root|(work|working|base|root)path"
)
_ORIGINS = frozenset(("source", "sourcepath", "src", "from", "oldpath"))
_ENDS = frozenset(("destination", "destinationpath", "dest", "dst", "target", "to", "newpath"))


@lru_cache(maxsize=1024)
def meaning_of(name: str) -> Meaning:
    bare = _bare(name)
    return Meaning(
        next((kind for kind, names in _PATHS.items() if re.fullmatch(names, bare)), None),
        bool(re.fullmatch(_URLS, bare)),
        bool(re.fullmatch(_FOLDERS, bare)),
        name.isascii() and bool(re.search(r"^[a-z]|_(path|ur[li])|[a-z](Path|Ur[li]|URL)", name)),
    )


def name_a_move(names: list[str]) -> bool:
    bare = set(map(_bare, names))
    return bool(bare & _ORIGINS and bare & _ENDS)


def _bare(name: str) -> str:
    return name[-64:].casefold().replace("_", "").replace("-", "")
