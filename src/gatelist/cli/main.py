"""The entry point. It imports nothing, because the hook passes through it on every tool call."""

import sys


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if words[:1] == ["hook"]:
        from gatelist.cli.hook import run_hook

        return run_hook(words[1:])
    from gatelist.cli.commands import run_command

    return run_command(words)
