"""Aliases, and the table of them that the hook reads."""

import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatelist import Project
from gatelist.catalog import alias_table
from gatelist.catalog.alias_table import AliasEntry
from gatelist.catalog.aliases import Aliases
from gatelist.policy.errors import GatelistError
from tests.gateway.client import refusal, text
from tests.mcp.fixtures import tool

NAMES = st.lists(
    st.sampled_from(["a", "b", "1", "-", "mcp_", "_", "__", ".", "é", "x" * 30]),
    min_size=1,
    max_size=4,
).map("".join)


def lookup(state, alias, section="tools"):
    return [entry for name, entry in alias_table.entries(state, section) if name == alias]


@given(st.sets(NAMES, min_size=1, max_size=6), st.sets(NAMES, min_size=1, max_size=6))
def test_aliases_are_safe_distinct_and_independent_of_order(servers, tools):
    forwards, backwards = Aliases(sorted(servers)), Aliases(sorted(servers, reverse=True))
    items = [(server, name) for server in servers for name in tools]

    aliases = [forwards.of(*item) for item in items]

    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,48}", alias) for alias in aliases)
    assert len(set(aliases)) == len(items)
    assert aliases == [backwards.of(*item) for item in items]


def test_alias_fits_behind_a_clients_prefix_and_the_longer_name_still_works(
    server, policy, connect
):
    long = "list_" + "x" * 50
    policy(server("1pass", tools=["get", long]), mcp={"disabled": ["1pass/get"]})
    client = connect()

    (alias,) = client.names()

    assert alias.startswith("mcp_1pass__list_")
    assert len(f"mcp__gatelist__{alias}") == 64
    assert text(client.call(alias)) == text(client.call(f"1pass__{long}")) == f"1pass ran {long}"
    assert "is disabled" in refusal(client.call("1pass__get"))


def test_similar_server_names_are_gated_apart(server, policy, connect, era):
    servers = [
        server("team", tools=["db__x"]),
        server("team_db", tools=["x"]),
        server("team__db", tools=["x"]),
    ]
    policy(*servers, mcp={"disabled": ["team__db"]})
    client = connect(era)

    assert [text(client.call(name)) for name in client.names()] == [
        "team ran db__x",
        "team_db ran x",
    ]
    assert "Unknown tool" in refusal(client.call("team__db__x"))


def test_long_names_get_distinct_aliases_that_are_the_same_on_every_run(server, policy, connect):
    name, tools = "s" * 40, ["t" * 44 + "a", "t" * 44 + "b"]
    policy(server(name, tools=tools))
    client = connect()

    aliases = client.names()

    assert max(map(len, aliases)) <= 64
    assert [text(client.call(alias)) for alias in aliases] == [f"{name} ran {t}" for t in tools]
    assert connect("modern").names() == aliases


def test_no_prefix_keeps_names_that_do_not_collide(server, policy, connect, write):
    write(".agents/skills/haiku/SKILL.md", "---\ndescription: Poems\n---\nFive.")
    one = server(
        "one", tools=["only", "both", "skill", "two__both", "hidden"], prompts=["haiku", "p"]
    )
    policy(one, server("two", tools=["both"]), mcp={"disabled": ["one/hidden"]})
    client = connect("legacy", "--no-prefix")

    assert client.names() == [
        "only",
        "one__both",
        "one__skill",
        "one__two__both",
        "two__both",
        "skill",
    ]
    assert client.names("prompts") == ["one__haiku", "p", "haiku"]
    assert text(client.call("two__both")) == "two ran both"
    assert "Denied" in refusal(client.call("hidden"))


def test_hook_can_resolve_the_aliases_of_every_gateway(server, policy, connect, write):
    write(".agents/skills/haiku/SKILL.md", "---\ndescription: Poems\n---\nFive.")
    one = server("one", tools=[tool("look", annotations={"readOnlyHint": True})])
    agents = {"a": {"mcp": {"allowed": ["one"]}}, "b": {"mcp": {"allowed": ["two"]}}}
    state = Project.load(
        policy(one, server("two", tools=["look"]), top={"agents": agents})
    ).state_dir
    assert lookup(state, "one__look") == []

    connect(agent="a")
    for agent in "ab":
        connect("legacy", "--no-prefix", agent=agent)

    assert lookup(state, "one__look") == [AliasEntry("mcp:one/look", True)]
    assert lookup(state, "look") == [AliasEntry("mcp:one/look", True), AliasEntry("mcp:two/look")]
    assert lookup(state, "skill") == [AliasEntry(alias_table.SKILL_TOOL_KEY, True)]
    assert lookup(state, "haiku", "prompts") == [AliasEntry("skills:haiku")]


def test_table_keeps_the_aliases_of_a_server_that_is_down(tmp_path):
    tools = {"a__x": AliasEntry("mcp:a/x"), "b__x": AliasEntry("mcp:b/x")}
    alias_table.save(tmp_path, "agent", {"tools": tools})

    alias_table.save(tmp_path, "agent", {"tools": {}}, absent_servers=["a"])

    assert [lookup(tmp_path, alias) for alias in tools] == [[AliasEntry("mcp:a/x")], []]


@pytest.mark.parametrize(("content", "reason"), [('{"version": 2}', "version"), ("{", "damaged")])
def test_table_that_cannot_be_read_is_an_error(write, tmp_path, content, reason):
    write("aliases/a.json", content)

    with pytest.raises(GatelistError, match=reason):
        lookup(tmp_path, "x")


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("catalog.alias_table", {"asyncio", "msgspec", "yaml"}),
        ("cli.commands.serve", {"asyncio", "msgspec"}),
        (
            "gateway.stdio",
            {"mcp", "pydantic", "rich", "sqlalchemy", "starlette", "anyio", "opentelemetry"},
        ),
    ],
)
def test_start_up_paths_import_nothing_heavy(module, heavy):
    code = f"import sys, gatelist.{module}; print(*sys.modules)"

    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )

    assert not heavy & set(loaded.stdout.split())
