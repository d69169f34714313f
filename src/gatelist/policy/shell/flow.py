"""Follows the ways through a line's compound commands."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from gatelist.policy.shell.limits import STEP, Reading
from gatelist.policy.shell.programs import find_program
from gatelist.policy.shell.scope import Outcome, Scope, regardless
from gatelist.policy.shell.syntax import Block, Node, Simple

_MAX_ROUNDS = 2


class Flow(ABC):
    """Visits every simple command, reachable or not, with each scope that it may run in."""

    def __init__(self, start: str) -> None:
        self.reading = Reading(start)
        self._functions: dict[str, dict[int, Node]] = {}
        self._calling: list[str] = []
        self._passed: list[Scope] = []
        # What is printed here goes to a command that may take it for the names of files.
        self.captured = False

    @abstractmethod
    def simple(self, simple: Simple, scope: Scope) -> Outcome: ...

    def run(self, node: Node, scope: Scope) -> Outcome:
        self.reading.spend(STEP + len(scope.variables))
        if isinstance(node, Simple):
            outcome = self.simple(node, scope)
            if node.words and node.words[0].plain in ("break", "continue", "return"):
                self._passed.append(scope)
            return regardless(outcome.either) if node.negated else outcome
        if node.kind in ("sequence", "and", "or"):
            return self._sequence(node.children, scope)
        with self.reading.nested():
            return regardless(self._compound(node, scope))

    def run_captured(self, node: Node, scope: Scope, *, captured: bool = True) -> Scope:
        outer = self.captured
        self.captured = outer or captured
        after = self.run(node, scope).either
        self.captured = outer
        return after

    def call(self, name: str, arguments: Sequence[str], scope: Scope) -> Scope | None:
        """The scope after the function of that name, if the line defines one."""
        if name not in self._functions:
            return None
        if name in self._calling:
            return scope.doubting_all()._replace(lost=True)
        self._calling.append(name)
        after = scope
        for body in list(self._functions[name].values()):
            after = after.either(self._through([body], with_parameters(scope, [name, *arguments])))
        self._calling.pop()
        return after

    def _sequence(self, nodes: Sequence[Node], scope: Scope) -> Outcome:
        outcome = regardless(scope)
        for node in nodes:
            if isinstance(node, Block) and node.kind == "and":
                passed, failed = self.run(node, outcome.passed)
                outcome = Outcome(passed, failed.either(outcome.failed))
            elif isinstance(node, Block) and node.kind == "or":
                passed, failed = self.run(node, outcome.failed)
                outcome = Outcome(passed.either(outcome.passed), failed)
            else:
                outcome = self.run(node, outcome.either)
        return outcome

    def _compound(self, block: Block, scope: Scope) -> Scope:
        if block.kind == "pipeline":
            return self._pipeline(block.children, scope)
        if block.kind == "loop":
            return self._loop(block.children, scope)
        if block.kind == "function":
            return self._define(block.children, scope)
        after = self._sequence(block.children, scope).either
        if block.kind == "subshell":
            return scope
        if block.kind == "group":
            return after
        if block.kind == "redirected":
            after = after._replace(fed=scope.fed)
        # A redirection that fails skips its body, as a condition may.
        return scope.either(after)

    def _pipeline(self, stages: Sequence[Node], scope: Scope) -> Scope:
        last_user = max((n for n, stage in enumerate(stages) if not _filters(stage)), default=0)
        after = scope
        for n, stage in enumerate(stages):
            fed = scope._replace(fed=True) if n else scope
            after = self.run_captured(stage, fed, captured=n < last_user or bool(self._functions))
        # Some shells run the last stage in the shell itself.
        return scope.either(after._replace(fed=scope.fed))

    def _loop(self, nodes: Sequence[Node], scope: Scope) -> Scope:
        """Go round until a round teaches nothing new."""
        header = nodes[0]
        if isinstance(header, Simple) and header.role == "for":
            # Each round sets the variable afresh, so it is no reason for another.
            return scope.either(self._loop(nodes[1:], self.run(header, scope).either))
        for _ in range(_MAX_ROUNDS):
            widened = scope.widened(self._through(nodes, scope))
            if widened == scope:
                return scope
            scope = widened
        return self._through(nodes, scope._replace(unsettled=True))

    def _through(self, nodes: Sequence[Node], scope: Scope) -> Scope:
        """The scope before or after the nodes, or where `break` or `return` leaves them."""
        outer, self._passed = self._passed, [scope]
        self._passed.append(self._sequence(nodes, scope).either)
        passed, self._passed = self._passed, outer
        for other in passed:
            scope = scope.either(other)
        outer.append(scope)
        return scope

    def _define(self, nodes: Sequence[Node], scope: Scope) -> Scope:
        name, body = nodes[0], nodes[-1]
        if isinstance(name, Simple) and name.words:
            self._functions.setdefault(name.words[0].plain, {})[id(body)] = body
            if name.words[0].plain in ("cat", "mktemp", "date", "pwd"):
                self.reading.doubt("it redefines a command whose output is taken as known")
        # It is judged even if no call is in sight: the shell may outlive the line.
        self.run(body, scope.doubting_all())
        return scope


def _filters(stage: Node) -> bool:
    """Whether a pipeline's stage takes what it is fed as text, and never as names of files."""
    words = stage.words if isinstance(stage, Simple) else ()
    names = [word.source for word in words if word.source != "sudo"]
    plain = not any(part.scripts or "files0" in part.text for word in words for part in word.parts)
    return plain and bool(names) and "filter" in find_program(names[0]).traits


def with_parameters(scope: Scope, parameters: Sequence[str]) -> Scope:
    """Set $0, $1 and so on."""
    for number, value in enumerate(parameters[:10]):
        scope = scope.assign(str(number), [value])
    return scope.assign("@", [" ".join(parameters[1:])]) if parameters else scope
