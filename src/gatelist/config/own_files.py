"""Where the gate's own files are: its state, and all that no agent may write."""

import os
import re
import shlex
import sys

# hashlib gives this same function, but loads OpenSSL first, which the hook would pay for.
from _blake2 import blake2s
from collections.abc import Iterable
from pathlib import Path

from gatelist.config.loader import POLICY_FILE, Config, anchored
from gatelist.policy.surroundings import OwnFiles

LOCK_FILE = "gatelist.lock"

# A hook runs in the root, so a folder that it computes is taken to be that.
_ROOT = r"(?:\$\{?(?:PWD|\w+_PROJECT_DIR)\b(?::-[^}]*)?\}?|\$\([^()]*\)(?=\"?/)|`[^`]*`(?=\"?/))"

# Where each coding agent reads the hooks, plugins and servers that it runs with.
PROJECT_WIRING = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/agents",
    ".claude/hooks",
    ".mcp.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/agents",
    ".gemini/settings.json",
    ".gemini/agents",
    ".opencode/plugin",
    ".opencode/plugins",
    ".opencode/agent",
    ".opencode/agents",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    "opencode.json",
    "opencode.jsonc",
)
USER_WIRING = (
    "~/.claude/settings.json",
    "~/.claude/agents",
    "~/.claude/hooks",
    "~/.claude.json",
    "~/.codex/config.toml",
    "~/.codex/hooks.json",
    "~/.gemini/settings.json",
    "~/.config/opencode",
)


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


def own_files(config: Config, file: Path, plugin_folders: Iterable[Path]) -> OwnFiles:
    root, home = config.root, state_home()
    profiles = config.written
    hooks = [hook for profile in profiles for each in profile.hooks.values() for hook in each]
    paths = [
        file,
        root / LOCK_FILE,
        state_dir(root) if root.is_relative_to(home.resolve()) else home,
        *config.agent_dirs,
        # A profile may be a link to a file elsewhere.
        *{root / written.document.name for written in profiles.values()},
        *plugin_folders,
        *(anchored(path, root) for path in PROJECT_WIRING + USER_WIRING),
        *(script for hook in hooks for script in hook_scripts(hook.command, root)),
    ]
    return OwnFiles(tuple(map(os.fspath, paths)), names=(POLICY_FILE,))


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
            elif os.path.isfile(path) or re.search(r"\.(sh|py|js|mjs|ts|rb|pl)$", part):
                scripts.append(path)
    return scripts
