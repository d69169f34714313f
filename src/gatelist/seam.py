"""Where a coding agent's shell starts. It imports little: Claude Code starts its hooks here too."""

import os
import sys


def main(words: list[str]) -> int:
    # Claude Code gives this variable to its hooks and servers. A call that the hook has seen has
    # a mark, so it is boxed even where Claude Code itself was started with the variable.
    is_clients_own = "CLAUDE_PROJECT_DIR" in os.environ and len(words) == 1
    if is_clients_own and words != ["--stub"] and "# gatelist-ticket " not in words[0]:
        import signal

        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv("/bin/sh", ["/bin/sh", "-c", words[0]])
    from gatelist.clients.hook.entering import enter

    return enter(words)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
