"""Finds the paths, hosts and values in a call's arguments, for the conditions to read."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from gatelist.policy.shape import scalar_text

MAX_DEPTH = 32
MAX_VALUES = 100_000
MAX_PATHS = 2_000
MAX_PATH_LENGTH = 4_096
MAX_URL_LENGTH = 65_536

Arguments = Mapping[str, Any]

_PATH_NAMES = frozenset(
    ("path", "paths", "file", "files", "filename", "directory", "source", "destination")
)
_PATH_ENDINGS = ("_path", "Path", "_paths", "Paths")
_FOLDER_NAMES = frozenset(("path", "directory", "cwd", "dir", "root", "workdir"))
_URL_NAMES = frozenset(("url", "urls", "uri", "uris"))
_URL_ENDINGS = ("_url", "Url", "URL", "_urls", "Urls", "_uri", "Uri")
_WEB_SCHEMES = ("http", "https", "ws", "wss", "ftp")


class Unreadable(ValueError):
    """An argument that a condition cannot read. The call is denied if a rule needs it."""


class TooLarge(ValueError):
    """Arguments past a limit. The call is denied, since not all of it could be judged."""


def path_arguments(arguments: Arguments, *, strict: bool = True) -> list[str]:
    """Each path, at any depth. Unless `strict`, what cannot be read is skipped."""
    paths: list[str] = []
    for name, value in _named_values(arguments):
        is_path = name in _PATH_NAMES or name.endswith(_PATH_ENDINGS)
        if isinstance(value, str):
            is_file_url = value[:5].lower() == "file:" and (is_path or _is_url_name(name))
            if is_file_url:
                paths.append(_path_of_file_url(value))
            # A server may not know URLs, and `file:x#/../.env` is a relative path too.
            if is_path and not (is_file_url and value[5:8] == "///" and ".." not in value):
                paths.append(value)
        elif is_path and strict and not _holds_a_path(value):
            raise Unreadable(f"the argument '{name}' is not a path or a list of paths")
    if len(paths) > MAX_PATHS:
        raise TooLarge(f"a call has at most {MAX_PATHS} paths")
    return paths


def hosts(arguments: Arguments, *, strict: bool = True) -> list[str]:
    """The host of each argument that is named as a URL, or that is a web address."""
    found: dict[str, None] = {}
    for name, value in _named_values(arguments):
        if _is_url_name(name) or (
            isinstance(value, str) and re.fullmatch(r"(?i)https?://\S+", value)
        ):
            try:
                found[_host(name, value)] = None
            except ValueError as error:
                if strict:
                    raise Unreadable(f"the argument '{name}' is not a plain URL") from error
    return [host for host in found if host]


def folder_arguments(arguments: Arguments) -> list[str]:
    """What a server may take the call's other paths to start at, such as `repo_path`."""
    return [
        value
        for name, value in arguments.items()
        if isinstance(value, str)
        and len(value) <= MAX_PATH_LENGTH
        and (name in _FOLDER_NAMES or str(name).endswith(_PATH_ENDINGS))
    ]


def argument_text(arguments: Arguments, name: str) -> str | None:
    """The argument at a dotted name, as text. None if the call has no such argument."""
    values = list(_values_at(arguments, name))
    if not values:
        return None
    if len(values) > 1 or not isinstance(values[0], str | int | float):
        raise Unreadable(f"the argument '{name}' is not one piece of text, number or flag")
    return scalar_text(values[0])


def _values_at(value: object, name: str) -> Iterator[object]:
    """More than one where a key has a dot in it: `{"a.b": 1, "a": {"b": 2}}`."""
    if not isinstance(value, Mapping):
        yield None
        return
    if name in value:
        yield value[name]
    for dot in re.finditer(r"\.", name):
        if name[: dot.start()] in value:
            yield from _values_at(value[name[: dot.start()]], name[dot.end() :])


def _named_values(arguments: Arguments) -> Iterator[tuple[str, object]]:
    """Every value but the lists themselves, under the name of the nearest key."""
    pending = [(str(name), value, 1) for name, value in arguments.items()]
    for name, value, depth in pending:
        if isinstance(value, str):
            yield name, value
            continue
        if depth > MAX_DEPTH:
            raise TooLarge(f"arguments nest at most {MAX_DEPTH} deep")
        if isinstance(value, list | tuple):
            pending += [(name, entry, depth + 1) for entry in value[: MAX_VALUES + 1]]
        else:
            yield name, value
            if isinstance(value, Mapping):
                pending += [(str(key), entry, depth + 1) for key, entry in value.items()]
        if len(pending) > MAX_VALUES:
            raise TooLarge(f"arguments hold at most {MAX_VALUES} values")


def _holds_a_path(value: object) -> bool:
    """As in `files: [{path, content}]`."""
    return isinstance(value, Mapping) and any(
        name in _PATH_NAMES or str(name).endswith(_PATH_ENDINGS) for name in value
    )


def _is_url_name(name: str) -> bool:
    return name in _URL_NAMES or name.endswith(_URL_ENDINGS)


def _path_of_file_url(url: str) -> str:
    from urllib.parse import unquote, urlsplit

    if len(url) > 3 * MAX_PATH_LENGTH:
        raise TooLarge(f"a path has at most {MAX_PATH_LENGTH} characters")
    return unquote(urlsplit(url).path)


def _host(name: str, url: object) -> str:
    """One spelling for each host. Whatever URL parsers disagree on is refused."""
    from urllib.parse import urlsplit

    if not isinstance(url, str) or len(url) > MAX_URL_LENGTH:
        raise ValueError(name)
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
