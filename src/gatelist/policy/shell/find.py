"""`find` and `fd`: the commands they run, and the files they would run them on."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import islice, product, takewhile

from gatelist.policy.files import entries_beneath
from gatelist.policy.patterns import escape
from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.expansion import Field
from gatelist.policy.shell.inner import Inner
from gatelist.policy.shell.limits import STEP, Reading
from gatelist.policy.shell.place import Place

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_NAMES = ("-name", "-iname", "-path", "-ipath", "-wholename")
_LEVELS = ("", "*/", ".*/", ".*/*/")
_MAX_FOUND = 200


def unwrap_find(arguments: Sequence[str], place: Place) -> Inner:
    own, commands = _cut(arguments, _RUNS)
    paths = found_by(own, place) if commands else []
    place.reading.spend(STEP * len(paths) * arguments.count("{}"))
    return Inner(_less_ruled_out(own), commands=[_filled(command, paths) for command in commands])


def _less_ruled_out(arguments: Sequence[str]) -> list[str]:
    """A name that is there to be left out is not one that `find` prints."""
    padded = ["", "", *arguments, ""]
    around = zip(padded, padded[1:], arguments, padded[3:], strict=False)
    return [
        "" if test in _NAMES and (before in ("!", "-not") or after == "-prune") else word
        for before, test, word, after in around
    ]


def unwrap_fd(arguments: Sequence[str]) -> Inner:
    own, commands = _cut(arguments, ("-x", "-X", "--exec", "--exec-batch"))
    return Inner(own, commands=[[*_filled(command, ()), ANY_WORDS] for command in commands])


def found_by(arguments: Sequence[str], place: Place) -> list[str]:
    """A sample of what `find` would match: those nearest the top."""
    rest = [argument for argument in arguments if argument not in ("-H", "-L", "-P")]
    roots = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), rest)) or ["."]
    roots = [root for root in roots if HOLE not in root]
    wanted, unwanted = _name_tests(rest)
    # A sample that is cut short is no reason to doubt the line.
    sampler = place._replace(reading=Reading())
    globs = [level + name for name in wanted for level in _LEVELS] if wanted else ["*"]
    found = [] if wanted else list(roots)
    for root, glob in product(roots, globs):
        place.reading.spend(_MAX_FOUND * (STEP + len(unwanted)))
        found += (
            path
            for path in sampler.glob(f"{escape(root)}/{glob}")[:_MAX_FOUND]
            if not _passes(path, unwanted)
        )
    for root in roots if wanted else ():
        start = place.path(root)
        entries = entries_beneath(start, place.files)
        place.reading.spend(len(entries) * (4 + len(wanted) + len(unwanted)))
        paths = (
            root.rstrip("/") + path.removeprefix(start.rstrip("/"))
            for path in entries
            if any(fnmatchcase(path.rpartition("/")[2], name) for name in wanted)
        )
        found += islice((path for path in paths if not _passes(path, unwanted)), _MAX_FOUND)
    return list(dict.fromkeys(found))


def _passes(path: str, names: Sequence[str]) -> bool:
    """Whether the path goes through one of the names."""
    return any(fnmatchcase(part, name) for part in path.split("/") for name in names)


def _name_tests(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The file names that the tests pick, and those that they rule out."""
    wanted: list[str] = []
    unwanted: list[str] = []
    padded = ["", *arguments, ""]
    for n, word in enumerate(padded[:-2]):
        if word in _NAMES and HOLE not in (text := padded[n + 1]):
            name = text.rstrip("/*").rpartition("/")[2] if "/" in text else text
            if padded[n - 1] not in ("!", "-not") and padded[n + 2] != "-prune":
                wanted.append((name.lower() if word.startswith("-i") else name) or "*")
            elif "-o" not in arguments or padded[n + 2] == "-prune":
                unwanted.append(name)
    return wanted, unwanted


def _cut(arguments: Sequence[str], marks: Sequence[str]) -> tuple[list[str], list[list[str]]]:
    own: list[str] = []
    commands: list[list[str]] = []
    current = own
    for argument in arguments:
        if current is own and argument in marks:
            commands.append(current := [])
        elif current is not own and (argument == ";" or [*current[-1:], argument] == ["{}", "+"]):
            current = own
        else:
            current.append(argument)
    return own, commands


def _filled(command: Sequence[str], paths: Sequence[str]) -> list[str]:
    filled: list[str] = []
    for argument in command:
        texts = [HOLE, *paths] if argument == "{}" else [argument.replace("{}", HOLE)]
        filled += (Field(t, argument.word) if isinstance(argument, Field) else t for t in texts)
    return filled
