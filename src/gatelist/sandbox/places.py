"""The folders of this machine that a box needs to know."""

import os
import sys
from collections.abc import Iterable, Iterator

from gatelist.config.own_files import state_home
from gatelist.policy.box import Places
from gatelist.policy.paths import within
from gatelist.policy.policy import Policy
from gatelist.policy.surroundings import SkillFacts
from gatelist.project import Project
from gatelist.sandbox.repositories import Repository

# A package manager that finds none of these makes one, which it could not do in the box.
MADE_CACHES = ("~/.cache", "~/.npm")
_CACHES = (
    *("~/.cargo/registry", "~/.cargo/git", "~/go/pkg/mod", "~/go/pkg/sumdb", "~/.m2/repository"),
    *("~/.gradle/caches", "~/.local/share/pnpm/store", "~/.bun/install/cache"),
    *("~/.yarn/berry/cache", "~/.nuget/packages", "~/Library/Caches"),
)
_CACHE_VARIABLES = (
    *("XDG_CACHE_HOME", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache", "NPM_CONFIG_CACHE"),
    *("GOCACHE", "GOMODCACHE"),
)
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix"),
    *("/snap", "/run", "/sys", "/proc", "/dev", "/System", "/Library", "/var/db", "/var/select"),
)
_BESIDE_PROGRAMS = ("lib", "lib64", "libexec", "pyvenv.cfg")
# What a shell, git or the desktop runs later, outside the box.
_START_UP = (
    *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"),
    *(".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".cshrc", ".tcshrc", ".kshrc"),
    *(".gitconfig", ".config/git", ".config/fish", ".config/autostart", ".config/systemd"),
    *(".config/environment.d", ".ssh/config", ".ssh/rc", ".ssh/authorized_keys"),
    "Library/LaunchAgents",
)


def places_of(project: Project, policy: Policy, repository: Repository | None) -> Places:
    limits_skills = project.plugins or any(layer.limits_skills for layer in policy.layers)
    agent = os.environ.get("SSH_AUTH_SOCK")
    return Places(
        checkouts=_real([policy.around.root, *policy.around.checkouts]),
        git_folders=_real([repository.own, repository.common] if repository else []),
        temp=temp_folder(),
        caches=_real([*made_caches(), *map(os.path.expanduser, _CACHES)]),
        system=(*_SYSTEM, *_real([*_SYSTEM, *_program_folders()])),
        state=os.path.realpath(state_home()),
        skills=_in_every_checkout(project.skills.by_folder(), policy) if limits_skills else {},
        ssh_agent=os.path.realpath(agent) if agent else "",
    )


def _in_every_checkout(skills: dict[str, SkillFacts], policy: Policy) -> dict[str, SkillFacts]:
    twins = {
        os.path.join(checkout, inner): skill
        for path, skill in skills.items()
        if (inner := within(path, policy.around.root))
        for checkout in policy.around.checkouts
    }
    return twins | skills


def temp_folder() -> str:
    named = os.environ.get("TMPDIR", "")
    return os.path.realpath(named if os.path.isabs(named) and os.path.isdir(named) else "/tmp")


def made_caches() -> tuple[str, ...]:
    named = [path for name in _CACHE_VARIABLES if os.path.isabs(path := os.environ.get(name, ""))]
    usual = [os.path.expanduser(each) for each in MADE_CACHES]
    # One inside another is writable as it is, and a program could have made a link of it.
    inner = [path for path in named if any(within(path, each) for each in (*named, *usual))]
    return _real([*usual, *(path for path in named if path not in inner)])


def start_up_files() -> Iterator[str]:
    yield from (os.path.expanduser(f"~/{name}") for name in _START_UP)
    for variable in ("GIT_CONFIG_GLOBAL", "BASH_ENV", "ENV"):
        if os.path.isabs(path := os.environ.get(variable, "")) and path != os.devnull:
            yield path
    for variable, start in (("XDG_CONFIG_HOME", ".config/"), ("ZDOTDIR", ".z")):
        if os.path.isabs(folder := os.environ.get(variable, "")):
            moved = (name for name in _START_UP if name.startswith(start))
            yield from (os.path.join(folder, name.removeprefix(".config/")) for name in moved)


def _program_folders() -> Iterator[str]:
    for folder in filter(os.path.isabs, os.get_exec_path()):
        yield folder
        yield from (os.path.join(os.path.dirname(folder), name) for name in _BESIDE_PROGRAMS)
    # The box's git is a Python program.
    yield from (os.path.join(sys.base_prefix, name) for name in ("bin", "lib", "lib64"))


def _real(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(os.path.realpath, paths)))
