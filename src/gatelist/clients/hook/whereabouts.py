"""Which policies bind a call: that of the folder where its client started, and those met since."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gatelist.clients.hook.conversations import ConversationNotes
from gatelist.clients.hook.event import Event
from gatelist.clients.hook.shell import shell_folders
from gatelist.clients.names import HOOK_FILES
from gatelist.config.binding import (
    config_home,
    load_bound,
    load_outside,
    primary_file,
    under_policy,
)
from gatelist.config.clones import IN_REPOSITORY, file_in_this_clone, repository_top
from gatelist.config.loader import POLICY_FILE, find_policy_file, nearest_policy_file
from gatelist.config.locations import Reader
from gatelist.config.own_files import state_dir, state_home
from gatelist.policy.errors import ConfigError
from gatelist.project import Project

# Claude Code runs a hook in the folder that its shell has moved to.
_START_VARIABLES = {"claude": "CLAUDE_PROJECT_DIR", "gemini": "GEMINI_PROJECT_DIR"}


class Whereabouts(NamedTuple):
    start: Path
    policy_file: Path | None  # None outside any project
    is_outer: bool = False
    # Further layers: of the folders that this call runs in, and of those that earlier calls did.
    present: tuple[Path, ...] = ()
    earlier: tuple[Path, ...] = ()

    @property
    def state_dir(self) -> Path:
        file = self.policy_file
        return state_dir(primary_file(file).parent if file else config_home().resolve())

    def to_json(self) -> list[Any]:
        file, met = self.policy_file and os.fspath(self.policy_file), (self.present, self.earlier)
        return [os.fspath(self.start), file, self.is_outer, *([*map(str, each)] for each in met)]

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Whereabouts":
        start, file, is_outer, *met = fields
        return cls(
            Path(start), file and Path(file), is_outer, *((*map(Path, each),) for each in met)
        )

    def project(self, read: Reader) -> Project:
        file = self.policy_file
        config = load_bound(file, read) if file else load_outside(self.start, read)
        for met in self.present:
            config = under_policy(config, met, read)
        for met in self.earlier:
            with suppress(ConfigError):  # a broken policy blocks work in its own project only
                config = under_policy(config, met, read)
        return Project(config)


def of_project_hook(client: str, given: str | None) -> Whereabouts:
    if given and given.startswith(IN_REPOSITORY):
        file = file_in_this_clone(given, _start_folder(client, None))
    else:
        file = find_policy_file(given)
    return Whereabouts(file.parent, file.parent.resolve() / file.name)


def of_outer_hook(event: Event) -> Whereabouts:
    """For the user's and the machine's hook. A conversation's first event settles its project."""
    notes = _notes(event)
    if not (starts := notes.find("start")):
        folder = _start_folder(event.client, event.cwd)
        own = nearest_policy_file(folder)
        names = [os.fspath(each) for each in (own, primary_file(own))] if own else []
        notes.add("start", folder=os.fspath(folder), files=names)
        starts = notes.find("start") or [{"folder": folder, "files": names}]
    start, files = Path(starts[0]["folder"]), [Path(each) for each in starts[0]["files"]]
    # A conversation outlives the worktree that it started in, under the main checkout's policy.
    file = next((each for each in files if each.parent.is_dir()), files[0] if files else None)
    return Whereabouts(start, file, is_outer=True)


def with_those_met(bound: Whereabouts, event: Event) -> Whereabouts:
    """A project's hook takes them only beside an outer one, so that the two share a reply."""
    notes = _notes(event)
    starts = [each["folder"] for each in notes.find("start")]
    if not (starts or bound.is_outer):
        return bound
    folders = {*(starts[:1] or [bound.start]), event.cwd, *shell_folders(event)}
    present = {file for each in folders if each for file in _policies_around(Path(each).resolve())}
    present -= {bound.policy_file}
    for file in present:
        notes.add("met", file=os.fspath(file))
    earlier = {Path(each["file"]) for each in notes.find("met")} - {*present, bound.policy_file}
    return bound._replace(present=tuple(sorted(present)), earlier=tuple(sorted(earlier)))


def installed_agent(client: str, root: Path) -> str | None:
    """The one that `install --agent` gave the project's hook, which an outer hook takes too."""
    name = HOOK_FILES[client]
    text = (root / name).read_text("utf-8", "replace") if os.path.isfile(root / name) else ""
    if "--default-agent" not in text:
        return None
    from gatelist.clients.install.enforcement import binding_in

    binding = binding_in(client, name, text)
    return binding.agent if binding else None


def _notes(event: Event) -> ConversationNotes:
    return ConversationNotes(state_home() / "outer-hook", event.client, event.conversation)


def _start_folder(client: str, told: str | None) -> Path:
    return Path(os.getenv(_START_VARIABLES.get(client, "")) or told or ".").resolve()


def _policies_around(folder: Path) -> Iterator[Path]:
    """The nearest, and those above it in its repository, so that no subfolder's can stand in."""
    if nearest := nearest_policy_file(folder):
        yield nearest
        top = repository_top(nearest.parent)
        above = (each for each in nearest.parents[1:] if not top or each.is_relative_to(top))
        yield from filter(os.path.lexists, (each / POLICY_FILE for each in above))
