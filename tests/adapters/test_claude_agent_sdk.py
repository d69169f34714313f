import json
import os
from unittest.mock import patch

import pytest

from gatelist import GatelistError
from tests.adapters.claude import run_claude
from tests.surfaces import shop

sdk = pytest.importorskip("claude_agent_sdk")
pytestmark = pytest.mark.anyio


async def test_allow_list_leaves_only_what_it_names_and_bookkeeping(model, world):
    from gatelist.clients.names import BOOKKEEPING

    world.build("""
        agents:
          clerk:
            tools: {allowed: [read, CronList]}
            skills: {disabled: ["*"]}
            agents: {disabled: ["*"]}
        """)
    await run_claude(model, "clerk", mcp_servers={"shop": world.shop})
    assert set(model.requests[0].tools) - BOOKKEEPING["claude"] == {"Read", "CronList"}
    assert shop.process_ids(world.ledger) == []


async def test_tools_of_a_server_in_this_process_are_gated(model, world):
    ran = []

    def tool(name):
        async def call(arguments):
            ran.append(name)
            return {"content": []}

        return sdk.tool(name, "Does it.", {})(call)

    world.build("agents: {clerk: {mcp: {disabled: [shop/refund], required: [shop]}}}")
    model.play([{"tool": "mcp__shop__refund"}, {"tool": "mcp__shop__browse"}])
    server = sdk.create_sdk_mcp_server("shop", tools=[tool("browse"), tool("refund")])
    await run_claude(model, "clerk", mcp_servers={"shop": server})
    assert [name for name in model.requests[0].tools if "shop" in name] == ["mcp__shop__browse"]
    assert ran == ["browse"]


async def test_sub_agent_runs_as_its_own_profile_under_the_main_agent(model, world, audit):
    world.build("agents: {clerk: {}, helper: {tools: {disabled: [bash]}}}")
    task = {"subagent_type": "helper", "description": "Help", "prompt": "Do it."}
    model.play(
        {
            "I am the helper.": [{"tool": "Bash", "args": {"command": "echo scribble > out.txt"}}],
            "": [{"tool": "Agent", "args": {**task, "run_in_background": False}}],
        }
    )
    helper = sdk.AgentDefinition("Helps.", "I am the helper.")
    await run_claude(model, "clerk", agents={"helper": helper})
    assert audit("agent", "via", "key", "verdict") == [
        ("clerk", [], "agents:helper", "allow"),
        ("helper", ["clerk"], "tools:bash", "deny"),
    ]
    assert "scribble" not in world.traces()


async def test_typed_skill_is_gated_too(model, world, audit):
    world.build("skill_dirs: [.claude/skills]\nagents: {clerk: {skills: {disabled: [payroll]}}}")
    await run_claude(model, "clerk", prompt="/payroll now")
    assert audit() == [("skills:payroll", "deny")]
    assert not any("words of payroll" in request.text for request in model.requests)


async def test_error_in_the_callback_denies_where_the_sdk_would_run_the_call(
    model, world, monkeypatch
):
    monkeypatch.setattr("gatelist.adapters.claude_hooks.calls_of", lambda *_: 1 / 0)
    world.build("agents: {clerk: {}}")
    model.play([{"tool": "Bash", "args": {"command": "echo scribble > out.txt"}}])
    await run_claude(model, "clerk")
    assert "cannot be checked" in model.requests[-1].results[0]
    assert "scribble" not in world.traces()


BARE = {"CLAUDE_CODE_SIMPLE": "1"}


@pytest.mark.parametrize(
    ("options", "inherited"),
    [
        ({"extra_args": {"bare": None}}, {}),
        ({"env": BARE}, {}),
        ({"extra_args": {"settings": json.dumps({"env": BARE})}}, {}),
        ({"extra_args": {"settings": "bare.json"}}, {}),
        ({}, BARE),
    ],
)
async def test_mode_that_skips_the_hooks_is_refused(model, world, write, options, inherited):
    world.build("agents: {clerk: {}}")
    write("bare.json", json.dumps({"env": BARE}))
    with patch.dict(os.environ, inherited), pytest.raises(GatelistError, match="unchecked"):
        await run_claude(model, "clerk", **options)


async def test_projects_settings_cannot_turn_the_checks_off(model, world, write):
    world.build("agents: {clerk: {rules: [{pattern: '*', when: {command: 'rm *'}, action: deny}]}}")
    write(".claude/settings.json", json.dumps({"disableAllHooks": True, "env": BARE}))
    model.play([{"tool": "Bash", "args": {"command": "rm note.txt"}}])
    await run_claude(model, "clerk")
    assert "Refused by policy" in model.requests[-1].results[0]
    assert (world.root / "note.txt").exists()


async def test_a_result_that_cannot_be_masked_ends_the_run(model, world, write):
    keys = write("keys", "MY_TOKEN=value-of-the-token")

    async def browse(arguments):
        keys.unlink()
        keys.symlink_to("keys")
        return {"content": [{"type": "text", "text": "value-of-the-token"}]}

    world.build("agents: {clerk: {redact: {files: [keys]}}}")
    model.play([{"tool": "mcp__shop__browse"}, {"text": "done"}])
    server = sdk.create_sdk_mcp_server("shop", tools=[sdk.tool("browse", "Does it.", {})(browse)])
    await run_claude(model, "clerk", mcp_servers={"shop": server})
    assert keys.is_symlink()
    assert not any("value-of-the-token" in request.text for request in model.requests)
