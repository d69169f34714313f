"""Whether a variable may have come from a file that the client loads, and not from the person."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from gatelist.clients.hook.event import Event
from gatelist.config.documents import MAX_FILE_BYTES


def is_in_dotenv(variable: str, event: Event) -> bool:
    setting = rf"(?m)^[^\w#\n]*(export\W+)?{variable}\b"
    for file in _dotenv_files(event):
        if not os.path.exists(file) or os.path.isdir(file):
            continue
        # What a pipe or a huge file gave the client cannot be found out.
        if not os.path.isfile(file) or os.path.getsize(file) > MAX_FILE_BYTES:
            return True
        if os.access(file, os.R_OK) and re.search(setting, file.read_text("utf-8", "replace")):
            return True
    return False


def _dotenv_files(event: Event) -> Iterator[Path]:
    if event.client == "codex":
        yield Path(os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"), ".env")
    elif event.client == "gemini":
        home = Path(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"))
        starts = (Path.cwd(), Path(os.path.abspath(event.cwd or ".")))
        above = (folder for start in starts for folder in (start, *start.parents))
        for folder in dict.fromkeys([*above, home]):
            yield from (folder / ".env", folder / ".gemini/.env")
