"""Assignments that hide in loops, expansions, redirections and the arguments of builtins.

`PATH=/tmp` is a command that an allow-list must name, so `for PATH in /tmp` is made into one.
Their order in the line is ignored, which errs only towards finding more.
"""

import re
from collections.abc import Iterator, Sequence

from gatelist.policy.shell.command import HOLE, Command

# Variables that steer the shell or the programs it starts. In zsh, `path` is PATH.
_STEERING = (
    r"[A-Z][A-Z\d]*_[A-Z\d_]*|(BASH|PYTHON|PERL|RUBY|LESS|KUBE|GO|PG|HIST)[A-Z\d]*"
    r"|[A-Z]*(PATH|HOME|ENV|OPTS?|FLAGS|PAGER|EDITOR|SHELL|IGNORE|PWD)|IFS|PS\d|VISUAL|BROWSER"
    r"|TMPDIR|ZDOTDIR|LANG|TERM|CC|CXX|\w+_proxy|npm_config_\w+|(cd|f)?path"
)
# The shell fills these with text from the line or from its input.
_FILLED = r"_|REPLY|OPTARG|MAPFILE|FUNCNAME|DIRSTACK|(OLD)?PWD|BASH_\w+"
# These change only what a program prints, or its mode. None can make it load other code.
_HARMLESS_NAMES = (
    "CI DEBUG VERBOSE LOG_LEVEL NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE TERM COLUMNS LINES"
    " LANG LC_ALL TZ NODE_ENV NODE_NO_WARNINGS PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE"
    " PYTHONHASHSEED PYTHONUTF8 PYTHONFAULTHANDLER RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS"
    " CARGO_TERM_COLOR CGO_ENABLED GOOS GOARCH GIT_TERMINAL_PROMPT"
)
HARMLESS_VARIABLES = frozenset(_HARMLESS_NAMES.split())
_NUMBER = r"-?\d*|\{\d+\.\.\d+\}|\$\(\([^()]*\)\)"
_PLAIN_EXPANSION = r"\$(?:[A-Za-z_]\w*+|[#?$!]|(?=\(\()|\{[A-Za-z_]\w*+\}|\{#\w++(?:\[[@*]\])?\})"
_TARGET = r"\b(\w++)\s*+(?:\[|(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--)\s*+(\w+)"


def is_harmless(assignment: str) -> bool:
    """Its value, as typed, must be a plain word: with a slash, a locale's name is a path."""
    name, _, value = assignment.partition("=")
    return name in HARMLESS_VARIABLES and bool(re.fullmatch(r"""[\w.,:=*'"-]*""", value))


class Assignments:
    def __init__(self) -> None:
        self._hidden: dict[str, None] = {}
        # Variables that may hold more than a number. Arithmetic evaluates what they hold.
        self._texts: set[str] = set()
        self._expressions: dict[str, None] = {}

    def shown(self, name: str, value: str) -> None:
        """Note an assignment that is a command already. `value` is as typed."""
        if not re.fullmatch(_NUMBER, value):
            self._texts.add(name)

    def hidden(self, name: str, value: str) -> None:
        self.shown(name, value)
        if re.fullmatch(_STEERING, name):
            self._hidden[f"{name}={value}"] = None

    def arithmetic(self, expression: str) -> None:
        self._expressions[expression] = None

    def parameter(self, inside: str) -> None:
        """Note what stands between `${` and `}`."""
        found = re.match(r"([!#]?)(\w+|[@*])(.*)", inside.replace("\\\n", ""), re.DOTALL)
        if not found:
            return
        mark, name, rest = found.groups()
        if mark == "!" and rest not in ("*", "@", "[*]", "[@]"):
            # The name that it holds may have a subscript.
            self.arithmetic(f"${name}")
        if rest.startswith("["):
            subscript, _, after = rest[1:].partition("]")
            # Where brackets nest, the subscript's end is not known.
            self.arithmetic(name + rest if "[" in subscript else subscript)
            rest = after.lstrip("]")
        if rest.startswith(("=", ":=")):
            self.hidden(name, rest.partition("=")[2])
        elif re.match(r":[^-+?]", rest):
            self.arithmetic(rest[1:])

    def by_name(self, arguments: Sequence[str]) -> None:
        """Note the arguments of a builtin that sets the variables which they name."""
        for argument in arguments:
            self.hidden(argument.removeprefix("-v").partition("[")[0], '"$_"')
            if HOLE in argument or "[" in argument:
                self.arithmetic(argument)

    def commands(self) -> Iterator[Command]:
        yield from map(Command, self._hidden)
        for expression in self._expressions:
            # Each plain expansion becomes an @, and may be empty. Quotes join what they part.
            marked = re.sub(_PLAIN_EXPANSION, "@", expression.replace("\\\n", ""))
            marked = re.sub(r"""["'\\]""", "", marked)
            targets = map("".join, re.findall(_TARGET, marked.replace("@", "")))
            steering = [name for name in targets if re.fullmatch(_STEERING, name)]
            if steering or self._evaluates_text(expression, marked):
                written = f"(({expression.replace(HOLE, '$_')}))"
                yield Command(written, tuple(f"{name}=0" for name in steering))

    def _evaluates_text(self, expression: str, marked: str) -> bool:
        """Whether it takes in text that the line computes, which may be any assignment."""
        names = re.findall(r"(?<!\{#)\b[A-Za-z_]\w*", f"{expression} {marked}".replace("\\\n", ""))
        return bool(re.search(r"[$`\0]|\w@|@[\w@]", marked)) or any(
            name in self._texts or re.fullmatch(_FILLED, name) for name in names
        )
