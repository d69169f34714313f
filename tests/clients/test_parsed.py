import json
import os

import pytest

from gatelist import ConfigError, Project
from gatelist.clients.hook import parsed
from gatelist.clients.hook.whereabouts import Whereabouts


def load_project(file):
    return parsed.load_project(Whereabouts(file.parent, file))


@pytest.fixture
def file(write):
    write(".gatelist/agents/b.yaml", "tools: {disabled: [edit]}")
    return write("gatelist.yaml", "agents:\n  a:\n    tools: {disabled: [bash]}\n")


@pytest.fixture
def stored(file):
    return load_project(file).state_dir / "parsed.json"


def verdicts(project):
    keys = ("tools:bash", "tools:edit", "tools:read")
    return [project.policy(agent).decide(key, {}) for agent in project.agent_ids for key in keys]


def test_kept_policy_gives_the_same_decisions_and_is_private(file, stored):
    assert verdicts(load_project(file)) == verdicts(Project.load(file))
    assert stored.stat().st_mode & 0o777 == 0o600


def test_change_is_seen_though_size_and_time_stay(file, stored):
    before = file.stat()
    file.write_text(file.read_text().replace("bash", "read"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_project(file).policy("a").decide("tools:read").denied
    assert len(json.loads(stored.read_text())["entries"]) == 2
    file.write_text("agents: [")
    with pytest.raises(ConfigError):
        load_project(file)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-9],
        lambda text: "[]",
        lambda text: text.replace('"[{', '"[['),
        lambda text: text.replace('"version": [1', '"version": [2').replace('\\"bash', '\\"x'),
    ],
)
def test_damaged_or_foreign_entries_are_made_anew(damage, file, stored):
    sound = stored.read_text()
    stored.write_text(damage(sound))
    assert stored.read_text() != sound
    assert verdicts(load_project(file)) == verdicts(Project.load(file))
    assert stored.read_text() == sound
