import json
import re

import json5
import pytest


@pytest.fixture(scope="module")
def everyday(corpus):
    """The commands that people's Claude Code settings allow or run, less their wildcards."""
    commands = set()
    for file in (corpus / "claude-settings").rglob("*.json"):
        text = file.read_text(encoding="utf-8-sig")
        for entry in json5.loads(text).get("permissions", {}).get("allow", ()):
            if found := re.fullmatch(r"Bash\((.+?)(:\*| \*)?\)", entry, re.DOTALL):
                commands.add(found[1].replace(":*", "."))
        commands.update(map(json.loads, re.findall(r'"command": (".*")', text)))
    # The client saves the pieces of a loop as entries, and those are no lines.
    return sorted(c for c in commands if not re.match(r"(for|do|done|then|fi)\b|\*$", c))


def pastes_into_a_shell(line):
    return bool(re.match(r"xargs -I ?\{\} (ba)?sh -c", line))


def stopped(verdict, lines):
    assert len(lines) > 200
    return {line: verdict(line) for line in lines if verdict(line) != "allow"}


def test_a_rule_on_a_path_asks_only_about_computed_shell_text(judge, everyday):
    expected = dict.fromkeys(filter(pastes_into_a_shell, everyday), "ask")
    assert stopped(judge(("deny", {"path": ".env"})), everyday) == expected


def test_a_rule_on_a_command_stops_only_that_command_and_computed_ones(judge, everyday):
    expected = {line: "deny" for line in everyday if re.match(r"git (-C \S+ )?push", line)}
    expected |= {line: "ask" for line in everyday if line[0] == "$" or pastes_into_a_shell(line)}
    assert stopped(judge(("deny", {"command": "git push*"})), everyday) == expected
