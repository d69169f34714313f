"""Programs that run another command, and where in their arguments that command is."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.expansion import Field
from gatelist.policy.shell.find import unwrap_fd, unwrap_find
from gatelist.policy.shell.git import unwrap_git
from gatelist.policy.shell.inner import Inner
from gatelist.policy.shell.options import Options, program, read_options
from gatelist.policy.shell.place import Place

GATELIST = r"gatelist(\.cli|\.cli\.main|\.__main__|[\[@=<>~].*)?"
SHELLS = ("sh", "bash", "rbash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh")


class _Wrapper(NamedTuple):
    """Each text is a list of options, with spaces between."""

    valued: str = ""
    # How many operands of its own come before the command.
    skip: int = 0
    # Options whose value is a shell line, or the folder to run in.
    line: str = ""
    folder: str = ""
    # Options with which it runs nothing.
    idle: str = ""
    # With no command it starts a shell.
    shell: bool = False
    # It joins the command's words and hands them to a shell.
    joins: bool = False
    # NAME=VALUE may stand before the command.
    settings: bool = False


_SUDO = _Wrapper(
    "-u -g -h -p -C -R -r -t -T -U -a -c --user --group --host --prompt --close-from --chroot"
    " --role --type --command-timeout --other-user",
    folder="-D --chdir",
    idle="-e -l --edit --list",
    shell=True,
    settings=True,
)
_UV = _Wrapper(
    "-p -w -i -f -P -C --python --with --with-editable --with-requirements --from --extra --group"
    " --no-group --only-group --no-extra --package --project --env-file --index --index-url"
    " --default-index --extra-index-url --find-links --config-file --cache-dir --color --spec",
    folder="--directory",
)
_NODE = _Wrapper(
    "-p -w -F --package --workspace --filter --registry --cache",
    line="-c --call",
    folder="-C --prefix --dir --cwd",
)
_CONDA = _Wrapper("-n -p --name --prefix", folder="--cwd")
_PLAIN = "builtin nohup setsid busybox toybox chronic unbuffer noglob nocorrect valgrind torsocks"
_WRAPPERS = {
    **dict.fromkeys(_PLAIN.split(), _Wrapper()),
    **dict.fromkeys(("sudo", "doas", "pkexec", "run0"), _SUDO),
    **dict.fromkeys(("uvx", "uv run", "uv tool run", "pipx run"), _UV),
    **dict.fromkeys(("npx", "pnpx", "bunx", "npm exec", "npm x", "bun x"), _NODE),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), _NODE),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), _CONDA),
    **dict.fromkeys(("pipenv run", "hatch run", "rye run", "bundle exec"), _Wrapper()),
    **dict.fromkeys(("pyenv exec", "rbenv exec", "asdf exec", "corepack"), _Wrapper()),
    **dict.fromkeys(("poetry run", "pdm run"), _Wrapper("-P -p", folder="-C --directory")),
    **dict.fromkeys(("proxychains", "proxychains4"), _Wrapper("-f")),
    **dict.fromkeys(("at", "batch"), _Wrapper("-q -f -t", skip=9, idle="-l -r -f", shell=True)),
    "pixi run": _Wrapper("-e --environment --manifest-path"),
    "direnv exec": _Wrapper(skip=1),
    "command": _Wrapper(idle="-v -V"),
    "exec": _Wrapper("-a"),
    "time": _Wrapper("-f -o --format --output", settings=True),
    "env": _Wrapper("-u -P -a --unset --argv0", folder="-C --chdir", settings=True),
    "timeout": _Wrapper("-s -k --signal --kill-after", skip=1),
    "nice": _Wrapper("-n --adjustment"),
    "ionice": _Wrapper("-c -n --class --classdata", idle="-p -P -u"),
    "chrt": _Wrapper("-T -P -D", skip=1, idle="-p"),
    "taskset": _Wrapper(skip=1, idle="-p"),
    "stdbuf": _Wrapper("-i -o -e --input --output --error"),
    "caffeinate": _Wrapper("-t -w"),
    "arch": _Wrapper(),
    "setarch": _Wrapper(skip=1, shell=True),
    "prlimit": _Wrapper("-p -o --pid --output"),
    "setpriv": _Wrapper("--reuid --regid --groups --inh-caps --bounding-set"),
    "fakeroot": _Wrapper("-l -s -i -b", shell=True),
    "faketime": _Wrapper(skip=1),
    "firejail": _Wrapper(shell=True),
    "chroot": _Wrapper("--userspec --groups", skip=1, shell=True),
    "unshare": _Wrapper("-R -S -G --setuid --setgid --propagation", folder="-w --wd", shell=True),
    "nsenter": _Wrapper("-t -S -G --target", shell=True),
    "systemd-run": _Wrapper("-u -p -E -M --unit --property --setenv --slice --description"),
    "strace": _Wrapper("-a -b -e -E -I -o -O -p -P -s -S -u -X --output --trace"),
    "ltrace": _Wrapper("-a -e -l -n -o -p -s -u -x --output"),
    "xvfb-run": _Wrapper("-e -f -n -p -s -w --server-args --server-num"),
    "screen": _Wrapper("-S -c -e -h -p -t -T", idle="-r -x -X"),
    "sshpass": _Wrapper("-p -f -d -P"),
    "dotenv": _Wrapper("-e -f -v"),
    "cross-env": _Wrapper(settings=True),
    "entr": _Wrapper(joins=True),
    "flock": _Wrapper("-w -E --wait --timeout --conflict-exit-code", skip=1, line="-c --command"),
    "script": _Wrapper("-E -I -O -B -T -m -o", skip=1, line="-c --command", shell=True),
    "sg": _Wrapper(skip=1, line="-c", shell=True, joins=True),
    "nix-shell": _Wrapper(skip=99, line="--run --command", shell=True),
    "watch": _Wrapper("-n -q -d? --interval --equexit", joins=True),
}
_GNU_NAMED = ("genv", "gtimeout", "gnice", "gnohup", "gstdbuf", "gtime", "gxargs", "gfind")
_RUNNERS = {name.split()[0] for name in _WRAPPERS if " " in name}


def unwrap(argv: Sequence[str], place: Place) -> Inner:
    name, arguments = program(argv[0]), argv[1:]
    name = name[1:] if name in _GNU_NAMED else name
    if name in SHELLS:
        return _shell(arguments)
    if name == "find":
        return unwrap_find(arguments, place)
    if name == "env" and (split := _env_split(arguments)):
        return split
    if name in _SPECIAL:
        return _SPECIAL[name](arguments)
    if name in _WRAPPERS:
        return _wrapped(_WRAPPERS[name], arguments)
    if name in _RUNNERS:
        return _runner(name, arguments)
    if re.fullmatch(r"(python|pypy)[\d.]*", name):
        return _python(arguments)
    if re.fullmatch(GATELIST, name):
        return _gatelist(arguments)
    return Inner(arguments)


def only_wraps(name: str) -> bool:
    """Whether the program writes none of its own operands."""
    return name in (*_WRAPPERS, "xargs", "su") and name not in ("script", "sudo")


def is_stream(path: str) -> bool:
    return path != "/dev/null" and bool(re.search(r"(^|/)(dev/+(\./+)*std|fd/)", path))


def _options(wrapper: _Wrapper, arguments: Sequence[str]) -> Options:
    return read_options(arguments, f"{wrapper.valued} {wrapper.line} {wrapper.folder}")


def _wrapped(wrapper: _Wrapper, arguments: Sequence[str]) -> Inner:
    options = _options(wrapper, arguments)
    if options.has(wrapper.idle):
        return Inner(arguments)
    command = options.operands
    for _ in range(min(wrapper.skip, len(command))):
        more = _options(wrapper, command[1:])
        options.given.extend(more.given)
        command = more.operands
    environment = list(takewhile(_is_setting, command)) if wrapper.settings else []
    command = command[len(environment) :]
    if "-" in environment or options.has("-i -u -c --ignore-environment --unset"):
        environment.append(f"HOME={HOLE}")
    own = arguments[: len(arguments) - len(command)]
    lines = options.values(wrapper.line)
    inner = Inner(own, lines=lines, folders=options.values(wrapper.folder), environment=environment)
    if any(ANY_WORDS in argument for argument in own):
        inner = inner._replace(equivalents=[[ANY_WORDS]])
    elif own and re.fullmatch(r"--[^=]+|\0", own[-1]):
        # An option that is computed, or not listed here, may take a value.
        inner = inner._replace(equivalents=[_options(wrapper, command[1:]).operands])
    if not command:
        return inner._replace(runs_input=wrapper.shell and not lines)
    if wrapper.joins and not options.has("-x --exec"):
        return inner._replace(lines=[*lines, " ".join(command)])
    return inner._replace(commands=[command])


def _is_setting(argument: str) -> bool:
    return argument == "-" or "=" in argument.partition(HOLE)[0]


def _runner(name: str, arguments: Sequence[str]) -> Inner:
    """A package manager, of whose subcommands one or two run a command."""
    for index, word in enumerate(arguments):
        before = arguments[max(index - 1, 0) : index]
        subcommand = f"tool {word}" if "tool" in before else word
        if wrapper := _WRAPPERS.get(f"{name} {subcommand}"):
            inner = _wrapped(wrapper, arguments[index + 1 :])
            folders = _options(wrapper, arguments[:index]).values(wrapper.folder)
            return inner._replace(folders=[*folders, *inner.folders])
        # What follows an option may be its value.
        if word != "tool" and not any(text.startswith("-") for text in (word, *before)):
            break
    return Inner(arguments)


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
    options = read_options(
        arguments,
        "-a -d -E -I -J -L -n -P -R -s -S -e? -i? -l? --arg-file --delimiter --max-args"
        " --max-procs --max-chars --process-slot-var",
    )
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


def _gatelist(arguments: Sequence[str]) -> Inner:
    """`gatelist exec AGENT -- COMMAND` runs the command, as `env` does."""
    operands = read_options(arguments, "-c --config").operands
    if operands[:1] != ["exec"]:
        return Inner(arguments)
    return _wrapped(_Wrapper("-c --config --channel --via", skip=1, folder="--cwd"), operands[1:])


def _python(arguments: Sequence[str]) -> Inner:
    for index, argument in enumerate(arguments):
        if found := re.fullmatch(r"-[bBdEiIOPqsSuv]*m(.*)", argument):
            module = [found[1]] if found[1] else []
            command = [*module, *arguments[index + 1 :]]
            boxed = _gatelist(command[1:]) if re.fullmatch(GATELIST, "".join(command[:1])) else None
            return (boxed or Inner(arguments))._replace(equivalents=[command])
        if not argument.startswith("-") and arguments[index - 1] not in ("-W", "-X"):
            break
    return Inner(arguments)


_SPECIAL: dict[str, Callable[[Sequence[str]], Inner]] = {
    "su": _su,
    "runuser": _su,
    "xargs": _xargs,
    "parallel": _parallel,
    "tmux": _tmux,
    "git": unwrap_git,
    "fd": unwrap_fd,
    "fdfind": unwrap_fd,
}
