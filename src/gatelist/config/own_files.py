"""Where the gate's own files are: its state, and all that no agent may write."""

import os
import re
import shlex
import sys

# hashlib gives this same function, but loads OpenSSL first, which the hook would pay for.
from _blake2 import blake2s
from collections.abc import Iterable, Iterator
from fnmatch import filter as matching
from pathlib import Path

from gatelist.config.binding import outer_files
from gatelist.config.loader import POLICY_FILE, Config
from gatelist.config.locations import anchored
from gatelist.policy.profile import Profile
from gatelist.policy.surroundings import OwnFiles

LOCK_FILE = "gatelist.lock"

# A hook runs in the root, so a folder that it computes is taken to be that.
_ROOT = r"(?:\$\{?(?:PWD|\w+_PROJECT_DIR)\b(?::-[^}]*)?\}?|\$\([^()]*\)(?=\"?/)|`[^`]*`(?=\"?/))"
SCRIPT_ENDINGS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


def _in(folder: str, names: str) -> list[str]:
    return [f"{folder}/{name}" for name in names.split()]


# The files from which a coding agent runs code or takes permissions.
PROJECT_WIRING = (
    *(".mcp.json", "opencode.json", "opencode.jsonc", ".agents/plugins"),
    *_in(".claude", "settings.json settings.local.json agents commands hooks plugins"),
    *_in(".codex", "config.toml *.config.toml hooks.json .env agents hooks plugins rules"),
    *_in(".gemini", "settings.json .env agents commands extensions hooks policies sandbox*"),
    *_in(".opencode", "opencode.json opencode.jsonc tui.json tui.jsonc"),
    *_in(".opencode", "package.json package-lock.json bun.lock .npmrc node_modules"),
    *_in(".opencode", "agent agents command commands mode modes plugin plugins tool tools"),
)
USER_WIRING = (
    *(f"~/{path}" for path in PROJECT_WIRING if "/" in path),
    *("~/.claude.json", "~/.env", "~/.config/opencode"),
    *_in("~/.claude", ".claude.json remote-settings.json session-env shell-snapshots"),
    *_in("~/.codex", "managed_config.toml shell_snapshots"),
    *_in("~/.gemini", "trustedFolders.json trusted_hooks.json mcp-server-enablement.json bin"),
    *_in("~/.cache/opencode", "bin node_modules packages"),
)
MANAGED_WIRING = (
    *_in("/etc", "claude-code codex gemini-cli opencode"),
    *_in("/Library/Application Support", "ClaudeCode GeminiCli opencode"),
)
# Each variable that moves a folder of USER_WIRING, and that folder.
_MOVED_BY = {
    "CLAUDE_CONFIG_DIR": "~/.claude",
    "CODEX_HOME": "~/.codex",
    "GEMINI_CLI_HOME": "~",
    "OPENCODE_CONFIG": "~/.config/opencode",
    "OPENCODE_CONFIG_DIR": "~/.config/opencode",
    "XDG_CACHE_HOME": "~/.cache",
    "XDG_CONFIG_HOME": "~/.config",
}


def state_home() -> Path:
    if moved := os.environ.get("GATELIST_STATE_DIR"):
        return Path(os.path.abspath(os.path.expanduser(moved)))
    if sys.platform == "linux":
        # What platformdirs answers here. Importing it would cost the hook a fifth of its time.
        base = os.environ.get("XDG_STATE_HOME", "").strip() or os.path.expanduser("~/.local/state")
        return Path(base, "gatelist")
    from platformdirs import user_state_path

    return user_state_path("gatelist")


def state_dir(root: Path) -> Path:
    """Apart for each project, and named so that a person can find it."""
    digest = blake2s(os.fsencode(root), digest_size=8).hexdigest()
    return state_home() / f"{re.sub(r'[^A-Za-z0-9_.-]', '_', root.name)[:40]}-{digest}"


def own_files(config: Config, named: Iterable[Path]) -> OwnFiles:
    """`named` are those that the policy points to, such as plugins and servers' env files."""
    root, here, home = config.root, config.working_root, state_home()
    policies = (config, *config.further)
    files = [
        root / LOCK_FILE,
        *named,
        *(path for each in policies for path in _policy_files(each, here)),
    ]
    if here != root:
        files += [here / path.relative_to(root) for path in files if path.is_relative_to(root)]
    # A policy that was met on the way has its own lock and wiring.
    folders = dict.fromkeys([here, *(each.root for each in policies)])
    paths: list[Path | str] = [
        *files,
        state_dir(root) if here.is_relative_to(home.resolve()) else home,
        *outer_files(),
        *installation(),
        *(folder / LOCK_FILE for folder in folders),
        *(path for folder in folders for path in wiring_files(folder)),
    ]
    return OwnFiles(
        tuple(dict.fromkeys(map(str, paths))),
        names=(POLICY_FILE,),
        wiring=PROJECT_WIRING,
        pointers=tuple(os.fspath(path) for each in policies for path in each.pointers),
    )


def installation() -> list[str]:
    """gatelist's own package, and the commands that start it."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    folders = (os.path.dirname(sys.executable), *os.get_exec_path())
    names = ("gatelist", "gatelist-shell")
    commands = [
        os.path.join(each, name) for each in folders if os.path.isabs(each) for name in names
    ]
    return [package, *filter(os.path.isfile, commands)]


def _policy_files(config: Config, shown_from: Path) -> Iterator[Path]:
    yield from (part.path for part in config.parts)
    yield from config.agent_dirs
    for profile, written in config.written.items():
        # A profile may be a link to a file elsewhere.
        yield anchored(written.document.name, shown_from)
        yield from redact_files(profile, config.root)
        for hook in (hook for hooks in profile.hooks.values() for hook in hooks):
            yield from hook_scripts(hook.command, config.root)


def redact_files(profile: Profile, root: Path) -> Iterator[Path]:
    for name in profile.data.get("redact", {}).get("files", ()):
        yield from (anchored(name, Path(start)) for start in profile.roots or [str(root)])


def wiring_files(root: Path) -> Iterator[str]:
    """The wiring of this folder, this user and this machine. Most of it does not exist."""
    moved = [
        place + path.removeprefix(folder)
        for variable, folder in _MOVED_BY.items()
        if (place := os.environ.get(variable))
        for path in USER_WIRING
        if f"{path}/".startswith(f"{folder}/")
    ]
    for written in (*PROJECT_WIRING, *USER_WIRING, *MANAGED_WIRING, *moved):
        path = os.path.normpath(os.path.join(root, os.path.expanduser(written)))
        folder, name = os.path.split(path)
        if "*" not in name:
            yield path
        elif os.path.isdir(folder) and os.access(folder, os.R_OK):
            yield from (os.path.join(folder, each) for each in matching(os.listdir(folder), name))


def hook_scripts(command: str, root: Path) -> list[Path]:
    """The files that a hook's command names."""
    words = shlex.shlex(
        os.path.expandvars(re.sub(_ROOT, ".", command)), posix=True, punctuation_chars=True
    )
    words.whitespace_split = True
    try:
        split = list(words)
    except ValueError:
        split = command.split()
    scripts, folder = [], root
    for previous, word in zip(["", *split], split, strict=False):
        # The inner words too, for `sh -c "./check.sh --strict"`.
        for part in () if previous.endswith(">") else dict.fromkeys((word, *word.split())):
            path = anchored(part.rpartition("=")[2], folder)
            if previous == "cd":
                folder = path
            elif previous == "-m":
                module = folder.joinpath(*part.split("."))
                scripts += [module, module.with_name(f"{module.name}.py")]
            elif os.path.isfile(path) or part.endswith(SCRIPT_ENDINGS):
                scripts.append(path)
    return scripts
