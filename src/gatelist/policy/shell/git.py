"""git: its global options, its inline aliases, and the subcommands that run commands."""

import re
from collections.abc import Sequence
from itertools import pairwise

from gatelist.policy.shell.command import ANY_WORDS, HOLE
from gatelist.policy.shell.inner import Inner
from gatelist.policy.shell.options import Options, read_options

_GLOBAL = "-C -c --git-dir --work-tree --namespace --super-prefix --config-env --attr-source"
_MAX_SETTINGS = 64
_COMMAND_SETTINGS = (
    r"core\.(pager|editor|sshcommand|askpass|fsmonitor)|sequence\.editor|diff\.external|pager\..*"
    r"|.*\.(cmd|command|textconv|clean|smudge|driver)"
)
_COMMAND_OPTIONS = {
    "rebase": "-x --exec",
    "difftool": "-x --extcmd",
    "filter-branch": "--tree-filter --index-filter --env-filter --msg-filter --commit-filter",
    "grep": "-O --open-files-in-pager",
    **dict.fromkeys(("fetch", "pull", "clone", "ls-remote"), "--upload-pack"),
}


def git_options(arguments: Sequence[str]) -> Options:
    """The operands are the subcommand and all that follows it."""
    return read_options(arguments, f"{_GLOBAL} --shallow-file")


def unwrap_git(arguments: Sequence[str]) -> Inner:
    options = git_options(arguments)
    command = options.operands
    settings = [text.partition("=")[::2] for text in options.values("-c")]
    settings += [(text.partition("=")[0], HOLE) for text in options.values("--config-env")]
    if len(settings) > _MAX_SETTINGS:
        return Inner(arguments, unreadable=f"it gives git more than {_MAX_SETTINGS} settings")
    equivalents = [["git", *command]]
    if command and command[0].startswith(HOLE):
        equivalents.append(["git", ANY_WORDS, *command[1:]])
    if any(ANY_WORDS in word for word in arguments[: len(arguments) - len(command)]):
        equivalents.append(["git", ANY_WORDS, *command])
    lines = [value for key, value in settings if _is_command(key.lower(), value)]
    for key, value in [*settings, *_stored_aliases(command)]:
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
    return inner._replace(
        own=command[1:] + options.values("--git-dir --work-tree"),
        lines=[*lines, *inner.lines],
        equivalents=equivalents,
        folders=options.values("-C"),
    )


def _is_command(key: str, value: str) -> bool:
    return value not in ("", "true", "false") and bool(re.fullmatch(_COMMAND_SETTINGS, key))


def _stored_aliases(command: Sequence[str]) -> list[tuple[str, str]]:
    if list(command[:1]) != ["config"]:
        return []
    pairs = pairwise(command[1:8])
    return [(key, value) for key, value in pairs if key.lower().startswith("alias.")]


def _line(start: str, arguments: Sequence[str]) -> str:
    from shlex import quote

    return " ".join([start, *('"$@"' if HOLE in word else quote(word) for word in arguments)])


def _run_by(command: Sequence[str]) -> Inner:
    if not command:
        return Inner(())
    name, arguments = command[0], command[1:]
    if names := _COMMAND_OPTIONS.get(name):
        valued = "-O?" if name == "grep" else names
        return Inner((), lines=read_options(arguments, valued, anywhere=True).values(names))
    operands = read_options(arguments).operands
    action, rest = operands[:1], read_options(operands[1:]).operands
    if rest and (name, *action) == ("bisect", "run"):
        return Inner((), commands=[rest])
    if rest and (name, *action) == ("submodule", "foreach"):
        return Inner((), lines=[_line(rest[0], rest[1:])])
    return Inner(())
