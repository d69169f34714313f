"""`find` and `fd`: the commands they run, and the files they would run them on."""

from collections.abc import Sequence
from itertools import takewhile

from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.expansion import Field
from gatelist.policy.shell.inner import Inner
from gatelist.policy.shell.limits import Reading
from gatelist.policy.shell.place import Place, escape_glob

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_NAMES = ("-name", "-iname", "-path", "-ipath", "-wholename")
_LEVELS = ("", "*/", ".*/", ".*/*/")
_MAX_FOUND = 200


def unwrap_find(arguments: Sequence[str], place: Place) -> Inner:
    own, commands = _cut(arguments, _RUNS)
    paths = found_by(own, place) if commands else []
    filled = [_filled(command, paths) for command in commands]
    # An unquoted variable could hold an -exec as well, but is all but always a folder.
    return Inner(own, commands=filled)


def unwrap_fd(arguments: Sequence[str]) -> Inner:
    own, commands = _cut(arguments, ("-x", "-X", "--exec", "--exec-batch"))
    return Inner(own, commands=[[*_filled(command, ()), ANY_WORDS] for command in commands])


def found_by(arguments: Sequence[str], place: Place) -> list[str]:
    """A sample of what `find` would match: those near the top, where the gate's files are."""
    rest = [argument for argument in arguments if argument not in ("-H", "-L", "-P")]
    roots = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), rest)) or ["."]
    roots = [root for root in roots if HOLE not in root]
    tests = [n for n, word in enumerate(rest[:-1]) if word in _NAMES]
    wanted = [n for n in tests if rest[n - 1 : n] not in (["!"], ["-not"])]
    if not wanted:
        return roots
    # A sample that is cut short is no reason to doubt the line.
    sampler = place._replace(reading=Reading())
    found: list[str] = []
    for root in roots:
        for n in wanted:
            name = (
                rest[n + 1].rstrip("/*").rpartition("/")[2] if "/" in rest[n + 1] else rest[n + 1]
            )
            for level in _LEVELS if HOLE not in name else ():
                found += sampler.glob(f"{escape_glob(root)}/{level}{name or '*'}")[:_MAX_FOUND]
                place.reading.spend(10_000)
    return found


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
