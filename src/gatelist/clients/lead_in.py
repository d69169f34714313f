"""What stands before each shell line of Codex and Gemini CLI. `install` allows these words."""

import os

from gatelist.clients.names import SEAM_FLAG
from gatelist.config.own_files import state_home


def ticket_folder() -> str:
    return os.path.join(state_home(), "shell-tickets")


def lead_in(python: str) -> list[str]:
    """The words before a ticket's id. If they cannot run, the shell ends."""
    return ["exec", python, SEAM_FLAG, "--ticket", ticket_folder()]
