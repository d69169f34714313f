"""The entry point. It imports little, because the hook passes through it on every tool call."""

import os
import sys


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if words[:1] == ["hook"]:
        from gatelist.cli.commands.hook import run_hook

        code = run_hook(words[1:])
        if argv is None:
            # It has written unbuffered, and tidying up would add a twentieth to its time.
            os._exit(code)
        return code
    if words[:1] == ["--shell"]:
        from gatelist.clients.hook.entering import enter

        return enter(words[1:])
    from gatelist.cli.dispatch import run_command

    return run_command(words)
