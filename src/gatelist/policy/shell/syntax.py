"""The tree of a shell line, before anything is expanded."""

from typing import Literal, NamedTuple, TypeAlias

SYNTAX_ERROR = "it has a syntax error"
ASSIGNMENT = r"([A-Za-z_]\w*)(\[.*?\])?(\+?)="


class Part(NamedTuple):
    """A piece of a word. `text` is its literal or printed text, a variable, or the source."""

    kind: Literal["text", "printed", "variable", "computed", "stream"]
    text: str
    quoted: bool
    # The substitutions that run when it is expanded.
    scripts: tuple["Node", ...] = ()


class Word(NamedTuple):
    source: str
    parts: tuple[Part, ...]

    @property
    def plain(self) -> str:
        """With quotes removed and nothing expanded."""
        return "".join(f"${p.text}" if p.kind == "variable" else p.text for p in self.parts)

    @property
    def bare(self) -> str:
        """The source as the shell sees it when it looks for keywords and assignments."""
        return self.source.replace("\\\n", "")


class Redirect:
    """A here-document's target is its delimiter, until the body has been read in its place."""

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target


class Simple(NamedTuple):
    """A simple command, or the words that a compound one expands (`for` has its variable first)."""

    role: Literal["command", "words", "for"]
    words: tuple[Word, ...] = ()
    assignments: tuple[Word, ...] = ()
    redirects: tuple[Redirect, ...] = ()
    negated: bool = False


BlockKind: TypeAlias = Literal[
    "sequence",
    "and",  # in a sequence: runs if what came before succeeded
    "or",
    "group",
    "maybe",
    "loop",
    "pipeline",
    "subshell",
    "function",  # the name, then the body
    "redirected",  # the redirections, then the body
]


class Block(NamedTuple):
    kind: BlockKind
    children: tuple["Node", ...]


Node: TypeAlias = Simple | Block
