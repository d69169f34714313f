"""The last good policy and its running servers, and what is worked out from them."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, Self, TypeVar

from gatelist.analysis.doctor.installed import defined_servers
from gatelist.analysis.survey import wanted_servers
from gatelist.mcp.pool import Pool
from gatelist.project import Project
from gatelist.reloading import Reloader
from gatelist.web.lines import PolicyLines
from gatelist.web.secrecy import Secrets

# Servers get this long to start before the page is drawn without them.
_PATIENCE = 3.0

T = TypeVar("T")


class Edition:
    """One version of the policy that loaded. Making it blocks."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.defined = defined_servers(project)
        self.secrets = Secrets(self.defined)
        self.lines = PolicyLines(project, self.secrets)
        self.wanted = wanted_servers(project)


class Console:
    """An async context manager. No server is started until a page asks for something."""

    def __init__(self, config: str | os.PathLike[str] | None) -> None:
        self.reloader = Reloader(config)
        self.state_dir = self.reloader.project.state_dir
        self.broken: Exception | None = None
        self._generation = 0
        self._refusals = 0
        self._revised = asyncio.Event()
        self._pool = Pool((), self.state_dir, lambda _: self._outdate(), restart=True)
        self._served: Edition | None = None
        self._patient_until = 0.0
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __aenter__(self) -> Self:
        self._apply(self.reloader.project)
        self._following = asyncio.create_task(self.reloader.follow(self._apply, self._refuse))
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._following.cancel()
        self._edition.cancel()
        await self._pool.close()

    @property
    def revision(self) -> int:
        """Changes whenever a page should ask again."""
        return self._generation + self._refusals

    async def revised(self, since: int) -> None:
        while self.revision == since:
            await self._revised.wait()

    async def edition(self) -> Edition:
        while True:
            latest = self._edition
            edition = await asyncio.shield(latest)
            if latest is self._edition:
                return edition

    async def computed(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(edition, pool, *arguments)`, in a thread, and once until something changes."""
        name = (compute, *arguments)
        async with self._locks[compute]:
            self._serve(await self.edition())
            with suppress(TimeoutError):
                async with asyncio.timeout_at(self._patient_until):
                    await self._pool.settled()
            edition = await self.edition()
            # A change replaces the table, so a result that it overtakes is not kept.
            results = self._results
            if name not in results:
                results[name] = await asyncio.to_thread(compute, edition, self._pool, *arguments)
            result: T = results[name]
            return result

    def _apply(self, project: Project) -> None:
        self.broken = None
        self._edition = asyncio.create_task(self._read(project))
        self._outdate()

    async def _read(self, project: Project) -> Edition:
        edition = await asyncio.to_thread(Edition, project)
        if self._served and asyncio.current_task() is self._edition:
            self._serve(edition)
        return edition

    def _serve(self, edition: Edition) -> None:
        if edition is self._served:
            return
        self._served = edition
        if not all(map(self._pool.find, edition.wanted)):
            self._patient_until = asyncio.get_running_loop().time() + _PATIENCE
        self._pool.run_only(edition.wanted)

    def _refuse(self, error: Exception) -> None:
        self.broken = error
        self._refusals += 1
        self._announce()

    def _outdate(self) -> None:
        self._generation += 1
        self._results = {}
        self._announce()

    def _announce(self) -> None:
        self._revised.set()
        self._revised = asyncio.Event()
