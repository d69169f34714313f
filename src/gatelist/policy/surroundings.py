"""What a decision knows of the project, beyond its profiles. The project passes it in."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from gatelist.policy.files import Files
from gatelist.policy.keys import Item, Kind

PLUGIN_SERVER_SEPARATOR = ":"


class Traits(NamedTuple):
    """Facts about an item that its key does not give."""

    category: str = ""
    declared_name: str = ""  # a skill's frontmatter name
    plugin: str = ""
    read_only: bool = False  # an MCP tool that says readOnlyHint
    bookkeeping: bool = False
    boxed: bool = False


class SkillFacts(NamedTuple):
    name: str
    category: str
    declared_name: str = ""
    problem: str = ""  # why its file does not load; nothing is then known of it

    @classmethod
    def from_name(cls, name: str) -> "SkillFacts":
        return cls(name, name.partition("/")[0] if "/" in name else "")


class SkillIndex(Protocol):
    def facts(self, name: str) -> SkillFacts:
        """For a skill that is not installed, what its name says."""

    def owner(self, real_path: str) -> SkillFacts | None:
        """The innermost skill whose folder holds the path."""

    def beneath(self, real_path: str) -> list[SkillFacts]:
        """The skills in the folder, at any depth."""


class Hook(NamedTuple):
    command: str
    pattern: str
    timeout: float
    source: str
    layer: str
    plugin_root: str = ""
    matcher: str = ""  # a plugin's own regular expression, on Claude Code's name for the tool
    observed: bool = False  # it runs, and its verdict is only noted


class PluginFacts(NamedTuple):
    trust: str
    gives: frozenset[str]  # of "skills", "servers" and "hooks"
    source: str
    hooks: Mapping[str, tuple[Hook, ...]]


class OwnFiles(NamedTuple):
    """The gate's own files and folders, as absolute paths."""

    paths: tuple[str, ...] = ()
    # Protected in any folder, because the nearest one is what a command finds.
    names: tuple[str, ...] = ()
    # Git's files that tie a linked worktree to its policy. They may go only with that worktree.
    pointers: tuple[str, ...] = ()
    # `NAME` or `FOLDER/GLOB`, in any folder: a client reads those of the folder where it starts.
    wiring: tuple[str, ...] = ()


class Surroundings(NamedTuple):
    root: str
    files: Files
    skills: SkillIndex
    own_files: Callable[[], OwnFiles]
    plugins: Mapping[str, PluginFacts]
    # Servers that this agent has no definition of, each with why not and where that is said.
    closed_servers: Mapping[str, tuple[str, str]]
    source: str
    # With linked worktrees: the project's folder in each checkout. `root` is one of them.
    checkouts: tuple[str, ...] = ()
    # Where a server's or a skill's relative paths start, if it has a folder of its own.
    folder_of: Callable[[Item], str | None] = lambda item: None

    def plugin_of(self, item: Item) -> str:
        """A plugin's skills are `PLUGIN/NAME`, and its servers `PLUGIN:NAME`."""
        if item.kind is Kind.SKILL:
            plugin, nested, _ = item.name.partition("/")
        else:
            plugin, nested, _ = item.server.partition(PLUGIN_SERVER_SEPARATOR)
        return plugin if nested and plugin in self.plugins else ""


class _Nothing:
    """No files and no skills: the surroundings of a profile that belongs to no project."""

    home = "/"
    temp = "/tmp"
    ignores_case = False

    def resolve(self, path: str) -> str:
        return path

    def exists(self, path: str) -> bool:
        return False

    is_dir = exists

    def glob(self, pattern: str, limit: int) -> list[str]:
        return []

    def entries(self, folder: str, limit: int) -> list[tuple[str, bool]]:
        return []

    def facts(self, name: str) -> SkillFacts:
        return SkillFacts.from_name(name)

    def owner(self, real_path: str) -> None:
        return None

    def beneath(self, real_path: str) -> list[SkillFacts]:
        return []


NOWHERE = Surroundings("/", _Nothing(), _Nothing(), OwnFiles, {}, {}, "<profile>")
