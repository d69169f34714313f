"""The policy that `init` writes."""

import re
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from gatelist.clients.importers.discovery import FoundServers, find_servers, find_skill_dirs
from gatelist.clients.importers.importing import NothingToImport, import_path
from gatelist.clients.importers.render import render_mapping, render_policy
from gatelist.clients.names import CLIENTS
from gatelist.config.documents import Problem, read_text
from gatelist.config.loader import DEFAULT_SKILL_DIR
from gatelist.config.schema import FORMAT_VERSION
from gatelist.policy.box import SSH_AGENT

PRESETS = ["preset:secrets", "preset:git", "preset:destructive"]

_NO_SECRETS = {
    "pattern": "*",
    "when": {"path": [".env", ".env.*", "!.env.example"]},
    "action": "deny",
    "reason": "Secrets stay out of the context.",
}
_LISTS = '\n# An empty or absent list puts no limit. For none, write disabled: ["*"].\nagents:\n'
_REVIEWER = """\
  reviewer:
    description: Reads, and changes nothing.
    # A limited toolset also closes every server. Open tools with mcp: {allowed: [SERVER/TOOL]}.
    tools: {toolset: read_only}
"""
_DEVELOPER = """\
  developer:
    description: Has every tool, skill and server, and asks before it pushes.
    rules:
      - {pattern: "tools:bash", when: {command: "git push*"}, action: ask}
"""


class StartingPolicy(NamedTuple):
    text: str
    servers: list[str]
    # Those that the policy has whole, so that the clients' own entries can go.
    movable: list[str]
    notes: list[Problem]


def plain_policy(root: Path) -> StartingPolicy:
    found = find_servers(root)
    ceiling = {**found.ceiling, "rules": [_NO_SECRETS, *found.ceiling.get("rules", ())]}
    text = (
        render_policy({**_top(root, found), "ceiling": ceiling}) + _LISTS + _REVIEWER + _DEVELOPER
    )
    return StartingPolicy(text, list(found.servers), [], found.notes)


def enforcing_policy(root: Path) -> StartingPolicy:
    """What the clients' settings limit already, under the presets and a sandbox."""
    found = find_servers(root)
    imported, notes = _imported(root)
    agents = {name: _without_hooks(each) for name, each in imported.get("agents", {}).items()}
    mains = [
        n
        for n in agents
        if n == imported.get("default_agent") or re.fullmatch(r"default(-\d+)?", n)
    ]
    developer = {"description": "The main agent.", **({"extends": mains} if mains else {})}
    # A sub-agent of that name is not the main agent.
    names = chain(["developer", "main"], (f"main-{number}" for number in count(2)))
    main = next(name for name in names if name not in agents or name in mains)
    agents.setdefault(main, developer)
    ceiling = _without_hooks(imported.get("ceiling", found.ceiling))
    policy: dict[str, Any] = {
        **_top(root, found),
        "default_agent": main,
        **{key: imported[key] for key in ("toolsets", "channels") if key in imported},
        "ceiling": {"extends": PRESETS, **ceiling},
    }
    # In blocks, so that a line can be added to `share`.
    box = f"  sandbox:\n    mode: auto\n    share:\n      write: [{SSH_AGENT}]\n"
    listed = render_mapping({"agents": agents}).partition("\n")[2]
    text = render_policy(policy) + box + _LISTS + listed + _REVIEWER * ("reviewer" not in agents)
    movable = [name for name in found.servers if _is_whole(root, found, name)]
    return StartingPolicy(
        text, list(found.servers), movable, list(dict.fromkeys(found.notes + notes))
    )


def _top(root: Path, found: FoundServers) -> dict[str, Any]:
    return {
        "version": FORMAT_VERSION,
        "skill_dirs": [DEFAULT_SKILL_DIR, *find_skill_dirs(root)],
        **({"servers": found.servers} if found.servers else {}),
    }


def _imported(root: Path) -> tuple[dict[str, Any], list[Problem]]:
    places = (*(f".{each}" for each in CLIENTS), "opencode.json", "opencode.jsonc")
    if not any((root / place).exists() for place in places):
        return {}, []
    try:
        imported = import_path(root)
    except NothingToImport:
        return {}, []
    # The settings stay in place, so what the policy does not take from them still holds.
    return imported.policy, [each for each in imported.notes if "not carried" not in each.message]


def _without_hooks(profile: dict[str, Any]) -> dict[str, Any]:
    """The client goes on running its own, which would otherwise run twice."""
    return {key: value for key, value in profile.items() if key != "hooks"}


def _is_whole(root: Path, found: FoundServers, name: str) -> bool:
    """A secret that was written out has become a variable, which nobody has set yet."""
    file = found.origins[name].rpartition(":")[0]
    text = read_text(root / file, file)
    variables = re.findall(r"\$\{(\w+)", repr(found.servers[name]))
    return all(
        re.search(rf"(\$\{{?|env:|env_var\w*\W+(\w+\W+)*?){each}\b", text) for each in variables
    )
