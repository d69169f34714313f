"""web_fetch."""

import asyncio
from typing import TYPE_CHECKING

from gatelist.tools.native.cuts import before_cut
from gatelist.tools.native.definitions import ToolError
from gatelist.tools.native.workspace import Workspace

if TYPE_CHECKING:
    import httpx2

# Other encodings, and stacked ones, can turn a few bytes into more than memory holds.
_ENCODINGS = ("", "identity", "gzip")
_HEADERS = {"User-Agent": "gatelist", "Accept-Encoding": "gzip"}


async def web_fetch(workspace: Workspace, url: str) -> str:
    import httpx2

    limits = workspace.limits
    try:
        async with httpx2.AsyncClient(headers=_HEADERS, timeout=None) as client:
            for hop in range(limits.redirects + 1):
                if not url.lower().startswith(("http://", "https://")):
                    raise ToolError(f"Only http and https addresses can be fetched, not {url}")
                if hop:
                    # Outside the time limit, since a person may be asked.
                    await workspace.check_redirect(url)
                async with asyncio.timeout(limits.seconds), client.stream("GET", url) as response:
                    if response.next_request is None:
                        return await _text(response, limits.output)
                    url = str(response.next_request.url)
    except TimeoutError as error:
        raise ToolError(f"{url} took more than {limits.seconds:g} seconds.") from error
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise ToolError(f"{url} cannot be fetched: {error or type(error).__name__}") from error
    raise ToolError(f"There were more than {limits.redirects} redirects.")


async def _text(response: "httpx2.Response", limit: int) -> str:
    encoding = response.headers.get("Content-Encoding", "").lower()
    if encoding not in _ENCODINGS:
        raise ToolError(f"The answer has an encoding that was not asked for: {encoding}.")
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            break
    text = body[:limit].decode(response.encoding or "utf-8", errors="replace")
    if "\0" in text:
        text = f"[This is not text: {response.headers.get('Content-Type', 'its type is unknown')}.]"
    elif len(body) > limit:
        text = f"{before_cut(text)}\n[Cut at {limit} bytes.]"
    if not response.is_success:
        raise ToolError(f"HTTP {response.status_code} {response.reason_phrase}\n{text}".rstrip())
    return text
