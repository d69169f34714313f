"""Starts servers for a report, and shows on a terminal how far they are."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from gatelist.cli.terminal.output import console
from gatelist.config.servers import ServerSpec
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import Server, State
from gatelist.project import Project


@asynccontextmanager
async def started(project: Project, specs: Sequence[ServerSpec]) -> AsyncIterator[Pool]:
    """A pool whose servers each run or have failed."""
    screen = console(stderr=True)
    progress = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
    )
    rows = {spec.name: progress.add_task(f"{spec.name}: starting", total=1) for spec in specs}

    def show(server: Server) -> None:
        done = server.state is not State.STARTING
        progress.update(
            rows[server.name], description=f"{server.name}: {server.state}", completed=done
        )

    async with Pool(specs, project.state_dir, show) as pool:
        with progress:
            await pool.settled()
        yield pool
