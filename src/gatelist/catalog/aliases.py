"""The names under which a model sees MCP tools and prompts. An alias is never parsed back."""

import re
from collections import Counter
from collections.abc import Iterable

# Models' APIs take names of 64 characters, and a client puts up to `mcp__gatelist__` before ours.
MAX_NAME_LENGTH = 64
MAX_ALIAS_LENGTH = MAX_NAME_LENGTH - len("mcp__gatelist__")

_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")
_LOOKS_HASHED = re.compile(r"_[0-9a-f]{8}$")


class Aliases:
    """Gives `server__name` where that is safe and unambiguous, and adds a hash where it is not.

    An alias depends on the item and on the names of the configured servers alone. So it is the
    same on every run, whichever servers start and whatever else they offer.

    A `roomy` one leaves no space for a client's prefix, and may start with a digit.
    """

    def __init__(self, servers: Iterable[str], *, roomy: bool = False) -> None:
        self._limit = MAX_NAME_LENGTH if roomy else MAX_ALIAS_LENGTH
        self._prefixes = {server: _UNSAFE.sub("_", server) + "__" for server in servers}
        for server, prefix in self._prefixes.items():
            if not (roomy or prefix[0].isalpha() or prefix[0] == "_"):
                self._prefixes[server] = f"mcp_{prefix}"
        uses = Counter(self._prefixes.values())
        self._mangled = {
            server
            for server, prefix in self._prefixes.items()
            if uses[prefix] > 1 and prefix != f"{server}__"
        }
        # `team__db__x` belongs to the server `team__db`, not to the tool `db__x` of `team`.
        self._rivals = {
            prefix: tuple(other for other in uses if other != prefix and other.startswith(prefix))
            for prefix in uses
        }

    def of(self, server: str, name: str) -> str:
        prefix = self._prefixes[server]
        plain = prefix + name
        if (
            len(plain) <= self._limit
            and server not in self._mangled
            and not plain.startswith(self._rivals[prefix])
            and not _UNSAFE.search(name)
            and not _LOOKS_HASHED.search(plain)
        ):
            return plain
        from hashlib import sha256

        digest = sha256(f"{server}\0{name}".encode()).hexdigest()[:8]
        room = self._limit - len(digest) - 1
        # The tool's own name tells a model more than the server's does.
        short = prefix[:-2][: max(room - len(name) - 2, 12)] + "__" + _UNSAFE.sub("_", name)
        return f"{short[:room]}_{digest}"
