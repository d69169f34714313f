"""Times the matrix with 50 agents and 2,000 items: python -m tests.web.measure"""

import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tests.web.consoles import listing_server, running_console

AGENTS, SERVERS, TOOLS_EACH = 50, 4, 498

# The milliseconds from each act until the frame that shows it has been painted.
TIMED = """async (name) => {
  const grid = document.querySelector(".grid");
  const search = document.querySelector(".access input");
  const act = {
    "scroll three rows": () => (grid.scrollTop += 108),
    "jump to other rows": (n) => (grid.scrollTop = (n * 7919) % grid.scrollHeight),
    "scroll sideways": (n) => (grid.scrollLeft = n * 90),
    "type in the search": (n) => {
      search.value = "tool_1".slice(0, n % 7);
      search.dispatchEvent(new Event("input"));
    },
  }[name];
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const times = [];
  for (let n = 0; n < 50; n++) {
    const began = performance.now();
    act(n);
    await painted();
    times.push(performance.now() - began);
  }
  return times;
}"""


def write_project(root):
    tools = {f"tool_{n}": f"Does job {n} of many, and says how it went." for n in range(TOOLS_EACH)}
    lines = ["servers:"]
    lines += [f"  s{n}: {listing_server(root, f's{n}', tools)}" for n in range(SERVERS)]
    lines += ["agents:"]
    lines += [
        f"  a{n}: {{name: Agent {n}, mcp: {{disabled: ['s{n % SERVERS}/*{n % 10}']}},"
        f" rules: [{{pattern: 'mcp:*/tool_{n}*', action: ask}}]}}"
        for n in range(AGENTS)
    ]
    (root / "gatelist.yaml").write_text("\n".join(lines))


def report_wait(name, act, locator):
    began = time.monotonic()
    act()
    locator.wait_for(timeout=120_000)
    print(f"{name}: {time.monotonic() - began:.2f} s")


def measure(page, url, policy):
    report_wait("first matrix", lambda: page.goto(url), page.get_by_text("50 agents · 2,000 items"))
    cell = '[aria-label="a0, tools:bash: {}"]'
    report_wait("open a cell", page.locator(cell.format("Allow")).click, page.locator(".trail"))
    page.keyboard.press("Escape")
    edited = policy.read_text().replace("Agent 0,", "Agent 0, tools: {disabled: bash},")
    denied = page.locator(cell.format("Deny"))
    report_wait("save to changed cell", lambda: policy.write_text(edited), denied)
    for name in (
        "scroll three rows",
        "jump to other rows",
        "scroll sideways",
        "type in the search",
    ):
        times = page.evaluate(TIMED, name)
        print(f"{name}: median {median(times):.0f} ms, worst {max(times):.0f} ms")
    print(f"cells in the page: {page.locator('.cell').count()}")


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        root = Path(folder)
        write_project(root)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        with running_console(root, GATELIST_STATE_DIR=str(root / "state")) as console:
            measure(page, console.url, root / "gatelist.yaml")


if __name__ == "__main__":
    main()
