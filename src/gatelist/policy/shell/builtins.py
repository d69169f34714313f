"""The shell's own commands, as far as they change what later ones mean."""

import posixpath
import re
from collections.abc import Sequence

from gatelist.policy.arguments import MAX_PATH_LENGTH
from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.expansion import GLOB_SETTINGS, as_typed
from gatelist.policy.shell.inner import Inner
from gatelist.policy.shell.limits import STEP
from gatelist.policy.shell.options import read_options
from gatelist.policy.shell.place import Place
from gatelist.policy.shell.scope import Outcome, Scope, regardless
from gatelist.policy.shell.syntax import ASSIGNMENT
from gatelist.policy.shell.wrappers import script_run

DECLARERS = ("export", "declare", "typeset", "local", "readonly")
# These take variables by name, and run a substitution that is in a name's subscript.
_NAME_TAKERS = (*DECLARERS, "read", "mapfile", "readarray", "getopts", "unset", "let", "wait")
SUBSCRIPT_READERS = (*_NAME_TAKERS, "printf", "test", "[", "[[")
# Their command, if it is a builtin, runs in this very shell.
TRANSPARENT = ("command", "builtin", "time", "eval")
# Variables that programs run as a command.
COMMAND_VARIABLES = (
    r"(GIT_|MAN)?PAGER|(GIT_|GIT_SEQUENCE_)?EDITOR|VISUAL|GIT_SSH(_COMMAND)?|GIT_EXTERNAL_DIFF"
    r"|PROMPT_COMMAND|(GIT|SSH|SUDO)_ASKPASS|GIT_PROXY_COMMAND|RSYNC_RSH|GH_(PAGER|EDITOR)"
)
# Variables that change what a command's name, or a git subcommand, stands for.
RENAMING_VARIABLES = r"BASH_(ALIASES|CMDS|FUNC_.*)|GIT_CONFIG_PARAMETERS"
_GLOB_OPTIONS = ("dotglob", "globstar", "nocaseglob")


def unwrap_builtin(argv: Sequence[str]) -> Inner | None:
    """The code that a builtin is given to run, now or later."""
    name, arguments = argv[0], argv[1:]
    operands = read_options(arguments).operands
    if name == "eval":
        return Inner((), lines=[" ".join(operands)], unreadable="it uses eval")
    if name in ("source", ".") and operands:
        return script_run(operands)
    if name == "trap":
        return Inner((), lines=[text for text in operands[:-1][:1] if text != "-"])
    if name == "alias":
        texts = [text.partition("=")[2] if "=" in text else text for text in operands]
        defined = [text for text, given in zip(texts, operands, strict=True) if _defines(given)]
        return Inner((), lines=[f'{text} "$@"' for text in defined])
    if name in ("mapfile", "readarray", "compgen", "complete"):
        options = read_options(arguments, "-C -c -d -n -O -s -u -W -A -F")
        words = [f": {text}" for text in options.values("-W")]
        return Inner((), lines=[*(f'{text} "$@"' for text in options.values("-C")), *words])
    if name == "fc" or (name in ("hash", "enable") and len(arguments) > 1):
        return Inner(arguments, unreadable=f"it uses {name}")
    return None


def _defines(alias: str) -> bool:
    return "=" in alias or HOLE in alias


def names_set(argv: Sequence[str]) -> Sequence[str]:
    """The arguments that may name a variable which the builtin sets or unsets."""
    name, arguments = argv[0], argv[1:]
    if name == "printf" and arguments:
        if re.match(r"-v|-?\0", arguments[0]):
            return arguments[:2] if len(arguments) > 1 or ANY_WORDS in arguments[0] else ()
        return arguments[1:] if re.search(r"%[^A-Za-z%]*+[hlL]*n", "".join(arguments[:2])) else ()
    if name == "wait":
        return read_options(arguments, "-p").values("-p")
    if name == "read":
        options = read_options(arguments, "-a -d -i -n -N -p -t -u")
        return [*options.values("-a"), *options.operands]
    return arguments if name in ("mapfile", "readarray", "getopts", "unset") else ()


def expressions(argv: Sequence[str]) -> Sequence[str]:
    """The arguments that the builtin evaluates as arithmetic."""
    name = argv[0]
    if name not in ("test", "[", "[["):
        return argv[1:] if name == "let" else ()
    found: list[str] = []
    for before, word, after in zip(argv, argv[1:], argv[2:], strict=False):
        if word == "-v":
            found += [after] if HOLE in after else after.split("[", 1)[1:]
        elif name == "[[" and word in ("-eq", "-ne", "-lt", "-le", "-gt", "-ge"):
            found += as_typed([before, after])
    return found


def after_builtin(argv: Sequence[str], scope: Scope, place: Place) -> Outcome:
    name, arguments = argv[0], argv[1:]
    if name in ("cd", "pushd", "popd"):
        return _change_folder(name, arguments, scope, place)
    if name == "exit" and re.fullmatch(r"\d*", " ".join(arguments)):
        return regardless(scope._replace(ended=True))
    if HOLE in name:
        return regardless(scope.doubting_all()._replace(lost=True))
    if name in ("source", "."):
        return regardless(scope.doubting_all())
    if name in DECLARERS:
        place.reading.spend(len(arguments) * min(len(arguments) + len(scope.variables), STEP**2))
        return regardless(_declare(name, arguments, scope))
    if name in _NAME_TAKERS or (name == "printf" and re.match(r"-v|\0", "".join(arguments[:1]))):
        return regardless(_doubt_named(arguments, scope))
    if name == "shopt" and any(word in _GLOB_OPTIONS or HOLE in word for word in arguments):
        return regardless(scope.doubting([GLOB_SETTINGS]))
    if name == "shopt" and "cdable_vars" in arguments:
        return regardless(scope.doubting(["CDPATH"]))
    return regardless(scope)


def enter(targets: Sequence[str], scope: Scope, place: Place) -> Scope:
    """The scope of a program that moves to each folder in turn."""
    for target in targets:
        if not _is_known(target, place):
            place = place._replace(lost=True)
        else:
            lost = place.lost and not target.startswith("/")
            place = place._replace(folder=place.path(target), lost=lost)
    return scope.moved([place.folder], lost=place.lost)


def _change_folder(name: str, arguments: Sequence[str], scope: Scope, place: Place) -> Outcome:
    options = read_options(arguments)
    target = "".join(options.operands[:1])
    if name == "popd" or re.fullmatch(r"-|\+\d+", target) or (name == "pushd" and not target):
        lost = scope.lost or not scope.visited or "OLDPWD" in scope.variables
        return Outcome(scope.moved((*scope.visited, place.folder), lost=lost), scope)
    targets = options.operands[:1] or scope.values("HOME")
    searched = "CDPATH" in scope.variables and not target.startswith(("/", "./", "../"))
    if searched or not all(_is_known(text, place) for text in targets):
        # OLDPWD is doubted so that a later `cd -` does not trust the guess.
        return Outcome(scope.moved([place.folder], lost=True).doubting(["OLDPWD"]), scope)
    paths = [place.path(text) for text in targets]
    folders = [posixpath.normpath(path) for path in paths]
    # `..` after a link leads elsewhere with -P, and when the plain reading does not exist.
    resolved = [place.files.resolve(path) for path in paths if ".." in path]
    folders += [path for path in resolved if path != place.files.resolve(folders[0])]
    moved = scope.moved(folders, lost=place.lost and not targets[0].startswith("/"))
    if options.has("-n"):
        return regardless(moved.either(scope))
    sure = len(arguments) < 2 and not options.given and not moved.lost and _can_enter(paths, place)
    return Outcome(moved, moved if sure else scope)


def _is_known(target: str, place: Place) -> bool:
    return HOLE not in target and len(place.path(target)) <= MAX_PATH_LENGTH


def _can_enter(paths: Sequence[str], place: Place) -> bool:
    """Looking up `.` in a folder takes the same permission as entering it."""
    place.reading.spend(len(paths) * len(place.touched))
    return all(
        place.exists(f"{path}/.")
        and not any(f"{posixpath.normpath(path)}/".startswith(f"{old}/") for old in place.touched)
        for path in paths
    )


def _declare(name: str, arguments: Sequence[str], scope: Scope) -> Scope:
    options = read_options(arguments)
    if name == "readonly" or options.has("-n -r -i -l -u -c"):
        scope = scope._replace(unsettled=True)
    for argument in options.operands:
        found = re.match(ASSIGNMENT, argument)
        if found and not (found[2] or found[3]):
            assigned = scope.assign(found[1], [argument[found.end() :]])
            # The others fail outside a function, or end with it.
            scope = assigned if name == "export" and not options.given else assigned.either(scope)
        else:
            scope = _doubt_named([argument], scope)
    return scope


def _doubt_named(arguments: Sequence[str], scope: Scope) -> Scope:
    if any(HOLE in argument.partition("=")[0] for argument in arguments):
        return scope.doubting(scope.variables)
    # An option's letters may be joined to the name: `printf -vNAME`.
    words = [re.sub(r"^-\w", "", argument) for argument in arguments]
    return scope.doubting(re.findall(r"[A-Za-z_]\w*", " ".join(words)))
