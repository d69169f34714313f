"""An MCP server's definition."""

import os
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from gatelist.policy.errors import ConfigError

DEFAULT_START_TIMEOUT = 20.0
DEFAULT_CALL_TIMEOUT = 300.0
# Always set in a server's definition, as it is for a hook.
PROJECT_VARIABLE = "GATELIST_PROJECT_DIR"

_VARIABLE = r"\$\{([^}]*)\}"


class ServerSpec(NamedTuple):
    """As written, so with its `${VAR}` references; `expand` gives the one to start."""

    name: str
    transport: Literal["stdio", "http", "sse"]
    command: str
    args: tuple[str, ...]
    env: Mapping[str, str]
    cwd: str
    url: str
    headers: Mapping[str, str]
    oauth: Mapping[str, Any] | None
    start_timeout: float
    call_timeout: float
    root: str
    source: str
    protocol: str = "auto"
    roots: bool = True

    @classmethod
    def from_entry(
        cls, name: str, entry: Mapping[str, Any], root: str, source: str
    ) -> "ServerSpec":
        """Build from an entry that the schema has checked."""
        remote: Literal["http", "sse"] = "sse" if entry.get("type") == "sse" else "http"
        return cls(
            name=name,
            transport="stdio" if "command" in entry else remote,
            command=entry.get("command", ""),
            args=tuple(entry.get("args", ())),
            env=entry.get("env", {}),
            cwd=entry.get("cwd", "."),
            url=entry.get("url", ""),
            headers=entry.get("headers", {}),
            oauth=entry.get("oauth"),
            start_timeout=entry.get("start_timeout", DEFAULT_START_TIMEOUT),
            call_timeout=entry.get("call_timeout", DEFAULT_CALL_TIMEOUT),
            root=root,
            source=source,
            protocol=entry.get("protocol", "auto"),
            roots=entry.get("roots", True),
        )

    def same_as(self, other: "ServerSpec") -> bool:
        """Whether both define one server, wherever in the file they stand."""
        return self._replace(source="") == other._replace(source="")

    def usable(self, capabilities: dict[str, Any]) -> dict[str, Any]:
        """Those of a client's capabilities that this server may use."""
        if self.roots:
            return capabilities
        return {name: value for name, value in capabilities.items() if name != "roots"}

    def expand(self, environ: Mapping[str, str]) -> "ServerSpec":
        """Fill in variables and anchor paths at the project root. The result may hold secrets."""

        def variable(match: re.Match[str]) -> str:
            name, has_default, default = match[1].partition(":-")
            if name == PROJECT_VARIABLE:
                return self.root
            if has_default:
                return environ.get(name) or default
            if name not in environ:
                message = f"server '{self.name}' needs the variable {name}, which is not set."
                raise ConfigError(message, self.source)
            return environ[name]

        def fill(text: Any) -> Any:
            return re.sub(_VARIABLE, variable, text) if isinstance(text, str) else text

        def anchored(path: str) -> str:
            return os.path.normpath(os.path.join(self.root, os.path.expanduser(path)))

        command = fill(self.command)
        return self._replace(
            command=anchored(command) if "/" in command else command,
            args=tuple(map(fill, self.args)),
            env={name: fill(value) for name, value in self.env.items()},
            cwd=anchored(fill(self.cwd)),
            url=fill(self.url),
            headers={name: fill(value) for name, value in self.headers.items()},
            oauth=self.oauth and {name: fill(value) for name, value in self.oauth.items()},
        )


def is_switched_on(entry: Mapping[str, Any]) -> bool:
    return bool(entry.get("enabled", True)) and not entry.get("disabled", False)
