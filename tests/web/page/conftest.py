"""The page, in one Chromium, against a real console, real servers and a real gateway."""

import os
import shutil
from contextlib import ExitStack

import pytest

from gatelist import Project
from gatelist.state.approvals import Approvals
from gatelist.state.audit import open_log
from tests.scripted_model import ScriptedModel
from tests.services import eventually
from tests.state.stores import postgres, store
from tests.web.consoles import threaded_console

__all__ = ["postgres", "store"]

DEADLINE_MS = int(os.environ.get("GATELIST_TEST_PAGE_MS", 60_000))


# Not for the whole session: Playwright's event loop would stand in the way of the async tests.
@pytest.fixture(scope="package")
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
def page(browser, zone):
    """A page on which a script error, a breach of the content policy or a dialog fails the test."""
    faults = []

    def on_console(message):
        # The browser also reports each refused request, which the page handles.
        if message.type == "error" and not message.text.startswith(("Failed to load", "WebSocket")):
            faults.append(message.text)

    viewport = {"width": 1280, "height": 900}
    with browser.new_context(viewport=viewport, timezone_id=zone, locale="en-US") as context:
        context.set_default_timeout(DEADLINE_MS)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        yield page
    assert faults == []


@pytest.fixture
def zone():
    return "UTC"


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(threaded_console(tmp_path))


@pytest.fixture
def console(shop, serve):
    return serve()


@pytest.fixture
def state_dir(shop):
    return Project.load(shop).state_dir


@pytest.fixture
def log(state_dir):
    return open_log(state_dir)


@pytest.fixture
def waiting(console, state_dir, page):
    """Opens Approvals, and gives the cards that wait."""
    page.goto(console.url + "#approvals")
    eventually(Approvals(state_dir).watched)
    return page.locator(".ask:not(.settled)")


@pytest.fixture
def model(shop, monkeypatch):
    pytest.importorskip("pydantic_ai")
    shop.write_text(f"{shop.read_text()}model: openai-chat:scripted\n")
    with ScriptedModel() as model:
        model.stand_in(monkeypatch)
        yield model


@pytest.fixture
def chat(model, console, page):
    page.goto(console.url + "#chat")
    return page.get_by_role("log")
