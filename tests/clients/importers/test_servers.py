import json

import pytest

from gatelist.clients.importers.discovery import find_servers

SECRET = "hunter2hunter2"
TOKEN = "ghp_" + "a1B2" * 9


def server(imported, **entry):
    return imported({"mcp.json": {"mcpServers": {"s": entry}}})


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "x", "env": {"API_KEY": SECRET}},
        {"command": "x", "env": {"dbPassword": SECRET}},
        {"command": "x", "env": {"ANYTHING": TOKEN}},
        {"command": "x", "env": {"TOKEN": f"${{TOKEN:-{SECRET}}}"}},
        {"command": "x", "env": {"DATABASE_URL": f"postgres://me:{SECRET}@db.test/a"}},
        {"command": "x", "env": {"HEADERS": json.dumps({"Authorization": f"Bearer {SECRET}"})}},
        {"command": "x", "args": ["--api-key", SECRET]},
        {"command": "x", "args": [f"--token={SECRET}"]},
        {"command": "x", "args": ["-e", f"DB_PASSWORD={SECRET}"]},
        {"command": "x", "args": ["--header", f"X-Api-Key: {SECRET}"]},
        {"command": "x", "args": ["-c", f"run --password {SECRET}"]},
        {"command": "x", "args": [f"Server=db;Password={SECRET};User=me"]},
        {"url": "https://a.test/", "headers": {"Authorization": f"Basic {SECRET}"}},
        {"url": f"https://a.test/?v=1&apiKey={SECRET}"},
        {"url": f"https://a.test/{'a1B2' * 9}/mcp"},
        {"url": "https://a.test/", "oauth": {"clientId": "me", "clientSecret": SECRET}},
    ],
)
def test_secret_becomes_a_reference(imported, entry):
    result = server(imported, **entry)
    assert "${" in result.text
    for secret in (SECRET, "a1B2a1B2"):
        assert secret not in result.text + result.notes


def test_references_expand_to_the_original_values(imported):
    entries = {name: {"command": "x", "env": {"TOKEN": f"{name}-value"}} for name in "ab"}
    servers = imported({"mcp.json": {"mcpServers": entries}}).project.servers
    variables = {"TOKEN": "a-value", "TOKEN_2": "b-value"}
    assert [each.expand(variables).env["TOKEN"] for each in servers.values()] == [
        "a-value",
        "b-value",
    ]


def test_what_is_no_secret_stays(imported):
    entry = {
        "command": "docker",
        "args": ["--no-auth", "run", f"image@sha256:{'a1' * 32}", "--max-tokens", "100", "a=b"],
        "env": {
            "KEY_FILE": "/keys/a",
            "USE_AUTH": "true",
            "URL": "https://a.test:8080/x",
            "T": "${T:-}",
        },
    }
    assert server(imported, **entry).policy["servers"]["s"] == entry


def test_each_clients_variables_become_ours(imported):
    args = [
        "${env:A}",
        "{env:B}",
        "${input:my-id}",
        "${workspaceFolder}/x",
        "${C:-d}",
        "${userHome}",
    ]
    result = server(imported, command="x", args=args)
    assert result.policy["servers"]["s"]["args"] == [
        "${A}",
        "${B}",
        "${MY_ID}",
        "./x",
        "${C:-d}",
        "${HOME}",
    ]
    assert "Set the variable MY_ID" in result.notes


@pytest.mark.parametrize("switch", [{"disabled": True}, {"enabled": False}, {"enabled": "false"}])
def test_server_that_is_off_stays_off(imported, switch):
    assert server(imported, command="x", **switch)("mcp:s/x") == "deny"


def test_entry_that_cannot_be_served_is_reported(imported):
    result = server(imported, type="ws", url="wss://a.test/")
    assert not result.project.servers
    assert "needs WebSocket" in result.notes


def test_project_servers_are_found_with_their_filters_and_without_our_gateway(write, tmp_path):
    ours = {"command": "/bin/gatelist", "args": ["serve", "--agent", "a"]}
    write(".mcp.json", json.dumps({"mcpServers": {"a": {"command": "a"}, "gatelist": ours}}))
    write(".vscode/mcp.json", '{"servers": {"a": {"command": "other"}, "my b": {"command": "b"},}}')
    write(".codex/config.toml", '\n[mcp_servers.c]\ncommand = "c"\ndisabled_tools = ["drop"]')
    write("opencode.jsonc", '{"mcp": {"d": {"type": "local", "command": ["d"]}}} // mine')
    write(".cursor/mcp.json", '{"mcpServers": {"e": {"command": "e"}, "f": 1}}')
    found = find_servers(tmp_path)
    assert found.servers == {name: {"command": name[-1]} for name in ("a", "my_b", "c", "d")}
    assert found.ceiling == {"mcp": {"disabled": ["c/drop"]}}
    assert found.origins["c"] == ".codex/config.toml:1"
    notes = "\n".join(map(str, found.notes))
    assert "defined differently at .mcp.json:1" in notes
    assert ".cursor/mcp.json:1: mcpServers.f must be a mapping" in notes


def test_every_filter_of_a_server_holds(imported):
    filters = {"disabledTools": ["a"], "excludeTools": ["b"], "enabledTools": ["a", "b", "c"]}
    ask = imported({"mcp.json": {"mcpServers": {"s": {"command": "s", **filters}}}})
    assert [ask(f"mcp:s/{tool}") for tool in "abcd"] == ["deny", "deny", "allow", "deny"]


def test_whole_line_as_a_command_is_parted_but_a_path_is_not(imported):
    entries = {"a": {"command": "npx -y notes"}, "b": {"command": "/opt/My Tools/notes"}}
    servers = imported({"mcp.json": {"mcpServers": entries}}).policy["servers"]
    assert servers == {"a": {"command": "npx", "args": ["-y", "notes"]}, "b": entries["b"]}
