import json
import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from gatelist import Project
from gatelist.state.approvals import Approvals
from tests.guards import begin, guard_for
from tests.http.sdk_authority import guarded_server
from tests.http.test_login import sign_in
from tests.web.consoles import listing_server
from tests.web.page.acts import button, cell, edit, go


def call(shop, key="tools:list", agent="clerk", conversation=None):
    return begin(guard_for(Project.load(shop), agent, conversation=conversation), key, {}).wait()


def test_a_stop_holds_and_is_shown_on_every_view_until_it_is_resumed(store, shop, console, page):
    page.goto(console.url + "#controls")
    button(page, "Stop clerk").dblclick()
    banner = page.get_by_role("alert")
    for view in ("Access", "Health", "Approvals", "Log", "Chat", "Controls"):
        go(page, view)
        expect(banner).to_contain_text("Stopped: clerk.")
    assert (call(shop).allowed, call(shop, agent="owner").allowed) == (False, True)
    button(page, "Stop all").click()
    expect(banner).to_contain_text("every agent")
    assert call(shop, agent="owner").denied
    button(page, "Resume all").click()
    expect(banner).to_contain_text("Stopped: clerk.")
    button(page, "Resume clerk").click()
    expect(banner).to_be_empty()
    assert call(shop).allowed


def test_an_approval_that_stands_is_listed_with_its_time_and_revoked(shop, waiting, page):
    with ThreadPoolExecutor() as pool:
        for label, conversation in (
            ("Approve for the conversation", "one"),
            ("Approve for", "two"),
        ):
            asked = pool.submit(call, shop, "mcp:shop/refund", conversation=conversation)
            expect(waiting).to_contain_text("covers every call that this rule asks about")
            waiting.get_by_label("Length of the approval").select_option("1 hour")
            button(waiting, label).click()
            assert asked.result().allowed
            expect(waiting).to_have_count(0)
        assert call(shop, "mcp:shop/refund", conversation="three").allowed
        go(page, "Controls")
        standing = page.get_by_role("list", name="Standing approvals").get_by_role("listitem")
        expect(standing).to_contain_text(["1 hour left", "For one conversation"])
        button(standing.first, "Revoke").click()
        expect(standing).to_have_count(1)
        asked = pool.submit(call, shop, "mcp:shop/refund", conversation="three")
        go(page, "Approvals")
        button(waiting, "Deny").click()
        assert asked.result().denied


def test_an_agents_limits_and_sandbox_are_shown(shop, serve, page, write):
    write(".env", "KEY=1")
    own = {
        "limits": [{"pattern": "tools:*", "calls": 3, "per": "hour"}],
        "sandbox": {"mode": "auto", "hosts": {"allowed": ["example.org"]}},
    }
    edit(shop, "owner: {}", f"owner: {json.dumps(own)}")
    page.goto(serve().url + "#controls")
    card = page.get_by_role("article", name="owner")
    expect(card).to_contain_text("0 of 3 calls per hour")
    call(shop, agent="owner")
    expect(card).to_contain_text("1 of 3 calls per hour")
    card.get_by_text("Sandbox: auto").click()
    for term, text in [
        ("Hidden", ".env"),
        ("Read-only", "gatelist.yaml"),
        ("Hosts", "Open: example.org"),
        ("Not held", "made later"),
    ]:
        expect(card.locator(f"dt:text-is('{term}') + dd")).to_contain_text(text)


def test_a_cell_says_where_its_verdict_comes_from_and_what_is_on_demand(
    shop, serve, page, write, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    write("config/gatelist/policy.yaml", "ceiling: {tools: {disabled: [web_fetch]}}")
    write("more.yaml", "ceiling: {tools: {disabled: [glob]}}")
    github = listing_server(tmp_path, "github", {"create_issue": "Open one"})
    edit(shop, "servers:", f"include: [more.yaml]\nservers:\n  github: {github}")
    edit(
        shop, "owner: {}", "owner: {extends: ['preset:github-read-only'], mcp: {on_demand: [shop]}}"
    )
    page.goto(serve().url)
    for key, state in [
        ("tools:web_fetch", "Deny, Outer ceiling"),
        ("tools:glob", "Deny, Include"),
        ("mcp:github/create_issue", "Deny, Preset"),
        ("mcp:shop/browse", "Allow, On demand"),
    ]:
        page.get_by_label("Search tools and skills").fill(key)
        expect(cell(page, "owner", key, state)).to_be_visible()


def test_the_log_shows_what_an_observed_agent_would_have_been_refused(shop, serve, page):
    edit(shop, "    name: Shop clerk", "    permission_mode: observe")
    assert call(shop).allowed
    assert call(shop, "mcp:shop/erase").allowed
    page.goto(serve().url + "#log?verdict=would")
    expect(page.locator(".log summary")).to_have_text([re.compile("Would deny.*mcp:shop/erase")])


def test_a_server_that_needs_a_sign_in_says_so_and_then_joins(shop, serve, page):
    with guarded_server() as authority:
        edit(shop, "servers:", f"servers:\n  docs: {{url: '{authority.url}/mcp'}}")
        page.goto(serve().url + "#health")
        server = (
            page.get_by_role("list", name="Servers").get_by_role("listitem").filter(has_text="docs")
        )
        expect(server).to_contain_text("gatelist login docs")
        sign_in(Project.load(shop))
        expect(server).to_contain_text("Running")


def test_the_length_of_an_approval_is_in_view_on_a_phone(shop, waiting, page):
    page.set_viewport_size({"width": 390, "height": 800})
    with ThreadPoolExecutor() as pool:
        pool.submit(call, shop, "mcp:shop/refund")
        expect(waiting.get_by_label("Length of the approval")).to_be_in_viewport(ratio=1)
        button(waiting, "Deny").click()


def test_a_double_click_revokes_one_approval(shop, serve, page):
    approvals = Approvals(Project.load(shop).state_dir)
    approvals.stand("clerk", None, ["one", "two"], "me", 600)
    page.goto(serve().url + "#controls")
    rows = page.get_by_role("list", name="Standing approvals").get_by_role("listitem")
    button(rows.first, "Revoke").click()
    expect(rows).to_have_count(1)
    button(rows.first, "Revoke").dispatch_event("click", {"detail": 2})
    button(page, "Stop all").click()
    expect(page.get_by_role("alert")).to_contain_text("Stopped")
    assert len(approvals.all_standing()) == 1


def test_a_stopped_agent_that_has_left_the_policy_can_be_resumed(shop, serve, page, cli):
    cli("stop", "owner")
    edit(shop, "owner: {}", "boss: {}")
    page.goto(serve().url + "#controls")
    button(page, "Resume owner").click()
    expect(page.get_by_role("article", name="owner")).to_have_count(0)
