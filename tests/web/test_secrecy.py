import json
import sys

import pytest
from websockets.sync.client import connect

from gatelist import Project
from gatelist.chat import frames
from gatelist.config.servers import ServerSpec
from gatelist.policy.errors import ConfigError
from gatelist.web.secrecy import Secrets, load_fault
from gatelist.web.state import Edition
from tests.scripted_model import ScriptedModel
from tests.services import eventually
from tests.web.consoles import listing_server

SECRET = "plum7tree9"


def secrets_of(entry):
    return Secrets([ServerSpec.from_entry("shop", entry, "/project", "gatelist.yaml:2")])


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "x", "env": {"ANY": SECRET}},
        {"command": "x", "env": {"ANY": "before-${FROM_OUTSIDE}-after", "OTHER": "${UNSET}"}},
        {"command": "x", "env": {"DB": f"postgres://me:{SECRET}@db/shop"}},
        {"command": "x", "args": ["-k", SECRET]},
        {"command": "x", "args": [f"--code={SECRET}"]},
        {"command": "x", "args": ["--header", f"X-Code: {SECRET}"]},
        {"url": "https://shop.example", "headers": {"Authorization": f"Bearer {SECRET}"}},
        {"url": "https://shop.example", "oauth": {"client_secret": SECRET}},
        {"url": f"https://{SECRET}@shop.example/mcp"},
        {"url": f"https://shop.example/{SECRET}/mcp"},
        {"url": f"https://shop.example/mcp?a=1&code={SECRET}"},
    ],
)
def test_no_setting_of_a_server_stays_in_what_it_says(entry, monkeypatch):
    monkeypatch.setenv("FROM_OUTSIDE", SECRET)
    assert secrets_of(entry).in_fault(f"shop rejects {SECRET}.") == "shop rejects REDACTED."


def test_fault_in_a_frame_is_masked_however_it_is_introduced():
    secrets = secrets_of({"command": "x", "args": [SECRET]})
    assert secrets.in_frame(frames.fault("server", f"no {SECRET}", "Oh: ")) == frames.system(
        "[warning] Oh: no REDACTED"
    )
    broken = frames.fault("policy", "servers.s.env must be a mapping, not 'new-secret'", "Oh: ")
    assert "new-secret" not in json.dumps(secrets.in_frame(broken))


def test_call_keeps_all_but_credentials():
    secrets = secrets_of({"command": "x", "args": ["/srv/data"], "env": {"PASSWORD": "clerk"}})
    record = {"agent": "clerk", "arguments": {"command": ["rm /srv/data clerk", float("nan")]}}
    shown = {"agent": "clerk", "arguments": {"command": ["rm /srv/data REDACTED", "nan"]}}
    assert secrets.in_records(record) == shown


@pytest.mark.parametrize(
    "policy",
    [
        "{servers: {s: {command: x, args: [pw1]}}, agents: {a: {tools: {disabled: [bash]}}}}",
        '{"agents": {"a": {"tools": {"disabled": ["bash"]}}},'
        ' "servers": {"s": {"command": "x", "args": ["pw1"]}}}',
        "agents:\n  a: {tools: {disabled: [bash]}, mcp: {servers: {s: {command: x, args: [pw1]}}}}",
        "{servers: {s: {command: x, env: {A:\n pw1}}}, agents: {a: {tools: {disabled: [bash]}}}}",
    ],
)
def test_line_that_holds_part_of_a_server_is_withheld(load, policy):
    project = load(policy)
    source = project.policy("a").decide("tools:bash").source
    assert Edition(project).lines.at(source) == {"withheld": True}


def test_line_of_an_agent_file_is_shown_unless_it_holds_a_server(load, write):
    write(".gatelist/agents/a.json", '{"mcp": {"servers": {"s": {"command": "x"}}},\n"tools": {}}')
    lines = Edition(load("version: 1")).lines
    assert lines.at(".gatelist/agents/a.json:1") == {"withheld": True}
    assert lines.at(".gatelist/agents/a.json:2") == {"text": '"tools": {}}'}


def test_secret_that_an_alias_takes_from_a_profile_is_masked(load):
    project = load(f"""
        agents: {{a: {{name: &code {SECRET}}}}}
        servers: {{s: {{command: x, env: {{A: *code}}}}}}
    """)
    line = Edition(project).lines.at("gatelist.yaml:1")
    assert line == {"text": "agents: {a: {name: &code REDACTED}}"}


def test_no_line_is_taken_from_a_file_that_has_changed_since_it_loaded(load):
    project = load("agents: {a: {}}")
    project.file.write_text(f"# {SECRET}\nagents: {{a: {{}}}}")
    assert Edition(project).lines.at("gatelist.yaml:1") is None


@pytest.mark.parametrize(
    "entry",
    [
        f"{{command: x, env: {SECRET}}}",
        f"{{command: x, env: {{A: *{SECRET}}}}}",
        f"{{command: x, env: {{A: !{SECRET} }}}}",
        f"{{command: x, env: {{A: one,{SECRET}}}}}",
        f"{{command: x, {SECRET}}}",
        f"{{url: x, type: {SECRET}}}",
    ],
)
def test_broken_save_does_not_quote_a_new_secret(write, entry):
    with pytest.raises(ConfigError, match=SECRET) as caught:
        Project.load(write("gatelist.yaml", f"servers:\n  s: {entry}"))
    message, source = load_fault(caught.value)
    assert SECRET not in message
    assert source == "gatelist.yaml:2"


def test_misspelt_key_of_a_server_is_still_named(load):
    with pytest.raises(ConfigError) as caught:
        load("servers: {s: {comand: x}}")
    assert "Did you mean 'command'?" in load_fault(caught.value)[0]


def test_no_route_repeats_what_a_server_was_given(tmp_path, write, start):
    env = {"API_TOKEN": "${SHOP_TOKEN}"}
    dies = write("dies.py", "import os, sys; sys.exit('bad ' + os.environ['API_TOKEN'][::-1])")
    write(
        "gatelist.yaml",
        f"""
        model: openai-chat:scripted
        servers:
          shop: {listing_server(tmp_path, "shop", {"browse": f"Signs in as {SECRET}"}, env=env)}
          dies: {json.dumps({"command": sys.executable, "args": [str(dies)], "env": env})}
        agents:
          clerk: {{}}
        """,
    )
    with ScriptedModel() as model:
        model.play([{"tool": "shop__browse", "args": {}}])
        console = start(SHOP_TOKEN=SECRET, OPENAI_BASE_URL=f"{model.url}/v1", OPENAI_API_KEY="x")
        with connect(console.socket_url("/ws"), proxy=None) as socket:
            chat = {"action": "chat", "agent_id": "clerk", "text": "go", "session_id": "one"}
            socket.send(json.dumps(chat))
            said = "".join(iter(socket.recv, '{"type": "done"}'))
            eventually(lambda: "Signs in as REDACTED" in console.get("matrix").text)
            write("gatelist.yaml", f"servers: {{new: {{command: x, env: {SECRET[::-1]}}}}}")
            socket.send(json.dumps(chat))
            said += "".join(iter(socket.recv, '{"type": "done"}'))
    assert "does not load" in said
    eventually(lambda: console.get("overview").json()["broken"])
    eventually(lambda: "exited with code 1" in console.get("overview").text)
    shown = [console.get(name, id="one").text for name in ("overview", "log", "transcript")]
    assert "ran browse REDACTED" in said
    assert "ran browse REDACTED" in shown[-1]
    for text in (said, *shown):
        assert SECRET not in text
        assert SECRET[::-1] not in text
