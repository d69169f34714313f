"""Whatever a client sends, each request gets one answer and nothing hidden is reached."""

import json
import random

from tests.gateway.client import KEY

METHODS = [
    *("tools/call", "prompts/get", "resources/read", "completion/complete") * 3,
    *("tools/list", "skills/list", "skills/get", "resources/directory/read", "logging/setLevel"),
    *("resources/subscribe", "resources/unsubscribe", "server/discover", "ping"),
]
KEYS = ["name", "uri", "arguments", "ref", "type", "argument", "context", "file", "level", "cursor"]
KEYS += ["requestState", "inputResponses", "_meta", "progressToken", KEY + "protocolVersion"]
WORDS = ["s__work", "s__hidden", "skill", "haiku", "ref/prompt", "ref/resource", "note://{n}"]
WORDS += ["note://hidden", "note://open", "skill://", "skill:", "note:", "note://..", "", "\0", "%"]


def value(chance, depth):
    roll = chance.random()
    if roll < 0.55 or depth == 0:
        return chance.choice([*WORDS, *WORDS, None, True, 7, -0.5])
    if roll < 0.65:
        return [value(chance, depth - 1) for _ in range(chance.randrange(3))]
    return members(chance, depth - 1)


def members(chance, depth):
    keys = [*KEYS[:2], *chance.sample(KEYS, chance.randrange(4))]
    return {key: value(chance, depth) for key in keys}


def test_arbitrary_parameters_never_crash_or_open_anything(server, policy, connect, write, eras):
    write(".agents/skills/haiku/SKILL.md", "---\ndescription: Poems\n---\nFive.")
    names = ["work", "hidden"]
    upstream = server("s", eras[1], tools=names, prompts=names, templates=["note://{n}"], skills=[])
    policy(upstream, mcp={"disabled": ["s/*hidden"]})
    client = connect(eras[0])
    chance = random.Random(5)

    for id in range(1000, 2000):
        params = members(chance, 2)
        if isinstance(params.setdefault("_meta", {}), dict):
            params["_meta"].update(client.envelope())
        client.send(id=id, method=chance.choice(METHODS), params=params)
        assert "internal error" not in json.dumps(client.response(id)), params

    assert client.unclaimed == []
    for method, target in (
        ("tools/call", "name"),
        ("prompts/get", "name"),
        ("resources/read", "uri"),
    ):
        reached = [message["params"][target] for message in upstream.seen(method)]
        assert reached
        assert not any("hidden" in name for name in reached)
