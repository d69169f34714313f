"""Codex: `config.toml`, its profiles and agents, and `.rules` files."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, product
from pathlib import PurePath

from gatelist.clients.importers.conditions import OUTSIDE_PROJECT
from gatelist.clients.importers.draft import Draft, identifier
from gatelist.clients.importers.files import File
from gatelist.clients.importers.nodes import Node
from gatelist.clients.importers.profiles import EDITING, DraftProfile, DraftRule
from gatelist.clients.importers.servers import add_servers
from gatelist.policy.errors import ConfigError
from gatelist.policy.patterns import escape

_SANDBOXES = ("read-only", "workspace-write", "danger-full-access")
_DECISIONS = {"allow": "allow", "prompt": "ask", "forbidden": "deny"}
_MAX_PREFIXES = 256
_KEYS = (
    *("name", "description", "developer_instructions", "mcp_servers", "skills", "features"),
    *("sandbox_mode", "sandbox_workspace_write", "approval_policy", "web_search", "tools"),
    *("profile", "profiles", "default_permissions"),
)
_NESTED_KEYS = {
    "features": ("shell_tool", "multi_agent", "web_search_request"),
    "tools": ("web_search",),
    "skills": ("config",),
}
_UNASKING_POLICIES = ("on-failure", "on-request", "never")
_BOX_LEFT_OUT = "Codex's sandbox settings do not become a 'sandbox' block, so"
_UNSANDBOXED = "Codex ran this in its own sandbox."


def read(files: Sequence[File], draft: Draft) -> None:
    bases: list[Node] = []
    overlays: list[tuple[str, Node]] = []
    for file in files:
        name = file.path.name
        if file.suffix == ".rules":
            _read_rules(file, draft)
        elif name.endswith(".config.toml"):
            overlays.append((name.removesuffix(".config.toml"), file.root))
        elif file.root.get("name").present or file.path.parent.name == "agents":
            overlays.append((file.root.get("name").text(file.path.stem), file.root))
        else:
            bases.append(file.root)
            overlays += file.root.get("profiles").fields().items()
    for node in (*bases, *(node for _, node in overlays)):
        node.refuse_misspelt("mcp_servers", "sandbox_mode", "approval_policy")
        draft.note_unread(node, _KEYS)
        for key, read_keys in _NESTED_KEYS.items():
            draft.note_unread(node.get(key), read_keys)
    for base in bases:
        add_servers(draft, base.get("mcp_servers"), "codex")
        _disable_skills(base, draft.ceiling)
        if (chosen := base.get("profile").text()) in dict(overlays):
            draft.default_agent = draft.default_agent or identifier(chosen)
        elif chosen:
            message = f"the profile '{chosen}' is not among these files, so its limits are missing."
            draft.note(base.get("profile"), message)
    if bases or not overlays:
        _read_limits(bases, draft, draft.add_main_agent()[1])
    for name, node in overlays:
        _, profile = draft.add_agent(name, node)
        profile.fields["description"] = node.get("description").text().strip()
        add_servers(draft, node.get("mcp_servers"), "codex", profile)
        _disable_skills(node, profile)
        _read_limits([*bases, node], draft, profile)


def _setting(layers: Sequence[Node], *path: str) -> Node:
    """The value from the last layer that has one."""
    found = Node(None, lambda *_: "")
    for node in layers:
        for key in path:
            node = node.get(key)
        found = node if node.present else found
    return found


def _read_limits(layers: Sequence[Node], draft: Draft, profile: DraftProfile) -> None:
    profile.prompt = _setting(layers, "developer_instructions").text().strip()
    switches = (("web_search",), ("tools", "web_search"), ("features", "web_search_request"))
    if any(_setting(layers, *path).value in ("disabled", False) for path in switches):
        profile.disable("tools", "web_search")
    if not _setting(layers, "features", "shell_tool").flag(True):
        profile.disable("tools", "bash")
    if not _setting(layers, "features", "multi_agent").flag(True):
        profile.disable("agents", "*")
    approval = _setting(layers, "approval_policy")
    if isinstance(approval.value, str) and approval.value not in _UNASKING_POLICIES:
        if approval.value != "untrusted":
            draft.note(approval, f"'{approval.value}' is unknown, so it is read as 'untrusted'.")
        for tool in ("bash", *EDITING):
            profile.restrict(DraftRule(f"tools:{tool}", "ask"))
    _read_sandbox(layers, draft, profile)


def _read_sandbox(layers: Sequence[Node], draft: Draft, profile: DraftProfile) -> None:
    sandbox = _setting(layers, "sandbox_mode")
    if (custom := _setting(layers, "default_permissions")).present:
        sandbox = custom._replace(value="read-only")
    mode = sandbox.choice(_SANDBOXES, "danger-full-access")
    if mode != "danger-full-access":
        profile.restrict(DraftRule("tools:bash", "ask", reason=_UNSANDBOXED))
    if mode == "read-only":
        profile.disable("tools", *EDITING)
        draft.note(sandbox, f"{_BOX_LEFT_OUT} editing is off and every command asks.")
    elif mode == "workspace-write":
        roots = _setting(layers, "sandbox_workspace_write", "writable_roots").texts()
        for tool in EDITING:
            profile.restrict(DraftRule(f"tools:{tool}", "deny", {"path": _outside(roots)}))
        draft.note(
            sandbox,
            f"{_BOX_LEFT_OUT} edits outside the project are denied and every command asks. Take "
            "that ask out if Codex's sandbox stays on, or if the policy has a 'sandbox' block.",
        )


def _outside(roots: Sequence[str]) -> list[str]:
    anchored = (f"/{root}" if root[0] == "/" else root for root in roots if root[:1] in ("/", "~"))
    return [*OUTSIDE_PROJECT, *(f"!{root.rstrip('/')}/**" for root in anchored)]


def _disable_skills(node: Node, profile: DraftProfile) -> None:
    for entry in node.get("skills").get("config").entries():
        if not entry.get("enabled").flag(True):
            folder = PurePath(entry.get("path").text().removesuffix("SKILL.md")).name
            if not (name := entry.get("name").text(folder)):
                raise entry.error("needs a name or a path.")
            profile.disable("skills", escape(name))


def _read_rules(file: File, draft: Draft) -> None:
    """These files are Starlark, and the plain calls that people write are Python too."""
    try:
        statements = ast.parse(file.body).body
    except (SyntaxError, ValueError) as error:
        source = file.root.locate(getattr(error, "lineno", None) or 1)
        raise ConfigError("this is not a valid rules file.", source) from None
    for statement in statements:
        rule = _prefix_rule(statement, file.root.locate(statement.lineno))
        action = _DECISIONS[rule.get("decision").choice(_DECISIONS, "allow")]
        words = [[escape(word) for word in each.texts()] for each in rule.get("pattern").entries()]
        prefixes = list(islice(product(*words), _MAX_PREFIXES + 1))
        if not words or not 0 < len(prefixes) <= _MAX_PREFIXES:
            raise rule.get("pattern").error(f"must give from 1 to {_MAX_PREFIXES} prefixes.")
        if action != "allow":
            when = {"command": [" ".join(prefix) + " *" for prefix in prefixes]}
            draft.ceiling.restrict(
                DraftRule("tools:bash", action, when, rule.get("justification").text())
            )


def _prefix_rule(statement: ast.stmt, source: str) -> Node:
    match statement:
        case ast.Expr(ast.Call(ast.Name("prefix_rule"), [], keywords)):
            with suppress(ValueError, TypeError):
                fields = {each.arg: ast.literal_eval(each.value) for each in keywords}
                return Node(fields, lambda *_: source)
    raise ConfigError("only prefix_rule(...) with plain, named values can be imported.", source)
