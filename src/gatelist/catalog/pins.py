"""gatelist.lock: the definitions that a person has looked at. Any other is held back."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from gatelist.config.documents import require_ordinary
from gatelist.config.servers import ServerSpec
from gatelist.policy.errors import ConfigError
from gatelist.policy.keys import instructions_key, mcp_tool_key, prompt_key
from gatelist.project import Project
from gatelist.saving import save

if TYPE_CHECKING:
    from gatelist.mcp.catalog import Catalog

VERSION = 1

# A server's definitions by key.
Definitions = Mapping[str, Any]


class PinChange(NamedTuple):
    """How an item differs from its pin. None stands for no definition."""

    key: str
    old: Any
    new: Any

    @property
    def kind(self) -> Literal["new", "changed", "removed"]:
        return "new" if self.old is None else "removed" if self.new is None else "changed"

    def diff(self) -> str:
        from difflib import unified_diff

        old, new = _lines(self.old), _lines(self.new)
        return "\n".join(unified_diff(old, new, "pinned", "offered", lineterm=""))


def definitions(server: str, catalog: "Catalog") -> dict[str, Any]:
    """All that a server puts in a model's context unasked."""
    found: dict[str, Any] = {
        mcp_tool_key(server, tool["name"]): pinned_form(tool) for tool in catalog.tools
    }
    found.update((prompt_key(server, prompt["name"]), prompt) for prompt in catalog.prompts)
    if catalog.instructions:
        found[instructions_key(server)] = catalog.instructions
    return found


def pinned_form(tool: Mapping[str, Any]) -> dict[str, Any]:
    # `execution` comes and goes with the protocol revision, and is never passed on.
    return {name: value for name, value in tool.items() if name != "execution"}


def changes(pinned: Definitions, offered: Definitions) -> Iterator[PinChange]:
    for key in {**offered, **pinned}:
        if pinned.get(key) != offered.get(key):
            yield PinChange(key, pinned.get(key), offered.get(key))


def pin_name(project: Project, agent: str, spec: ServerSpec) -> str:
    """A server's name in the lock file. Agents' private servers may share a name of their own."""
    shared = project.servers.get(spec.name)
    return spec.name if shared and shared.same_as(spec) else f"{agent}/{spec.name}"


def read_lock(path: Path) -> dict[str, Definitions]:
    """The pins of each pinned server. With no file there are none."""
    require_ordinary(path, path.name)
    try:
        lock = json.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError) as error:
        raise _damaged(path, getattr(error, "lineno", 1)) from error
    version = lock.get("version") if isinstance(lock, dict) else None
    if isinstance(version, int) and version > VERSION:
        message = f"version {version} is from a newer gatelist. Upgrade this one."
        raise ConfigError(message, f"{path.name}:1")
    servers = lock.get("servers") if version == VERSION else None
    if not isinstance(servers, dict) or not all(isinstance(s, dict) for s in servers.values()):
        raise _damaged(path, 1)
    return servers


def write_lock(path: Path, servers: Mapping[str, Definitions]) -> None:
    save(path, _dump({"version": VERSION, "servers": servers}).encode() + b"\n")


def _damaged(path: Path, line: int) -> ConfigError:
    message = "this is not a lock file. Restore it, or delete it and run 'gatelist pin'."
    return ConfigError(message, f"{path.name}:{line}")


def _dump(value: object) -> str:
    # Escaped to ASCII, so that invisible characters show in a review.
    return json.dumps(value, indent=2, sort_keys=True)


def _lines(definition: object) -> list[str]:
    return [] if definition is None else _dump(definition).replace("\\n", "\\n\n").splitlines()
