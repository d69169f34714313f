"""Compares with the real opencode. GATELIST_TEST_CLIENTS names the npm folder that holds it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from gatelist.clients.importers.draft import identifier
from gatelist.clients.importers.files import read_file
from tests.clients.importers.opencode_model import STRICTNESS, calls, evaluate

CLIENTS = os.environ.get("GATELIST_TEST_CLIENTS")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CLIENTS, reason="GATELIST_TEST_CLIENTS is not set"),
    pytest.mark.timeout(3600),
]
SWITCHED_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")


@pytest.fixture
def printed_rules(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "npm_config_offline": "true"}
    environment |= {f"OPENCODE_DISABLE_{name}": "1" for name in SWITCHED_OFF}

    def printed_rules(folder, agent):
        subprocess.run(["git", "init", "-q", folder], check=True)
        program = Path(CLIENTS, "node_modules/.bin/opencode")
        # Into a file, because it ends before a pipe has taken a long answer.
        with (home / "answer.json").open("w") as answer:
            subprocess.run(
                ["unshare", "--map-root-user", "--net", program, "debug", "agent", agent],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=answer,
                check=True,
            )
        rules = json.loads((home / "answer.json").read_text())["permission"]
        return [(rule["permission"], rule["pattern"], rule["action"]) for rule in rules]

    return printed_rules


def examples(rules, *permissions):
    patterns = [p for name, p, _ in rules if name in permissions and p[0] not in "./~>"]
    return sorted({re.sub(r"\*+", filler, p) for p in patterns for filler in ("x", "y/z")})


def projects(corpus, tmp_path):
    """Each author's agents under their config, and each config alone."""
    configs = sorted((corpus / "opencode-config").rglob("*.json*"))
    layouts = [(config, []) for config in configs]
    for author in sorted((corpus / "opencode-agents").iterdir()):
        own = sorted((c for c in configs if author.name in c.parts), key=lambda c: len(c.parts))
        layouts.append((own[0] if own else None, sorted(author.rglob("*.md"))))
    for number, (config, agents) in enumerate(layouts):
        folder = tmp_path / str(number)
        (folder / ".opencode/agents").mkdir(parents=True)
        if config:
            # Other people's plugins and servers are not for a test to run.
            fields = read_file(config, config.name).root.value
            kept = {key: fields[key] for key in ("permission", "tools", "agent") if key in fields}
            (folder / "opencode.json").write_text(json.dumps(kept))
        for agent in agents:
            # opencode refuses to start on a colour that it does not know.
            text = re.sub(r"(?m)^color:.*\n", "", agent.read_text("utf-8"))
            (folder / ".opencode/agents" / agent.name).write_text(text, "utf-8")
        yield folder


def test_imported_verdicts_agree_with_the_rules_that_opencode_prints(
    corpus, tmp_path, load_import, printed_rules
):
    agents, compared, wider, stricter = 0, 0, [], []
    for folder in projects(corpus, tmp_path):
        result = load_import(folder)
        for agent, spec in result.project.agents.items():
            if any(agent in other.extends for other in result.project.agents.values()):
                continue
            rules = printed_rules(folder, spec.name or agent)
            agents += 1
            paths = [
                "a.py",
                "src/a.md",
                "app/.env",
                ".env.example",
                *examples(rules, "read", "edit"),
            ]
            commands = ["ls", "git push", "npm test", *examples(rules, "bash")]
            simple = [line for line in commands if not re.search(r"[|;&<>$`()'\"]", line)]
            prefixes = [name.split("_")[0] for name, _, _ in rules if "_" in name]
            names = {"other", *map(identifier, examples(rules, "skill", "task")), *prefixes}
            for theirs, (key, arguments) in calls(paths, simple, sorted(names)):
                ours, expected = result(key, agent, **arguments), evaluate(rules, *theirs)
                compared += 1
                if ours != expected:
                    is_wider = STRICTNESS.index(ours) < STRICTNESS.index(expected)
                    (wider if is_wider else stricter).append(
                        (agent, key, arguments, ours, expected)
                    )
    print(f"{agents} agents, {compared} calls, {len(wider)} wider, {len(stricter)} stricter")
    print(*stricter, sep="\n")
    assert compared
    assert not wider
    assert len(stricter) < compared / 100


def test_opencode_reads_an_exported_agent(write, cli, tmp_path, printed_rules):
    write(
        "gatelist.yaml",
        "agents: {reader: {tools: {allowed: [read]}, skills: {disabled: [deploy]}}}",
    )
    assert cli("export", "opencode").returncode == 0
    rules = printed_rules(tmp_path, "reader")
    asked = [("read", "a"), ("read", ".env"), ("bash", "ls"), ("skill", "deploy"), ("skill", "x")]
    assert [evaluate(rules, *each) for each in asked] == ["allow", "ask", "deny", "deny", "allow"]
