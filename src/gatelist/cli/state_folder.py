"""Finds a project's state without loading its policy, which may be broken."""

from pathlib import Path

from gatelist.config.binding import primary_file
from gatelist.config.loader import find_policy_file
from gatelist.config.own_files import state_dir


def state_folder(config: str | None) -> Path:
    return state_dir(primary_file(find_policy_file(config)).parent)
