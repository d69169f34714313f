import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from gatelist.state.audit import Row
from tests.web.page.acts import button, cell


def line(key, time=None, **fields):
    row = dict.fromkeys(Row.__required_keys__, "") | {"v": 1, "agent": "clerk", "verdict": "deny"}
    row |= {"key": key, "via": [], "arguments": {}, "omitted": [], "surface": "hook"}
    return json.dumps({**row, "time": (time or datetime.now(UTC)).isoformat(), **fields}) + "\n"


def test_filter_by_an_agent_takes_in_its_delegates(console, log, page):
    log.append(line("own", agent="owner") + line("handed on", via=["owner"]) + line("other"))
    page.goto(console.url + "#log")
    page.get_by_label("Agent", exact=False).locator("visible=true").select_option("owner")
    expect(page.locator(".log .what")).to_have_text(["handed on", "own"])


@pytest.mark.parametrize("zone", ["Asia/Kathmandu", "America/Los_Angeles"])
def test_today_and_the_bars_go_by_the_local_day(console, log, page, zone):
    midnight = datetime.now(ZoneInfo(zone)).replace(hour=0, minute=0, second=0, microsecond=0)
    times = [midnight - timedelta(days=40), midnight - timedelta(seconds=1), midnight]
    log.append("".join(line(f"k{n}", time) for n, time in enumerate(times)))
    page.goto(console.url + "#log")
    for time in times:
        expect(page.get_by_title(f"{time:%b} {time.day}: 1 denial", exact=True)).to_be_attached()
    page.get_by_label("Period").select_option("Today")
    expect(page.locator(".log .what")).to_have_text(["k2"])


def test_filters_and_the_chart_cover_a_long_log(console, log, page):
    log.append(line("the first", agent="owner") + line("later", verdict="allow") * 21_000)
    page.goto(console.url + "#log?agent=owner")
    expect(page.locator(".log .what")).to_have_text(["the first"])
    expect(page.locator(".chart strong")).to_have_text("1 denial")


def test_row_stays_in_place_while_it_is_read(console, log, page):
    log.append(line("first"))
    page.goto(console.url + "#log")
    row = page.locator(".log details").filter(has_text="first")
    row.click()
    page.mouse.move(0, 0)
    before = row.bounding_box()["y"]
    log.append(line("second") + line("third"))
    expect(button(page, "Show 2 new calls")).to_be_visible()
    assert row.bounding_box()["y"] == before
    button(page, "Show 2 new calls").click()
    expect(page.locator(".log .what")).to_have_text(["third", "second", "first"])


def test_row_leads_to_its_cell_with_its_call_and_its_delegators(console, log, page):
    log.append(line("tools:bash", agent="owner", via=["clerk"], arguments={"command": "ls"}))
    page.goto(console.url + "#log?verdict=deny")
    page.locator(".log summary").click()
    page.get_by_role("link", name="Open in Access").click()
    expect(page.locator(".panel .title")).to_have_text("owner, as a delegate of clerktools:bash")
    expect(cell(page, "owner", "tools:bash")).to_have_id("matrix-cursor")
    expect(page.locator(".trial dd")).to_have_text(["ls"])
    expect(page.locator(".trial .badge")).to_have_text("Deny")
    page.go_back()
    expect(page.get_by_label("Verdict")).to_have_value("deny")


def test_empty_log_is_one_column_on_a_phone(console, page):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(console.url + "#log")
    expect(page.get_by_role("heading", name="No calls yet")).to_be_visible()
    # Measured in one step, since each draw replaces the elements.
    heading, advice = page.evaluate(
        "[...document.querySelectorAll('.log .empty :is(h2, h3, p)')]"
        ".map((part) => part.getBoundingClientRect().toJSON())"
    )
    assert 0 < heading["bottom"] <= advice["top"]
