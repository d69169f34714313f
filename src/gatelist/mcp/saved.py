"""What a lazy server offered when it last ran, so that it can be listed without being started."""

import logging
from hashlib import sha256
from pathlib import Path

from gatelist.config.servers import ServerSpec
from gatelist.mcp import wire
from gatelist.mcp.catalog import LISTINGS, Catalog
from gatelist.mcp.handshake import Greeting
from gatelist.saving import save

VERSION = 1

log = logging.getLogger("gatelist.servers")


class SavedCatalog:
    """It belongs to one definition of the server. With any other, the server starts once more."""

    def __init__(self, spec: ServerSpec, state_dir: Path) -> None:
        self._name = spec.name
        identity = repr(spec._replace(source="", owner=None, start_timeout=0, call_timeout=0))
        digest = sha256(identity.encode(errors="replace")).hexdigest()[:32]
        self._file = state_dir / "catalogs" / f"{digest}.json"

    def read(self) -> tuple[Greeting, Catalog] | None:
        """None if there is none that this version can read. Starting the server makes one."""
        try:
            record = wire.decode(self._file.read_bytes())
            greeting = Greeting(**record["greeting"])
            lists = {listing.field: list(record[listing.field]) for listing in LISTINGS}
            named = all(
                isinstance(item[listing.identity], str)
                for listing in LISTINGS
                for item in lists[listing.field]
            )
            if record["version"] == VERSION and named:
                return greeting, Catalog(**lists, instructions=greeting.instructions)  # type: ignore[arg-type]
        except (OSError, LookupError, TypeError, *wire.UNREADABLE):
            pass
        return None

    def write(self, greeting: Greeting, catalog: Catalog) -> None:
        if any(listing.field == "tools" for listing in catalog.unfinished):
            return  # with no tools to call, nothing would ever start it again
        lists = {listing.field: getattr(catalog, listing.field) for listing in LISTINGS}
        record = {"version": VERSION, "greeting": greeting._asdict(), **lists}
        try:
            for folder in (self._file.parent.parent, self._file.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            save(self._file, wire.encode(record), 0o600)
        except OSError as error:
            log.warning("The catalog of server '%s' cannot be saved: %s", self._name, error)
