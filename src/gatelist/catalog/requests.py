"""The one builder of requests. To what a surface saw, it adds what the project knows."""

import os
from collections.abc import Collection, Mapping
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from gatelist.config.locations import shown_name
from gatelist.inventory.skills import SKILL_FILE
from gatelist.policy.arguments import Arguments
from gatelist.policy.decision import Cause, Decision
from gatelist.policy.errors import GatelistError
from gatelist.policy.keys import Item, Kind, parse_key
from gatelist.policy.policy import Policy
from gatelist.policy.request import NOBODY, Caller, Request
from gatelist.project import Project

if TYPE_CHECKING:
    from gatelist.redaction.redactor import Redactor

_REMEMBERED = 4096
_T = TypeVar("_T")


class RequestBuilder:
    """For one agent, under one version of the project.

    A surface that runs the servers gives what they have `offered`, by key, and which are `running`.
    Any other has the lock to go by and, unless `portable`, what a gateway last saw on this machine.
    """

    def __init__(
        self,
        project: Project,
        policy: Policy,
        *,
        offered: Mapping[str, Any] | None = None,
        running: Collection[str] | None = None,
        lock: Mapping[str, Mapping[str, Any]] | None = None,
        portable: bool = False,
    ) -> None:
        self.project = project
        self.policy = policy
        self.missing = [] if running is None else policy.missing_servers(running)
        self._offered, self._running, self._portable = offered, running, portable
        self._root = os.fspath(project.root)
        self._gone = ""
        self._items: dict[str, tuple[Item, str | None, str]] = {}
        if lock is not None:
            self._lock = lock

    def under(self, project: Project) -> Self:
        """For another version of the project. If that lacks the agent, every request is refused."""
        old = self.policy
        try:
            policy = project.policy(old.agent, old.channel, old.via)
        except GatelistError as error:
            closed = copy(self)
            closed.project, closed._gone = project, f"the policy has changed: {error}"
            return closed
        return type(self)(project, policy, offered=self._offered, running=self._running)

    @property
    def missing_notice(self) -> str:
        """What the log, the user and the model are told while a required server is missing."""
        patterns = ", ".join(f"'{pattern}'" for pattern in self.missing)
        agent = self.policy.agent
        return (
            f"Agent '{agent}' has no tools, as no running server matches its required {patterns}."
        )

    def decide(self, request: Request) -> Decision:
        return self.policy.answer(self.build(request))

    def build(self, request: Request, caller: Caller = NOBODY) -> Request:
        """It never raises: what cannot be found out refuses the request."""
        if self._gone:
            return request.refused(self._gone, cause=Cause.PROJECT)
        key, arguments, cwd, read_only, *rest, _ = request
        try:
            item, folder, unpinned = self._items.get(key) or self._look_up(key)
            if read_only is None:
                read_only = item.kind is Kind.MCP_TOOL and self._says_read_only(item)
            if item.kind is Kind.SKILL and arguments and arguments.get("file"):
                folder = self.policy.around.folder_of(item)
            if item.kind is Kind.SKILL and not (request.by_person or request.skill):
                request = self._unless_for_people(request, item.name)
                key, arguments, _, _, *rest, _ = request
            cwd = folder or (os.path.join(self._root, cwd) if cwd else self._root)
            masks = self._added_masks(item, arguments, cwd, read_only) if self.redactor else ""
        except Exception as error:  # noqa: BLE001
            return request.refused(f"the call cannot be checked: {error}", cause=Cause.ERROR)
        request = Request._make((key, arguments, cwd, read_only, *rest, caller))
        if masks:
            return request.refused(masks, self.policy.redacting[0].locate("redact"), Cause.MASK)
        if unpinned:
            return request.refused(unpinned, f"{self.project.lock_file.name}:1", Cause.PIN)
        is_tool_call = item.kind is not Kind.MCP_CONTENT and not (
            request.by_person or request.skill
        )
        if self.missing and is_tool_call and not request.bookkeeping:
            source = self.policy.required[self.missing[0]]
            return request.refused(self.missing_notice, source, Cause.REQUIRED)
        return request

    @cached_property
    def redactor(self) -> "Redactor | None":
        if not self.policy.redacting:
            return None
        from gatelist.redaction.redactor import Redactor

        return Redactor(self.project, self.policy)

    def scrubbed_listing(self, value: _T) -> _T:
        """Definitions or instructions, without the agent's secrets."""
        return self.redactor.scrubbed_listing(value) if self.redactor else value

    def _added_masks(
        self, item: Item, arguments: Arguments | None, cwd: str, read_only: bool
    ) -> str:
        """Why the call may not write what it would, if that is so."""
        assert self.redactor is not None
        if arguments is not None:
            # Raises before the call, as a client shows a result that its hook fails on.
            self.redactor.refresh()
        if not (arguments and self.redactor.holds_mask(arguments)):
            return ""
        from gatelist.redaction.writes import added_masks

        names = added_masks(self.policy.call_of(item, arguments, cwd), read_only)
        name = next(filter(self.redactor.could_make, names), None)
        if name is None:
            return ""
        return (
            f"it would write [redacted:{name}], a mask that stands for a secret. Leave that text as"
            " it is in the file, and change only the lines around it"
        )

    def pins_of(self, server: str) -> Mapping[str, Any] | None:
        """The pinned definitions by key, or None for a server that is not pinned."""
        if not self._lock:
            return None
        from gatelist.catalog.pins import pin_name

        spec = self.project.servers_of(self.policy.agent).get(server)
        return self._lock.get(pin_name(self.project, self.policy.agent, spec) if spec else server)

    def _unless_for_people(self, request: Request, name: str) -> Request:
        skill = self.project.skills.get(name)
        if not (skill and skill.for_people):
            return request
        source = f"{shown_name(skill.folder / SKILL_FILE, self.project.root)}:1"
        reason = "only a person can choose this skill, as it says disable-model-invocation"
        return request.refused(reason, source, Cause.PROJECT)

    def _look_up(self, key: str) -> tuple[Item, str | None, str]:
        """The item, its server's own folder, and why its pin holds it back."""
        item = parse_key(key)
        if len(self._items) >= _REMEMBERED:
            self._items.clear()
        folder = self.policy.around.folder_of(item) if item.server else None
        known = self._items[key] = item, folder, self._unpinned(item) if item.server else ""
        return known

    def _unpinned(self, item: Item) -> str:
        pins = None if item.name.startswith("resources/") else self.pins_of(item.server)
        if pins is None:
            return ""
        pinned = pins.get(item.key)
        if pinned is not None and self._definitions.get(item.key, pinned) == pinned:
            return ""
        what = "is new" if pinned is None else "has changed"
        return f"{item.key} {what} since its server was pinned. Review it with 'gatelist pin'."

    def _says_read_only(self, item: Item) -> bool:
        from gatelist.catalog import alias_table

        known = (self._offered or {}).get(item.key) or (self.pins_of(item.server) or {}).get(
            item.key
        )
        if known or self._portable:
            return says_read_only(known)
        seen = alias_table.entries(self.project.state_dir)
        return {entry.read_only for _, entry in seen if entry.key == item.key} == {True}

    @cached_property
    def _lock(self) -> Mapping[str, Mapping[str, Any]]:
        from gatelist.catalog.pins import read_lock

        return read_lock(self.project.lock_file)

    @cached_property
    def _definitions(self) -> Mapping[str, Any]:
        from gatelist.catalog import alias_table

        if self._offered is not None or self._portable:
            return self._offered or {}
        return alias_table.held_back(self.project.state_dir)


def says_read_only(tool: object) -> bool:
    hints = tool.get("annotations") if isinstance(tool, dict) else None
    return isinstance(hints, dict) and hints.get("readOnlyHint") is True
