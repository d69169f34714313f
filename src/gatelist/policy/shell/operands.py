"""The files that a command's arguments name."""

import re
from collections.abc import Iterator

from gatelist.policy.arguments import MAX_PATH_LENGTH
from gatelist.policy.shell.command import HOLE
from gatelist.policy.shell.expansion import Field
from gatelist.policy.shell.place import Place


def looks_like_a_path(text: str) -> bool:
    """For a word that names nothing on the disk. A sentence, a URL or a version does not."""
    if "/" not in text and "." not in text and "_" not in text:
        return False
    is_spaced = " " in text and not text.startswith(("/", "./", "../"))
    return not (is_spaced or re.search(r"[\n=]|://|^v?[\d.]+$", text))


def stand_in(argument: str) -> str:
    """A name that `logs/$N.txt` may have. Empty where the folder is not written out."""
    folder = argument.partition(HOLE)[0] if HOLE in argument else ""
    if "/" not in folder or folder.startswith("-") or "://" in folder:
        return ""
    return re.sub(f"{HOLE}+", "x", argument)


def paths_in(argument: str, place: Place) -> Iterator[str]:
    """The paths that an argument may be or carry: `--file=X`, `-fX`, `if=X`, `@X`, `HEAD:X`."""
    if len(argument) > MAX_PATH_LENGTH:
        return
    if HOLE in argument:
        # "$DIR/.env" is taken from the working folder, as the best guess.
        tail = argument.rpartition(HOLE)[2]
        if tail.startswith("/") and tail.strip("/."):
            yield tail.lstrip("/")
        if isinstance(argument, Field):
            yield from re.findall(r"^\$\{\w+:?[-=]([^$`}]+)\}$", argument.word.plain)
        return
    texts = [] if argument.startswith("-") else [argument]
    if re.match(r"-[A-Za-z].", argument):
        texts += [argument[2:], re.sub(r"^-[A-Za-z]+", "", argument)]
    if "://" not in argument:
        texts += [argument.partition(mark)[2] for mark in "=@:<"]
        texts += [argument.rpartition("=")[2]] if "=" in argument else []
        # The source of a container's mount.
        texts += re.findall(r"(?:^|=)([^=:]++):/", argument)
        texts += re.findall(r"(?:^|,)(?:src|source)=([^,]+)", argument)
    elif "file://" in argument:
        from urllib.parse import unquote

        texts.append(unquote(argument.partition("file://")[2]).removeprefix("localhost"))
    for text in dict.fromkeys(texts):
        if text and HOLE not in text:
            in_home = text.startswith("~/") and text != argument
            yield place.files.home + text[1:] if in_home else text
