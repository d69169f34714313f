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
    lazy: bool = False
    env_file: tuple[str, ...] = ()
    sandbox: bool = False
    # With `sandbox`, whose box it runs in: a `project.BoxOwner`.
    owner: Any = None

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
            sandbox=entry.get("sandbox", False),
            lazy=entry.get("lazy", False),
            env_file=tuple(entry.get("env_file", ())),
        )

    def same_as(self, other: "ServerSpec") -> bool:
        """Whether both define one server. One with no owner stands for it in any box."""
        return self._replace(source="", owner=other.owner and self.owner) == other._replace(
            source=""
        )

    def usable(self, capabilities: dict[str, Any]) -> dict[str, Any]:
        """Those of a client's capabilities that this server may use."""
        if self.roots:
            return capabilities
        return {name: value for name, value in capabilities.items() if name != "roots"}

    def env_paths(self) -> list[str]:
        return [self._anchored(path) for path in self.env_file]

    def expand(self, environ: Mapping[str, str]) -> "ServerSpec":
        """Fill in variables and anchor paths at the project root. The result may hold secrets."""
        from_files = self._read_env_files()
        # The hook judges paths from `cwd`, and reads no `env_file`.
        placed = self._filled(environ, ("command", "cwd"))
        known = {**environ, **from_files} if from_files else environ
        spec = placed._filled(known, ("args", "env", "url", "headers", "oauth"))
        return spec._replace(
            command=self._anchored(spec.command) if "/" in spec.command else spec.command,
            cwd=self._anchored(spec.cwd),
            args=tuple(map(_in_home, spec.args)),
            env={**from_files, **{name: _in_home(value) for name, value in spec.env.items()}},
        )

    def _read_env_files(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for written, path in zip(self.env_file, self.env_paths(), strict=True):
            from gatelist.config.dotenv import read_dotenv

            try:
                found |= read_dotenv(path, written)
            except ConfigError as error:
                message = f"server '{self.name}' needs its env_file {written}: {error.message}"
                raise ConfigError(message, self.source) from None
        return found

    def _anchored(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, os.path.expanduser(path)))

    def _filled(self, environ: Mapping[str, str], fields: tuple[str, ...]) -> "ServerSpec":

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

        def fill(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: fill(each) for name, each in value.items()}
            if isinstance(value, tuple):
                return tuple(map(fill, value))
            return re.sub(_VARIABLE, variable, value) if isinstance(value, str) else value

        return self._replace(**{field: fill(getattr(self, field)) for field in fields})


def _in_home(word: str) -> str:
    """`~/x` and `--option=~/x`. No shell stands between us and the server to do it."""
    found = re.match(r"(-[\w-]+=)?~(?=/|$)", word)
    return (found[1] or "") + os.path.expanduser("~") + word[found.end() :] if found else word


def is_switched_on(entry: Mapping[str, Any]) -> bool:
    return bool(entry.get("enabled", True)) and not entry.get("disabled", False)
