"""The macOS back end: Anthropic's sandbox runtime, which drives Seatbelt. It also runs on Linux."""

import json
import os
import shlex
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence

from gatelist.policy.patterns import is_literal
from gatelist.sandbox.environment import proxy_variables
from gatelist.sandbox.kit import Kit
from gatelist.sandbox.layout import Access, Layout, SandboxError, ancestors
from gatelist.sandbox.programs import trusted_program
from gatelist.sandbox.proxy import Proxy
from gatelist.sandbox.stand_ins import StandIns

_NOT_INSTALLED = "srt is not installed. Run: npm install -g @anthropic-ai/sandbox-runtime"
# srt sets these for its own proxy, whose port is known only inside.
_KEPT_FROM_SRT = ("no_proxy", "NO_PROXY", "NODE_USE_ENV_PROXY")


class Srt:
    name = "srt"
    is_begun = False

    def __init__(self, writable: Sequence[str]) -> None:
        self._srt = trusted_program("srt", writable)
        # srt runs outside the box, and looks its own helpers up by name.
        helpers = (trusted_program(name, writable) for name in ("node", "rg", "bwrap", "socat"))
        folders = [os.path.dirname(each) for each in helpers if each]
        self._path = os.pathsep.join(dict.fromkeys([*folders, "/usr/bin", "/bin"]))
        self._refused: list[str] = []
        self._stand_ins = StandIns("", "")

    def missing(self, private: str) -> str | None:
        if not self._srt:
            return _NOT_INSTALLED
        if sys.platform == "darwin":
            probe = ["/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true"]
            if b"not permitted" in subprocess.run(probe, capture_output=True, env={}).stderr:
                return "Seatbelt cannot start inside another sandbox. Switch that one off."
        return None

    def gaps(self, layout: Layout) -> Iterator[str]:
        yield (
            "With srt, the network is reached only through $HTTPS_PROXY, even with no "
            "sandbox.hosts."
        )
        yield (
            "With srt, a background job loses the network when its call ends, and a later call "
            "cannot stop it."
        )
        yield "With srt, a command that a signal ends may be reported with another status."
        yield "With srt, a protected link can be replaced."
        if sys.platform == "darwin":
            yield (
                "On macOS, this machine's loopback servers are in reach whatever sandbox.hosts "
                "says."
            )
        elif layout.sockets:
            yield "On Linux, srt cannot open a shared socket."

    def can_share_terminal(self) -> bool:
        return True

    def build(self, layout: Layout, kit: Kit, conversation: str, *, keeps_jobs: bool) -> None:
        if missing := self.missing(layout.private):
            raise SandboxError(missing)
        self.is_begun = True
        self._layout, self._kit = layout, kit
        self._stand_ins = StandIns(layout.git_folder, layout.git_top)
        self._stand_ins.hold(layout.stand_ins)
        self._port = Proxy(layout.hosts, self._refused.append).start(socket.socket())
        if kit.git:
            kit.add_git(kit.folder, kit.git)
        with open(kit.path("srt.json"), "w", encoding="utf-8") as file:
            json.dump(self._settings(), file)

    def _settings(self) -> dict[str, object]:
        layout = self._layout

        def having(*accesses: Access) -> list[str]:
            return [path for path, region in layout.regions.items() if region.access in accesses]

        hidden, writable = having(Access.NONE, Access.SCRATCH), having(Access.WRITE)
        shown = [p for p in having(Access.READ, Access.WRITE) if {*ancestors(p)} & {*hidden}]
        # In srt a denial of writing beats every opening beneath it.
        holders = {each for path in writable for each in ancestors(path)}
        closed = [
            each
            for path in having(Access.READ, Access.NONE)
            if {*ancestors(path)} & {*writable}
            for each in _around(path, holders, writable)
        ]
        # Its own helpers run inside.
        package = os.path.dirname(os.path.dirname(os.path.realpath(self._srt or "")))
        lists = {
            "denyRead": hidden,
            "allowRead": [*shown, self._kit.folder, package],
            "allowWrite": [*writable, self._kit.path("requests")],
            "denyWrite": closed,
        }
        network = {"allowedDomains": [], "deniedDomains": [], "httpProxyPort": self._port}
        return {
            "filesystem": {
                **{key: list(map(_as_literal, paths)) for key, paths in lists.items()},
                "allowGitConfig": True,  # Ours are closed above.
            },
            "network": {**network, "allowLocalBinding": True, "allowUnixSockets": layout.sockets},
            "allowPty": True,
        }

    def enter(
        self, argv: Sequence[str], variables: Mapping[str, str], cwd: str, *, on_terminal: bool
    ) -> tuple[Sequence[str], Mapping[str, str]]:
        """The command's variables are set only inside, so that none can steer srt itself."""
        assert self._srt is not None
        proxy = proxy_variables(self._port, self._layout.hosts)
        own = {name: value for name, value in variables.items() if name not in proxy}
        own |= {name: proxy[name] for name in _KEPT_FROM_SRT}
        own["TMPDIR"] = self._layout.temp
        own["PATH"] = f"{self._kit.folder}{os.pathsep}{own.get('PATH', os.defpath)}"
        kept = [f'{name}="$HTTP_PROXY"' for name in proxy if name not in _KEPT_FROM_SRT]
        words = shlex.join([*(f"{name}={value}" for name, value in own.items()), *argv])
        with open(self._kit.path("start"), "wb") as start:
            start.write(
                os.fsencode(f"cd {shlex.quote(cwd)} && exec env -i {' '.join(kept)} {words}\n")
            )
        # srt leaves stand-ins of its own in the folder where it starts.
        os.chdir(self._kit.folder)
        command = [
            self._srt,
            "--settings",
            self._kit.path("srt.json"),
            "-c",
            f". {shlex.quote(start.name)}",
        ]
        return command, {"PATH": self._path, "HOME": os.path.expanduser("~")}

    def end(self) -> list[str]:
        self._stand_ins.release()
        return list(dict.fromkeys(self._refused))


def _as_literal(path: str) -> object:
    """srt takes text for a glob. A release that lacks the longer form refuses to start."""
    return path if is_literal(path) else {"path": path, "literal": True}


def _around(path: str, holders: set[str], writable: Sequence[str]) -> Iterator[str]:
    """A closed path, less the writable folders in it."""
    if path not in holders:
        yield path
    elif path not in writable:
        for name in os.listdir(path):
            if (inner := os.path.join(path, name)) not in writable:
                yield from _around(inner, holders, writable)
