import json
import os
import subprocess

import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect

from gatelist import Project
from gatelist.state.approvals import Approvals
from tests.services import eventually, running
from tests.web.consoles import GATELIST, running_gateway
from tests.web.page.acts import PHONE, button, centre, edit, go


def test_gateway_ask_is_answered_each_way_and_logged(store, waiting, tmp_path, page):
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
        expect(page.locator(".ask .badge")).to_have_text(["Approved", "Denied", "Approved"])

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
def test_hooks_ask_is_answered(waiting, tmp_path, page, choice, code):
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


def test_ask_goes_when_its_caller_is_killed(waiting, tmp_path, page):
    with running_gateway(tmp_path, "clerk") as gateway:
        gateway.start_call("shop__refund")
        expect(button(waiting, "Approve once")).to_be_enabled()
        gateway.process.kill()
        gateway.process.wait()
    # The press comes before the page has heard, or finds no button.
    page.evaluate("document.querySelector('.ask button')?.click()")
    expect(page.locator(".ask .state")).to_contain_text("No longer waiting")
    expect(page.locator(".ask .badge")).to_have_count(0)


def test_ask_goes_when_a_real_client_cancels_it(waiting, log, tmp_path, page):
    from mcp import Client, StdioServerParameters

    command, *args = [*GATELIST, "serve", "--agent", "clerk"]
    server = StdioServerParameters(command=command, args=args, cwd=tmp_path, env=dict(os.environ))
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        call = portal.start_task_soon(client.call_tool, "shop__refund", {"order": 7})
        expect(waiting.locator("dd")).to_have_text(["7"])
        call.cancel()
        expect(page.locator(".ask .state")).to_contain_text("No longer waiting")
        assert portal.call(client.call_tool, "shop__browse").content[0].text == "ran browse"
    assert sorted((row["key"], row["verdict"]) for row in log.rows()) == [
        ("mcp:shop/browse", "allow"),
        ("mcp:shop/refund", "deny"),
    ]


def test_invisible_characters_are_shown_as_marked_escapes(waiting, tmp_path):
    unseen = "\u200d\u2060\ufeff\xad\u3164\ufe0f\xa0\u2800\u2028\r\U000e0041"
    escapes = r"\u200d\u2060\ufeff\u00ad\u3164\ufe0f\u00a0\u2800\u2028\u000d\u{e0041}"
    with running_gateway(tmp_path, "clerk") as gateway:
        arguments = {"to": f"é{unseen}", "a\u200e": ["\u2062"], "spelt": r"\u200b 日本 🙂"}
        gateway.start_call("shop__refund", **arguments)
        expect(waiting.locator("mark")).to_have_text([escapes, r"\u200e", r"\u2062"])
        expect(waiting.locator("dd").last).to_have_text(r"\u200b 日本 🙂")


def test_ask_below_the_screen_is_pointed_to_and_cards_keep_their_place(waiting, tmp_path, page):
    page.set_viewport_size(PHONE)
    with running_gateway(tmp_path, "clerk") as gateway:
        gateway.start_call("shop__refund", note="line\n" * 60)
        expect(waiting).to_have_count(1)
        gateway.start_call("shop__refund", order=2)
        pointer = button(page, "1 ask waits out of view")
        expect(pointer).to_be_in_viewport(ratio=1)
        pointer.click()
        first, second = page.locator(".ask").all()
        expect(second).to_be_in_viewport(ratio=0.9)

        where = centre(button(first, "Approve once"))
        before = second.bounding_box()
        page.mouse.click(*where)
        expect(first).to_contain_text("Approved")
        assert second.bounding_box() == before


def test_waiting_ask_says_so_while_the_connection_is_lost(console, state_dir, tmp_path, page):
    page.add_init_script(
        """globalThis.WebSocket = class extends WebSocket {
          constructor(address) {
            super(globalThis.isDown ? address.replace("/api/live", "/nowhere") : address);
            globalThis.feed = this;
          }
        }"""
    )
    page.goto(console.url + "#approvals")
    with Approvals(state_dir).watching(), running_gateway(tmp_path, "clerk") as gateway:
        gateway.start_call("shop__refund")
        expect(button(page, "Approve once")).to_be_enabled()
        page.evaluate("isDown = true, feed.close()")
        expect(page.get_by_role("alert")).to_contain_text("Connection lost")
        expect(page.locator(".ask:not(.settled)")).to_contain_text("may still be waiting")
        expect(button(page, "Approve once")).to_be_disabled()
        page.evaluate("isDown = false")
        button(page, "Approve once").click()
        assert "ran refund" in gateway.result()


def test_connection_that_falls_silent_counts_as_lost(console, page):
    page.clock.install()
    page.route_web_socket(lambda url: "/api/live" in url, lambda route: None)
    page.goto(console.url + "#approvals")
    page.clock.fast_forward(11_000)
    expect(page.get_by_role("alert")).to_contain_text("Connection lost")
    expect(page.get_by_text("Asks may be waiting")).to_be_visible()


def test_policy_tightened_during_an_ask_gives_one_row(waiting, shop, tmp_path, page):
    with running_gateway(tmp_path, "clerk") as gateway:
        gateway.start_call("shop__refund")
        expect(waiting).to_have_count(1)
        edit(shop, "action: ask", "action: deny")
        button(page, "Approve for").click()
        assert "ran refund" not in gateway.result()
    assert Approvals(Project.load(shop).state_dir).all_standing() == []
    go(page, "Log")
    expect(page.locator(".log summary .badge")).to_have_text(["Deny"])


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
def test_database_outage_is_said_and_outlasted(store, postgres, waiting, tmp_path, page):
    with postgres.outage(os.environ["GATELIST_DATABASE_URL"]):
        expect(page.get_by_role("alert")).to_contain_text("database")
        expect(page.get_by_text("Asks may be waiting")).to_be_visible()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    with running_gateway(tmp_path, "clerk") as gateway:
        gateway.start_call("shop__refund")
        button(page, "Approve once").click()
        assert "ran refund" in gateway.result()
