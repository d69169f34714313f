"""A request that is turned away before the gateway sees it."""

from gatelist.inventory.mcp import wire
from gatelist.inventory.mcp.wire import RpcError

HEADER_MISMATCH = -32020


class Refusal(RpcError):
    def __init__(
        self, status: int, message: str, code: int = wire.INVALID_REQUEST, data: object = None
    ) -> None:
        super().__init__(message, code, data)
        self.status = status
