"""How a connection's messages reach a server."""

from typing import Protocol

from gatelist.mcp.wire import RequestId


class Receiver(Protocol):
    """What a transport tells its connection."""

    def received(self, data: bytes, related: RequestId | None = None) -> None:
        """One message. `related` is the request on whose stream it came, where that is known."""

    def oversize(self, ends: bytes) -> None:
        """The first and last bytes of a message that was past the size limit."""

    def turned_away(self, id: RequestId) -> None:
        """The server did not act on this request. `lost` follows."""

    def lost(self, reason: str, last_words: str = "") -> None:
        """The server is gone. `reason` completes the sentence "server 'x' ..."."""


class Transport(Protocol):
    """Used once: a restart makes a new one."""

    @property
    def backlog(self) -> int:
        """The bytes sent that the server has not yet taken."""

    async def open(self, receiver: Receiver) -> None:
        """Raises GatelistError if the server cannot be reached."""

    def send(self, data: bytes) -> None:
        """Never blocks and never raises."""

    def pause(self) -> None:
        """Take no more from the server until `resume`."""

    def resume(self) -> None: ...

    async def close(self) -> None:
        """Safe at any stage, after a failed `open` too."""
