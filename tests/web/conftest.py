from contextlib import ExitStack

import pytest

from tests.web.consoles import listing_server, running_console

POLICY = """\
servers:
  shop: SHOP
ceiling:
  rules:
    - {pattern: "tools:*", when: {path: .env}, action: deny, reason: Secrets stay out.}
channels:
  slack: {tools: {disabled: [read]}}
agents:
  clerk:
    name: Shop clerk
    tools: {disabled: [bash]}
    skills: {disabled: [payroll]}
    mcp: {disabled: [shop/erase]}
    rules:
      - {pattern: "mcp:shop/refund", action: ask}
  owner: {}
"""
TOOLS = {"browse": "Look at the shelves", "refund": "Give money back", "erase": "Drop the ledger"}


@pytest.fixture
def shop(tmp_path, write):
    """A project with a server, two skills and two agents. Gives its policy file."""
    for name in ("haiku", "payroll"):
        skill = f"---\nname: {name}\ndescription: About {name}\n---\nThe {name} body"
        write(f".agents/skills/{name}/SKILL.md", skill)
    return write("gatelist.yaml", POLICY.replace("SHOP", listing_server(tmp_path, "shop", TOOLS)))


@pytest.fixture
def start(tmp_path):
    """Start `gatelist web` in the test's project folder."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(running_console(tmp_path, **options))


@pytest.fixture
def console(shop, start):
    return start()
