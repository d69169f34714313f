"""git: its global options, its settings that hold commands, and its pathspecs."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from gatelist.policy.arguments import MAX_PATH_LENGTH
from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.inner import Inner
from gatelist.policy.shell.options import Options, read_options
from gatelist.policy.shell.place import Place
from gatelist.policy.shell.programs import find_program
from gatelist.policy.shell.usage import read_usage

_MAX_SETTINGS = 64
_COMMAND_SETTINGS = (
    r"core\.(pager|editor|askpass|fsmonitor|gitproxy)|sequence\.editor|diff\.external|pager\..*"
    r"|interactive\.difffilter|.*(cmd|command)|(diff|merge)tool\..*\.path"
    r"|.*\.(textconv|clean|smudge|process|driver|program|uploadpack|receivepack|packobjectshook)"
)
# These are run by a shell if they start with `!`, and else name a helper or a way to update.
_MARKED_SETTINGS = r"credential\.(.*\.)?helper|submodule\..*\.update"


def git_options(arguments: Sequence[str]) -> Options:
    """The operands are the subcommand and all that follows it."""
    return read_options(arguments, find_program("git").valued)


def unwrap_git(arguments: Sequence[str], place: Place) -> Inner:
    options = git_options(arguments)
    command = options.operands
    settings = [text.partition("=")[::2] for text in options.values("-c")]
    settings += [(text.partition("=")[0], HOLE) for text in options.values("--config-env")]
    settings += _stored_settings(command)
    if len(settings) > _MAX_SETTINGS:
        return Inner(arguments, unreadable=f"it gives git more than {_MAX_SETTINGS} settings")
    equivalents = [["git", *command]]
    if command and command[0].startswith(HOLE):
        equivalents.append(["git", ANY_WORDS, *command[1:]])
    if any(ANY_WORDS in word for word in arguments[: len(arguments) - len(command)]):
        equivalents.append(["git", ANY_WORDS, *command])
    usage = read_usage("git", command)
    if same := usage.program.traits.get("as"):
        equivalents.append([*same.split(), *usage.rest])
    lines = [line for key, value in settings if (line := _command_in(key.lower(), value))]
    lines += [word.removeprefix("ext::") for word in command if word.startswith("ext::")]
    for key, value in settings:
        if HOLE in key or key.lower() == "help.autocorrect":
            equivalents.append(["git", ANY_WORDS])
        elif key.lower().startswith("alias."):
            used = bool(command) and key.lower() == f"alias.{command[0].lower()}"
            rest = command[1:] if used else [ANY_WORDS]
            if value.startswith("!"):
                lines.append(_line(value[1:], rest))
            else:
                words = re.sub(r"""["'\\]""", "", value).replace(HOLE, ANY_WORDS).split()
                equivalents.append(["git", *git_options([*words, *rest]).operands])
    inner = _run_by(command)
    folders = options.values("-C")
    there = place._replace(folder=posixpath.join(place.folder, *folders))
    trees = [f"--work-tree={tree}" for tree in options.values("--git-dir --work-tree")]
    return inner._replace(
        own=[*trees, *(each for word in command for each in _without_magic(word, there))],
        lines=[*lines, *usage.texts("line"), *inner.lines],
        equivalents=equivalents,
        folders=folders,
    )


def _command_in(key: str, value: str) -> str:
    if re.fullmatch(_MARKED_SETTINGS, key):
        return value.removeprefix("!") if value.startswith(("!", "/", HOLE)) else ""
    return value if value not in ("true", "false") and re.fullmatch(_COMMAND_SETTINGS, key) else ""


def _stored_settings(command: Sequence[str]) -> list[tuple[str, str]]:
    """Those that stay in a repository, for later commands to run."""
    if command and command[0] == "clone":
        given = read_options(command[1:], "-c --config", anywhere=True).values("-c --config")
        return [text.partition("=")[::2] for text in given]
    pairs = pairwise(command[1:8]) if command and command[0] == "config" else ()
    return [(key, value) for key, value in pairs if "." in key and not value.startswith("-")]


def _without_magic(word: str, place: Place) -> list[str]:
    """The path in a pathspec such as `:(top)a` or `:/a`. One that excludes has none."""
    found = re.match(r":(?:\(([^)]*)\)|([/!^]+):?)", word) if word.startswith(":") else None
    if not found:
        return [word]
    magic, path = found[1] or found[2] or "", word[found.end() :]
    if re.search(r"exclude|^/?[!^]", magic):
        return []
    paths = [path, path.lower()] if "icase" in magic else [path]
    top = _top(place) if re.search(r"top|^/", magic) else ""
    return [posixpath.join(top, each) for each in paths]


def _top(place: Place) -> str:
    """The folder that holds `.git`. With none in sight, the one where the line began."""
    folder = posixpath.normpath(place.folder[:MAX_PATH_LENGTH].replace(HOLE, ""))
    while not place.exists(f"{folder}/.git"):
        if folder == (folder := posixpath.dirname(folder)):
            return place.reading.start
    return folder


def _line(start: str, arguments: Sequence[str]) -> str:
    from shlex import quote

    return " ".join([start, *('"$@"' if HOLE in word else quote(word) for word in arguments)])


def _run_by(command: Sequence[str]) -> Inner:
    if not command:
        return Inner(())
    name, arguments = command[0], command[1:]
    if name == "for-each-repo":
        return Inner((), commands=[["git", *read_options(arguments, "--config").operands]])
    operands = read_options(arguments).operands
    action, rest = operands[:1], read_options(operands[1:]).operands
    if rest and (name, *action) == ("bisect", "run"):
        return Inner((), commands=[rest])
    if rest and (name, *action) == ("submodule", "foreach"):
        return Inner((), lines=[_line(rest[0], rest[1:])])
    return Inner(())
