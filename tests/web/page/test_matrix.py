from playwright.sync_api import expect

from tests.web.consoles import listing_server
from tests.web.page.acts import MARKUP, PHONE, button, cell, edit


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
    expect(arguments).to_have_attribute("placeholder", '{"path": ""}')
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


def test_markup_in_names_and_descriptions_stays_text(tmp_path, write, serve, page):
    server = listing_server(tmp_path, "shop", {"<b>odd": MARKUP})
    write("gatelist.yaml", f"servers:\n  shop: {server}\nagents:\n  a: {{name: '{MARKUP}'}}")
    page.goto(serve().url)
    cell(page, "a", "mcp:shop/<b>odd").click()
    expect(page.get_by_role("rowheader", name="odd")).to_have_text(f"<b>odd{MARKUP}")
    expect(page.locator(".agent strong")).to_have_text(MARKUP)
    expect(page.locator(".description")).to_have_text(MARKUP)
    expect(page.locator(".line pre")).to_contain_text(MARKUP)
    expect(page.locator("main :is(img, script), .name b, .panel b")).to_have_count(0)


def test_large_matrix_draws_only_what_is_in_view_and_is_walked_by_keyboard(
    tmp_path, write, serve, page
):
    server = listing_server(tmp_path, "big", {f"tool{n}": "" for n in range(2000)})
    agents = "".join(f"\n  a{n}: {{mcp: {{disabled: [big/tool{1950 + n}]}}}}" for n in range(50))
    write("gatelist.yaml", f"servers:\n  big: {server}\nagents:{agents}")
    page.goto(serve().url)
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


def test_plain_line_or_path_is_tried_and_follows_a_save(console, shop, page):
    page.goto(console.url)
    trial = page.locator(".trial")
    for key, typed in [("tools:read", "./.env"), ("tools:bash", "{ cat .env; }")]:
        cell(page, "owner", key).click()
        page.get_by_label("or just the").fill(typed)
        button(page, "Check this call").click()
        expect(trial.locator("dd")).to_have_text([typed])
        expect(trial.locator(".badge")).to_have_text("Deny")
    edit(shop, "action: deny", "action: ask")
    expect(trial.locator(".badge")).to_have_text("Ask")


def test_deciding_step_shows_the_required_line_or_the_whole_rule(write, serve, page):
    write(
        "gatelist.yaml",
        """
        agents:
          needy:
            tools: {disabled: [bash]}
            mcp:
              required: [ledger]
          careful:
            rules:
              - pattern: tools:read
                action: deny
                reason: >
                  Not today.

              # The next rule.
              - {pattern: tools:write, action: ask}
        """,
    )
    page.goto(serve().url)
    deciding = page.get_by_role("listitem").filter(has_text="decides").locator("pre")
    cell(page, "needy", "tools:read", "Deny").click()
    expect(deciding).to_have_text("required: [ledger]")
    cell(page, "careful", "tools:read", "Deny").click()
    expect(deciding).to_have_text("- pattern: tools:read action: deny reason: > Not today.")


def test_banner_names_an_unknown_key_under_an_agents_mcp(console, shop, page):
    page.goto(console.url)
    edit(shop, "mcp: {disabled:", "mcp: {zzz:")
    expect(page.get_by_role("alert")).to_contain_text("unknown key 'zzz' in agents.clerk.mcp")


def test_names_can_be_read_on_a_phone(tmp_path, write, serve, page):
    server = listing_server(tmp_path, "forge", {"list_pull_request_review_comments_by_author": ""})
    agent = "release-notes-and-changelog-writer: {name: Writer of release notes and changelogs}"
    write("gatelist.yaml", f"servers: {{forge: {server}}}\nagents: {{{agent}}}")
    page.set_viewport_size(PHONE)
    page.goto(serve().url + "#access?search=forge")
    expect(page.get_by_role("rowheader", name="list_pull")).to_be_visible()
    is_cut = "e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight + 1"
    names = page.locator(".row .name :is(code, strong), .agent :is(code, strong)")
    assert names.evaluate_all(f"all => all.map({is_cut})") == [False] * 4


def test_only_the_columns_in_view_are_worked_out_unless_a_filter_compares(write, serve, page):
    agents = "".join(f"\n  a{n}: {{}}" for n in range(60))
    write("gatelist.yaml", f"agents:{agents}\n  last: {{tools: {{disabled: [grep]}}}}")
    asked = set()
    page.on("request", lambda r: "/api/cells" in r.url and asked.update(r.post_data_json["agents"]))
    page.goto(serve().url)
    expect(page.get_by_role("gridcell", name="a7 has 8 of 8")).to_be_visible()
    assert len(asked) < 20
    page.get_by_label("Show").select_option("differing")
    expect(page.locator(".row:not(.group) .name code")).to_have_text(["grep"])
