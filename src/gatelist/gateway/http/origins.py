"""Keeps web pages out: a browser would lend them its place on the network."""

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from gatelist.gateway.http.refusal import HttpRefusal


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


class Origins:
    """Without tokens, the Host header is what stops a page whose name was rebound to loopback.

    With tokens such a page has none, and a load balancer may put any name there. So then Host
    is checked only if `hosts` are given.
    """

    def __init__(
        self, port: int, origins: Iterable[str], hosts: Iterable[str], *, tokens: bool
    ) -> None:
        own = [f"http://{name}:{port}" for name in ("localhost", "127.0.0.1", "[::1]")]
        self.foreign = [origin.lower().rstrip("/") for origin in origins]
        self._origins = {origin.encode() for origin in (*own, *self.foreign)}
        self._hosts = {_host_name(host) for host in hosts}
        self._any_host = tokens and not self._hosts
        self._last_host = b"localhost"  # Nearly every request repeats it.

    def check(self, origin: bytes | None, host: bytes) -> None:
        if origin is not None and origin.lower() not in self._origins:
            raise HttpRefusal(403, "This Origin is not allowed; see `serve --allow-origin`.")
        if self._any_host or host == self._last_host:
            return
        name = _host_name(host.decode("latin-1"))
        if not name or not (is_loopback(name) or name in self._hosts):
            raise HttpRefusal(403, "This Host is not allowed; see `serve --allow-host`.")
        self._last_host = host


def _host_name(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None
