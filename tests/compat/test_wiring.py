"""The lines that the release's `install` wrote into each client."""

import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.compat.workspace import CLIENTS, RELEASED, files_in, gatelist, process, report

# The file that holds the hook, the event of a tool call, and the shell tool's name.
HOOKS = {
    "claude": (".claude/settings.json", "PreToolUse", "Bash"),
    "codex": (".codex/hooks.json", "PreToolUse", "Bash"),
    "gemini": (".gemini/settings.json", "BeforeTool", "run_shell_command"),
}
PLUGIN = ".opencode/plugins/gatelist.js"
PLUGIN_HOST = """
import { Gatelist } from "./plugin.mjs"
const client = {
  session: { get: async () => ({ data: { agent: "build" } }) },
  mcp: { status: async () => ({ data: { gatelist: {} } }) },
}
const before = (await Gatelist({ client, directory: process.cwd() }))["tool.execute.before"]
for (const command of ["git status", "git reset --hard"]) {
  const call = before({ sessionID: "s", tool: "bash" }, { args: { command } })
  console.log(await call.then(() => "allowed", (error) => error.message))
}
"""


@pytest.fixture
def wired(space, client):
    for step in ("before", "installed"):
        space.restore(f"clients/{client}/{step}")
    space.restore(f"clients/{client}/state", space.state)


def settings(file):
    return json.loads(re.sub(r"(?m)^\s*//.*", "", Path(file).read_text()))


def gateway_command(client):
    if client == "opencode":
        return settings("opencode.json")["mcp"]["gatelist"]["command"]
    if client == "codex":
        entry = tomllib.loads(Path(".codex/config.toml").read_text())["mcp_servers"]["gatelist"]
    else:
        file = ".mcp.json" if client == "claude" else ".gemini/settings.json"
        entry = settings(file)["mcpServers"]["gatelist"]
    return [entry["command"], *entry["args"]]


@pytest.mark.parametrize("client", HOOKS)
def test_hook_line_allows_and_denies(client, space, wired):
    file, name, tool = HOOKS[client]
    line = settings(file)["hooks"][name][0]["hooks"][0]["command"]

    def run(command):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(space.root)}
        event |= {"tool_name": tool, "tool_input": {"command": command}}
        return process("/bin/sh", "-c", line, stdin=json.dumps(event))

    assert run("git status") == (0, "", "")
    denied = run("git reset --hard")
    assert denied.code == 2
    assert "tools:bash is denied" in denied.err


@pytest.mark.parametrize("client", ["opencode"])
def test_plugin_allows_and_denies(client, wired):
    if not shutil.which("node"):
        pytest.skip("node is not on PATH")
    shutil.copy(PLUGIN, "plugin.mjs")
    outcome = process("node", "--input-type=module", stdin=PLUGIN_HOST)
    assert outcome.code == 0, outcome
    allowed, denied = outcome.out.split("\n", 1)
    assert allowed == "allowed"
    assert "tools:bash is denied" in denied


@pytest.mark.parametrize("client", CLIENTS)
def test_gateway_line_serves_the_agents_tools(client, wired):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(gateway_command(client), **pipes) as gateway:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=gateway.stdin, flush=True)

        def result():
            return next(each for each in map(json.loads, gateway.stdout) if "id" in each)["result"]

        send(id=1, method="initialize", params=hello)
        result()
        send(method="notifications/initialized")
        send(id=2, method="tools/list")
        names = {tool["name"] for tool in result()["tools"]}
    assert {name for name in names if "__" in name} == {"notes__find", "notes__add"}


@pytest.mark.parametrize("client", CLIENTS)
def test_doctor_finds_no_error_in_the_wiring(client, wired):
    findings = report("doctor", "--offline")["findings"]
    assert [finding for finding in findings if finding["level"] == "error"] == []


@pytest.mark.parametrize("again", [False, True], ids=["as released", "installed again"])
@pytest.mark.parametrize("client", CLIENTS)
def test_uninstall_leaves_the_files_as_they_were_before(client, again, space, wired):
    if again:
        assert gatelist("install", client, "--agent", "devops").code == 0
    assert gatelist("uninstall", client).code == 0
    folders = (RELEASED / "project", RELEASED / "clients" / client / "before")
    before = {name: space.filled(folder / name) for folder in folders for name in files_in(folder)}
    assert {name: (space.root / name).read_text() for name in files_in(space.root)} == before
