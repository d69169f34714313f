import json
from random import Random
from types import SimpleNamespace

import pytest

from gatelist.analysis.survey import survey
from gatelist.mcp.server import State
from gatelist.policy.schema import checked_profile
from gatelist.policy.shape import ShapeError
from tests.analysis import made_up


class RunningServers:
    """As much of a pool as a survey reads."""

    def __init__(self):
        self.servers = [Server(name) for name in ("a", "b", "ab")]

    def find(self, spec):
        return next(each for each in self.servers if each.name == spec.name)


class Server:
    state = State.RUNNING

    def __init__(self, name):
        names = made_up.words("ab", 3)
        tools = [{"name": n, "annotations": {"readOnlyHint": len(n) == 2}} for n in names if n]
        self.name, self.catalog = name, SimpleNamespace(tools=tools, prompts=[], instructions="")


@pytest.mark.parametrize("seed", range(4))
def test_a_verdict_that_one_item_gives_for_its_kind_is_each_items_own(seed, load, write):
    rng, agents = Random(seed), {}
    for folder, name in [("a", "b"), ("b", "b"), ("a/b", "a"), ("b/ab", "ba"), ("ab/a", "a")]:
        write(f".agents/skills/{folder}/SKILL.md", f"---\nname: {name}\ndescription: d\n---\n")
    for number in range(40):
        profile = agents[f"agent{number}"] = {}
        for _ in range(rng.randint(1, 5)):
            made_up.edit_names(rng, profile)
        try:
            checked_profile(profile)
        except ShapeError:
            profile.clear()
    servers = {name: {"command": "true"} for name in ("a", "b", "ab")}
    project = load(json.dumps({"servers": servers, "toolsets": {"own": ["a*"]}, "agents": agents}))
    found = survey(project, RunningServers())
    for agent, line in found.verdicts.items():
        assert dict(line) == {key: found.decision(agent, key).verdict for key in line}, agents[
            agent
        ]
