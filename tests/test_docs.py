"""The manual's examples are run, so that they cannot go stale."""

import json
import re
import shlex
from pathlib import Path

import pytest
import yaml

from gatelist import Project
from gatelist.cli.dispatch import COMMANDS, command_parser
from gatelist.config.loader import parse_config
from gatelist.config.schema import PROJECT

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES):
    return [
        pytest.param(match[1], id=f"{page.name}:{text.count(chr(10), 0, match.start()) + 1}")
        for page in pages
        for text in [page.read_text()]
        for match in re.finditer(rf"(?ms)^```(?:{language})\n(.*?)^```", text)
    ]


def is_policy(block):
    """The others are CI workflows and the like."""
    data = yaml.safe_load(block.values[0])
    return isinstance(data, dict) and bool(data.keys() & PROJECT.schema["properties"].keys())


@pytest.mark.parametrize("text", list(filter(is_policy, blocks("yaml"))))
def test_each_policy_loads_and_passes_its_own_tests(text, tmp_path):
    project = Project(parse_config(text, tmp_path))
    assert project.warnings == []
    for test in project.config.data.get("tests", ()):
        policy = project.policy(test["agent"], test.get("channel"), test.get("via", ()))
        assert policy.decide(test["key"], test.get("args")).verdict == test["expect"], test


@pytest.mark.parametrize("code", blocks("python", [ROOT / "docs/library.md"]))
def test_the_librarys_examples_hold(code, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("script", blocks("sh|bash|console"))
def test_each_command_line_is_one_that_gatelist_takes(script):
    for line in re.findall(r"(?m)^(?:\$ )?(?:uv run )?gatelist (.*)", script.replace("\\\n", "")):
        words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
        words = words[: words.index("--")] if "--" in words else words
        command = next(word for word in words if word in COMMANDS)
        words.remove(command)
        assert command_parser(command).parse_args(words).run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_command_is_in_the_manual():
    manual = (ROOT / "docs/commands.md").read_text()
    assert [command for command in COMMANDS if f"`{command}" not in manual] == []


def test_the_readmes_client_snippet_starts_the_gateway(cli):
    (snippet,) = blocks("json", [ROOT / "README.md"])
    entry = json.loads(snippet.values[0].replace("/path/to/gatelist", str(ROOT)))
    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    requests = [("initialize", hello), ("tools/list", {})]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
        for number, (method, params) in enumerate(requests)
    ]
    output = cli(*entry["mcpServers"]["gatelist"]["args"], stdin="".join(lines)).stdout
    assert "git__git_status" in output
    assert "git_reset" not in output
