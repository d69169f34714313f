import json

from gatelist.state.tokens import Tokens


def test_a_token_is_found_until_it_expires_or_is_revoked(store, tmp_path):
    tokens = Tokens(tmp_path)
    secret, token = tokens.create("dev", channel="slack", lifetime=3600)
    assert tokens.find(secret) == token
    assert tokens.find(secret + "x") is None
    assert tokens.find(token.id) is None
    assert tokens.find(tokens.create("dev", lifetime=0)[0]) is None
    assert tokens.revoke(token.id) == token
    assert tokens.find(secret) is None


def test_token_command_prints_the_secret_once_and_stores_only_its_digest(load, cli):
    project = load("agents: {dev: {}}")
    (secret,) = cli("token", "create", "dev", "--expires", "30d").stdout.splitlines()
    assert secret.encode() not in (project.state_dir / "state.db").read_bytes()
    (token,) = json.loads(cli("token", "list", "--json").stdout)["tokens"]
    assert round(token["expires"] - token["created"]) == 30 * 86400
    listing = cli("token", "list").stdout
    assert token["id"] in listing
    assert secret not in listing
    assert [cli("token", "revoke", secret).returncode for _ in range(2)] == [0, 1]


def test_no_token_is_made_for_an_unknown_agent(load, cli):
    load("agents: {reviewer: {}}")
    result = cli("token", "create", "reveiwer")
    assert (result.returncode, result.stdout) == (2, "")
    assert "reviewer" in result.stderr


def test_a_token_is_revoked_and_the_log_read_while_the_policy_is_broken(write, cli):
    write("gatelist.yaml", "agents: {a: {}}")
    secret = cli("token", "create", "a").stdout.strip()
    write("gatelist.yaml", "agents: [")
    assert "Revoked" in cli("token", "revoke", secret).stdout
    assert cli("log").returncode == 0
