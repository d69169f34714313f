"""GitHub Copilot's custom agents."""

from collections.abc import Sequence

from gatelist.clients.importers.draft import Draft, identifier, server_id
from gatelist.clients.importers.files import File
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import DraftProfile, DraftRule
from gatelist.clients.importers.servers import add_servers
from gatelist.clients.names import DELEGATE, SKILL
from gatelist.policy.patterns import escape

FOLDERS = ("agents", "chatmodes")

_ENDINGS = (".agent.md", ".chatmode.md")
_KEYS = (
    *("name", "description", "tools", "mcp-servers", "agents", "hooks"),
    *("disable-model-invocation", "infer"),
)
# GitHub's aliases, then VS Code's own names. Letter case does not count.
_ALIASES = {
    ("bash",): "execute shell bash powershell runcommands runinterminal",
    ("read",): "read notebookread view readfile",
    ("edit", "write"): "edit multiedit write notebookedit editfiles",
    ("write",): "createfile",
    ("grep", "glob", "list"): "search grep glob codebase",
    ("grep",): "textsearch",
    ("glob",): "filesearch",
    ("list",): "listdirectory",
    ("web_fetch", "web_search"): "web websearch webfetch",
    ("web_fetch",): "fetch",
    (DELEGATE,): "agent custom-agent task runsubagent",
    (): "todo todos todowrite",
}
_TOOLS = {alias: ours for ours, aliases in _ALIASES.items() for alias in aliases.split()}
# VS Code writes one of its tools as `SET/TOOL`, which is otherwise a server's tool.
_SETS = ("agent", "edit", "execute", "read", "runcommands", "search", "vscode", "web")


def is_agent(file: File) -> bool:
    in_place = any(file.path.parent.parts[-2:] == (".github", name) for name in FOLDERS)
    return in_place or file.path.name.lower().endswith(_ENDINGS) or "mcp-servers" in file.keys


def read(files: Sequence[File], draft: Draft) -> None:
    # `name` is only what the menu shows, but `agents` may use it.
    added = [draft.add_agent(_stem(file), file.root) for file in files]
    ids = {file.root.get("name").text(): id for file, (id, _) in zip(files, added, strict=True)}
    for file, (agent, profile) in zip(files, added, strict=True):
        root = file.root
        root.refuse_misspelt("tools", "agents", "disable-model-invocation")
        profile.fields["name"] = root.get("name").text(profile.fields.get("name", ""))
        profile.fields["description"] = root.get("description").text().strip()
        profile.prompt = file.body
        add_servers(draft, root.get("mcp-servers"), "copilot", profile)
        if "tools" in file.keys and "*" not in root.get("tools").names():
            _limit_tools(root.get("tools"), draft, profile)
        if "agents" in file.keys:
            names = root.get("agents").names()
            profile.limit("agents", [ids.get(name) or identifier(name, keep="*") for name in names])
        if root.get("disable-model-invocation").flag(not root.get("infer").flag(True)):
            draft.ceiling.disable("agents", agent)
        if (hooks := root.get("hooks").get("PreToolUse", "preToolUse")).present:
            draft.note(
                hooks, "a Copilot hook cannot be run here, so the agent's calls ask instead."
            )
            profile.restrict(DraftRule("*", "ask"))
        draft.note_unread(root.get("hooks"), ("PreToolUse", "preToolUse"))
        draft.note_unread(root, _KEYS)


def _stem(file: File) -> str:
    name = file.path.name
    return name.rsplit(".", 2 if name.lower().endswith(_ENDINGS) else 1)[0]


def _limit_tools(listed: Node, draft: Draft, profile: DraftProfile) -> None:
    tools, served = [SKILL], []
    for word in listed.words():
        owner, _, name = word.text().rpartition("/")
        if owner and (owner.lower() not in _SETS or owner in (*draft.servers, *profile.servers)):
            served.append(server_id(owner) + ("" if name == "*" else f"/{escape(name)}"))
        elif (alias := (owner if name == "*" else name).lower()) in _TOOLS:
            tools += _TOOLS[alias]
        elif name in (*draft.servers, *profile.servers):
            served.append(name)
        else:
            draft.note(word, f"'{word.text()}' has no equivalent, so it gives nothing.")
    profile.limit_tools(tools)
    profile.limit("mcp", served)
