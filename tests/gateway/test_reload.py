"""A saved change takes effect whole, and a broken one not at all."""

import json
import sys

import pytest

from tests.gateway.client import refusal, text
from tests.mcp.fixtures import eventually, is_alive


def test_saved_policy_takes_effect_without_restarting_servers(server, policy, connect, era):
    shop = server("shop", tools=["browse", "refund"])
    policy(shop)
    client = connect(era)
    client.listen()

    policy(shop, mcp={"disabled": ["shop/refund"]})

    client.notification("tools/list_changed")
    assert client.names() == ["shop__browse"]
    assert "Denied" in refusal(client.call("shop__refund"))
    assert len(shop.starts) == 1


def test_policy_cut_short_keeps_the_last_good_one(server, policy, connect, era):
    shop = server("shop", tools=["browse", "refund"])
    file = policy(shop, mcp={"disabled": ["shop/refund"]})
    client = connect(era)

    file.write_text(file.read_text()[:-40])
    client.logs("The last good policy stays in force, as this does not load: gatelist.yaml:")
    assert client.names() == ["shop__browse"]
    assert "Denied" in refusal(client.call("shop__refund"))

    policy(shop)
    eventually(lambda: client.names() == ["shop__browse", "shop__refund"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of a file's writers")
def test_half_a_save_that_loads_is_not_put_in_force(server, policy, connect):
    shop = server("shop", tools=["browse", "refund"])
    file = policy(shop, mcp={"disabled": ["shop/refund"]})
    client = connect()

    with file.open("w") as slow:
        print(f"servers: {json.dumps({'shop': shop.entry()})}", file=slow)
        print("agents:\n  a:\n    name: A", file=slow, flush=True)
        client.logs("still being written")
        assert client.names() == ["shop__browse"]
        print("    mcp: {disabled: [shop]}", file=slow)

    client.notification("tools/list_changed")
    assert client.names() == []


def test_servers_start_and_end_as_the_policy_allows_them(server, policy, connect):
    old, new = server("old"), server("new")
    policy(old, new, mcp={"allowed": ["old"]})
    client = connect()
    open_call = client.begin("tools/call", name="old__work", arguments={"do": "hang"})

    policy(old, new, mcp={"allowed": ["new"]})

    assert "was stopped" in refusal(client.response(open_call))
    eventually(lambda: client.names() == ["new__work"])
    eventually(lambda: not is_alive(old.starts[0][0]))


def test_removed_agent_has_nothing_until_it_is_back(server, policy, connect):
    shop = server("shop")
    policy(shop)
    client = connect()

    policy(shop, top={"agents": {"b": {}}})
    client.notification("tools/list_changed")
    assert "serves nothing" in refusal(client.call("shop__work"))
    assert not shop.seen("tools/call")

    policy(shop)
    eventually(lambda: "result" in client.call("shop__work"))


def test_agent_files_and_new_skill_folders_are_followed(server, policy, connect, write):
    policy(server("shop"), top={"agents": {}})
    profile = write(".gatelist/agents/a/agent.json", "{}")
    client = connect()

    write(".agents/skills/poems/haiku/SKILL.md", "---\ndescription: Poems\n---\nFive, seven, five.")
    client.notification("prompts/list_changed")
    assert text(client.call("skill", name="haiku")) == "Five, seven, five."

    draft = write("draft", json.dumps({"mcp": {"disabled": ["shop"]}}))
    draft.replace(profile)
    eventually(lambda: client.names() == ["skill"])


@pytest.mark.parametrize("name", ["a.jsonc", "a.YML", "a/agent.jsonc"])
def test_agent_file_of_any_ending_is_followed(server, policy, connect, write, name):
    policy(server("shop"), top={"agents": {}})
    write(f".gatelist/agents/{name}", "{}")
    client = connect()
    # A file that is saved just before the start is loaded again in any case.
    write(".agents/skills/haiku/SKILL.md", "---\ndescription: Poems\n---\n")
    client.notification("prompts/list_changed")

    write(f".gatelist/agents/{name}", json.dumps({"mcp": {"disabled": ["shop"]}}))
    eventually(lambda: client.names() == ["skill"])


def test_swapped_link_to_the_policy_is_followed(server, policy, connect, tmp_path):
    shop = server("shop")
    policy(shop, mcp={"disabled": ["*"]}).rename(tmp_path / "closed.yaml")
    policy(shop).rename(tmp_path / "open.yaml")
    (tmp_path / "gatelist.yaml").symlink_to("open.yaml")
    client = connect()

    (tmp_path / "next").symlink_to("closed.yaml")
    (tmp_path / "next").replace(tmp_path / "gatelist.yaml")

    client.notification("tools/list_changed")
    assert client.names() == []
