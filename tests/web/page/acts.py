"""What a person does on the page."""

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>"
PHONE = {"width": 390, "height": 760}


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


def centre(target):
    """Where the pointer goes, once the target takes clicks."""
    expect(target).to_be_enabled()
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
