"""Changes `skill_dirs` in a policy's text, and nothing else in it."""

import json
import re
from collections.abc import Sequence

import yaml

from gatelist.clients.install.settings import Settings
from gatelist.config.documents import is_json, parse_yaml
from gatelist.policy.errors import ConfigError

KEY = "skill_dirs"


def with_skill_dirs(text: str, name: str, folders: Sequence[str] | None) -> str:
    """None takes the key out."""
    if is_json(name):
        return _in_json(Settings(name, text), folders)
    bare = text.removeprefix("\ufeff")
    document = parse_yaml(bare, name)
    wanted = {key: value for key, value in (document.value or {}).items() if key != KEY}
    wanted |= {} if folders is None else {KEY: list(folders)}
    edited = _in_yaml(bare, folders)
    try:
        if (parse_yaml(edited, name).value or {}) == wanted:
            return text.removesuffix(bare) + edited
    except ConfigError:
        pass
    message = f"{KEY} cannot be edited here. Set it to {json.dumps(folders)}, and try again."
    raise ConfigError(message, document.source(KEY))


def _in_json(settings: Settings, folders: Sequence[str] | None) -> str:
    if settings.has((KEY,)):
        settings.remove((KEY,))
    if folders is not None:
        settings.add((), KEY, list(folders))
    return settings.text


def _in_yaml(text: str, folders: Sequence[str] | None) -> str:
    root = yaml.compose(text, yaml.SafeLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    found = next(((key, value) for key, value in pairs if key.value == KEY), None)
    newline = "\r\n" if "\r\n" in text else "\n"
    if found is None:
        return _with_key(text, root, f"{KEY}: {_flow(folders or ())}", newline)
    key, value = found
    start, end = value.start_mark.index, value.end_mark.index
    if folders is None:
        before, after = text[: key.start_mark.index], text[end:]
        if isinstance(root, yaml.MappingNode) and root.flow_style:
            return before + after.removeprefix(", ")
        if not after:
            return before.rstrip(" ").removesuffix(newline)
        return before.rstrip(" ") + after.partition("\n")[2]
    if not isinstance(value, yaml.SequenceNode) or not value.value:
        return text[:start] + _flow(folders) + text[end:]
    return _with_items(text, value, folders, newline)


def _with_key(text: str, root: yaml.Node | None, line: str, newline: str) -> str:
    if isinstance(root, yaml.MappingNode) and root.flow_style:
        point = root.start_mark.index + 1
        return f"{text[:point]}{line}{', ' if root.value else ''}{text[point:]}"
    line = " " * (root.start_mark.column if root else 0) + line
    if ending := re.search(r"(?m)^\.\.\.\s*$", text):
        return text[: ending.start()] + line + newline + text[ending.start() :]
    return text + line + newline if text.endswith("\n") or not text else text + newline + line


def _with_items(text: str, node: yaml.SequenceNode, folders: Sequence[str], newline: str) -> str:
    items = node.value
    added = [_scalar(each) for each in folders if each not in [item.value for item in items]]
    last = items[-1].end_mark.index
    if node.flow_style:
        text = text[:last] + "".join(f", {each}" for each in added) + text[last:]
    else:
        dash = text[text.rfind("\n", 0, last) + 1 : items[-1].start_mark.index]
        point = _end_of_line(text, last)
        text = text[:point] + "".join(newline + dash + each for each in added) + text[point:]
    for index, item in reversed(list(enumerate(items))):
        start, end = item.start_mark.index, item.end_mark.index
        if item.value in folders:
            continue
        if not node.flow_style:
            text = text[: text.rfind(newline, 0, start)] + text[_end_of_line(text, end) :]
        elif index:
            text = text[: items[index - 1].end_mark.index] + text[end:]
        else:
            text = text[:start] + text[end:].lstrip(", ")
    return text


def _end_of_line(text: str, position: int) -> int:
    return position + len(re.split(r"\r?\n", text[position:], maxsplit=1)[0])


def _flow(folders: Sequence[str]) -> str:
    return f"[{', '.join(map(_scalar, folders))}]"


def _scalar(folder: str) -> str:
    return folder if re.fullmatch(r"[\w.-]*/[\w./-]+", folder) else json.dumps(folder)
