"""The files that a command names, and whether it may change them or the gate."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.expansion import as_typed
from gatelist.policy.shell.find import found_by
from gatelist.policy.shell.git import git_options
from gatelist.policy.shell.options import program, read_options
from gatelist.policy.shell.place import MAX_PATH_LENGTH, Place, escape_glob
from gatelist.policy.shell.wrappers import SHELLS, only_wraps

_READER_NAMES = (
    "cat tac nl head tail less more bat grep egrep fgrep rg ag ack ls dir eza exa fd fdfind stat"
    " file wc du df diff cmp comm cut paste join column fold fmt rev tr od hexdump strings jq"
    " md5sum sha1sum sha256sum sha512sum shasum cksum realpath readlink basename dirname echo"
    " printf test [ [[ true false : cd pushd popd pwd which type command source . export alias"
    " eval trap read sleep date yamllint shellcheck zcat lsof"
)
_GIT_READER_NAMES = (
    "diff log show status add commit blame annotate grep ls-files ls-tree cat-file rev-parse"
    " rev-list shortlog describe check-ignore check-attr hash-object diff-tree diff-index"
    " diff-files branch tag fetch push remote reflog"
)
_READERS = frozenset(_READER_NAMES.split())
_GIT_READERS = frozenset(_GIT_READER_NAMES.split())
# Programs that only read, but for the value of these options.
_OUTPUT_OPTIONS = {
    "sort": "-o --output",
    "tree": "-o",
    "base64": "-o --output",
    "git": "--output",
    **dict.fromkeys(("time", "strace", "ltrace"), "-o --output"),
}
_WRITERS = ("rm", "mv", "cp", "ln", "tee", "sed", "truncate", "shred", "unlink", "chmod", "dd")
_ADMINISTRATION = (
    "approve",
    "token",
    "pin",
    "install",
    "uninstall",
    "login",
    "migrate",
    "web",
    "hook",
)
_GATELIST = r"gatelist(\.cli|\.cli\.main|\.__main__|[\[@=<>~].*)?"
_INTERPRETERS = r"(python|pypy)[\d.]*|node|ruby|perl|php"


def files_read(arguments: Iterable[str], place: Place) -> list[str]:
    texts = [text for argument in arguments for text in _named(argument, place)]
    return [
        place.path(text)
        for text in texts
        # In an unknown folder, any relative name may exist.
        if (place.lost and not text.startswith("/")) or place.exists(place.path(text))
    ]


def files_changed(name: str, arguments: Sequence[str], place: Place) -> tuple[list[str], list[str]]:
    """What the command may change, and the trees that it may destroy."""
    changed, destroyed = _changed(name, arguments, place)
    known = (text for text in destroyed if HOLE not in text and 0 < len(text) <= MAX_PATH_LENGTH)
    trees = [place.path(text) for text in known]
    paths = [place.path(text) for argument in changed for text in _named(argument, place)]
    return [*paths, *trees], trees


def changes_unnamed_files(name: str, arguments: Sequence[str], place: Place) -> bool:
    """Whether it is a program that changes files, and is given one that is computed."""
    computed = name in _WRITERS and any(HOLE in argument for argument in arguments)
    return computed and any(text[:1] == HOLE for text in _changed(name, arguments, place)[0])


def administers(argv: Sequence[str]) -> bool:
    if not argv:
        return False
    name = program(argv[0])
    computed = HOLE in name
    if re.fullmatch(_GATELIST, name) or (computed and "gatelist" in "".join(as_typed(argv[:1]))):
        subcommand = _subcommand(argv[1:])
        return subcommand in _ADMINISTRATION or HOLE in subcommand
    # Not `install` or `login`, which a computed program is far likelier to have of its own.
    if computed and _subcommand(argv[1:]) in ("approve", "token", "pin"):
        return True
    if name in _READERS or name == "git":
        return False
    # Behind a wrapper that is not known here.
    return any(
        re.fullmatch(_GATELIST, program(word.removesuffix("/__main__.py")))
        and _subcommand(argv[index + 1 : index + 9]) in _ADMINISTRATION
        for index, word in enumerate(argv)
        if "gatelist" in word
    )


def _subcommand(arguments: Sequence[str]) -> str:
    operands = read_options(arguments, "-c --config").operands
    if any(ANY_WORDS in word for word in arguments[: len(arguments) - len(operands)]):
        return HOLE
    return operands[0] if operands else ""


def _named(argument: str, place: Place) -> Iterator[str]:
    """The paths that an argument may be or carry: `--file=X`, `-fX`, `if=X`, `@X`, `HEAD:X`."""
    if len(argument) > MAX_PATH_LENGTH:
        return
    if HOLE in argument:
        # "$DIR/.env" is taken from the working folder, as the best guess.
        tail = argument.rpartition(HOLE)[2]
        if tail.startswith("/") and tail.strip("/."):
            yield tail.lstrip("/")
        return
    texts = [] if argument.startswith("-") else [argument]
    if re.match(r"-[A-Za-z].", argument):
        texts += [argument[2:], re.sub(r"^-[A-Za-z]+", "", argument)]
    if "://" not in argument:
        texts += [argument.partition(mark)[2] for mark in "=@:<"]
        texts += [argument.rpartition("=")[2]] if "=" in argument else []
    elif "file://" in argument:
        from urllib.parse import unquote

        texts.append(unquote(argument.partition("file://")[2]).removeprefix("localhost"))
    for text in dict.fromkeys(texts):
        if text and HOLE not in text:
            in_home = text.startswith("~/") and text != argument
            yield place.files.home + text[1:] if in_home else text


def _changed(
    name: str, arguments: Sequence[str], place: Place
) -> tuple[Sequence[str], Sequence[str]]:
    if name in _READERS:
        return (), ()
    if name == "git":
        return _git(git_options(arguments).operands, place)
    if name in ("cp", "mv", "ln", "install", "rsync", "scp"):
        return _copy(name, arguments, place)
    if name == "find":
        written = [b for a, b in pairwise(arguments) if _writes_list(a)]
        return written, found_by(arguments, place) if "-delete" in arguments else ()
    options = read_options(arguments, anywhere=True)
    if name in (
        "rm",
        "trash",
        "trash-put",
        "shred",
        "chmod",
        "chown",
        "chgrp",
        "chattr",
        "setfacl",
    ):
        whole = name.startswith("trash") or options.has("-r -R --recursive")
        return arguments, options.operands if whole or HOLE in "".join(arguments) else ()
    return _written(name, arguments), ()


def _writes_list(action: str) -> bool:
    return action.startswith(("-fprint", "-fls"))


def _written(name: str, arguments: Sequence[str]) -> Sequence[str]:
    """The arguments that a program which deletes no tree may write to."""
    if names := _OUTPUT_OPTIONS.get(name):
        return read_options(arguments, names, anywhere=True).values(names)
    options = read_options(arguments, "-i?", anywhere=True)
    if name in ("sed", "gsed", "awk", "gawk", "mawk", "yq"):
        if options.has("-i -I --in-place --inplace --include"):
            return arguments
        target = r"\b[gpiI]*[wW] +(\S+)" if "sed" in name else r'> *"([^"]+)"'
        return [path for argument in arguments for path in re.findall(target, argument)]
    if name in ("uniq", "xxd"):
        return options.operands[1:]
    if name == "dd":
        return [argument for argument in arguments if not argument.startswith("if=")]
    if only_wraps(name):
        return ()
    if re.fullmatch(_GATELIST, name):
        return _written_by_gatelist(arguments)
    if name in SHELLS:
        return read_options(arguments, "-o -O").operands[1:]
    if re.fullmatch(_INTERPRETERS, name):
        return _beside_script(arguments)
    return arguments


def _written_by_gatelist(arguments: Sequence[str]) -> Sequence[str]:
    options = read_options(arguments, "-c --config -o --output", anywhere=True)
    return arguments if options.operands[:1] == ["init"] else options.values("-o --output")


def _beside_script(arguments: Sequence[str]) -> Sequence[str]:
    """Running a script does not change it, though it may change what it is given."""
    options = read_options(arguments, "-m -c -e -E -i? -W -X")
    if modules := options.values("-m"):
        return () if modules[0] in _READERS else _written(modules[0], options.operands)
    return arguments if options.has("-c -e -E -i") else options.operands[1:]


def _git(command: Sequence[str], place: Place) -> tuple[Sequence[str], Sequence[str]]:
    name, arguments = (command[0], command[1:]) if command else ("", ())
    if name in _GIT_READERS:
        return _written("git", arguments), ()
    if name in ("rm", "mv") and "--cached" not in arguments:
        return _changed(name, arguments, place)
    return arguments, ()


def _copy(name: str, arguments: Sequence[str], place: Place) -> tuple[list[str], list[str]]:
    into = "" if name in ("rsync", "scp") else "-t --target-directory"
    valued = "-e --exclude --include" if name == "rsync" else f"{into} -S -m -o -g --suffix"
    options = read_options(arguments, valued, anywhere=True)
    sources, targets = options.operands, options.values(into)
    if not targets:
        sources, targets = (sources[:-1], sources[-1:]) if len(sources) > 1 else (sources, ["."])
    target = targets[-1]
    merges = options.has("-T --no-target-directory")
    # The line may make the folder first.
    made = posixpath.normpath(place.path(target)) in place.touched
    is_folder = _is_folder(target, place) or made or HOLE in target or place.lost
    landed = [
        posixpath.join(target, entry)
        for source in sources
        if is_folder or target.endswith("/") or len(sources) > 1
        for entry in _entries(source, place, merges or (name == "rsync" and source.endswith("/")))
    ]
    links = name == "ln" or (name == "cp" and options.has("-l -s --link --symbolic-link"))
    whole = name in ("mv", "ln") or options.has("-r -R -a --recursive --archive")
    trees = landed if whole else []
    if whole and not _is_folder(target, place):
        trees = [*trees, target]
    if any(option.startswith("--del") for option, _ in options.given):
        trees = [*trees, target]
    if name == "mv" or links or options.has("--remove-source-files"):
        trees = [*trees, *sources]
    if links:
        # A symbolic link's text is read from the link's own folder.
        folder = target if _is_folder(target, place) else posixpath.dirname(target)
        trees += [posixpath.join(folder, source) for source in sources]
    return [target, *landed, *(sources if name == "mv" or links else ())], trees


def _is_folder(text: str, place: Place) -> bool:
    return HOLE not in text and place.files.is_dir(place.path(text))


def _entries(source: str, place: Place, contents: bool) -> list[str]:
    """The names that a copy of `source` makes in the target folder."""
    name = posixpath.basename(source.rstrip("/"))
    if HOLE in source or not (contents or name in (".", "..")):
        return [name]
    found = (path for stars in ("*", ".*") for path in place.glob(f"{escape_glob(source)}/{stars}"))
    return [posixpath.basename(path) for path in found]
