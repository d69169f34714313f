import os
import shutil
from contextlib import ExitStack

import pytest

from tests.web.consoles import listing_server, running_console

DEADLINE_MS = 60_000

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


# Not for the whole session: Playwright's event loop would stand in the way of the async tests.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if program is None:
        give_up = pytest.fail if os.environ.get("GATELIST_TEST_REQUIRE_ALL") else pytest.skip
        give_up("chromium is not on PATH; `apt-get install chromium` installs it")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=DEADLINE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A page on which a script error, a breach of the content policy or a dialog fails the test."""
    faults = []

    def on_console(message):
        # The browser also reports each refused request, which the page handles.
        if message.type == "error" and not message.text.startswith(("Failed to load", "WebSocket")):
            faults.append(message.text)

    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(DEADLINE_MS)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        yield page
    assert faults == []
