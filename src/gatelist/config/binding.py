"""All that binds a project beyond its own files: the outer ceilings, and other policies."""

import os
from collections.abc import Collection
from pathlib import Path

from gatelist.config.checkouts import (
    linked_worktrees,
    main_checkout_around,
    register_of,
    worktree_around,
)
from gatelist.config.documents import Document, read_document
from gatelist.config.includes import fault_of
from gatelist.config.loader import (
    POLICY_FILE,
    Config,
    Setting,
    build_config,
    load_ceilings,
    load_config,
    main_policy,
)
from gatelist.config.locations import Reader
from gatelist.policy.errors import ConfigError

# No variable moves this, because an agent might come to set one.
MACHINE_CEILING = Path("/etc/gatelist/policy.yaml")
OUTSIDE_AGENT = "default"


def config_home() -> Path:
    """The user's folder of gatelist settings."""
    moved = os.environ.get("XDG_CONFIG_HOME", "")
    return Path(moved, "gatelist") if os.path.isabs(moved) else _usual_config_home()


def _usual_config_home() -> Path:
    return Path(os.path.expanduser("~/.config/gatelist"))


def outer_files() -> list[Path]:
    """Where an outer ceiling may be. XDG_CONFIG_HOME adds a place, and switches none off."""
    users = (folder / MACHINE_CEILING.name for folder in (_usual_config_home(), config_home()))
    return list(dict.fromkeys([MACHINE_CEILING, *users]))


def load_bound(file: Path, read: Reader = read_document) -> Config:
    """The policy as it is enforced: with its repository's worktrees, and the outer ceilings."""
    return _under_outer_ceilings(_in_repository(file, read), read)


def load_outside(folder: Path, read: Reader = read_document) -> Config:
    """For work in a folder that has no policy: one agent, which only the outer ceilings bind."""
    policy = {"default_agent": OUTSIDE_AGENT, "agents": {OUTSIDE_AGENT: {}}, "agent_dirs": []}
    # As if it stood in the user's config folder, so that all such work has one state folder.
    file = config_home().resolve() / POLICY_FILE
    config = build_config(file, Document({**policy, "skill_dirs": []}, "(no policy)", {}), read)
    return _under_outer_ceilings(config._replace(working_root=folder.resolve()), read)


def under_policy(config: Config, file: Path, read: Reader = read_document) -> Config:
    """`config`, also bound by a policy file whose path patterns start at that file's folder."""
    known = {each.parts[0].path for each in (config, *config.further)}
    first, *own = _policies_for(file)
    if first not in known:
        return config.under(_in_repository(file, read, config))
    for each in (each for each in own if each not in known):
        setting = Setting(config.working_root, (each.parent,), further=True)
        further = load_config(each, read, setting)
        config = config.under(further, binds=not _repeats(further, config))
    return config


def primary_file(file: Path) -> Path:
    """The policy that names the agents, the servers and the state folder for work under `file`."""
    return _policies_for(file)[0]


def _policies_for(file: Path) -> list[Path]:
    """For a file in a linked worktree, the main checkout's policy comes first."""
    file = file.parent.resolve() / file.name
    worktree = worktree_around(file.parent)
    if not (main := worktree and main_policy(file, worktree)):
        return [file]
    return [main, file] if os.path.lexists(file) else [main]


def _in_repository(file: Path, read: Reader, beside: Config | None = None) -> Config:
    """`beside` is the project that this policy is a further layer of, if it is one."""
    file = file.parent.resolve() / file.name
    primary, *own = _policies_for(file)
    named = worktree_around(file.parent) if primary != file else None
    main = named.main if named else main_checkout_around(primary.parent)
    tops = linked_worktrees(main) if main else {}
    working, copies = primary.parent, []
    if main:
        inner = primary.parent.relative_to(main)
        top = _working_top(main, tops) or (named.top if named else main)
        working = top / inner if (top / inner).is_dir() else top
        copies = [working, *(each / inner for each in tops)]
    shown_from = beside.working_root if beside else working
    checkouts = tuple(dict.fromkeys([primary.parent, *copies]))
    setting = Setting(shown_from, checkouts if beside or checkouts[1:] else (), bool(beside))
    config = load_config(primary, read, setting)._replace(
        file=file,
        pointers=(*(top / ".git" for top in tops), *tops.values()),
        register=main and register_of(main),
    )
    for each in dict.fromkeys([*own, working / primary.name]):
        if each != primary and os.path.lexists(each):
            further = load_config(each, read, Setting(shown_from, (each.parent,), further=True))
            config = config.under(further, binds=not _repeats(further, config))
        elif each != primary:
            config = config._replace(absent=(*config.absent, each))
    return config


def _working_top(main: Path, tops: Collection[Path]) -> Path | None:
    """The repository's linked worktree in which this process runs, if it runs in one."""
    try:
        worktree = worktree_around(Path.cwd())
    except FileNotFoundError:
        return None
    if not worktree or worktree.main != main:
        return None
    # One that was moved is no longer listed. But a `.git` file that somebody put in a checkout's
    # own folder must not move the start of the path patterns there.
    inside = any(worktree.top.is_relative_to(each) for each in (main, *tops))
    return worktree.top if worktree.top in tops or not inside else None


def _repeats(own: Config, main: Config) -> bool:
    """Whether a worktree's policy is only its copy of the main checkout's, as it mostly is."""
    return own.root in main.checkouts and _profile_data(own) == _profile_data(main)


def _profile_data(config: Config) -> list[object]:
    return [(where.place, each.data, each.toolsets) for each, where in config.written.items()]


def _under_outer_ceilings(config: Config, read: Reader) -> Config:
    for file in outer_files():
        if not _is_there(file):
            config = config._replace(absent=(*config.absent, file))
        elif fault := fault_of(file):
            raise ConfigError(f"this outer ceiling {fault}. Mend that, or remove it.", f"{file}:1")
        else:
            config = config.under(load_ceilings(file, config.working_root, read))
    return config


def _is_there(file: Path) -> bool:
    try:
        os.lstat(file)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        # A folder of ours that cannot be searched may hold one. A closed home folder does not.
        return os.path.lexists(file.parent)
    return True
