"""Finds the paths, hosts and values in a call's arguments, for the conditions to read."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gatelist.policy.argument_names import PathName, meaning_of

MAX_DEPTH = 32
MAX_VALUES = 100_000
MAX_PATHS = 2_000
MAX_PATH_LENGTH = 4_096
MAX_FOLDERS = 15
MAX_URL_LENGTH = 65_536

Arguments = Mapping[str, Any]

_WEB_SCHEMES = ("http", "https", "ws", "wss", "ftp")
_NO_MAPPING = object()  # a dotted name leads into some other value


class Unreadable(ValueError):
    """An argument that a condition cannot read. The call is denied if a rule needs it."""


class TooLarge(ValueError):
    """Arguments past a limit. The call is denied, since not all of it could be judged."""


class Found(NamedTuple):
    """The paths or the hosts of a call."""

    # Each with whether it surely is one. A guess can restrict a call, and never allows it.
    values: Mapping[str, bool]
    # Why an argument cannot be read, if that is so.
    fault: str = ""


class _Value(NamedTuple):
    name: str  # of the nearest key
    value: object
    in_path: bool  # it is within a mapping that is named as a path


def path_arguments(arguments: Arguments) -> list[str]:
    found = find_paths(arguments)
    if found.fault:
        raise Unreadable(found.fault)
    return list(found.values)


def find_paths(arguments: Arguments) -> Found:
    """Each path, at any depth."""
    paths: dict[str, bool] = {}
    fault = ""
    for name, value, in_path in _named_values(arguments):
        meaning = meaning_of(name)
        texts = [name] if in_path and _is_path_like(name) else []
        sure = False
        if isinstance(value, str):
            sure = meaning.path in (PathName.ALWAYS, PathName.IF_TEXT) and not _only_starts(name)
            may_be = in_path or meaning.path is PathName.IF_PATH_LIKE
            is_path = sure or (may_be and _is_path_like(value))
            is_file_url = value[:5].lower() == "file:" and (sure or may_be or meaning.url)
            if is_file_url:
                texts.append(_path_of_file_url(value))
            # A server may not know URLs, and `file:x#/../.env` is a relative path too.
            if is_path and not (is_file_url and value[5:8] == "///" and ".." not in value):
                texts.append(value)
            sure = (sure or meaning.url) and meaning.usual_spelling
        elif meaning.path is PathName.ALWAYS and not _is_switch_or_mapping(name, value):
            fault = fault or f"the argument '{name}' is not a path or a list of paths"
        for text in texts:
            paths[text] = sure or paths.get(text, False)
    if len(paths) > MAX_PATHS:
        raise TooLarge(f"a call has at most {MAX_PATHS} paths")
    return Found(paths, fault)


def _is_switch_or_mapping(name: str, value: object) -> bool:
    """As in `include_path: true`."""
    return isinstance(value, Mapping) or (isinstance(value, bool) and not name.isalpha())


def _only_starts(name: str) -> bool:
    """`workdir` says where a call runs, and `directory` may be what it works on."""
    return meaning_of(name).folder and bool(re.match(r"(?i)work|current|chdir", name))


def _is_path_like(text: str) -> bool:
    return bool(re.search(r"[./]", text)) and not re.search(r"[\n\0]|^\w+://|^[^/]*[@ ]", text)


def find_hosts(arguments: Arguments) -> Found:
    """The host of each argument that is named as a URL, or that is a web address."""
    found: dict[str, bool] = {}
    fault = ""
    for name, value, _ in _named_values(arguments):
        meaning = meaning_of(name)
        is_address = isinstance(value, str) and bool(re.fullmatch(r"(?i)https?://\S+", value))
        # As in `image_url: {url: ...}`, whose inner value has its own turn.
        wraps = isinstance(value, Mapping) and any(meaning_of(str(key)).url for key in value)
        if (meaning.url and not wraps) or is_address:
            try:
                if host := host_of(value):
                    found[host] = is_address or meaning.usual_spelling or found.get(host, False)
            except ValueError:
                fault = fault or f"the argument '{name}' is not a plain URL"
    return Found(found, fault)


def working_folders(arguments: Arguments) -> list[str]:
    """What the call gives as the folder to run in, such as `cwd`."""
    folders = {
        value: None
        for name, value, _ in _named_values(arguments)
        if meaning_of(name).folder and isinstance(value, str)
    }
    if any(len(folder) > MAX_PATH_LENGTH for folder in folders):
        raise TooLarge(f"a path has at most {MAX_PATH_LENGTH} characters")
    return list(folders)


def possible_folders(arguments: Arguments) -> list[str]:
    """What a server may take the call's other paths to start at, such as `repo_path`."""
    return [
        value
        for name, value in arguments.items()
        if isinstance(value, str)
        and len(value) <= MAX_PATH_LENGTH
        and str(name).casefold().endswith(("path", "dir", "directory"))
    ]


def command_arguments(arguments: Arguments) -> list[object]:
    """The values of `command`, in any letter case."""
    return [value for value in _values_named(arguments, "command", True) if value is not None]


def argument_value(arguments: Arguments, name: str, *, any_case: bool) -> object:
    """The argument at a dotted name. None if the call has no such argument."""
    values = list(_values_at(arguments, name, any_case))
    if all(value is None for value in values):
        return None
    if len(values) > 1 or values[0] is _NO_MAPPING:
        raise Unreadable(f"the argument '{name}' is not one value")
    return values[0]


def _values_at(value: object, name: str, any_case: bool) -> Iterator[object]:
    """More than one where a key has a dot in it: `{"a.b": 1, "a": {"b": 2}}`."""
    if not isinstance(value, Mapping):
        yield None if value is None else _NO_MAPPING
        return
    yield from _values_named(value, name, any_case)
    for dot in re.finditer(r"\.", name):
        for inner in _values_named(value, name[: dot.start()], any_case):
            yield from _values_at(inner, name[dot.end() :], any_case)


def _values_named(mapping: Mapping[Any, object], name: str, any_case: bool) -> list[object]:
    # Beside the exact name its twins count too, as a server may take either.
    if not any_case and name not in mapping:
        return []
    wanted = name.casefold()
    return [value for key, value in mapping.items() if str(key).casefold() == wanted]


def _named_values(arguments: Arguments) -> Iterator[_Value]:
    """Every value but the lists themselves. Null is no value."""
    pending = [(_Value(str(name), value, False), 1) for name, value in arguments.items()]
    for each, depth in pending:
        name, value, in_path = each
        if isinstance(value, str):
            yield each
            continue
        if depth > MAX_DEPTH:
            raise TooLarge(f"arguments nest at most {MAX_DEPTH} deep")
        if isinstance(value, list | tuple):
            pending += [(_Value(name, v, in_path), depth + 1) for v in value[: MAX_VALUES + 1]]
        elif value is not None:
            yield each
            if isinstance(value, Mapping):
                inside = meaning_of(name).path is PathName.ALWAYS and not _holds_a_path(value)
                pending += [(_Value(str(k), v, inside), depth + 1) for k, v in value.items()]
        if len(pending) > MAX_VALUES:
            raise TooLarge(f"arguments hold at most {MAX_VALUES} values")


def _holds_a_path(value: Mapping[Any, object]) -> bool:
    """As in `files: [{path, content}]`."""
    return any(meaning_of(str(name)).path is PathName.ALWAYS for name in value)


def _path_of_file_url(url: str) -> str:
    from urllib.parse import unquote, urlsplit

    if len(url) > 3 * MAX_PATH_LENGTH:
        raise TooLarge(f"a path has at most {MAX_PATH_LENGTH} characters")
    return unquote(urlsplit(url).path)


def host_of(url: object) -> str:
    """One spelling for each host. Whatever URL parsers disagree on is refused."""
    from urllib.parse import urlsplit

    if not isinstance(url, str) or len(url) > MAX_URL_LENGTH:
        raise ValueError("not a URL")
    url = url.strip()
    has_scheme = re.match(r"[A-Za-z][A-Za-z0-9+.-]*:(?!\d+([/?#]|$))", url)
    parts = urlsplit(url if has_scheme or url.startswith("/") else f"//{url}")
    if re.search(r"[\x00-\x1f]", url) or re.search(r"[\\\s]", parts.netloc):
        raise ValueError(url)
    host = parts.hostname or ""
    # As in `view-source:http://host` and `user:password@host`.
    hides_a_host = parts.scheme in _WEB_SCHEMES or (has_scheme and re.search("://.|@", parts.path))
    if "%" in host or (not host and hides_a_host):
        raise ValueError(url)
    return normal_host(host)


def normal_host(host: str) -> str:
    if not host.isascii():
        host = host.encode("idna").decode()
    host = host.lower().rstrip(".")
    if ":" in host or re.fullmatch(r"\d+|0x[0-9a-f]*", host.rpartition(".")[2]):
        from ipaddress import ip_address

        # Raises for 2130706433 and 0x7f.1, which resolvers read as addresses.
        address = ip_address(host)
        return str(getattr(address, "ipv4_mapped", None) or address)
    return host
