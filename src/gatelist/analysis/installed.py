"""The items that are known to exist, found without starting a server."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gatelist.analysis.proof.examples import ExampleItem
from gatelist.analysis.proof.widenings import Installed
from gatelist.catalog import alias_table
from gatelist.catalog.pins import read_lock
from gatelist.catalog.requests import says_read_only
from gatelist.config.own_files import state_dir
from gatelist.policy.errors import GatelistError
from gatelist.policy.lists import DEFAULT_TOOLS
from gatelist.project import Project

_SECTIONS: tuple[alias_table.Section, ...] = ("tools", "prompts")


def installed(projects: Sequence[Project], roots: Sequence[str]) -> Installed:
    """`roots` are the working folders, whose gateways may have saved what their servers offer."""
    items = {f"tools:{name}": ExampleItem(f"tools:{name}") for name in DEFAULT_TOOLS}
    servers = dict.fromkeys(name for project in projects for name in project.server_names)
    for item in _offered(projects, roots):
        if item.key.startswith("mcp:") and item.key[len("mcp:") :].partition("/")[0] in servers:
            items.setdefault(item.key, item)
    keys = [skill.key for project in projects for skill in project.skills]
    keys += [f"agents:{agent}" for agent in projects[0].agent_ids]
    items.update((key, ExampleItem(key)) for key in keys)
    return Installed(list(items.values()), list(servers))


def _offered(projects: Sequence[Project], roots: Sequence[str]) -> Iterator[ExampleItem]:
    # A damaged table costs only a better example, and the answer does not depend on it.
    for root in roots:
        with suppress(GatelistError, OSError):
            for section in _SECTIONS:
                saved = alias_table.entries(state_dir(Path(root)), section)
                yield from (ExampleItem(entry.key, entry.read_only) for _, entry in saved)
    for project in projects:
        with suppress(GatelistError, OSError):
            for pinned in read_lock(project.lock_file).values():
                yield from (ExampleItem(key, says_read_only(each)) for key, each in pinned.items())
