"""Run the console and the chat WebSocket, on this machine only.

The address that it prints holds the token. GATELIST_WEB_TOKEN sets the token; otherwise each run
has a new one.
"""

import argparse
import errno
import os
import secrets
import socket
from urllib.parse import quote

from gatelist.policy.errors import GatelistError

HOST = "127.0.0.1"
DEFAULT_PORT = 8765

_SHUTDOWN_GRACE = 2
# Far above the limit on a frame: only one that has been read can be answered with an error.
_MAX_READ_BYTES = 128 * 2**20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=_port,
        default=DEFAULT_PORT,
        metavar="N",
        help=f"the port; 0 takes any free one (default: {DEFAULT_PORT})",
    )


def run(args: argparse.Namespace) -> int:
    import uvicorn

    from gatelist.web.app import create_app

    # Taken out of the environment, so that no agent's shell or hook inherits it.
    token = os.environ.pop("GATELIST_WEB_TOKEN", "") or secrets.token_urlsafe(32)
    config = uvicorn.Config(
        create_app(args.config, token),
        # At a lower level uvicorn logs each address, token and all.
        log_level="warning",
        ws="websockets-sansio",
        ws_max_size=_MAX_READ_BYTES,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_GRACE,
    )
    with _listen(args.port) as listener:
        port = listener.getsockname()[1]
        print(f"Console: http://{HOST}:{port}/?token={quote(token, safe='')}", flush=True)
        uvicorn.Server(config).run([listener])
    return 0


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise GatelistError(f"Port {port} is in use. Choose another with --port N.") from None
    # Connections inherit this. Without it each small frame waits for the last one's receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"'{text}' is not a port from 0 to 65535")
    return int(text)
