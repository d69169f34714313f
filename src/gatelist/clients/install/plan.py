"""Works out what `install` and `uninstall` change. It writes nothing."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from gatelist.clients.install.changes import FileChange, apply
from gatelist.clients.install.commands import Binding, Form
from gatelist.clients.install.enforcement import binding_in
from gatelist.clients.install.layout import LAYOUTS, hooks_file, why_it_is_skipped
from gatelist.clients.install.moving import put_back, take_out
from gatelist.clients.install.parts import (
    further_pieces,
    gateway_entry,
    hook_pieces,
    result_readers,
    seam_pieces,
    seam_users,
)
from gatelist.clients.install.pieces import GatewayEntry, Piece
from gatelist.clients.install.receipt import Receipt
from gatelist.clients.install.settings import Settings, exact_text
from gatelist.clients.install.skill_dirs import KEY, with_skill_dirs
from gatelist.clients.install.trial import why_it_does_not_deny
from gatelist.clients.names import GATEWAY
from gatelist.config.clones import name_in_every_clone
from gatelist.config.loader import DEFAULT_SKILL_DIR
from gatelist.config.locations import anchored
from gatelist.config.own_files import state_home
from gatelist.policy.errors import ConfigError, GatelistError
from gatelist.policy.lists import Place
from gatelist.project import Project


class Plan(NamedTuple):
    changes: list[FileChange]
    receipt: FileChange
    folders_to_drop: tuple[Path, ...] = ()

    def carry_out(self) -> None:
        receipts = [self.receipt] if self.receipt.old != self.receipt.new else []
        if self.receipt.new is not None:
            self.receipt.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        apply([*receipts, *self.changes], self.folders_to_drop)


def plan_install(
    project: Project,
    clients: Sequence[str],
    agent: str | None = None,
    *,
    portable: bool = False,
    moving: Collection[str] = (),
) -> Plan:
    """Wire clients in the project's settings, all or none. Portable wiring stays portable.

    The servers named in `moving` are in the policy now, and leave those settings.
    """
    gateway_agent = project.default_agent if agent is None else agent
    if gateway_agent is None:
        raise ConfigError(
            "the gateway needs an agent. Set default_agent in the policy, or give --agent.",
            project.config.document.source(),
        )
    project.policy(gateway_agent)
    draft = _Draft(project.root, project.state_dir)
    for client in clients:
        file = LAYOUTS[client].hooks_file
        old = binding_in(client, file, draft.text(file))
        if portable or (old and old.form is Form.PORTABLE):
            binding = Binding(client, Form.PORTABLE, "", name_in_every_clone(project.file), agent)
        else:
            binding = Binding(client, Form.LOCAL, sys.executable, os.fspath(project.file), agent)
        binding = binding._replace(
            sees_results=any(result_readers(project)), boxes=any(seam_users(project, client))
        )
        entries = _gateway_entries(client, gateway_entry(binding, gateway_agent, project))
        present = [each for each in entries if draft.text(each.file) is not None]
        wired = [each for each in present if each.is_in(draft.text(each.file))]
        draft.wire(binding, next(iter(wired + present), entries[-1]))
        for entry in present:
            draft.take_servers(entry, moving)
        _try(binding, project.root)
    _add_skill_dirs(draft, project, clients)
    return draft.plan()


def plan_uninstall(project: Project, clients: Sequence[str]) -> Plan:
    draft = _Draft(project.root, project.state_dir)
    for client in clients:
        entries = _gateway_entries(client, {})
        for entry in entries:
            draft.return_servers(entry)
        draft.unwire(Binding(client, Form.LOCAL), *entries)
    _remove_skill_dirs(draft, project)
    return draft.plan()


def plan_outer_install(form: Form, clients: Sequence[str]) -> Plan:
    """Wire clients in the user's or the machine's settings."""
    draft = _Draft(Path.home(), receipt_folder(form))
    for client in clients:
        # Any project that it meets may need the results, or a sandbox.
        binding = Binding(client, form, sys.executable, sees_results=True, boxes=True)
        draft.wire(binding)
        _try(binding, None)
    return draft.plan()


def plan_outer_uninstall(form: Form, clients: Sequence[str]) -> Plan:
    draft = _Draft(Path.home(), receipt_folder(form))
    for client in clients:
        draft.unwire(Binding(client, form))
    return draft.plan()


def receipt_folder(form: Form) -> Path:
    return state_home() / f"{form}-wiring"


def _try(binding: Binding, root: Path | None) -> None:
    if why := why_it_does_not_deny(binding, root):
        raise GatelistError(f"Nothing was changed, because the hook fails its trial run: {why}")


def _gateway_entries(client: str, entry: dict[str, object]) -> list[GatewayEntry]:
    layout = LAYOUTS[client]
    return [GatewayEntry(file, layout.servers_key, entry) for file in layout.server_files]


class _Draft:
    """The files as they will be. A file's name is absolute, or starts at the root."""

    def __init__(self, root: Path, state_dir: Path) -> None:
        self._root = root
        self.receipt = Receipt(state_dir)
        self._old: dict[str, str | None] = {}
        self.new: dict[str, str | None] = {}
        self._folders_to_drop: list[Path] = []

    def text(self, name: str) -> str | None:
        if name not in self._old:
            self._old[name] = self.new[name] = exact_text(self._root / name, name)
        return self.new[name]

    def plan(self) -> Plan:
        changes = [
            FileChange(self._root / name, name, old, self.new[name])
            for name, old in self._old.items()
            if old != self.new[name]
        ]
        return Plan(changes, self.receipt.change(), tuple(self._folders_to_drop))

    def wire(self, binding: Binding, *gateway: Piece) -> None:
        seam = [*seam_pieces(binding)] if binding.boxes else []
        pieces = [*hook_pieces(binding), *further_pieces(binding), *seam, *gateway]
        self._make_readable(binding)
        self._note_what_is_there(binding.client, pieces)
        for piece in pieces:
            self.new[piece.file] = piece.add(self.text(piece.file))

    def unwire(self, binding: Binding, *gateways: Piece) -> None:
        found = self.receipt.found.pop(binding.client, [])
        pieces = [*hook_pieces(binding), *further_pieces(binding), *seam_pieces(binding), *gateways]
        rest = self._without(pieces, found)
        gone = [name for name, text in rest.items() if text is None and self.text(name)]
        folders = {each for name in gone for each in self._folders_of(name) if each not in found}
        self._folders_to_drop += [self._root / each for each in sorted(folders, reverse=True)]
        self.new |= rest

    def take_servers(self, beside: GatewayEntry, moving: Collection[str]) -> None:
        settings = Settings(beside.file, self.text(beside.file) or "")
        for name in settings.items(beside.key):
            if (
                name != GATEWAY
                and name in moving
                and (entry := take_out(settings, beside.key, name))
            ):
                self.receipt.moved.setdefault(beside.file, {})[name] = entry
                self.new[beside.file] = settings.text

    def return_servers(self, beside: GatewayEntry) -> None:
        for name, entry in self.receipt.moved.pop(beside.file, {}).items():
            settings = Settings(beside.file, self.text(beside.file) or "")
            put_back(settings, beside.key, name, entry)
            self.new[beside.file] = settings.text

    def _make_readable(self, binding: Binding) -> None:
        name = hooks_file(binding.client, binding.form)
        if not name.endswith(".json") or not (text := self.text(name)):
            return
        if binding.client == "codex":
            text = self.new[name] = text.removeprefix("\ufeff")
        if text.strip() and (problem := why_it_is_skipped(binding.client, Settings(name, text))):
            raise ConfigError(*problem)

    def _note_what_is_there(self, client: str, pieces: Sequence[Piece]) -> None:
        """What an earlier `install` added is not noted, whether or not it left a receipt."""
        found = self.receipt.found.setdefault(client, [])
        rest = self._without(pieces, found)
        ours = [name for name, text in rest.items() if text is None and self.text(name)]
        for piece in pieces:
            marks = [_mark(piece.file, place) for place in piece.places(rest[piece.file])]
            marks += [
                folder
                for folder in self._folders_of(piece.file)
                if (self._root / folder).exists() and not any(n.startswith(folder) for n in ours)
            ]
            found += [mark for mark in marks if mark not in found]

    def _without(self, pieces: Sequence[Piece], found: Sequence[str]) -> dict[str, str | None]:
        texts = {piece.file: self.text(piece.file) for piece in pieces}
        for piece in reversed(pieces):
            marks = (mark.split("#") for mark in found if mark.startswith(f"{piece.file}#"))
            before: set[Place] = {tuple(parts[piece.file.count("#") + 1 :]) for parts in marks}
            if piece.file in found or (self._root / piece.file).is_symlink():
                before.add(())
            texts[piece.file] = piece.remove(texts[piece.file], before)
        return texts

    def _folders_of(self, name: str) -> Iterator[str]:
        for folder in PurePath(name).parents[:-1]:
            if not self._root.is_relative_to(self._root / folder):
                yield f"{folder}/"


def _mark(name: str, place: Place) -> str:
    return "#".join(map(str, (name, *place)))


def _add_skill_dirs(draft: _Draft, project: Project, clients: Sequence[str]) -> None:
    root, config = project.root, project.config
    wanted = dict.fromkeys(
        folder
        for client in clients
        for index, folder in enumerate(LAYOUTS[client].skill_dirs)
        if index == 0 or (root / folder).is_dir()
    )
    if added := [each for each in wanted if anchored(each, root) not in config.skill_dirs]:
        draft.receipt.added_skill_dirs += added
        draft.receipt.added_skill_dirs_key |= KEY not in config.data
        _set_skill_dirs(draft, project, [*config.data.get(KEY, [DEFAULT_SKILL_DIR]), *added])


def _remove_skill_dirs(draft: _Draft, project: Project) -> None:
    receipt, data = draft.receipt, project.config.data
    in_use = {folder for client in receipt.found for folder in LAYOUTS[client].skill_dirs}
    dropped = {folder for folder in receipt.added_skill_dirs if folder not in in_use}
    receipt.added_skill_dirs = [each for each in receipt.added_skill_dirs if each in in_use]
    if dropped.intersection(data.get(KEY, ())):
        left = [folder for folder in data[KEY] if folder not in dropped]
        is_default = receipt.added_skill_dirs_key and left == [DEFAULT_SKILL_DIR]
        _set_skill_dirs(draft, project, None if is_default else left)


def _set_skill_dirs(draft: _Draft, project: Project, folders: list[str] | None) -> None:
    name = project.file.name
    draft.new[name] = with_skill_dirs(draft.text(name) or "", name, folders)
