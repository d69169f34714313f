"""Programs that run another command, and where in their arguments that command is."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.expansion import Field
from gatelist.policy.shell.find import unwrap_fd, unwrap_find
from gatelist.policy.shell.git import unwrap_git
from gatelist.policy.shell.inner import Inner
from gatelist.policy.shell.options import program, read_options
from gatelist.policy.shell.place import Place
from gatelist.policy.shell.programs import Program, find_program, named
from gatelist.policy.shell.usage import read_usage

_MAX_LEAD = 8
SHELLS = ("sh", "bash", "rbash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh")


def unwrap(argv: Sequence[str], place: Place) -> Inner:
    name, arguments = program(argv[0]), argv[1:]
    row = find_program(name)
    if name in SHELLS:
        return _shell(arguments)
    if name in ("find", "gfind"):
        return unwrap_find(arguments, place)
    if name == "git":
        return unwrap_git(arguments, place)
    if name in ("env", "genv") and (split := _env_split(arguments)):
        return split
    if name in _SPECIAL:
        return _SPECIAL[name](arguments)
    if row.name in ("python", "pypy"):
        return _python(arguments)
    return _wrapped(row, arguments) if row.wraps else _by_the_table(name, arguments)


def _by_the_table(name: str, arguments: Sequence[str]) -> Inner:
    if inner := _runner(find_program(name).name, arguments):
        return inner
    usage = read_usage(name, arguments)
    inner = Inner(arguments, lines=usage.texts("line"))
    if usage.program.name or HOLE in name:
        return inner
    # It may be a wrapper. Most words could be its own subcommands, but `git` or `kubectl` hardly.
    tails = (arguments[n:] for n in range(min(len(arguments) - 1, _MAX_LEAD)))
    return inner._replace(equivalents=[t for t in tails if find_program(t[0]).has_subcommands])


def is_stream(path: str) -> bool:
    return path != "/dev/null" and bool(re.search(r"(^|/)(dev/+(\./+)*std|fd/)", path))


def _wrapped(wrapper: Program, arguments: Sequence[str]) -> Inner:
    valued, traits = wrapper.valued, wrapper.traits
    options = read_options(arguments, valued)
    if options.has(traits.get("idle", "")):
        return Inner(arguments)
    command = options.operands
    for _ in range(min(_own_operands(wrapper, arguments), len(command))):
        more = read_options(command[1:], valued)
        options.given.extend(more.given)
        command = more.operands
    environment = list(takewhile(_is_setting, command)) if "settings" in traits else []
    command = command[len(environment) :]
    if "-" in environment or options.has("-i -u -c --ignore-environment --unset"):
        environment += (f"HOME={HOLE}", f"TMPDIR={HOLE}")
    own = arguments[: len(arguments) - len(command)]
    lines, folders = (options.values(wrapper.options_for(role)) for role in ("line", "folder"))
    inner = Inner(own, lines=lines, folders=folders, environment=environment)
    if any(ANY_WORDS in argument for argument in own):
        inner = inner._replace(equivalents=[[ANY_WORDS]])
    elif own and re.fullmatch(r"--[^=]+|\0", own[-1]):
        # An option that is computed, or not listed here, may take a value.
        inner = inner._replace(equivalents=[read_options(command[1:], valued).operands])
    if not command:
        return inner._replace(runs_input="shell" in traits and not lines)
    if "joins" in traits and not options.has("-x --exec"):
        return inner._replace(lines=[*lines, " ".join(command)])
    return inner._replace(commands=[command])


def _own_operands(wrapper: Program, arguments: Sequence[str]) -> int:
    """How many come before the command. An optional one is the first argument, or absent."""
    if wrapper.operands[0].endswith("?") and "".join(arguments[:1]).startswith("-"):
        return 0
    return wrapper.operands.index("run") if "run" in wrapper.operands else _MAX_LEAD**2


def _is_setting(argument: str) -> bool:
    return argument == "-" or "=" in argument.partition(HOLE)[0]


def _runner(name: str, arguments: Sequence[str]) -> Inner | None:
    """A program of whose subcommands one or two run a command, as `uv run` does."""
    for index, word in enumerate(arguments if name else ()):
        if (row := named(f"{name} {word}")) and row.wraps:
            inner = _wrapped(row, arguments[index + 1 :])
            before = read_options(arguments[:index], row.valued)
            folders = [*before.values(row.options_for("folder")), *inner.folders]
            return inner._replace(own=[*arguments[: index + 1], *inner.own], folders=folders)
        if row:
            name = row.name
        # What follows an option may be its value.
        elif not any(text.startswith("-") for text in arguments[max(index - 1, 0) : index + 1]):
            break
    return None


def _env_split(arguments: Sequence[str]) -> Inner | None:
    """`env -S` splits its value into more arguments, by rules near enough to the shell's."""
    from shlex import join

    splitting = "-S --split-string"
    options = read_options(arguments, f"-u -P -a -C --unset --argv0 --chdir {splitting}")
    if not (texts := options.values(splitting)):
        return None
    line = " ".join(["env", *texts, join(options.operands)]).replace("\\_", " ")
    odd = "env -S has an escape in it" if "\\" in line else ""
    return Inner((), lines=[line], folders=options.values("-C --chdir"), unreadable=odd)


def _shell(arguments: Sequence[str]) -> Inner:
    flags, at = "", 0
    while at < len(arguments) and arguments[at].startswith(("-", "+")):
        option = arguments[at]
        at += 1
        if option in ("-", "--"):
            break
        if option.startswith("--"):
            flags += "c" * (option == "--command")
            at += option in ("--rcfile", "--init-file")
        else:
            flags += option
            at += option.count("o") + option.count("O")
    own, operands = arguments[:at], arguments[at:]
    if any(HOLE in option or is_stream(option) for option in own):
        return Inner(arguments, unreadable="a shell in it has computed options")
    if "c" in flags:
        settings = ["GLOBIGNORE="] * ("O" in flags)
        return Inner(own, lines=operands[:1], parameters=operands[1:], environment=settings)
    if "s" in flags or not operands:
        return Inner(arguments, runs_input=True)
    if ANY_WORDS in operands[0] or (operands[0] == HOLE and len(operands) > 1):
        return Inner(arguments, unreadable="a shell in it has computed options")
    return script_run(operands)._replace(own=arguments)


def script_run(operands: Sequence[str]) -> Inner:
    """A shell is given a file to run, with its arguments."""
    script = operands[0]
    if script.endswith(("/stdin", "/fd/0", HOLE)):
        return Inner(operands, runs_input=True)
    if is_stream(script):
        return Inner(operands, unreadable="a shell in it runs the output of a command")
    named = script if "/" in script else f"./{script}"
    return Inner(operands, equivalents=[] if HOLE in script else [[named, *operands[1:]]])


def _su(arguments: Sequence[str]) -> Inner:
    line = "-c --command --session-command"
    options = read_options(arguments, f"{line} -u -s -g -G -w --user --shell", anywhere=True)
    if options.has("-u --user"):
        return Inner((), commands=[options.operands])
    if lines := options.values(line):
        return Inner((), lines=lines)
    return _shell([operand for operand in options.operands if operand != "-"][1:])


def _xargs(arguments: Sequence[str]) -> Inner:
    options = read_options(arguments, find_program("xargs").valued)
    command = options.operands
    own = arguments[: len(arguments) - len(command)]
    if any(ANY_WORDS in argument for argument in own):
        return Inner(own, commands=[[ANY_WORDS, *command]])
    if not command:
        return Inner(own)
    marks = [mark or "{}" for mark in options.values("-I -J -i --replace")[-1:]]
    for mark in marks:
        command = [_with_hole(argument, mark) for argument in command]
    # A later -L or -n turns the replacement off again.
    appends = not marks or options.has("-L -l -n -J --max-lines --max-args")
    return Inner(own, commands=[[*command, ANY_WORDS] if appends else command])


def _with_hole(argument: str, mark: str) -> str:
    text = HOLE if HOLE in mark else argument.replace(mark, HOLE)
    return Field(text, argument.word) if isinstance(argument, Field) else text


def _parallel(arguments: Sequence[str]) -> Inner:
    operands = read_options(arguments, "-j -P -n -N -a -S -I --jobs").operands
    template = " ".join(operands).partition(":::")[0]
    return Inner(arguments, lines=[f"{template} {HOLE}"])


def _tmux(arguments: Sequence[str]) -> Inner:
    operands = read_options(arguments, "-L -S -f -c").operands
    if not operands or not operands[0].startswith(("new", "split", "run", "send", "respawn")):
        return Inner(arguments)
    words = read_options(operands[1:], "-s -t -n -c -e -x -y -l -F").operands
    if operands[0].startswith("send"):
        return Inner((), lines=["".join("\n" if w in ("Enter", "C-m") else w for w in words)])
    return Inner((), commands=[words]) if len(words) > 1 else Inner((), lines=words)


def _python(arguments: Sequence[str]) -> Inner:
    for index, argument in enumerate(arguments):
        if found := re.fullmatch(r"-[bBdEiIOPqsSuv]*m(.*)", argument):
            module = [found[1]] if found[1] else []
            command = [*module, *arguments[index + 1 :]]
            if not command:
                break
            inner = _by_the_table(command[0], command[1:])
            return inner._replace(equivalents=[command], owner=command[0])
        if not argument.startswith("-") and arguments[index - 1] not in ("-W", "-X"):
            break
    return Inner(arguments)


_SPECIAL: dict[str, Callable[[Sequence[str]], Inner]] = {
    "su": _su,
    "runuser": _su,
    "xargs": _xargs,
    "parallel": _parallel,
    "tmux": _tmux,
    "gxargs": _xargs,
    "fd": unwrap_fd,
    "fdfind": unwrap_fd,
}
