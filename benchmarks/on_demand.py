"""Tools on demand: the size of the list, how often a search finds the tool, and its speed."""

import json
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from benchmarks.context import CATALOGS
from benchmarks.rounds import Rows, figure, project, server_entry
from benchmarks.stdio import Client, connected, serve

MANY = 10_000


def _requests(name: str = "requests") -> list[tuple[str, list[str]]]:
    lines = Path(__file__).with_name(f"{name}.tsv").read_text().splitlines()
    pairs = (line.split("\t") for line in lines if not line.startswith("#"))
    return [(query, tools.split()) for query, tools in pairs]


def _policy(servers: dict[str, Any], *, on_demand: bool) -> dict[str, Any]:
    return {"servers": servers, "agents": {"a": {"mcp": {"on_demand": ["*"] * on_demand}}}}


def _search(client: Client, query: str) -> list[str]:
    result = client.request("tools/call", {"name": "search_tools", "arguments": {"query": query}})
    return [tool["name"].rpartition("__")[2] for tool in result["structuredContent"]["tools"]]


def _on_the_catalogs() -> Rows:
    servers = {file.stem: server_entry(file) for file in sorted(CATALOGS.glob("*.json"))}
    sizes = []
    for on_demand in (False, True):
        with (
            project(_policy(servers, on_demand=on_demand)) as file,
            connected(serve(file)[:-1]) as client,
        ):
            sizes.append(len(json.dumps(client.request("tools/list", {})["tools"])))
            if on_demand:
                hits = {
                    name: [bool({*_search(client, q)} & {*right}) for q, right in _requests(file)]
                    for name, file in (("tuning", "requests"), ("held-out", "held-out"))
                }
    rows = [("the list, against the whole list", f"**{sizes[1] / sizes[0]:.1%}**")]
    for name, half in hits.items():
        rows.append(
            (
                f"the right tool among the first five, {name} requests",
                f"**{sum(half)} of {len(half)}**",
            )
        )
    return rows


def _among_many() -> Rows:
    """Copies of the real definitions, each under another name."""
    real = [
        t
        for file in sorted(CATALOGS.glob("*.json"))
        for t in json.loads(file.read_bytes())["tools"]
    ]
    tools = [
        {**real[n % len(real)], "name": f"{real[n % len(real)]['name']}_{n}"} for n in range(MANY)
    ]
    times: dict[bool, list[float]] = {False: [], True: []}
    for on_demand, taken in times.items():
        with project("{}") as file:
            (catalog := file.with_name("tools.json")).write_text(json.dumps({"tools": tools}))
            file.write_text(json.dumps(_policy({"up": server_entry(catalog)}, on_demand=on_demand)))
            with connected(serve(file)) as client:
                for query, _ in _requests()[:21]:
                    start = perf_counter()
                    _search(client, query) if on_demand else client.request("tools/list", {})
                    taken.append((perf_counter() - start) * 1e3)
    pairs = {
        "the first": [each[0] for each in times.values()],
        "a later": [*map(median, times.values())],
    }
    return [
        (
            f"{which} search among {MANY:,} tools, ms",
            f"**{figure(search)}**; listing {figure(listing)} (ratio {search / listing:.2g})",
        )
        for which, (listing, search) in pairs.items()
    ]


def measure() -> Rows:
    if not CATALOGS.is_dir():
        return [("skipped", "set BENCHMARK_CATALOGS to a folder of recorded tool lists")]
    return [*_on_the_catalogs(), *_among_many()]
