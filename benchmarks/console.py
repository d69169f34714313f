"""The console's matrix with 50 agents and 2,000 items, in headless Chromium at 1440 x 900.

A save must reach its cell in no more time than `show` takes for one agent (aim: half).
"""

import json
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

from playwright.sync_api import Page, sync_playwright

from benchmarks.rounds import GATELIST, Rows, compared, figure, project, server_entry

# With the 8 native tools, 2,000 items.
AGENTS, SERVERS, TOOLS_EACH = 50, 4, 498
ACTS = ("scroll three rows", "jump to other rows", "scroll sideways", "type in the search")

SHOWN = """async (selector) => {
  for (const end = Date.now() + 120_000; !document.querySelector(selector); ) {
    if (Date.now() > end) throw new Error(`no ${selector}`);
    await new Promise(requestAnimationFrame);
  }
}"""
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


def _policy(**first_agent: object) -> dict[str, object]:
    agents: dict[str, dict[str, object]] = {
        f"a{n}": {
            "mcp": {"disabled": [f"s{n % SERVERS}/*{n % 10}"]},
            "rules": [{"pattern": f"mcp:*/tool_{n}*", "action": "ask"}],
        }
        for n in range(AGENTS)
    }
    agents["a0"].update(first_agent)
    servers = {f"s{n}": server_entry(TOOLS_EACH) for n in range(SERVERS)}
    return {"servers": servers, "agents": agents}


def _until(act: Callable[[], object], page: Page, selector: str) -> float:
    """It looks in every frame. A locator would look again only after as much as half a second."""
    start = perf_counter()
    act()
    page.evaluate(SHOWN, selector)
    return perf_counter() - start


def _show(file: Path) -> float:
    start = perf_counter()
    subprocess.run([*GATELIST, "show", "a0"], cwd=file.parent, check=True, capture_output=True)
    return perf_counter() - start


def _rows(page: Page, url: str, file: Path) -> Rows:
    def cell(verdict: str) -> str:
        return f'[aria-label="a0, tools:bash: {verdict}"]'

    drawn = _until(lambda: page.goto(url), page, cell("Allow"))
    page.get_by_text("50 agents · 2,000 items").wait_for()
    opened = _until(page.locator(cell("Allow")).click, page, ".trail")
    page.keyboard.press("Escape")
    edited = json.dumps(_policy(tools={"disabled": ["bash"]}), indent=1)
    saves = [(edited, "Deny"), (file.read_text(), "Allow")] * 3
    changed = median(
        _until(partial(file.write_text, text), page, cell(seen)) for text, seen in saves
    )
    shown = median(_show(file) for _ in range(3))
    return [
        (f"open the page, start {SERVERS} servers and draw the matrix, s", figure(drawn)),
        ("open a cell, s", figure(opened)),
        *compared(
            {
                "save the policy, until the cell changes, s": {
                    "gatelist": changed,
                    "`show` for one agent": shown,
                }
            }
        ),
        *((f"{act}, ms", figure(median(page.evaluate(TIMED, act)))) for act in ACTS),
    ]


def measure() -> Rows:
    chromium = shutil.which("chromium")
    if chromium is None:
        return [("skipped", "install chromium")]
    with project(_policy()) as file, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        command = [*GATELIST, "web", "--port", "0", "-c", str(file)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as console:
            try:
                assert console.stdout
                return _rows(page, console.stdout.readline().split()[-1], file)
            finally:
                console.terminate()
