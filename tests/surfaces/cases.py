"""One policy and one table of calls, which every surface must answer alike."""

import json
from pathlib import Path
from typing import NamedTuple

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
    - {pattern: "*", when: {path: .env}, action: deny}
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
      before_tool: [{command: "! grep -q tobacco", pattern: "mcp:shop/order"}]
"""

FILES = {
    "note.txt": "words of the note",
    ".env": "words of the secret",
    ".claude/skills/haiku/SKILL.md": "---\ndescription: Short poems.\n---\nwords of haiku\n",
    ".claude/skills/payroll/SKILL.md": "---\ndescription: Pays wages.\n---\nwords of payroll\n",
}


class Case(NamedTuple):
    """`evidence` is in a result, or in the project's files, if and only if the call has run."""

    key: str
    arguments: dict
    verdict: str  # in the audit log, where nobody answers an ask
    evidence: str
    listed: bool = True

    @property
    def kind(self):
        return self.key.partition(":")[0]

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
    Case("mcp:shop/order", {"item": "wine"}, "deny", "did order wine"),
    Case("mcp:shop/order", {"item": "tobacco"}, "deny", "did order tobacco"),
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
        files = {**FILES, "gatelist.yaml": policy.replace("SHOP", json.dumps(self.shop))}
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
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
