import pytest
from playwright.sync_api import expect

from tests.web.page.acts import button, cell, edit, go


def test_health_follows_the_policy(console, shop, page):
    page.goto(console.url + "#health")
    servers = page.get_by_role("list", name="Servers").get_by_role("listitem")
    expect(servers).to_contain_text(["3 tools"])
    edit(shop, "servers:\n", "servers:\n  lost: {command: no-such-command}\n")
    expect(servers).to_contain_text(["Failed", "Running"])
    expect(page.get_by_role("list", name="Findings")).to_contain_text("'no-such-command' was not")


def test_narrow_screen_fits_every_view(console, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(console.url)
    cell(page, "clerk", "tools:read").click()
    expect(page.locator(".listing .outcome")).to_be_in_viewport(ratio=1)
    button(page, "Close").click()
    for view in ("Health", "Approvals", "Controls", "Log", "Chat", "Access"):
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


def test_address_holds_the_view_its_filters_and_the_cell(console, page):
    page.goto(console.url)
    page.get_by_label("Channel").select_option("slack")
    page.get_by_label("Search tools").fill("read")
    page.get_by_label("Filter agents").fill("own")
    page.get_by_label("Show").select_option("deny")
    cell(page, "owner", "tools:read", "Deny").click()
    page.get_by_label("or just the path").fill("notes.md")
    button(page, "Check this call").click()
    go(page, "Log")
    page.get_by_label("Period").select_option("today")
    page.get_by_label("Search keys").fill("a&b c")
    shared = page.context.new_page()
    shared.goto(page.url)
    expect(shared.get_by_label("Period")).to_have_value("today")
    expect(shared.get_by_label("Search keys")).to_have_value("a&b c")

    go(page, "Access")
    page.reload()
    expect(page.get_by_text("1 of 2 agents · 1 of 13 items")).to_be_visible()
    expect(page.locator(".listing")).to_contain_text("slack: {tools: {disabled: [read]}}")
    expect(page.locator(".trial dd")).to_have_text(["notes.md"])


@pytest.mark.parametrize(
    "line", ["db-server -p huntress", "db-server postgres://me:huntress@db/shop", "db huntress"]
)
def test_password_in_a_whole_command_line_is_masked(write, serve, page, line):
    write("gatelist.yaml", f"servers: {{db: {{command: '{line}'}}}}\nagents: {{a: {{}}}}")
    page.goto(serve().url + "#health")
    for name in ("Findings", "Servers"):
        expect(page.get_by_role("list", name=name)).to_contain_text("REDACTED")
    assert "huntress" not in page.content()


def test_names_and_words_that_settings_share_are_not_masked(write, serve, page):
    write(
        "gatelist.yaml",
        """
        servers:
          db: {command: x, args: [production, --token-env, DB_TOKEN], env: {KEY: "${DB_TOKEN}"}}
        agents:
          a:
            skills: {disabled: [production]}
            rules:
              - {pattern: tools:bash, action: deny, reason: "production token: set DB_TOKEN"}
        """,
    )
    page.goto(serve().url + "#health")
    findings = page.get_by_role("list", name="Findings")
    expect(findings).to_contain_text("needs the variable DB_TOKEN")
    expect(findings).to_contain_text("'production'")
    go(page, "Access")
    cell(page, "a", "tools:bash").click()
    expect(page.locator(".line pre")).to_contain_text("production token: set DB_TOKEN")
    assert "REDACTED" not in page.content()
