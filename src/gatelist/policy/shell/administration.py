"""Whether a command is one of gatelist's own that only a person may run."""

import re
from collections.abc import Sequence
from itertools import pairwise

from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.expansion import as_typed
from gatelist.policy.shell.options import program, read_options
from gatelist.policy.shell.programs import GATELIST, find_program

# A computed program is far likelier to have the others, such as `install`, of its own.
_TELLING = ("approve", "token", "pin")
# `init` in a subfolder writes a policy that is found before the project's.
_CHANGING = ("install", "uninstall", "export", "init", "migrate", "login", "hook")
_SWITCHING = ("stop", "resume", "trust")
# These act as whichever agent they are told to.
_BORROWING = ("call", "serve", "chat", "web")
_SHELL = "gatelist-shell"
_MAY_RUN = frozenset(("any...", "subcommand", "run", "host"))
_RESERVED = (*_TELLING, *_CHANGING, *_SWITCHING, *_BORROWING)


def administers(argv: Sequence[str]) -> bool:
    if not argv:
        return False
    name = program(argv[0])
    if _enters_a_box(argv):
        return True
    computed = HOLE in name
    if re.fullmatch(GATELIST, name) or (computed and "gatelist" in "".join(as_typed(argv[:1]))):
        subcommand = _subcommand(argv[1:])
        accepts = subcommand == "diff" and any(word.startswith("--ac") for word in argv)
        return (subcommand in _RESERVED or accepts or HOLE in subcommand) and not _asks_for_help(
            argv
        )
    if computed and _subcommand(argv[1:]) in _TELLING:
        return True
    if name == "git" or not _MAY_RUN.intersection(find_program(name).operands):
        return False
    # Behind a wrapper that is not known here.
    return any(
        re.fullmatch(GATELIST, program(word.removesuffix("/__main__.py")))
        and _subcommand(argv[index + 1 : index + 9]) in _RESERVED
        and not _asks_for_help(argv[index : index + 9])
        for index, word in enumerate(argv)
        if "gatelist" in word
    )


def _enters_a_box(argv: Sequence[str]) -> bool:
    """The clients' way into the sandbox runs a line that nothing reads."""
    return program(argv[0]) == _SHELL or any(
        (word == "-u" and after == _SHELL) or (after == "--shell" and "gatelist" in word)
        for word, after in pairwise(argv)
    )


def _asks_for_help(argv: Sequence[str]) -> bool:
    """Then it prints and exits. After another option, `--help` could be that option's value."""
    options = [word for word in argv[1:] if word.startswith("-") or HOLE in word]
    return options[:1] in (["-h"], ["--help"])


def _subcommand(arguments: Sequence[str]) -> str:
    operands = read_options(arguments, "-c --config").operands
    if any(ANY_WORDS in word for word in arguments[: len(arguments) - len(operands)]):
        return HOLE
    return operands[0] if operands else ""
