"""The files that a command's arguments name."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from gatelist.policy.arguments import MAX_PATH_LENGTH
from gatelist.policy.shell.command import HOLE, Command
from gatelist.policy.shell.expansion import Field
from gatelist.policy.shell.git import git_options
from gatelist.policy.shell.options import read_options
from gatelist.policy.shell.place import Place


def files_read(arguments: Iterable[str], place: Place) -> list[str]:
    texts = [text for argument in arguments for text in paths_in(argument, place)]
    return [
        place.path(text)
        for text in texts
        # In an unknown folder, any relative name may exist.
        if (place.lost and not text.startswith("/")) or place.exists(place.path(text))
    ]


class Mentions:
    """Words that name no file, unless the line turns text into arguments: `echo .env > list`."""

    def __init__(self) -> None:
        # Whether it may do so with text from anywhere in it, as xargs does.
        self.relayed = False
        self._noted: list[tuple[str, Sequence[str], Place]] = []

    def opened(
        self, written: str, argv: Sequence[str], own: Sequence[str], place: Place, *, captured: bool
    ) -> Sequence[str]:
        """Those of a command's own arguments that count as files in any case."""
        words = _mere_words(argv)
        if captured:
            self.note_lists(written, words, place)
            paths = (posixpath.normpath(place.path(argument)) for argument in own)
            self.relayed |= any(path in place.touched for path in paths)
            return own
        self._noted.append((written, words, place))
        # By identity: `grep .env .env` opens the second.
        spared = set(map(id, words))
        return [argument for argument in own if id(argument) not in spared]

    def note_lists(self, written: str, texts: Sequence[str], place: Place) -> None:
        words = {word: None for text in texts for word in re.split(r"\s+|\\[n0]", text)}
        self._noted.append((written, list(words), place))

    def commands(self) -> Iterator[Command]:
        for written, words, place in self._noted if self.relayed else ():
            yield Command(written, reads=tuple(files_read(words, place)))


def _mere_words(argv: Sequence[str]) -> list[str]:
    """The arguments that the command prints or looks for, and does not open."""
    name, arguments = argv[0], argv[1:]
    words: Sequence[str] = ()
    if name == "echo" or (name == "printf" and not "".join(arguments[:1]).startswith(("-v", HOLE))):
        words = arguments
    elif name == "git":
        command = git_options(arguments).operands
        words = command[1:] if command[:1] == ["check-ignore"] else ()
    elif name in ("grep", "egrep", "fgrep"):
        # With other options, the first operand may be a file or an option's value.
        options = read_options(arguments, anywhere=True)
        plain = all(re.fullmatch("-[EFHLRchilnoqrsvwx]", option) for option, _ in options.given)
        words = options.operands[:1] if plain and HOLE not in "".join(arguments) else ()
    # What a glob expands to has been read from a folder.
    return [word for word in words if isinstance(word, Field) and word == word.word.plain]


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
