import json
import os
import threading

import pytest
from playwright.sync_api import expect

from gatelist.chat.store import Conversations
from tests.services import eventually
from tests.web.consoles import threaded_console
from tests.web.page.acts import MARKUP, button, centre, edit, say

REFUND = {"tool": "shop__refund", "args": {"order": 7}}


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


def test_chat_shows_refusals_takes_approvals_and_resumes(store, chat, model, page):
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
    expect(chat.locator(".ask .state")).to_have_text("Approved by the chat's user")
    expect(chat.locator(".call .approval")).to_have_text("Approved once by the chat's user.")
    page.locator(".chat select").select_option("owner")
    expect(chat).to_contain_text("Talk to owner")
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
    other.goto(page.url.partition("#")[0] + "#approvals")
    button(other, "Approve once").click()
    expect(chat.locator(".ask .state")).to_have_text("Approved by console")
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


def test_second_click_on_approve_does_not_answer_the_next_ask(chat, model, page):
    model.play([{"text": "line\n" * 60}, {"calls": [REFUND, REFUND]}])
    say(page, "Fill the screen")
    say(page, "Undo both orders")
    expect(button(page, "Approve once")).to_be_visible()
    # It presses in the moment at which the next card comes, however slow this machine is.
    chat.evaluate(
        """(list) => new MutationObserver((_, observer) => {
          const next = list.querySelectorAll(".ask")[1]?.querySelector("button");
          if (next) next.click(), observer.disconnect();
        }).observe(list, { childList: true })"""
    )
    button(page, "Approve once").dblclick()
    second = chat.locator(".ask").nth(1)
    where = centre(button(second, "Approve once"))
    page.mouse.move(*where)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(second, "Deny").click()
    expect(chat.locator(".call .badge")).to_have_text(["Ran", "Refused"])


def test_turn_goes_on_after_a_double_click_and_out_of_sight(chat, model, page):
    held = threading.Event()
    model.play([{**REFUND, "after": held}, {"text": "Refunded"}])
    page.get_by_label("Message").fill("Take your time")
    button(page, "Send").dblclick()
    expect(chat.get_by_text("Working")).to_be_visible()
    conversation = page.get_by_role("button", name="Take your time")
    conversation.click()
    button(page, "New").click()
    page.locator(".chat select").select_option("owner")
    expect(conversation).to_contain_text("working")
    held.set()
    expect(conversation).to_contain_text("waits for you")
    conversation.click()
    button(page, "Approve once").click()
    expect(chat.locator(".said p")).to_have_text(["Refunded"])
    expect(chat.get_by_text("Working")).to_be_hidden()


@pytest.mark.parametrize(
    "name", ["anthropic:m", "google:gemini-m", "openai-responses:m", "openai-chat:m"]
)
def test_provider_streams_calls_resumes_and_marks_a_cut_answer(chat, model, shop, page, name):
    edit(shop, "openai-chat:scripted", name)
    frames = []
    page.on("websocket", lambda each: each.on("framereceived", lambda text: frames.append(text)))
    model.play([{"tool": "shop__browse"}, {"text": "All there"}, {"text": "Half", "cut": "limit"}])
    say(page, "What is in stock?")
    expect(chat.locator(".said")).to_have_text(["clerkAll there"])
    expect(button(page, "Send")).to_be_visible()
    assert {"type": "delta", "text": "All there", "agent": "clerk", "via": []} in map(
        json.loads, frames
    )
    page.reload()
    expect(chat.locator(".call .badge")).to_have_text(["Ran"])
    say(page, "And more?")
    expect(chat.locator(".said")).to_have_text(
        ["clerkAll there", "clerkHalfThis answer was cut off"]
    )
    assert "ran browse" in model.requests[-1].results[0]
    assert "All there" in model.requests[-1].text


def test_broken_stream_is_marked_and_a_providers_error_says_what_to_do(chat, model, page):
    model.play([{"text": "Half", "cut": "stream"}, {"status": 401}])
    say(page, "One")
    expect(chat.locator(".said .badge")).to_have_text("This answer was cut off")
    say(page, "Two")
    expect(chat.locator(".notice")).to_have_text(
        "The model 'scripted' failed: its provider refused the API key. Set a valid one, and start"
        " gatelist again. (HTTP 401: scripted failure)"
    )


def test_call_that_ran_when_the_console_was_killed_is_in_the_conversation(
    model, start, tmp_path, page
):
    os.mkfifo(tmp_path / "gate")
    commands = ("echo first done", "cat gate")
    model.play([{"calls": [{"tool": "bash", "args": {"command": each}} for each in commands]}])
    console = start()
    page.goto(console.url + "#chat?agent=owner")
    say(page, "Run both")
    with open(tmp_path / "gate", "w"):  # it opens once `cat` runs
        expect(page.locator(".call .badge")).to_have_text(["Ran"])
        console.process.kill()
        console.process.wait()
    with threaded_console(tmp_path) as again:
        page.goto(f"{again.url}#{page.url.partition('#')[2]}")
        expect(page.locator(".call summary")).to_have_text(
            ["bashecho first doneRan", "bashcat gatecut off"]
        )
        expect(page.get_by_role("log")).to_contain_text("This turn did not finish")
        say(page, "Go on")
        expect(page.locator(".said p")).to_have_text(["done"])
    first, second = model.requests[-1].results
    assert "first done" in first
    assert "may or may not have run" in second


@pytest.mark.parametrize("begun", [False, True])
def test_renamed_agent_leaves_the_others_and_a_note(chat, shop, page, begun):
    expect(chat).to_contain_text("Talk to Shop clerk")
    if begun:
        say(page, "/skills")
        expect(chat).to_contain_text("haiku")
    edit(shop, "  clerk:", "  seller:")
    expect(page.locator(".note")).to_contain_text("'clerk' is no longer in the policy")
    button(page, "New").click()
    expect(chat).to_contain_text("Talk to Shop clerk (seller)")
    expect(page.locator(".chat option")).to_have_text(["Shop clerk (seller)", "owner"])


def test_refused_skill_that_is_typed_whole_is_not_swapped_for_another(write, chat, page):
    write(".agents/skills/payroll-help/SKILL.md", "---\ndescription: Help\n---\nBody")
    page.reload()
    page.get_by_label("Message").fill("/skill payroll")
    expect(page.get_by_role("option", name="payroll-help")).to_be_visible()
    page.keyboard.press("Enter")
    expect(chat).to_contain_text("[error] skill payroll: 'payroll' is disabled")


def test_every_conversation_can_be_reached(store, console, state_dir, page):
    for n in range(101):
        Conversations(state_dir).begin(f"c{n}", "clerk", None, f"Topic {n}%")
    page.goto(console.url + "#chat")
    listed = page.get_by_role("list", name="Conversations").get_by_role("button")
    expect(listed).to_have_count(100)
    button(page, "Show older").click()
    expect(listed).to_have_count(101)
    expect(button(page, "Show older")).to_be_hidden()
    page.get_by_label("Search conversations").fill("TOPIC 77%")
    expect(listed).to_contain_text(["Topic 77%"])
