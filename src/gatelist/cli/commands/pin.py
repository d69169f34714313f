"""Record the servers' tools, prompts and instructions in gatelist.lock.

One that then changes, or is added, is held back from every agent until it is pinned again.
"""

import argparse
import asyncio
from collections.abc import Mapping

from gatelist.catalog import pins
from gatelist.cli.exits import NO, OK
from gatelist.cli.terminal.output import add_json_flag, print_json, printable, warn
from gatelist.config.servers import ServerSpec
from gatelist.gateway.protocol.revisions import EVERY_CAPABILITY
from gatelist.mcp.pool import Pool
from gatelist.mcp.server import State
from gatelist.policy.errors import GatelistError, suggest
from gatelist.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="SERVER_OR_KEY",
        help="pin only these, such as git or mcp:git/git_log (default: every server in use)",
    )
    parser.add_argument(
        "--check", action="store_true", help="show the differences, write nothing, exit 1 if any"
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.load(args.config)
    lock = pins.read_lock(project.lock_file)
    specs = _chosen(_in_use(project), args.names)
    offered, failures = asyncio.run(_read_definitions(project, specs))
    keys = {name for name in args.names if name.startswith("mcp:")}
    changes: dict[str, list[pins.PinChange]] = {}
    for name, definitions in offered.items():
        whole = not keys or name in args.names or specs[name].name in args.names
        found = pins.changes(lock.get(name, {}), definitions)
        changes[name] = [change for change in found if whole or change.key in keys]
    known = {key for server in (*offered.values(), *lock.values()) for key in server}
    for key in () if failures else sorted(keys - known):
        raise GatelistError(f"no server offers '{key}'. {suggest(key, sorted(known))}")
    _report(args, lock, changes, failures)
    if args.check:
        return NO if failures or any(changes.values()) else OK
    if changes:
        pinned = {name: _applied(lock.get(name, {}), found) for name, found in changes.items()}
        pins.write_lock(project.lock_file, lock | pinned)
    return NO if failures else OK


def _in_use(project: Project) -> dict[str, ServerSpec]:
    """By their names in the lock file. A server that no agent can use is not started."""
    if not project.agent_ids:
        return dict(project.servers)
    return {
        pins.pin_name(project, agent, spec): spec
        for agent in project.agent_ids
        for spec in project.usable_servers(project.policy(agent)).values()
    }


def _chosen(specs: dict[str, ServerSpec], names: list[str]) -> dict[str, ServerSpec]:
    wanted = {name[4:].partition("/")[0] if name.startswith("mcp:") else name for name in names}
    known = {*specs, *(spec.name for spec in specs.values())}
    for name in sorted(wanted - known):
        raise GatelistError(f"no agent uses a server '{name}'. {suggest(name, sorted(known))}")
    return {name: spec for name, spec in specs.items() if not wanted or wanted & {name, spec.name}}


async def _read_definitions(
    project: Project, specs: Mapping[str, ServerSpec]
) -> tuple[dict[str, pins.Definitions], dict[str, str]]:
    offered: dict[str, pins.Definitions] = {}
    failures: dict[str, str] = {}
    pool = Pool(specs.values(), project.state_dir)
    pool.declare(EVERY_CAPABILITY)  # some servers offer more tools to a client that can do more
    async with pool:
        await pool.settled()
        for name, spec in specs.items():
            server = pool.find(spec)
            assert server is not None
            await server.current_within(1.0)
            for warning in server.catalog.warnings:
                warn(warning)
            if server.state is not State.RUNNING:
                failures[name] = server.error
            elif any(each.field in ("tools", "prompts") for each in server.catalog.unfinished):
                failures[name] = f"server '{server.name}' did not give its whole lists."
            else:
                offered[name] = pins.definitions(server.name, server.catalog)
    return offered, failures


def _applied(pinned: pins.Definitions, changes: list[pins.PinChange]) -> pins.Definitions:
    merged = {**pinned, **{change.key: change.new for change in changes}}
    return {key: definition for key, definition in merged.items() if definition is not None}


def _report(
    args: argparse.Namespace,
    lock: Mapping[str, pins.Definitions],
    changes: Mapping[str, list[pins.PinChange]],
    failures: Mapping[str, str],
) -> None:
    if args.json:
        rows = [
            {"server": name, "key": change.key, "change": change.kind, "diff": change.diff()}
            for name, found in changes.items()
            for change in found
        ]
        print_json({"changes": rows, "failures": failures})
        return
    verb = "not pinned" if args.check else "pinned"
    for name, found in changes.items():
        if name not in lock:
            print(printable(f"{name}: {len(found)} definitions {verb}"))
            continue
        print(printable(f"{name}: {len(found)} changes {verb}" if found else f"{name}: unchanged"))
        for change in found:
            print(printable(f"\n{change.kind} {change.key}\n{change.diff()}\n"))
    for error in failures.values():
        warn(f"{error} Its pins stay as they were.")
