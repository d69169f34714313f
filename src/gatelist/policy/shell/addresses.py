"""The hosts that a command's arguments name."""

import re
from collections.abc import Iterator

from gatelist.policy.arguments import Unreadable, normal_host
from gatelist.policy.shell.command import HOLE

_MAX_AUTHORITY = 2048
# curl takes `http:/host`, but `host:/folder` is how scp names a place.
_SCHEME = r"(?:[\w+.-]++://++|(?i:https?|[st]?ftps?|wss?):/*+)?"


def addresses_in(text: str, *, is_address: bool = False) -> list[str]:
    """The part of each URL that holds its host. With `is_address`, a scheme may be missing."""
    if text.lower().startswith("file:"):
        return []
    if is_address and (found := re.match(rf"{_SCHEME}(\[.*?\]|[^/?#\s]*)", text)):
        return [found[1]]
    if "://" in text:
        return re.findall(r"""(?<=\w)://([^/?#\s"'`<>()|;]++)""", text)
    return re.findall(r"^[\w.-]++@([\w-]++\.[\w.-]++):", text) if "@" in text else []


def remote_host(text: str) -> bool:
    """As scp and rsync tell `host:path` from a file."""
    return ":" in text.partition("/")[0]


def hosts_in(address: str) -> Iterator[str]:
    """Every host that some program may take it for. A computed part stands as a letter."""
    from urllib.parse import unquote

    for piece in unquote(address).split("\\"):
        name = piece.rpartition("@")[2][-_MAX_AUTHORITY:]
        name = name[1:].partition("]")[0] if name.startswith("[") else name.partition(":")[0]
        if not name.strip(HOLE):
            continue
        host = name.rstrip(f"{HOLE},").replace(HOLE, "x")
        try:
            yield normal_host(host)
        except ValueError:
            # Resolvers read 2130706433 and 0x7f.1 as addresses.
            if HOLE not in name and re.fullmatch(r"(?i)[\dxa-f.]+", host):
                raise Unreadable(f"'{host}' in the line is not a plain address") from None
            yield host.lower()
