"""A name for the policy file that is the same in every clone: `repo:PATH`."""

import os
from pathlib import Path

IN_REPOSITORY = "repo:"


def repository_top(folder: Path) -> Path | None:
    """Of the checkout or linked worktree that holds this folder."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def name_in_every_clone(file: Path) -> str:
    return IN_REPOSITORY + file.relative_to(repository_top(file.parent) or file.parent).as_posix()


def file_in_this_clone(name: str, start: Path) -> Path:
    """The repository's top comes first, so that a file made in a subfolder cannot stand in."""
    path, top = name.removeprefix(IN_REPOSITORY), repository_top(start) or start
    files = [folder / path for folder in (top, start, *start.parents)]
    return Path(os.path.normpath(next(filter(os.path.lexists, files), files[0])))
