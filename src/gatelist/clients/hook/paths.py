"""Every file that a client's file tool may open for the path that it was given."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from gatelist.clients.hook.event import Event, Json, text_in, texts_in
from gatelist.policy.arguments import MAX_PATHS
from gatelist.policy.patterns import literal_prefix

_PATH_NAMES = ("file_path", "filePath", "notebook_path", "absolute_path", "dir_path", "path")
_SEARCHES = ("glob", "grep", "list")
# Gemini CLI itself looks in 50 folders that git does not ignore.
_MAX_FOLDERS_SEARCHED = 2_000


def with_our_paths(event: Event, ours: str) -> Json:
    """The call's arguments with `path`, and with `paths` for what else the call may reach."""
    arguments = {name: each for name, each in event.arguments.items() if name not in _PATH_NAMES}
    given = [path for name in _PATH_NAMES if (path := text_in(event.arguments, name))]
    if ours in _SEARCHES and not given:
        given = ["."]
    paths = [each for path in given for each in spellings(path, event.client)]
    if ours == "glob":
        pattern = re.split("[{(]", text_in(arguments, "pattern"))[0]
        if start := os.path.dirname(literal_prefix(pattern)):
            paths.append(os.path.join(paths[0], start))
    if ours == "grep":
        from gatelist.clients.hook.filters import files_singled_out

        paths += files_singled_out(arguments, paths[0], event.cwd or ".")
    if (event.client, event.tool) == ("gemini", "read_many_files"):
        paths += _expanded(texts_in(arguments, "include") + texts_in(arguments, "paths"), event.cwd)
    if (event.client, event.tool) == ("gemini", "replace") and arguments.get("old_string"):
        paths += [found for path in paths for found in _ending_in(path, event.cwd or ".")]
    if paths:
        arguments["path"] = paths[0]
    if others := list(dict.fromkeys(paths))[1:]:
        arguments["paths"] = others
    return arguments


def creates_file(edit: Json, cwd: str | None) -> bool:
    """Asked to replace no text, a client's edit tool makes the file."""
    parts = edit.get("edits")
    first = parts[0] if isinstance(parts, list) and parts and isinstance(parts[0], dict) else edit
    replaces_nothing = "" in (first.get("old_string"), first.get("oldString"))
    return replaces_nothing and not os.path.exists(os.path.join(cwd or ".", text_in(edit, "path")))


def own_plan(event: Event) -> str:
    """The name of the plan file that a call of Claude Code's is about, if it is about no other."""
    given = {path for name in _PATH_NAMES if (path := text_in(event.arguments, name))}
    if len(given) != 1 or not (path := given.pop()).endswith(".md") or "\0" in path:
        return ""
    settings = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    path, name = os.path.join(event.cwd or "", os.path.expanduser(path)), os.path.basename(path)
    # Through a link of either kind, it would be another file.
    is_there = os.path.realpath(path) == os.path.join(os.path.realpath(settings), "plans", name)
    return name if is_there and not (os.path.exists(path) and os.stat(path).st_nlink > 1) else ""


def spellings(path: str, client: str) -> list[str]:
    """Clients forgive a model's slips: spaces around a path, a leading `@`, percent-encoding."""
    found = [path, path.strip() or path]
    if client == "gemini":
        from urllib.parse import unquote

        found += [each[1:].lstrip("/\\") for each in found if each.startswith("@")]
        found += [unquote(each) for each in found]
        found += [unquote(each) for each in found]
    return list(dict.fromkeys(filter(None, found)))


def _expanded(patterns: list[str], cwd: str | None) -> Iterator[str]:
    """One path too many is enough for the policy to refuse the call."""
    from glob import iglob

    for pattern in patterns:
        yield pattern
        for each in (pattern, os.path.join(pattern, "**")):
            found = iglob(each, root_dir=cwd, recursive=True, include_hidden=True)
            yield from islice(found, MAX_PATHS + 1)


def _ending_in(path: str, cwd: str) -> Iterator[str]:
    """Where a relative path does not exist, Gemini CLI edits a file whose path ends like it."""
    if os.path.isabs(path) or os.path.exists(os.path.join(cwd, path)):
        return
    folders = [cwd]
    for folder in islice(folders, _MAX_FOLDERS_SEARCHED):
        _, subfolders, files = next(os.walk(folder), (folder, [], []))
        folders += [
            os.path.join(folder, name)
            for name in subfolders
            if name not in (".git", "node_modules")
        ]
        found = (os.path.join(folder, name) for name in files if name == os.path.basename(path))
        yield from (each for each in found if each.endswith(path))
