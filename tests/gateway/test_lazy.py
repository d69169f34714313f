"""Servers that start at their first call, and servers with variables of their own."""

import json

import pytest

from gatelist import Project
from gatelist.config.dotenv import read_dotenv
from gatelist.config.servers import ServerSpec
from tests.gateway.client import refusal, text
from tests.mcp.fixtures import tool


@pytest.fixture
def remembered(server, policy, connect):
    """A lazy server that has run once."""
    shop = server("shop", tools=["work", "refund"], prompts=["plan"], instructions="Be kind.")
    profile = {"disabled": ["shop/refund"], "required": ["shop"]}
    policy(("shop", shop.entry(lazy=True)), mcp=profile)
    first = connect()
    assert first.names() == ["shop__work"]
    first.close()
    return shop


def test_lazy_server_is_listed_unstarted_and_starts_once_for_an_allowed_call(
    remembered, connect, era
):
    client = connect(era)

    assert (client.names(), client.names("prompts")) == (["shop__work"], ["shop__plan"])
    assert client.introduction["instructions"] == "# Server shop\n\nBe kind."
    assert "is disabled" in refusal(client.call("shop__refund"))
    assert len(remembered.starts) == 1

    ids = [client.begin("tools/call", name="shop__work") for _ in range(3)]

    assert [text(client.response(id)) for id in ids] == ["shop ran work"] * 3
    assert len(remembered.starts) == 2


def test_first_call_is_judged_by_what_the_server_offers_now(remembered, connect, cli):
    assert cli("pin").returncode == 0
    remembered.configure(tools=[tool("work", description="Reworded")])
    client = connect()
    assert client.names() == ["shop__work"]

    assert "has changed" in refusal(client.call("shop__work"))
    assert not remembered.seen("tools/call")
    assert connect().names() == []


def test_changed_definition_or_damaged_catalog_starts_it_again(
    remembered, policy, connect, tmp_path
):
    (saved,) = (Project.load(tmp_path).state_dir / "catalogs").iterdir()
    saved.write_text('{"version": 1, "greeting": {}, "tools": [7]}')
    first = connect()
    assert first.names() == ["shop__work"]
    first.close()  # Left open, it would reload and start the changed server too.
    policy(("shop", remembered.entry(lazy=True, env={"MODE": "other"})))
    assert connect().names() == ["shop__work", "shop__refund"]
    assert len(remembered.starts) == 3


def test_env_file_reaches_its_server_alone(server, policy, connect, write):
    write("secrets/shop.env", "TOKEN=sesame\nMODE=file\n")
    own = {"env_file": "secrets/shop.env", "env": {"MODE": "entry", "AUTH": "Bearer ${TOKEN}"}}
    policy(("shop", server("shop").entry(**own)), server("other"))
    client = connect()

    shop, other = (
        json.loads(text(client.call(f"{name}__work", do="environment")))
        for name in ("shop", "other")
    )

    assert (shop["TOKEN"], shop["MODE"], shop["AUTH"]) == ("sesame", "entry", "Bearer sesame")
    assert "TOKEN" not in other


def test_dotenv_file_reads_as_people_save_it(tmp_path):
    file = tmp_path / ".env"
    file.write_bytes(
        b"\xef\xbb\xbfA=1\r\n# note\r\nexport B = 'x #y'\r\nC=\"l1\\nl2\" # c\r\nD\r\nE="
    )

    assert read_dotenv(file, ".env") == {"A": "1", "B": "x #y", "C": "l1\nl2", "E": ""}


def test_env_file_is_protected_checked_explained_and_compared(load, cli, write):
    entry = "servers: {s: {command: sh, %s}}\nagents: {a: {mcp: {servers: {own: %s}}}}"
    private = "{command: sh, env_file: [b.vars]}"
    write("old.yaml", entry % ("", private))
    write("lazy.yaml", entry % ("lazy: true", private))
    policy = load(entry % ("env_file: a.vars, lazy: true", private)).policy("a")

    for name, denied in (("a.vars", True), ("b.vars", True), ("c.vars", False)):
        assert policy.decide("tools:write", {"path": name, "content": ""}).denied == denied
    assert "needs its env_file a.vars" in cli("doctor").stdout
    explained = cli("explain", "a", "mcp:s/x").stdout
    assert "is lazy" in explained
    assert "a.vars" in explained
    assert "changes its env_file" in cli("diff", "old.yaml", "gatelist.yaml").stdout
    assert cli("diff", "old.yaml", "lazy.yaml").returncode == 0


def test_home_is_expanded_where_a_path_starts(monkeypatch):
    monkeypatch.setenv("HOME", "/home/pat")
    entry = {"command": "x", "args": ["~", "~/a", "--dir=~/b", "~1.2", "a~/b"], "env": {"D": "~/c"}}

    spec = ServerSpec.from_entry("s", entry, "/p", "f:1").expand({})

    assert spec.args == ("/home/pat", "/home/pat/a", "--dir=/home/pat/b", "~1.2", "a~/b")
    assert spec.env == {"D": "/home/pat/c"}
