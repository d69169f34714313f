"""A request that is turned away before the gateway sees it."""

from gatelist.mcp import wire
from gatelist.mcp.wire import RpcError

HEADER_MISMATCH = -32020


class HttpRefusal(RpcError):
    def __init__(self, status: int, message: str, code: int = wire.INVALID_REQUEST) -> None:
        super().__init__(message, code)
        self.status = status
