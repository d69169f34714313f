"""The box's only way to the network: an HTTP proxy that asks the box about each host.

h11 reads and writes HTTP. A connection carries one request or one tunnel.
"""

import socket
import threading
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass

import h11

from gatelist.policy.arguments import normal_host
from gatelist.policy.confinement import Closure, Sieve, sifted

MAX_CONNECTIONS = 256
_CONNECT_SECONDS = 30
_CHUNK = 1 << 16
_OF_THIS_HOP = (b"host", b"connection", b"proxy-connection", b"proxy-authorization", b"keep-alive")


class _Refused(Exception):
    pass


class Proxy:
    """`inner_socket` makes a socket in the box's own network, where it has one."""

    def __init__(
        self,
        hosts: Sequence[Sieve],
        on_refusal: Callable[[str], None],
        inner_socket: Callable[[int], socket.socket] | None = None,
    ) -> None:
        self._hosts, self._on_refusal, self._inner_socket = hosts, on_refusal, inner_socket
        self._room = threading.Semaphore(MAX_CONNECTIONS)

    def start(self, listener: socket.socket) -> int:
        listener.bind(("127.0.0.1", 0))
        listener.listen(128)
        _in_thread(self._accept, listener)
        return int(listener.getsockname()[1])

    def _accept(self, listener: socket.socket) -> None:
        while self._room.acquire():
            _in_thread(self._serve, listener.accept()[0])

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            try:
                self._relay(client, h11.Connection(h11.SERVER))
            except _Refused as refusal:
                self._on_refusal(str(refusal))
                _answer(client, "403 Closed by gatelist's sandbox", str(refusal))
            except (h11.ProtocolError, ValueError) as error:
                _answer(client, "400 Bad Request", str(error))
            except OSError as error:
                _answer(client, "502 Bad Gateway", str(error))
        self._room.release()

    def _relay(self, client: socket.socket, reader: h11.Connection) -> None:
        if not isinstance(request := _next_event(client, reader), h11.Request):
            return
        tunnels = request.method == b"CONNECT"
        url = urlsplit(f"https://{request.target.decode()}" if tunnels else request.target.decode())
        if not url.hostname or (url.scheme != "http" and not tunnels):
            raise ValueError("a proxy takes an http:// address, or CONNECT")
        host, port = normal_host(url.hostname), url.port or (443 if tunnels else 80)
        if closure := sifted(host, self._hosts):
            raise _Refused(f"The host {host} cannot be reached: {closure}")
        authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        outer = _outer_proxy(url.scheme, host)
        with _connect_to(outer) if outer else self._connect(host, port) as server:
            server.settimeout(None)
            if not tunnels:
                answering = _in_thread(_copy, server, client)
                _forward(client, reader, server, _passed_on(request, url, authority, outer))
            else:
                early = _open_tunnel(server, authority, outer) if outer else b""
                client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n" + early)
                answering = _in_thread(_copy, server, client)
                server.sendall(reader.trailing_data[0])
                _copy(client, server)
            answering.join()

    def _connect(self, host: str, port: int) -> socket.socket:
        """To an address that was checked: the name is looked up only once."""
        failure: Exception = OSError(f"{host} has no address")
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        ways: list[tuple[Callable[[int], socket.socket], int, str]] = []
        for family, _, _, _, (text, *_) in found:
            address = normal_host(str(text))
            if closure := self._closure_of_address(address, host):
                failure = _Refused(
                    f"The host {host} is {address}, which cannot be reached: {closure}"
                )
                continue
            ways.append((socket.socket, family, str(text)))
            if self._inner_socket and ip_address(address).is_loopback:
                ways.insert(0, (self._inner_socket, family, str(text)))
        for make, number, text in ways:
            try:
                return _dial(make(number), (text, port))
            except OSError as error:
                failure = error
        raise failure

    def _closure_of_address(self, address: str, host: str) -> Closure | None:
        """Whoever owns a listed name could point it at this machine, or at one that is denied."""
        parsed = ip_address(address)
        is_near = parsed.is_loopback or parsed.is_link_local or parsed.is_unspecified
        if is_near and not (parsed.is_loopback and f".{host}".endswith(".localhost")):
            return sifted(address, self._hosts)
        named = [Sieve([each for each in s.entries if each[0] != ["*"]]) for s in self._hosts]
        return sifted(address, named)


def _outer_proxy(scheme: str, host: str) -> SplitResult | None:
    """The machine's own proxy, where its variables name one."""
    proxies = getproxies_environment()
    named = proxies.get(scheme) or proxies.get("all")
    if not named or host in ("localhost", "::1") or host.startswith("127.") or proxy_bypass(host):
        return None
    url = urlsplit(named if "://" in named else f"http://{named}")
    if url.scheme != "http":
        raise OSError(f"the machine's proxy speaks {url.scheme}, and the sandbox needs http")
    return url


def _connect_to(proxy: SplitResult) -> socket.socket:
    return socket.create_connection((proxy.hostname, proxy.port or 80), _CONNECT_SECONDS)


def _dial(fresh: socket.socket, address: tuple[str, int]) -> socket.socket:
    try:
        fresh.settimeout(_CONNECT_SECONDS)
        fresh.connect(address)
    except OSError:
        fresh.close()
        raise
    return fresh


def _headers(authority: str, outer: SplitResult | None) -> list[tuple[bytes, bytes]]:
    headers = [(b"Host", authority.encode())]
    if outer and outer.username:
        secret = f"{unquote(outer.username)}:{unquote(outer.password or '')}"
        headers.append((b"Proxy-Authorization", b"Basic " + b64encode(secret.encode())))
    return headers


def _open_tunnel(server: socket.socket, authority: str, outer: SplitResult) -> bytes:
    """Through the machine's proxy. Gives what has already come from the far end."""
    writer = h11.Connection(h11.CLIENT)
    head = h11.Request(method="CONNECT", target=authority, headers=_headers(authority, outer))
    server.sendall(writer.send(head) + writer.send(h11.EndOfMessage()))
    answer = _next_event(server, writer)
    if not isinstance(answer, h11.Response) or answer.status_code // 100 != 2:
        raise OSError(f"the machine's proxy refused {authority}")
    return writer.trailing_data[0]


def _passed_on(
    request: h11.Request, url: SplitResult, authority: str, outer: SplitResult | None
) -> h11.Request:
    authority = authority.removesuffix(":80")
    path = url._replace(scheme="", netloc="").geturl() or "/"
    kept = [each for each in request.headers.raw_items() if each[0].lower() not in _OF_THIS_HOP]
    return h11.Request(
        method=request.method,
        target=f"http://{authority}/{path.removeprefix('/')}" if outer else path,
        headers=[*_headers(authority, outer), *kept, (b"Connection", b"close")],
    )


def _forward(
    client: socket.socket, reader: h11.Connection, server: socket.socket, head: h11.Request
) -> None:
    writer = h11.Connection(h11.CLIENT)
    event: object = head
    while isinstance(event, h11.Request | h11.Data):
        server.sendall(writer.send(event))
        event = _next_event(client, reader)
    server.sendall(writer.send(h11.EndOfMessage()))


def _next_event(peer: socket.socket, reader: h11.Connection) -> object:
    while (event := reader.next_event()) is h11.NEED_DATA:
        reader.receive_data(peer.recv(_CHUNK))
    return event


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(_CHUNK):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _answer(client: socket.socket, status: str, text: str) -> None:
    body = f"gatelist's sandbox: {text}\n".encode(errors="replace")
    head = f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n"
    client.sendall(head.encode() + body)


def _in_thread(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
