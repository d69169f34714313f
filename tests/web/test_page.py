"""The page, in Chromium, against a real console, real servers and a real gateway."""

import json
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from gatelist import Project
from gatelist.state.approvals import Approvals
from tests.scripted_model import ScriptedModel
from tests.services import eventually, running
from tests.web.consoles import GATELIST, listing_server, running_gateway

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>"


def cell(page, agent, key, verdict=""):
    return page.get_by_role("gridcell", name=f"{agent}, {key}: {verdict}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def say(page, text):
    expect(button(page, "Send")).to_be_visible()
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def chat(shop, start, model, page):
    shop.write_text(f"{shop.read_text()}model: openai-chat:scripted\n")
    page.goto(start(OPENAI_BASE_URL=f"{model.url}/v1", OPENAI_API_KEY="dummy").url + "#chat")
    return page.get_by_role("log")


def test_denied_tool_is_found_and_says_why(console, page):
    page.goto(console.url)
    expect(page.get_by_role("columnheader", name="Shop clerk")).to_contain_text("clerk≈")
    page.get_by_label("Search tools").fill("LEDGER")
    expect(page.locator(".row:not(.group)")).to_have_count(1)
    expect(cell(page, "owner", "mcp:shop/erase", "Allow")).to_be_visible()
    cell(page, "clerk", "mcp:shop/erase", "Deny").click()
    deciding = page.get_by_role("listitem").filter(has_text="decides")
    expect(deciding).to_contain_text("agent clerk")
    expect(deciding.locator("figure")).to_have_text("gatelist.yaml:13mcp: {disabled: [shop/erase]}")

    page.get_by_label("Search tools").fill("nothing of the kind")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_call_is_tried_and_channel_narrows(console, page):
    page.goto(console.url)
    cell(page, "owner", "tools:read", "Allow").click()
    arguments, trial = page.get_by_label("Arguments, as JSON"), page.locator(".trial")
    expect(arguments).to_have_value('{"path": ""}')
    for typed, answer in [("{", "not valid JSON"), ('{"path": ".env"}', "Secrets stay out.")]:
        arguments.fill(typed)
        button(page, "Check this call").click()
        expect(trial).to_contain_text(answer)
    expect(trial.locator(".badge")).to_have_text("Deny")

    page.get_by_label("Channel").select_option("slack")
    expect(cell(page, "owner", "tools:read", "Deny")).to_be_visible()
    expect(page.locator(".listing")).to_contain_text("slack: {tools: {disabled: [read]}}")
    assert console.get("log").json()["rows"] == []


def test_save_changes_the_cell_and_a_broken_save_does_not(console, shop, page):
    page.goto(console.url)
    cell(page, "clerk", "tools:write", "Allow").click()
    edit(shop, "disabled: [bash]", "disabled: [bash, write]")
    expect(cell(page, "clerk", "tools:write", "Deny")).to_be_visible()
    expect(page.locator(".listing")).to_contain_text("[bash, write]")

    edit(shop, "disabled: [bash, write]", "disabeld: [bash]")
    expect(page.get_by_role("alert")).to_contain_text("last good one")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("gatelist.yaml:11 unknown key 'disabeld'")
    cell(page, "clerk", "tools:write", "Deny").click()
    expect(page.locator(".listing")).to_contain_text("[bash, write]")

    edit(shop, "disabeld", "disabled")
    expect(cell(page, "clerk", "tools:write", "Allow")).to_be_visible()
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()


def test_health_follows_the_policy(console, shop, page):
    page.goto(console.url + "#health")
    servers = page.get_by_role("list", name="Servers").get_by_role("listitem")
    expect(servers).to_contain_text(["3 tools"])
    edit(shop, "servers:\n", "servers:\n  lost: {command: no-such-command}\n")
    expect(servers).to_contain_text(["Failed", "Running"])
    expect(page.get_by_role("list", name="Findings")).to_contain_text("'no-such-command' was not")


def test_gateway_ask_is_answered_each_way_and_logged(console, tmp_path, page):
    page.goto(console.url + "#approvals")
    eventually(Approvals(Project.load(tmp_path).state_dir).watched)
    waiting = page.locator(".ask:not(.settled)")
    note = f"{'x' * 5000} the end"
    with running_gateway(tmp_path, "clerk") as gateway:
        gateway.start_call("shop__refund", order=12345678901234567891, note=note, to="a\u202eb")
        expect(waiting.locator("dd")).to_have_text(["12345678901234567891", note, r"a\u202eb"])
        expect(page).to_have_title("(1) Approvals · gatelist")
        button(page, "Approve once").click()
        assert "ran refund" in gateway.result()

        gateway.start_call("shop__refund", order=2)
        button(page, "Deny").click()
        assert "ran refund" not in gateway.result()

        gateway.start_call("shop__refund", order=3)
        button(page, "Approve for the conversation").click()
        assert "ran refund" in gateway.result()
        expect(page.locator(".ask .state")).to_have_text(["Approved", "Denied", "Approved"])

        go(page, "Log")
        verdicts = page.locator(".log .badge")
        expect(verdicts).to_have_text(["Allow", "Deny", "Allow"])
        assert "ran refund" in gateway.call("shop__refund", order=4)
        gateway.call("shop__erase")
        expect(verdicts).to_have_text(["Deny", "Allow", "Allow", "Deny", "Allow"])
    expect(page.locator(".chart strong")).to_have_text("2 denials")
    page.get_by_label("Verdict").select_option("deny")
    expect(page.locator(".log .what")).to_have_text(["mcp:shop/erase", "mcp:shop/refund"])
    page.locator(".log summary").last.click()
    expect(page.locator(".log .facts")).to_contain_text("Answered byconsole")


@pytest.mark.parametrize(("choice", "code"), [("Approve once", 0), ("Deny", 2)])
def test_hooks_ask_is_answered(console, tmp_path, page, choice, code):
    page.goto(console.url + "#approvals")
    eventually(Approvals(Project.load(tmp_path).state_dir).watched)
    event = {"tool_name": "mcp__shop__refund", "tool_input": {"order": 7}}
    command = [*GATELIST, "hook", "codex", "--agent", "clerk"]
    with running(command, cwd=tmp_path, stdin=subprocess.PIPE, text=True) as hook:
        hook.stdin.write(json.dumps(event))
        hook.stdin.close()
        expect(page.locator(".ask header")).to_have_text("clerk wants to use mcp:shop/refundhook")
        expect(page.locator(".ask dd")).to_have_text(["7"])
        button(page, choice).click()
        assert hook.wait(60) == code


def test_console_watches_for_asks_only_while_a_page_is_open(console, tmp_path, page):
    approvals = Approvals(Project.load(tmp_path).state_dir)
    assert console.get("overview").status_code == 200
    assert not approvals.watched()
    page.goto(console.url)
    eventually(approvals.watched)
    page.close()
    eventually(lambda: not approvals.watched())


def test_refused_skill_is_not_offered_and_is_an_error(chat, model, page):
    page.get_by_label("Message").fill("/skill ")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(
        ["/skill haiku About haiku"]
    )
    page.keyboard.press("Tab")
    expect(page.get_by_label("Message")).to_have_value("/skill haiku ")
    say(page, "/skill payroll for March")
    expect(chat).to_contain_text("[error] skill payroll: ")
    assert model.requests == []


def test_chat_shows_refusals_takes_approvals_and_resumes(chat, model, page):
    calls = [{"tool": f"shop__{name}", "args": {"order": MARKUP}} for name in ("erase", "refund")]
    model.play([*calls, {"text": MARKUP}, {"text": "Still here"}])
    say(page, "Undo my order")
    expect(page.get_by_role("link", name="Approvals")).to_contain_text("1")
    button(page, "Approve once").click()
    expect(chat.locator(".call .badge")).to_have_text(["Refused", "Ran"])
    expect(chat.locator(".said p")).to_have_text([MARKUP])
    expect(chat.locator("img, script, b")).to_have_count(0)

    expect(button(page, "Send")).to_be_visible()
    page.reload()
    page.locator(".chat select").select_option("owner")
    page.get_by_role("button", name="Undo my order").click()
    expect(chat.locator(".call .badge")).to_have_text(["Refused", "Ran"])
    expect(page.locator(".chat select")).to_have_value("clerk")
    say(page, "And now?")
    expect(chat).to_contain_text("Still here")
    assert "Undo my order" in model.requests[-1].text


def test_chats_ask_is_answered_in_another_page(chat, model, page):
    model.play([{"tool": "shop__refund", "args": {"order": 7}}])
    say(page, "Undo my order")
    other = page.context.new_page()
    other.goto(page.url.replace("#chat", "#approvals"))
    button(other, "Approve once").click()
    expect(chat.locator(".ask .state")).to_have_text("Approved")
    expect(chat.locator(".call .badge")).to_have_text(["Ran"])


def test_turn_can_be_stopped(chat, model, page):
    held = threading.Event()
    model.play([{"text": "Too late", "after": held}])
    say(page, "Think hard")
    eventually(lambda: model.requests)
    button(page, "Stop").click()
    expect(chat).to_contain_text("Stopped.")
    held.set()
    expect(button(page, "Send")).to_be_visible()


def test_markup_in_names_and_descriptions_stays_text(tmp_path, write, start, page):
    server = listing_server(tmp_path, "shop", {"<b>odd": MARKUP})
    write("gatelist.yaml", f"servers:\n  shop: {server}\nagents:\n  a: {{name: '{MARKUP}'}}")
    page.goto(start().url)
    cell(page, "a", "mcp:shop/<b>odd").click()
    expect(page.get_by_role("rowheader", name="odd")).to_have_text(f"<b>odd{MARKUP}")
    expect(page.locator(".agent strong")).to_have_text(MARKUP)
    expect(page.locator(".description")).to_have_text(MARKUP)
    expect(page.locator(".line pre")).to_contain_text(MARKUP)
    expect(page.locator("main :is(img, script), .name b, .panel b")).to_have_count(0)


def test_large_matrix_draws_only_what_is_in_view_and_is_walked_by_keyboard(
    tmp_path, write, start, page
):
    server = listing_server(tmp_path, "big", {f"tool{n}": "" for n in range(2000)})
    agents = "".join(f"\n  a{n}: {{mcp: {{disabled: [big/tool{1950 + n}]}}}}" for n in range(50))
    write("gatelist.yaml", f"servers:\n  big: {server}\nagents:{agents}")
    page.goto(start().url)
    expect(page.get_by_text("50 agents · 2,008 items")).to_be_visible()
    page.get_by_role("treegrid").focus()
    for key in ("Control+End", "End", "Enter"):
        page.keyboard.press(key)
    expect(cell(page, "a49", "mcp:big/tool1999", "Deny")).to_be_in_viewport(ratio=0.9)
    expect(page.locator(".listing")).to_contain_text("a49: {mcp: {disabled: [big/tool1999]}}")
    assert page.get_by_role("gridcell").count() < 500
    page.keyboard.press("ArrowUp")
    expect(page.locator(".listing .badge")).to_have_text("Allow")
    page.keyboard.press("Escape")
    expect(page.get_by_label("Decision")).to_be_hidden()


def test_narrow_screen_fits_every_view(console, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(console.url)
    cell(page, "clerk", "tools:read").click()
    expect(page.locator(".listing .outcome")).to_be_in_viewport(ratio=1)
    button(page, "Close").click()
    for view in ("Health", "Approvals", "Log", "Chat", "Access"):
        go(page, view)
        expect(page).to_have_title(f"{view} · gatelist")
        overflow = page.locator("main > :visible").evaluate("e => e.scrollWidth - innerWidth")
        assert overflow <= 0, view


def test_empty_project_lost_console_and_stale_token_are_explained(write, start, page):
    write("gatelist.yaml", "version: 1")
    console = start()
    page.goto(console.url)
    expect(page.get_by_role("heading", name="No agents yet")).to_be_visible()
    console.process.terminate()
    console.process.wait()
    expect(page.get_by_role("alert")).to_contain_text("Connection lost")
    start(port=console.origin.rpartition(":")[2])
    expect(page.get_by_role("alert")).to_contain_text("The token has changed")
    page.reload()
    expect(page.get_by_role("heading")).to_have_text("This address needs its token")
