"""Has tree-sitter-bash parse a line's outline, and turns its tree into ours."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

from gatelist.policy.shell.limits import Reading
from gatelist.policy.shell.syntax import SYNTAX_ERROR, Block, BlockKind, Node, Redirect, Simple

if TYPE_CHECKING:
    import tree_sitter

_MAX_TOKENS = 10_000
_PLACEHOLDER = "c"
_FLAT = r"(c( (&&|\|\|?|;|\n) c)*+( ;)?( \n)?)?"
_LINKS: dict[str, BlockKind] = {"&&": "and", "||": "or"}
_KINDS: dict[str, BlockKind] = {
    "subshell": "subshell",
    "compound_statement": "group",
    "do_group": "maybe",
    "for_statement": "loop",
    "while_statement": "loop",
    "case_statement": "group",
    "case_item": "maybe",
    "elif_clause": "maybe",
    "else_clause": "maybe",
    "function_definition": "function",
}
_ENDS_THEN = ("elif_clause", "else_clause", "fi")
_FOLLOW_A_STATEMENT = ("then", "elif", "else", "do", "}", "fi", "done", "esac")


class Outline:
    """Keywords, operators and placeholders. It is ASCII, so its offsets are the parser's."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._tokens: list[str] = []
        self._length = 0
        self._open_ended = False
        self._simples: dict[int, Simple] = {}
        self._redirects: dict[int, Simple] = {}

    def add(self, *tokens: str) -> None:
        for token in tokens:
            if token == "\n" and self._tokens[-1:] in ([], ["\n"]):
                continue
            if self._open_ended and token in _FOLLOW_A_STATEMENT:
                self._append(";")
            self._append(token)

    def place(self, simple: Simple) -> None:
        self._simples[self._length] = simple
        self._append(_PLACEHOLDER)
        self._open_ended = simple.role == "command"

    def close(self, token: str, redirects: tuple[Redirect, ...]) -> None:
        """End a compound command."""
        self.add(token)
        self._open_ended = True
        if redirects:
            self._redirects[self._length - 1] = Simple("command", redirects=redirects)

    def tree(self) -> Node:
        simples = (*self._simples.values(), *self._redirects.values())
        source = " ".join(self._tokens)
        if re.fullmatch(_FLAT, source):
            # Most lines nest nothing, and the parser takes longer to load than all the rest.
            return Block("sequence", tuple(_chain(source, iter(simples))))
        import tree_sitter

        root = tree_sitter.Parser(_language()).parse(f"{source}\n".encode()).root_node
        if not root.has_error:
            tree = Block("sequence", self._statements(root.children))
            if not (self._simples or self._redirects):
                return tree
        self._reading.doubt(SYNTAX_ERROR)
        return Block("sequence", tuple(Block("maybe", (simple,)) for simple in simples))

    def _append(self, token: str) -> None:
        if len(self._tokens) >= _MAX_TOKENS:
            raise ValueError(f"A shell line may hold at most {_MAX_TOKENS} operators and keywords.")
        self._tokens.append(token)
        self._length += len(token) + 1
        self._open_ended = False

    def _statements(self, nodes: Iterable["tree_sitter.Node"]) -> tuple[Node, ...]:
        statements: list[Node] = []
        for node in nodes:
            if node.type == "&" and statements:
                statements[-1] = Block("subshell", (statements[-1],))
            elif node.is_named and node.type != "variable_name":
                statements.append(self._convert(node))
        return tuple(statements)

    def _convert(self, node: "tree_sitter.Node") -> Node:
        if node.type in ("command", "word", "extglob_pattern"):
            # Anything but one placeholder means that the parser took a keyword for a word.
            if node.text != _PLACEHOLDER.encode():
                self._reading.doubt(SYNTAX_ERROR)
            return self._simples.pop(node.start_byte, Simple("words"))
        if node.type == "list":
            return self._list(node)
        with self._reading.nested():
            block = self._compound(node)
        if redirects := self._redirects.pop(node.end_byte, None):
            return Block("redirected", (redirects, block))
        return block

    def _compound(self, node: "tree_sitter.Node") -> Block:
        children = node.children
        if node.type == "if_statement":
            types = [child.type for child in children]
            then = types.index("then")
            rest = next(n for n, name in enumerate(types) if name in _ENDS_THEN)
            branch = Block("maybe", self._statements(children[then:rest]))
            condition, others = self._statements(children[:then]), self._statements(children[rest:])
            return Block("group", (*condition, branch, *others))
        if node.type == "pipeline":
            return Block("pipeline", self._statements(_flattened(node, "pipeline")))
        if node.type not in _KINDS:
            self._reading.doubt(SYNTAX_ERROR)
        return Block(_KINDS.get(node.type, "maybe"), self._statements(children))

    def _list(self, node: "tree_sitter.Node") -> Block:
        """A chain of && and ||, which the parser nests as deep as it is long."""
        links: list[Node] = []
        operator = ""
        for child in _flattened(node, "list"):
            if not child.is_named:
                operator = child.type
            elif operator:
                links.append(Block(_LINKS[operator], (self._convert(child),)))
            else:
                links.append(self._convert(child))
        return Block("sequence", tuple(links))


def _chain(source: str, simples: Iterator[Simple]) -> Iterator[Node]:
    """The pipelines of a flat outline, each under the operator that stands before it."""
    for operator, pipeline in re.findall(r"(&&|\|\||) ?(c(?: \| c)*)", source):
        stages = tuple(islice(simples, pipeline.count(_PLACEHOLDER)))
        node = Block("pipeline", stages) if len(stages) > 1 else stages[0]
        yield Block(_LINKS[operator], (node,)) if operator else node


def _flattened(node: "tree_sitter.Node", kind: str) -> list["tree_sitter.Node"]:
    leaves, waiting = [], [node]
    while waiting:
        if (current := waiting.pop()).type == kind:
            waiting += reversed(current.children)
        else:
            leaves.append(current)
    return leaves


@cache
def _language() -> "tree_sitter.Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())
