"""The files that a command may make, change or destroy."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from gatelist.policy.arguments import MAX_PATH_LENGTH
from gatelist.policy.patterns import escape
from gatelist.policy.shell.command import HOLE
from gatelist.policy.shell.expansion import Field
from gatelist.policy.shell.find import found_by
from gatelist.policy.shell.git import git_options
from gatelist.policy.shell.operands import paths_in
from gatelist.policy.shell.options import program, read_options
from gatelist.policy.shell.place import Place
from gatelist.policy.shell.wrappers import GATELIST, SHELLS, only_wraps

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
# Programs that make each of their operands, with the options that take a value.
_MAKERS = {
    "tee": "",
    "sponge": "",
    "touch": "-d -r -t --date --reference",
    "truncate": "-s -r --size --reference",
    "mkdir": "-m --mode",
    "mkfifo": "-m --mode",
}
_DOWNLOADERS = {"curl": "-o --output", "wget": "-O --output-document"}
_COPIERS = ("cp", "mv", "ln", "install", "rsync", "scp")
_RECURSIVE = ("rm", "trash", "trash-put", "shred", "chmod", "chown", "chgrp", "chattr", "setfacl")
_REWRITER_NAMES = (
    "sed dd unlink gzip gunzip bzip2 xz zstd compress dos2unix unix2dos rename patch ed ex vi vim"
    " nvim nano emacs"
)
_WRITERS = frozenset((*_MAKERS, *_COPIERS, *_RECURSIVE, *_REWRITER_NAMES.split()))
_WRITING_OPTIONS = "-i -w --in-place --write --fix --delete --remove-files"
_INTERPRETERS = r"(python|pypy)[\d.]*|node|ruby|perl|php"


def only_reads(name: str) -> bool:
    return name in _READERS


def files_made(name: str, arguments: Sequence[str], place: Place) -> list[str]:
    """Where a program that is known to write puts its output, whether or not that exists yet."""
    return [
        place.path(text)
        for target in _targets(name, arguments, place)
        for text in (paths_in(target, place) if HOLE in target else [target])
        if text not in ("", "-") and len(text) <= MAX_PATH_LENGTH
    ]


def _targets(name: str, arguments: Sequence[str], place: Place) -> Sequence[str]:
    if name in _MAKERS:
        return read_options(arguments, _MAKERS[name], anywhere=True).operands
    if name in _COPIERS:
        changed, _ = _copy(name, arguments, place)
        is_remote = name in ("rsync", "scp") and re.match("[^/]*:", changed[0])
        return () if is_remote else changed
    if name == "git":
        command = git_options(arguments).operands
        if command[:1] == ["mv"]:
            return _targets("mv", command[1:], place)
    if name == "dd":
        return [argument[3:] for argument in arguments if argument.startswith("of=")]
    return _outputs(name, arguments)


def _outputs(name: str, arguments: Sequence[str]) -> list[str]:
    names = _OUTPUT_OPTIONS.get(name) or _DOWNLOADERS.get(name)
    return read_options(arguments, names, anywhere=True).values(names) if names else []


def files_changed(name: str, arguments: Sequence[str], place: Place) -> tuple[list[str], list[str]]:
    """What the command may change, and the trees that it may destroy."""
    changed, destroyed = _changed(name, arguments, place)
    known = (text for text in destroyed if HOLE not in text and 0 < len(text) <= MAX_PATH_LENGTH)
    trees = [place.path(text) for text in known]
    paths = [place.path(text) for argument in changed for text in paths_in(argument, place)]
    return [*paths, *trees], trees


def changes_unnamed_files(name: str, arguments: Sequence[str], place: Place) -> bool:
    """Whether it is a program that changes files, and is given one that is computed."""
    harms = name in _WRITERS and name not in ("mkdir", "touch")
    computed = harms and any(HOLE in argument for argument in arguments)
    return computed and any(text[:1] == HOLE for text in _changed(name, arguments, place)[0])


def _changed(
    name: str, arguments: Sequence[str], place: Place
) -> tuple[Sequence[str], Sequence[str]]:
    if name in _READERS:
        return (), ()
    if name == "git":
        return _git(git_options(arguments).operands, place)
    if name in _COPIERS:
        return _copy(name, arguments, place)
    if name == "find":
        written = [b for a, b in pairwise(arguments) if a.startswith(("-fprint", "-fls"))]
        return written, found_by(arguments, place) if "-delete" in arguments else ()
    if name in _RECURSIVE:
        options = read_options(arguments, anywhere=True)
        whole = name.startswith("trash") or options.has("-r -R --recursive")
        return arguments, options.operands if whole or HOLE in "".join(arguments) else ()
    return _written(name, arguments), ()


def _written(name: str, arguments: Sequence[str]) -> Sequence[str]:
    """The arguments that a program which deletes no tree may write to."""
    if name in _OUTPUT_OPTIONS:
        return _outputs(name, arguments)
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
    # Those of gatelist's commands that write are refused whole.
    if only_wraps(name) or re.fullmatch(GATELIST, name):
        return ()
    if name in SHELLS:
        arguments = read_options(arguments, "-o -O").operands[1:]
    elif re.fullmatch(_INTERPRETERS, name):
        arguments = _beside_script(arguments)
    return arguments if name in _WRITERS or HOLE in name else _singled_out(name, arguments)


def _singled_out(name: str, arguments: Sequence[str]) -> Sequence[str]:
    """Less what a bare `*` brings in, unless something says that the program writes to it."""
    options = read_options(arguments, anywhere=True)
    writing = "-m --move" if name == "zip" else _WRITING_OPTIONS
    # A wrapper that is not known here may run a writer.
    leading = takewhile(lambda word: not _is_star(word), arguments)
    if options.has(writing) or any(program(word) in _WRITERS for word in leading):
        return arguments
    kept = [word for word in arguments if not _is_star(word)]
    if name in ("tar", "zip") and arguments:
        # The archive comes first, after tar's letters if they have no dash.
        kept += options.operands[: 1 + (name == "tar" and not arguments[0].startswith("-"))]
    return [*kept, *_outputs(name, arguments)]


def _is_star(argument: str) -> bool:
    return isinstance(argument, Field) and argument.word.source in ("*", "./*")


def _beside_script(arguments: Sequence[str]) -> Sequence[str]:
    """Running a script does not change it, though it may change what it is given."""
    options = read_options(arguments, "-m -c -e -E -i? -W -X")
    if modules := options.values("-m"):
        return () if modules[0] in _READERS else _written(modules[0], options.operands)
    return arguments if options.has("-c -e -E -i") else options.operands[1:]


def _git(command: Sequence[str], place: Place) -> tuple[Sequence[str], Sequence[str]]:
    name, arguments = (command[0], command[1:]) if command else ("", ())
    if name in _GIT_READERS:
        return _outputs("git", arguments), ()
    if _changes_only_the_index(name, arguments):
        return (), ()
    return _changed(name, arguments, place) if name in ("rm", "mv") else (arguments, ())


def _changes_only_the_index(name: str, arguments: Sequence[str]) -> bool:
    options = read_options(arguments, "-s --source --pathspec-from-file", anywhere=True)
    if any(HOLE in word or word.startswith("--no-") for word in arguments):
        return False
    if name == "restore":
        return options.has("-S --staged") and not options.has("-W --worktree")
    return name == "reset" or (name == "rm" and options.has("--cached"))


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
    found = (path for stars in ("*", ".*") for path in place.glob(f"{escape(source)}/{stars}"))
    return [posixpath.basename(path) for path in found]
