"""A file or a folder of another tool, to the text of a policy."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from gatelist.clients.importers import claude, codex, copilot, gemini, hermes, opencode, openprogram
from gatelist.clients.importers.detection import detect
from gatelist.clients.importers.discovery import SERVER_FILES, find_skill_dirs, server_table
from gatelist.clients.importers.draft import Draft
from gatelist.clients.importers.files import SUFFIXES, File, read_file
from gatelist.clients.importers.render import render_policy
from gatelist.clients.importers.servers import add_servers
from gatelist.config.documents import Problem
from gatelist.config.loader import DEFAULT_SKILL_DIR, parse_config
from gatelist.policy.errors import ConfigError

MAX_FILES = 5000
MAX_DEPTH = 40

_CLIENT_FOLDERS = (".claude", ".opencode", ".gemini", ".codex", ".hermes", ".openprogram")
# Where the clients keep what is neither an agent nor a setting.
_SKIPPED_FOLDERS = {
    *("node_modules", "skills", "skill", "commands", "command", "projects", "sessions", "todos"),
    *("cache", "logs", "tmp", "worktrees", "marketplaces", "hermes-agent", "output-styles"),
}
_SKIPPED_FILES = ("auth.json", "oauth_creds.json", "package.json", "package-lock.json")
_DIALECTS = {"claude": "mcp", "openprogram": "mcp"}


class NothingToImport(ConfigError):
    """The folder holds no file of a known format."""


class Imported(NamedTuple):
    text: str
    policy: dict[str, Any]
    formats: list[str]
    notes: list[Problem]


def _read_servers(files: Sequence[File], draft: Draft) -> None:
    for file in files:
        table, owner = server_table(file), detect(file) or "mcp"
        add_servers(draft, table, _DIALECTS.get(owner, owner))
        if table.path:
            draft.note_unread(file.root, (table.path[0], "inputs"))


# Servers come first, as the others' tool names are resolved against them.
READERS: dict[str, Callable[[Sequence[File], Draft], None]] = {
    "mcp": _read_servers,
    "claude": claude.read,
    "opencode": opencode.read,
    "hermes": hermes.read,
    "codex": codex.read,
    "gemini": gemini.read,
    "copilot": copilot.read,
    "openprogram": openprogram.read,
}


def import_path(path: Path, wanted: str | None = None) -> Imported:
    """Raises ConfigError, with the file and line, for whatever cannot be understood."""
    draft = Draft()
    if path.is_dir():
        groups = _folder_files(path, wanted, draft)
        root = path.absolute().parent if path.absolute().name in _CLIENT_FOLDERS else path
        if found := find_skill_dirs(root):
            draft.skill_dirs = [DEFAULT_SKILL_DIR, *found]
    elif path.exists():
        file = read_file(path, str(path))
        groups = {_format_of(file, wanted): [file]}
    else:
        raise ConfigError("there is no such file or folder.", str(path))
    formats = [name for name in READERS if name in groups]
    for name in formats:
        READERS[name](groups[name], draft)
    if len(set(formats) - {"mcp"}) > 1:
        message = (
            f"this joins {', '.join(formats)}. Each keeps its own agents, and only the ceiling "
            "binds them all. To take one, use --from."
        )
        draft.notes.append(Problem(message, str(path)))
    if formats == ["mcp"]:
        draft.add_main_agent()
    policy = draft.finish()
    text = render_policy(policy)
    try:
        with TemporaryDirectory() as empty_project:
            parse_config(text, Path(empty_project))
    except ConfigError as error:
        raise ConfigError(f"this cannot be made a policy: {error.message}", f"{path}:1") from None
    return Imported(text, policy, formats, draft.notes)


def _format_of(file: File, wanted: str | None) -> str:
    found, source = detect(file, wanted), f"{file.name}:1"
    if found is None:
        raise ConfigError(_why_not(file), source)
    if wanted in (None, found) or (found == "mcp" and wanted == "claude"):
        return found
    if wanted != "mcp":
        raise ConfigError(f"this is in the format '{found}', not '{wanted}'.", source)
    if file.is_markdown or not server_table(file).present:
        raise ConfigError("this file defines no MCP servers.", source)
    return "mcp"


def _why_not(file: File) -> str:
    if file.path.name == "SKILL.md":
        return "this is a skill, which needs no import. Add its parent's folder to skill_dirs."
    if file.is_markdown and not file.keys:
        return "this is not an agent file: it has no frontmatter between --- lines at its top."
    return f"this is not an agent or config file of a known format ({', '.join(READERS)})."


def _folder_files(folder: Path, wanted: str | None, draft: Draft) -> dict[str, list[File]]:
    groups: dict[str, list[File]] = {}
    for count, path in enumerate(_candidates(folder, wanted), 1):
        if count > MAX_FILES:
            raise ConfigError(f"a folder to import has at most {MAX_FILES} files.", str(folder))
        file = read_file(path, str(path))
        found = detect(file, wanted)
        if found is not None and wanted == "mcp" and not file.is_markdown:
            found = "mcp" if server_table(file).present else found
        if found is None:
            draft.notes.append(Problem(f"skipped: {_why_not(file)}", f"{path}:1"))
        elif wanted in (None, found) or (wanted, found) == ("claude", "mcp"):
            groups.setdefault(found, []).append(file)
        else:
            draft.notes.append(Problem(f"skipped: this is in the format '{found}'.", f"{path}:1"))
    if not groups:
        kind = f"of the format '{wanted}'" if wanted else "of a known format"
        raise NothingToImport(f"this folder holds no agent or config file {kind}.", str(folder))
    return groups


def _candidates(folder: Path, wanted: str | None) -> Iterator[Path]:
    """In a project, only the places that clients read. In any other folder, every file."""
    loose = [folder / name for name in SERVER_FILES if not name.startswith(_CLIENT_FOLDERS)]
    loose = [path for path in loose if path.is_file()]
    homes = [folder / name for name in _CLIENT_FOLDERS if (folder / name).is_dir()]
    if wanted in (None, "copilot") and (folder / ".github").is_dir():
        loose += [path for name in copilot.FOLDERS for path in _walk(folder / ".github" / name)]
    if folder.name in _CLIENT_FOLDERS or not (loose or homes):
        yield from _walk(folder)
        return
    yield from loose
    # A plugin, and opencode's own folder, keep agents beside the config.
    beside = [] if homes else [folder / name for name in (*opencode.AGENT_FOLDERS, "hooks")]
    for home in (*homes, *beside):
        if wanted in (None, "mcp") or home in beside or home.name == f".{wanted}":
            yield from _walk(home)


def _walk(top: Path) -> Iterator[Path]:
    seen: set[str] = set()
    for folder, folders, names in os.walk(top, onerror=_unless_absent, followlinks=True):
        is_client_home = top.name in _CLIENT_FOLDERS
        among_agents = bool(set(Path(folder).parts[len(top.parts) - 1 :]) & {"agent", "agents"})
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        if len(Path(folder).parts) - len(top.parts) > MAX_DEPTH:
            raise ConfigError(f"a folder to import is at most {MAX_DEPTH} deep.", folder)
        skipped = () if among_agents else _SKIPPED_FOLDERS
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in skipped)
        holds_agents = among_agents or Path(folder).name in opencode.AGENT_FOLDERS
        for path in (Path(folder, name) for name in sorted(names) if name[0] != "."):
            is_prose = path.suffix.lower() == ".md" and is_client_home and not holds_agents
            if path.suffix.lower() in SUFFIXES and path.name not in _SKIPPED_FILES and not is_prose:
                yield path


def _unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
