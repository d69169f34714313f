"""Print a completion script. For bash: eval "$(gatelist completion bash)"."""

import argparse
from collections.abc import Iterable, Sequence

from gatelist.cli.dispatch import COMMANDS, command_parser
from gatelist.cli.exits import OK
from gatelist.config.loader import find_policy_file, load_config
from gatelist.policy.errors import GatelistError

_SCRIPTS = {
    "bash": """\
_gatelist() {
  local IFS=$'\\n' words
  words=$(gatelist completion bash --after "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)
  COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _gatelist gatelist""",
    "zsh": """\
_gatelist() {
  local found="$(gatelist completion zsh --after "${(@)words[2,CURRENT-1]}" 2>/dev/null)"
  compadd -- ${(f)found} || _files
}
compdef _gatelist gatelist""",
    "fish": """\
complete -c gatelist -a '(gatelist completion fish --after (commandline -opc)[2..] 2>/dev/null)'""",
}
_CONFIG_FLAGS = ("-c", "--config")
_AGENT_ARGUMENTS = ("agent", "agents", "via")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=_SCRIPTS)
    parser.add_argument("--after", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    print(_SCRIPTS[args.shell] if args.after is None else "\n".join(_next_words(args.after)))
    return OK


def _next_words(typed: Sequence[str]) -> Iterable[str]:
    """What may follow the typed words. Nothing leaves the shell to complete file names."""
    if typed and typed[-1] in _CONFIG_FLAGS:
        return ()
    pairs = list(zip(["", *typed], typed, strict=False))
    config = next((word for before, word in pairs if before in _CONFIG_FLAGS), None)
    command = next((word for word in typed if word in COMMANDS), None)
    if command is None:
        return [*COMMANDS, "--config", "--help", "--version"]
    actions = command_parser(command)._actions
    for action in actions:
        if typed[-1] in action.option_strings and action.nargs != 0:
            return _values(action, config)
    positionals = [action for action in actions if not action.option_strings]
    first = _values(positionals[0], config) if positionals and typed[-1] == command else ()
    return [*first, *(flag for action in actions for flag in action.option_strings)]


def _values(action: argparse.Action, config: str | None) -> Iterable[str]:
    if action.dest not in (*_AGENT_ARGUMENTS, "channel"):
        return map(str, action.choices or ())
    try:
        profiles = load_config(find_policy_file(config)).profiles
    except GatelistError:
        return ()
    return profiles.channels if action.dest == "channel" else profiles.agents
