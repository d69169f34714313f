"""Which policies bind a call: that of the folder where its client started, and those met since."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gatelist.clients.hook.conversations import ConversationNotes
from gatelist.clients.hook.event import Event
from gatelist.clients.hook.shell import shell_folders
from gatelist.clients.names import HOOK_FILES
from gatelist.config.binding import primary_file
from gatelist.config.clones import IN_REPOSITORY, file_in_this_clone, repository_top
from gatelist.config.loader import POLICY_FILE, find_policy_file, nearest_policy_file
from gatelist.config.own_files import state_home

# Claude Code runs a hook in the folder that its shell has moved to.
_START_VARIABLES = {"claude": "CLAUDE_PROJECT_DIR", "gemini": "GEMINI_PROJECT_DIR"}


class Whereabouts(NamedTuple):
    start: Path
    policy_file: Path | None  # None outside any project
    # Further layers: of the folders that this call runs in, and of those that earlier calls did.
    present: tuple[Path, ...] = ()
    earlier: tuple[Path, ...] = ()


def project_policy_file(client: str, given: str | None) -> Path:
    """For the hook in a project's settings."""
    if given and given.startswith(IN_REPOSITORY):
        return file_in_this_clone(given, _start_folder(client, None))
    return find_policy_file(given)


def of_project_hook(event: Event, file: Path) -> Whereabouts:
    """Beside an outer hook it takes the same further layers, so that the two can share a reply."""
    bound, notes = Whereabouts(file.parent, file), _notes(event)
    starts = notes.find("start")
    return _with_those_met(bound, Path(starts[0]["folder"]), event, notes) if starts else bound


def of_outer_hook(event: Event) -> Whereabouts:
    """For the user's and the machine's hook. A conversation's first event settles its project."""
    notes = _notes(event)
    if not (starts := notes.find("start")):
        folder = _start_folder(event.client, event.cwd)
        file = nearest_policy_file(folder)
        files = [os.fspath(each) for each in (file, primary_file(file))] if file else []
        notes.add("start", folder=os.fspath(folder), files=files)
        starts = notes.find("start") or [{"folder": folder, "files": files}]
    start, files = Path(starts[0]["folder"]), [Path(each) for each in starts[0]["files"]]
    # A conversation outlives the worktree that it started in, under the main checkout's policy.
    file = next((each for each in files if each.parent.is_dir()), files[0] if files else None)
    return _with_those_met(Whereabouts(start, file), start, event, notes)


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


def _with_those_met(
    bound: Whereabouts, start: Path, event: Event, notes: ConversationNotes
) -> Whereabouts:
    folders = {start, *(Path(each).resolve() for each in (event.cwd, *shell_folders(event)) if each)}
    present = {file for folder in folders for file in _policies_around(folder)}
    present.discard(bound.policy_file)
    for file in present:
        notes.add("met", file=os.fspath(file))
    earlier = {Path(each["file"]) for each in notes.find("met")} - {*present, bound.policy_file}
    return bound._replace(present=tuple(sorted(present)), earlier=tuple(sorted(earlier)))


def _policies_around(folder: Path) -> Iterator[Path]:
    """The nearest, and those above it in its repository, so that no subfolder's can stand in."""
    if nearest := nearest_policy_file(folder):
        yield nearest
        top = repository_top(nearest.parent)
        above = (each for each in nearest.parents[1:] if not top or each.is_relative_to(top))
        yield from filter(os.path.lexists, (each / POLICY_FILE for each in above))
