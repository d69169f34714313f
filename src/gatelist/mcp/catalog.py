"""What a server offers, read to the last page."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gatelist.mcp import wire
from gatelist.mcp.connection import Connection
from gatelist.mcp.wire import Json, ServerError
from gatelist.policy.keys import is_mcp_tool_name

MAX_PAGES = 10_000
MAX_ITEMS = 100_000


class Listing(NamedTuple):
    """One of the protocol's lists."""

    field: str  # of a Catalog
    method: str
    member: str  # of the result
    identity: str  # the member that names an item
    capability: str


LISTINGS = (
    Listing("tools", "tools/list", "tools", "name", "tools"),
    Listing("prompts", "prompts/list", "prompts", "name", "prompts"),
    Listing("resources", "resources/list", "resources", "uri", "resources"),
    Listing(
        "templates", "resources/templates/list", "resourceTemplates", "uriTemplate", "resources"
    ),
    Listing("skills", "skills/list", "skills", "uri", "resources"),
)


class Catalog(NamedTuple):
    """Definitions as the server sent them. Each has a name or a URI, unique in its list."""

    tools: Sequence[Json] = ()
    prompts: Sequence[Json] = ()
    resources: Sequence[Json] = ()
    templates: Sequence[Json] = ()
    skills: Sequence[Json] = ()
    instructions: str = ""
    warnings: Sequence[str] = ()
    # The lists that an error or a silence cut short, and that are worth asking for again.
    unfinished: frozenset[Listing] = frozenset()


def is_repeatable(catalog: Catalog, method: str, params: Json) -> bool:
    """Whether running this request twice does no harm. For a tool, its own hints must say so."""
    if method != "tools/call":
        return method != "subscriptions/listen"  # its owner opens that anew
    tool = next((each for each in catalog.tools if each["name"] == params.get("name")), None)
    hints = wire.object_at(tool, "annotations")
    return hints.get("readOnlyHint") is True or hints.get("idempotentHint") is True


def offered_listings(capabilities: Json) -> list[Listing]:
    """Tools are always asked for, as small servers often forget to declare them."""
    has_skills = wire.SKILLS_EXTENSION in wire.object_at(capabilities, "extensions")
    return [
        listing
        for listing in LISTINGS
        if listing.field == "tools"
        or (has_skills if listing.field == "skills" else listing.capability in capabilities)
    ]


async def read_catalog(
    connection: Connection, listings: Iterable[Listing], known: Catalog, patience: float
) -> Catalog:
    """`known`, with these lists read anew. A list that the server refuses to give is empty.

    Every list but the tools is cut off after `patience` seconds, so that it cannot cost the tools.
    """
    warnings, unfinished = list(known.warnings), set(known.unfinished)

    async def read(listing: Listing) -> tuple[str, list[Json]]:
        prefix = f"server '{connection.name}', {listing.method}: "
        items: dict[str, Json] = {}
        faults: list[str] = []
        unfinished.discard(listing)
        try:
            async with asyncio.timeout(None if listing.field == "tools" else patience):
                await _read_pages(connection, listing, items, faults)
        except TimeoutError:
            faults.append(f"the list is cut off after {patience:g} s.")
            unfinished.add(listing)
        except ServerError as error:
            if error.code != wire.METHOD_NOT_FOUND:
                faults.append(str(error))
                unfinished.add(listing)
        warnings[:] = [warning for warning in warnings if not warning.startswith(prefix)]
        warnings.extend(prefix + fault for fault in dict.fromkeys(faults))
        return listing.field, list(items.values())

    lists = dict(await asyncio.gather(*map(read, listings)))
    if connection.fault:
        raise ServerError(connection.fault)
    report = {"warnings": sorted(warnings), "unfinished": frozenset(unfinished)}
    return Catalog(**{**known._asdict(), **lists, **report})


async def _read_pages(
    connection: Connection, listing: Listing, items: dict[str, Json], faults: list[str]
) -> None:
    cursors: set[str] = set()
    params: Json = {}
    while True:
        page = await connection.request(listing.method, params)
        faults.extend(_collect(page.get(listing.member), listing, items))
        cursor = page.get("nextCursor")
        if not isinstance(cursor, str) or not (cursor or page.get(listing.member)):
            break
        if cursor in cursors:
            if cursor:  # some servers end their lists with an empty cursor
                faults.append("a cursor repeats, so the list ends there.")
            break
        if len(cursors) >= MAX_PAGES or len(items) >= MAX_ITEMS:
            faults.append(f"the list is cut off at {MAX_PAGES} pages or {MAX_ITEMS} items.")
            break
        cursors.add(cursor)
        params = {"cursor": cursor}


def _collect(entries: object, listing: Listing, items: dict[str, Json]) -> list[str]:
    if not isinstance(entries, list):
        return [f"the answer has no list '{listing.member}'."]
    faults = []
    for entry in entries:
        name = entry.get(listing.identity) if isinstance(entry, dict) else None
        if not (isinstance(name, str) and name):
            faults.append(f"an entry with no {listing.identity} is left out.")
        elif listing.field == "tools" and not is_mcp_tool_name(name):
            faults.append(f"{name!r} is left out, as its key would name a prompt or a resource.")
        elif wire.is_too_deep(entry, wire.encode(entry)):
            faults.append(f"{name!r} is left out, as it nests deeper than {wire.MAX_NESTING}.")
        else:
            items.setdefault(name, entry)
    return faults
