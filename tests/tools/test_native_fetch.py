import gzip
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gatelist.guard.native import call_native
from gatelist.tools.native.workspace import ToolLimits
from tests.guards import guard_for

pytestmark = pytest.mark.anyio


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        page, _, target = self.path.partition("?")
        if page == "/stall":
            self.server.done.wait()
            return
        self.send_response({"/to": 302, "/loop": 307, "/gone": 404}.get(page, 200))
        self.send_header("Location", target or "/loop")
        self.send_header("Content-Type", "text/plain; charset=latin-1")
        if page == "/zipped":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        body = "café".encode("latin-1")
        with suppress(OSError):
            self.wfile.write(gzip.compress(body) if page == "/zipped" else body)
            while page == "/endless":
                self.wfile.write(body * 1000)

    def log_message(self, *args):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.seen, server.done = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.done.set()
        server.shutdown()


@pytest.fixture
def fetch(load):
    project = load(
        """
        agents:
          a:
            rules:
              - {pattern: "*", when: {host: localhost}, action: deny, reason: Not by name.}
        """
    )
    guard = guard_for(project, "a", surface="call")
    return lambda url, **limits: call_native(
        guard, "web_fetch", {"url": url}, limits=ToolLimits(**limits)
    )


@pytest.mark.parametrize("page", ["/page", "/to?/page", "/zipped"])
async def test_a_page_comes_back_as_text(fetch, site, page):
    result = await fetch(site.url + page)
    assert (result.text, result.is_error) == ("café", False)


async def test_a_redirect_to_a_denied_host_is_not_followed(fetch, site):
    result = await fetch(f"{site.url}/to?/to?http://LOCALHOST:{site.server_port}/page")
    assert result.is_error
    assert result.decision.denied
    assert "Not by name." in result.text
    assert len(site.seen) == 2


async def test_only_http_addresses_are_fetched(fetch, site, write):
    file = write("a", "local").as_uri()
    assert "Only http and https" in (await fetch(file)).text
    result = await fetch(f"{site.url}/to?{file}")
    assert result.is_error
    assert "Only http and https" in result.text


async def test_a_fetch_is_bounded_in_size_time_and_redirects(fetch, site):
    assert (await fetch(f"{site.url}/endless", output=8)).text == "cafécafé\n[Cut at 8 bytes.]"
    assert "more than 0.2 seconds" in (await fetch(f"{site.url}/stall", seconds=0.2)).text
    assert "more than 3 redirects" in (await fetch(f"{site.url}/loop", redirects=3)).text


async def test_an_error_status_is_an_error(fetch, site):
    result = await fetch(f"{site.url}/gone")
    assert (result.text, result.is_error) == ("HTTP 404 Not Found\ncafé", True)
