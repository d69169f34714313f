"""The gate protects itself: no agent may change the policy, its state or its wiring."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gatelist.policy.call import Call
from gatelist.policy.checkouts import with_twins
from gatelist.policy.decision import Cause, Step, Verdict
from gatelist.policy.keys import Kind
from gatelist.policy.lists import READ_ONLY_TOOLS
from gatelist.policy.paths import folded, within
from gatelist.policy.surroundings import Surroundings, Traits

LAYER = "self-protection"
# With a digest after it, in a review, this accepts a change that widens the policy.
ACCEPTANCE = "gatelist-accept"


class Protection:
    def __init__(self, around: Surroundings) -> None:
        own = around.own_files()
        self._fold = folded if around.files.ignores_case else str
        self._root = self._fold(around.root)
        self._names = {self._fold(name) for name in own.names}
        self._paths = {
            self._fold(spelling)
            for path in own.paths
            for spelling in (path, around.files.resolve(path))
        }
        self._folders = tuple(f"{path}/" for path in self._paths)
        self._holders = {folder for path in self._paths for folder in _ancestors(path)}
        self._pointers = {self._fold(path) for path in own.pointers}
        self._wiring: dict[str, list[str]] = {}
        for folder, _, name in (self._fold(each).partition("/") for each in own.wiring):
            self._wiring.setdefault(folder, []).append(name or "*")
        self._checkouts = [self._fold(folder) for folder in around.checkouts]
        self._source = around.source

    def refusal(self, call: Call, traits: Traits) -> Step | None:
        for command in call.commands if runs_commands(call, traits) else ():
            if command.administers:
                return self._step(command.written, "only a person may run that gatelist command")
            for path in command.changes:
                if self._covers(call, path, whole_tree=path in command.destroys):
                    return self._file_step(call, path)
        # A shell's own path argument is where it runs.
        if may_write(call, traits) and call.item.key != "tools:bash":
            for path in call.paths:
                if self._covers(call, path, whole_tree=call.moves):
                    return self._file_step(call, path)
        return None

    def _covers(self, call: Call, path: str, *, whole_tree: bool) -> bool:
        spellings = [self._fold(each) for each in call.spellings(path)]
        if not self._pointers.isdisjoint(spellings):
            return True
        for spelling in with_twins(spellings, self._checkouts, self._root):
            if spelling in self._paths or spelling.startswith(self._folders):
                return True
            if posixpath.basename(spelling) in self._names or self._is_wiring(spelling):
                return True
            # Much names a folder only to work in it, as `repo_path: .` does. But `.claude` and
            # its kin hold little else than settings.
            is_settings = (within(spelling, self._root) or "").startswith(".")
            # Another worktree may be removed whole.
            is_lost = whole_tree and spelling in spellings
            if spelling in self._holders and (is_lost or is_settings):
                return True
        return False

    def _is_wiring(self, path: str) -> bool:
        """A client's folder counts too, since one that is moved into place brings its files."""
        parts = (path if (inside := within(path, self._root)) is None else inside).split("/")
        return any(
            inner is None or any(_is_named(inner, name) for name in self._wiring[part])
            for part, inner in zip(parts, [*parts[1:], None], strict=True)
            if part in self._wiring
        )

    def _file_step(self, call: Call, path: str) -> Step:
        shown = call.shown(call.spellings(path)[0])
        reason = f"'{shown}' is or holds one of the gate's own files, which no agent may change"
        return self._step(f"path {shown}", reason)

    def _step(self, subject: str, reason: str) -> Step:
        return Step(LAYER, subject, Verdict.DENY, reason, self._source, cause=Cause.PROTECTION)


def acceptance_refusal(call: Call, traits: Traits) -> Step | None:
    """No agent may write one, in a review or in a file that could be sent as one."""
    lines = [text for each in call.commands for text in (each.written, *each.spellings)]
    if not (_holds_acceptance(call.arguments) or _holds_acceptance(lines)) or not may_write(
        call, traits
    ):
        return None
    reason = "only a person may accept a change that widens the policy"
    return Step(
        LAYER, call.item.key, Verdict.DENY, reason, call.around.source, cause=Cause.PROTECTION
    )


def _holds_acceptance(value: object) -> bool:
    if isinstance(value, str):
        return ACCEPTANCE in value and bool(re.search(rf"{ACCEPTANCE}\W+[0-9a-f]{{32}}", value))
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(_holds_acceptance, inner))


def may_change(call: Call, traits: Traits) -> bool:
    if call.paths and may_write(call, traits) and call.item.key != "tools:bash":
        return True
    return any(command.administers or command.changes for command in call.commands)


def runs_commands(call: Call, traits: Traits) -> bool:
    """The `command` of a server's read-only tool is a query or the like, and writes nothing."""
    return call.line is not None and not (call.item.server and traits.read_only)


def may_write(call: Call, traits: Traits) -> bool:
    """A tool counts as writing unless it is known not to."""
    if call.item.kind is Kind.TOOL:
        return call.item.name not in (*READ_ONLY_TOOLS, "web_fetch") and not traits.read_only
    return call.item.kind is Kind.MCP_TOOL and not traits.read_only


def _is_named(name: str, glob: str) -> bool:
    return fnmatchcase(name, glob) if "*" in glob else name == glob


def _ancestors(path: str) -> Iterator[str]:
    while path != (path := posixpath.dirname(path)):
        yield path
