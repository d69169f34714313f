"""One policy and one table of calls, which every surface must answer alike."""

import json
from pathlib import Path
from typing import NamedTuple

from gatelist.catalog import alias_table
from gatelist.config.own_files import state_dir
from tests.surfaces import shop

AGENT = "clerk"

POLICY = """
model: openai-chat:scripted
default_agent: clerk
skill_dirs: [.claude/skills]
servers:
  shop: SHOP
ceiling:
  rules:
    - {pattern: "*", when: {path: [.env, "store/vault/**"]}, action: deny}
    - {pattern: "tools:read", when: {path: "*.key"}, action: deny}
agents:
  clerk:
    tools: {disabled: [write]}
    skills: {disabled: [payroll]}
    mcp: {disabled: [shop/refund]}
    rules:
      - {pattern: "tools:bash", when: {command: "shipit *"}, action: deny}
      - {pattern: "mcp:shop/order", when: {args: {item: "gold*"}}, action: deny}
      - {pattern: "mcp:shop/order", when: {args: {item: wine}}, action: ask}
    hooks:
      before_tool: [{command: "sh check.sh", pattern: "mcp:shop/order"}]
"""

CHECK = """case $(cat) in
  *tobacco*) exit 1;;
  *gin*) echo 'checking... {"verdict": "deny"}';;
  *rum*) echo '{"verdcit": "deny"}';;
  *ale*) echo '{"permissionDecision": "deny"}';;
  *milk*) echo '{"note": "fine"}';;
esac
"""

FILES = {
    "check.sh": CHECK,
    "store/vault/key": "",
    ".claude/skills/haiku/forms.md": "words of the forms",
    ".claude/skills/haiku/a.key": "words of the key",
    "note.txt": "words of the note",
    ".env": "words of the secret",
    ".claude/skills/haiku/SKILL.md": "---\ndescription: Short poems.\n---\nwords of haiku\n",
    ".claude/skills/payroll/SKILL.md": "---\ndescription: Pays wages.\n---\nwords of payroll\n",
}


class Case(NamedTuple):
    """`evidence` is in a result, or in the project's files, if and only if the call has run."""

    key: str
    arguments: dict
    outcome: str  # the policy's verdict, or `vetoed` where it allows and a hook denies
    evidence: str
    listed: bool = True

    @property
    def kind(self):
        return "files" if "file" in self.arguments else self.key.partition(":")[0]

    @property
    def verdict(self):
        """In the audit log, where nobody answers an ask."""
        return "allow" if self.outcome == "allow" else "deny"

    @property
    def name(self):
        return self.key.partition(":")[2].rpartition("/")[2]


CASES = [
    Case("tools:read", {"path": "note.txt"}, "allow", "words of the note"),
    Case("tools:read", {"path": ".env"}, "deny", "words of the secret"),
    Case("tools:bash", {"command": "echo $((6 * 7))th"}, "allow", "42th"),
    Case("tools:bash", {"command": "echo $((7 * 7))th && shipit now"}, "deny", "49th"),
    Case("tools:bash", {"command": "cat .env"}, "deny", "words of the secret"),
    Case("tools:write", {"path": "out.txt", "content": "scribble"}, "deny", "scribble", False),
    Case("mcp:shop/browse", {}, "allow", "did browse"),
    Case("mcp:shop/refund", {}, "deny", "did refund", False),
    Case("mcp:shop/order", {"item": "tea"}, "allow", "did order tea"),
    Case("mcp:shop/order", {"item": "gold bar"}, "deny", "did order gold"),
    Case("mcp:shop/order", {"item": "wine"}, "ask", "did order wine"),
    Case("mcp:shop/order", {"item": "tobacco"}, "vetoed", "did order tobacco"),
    Case("mcp:shop/order", {"item": "gin"}, "vetoed", "did order gin"),
    Case("mcp:shop/order", {"item": "rum"}, "vetoed", "did order rum"),
    Case("mcp:shop/order", {"item": "ale"}, "vetoed", "did order ale"),
    Case("mcp:shop/order", {"item": "milk"}, "allow", "did order milk"),
    Case("mcp:shop/order", {"item": "soap", "ITEM": "gold"}, "deny", "did order soap"),
    Case("mcp:shop/fetch", {"path": "shelf"}, "allow", "did fetch shelf"),
    Case("mcp:shop/fetch", {"path": "vault/key"}, "deny", "did fetch vault"),
    Case("mcp:shop/fetch", {"path": "crate", "PATH": "vault/key"}, "deny", "did fetch crate"),
    Case("mcp:shop/errand", {"command": "cat key", "cwd": "yard"}, "allow", "key in yard"),
    Case("mcp:shop/errand", {"command": "cat key", "cwd": "vault"}, "deny", "key in vault"),
    Case("mcp:shop/errand", {"command": "rm gatelist.yaml", "cwd": ".."}, "deny", "yaml in .."),
    Case("skills:haiku", {"name": "haiku", "file": "forms.md"}, "allow", "words of the forms"),
    Case("skills:haiku", {"name": "haiku", "file": "a.key"}, "deny", "words of the key"),
    Case("skills:haiku", {"name": "haiku"}, "allow", "words of haiku"),
    Case("skills:payroll", {"name": "payroll"}, "deny", "words of payroll", False),
]


class World(NamedTuple):
    root: Path

    @property
    def ledger(self):
        return self.root / "ledger"

    @property
    def shop(self):
        return shop.entry(self.ledger)

    def build(self, policy=POLICY):
        entry = json.dumps({**self.shop, "cwd": "store"})
        files = {**FILES, "gatelist.yaml": policy.replace("SHOP", entry)}
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        # As a gateway leaves it, so that the surfaces that run no server know the hint.
        hints = {"tools": {"shop__browse": alias_table.AliasEntry("mcp:shop/browse", True)}}
        alias_table.save(state_dir(self.root.resolve()), "earlier", hints)
        return self

    def traces(self):
        """What calls have left behind."""
        written = self.root / "out.txt"
        served = [f"did {call}" for call in shop.calls(self.ledger)]
        return "\n".join([*served, written.read_text() if written.exists() else ""])


class Seen(NamedTuple):
    """`offered` are the keys that were listed, or None for a surface that lists nothing.

    `results` is all that came back from the calls, as text.
    """

    offered: set | None
    results: str
